"""All of a genome's bins in one array, so that no step loops over its scaffolds."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from strandwise.arrays import Booleans, Integers, Singles
from strandwise.data.chromosomes import Spellings
from strandwise.errors import InputError
from strandwise.formats.tracks.binarized import MAX_FILES, Batch, file_groups

MAX_BINS = 2**31
FLANK = 5  # bins on each side over which a control is summed
REACH = 1000  # bases by which a track's read may be moved, and stay off the next sequence


class BinLayout:
    """Each sequence's whole bins, then a gap that takes its partial bin and parts it from the next.

    Attributes:
        names: Sorted, as binarized files are read.
        firsts: Each sequence's first slot.
    """

    def __init__(self, sizes: Mapping[str, int], bin_size: int) -> None:
        self.sizes, self.bin_size, self.names = sizes, bin_size, sorted(sizes)
        if sum(size // bin_size for size in sizes.values()) > MAX_BINS:
            raise InputError(f"the chromosomes have over {MAX_BINS:,} bins; raise `bin_size`")
        self.bins = np.array([sizes[name] // bin_size for name in self.names], np.int64)
        self._gap = FLANK + REACH // bin_size
        stops = self._gap + np.cumsum(self.bins + self._gap)
        self.firsts, self.slots = stops - self.bins - self._gap, int(stops[-1])
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._spellings: Spellings | None = None

    def numbers(self, names: Sequence[str]) -> Integers:
        """Of sequences as a file spells them; -1 if there is none such."""
        for name in [name for name in names if name not in self._numbers]:
            self._spellings = self._spellings or Spellings(self.names)
            found = self._spellings.find(name)
            self._numbers[name] = -1 if found is None else self._numbers[found]
        return np.array([self._numbers[name] for name in names], np.int64)

    def zeros(self) -> Singles:
        return np.zeros(self.slots, np.float32)

    def inside(self, chosen: Booleans) -> Booleans:
        """Which slots are whole bins of the chosen sequences."""
        lengths = np.column_stack([np.full(len(chosen), self._gap), self.bins]).ravel()
        flags = np.column_stack([np.zeros(len(chosen), bool), chosen]).ravel()
        return np.repeat(np.append(flags, False), np.append(lengths, self._gap))

    def place(self, base: int) -> str:
        """For a message, counted from 1."""
        number = int(np.searchsorted(self.firsts * self.bin_size, base, "right")) - 1
        return f"{self.names[number]}:{base - self.firsts[number] * self.bin_size + 1}"

    def batches(self, cell: str, chosen: Booleans, rows: Sequence[Integers]) -> Iterator[Batch]:
        """The chosen sequences' bins, from a row of slots for each mark."""
        numbers, inside = np.flatnonzero(chosen), self.inside(chosen)
        for group in file_groups(self.bins[numbers], len(numbers) > MAX_FILES):
            members = numbers[group]
            span = slice(self.firsts[members[0]], self.firsts[members[-1]] + self.bins[members[-1]])
            values = np.array([row[span][inside[span]] for row in rows], np.uint8)
            bounds = np.append(0, np.cumsum(self.bins[members]))
            yield Batch(cell, [self.names[number] for number in members.tolist()], bounds, values)
