"""Both splits and both ancestors of three species, from their incomplete lineage sorting."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.alignments import Alignment
from strandwise.data.runs import Runs
from strandwise.errors import InputError

from .alignment_fit import (
    SHORTEST_BLOCK,
    WINDOW,
    AlignmentFit,
    divergence_time,
    doubts,
    masked_runs,
    sensitivity,
)
from .columns import MASK, Columns, Windows, columns_of
from .estimates import USUAL_BOOTSTRAP, Bootstrap, Scale, Watch, fit
from .quartet_model import GRID, N_SYMBOLS, PATTERN_SYMBOLS, PATTERNS, Grid, Quartet, symbols_of

MAIN = (
    "recent_split_generations",
    "older_split_generations",
    "recent_ancestor_ne",
    "older_ancestor_ne",
)
GENEALOGY_NAMES = ("shallow_AB", "deep_AB", "deep_AC", "deep_BC")


@dataclass(frozen=True, eq=False)
class Sorting(AlignmentFit):
    """The fit of `estimate_sorting`. Its `estimates` are named as in estimates.tsv."""

    species: Sequence[str]  # A, B, C and the outgroup

    def genealogies(self, width: int = WINDOW, *, threads: int | None = None) -> Iterator[Windows]:
        """The posterior of each of GENEALOGY_NAMES."""
        assert isinstance(self.fitted.model, Quartet)
        return self._windows(np.eye(4)[self.fitted.model.states.genealogies], width, threads)


def _quantities(scale: Scale, parameters: Floats) -> Mapping[str, float]:
    split, between, young_size, old_size = np.exp(parameters[:4])
    return {
        **scale.time("recent_split", split),
        **scale.time("older_split", split + between),
        "recent_ancestor_ne": scale.ne(young_size),
        "older_ancestor_ne": scale.ne(old_size),
        "ils_share": 2 / 3 * np.exp(-between / young_size),
    }


def _tree_order(counts: Integers) -> list[int]:
    """A, B, C and the outgroup, from the counts of the patterns."""
    differences = np.tensordot(counts, PATTERNS[:, :, None] != PATTERNS[:, None], 1)
    outgroup = int(differences.sum(axis=1).argmax())
    ingroup = [species for species in range(4) if species != outgroup]

    # Changes that two species share tell the tree whatever their rates; distances break ties.
    def support(third: int) -> tuple[int, int]:
        one, other = (species for species in ingroup if species != third)
        bases = PATTERNS.T
        shared = (
            (bases[one] == bases[other])
            & (bases[third] == bases[outgroup])
            & (bases[one] != bases[third])
        )
        return int(counts @ shared), -int(differences[one, other])

    third = max(ingroup, key=support)
    return [*(species for species in ingroup if species != third), third, outgroup]


def _reordered(columns: Columns, runs: Runs, order: list[int]) -> tuple[Columns, Runs]:
    renamed = np.arange(N_SYMBOLS, dtype=np.uint8)
    renamed[PATTERN_SYMBOLS] = symbols_of(PATTERNS.T[order])
    chromosomes = [own._replace(symbols=renamed[own.symbols]) for own in columns.chromosomes]
    return replace(columns, chromosomes=chromosomes), runs._replace(symbols=renamed[runs.symbols])


def estimate_sorting(
    alignment: Alignment,
    scale: Scale,
    *,
    mask: int = MASK,
    grid: Grid = GRID,
    bootstrap: Bootstrap = USUAL_BOOTSTRAP,
    threads: int | None = None,
    watch: Watch = lambda text: None,
) -> Sorting:
    """The species are the two nearest, the third and the outgroup; if none were chosen, the data
    order them. Positions are those of the alignment's first species."""
    columns = columns_of(alignment, 4, symbols_of)
    runs = masked_runs(columns, mask)
    order = _tree_order(runs.counts(N_SYMBOLS)[PATTERN_SYMBOLS])
    species = [columns.species[index] for index in order]
    if alignment.species and order != sorted(order):
        raise InputError(
            "the species must be in the order of their tree: the two nearest, the third, the "
            f"outgroup. By the data that is --species {','.join(species)}"
        )
    columns, runs = _reordered(columns, runs, order)
    counts = runs.counts(N_SYMBOLS)[PATTERN_SYMBOLS]
    near, middle, far = (
        divergence_time(
            species[0],
            species[other],
            int(counts @ (PATTERNS[:, 0] != PATTERNS[:, other])),
            runs.called,
        )
        for other in (1, 2, 3)
    )
    quantities = functools.partial(_quantities, scale)
    fitted = fit(Quartet(near, middle, far, grid), runs, SHORTEST_BLOCK, bootstrap, threads, watch)
    watch("Trying other masks")
    by_mask = sensitivity(columns, mask, fitted, quantities, threads)
    warnings = list(doubts(fitted, middle, by_mask, mask, MAIN))
    return Sorting(
        columns,
        scale,
        mask,
        runs.called,
        fitted,
        fitted.estimates(quantities),
        by_mask,
        warnings,
        species,
    )
