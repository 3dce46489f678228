"""The query's calls in a scratch file, so that memory does not grow with the number of people."""

from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Integers, run_bounds
from strandwise.formats.variants.vcf import NO_COPY

Calls = NDArray[np.int8]  # (markers, people, 3): two allele numbers, and 1 if they are unphased

_BLOCK_CALLS = 2**20


class Spool:
    """Blocks of markers. Within one, each person's calls lie together."""

    def __init__(self, stream: BinaryIO, people: int) -> None:
        self._stream, self._people, self.markers = stream, people, 0
        self._length = max(16, min(_BLOCK_CALLS // people, 4096))
        self._block = np.zeros((self._length, 3, people), np.int8)

    def add(self, calls: Integers, unphased: Booleans) -> None:
        row = self._block[self.markers % self._length]
        row[1], row[2] = NO_COPY, unphased
        row[: len(calls)] = calls
        self.markers += 1
        if self.markers % self._length == 0:
            self.flush()

    def flush(self) -> None:
        """Call once more after the last marker."""
        self._stream.write(self._block.transpose(2, 1, 0).tobytes())

    def read(self, markers: Integers, people: range) -> Calls:
        calls = np.empty((len(markers), len(people), 3), np.int8)
        blocks, places = np.divmod(markers, self._length)
        order, each = np.argsort(blocks, kind="stable"), 3 * self._length
        for wanted in np.split(order, run_bounds(blocks[order])[1:-1]):
            self._stream.seek((int(blocks[wanted[0]]) * self._people + people.start) * each)
            stored = np.frombuffer(self._stream.read(len(people) * each), np.int8)
            calls[wanted] = stored.reshape(len(people), 3, -1)[..., places[wanted]].transpose(
                2, 0, 1
            )
        return calls
