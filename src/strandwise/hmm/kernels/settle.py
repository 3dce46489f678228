"""Exact weights at every tile's edge, without visiting the tiles in order.

A lane whose neighbour has not finished starts from a guess. A tile is settled once the entry it
was computed from agrees with its neighbour's exit; until then it is computed again. Agreement is
a proof: neither sums nor maxima of non-negative weights can widen the ratio between two rows, so
all later rows agree as closely. A chain that forgets its past settles a tile or two after each
guess, and one that never forgets takes as long as it would in order.
"""

from typing import Any

from strandwise.arrays import Floats

from .compiler.structs import write_struct
from .jit import call, called, compact, kernel
from .simd import maximum, minimum, pointer
from .window import COMPUTED, MAX_PASSES, UNDERFLOWED, WINDOW_WORDS, Window

AGREEMENT = 1e-12  # between logarithms
ROUNDING = 1e-14  # and this fraction of their size
_PATIENCE = 3  # groups that underflow, beyond those that do not, before the rest are given up


@kernel
@compact
def run(address: int, fields: tuple[Any, ...], memory: Floats, place: int) -> int:
    """Write a `Window` in one of its places, and call a routine on it unless that is 0."""
    scratch = pointer(memory, MAX_PASSES * WINDOW_WORDS)
    window = write_struct(Window, fields, pointer(memory, place * WINDOW_WORDS), scratch)
    return call(address, window) if address else 0


@called
@compact
def _claim(window: Window, tile: int) -> bool:
    """If the tile needs computing, bring its entry up to date and say so."""
    checkpoints, scope, breaks = window.settled, window.scope, window.tiling.breaks
    stale, neighbour = not checkpoints.flags[tile] & COMPUTED, tile - checkpoints.step
    if breaks[tile + (checkpoints.step < 0)]:
        return stale
    if scope.guessing and not scope.first <= neighbour < scope.stop:
        neighbour = window.tiling.n_tiles
    entry = pointer(checkpoints.entries, tile * checkpoints.size)
    handed = pointer(checkpoints.exits, neighbour * checkpoints.size)
    state = 0
    while not stale and state < checkpoints.size:
        high, low = maximum(entry[state], handed[state]), minimum(entry[state], handed[state])
        stale = high - low > AGREEMENT - ROUNDING * high  # false for two -inf
        state += 1
    for state in range(checkpoints.size if stale else 0):
        entry[state] = handed[state]
    return stale


@called
@compact
def _compute(window: Window, count: int) -> bool:
    """Do the job to the first `count` lanes' tiles. The other lanes repeat the longest."""
    lanes, bounds, leader = window.lanes, window.tiling.bounds, 0
    for lane in range(window.scope.lanes):
        tile = lanes.tiles[lane] = lanes.tiles[lane if lane < count else leader]
        lanes.lengths[lane] = bounds[tile + 1] - bounds[tile]
        if lanes.lengths[lane] > lanes.lengths[leader]:
            leader = lane
    return call(window.job.compute, window, count, leader) != 0


@compact
def settle(window: Window) -> int:
    """Do the job to the scope's tiles. Returns how many are left for logarithms."""
    scope, lanes, flags, breaks = (
        window.scope,
        window.lanes,
        window.settled.flags,
        window.tiling.breaks,
    )
    barred = 0 if window.chain.logarithmic else UNDERFLOWED
    left, count, credit = 0, 0, _PATIENCE
    for rank in range(scope.queued):
        tile = scope.queue[rank]
        if tile >= 0 and (credit <= 0 or (flags[tile] | window.forward.flags[tile]) & barred):
            left += 1
        elif tile >= 0:
            lanes.tiles[count], lanes.cursors[count] = tile, rank
            count += 1
        if count == scope.lanes or (count and rank == scope.queued - 1):
            exact = _compute(window, count)
            credit, left = (credit + 1, left) if exact else (credit - 1, left + count)
            while count:
                count -= 1
                tile = lanes.tiles[count]
                scope.queue[lanes.cursors[count]] = -1 - tile if exact else tile

    # Each lane takes a span of the tiles. After round r the first r spans are final.
    n_tiles, busy = scope.stop - scope.first, scope.settling != 0
    span = (n_tiles + scope.lanes - 1) // scope.lanes
    while busy:
        busy = False
        for lane in range(scope.lanes):
            lanes.cursors[lane] = lane * span
        while True:
            count = 0
            for lane in range(scope.lanes):
                while lanes.cursors[lane] < minimum(n_tiles, (lane + 1) * span):
                    rank = lanes.cursors[lane]
                    lanes.cursors[lane] += 1
                    tile = scope.first + rank if window.settled.step > 0 else scope.stop - 1 - rank
                    if breaks[tile] and breaks[tile + 1]:
                        continue
                    if credit <= 0 or (flags[tile] | window.forward.flags[tile]) & barred:
                        left += 1
                    elif _claim(window, tile):
                        lanes.tiles[count] = tile
                        count += 1
                        break
            if count == 0:
                break
            exact, busy = _compute(window, count), True
            credit, left = (credit + 1, left) if exact else (credit - 1, left + count)
            while count:
                count -= 1
                tile = lanes.tiles[count]
                flags[tile] = flags[tile] | COMPUTED if exact else UNDERFLOWED
    return left
