"""How far apart neighbouring genes lie. A negative gap is an overlap."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.hmm import Link
from strandwise.hmm.special.candidates import EDGE

from .. import stored

FORWARD, REVERSE = 1, 2  # the classes of a gene's two ends
N_PAIRS = 3  # neighbours run the same way (0), towards each other (1) or away (2)
LISTED = np.arange(-200, 301)  # longer gaps are geometric
SPACING_TABLES = {
    "gaps": stored.TableSpec((N_PAIRS, len(LISTED))),
    "gap_excesses": stored.positive(N_PAIRS),
}
_MAX_TANDEM_OVERLAP = 60
_PRIOR = np.where(LISTED < 0, np.exp(LISTED / 15) / 2, np.exp(-LISTED / 150))
_PRIOR /= _PRIOR.sum() + 150 * _PRIOR[-1]
_PRIOR_ORIENTATIONS = np.array([0.7, 0.3, 0.3])
_PSEUDOCOUNT = 30  # gaps from the prior that are pooled with the genome's


@functools.cache
def _smoothing() -> Floats:
    """Short overlaps are sharp peaks, where a stop codon and a start share bases."""
    widths = np.where((LISTED >= -8) & (LISTED <= 3), 0.15, 1 + 0.15 * np.abs(LISTED))
    kernel = np.exp(np.maximum(-0.5 * ((LISTED[:, None] - LISTED) / widths) ** 2, -50))
    return np.asarray(kernel / kernel.sum(axis=0))


def _pair(left: Integers | int, right: Integers | int) -> Integers:
    return np.where(left == right, 0, left)


@dataclass(frozen=True, eq=False)
class Spacing:
    gaps: Floats  # (pairs, LISTED): log P(the next gene's strand, and the gap)
    excesses: Floats  # each pair's mean beyond the listed gaps

    @classmethod
    def prior(cls) -> "Spacing":
        return cls(np.log(_PRIOR_ORIENTATIONS[:, None] * _PRIOR), np.full(N_PAIRS, 150.0))

    @classmethod
    def fitted(cls, gaps: Integers, lefts: Integers, rights: Integers) -> "Spacing":
        pairs, tables, excesses = _pair(lefts, rights), [], []
        same = (np.count_nonzero(pairs == 0) + 7) / (len(pairs) + 10)
        for pair, probability in enumerate((same, 1 - same, 1 - same)):
            seen = gaps[pairs == pair]
            counts = np.bincount(seen[seen <= LISTED[-1]] - LISTED[0], minlength=len(LISTED))
            smoothed = _smoothing() @ counts + _PSEUDOCOUNT * _PRIOR
            tables.append(np.log(probability * smoothed / (len(seen) + _PSEUDOCOUNT)))
            beyond = seen[seen > LISTED[-1]] - LISTED[-1]
            # Gaps of unknown bases are no guide, so very long ones count as merely long.
            excesses.append((np.minimum(beyond, 5000).sum() + 900) / (len(beyond) + 3))
        return cls(np.array(tables), np.array(excesses))

    def links(self) -> list[Link]:
        tail = -1 / float(self.excesses.mean())
        links = [Link(EDGE, EDGE, [-1.0], 0, tail)]
        for side in (FORWARD, REVERSE):
            links += [Link(EDGE, side, [-3.5], 0, tail), Link(side, EDGE, [-3.5], 0, tail)]
        for left, right in itertools.product((FORWARD, REVERSE), repeat=2):
            pair = int(_pair(left, right))
            shortest = -_MAX_TANDEM_OVERLAP if pair == 0 else int(LISTED[0])
            table = self.gaps[pair, shortest - LISTED[0] :]
            links.append(Link(left, right, table, shortest, -1 / self.excesses[pair]))
        return links
