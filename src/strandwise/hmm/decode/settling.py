"""Settling a whole batch's checkpoints on threads.

Each thread settles a block of tiles from a guess (see `kernels.settle`). The seams between blocks
are then repaired in order, which takes a few tiles each unless the chain never forgets.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strandwise.hmm.kernels.window import Checkpoints
from strandwise.parallel import for_each

from .tiling import Tiles

_FIRST_REPAIR = 4  # tiles after a seam; doubled until the repair stops short of the last

# Settles some tiles, from a guess or else from the exit of the tile beside them.
Settler = Callable[[slice, bool], object]


def unsettled(step: int, n_tiles: int, size: int) -> Checkpoints:
    entries, exits = np.zeros((n_tiles + 1) * size + 8), np.zeros((n_tiles + 1) * size)
    return Checkpoints(step, size, entries, exits, np.zeros(n_tiles), np.zeros(n_tiles, np.uint8))


def rows_of(checkpoints: Checkpoints, weights: NDArray[Any]) -> NDArray[Any]:
    """Its entries or exits, as (tiles, states)."""
    return weights[: len(checkpoints.gains) * checkpoints.size].reshape(-1, checkpoints.size)


def repair(tiles: Tiles, whole: Checkpoints, block: slice, settler: Settler) -> None:
    """Compute a block again from its true entry, as far as that changes anything."""
    low, high, size = block.start, block.stop, _FIRST_REPAIR
    while low < high and not tiles.breaks[low if whole.step > 0 else high]:
        if whole.step > 0:
            part = slice(low, min(low + size, high))
            low, far = part.stop, part.stop - 1
        else:
            part = slice(max(high - size, low), high)
            high = far = part.start
        before = rows_of(whole, whole.exits)[far].tobytes()
        settler(part, False)
        if before == rows_of(whole, whole.exits)[far].tobytes():
            return
        size *= 2


def settle_batch(
    tiles: Tiles, blocks: list[slice], whole: Checkpoints, settler: Settler, threads: int | None
) -> None:
    if len(blocks) == 1:
        settler(blocks[0], True)
        return
    for_each(lambda block: settler(block, True), blocks, threads)
    for block in blocks[:: whole.step]:
        repair(tiles, whole, block, settler)
