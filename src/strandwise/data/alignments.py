"""Aligned DNA, a block at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BASES = "ACGT"
UNKNOWN, GAP = 4, 5  # the codes after those of the bases
Codes = NDArray[np.uint8]


class Block(NamedTuple):
    """The first species places the block, and is on its forward strand."""

    species: Sequence[str]
    codes: Codes  # (species, columns)
    chromosome: str
    start: int
    chromosome_size: int

    def rows(self, species: Sequence[str]) -> Codes:
        """Of these species, in their order. An absent one is unknown throughout."""
        if tuple(species) == tuple(self.species):
            return self.codes
        own = dict(zip(self.species, self.codes, strict=True))
        absent = np.full(self.codes.shape[1], UNKNOWN, np.uint8)
        return np.stack([own.get(name, absent) for name in species])


@dataclass(eq=False)
class Alignment:
    """`blocks` may be a stream that can be read once; the rest is complete when it has been."""

    blocks: Iterable[Block]
    species: Sequence[str] = ()  # those asked for, if any
    seen: dict[str, None] = field(default_factory=dict)  # all in the files, in order
    left_out: Counter[str] = field(default_factory=Counter)  # blocks, by reason

    @classmethod
    def of(cls, species: Sequence[str], *pieces: Codes) -> "Alignment":
        """From arrays of codes, as (species, columns). Each is a chromosome."""
        blocks = [
            Block(tuple(species), codes, str(number), 0, int((codes[0] != GAP).sum()))
            for number, codes in enumerate(pieces, 1)
        ]
        return cls(blocks, tuple(species), dict.fromkeys(species))

    def __iter__(self) -> Iterator[Block]:
        return iter(self.blocks)

    @property
    def notes(self) -> list[str]:
        return [
            f"Left out: blocks that {reason}: {count:,}." for reason, count in self.left_out.items()
        ]
