"""How long are the stretches in which two species coalesce before, and after, an older split?"""

import math
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats
from strandwise.errors import InputError

from .two_locus import sampled

CLASSES = ("B", "L", "R", "E")  # neither site has coalesced; only the left; only the right; both
_POINTS = 101


class Segments(NamedTuple):
    """The mean lengths of stretches that coalesce before and since the older split."""

    deep: float  # mean bases
    shallow: float
    deep_share: float
    generations: Floats  # from the recent split to the older
    classes: Floats  # (generations, CLASSES)

    @property
    def ils_share(self) -> float:
        """Of the genome, where the third species is nearest to one of the two."""
        return 2 / 3 * self.deep_share


def expected_segments(
    *,
    present_ne: float,
    ancestral_ne: float,
    recent_split: float,
    older_split: float,
    recombination_rate: float,
) -> Segments:
    """Mailund et al. (2011).

    Splits are in generations, and the rate is for a base and generation.
    """
    if not (
        0 < recombination_rate <= 0.5 and all(1 <= ne < 1e15 for ne in (present_ne, ancestral_ne))
    ):
        raise InputError(
            "population sizes must be 1 or more, and the recombination rate from 0 to 0.5"
        )
    if not 0 <= recent_split < older_split < 1e15:
        raise InputError("the older split must be before the recent one, and neither negative")
    apart, start = sampled(0, 1)
    ancestor, projection = apart.ancestor
    at_split = start @ apart.over(
        recent_split / (2 * present_ne), recent_split * recombination_rate
    )
    spans = np.linspace(0, older_split - recent_split, _POINTS)
    states = (
        at_split
        @ projection
        @ ancestor.over(spans / (2 * ancestral_ne), spans * recombination_rate)
    )
    classes = np.empty((_POINTS, len(CLASSES)))
    for (left, right), block in ancestor.blocks.items():
        classes[:, (len(left) == 1) + 2 * (len(right) == 1)] = states[:, block].sum(axis=1)
    neither, left, right, both = classes[-1].tolist()
    if right < 1e-290:
        raise InputError(
            "the splits are so far apart, for this ancestral size, that no stretch is deep"
        )
    deep_share = math.exp(-spans[-1] / (2 * ancestral_ne))
    return Segments(
        (neither + right) / right, (both + left) / left, deep_share, recent_split + spans, classes
    )
