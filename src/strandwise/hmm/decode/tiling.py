"""Cutting a batch into tiles for the kernels and blocks for the threads.

The cuts depend on the data and the model alone, so results do not depend on the threads.
"""

import itertools
import math

import numpy as np

from strandwise.arrays import Booleans, Integers

TILE = 432  # three pieces of emissions, whose rows and history stay in the second-level cache
_FEW_TILES = 256  # below this they are a third as long, since a guess wastes one in each lane
_MANY_SEQUENCES = 16  # fill the lanes by themselves, so each is one tile if that is small enough:
_LONE_TILES, _LONE_CELLS = 5, 2**18
_CHECKPOINT_CELLS = 2**21  # tiles times states, beyond which tiles grow as the root of the length
_BLOCK_POSITIONS = 2**21
_BLOCKS_TO_SHARE = 16
# Tiles in a block, so that little goes to guesses: in each of two, in each of more, and lone ones.
_TILES_TO_HALVE, _TILES_TO_SHARE, _LONE_TO_SHARE = 128, 768, 16
_SHARED_CYCLES = 1_500_000  # in a block, so that little goes to starting it
_MIN_BLOCK_TILES, _MIN_BLOCK_CELLS = 32, 2**23  # to fill the lanes, if memory allows
_BOTH_ENDS, _FIRST = np.ones(2, bool), np.zeros(1, np.int64)


def lone_length(n_states: int) -> int:
    """A batch of one sequence up to this long is one tile, in one lane."""
    return TILE * (5 if n_states <= 8 else 1)


class Tiles:
    """Tile i is `bounds[i]` to `bounds[i + 1]`. A *lone* one is a whole sequence."""

    def __init__(self, bounds: Integers, breaks: Booleans, longest: int, n_lone: int) -> None:
        self.bounds, self.breaks = bounds, breaks  # whether a sequence starts or ends at each bound
        self.count, self.longest, self.n_lone = len(bounds) - 1, longest, n_lone
        self._queues: dict[tuple[int, int, bool], Integers] = {}

    @classmethod
    def of(cls, offsets: Integers, n_states: int, computed: bool) -> "Tiles":
        total, n_sequences = int(offsets[-1]), len(offsets) - 1
        if n_sequences == 1 and total <= lone_length(n_states):
            return cls(offsets, _BOTH_ENDS, total, 1)
        wanted = min(total * n_states // _CHECKPOINT_CELLS, math.isqrt(total))
        length = -(-TILE // 3)
        if total >= _FEW_TILES * TILE:
            length = TILE * (-(-wanted // TILE) | 1)
        if total >= 2 * _FEW_TILES * TILE:  # fewer states or no table leave the cache more room
            pieces = (5 if n_states <= 4 else 3) + (0 if computed else 4)
            length = max(length, TILE * pieces // 3)
        if n_sequences == 1:
            bounds = np.arange(0, total + length, length)
            breaks = np.zeros(len(bounds), bool)
            bounds[-1], breaks[0], breaks[-1] = total, True, True
            return cls(bounds, breaks, length, 0)
        lone = TILE
        if n_sequences >= _MANY_SEQUENCES:
            lone = min(_LONE_TILES * TILE, max(2 * TILE, _LONE_CELLS // n_states))
        lengths = offsets[1:] - offsets[:-1]
        if (longest := int(lengths.max())) <= lone:
            return cls(offsets, np.ones(len(offsets), bool), longest, n_sequences)
        counts = np.where(lengths <= lone, 1, -(-lengths // length))
        ranks = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        bounds = np.append(np.repeat(offsets[:-1], counts) + ranks * length, total)
        longest, n_lone = int(np.diff(bounds).max()), int(np.count_nonzero(counts == 1))
        return cls(bounds, np.append(ranks == 0, True), longest, n_lone)

    def span(self, block: slice) -> tuple[int, int]:
        return self.bounds.item(block.start), self.bounds.item(block.stop)

    def queue(self, block: slice, *, lone: bool) -> Integers:
        """A new list of a block's tiles, or its lone ones, with those of like length together."""
        if self.count == 1 or (lone and not self.n_lone):
            return _FIRST[: self.n_lone if lone else 1].copy()
        key = block.start, block.stop, lone
        if (queue := self._queues.get(key)) is None:
            queue = np.arange(block.start, block.stop)
            if lone:
                queue = queue[self.breaks[block] & self.breaks[1:][block]]
            lengths = np.minimum(self.bounds[queue + 1] - self.bounds[queue], 2**16 - 1)
            queue = self._queues[key] = queue[np.argsort(lengths.astype(np.uint16), kind="stable")]
        return queue.copy()

    def blocks(self, n_states: int, cells: int, cycles: float) -> list[slice]:
        """Runs of tiles with at most about `cells` positions times states, and fewer if that helps
        to share them out. A position takes about so many `cycles`."""
        total = self.bounds.item(-1)
        fewest = min(_MIN_BLOCK_TILES * TILE, _MIN_BLOCK_CELLS // n_states)
        needed = -(-total // min(_BLOCK_POSITIONS, max(cells // n_states, fewest)))
        if needed == 1 and total * cycles < 2 * _SHARED_CYCLES:
            return [slice(0, self.count)]
        by_tiles = max(min(self.count // _TILES_TO_HALVE, 2), self.count // _TILES_TO_SHARE)
        by_tiles += self.n_lone // _LONE_TO_SHARE
        shared = max(1, min(_BLOCKS_TO_SHARE, by_tiles, int(total * cycles) // _SHARED_CYCLES))
        if needed < _BLOCKS_TO_SHARE:  # a power of two is shared evenly by most machines
            needed = max(1 << (needed - 1).bit_length(), 1 << shared.bit_length() - 1)
        cuts = np.searchsorted(self.bounds, [total * part // needed for part in range(needed + 1)])
        return [slice(low, high) for low, high in itertools.pairwise(cuts.tolist()) if high > low]
