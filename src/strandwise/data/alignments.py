"""Aligned DNA, a block at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.errors import InputError
from strandwise.messages import warn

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
    """`blocks` may be read as they are used; the rest is complete when they have been."""

    blocks: Iterable[Block]
    species: Sequence[str] = ()  # those asked for, if any
    seen: dict[str, None] = field(default_factory=dict)  # all in the files, in order
    left_out: Counter[str] = field(default_factory=Counter)  # blocks, by reason
    _used: bool = field(default=False, init=False, repr=False)

    @classmethod
    def of(cls, species: Sequence[str], *pieces: Codes) -> "Alignment":
        """From arrays of codes, as (species, columns). Each is a chromosome."""
        blocks = [
            Block(tuple(species), codes, str(number), 0, int((codes[0] != GAP).sum()))
            for number, codes in enumerate(pieces, 1)
        ]
        return cls(blocks, tuple(species), dict.fromkeys(species))

    def __iter__(self) -> Iterator[Block]:
        blocks = iter(self.blocks)
        if blocks is self.blocks and self._used:
            raise InputError("this alignment's blocks are a used-up iterator; give a list of them")
        self._used = True
        return blocks

    @property
    def notes(self) -> list[str]:
        return [
            warn(f"Left out: blocks that {reason}: {count:,}.")
            for reason, count in self.left_out.items()
        ]
