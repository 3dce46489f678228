"""Scoring tracts of local ancestry."""

import numpy as np
import polars as pl
import pytest

import strandwise as sw


def tracts(bases, rng):
    """A tract for each base that has an ancestry, in any order."""
    places = np.argwhere(bases >= 0)
    frame = pl.DataFrame(rng.permutation(places), ["sample", "haplotype", "chrom", "start"])
    labels = pl.Series(["north", "south", "east"]).gather(bases[tuple(frame.to_numpy().T)])
    return frame.with_columns(
        sample="s" + pl.col("sample").cast(str), end=pl.col("start") + 1, ancestry=labels
    )


@pytest.mark.parametrize("seed", range(3))
def test_tracts_on_many_scaffolds_against_their_bases(seed):
    rng = np.random.default_rng(seed)
    painted, true = rng.integers(-1, 3, (2, 3, 2, 30, 4))
    painted[0, 1], painted[:, :, 3], true[:, :, 7] = -1, -1, -1
    found, both = sw.ancestry.evaluate(tracts(painted, rng), tracts(true, rng)), painted >= 0
    both &= true >= 0
    straight, crossed = (((one == true) & both).sum(axis=1) for one in (painted, painted[:, ::-1]))
    assert found.accuracy == pytest.approx(straight.sum() / both.sum())
    assert found.dosage_accuracy == pytest.approx(np.maximum(straight, crossed).sum() / both.sum())
    assert found.switches == tuple(
        sum(np.count_nonzero(np.diff(bases[at][both[at]])) for at in np.ndindex(3, 2, 30))
        for bases in (painted, true)
    )
