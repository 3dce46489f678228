"""Running recorded passes again, on other observations or parameters.

Preparing a pass in Python takes longer than a short sequence does. The windows of a few passes lie
side by side at the start of their scratch space, and all that they point to is kept.
"""

import math

import numpy as np

from strandwise.arrays import Floats

from .compiler.structs import Doubles, struct_at
from .jit import call, compact, kernel
from .simd import minimum, pointer, retyped
from .window import WINDOW_WORDS, Scope, Window

_SCOPE_STOP = WINDOW_WORDS - len(Scope._fields) + Scope._fields.index("stop")


@compact
def run_again(settle: int, memory: Doubles, first: int, stop: int) -> int:
    """The routine that runs some of the passes. Returns 0 if an underflow may matter."""
    for place in range(first, stop):
        window = struct_at(Window, pointer(memory, place * WINDOW_WORDS))
        scope, settled, lanes = window.scope, window.settled, window.lanes
        for rank in range(scope.queued):
            tile = scope.queue[rank]
            scope.queue[rank] = tile if tile >= 0 else -1 - tile
        slots = scope.stop if lanes.slot_per_tile else window.chain.lanes
        for slot in range(slots if place == first else 0):
            window.holders[slot] = 0
        for tile in range(scope.stop if scope.settling else 0):
            settled.flags[tile] = 0
            for state in range(settled.size):
                settled.exits[tile * settled.size + state] = 0.0
        if call(settle, window):
            return 0
    return 1


@kernel
@compact
def replay(
    again: int, settle: int, memory: Floats, n_passes: int, tile_length: int, length: int
) -> float:
    """On one sequence of so many positions. Returns its total, or NaN after an underflow."""
    window = struct_at(Window, pointer(memory, 0))
    n_tiles = (length + tile_length - 1) // tile_length
    for tile in range(1, n_tiles + 1):
        window.tiling.bounds[tile] = minimum(tile * tile_length, length)
        window.tiling.breaks[tile] = tile == n_tiles
    for place in range(n_passes):
        retyped(pointer(memory, place * WINDOW_WORDS), np.int64)[_SCOPE_STOP] = n_tiles
    if not call(again, settle, pointer(memory, 0), 0, n_passes):
        return math.nan
    total = 0.0
    for tile in range(n_tiles):
        total += window.forward.gains[tile]
    return total
