"""How far the data run on around a site.

Coalescence times and regional mutation rates both make the density of differences vary. They are
told apart, and times are read, by how far each reaches. Short scaffolds hide that, and so do short
blocks that lie far apart.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Integers
from strandwise.data.intervals import Intervals
from strandwise.errors import InputError

_SAMPLED = 4000  # sites


def neighbours(parts: Iterable[Intervals], total: int, window: float) -> Integers:
    """For an even sample of so many called sites, how many are called in a window around each."""
    found, reach, step = [], int(window / 2), -(-total // _SAMPLED)
    for called in parts:
        sites = called.select(np.arange(step // 2, called.size, step))
        found.append(called.sizes_in(Intervals(sites - reach, sites + reach)))
    return np.concatenate(found)


class Contiguity(NamedTuple):
    """What a method needs. Where scaffolds have no gaps, it is a least N50."""

    differences: int  # expected among the median site's neighbours
    enough: int  # bases, however few differences they hold
    fraction: float  # the least that may be called, of the window that holds those neighbours

    def check(
        self, parts: Iterable[Intervals], total: int, density: float, bin_size: int, cause: str
    ) -> None:
        """`density` is the differences in a base, and `cause` starts the message."""
        needed = round(min(self.differences / density, self.enough, bin_size * total / 2))
        window = needed / self.fraction
        found = bin_size * int(np.median(neighbours(parts, total, window / bin_size)))
        if found < needed:
            raise InputError(
                f"{cause}: the median site has {found:,} called bases within {window / 2:,.0f} "
                f"bases of it, and at this density of differences {needed:,} are needed. The "
                "scaffolds are too short, or the called stretches too far apart; use a more "
                "contiguous assembly, or only its long scaffolds"
            )
