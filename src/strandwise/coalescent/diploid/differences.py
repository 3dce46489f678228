"""Pairs' differences as the model takes them: with short gaps closed, and clusters cut out.

One mutation often changes several nearby bases. If the sites after each difference are left out
whatever they hold, those that remain have independent mutations, and fewer steps.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from strandwise.arrays import Integers
from strandwise.data.intervals import Intervals
from strandwise.data.runs import BREAK, COMMON, DIFFERENT, MISSING, Runs
from strandwise.hmm.special.skipping_steps import RunSteps, block_of

from ..models.sizes import Sites

LONG_RUN = 5_000_000  # bases
_SHORT_GAP = 2000  # bases; closing these only adds to the recombination rate
_MAX_REACH, _MAX_CUT = 64, 0.08  # the sites cut after a difference, and their fraction of all
_MIN_CLUSTERED, _MIN_ERRORS = 0.005, 3.0  # a fraction of differences, and in standard errors
_FAR = 3 * _MAX_REACH


def _rejoined(runs: Runs, lengths: Integers) -> Runs:
    return Runs.merged(runs.symbols, lengths * (runs.symbols != BREAK))


def _without_short_gaps(runs: Runs, bin_size: int) -> Runs:
    kept = (runs.symbols != MISSING) | (runs.lengths > _SHORT_GAP // bin_size)
    return _rejoined(runs, runs.lengths * kept)


def without_clusters(runs: Runs, reach: int) -> Runs:
    """Less the `reach` sites after each difference, even after one that is itself cut out."""
    if not reach:
        return runs
    different = runs.symbols == DIFFERENT
    follows = np.roll(different, 1) & (runs.symbols == COMMON)
    lengths = np.where(different, 1, runs.lengths - reach * follows)
    return _rejoined(runs, lengths * ~(different & np.roll(lengths < 0, 1)))


@dataclass
class Differences:
    """Of the pairs of one fit. Counts are summed over the pairs."""

    regions: list[list[Runs]] = field(default_factory=list)
    pairs: int = 0
    sequences: int = 0
    called: int = 0
    heterozygous: int = 0
    # How many differences have each number of alike sites before them, up to _FAR.
    spacings: Integers = field(default_factory=lambda: np.zeros(_FAR + 1, np.int64))
    long_runs: list[int] = field(default_factory=list)  # of alike bases

    @classmethod
    def of(cls, regions: Iterable[list[Runs]], bin_size: int) -> "Differences":
        found, tails = cls(), dict[int, int]()
        for region in regions:
            found.regions.append([])
            for pair, runs in enumerate(region):
                if runs.called:
                    found.regions[-1].append(runs := _without_short_gaps(runs, bin_size))
                    tails[pair] = found._count(runs, tails.get(pair, 0), bin_size)
            found.pairs = len(region)
        found.long_runs += [bin_size * one for one in tails.values() if bin_size * one >= LONG_RUN]
        return found

    def _count(self, runs: Runs, alike: int, bin_size: int) -> int:
        """Takes the alike sites since the pair's last difference, and returns them anew."""
        passed = np.cumsum(runs.lengths * (runs.symbols == COMMON), dtype=np.int64)
        different = runs.symbols == DIFFERENT
        spacings = np.diff(passed[different], prepend=-alike, append=passed[-1])
        heterozygous, ended = int(runs.lengths[different].sum()), spacings[:-1]
        self.sequences += int(np.count_nonzero(runs.symbols == BREAK))
        self.called += int(passed[-1]) + heterozygous
        self.heterozygous += heterozygous
        self.spacings += np.bincount(np.minimum(ended, _FAR), minlength=_FAR + 1)
        self.spacings[0] += heterozygous - len(ended)
        self.long_runs += (bin_size * ended[bin_size * ended >= LONG_RUN]).tolist()
        return int(spacings[-1])

    def spans(self) -> Iterator[Intervals]:
        """The called sites of each region's first pair."""
        firsts = (region[0] for region in self.regions if region)
        return (runs.spans().take(runs.symbols != MISSING) for runs in firsts)

    def into_steps(self, reach: int) -> RunSteps:
        """A block for each region. The runs are given up as it goes, to save memory."""
        return [
            block_of([without_clusters(runs, reach) for runs in self.regions.pop(0)])
            for _ in range(len(self.regions))
        ]


def sites_of(fits: Sequence[Differences], heterozygosity: float, bin_size: int) -> Sites:
    """Clusters are cut out only if the data show them, and bins hide them.

    Past the clusters' reach, the logarithm of the spacings' tail is nearly a parabola. Carried back
    to no distance, that gives the number of independent mutations.
    """
    reach = min(_MAX_REACH, int(_MAX_CUT / heterozygosity))
    tails = np.sum([fit.spacings for fit in fits], axis=0)[::-1].cumsum()[::-1]
    counts = tails[reach * np.arange(4)]
    if bin_size > 1 or not reach or not counts[-1]:
        return Sites(bin_size)
    primary = (counts[1] / counts[2]) ** 3 * counts[3] / counts[0]
    # Pairs share many of their mutations, so they are fewer than they seem.
    variance = -np.diff(counts) @ [1, 4, 1] * sum(fit.pairs for fit in fits) ** 0.5
    if 1 - primary < max(_MIN_CLUSTERED, _MIN_ERRORS * np.sqrt(variance) / counts[0]):
        return Sites()
    return Sites(1, reach, float(primary))
