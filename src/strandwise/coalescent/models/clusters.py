"""Clustered mutations: one event often changes several nearby bases.

After a difference, the next is the more probable for a while, by a hazard that does not depend on
the genealogy. So a difference's symbol tells how far back the last one was, and the chain needs no
more states.
"""

from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.runs import BREAK, FIRST_RARE, MISSING, Runs

REACHES = (1, 2, 4, 8, 16, 32, 64)  # the greatest distance in each class, in called sites
WIDTHS = np.diff(REACHES, prepend=0)
# For each distance: one difference, and the sites passed in each class.
_TALLIED = np.c_[
    np.ones(REACHES[-1] + 1, int),
    (np.arange(REACHES[-1] + 1)[:, None] - REACHES + WIDTHS).clip(0, WIDTHS),
]


class Clusters(NamedTuple):
    """Each of the first `kinds` rare symbols has a symbol for every class, and one for beyond."""

    kinds: int
    exposures: Floats  # (classes + 1, classes): the mean sites passed in each class, on the way
    counts: Integers  # of the differences in each class, and beyond

    @property
    def mean_exposures(self) -> Floats:
        return np.asarray(self.counts @ self.exposures / max(self.counts.sum(), 1))

    def emissions(self, plain: Floats, hazards: Floats) -> Floats:
        """(batch, symbols, states), from those of independent mutations and (batch, classes)."""
        hazards = np.pad(hazards, [(0, 0), (0, 1)])
        survival = np.exp(-hazards[:, :-1] @ self.exposures.T)[:, None, :, None]
        rare = plain[:, FIRST_RARE : FIRST_RARE + self.kinds, None]
        classed = (rare + hazards[:, None, :, None]) * survival
        parts = classed.reshape(len(plain), -1, plain.shape[2]), plain[:, FIRST_RARE + self.kinds :]
        return np.concatenate([plain[:, :FIRST_RARE], *parts], axis=1)


def _singly(runs: Runs) -> Runs:
    """With a run for each rare site."""
    rare = runs.symbols > BREAK
    copies = np.where(rare, runs.lengths, 1)
    return Runs(runs.symbols.repeat(copies), np.where(rare, 1, runs.lengths).repeat(copies))


def classified(runs: Runs, kinds: int = 1) -> tuple[Runs, Integers]:
    """The runs with the symbols of `Clusters`, and for `clusters_of`, (classes + 1, 1 + classes):
    how many differences are in each class, and the sites passed in each on the way to them. Those
    of several runs add up. No cluster spans two sequences, or a gap that is beyond every class."""
    symbols, lengths = _singly(runs)
    called = np.cumsum(lengths * (symbols != MISSING), dtype=np.int64)
    is_cut = (symbols == BREAK) | ((symbols == MISSING) & (lengths > REACHES[-1]))
    cuts, beyond = np.append(np.flatnonzero(is_cut), len(symbols) - 1), len(REACHES)
    renamed = np.where(symbols < FIRST_RARE + kinds, symbols, symbols + kinds * beyond)
    tallies = np.zeros((beyond + 1, 1 + beyond), np.int64)
    for kind in range(kinds):
        at = np.flatnonzero(symbols == FIRST_RARE + kind)
        # The first difference stands in for what is passed after the last.
        ends = np.minimum(np.append(at[1:], cuts[-1]), cuts[np.searchsorted(cuts, at)])
        passed, ends = np.roll(called[ends] - called[at], 1), np.roll(ends, 1)
        is_linked = (ends == at) & (passed > 0)
        classes = np.where(is_linked, np.searchsorted(REACHES, passed), beyond)
        renamed[at] = FIRST_RARE + kind * (beyond + 1) + classes
        cells = classes * len(_TALLIED) + np.minimum(passed, REACHES[-1])
        counts = np.bincount(cells, None, (beyond + 1) * len(_TALLIED))
        tallies += counts.reshape(beyond + 1, -1) @ _TALLIED
    return Runs(renamed, lengths), tallies


def clusters_of(tallies: Integers, kinds: int) -> Clusters:
    counts, unseen = tallies[:, :1], _TALLIED[[*REACHES, -1], 1:]
    exposures = np.where(counts > 0, tallies[:, 1:] / np.maximum(counts, 1), unseen)
    return Clusters(kinds, exposures, tallies[:, 0])
