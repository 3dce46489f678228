"""Genetic positions along chromosomes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers

from .sequences import name_key

BASES_A_CENTIMORGAN = 1e6  # the human average


class ChromosomeMap(NamedTuple):
    name: str
    positions: Integers  # increasing, from 0
    centimorgans: Floats  # never decreasing

    def at(self, positions: Integers) -> Floats:
        """Interpolated. Beyond the map's ends its mean rate goes on."""
        span = max(int(self.positions[-1] - self.positions[0]), 1)
        rate = (self.centimorgans[-1] - self.centimorgans[0]) / span
        beyond = positions - np.clip(positions, self.positions[0], self.positions[-1])
        return np.asarray(np.interp(positions, self.positions, self.centimorgans) + rate * beyond)


@dataclass(frozen=True, eq=False)
class GeneticMap:
    chromosomes: Mapping[str, ChromosomeMap]  # by `name_key`; "" if the file names none

    def get(self, name: str) -> ChromosomeMap | None:
        return self.chromosomes.get(name_key(name))


def looks_like_morgans(bases: float, centimorgans: float) -> bool:
    """PLINK's files may hold either unit. No long stretch recombines at a thirtieth of our rate."""
    return bases > 5 * BASES_A_CENTIMORGAN and centimorgans < 0.03 * bases / BASES_A_CENTIMORGAN
