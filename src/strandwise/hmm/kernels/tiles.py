"""Taking a group of tiles from their entries to their exits.

A lane with no tile, or whose tile has ended, repeats the work of the longest, the *leader*.
"""

import math

from .jit import call, called, compact
from .semirings import FLOOR, LOG_MIN_SAFE_STEP, RESCALE_INTERVAL
from .simd import Shape, exponential, load, logarithm, maximum, minimum, pointer, store
from .window import Checkpoints, Window

_EIGHT = Shape(8)
_LOG_FLOOR = math.log(FLOOR)


@called
@compact
def unchecked_steps(window: Window, count: int) -> int:
    """Stage the lanes' emissions, and see how many steps cannot underflow: see `recursion`."""
    lanes, lowest, steps = window.lanes, 0.0, RESCALE_INTERVAL
    for lane in range(count):
        tile = lanes.tiles[lane]
        slot = lanes.slots[lane] = tile if lanes.slot_per_tile else lane
        if window.holders[slot] != tile + 1:
            window.holders[slot] = tile + 1
            call(window.observed.stage, window, tile, slot)
        lowest = minimum(lowest, lanes.lowests[slot])
    lowest = 0.0 if window.chain.logarithmic else lowest + window.chain.lowest[0]
    while steps and steps * lowest < LOG_MIN_SAFE_STEP:
        steps //= 2
    return steps - 1


@compact
def enter(window: Window, checkpoints: Checkpoints, lane: int, source: int, step: int) -> int:
    """Start a lane on the tile of lane `source`, whose time runs by `step`.

    Returns 0 if a weight is so small that it may underflow unseen.
    """
    chain, lanes, back = window.chain, window.lanes, checkpoints.step < 0
    tile, row, fits = lanes.tiles[source], lanes.work, True
    along = 0 if step > 0 else lanes.lengths[source] - 1
    origin = window.tiling.bounds[tile] - window.tiling.bounds[window.scope.first]
    lanes.origins[lane], lanes.firsts[lane] = (
        origin + along,
        lanes.slots[source] * lanes.stride + along,
    )
    fresh, edge = window.tiling.breaks[tile + back], chain.end if back else chain.start
    entry = pointer(checkpoints.entries, tile * chain.n_states)
    if not (fresh or chain.logarithmic):
        for index in range((chain.n_states + 7) // 8):
            store(row, index, exponential(load(_EIGHT, entry, index)))
    state = 0
    while state < chain.length:
        cell = chain.places[state] + lane * chain.width
        weight = -math.inf if chain.logarithmic else 0.0
        if fresh:  # what is carried into a sequence's edge is replaced, but must pass the check
            weight = 1.0
            fits &= not 0.0 < edge[state] < FLOOR
        elif state < chain.n_states:
            weight = entry[state] if chain.logarithmic else row[state]
            fits &= not -math.inf < entry[state] < _LOG_FLOOR
        lanes.current[cell], lanes.initial[cell] = weight, edge[state] if fresh else math.nan
        state += 1
    return 1 if fits or chain.logarithmic else 0


@compact
def leave(window: Window, checkpoints: Checkpoints, lane: int, unchecked: int) -> int:
    """Set the exit and the gain of a lane's tile. Returns 0 if an underflow may matter."""
    chain, lanes, tile = window.chain, window.lanes, window.lanes.tiles[lane]
    closing, row = window.tiling.breaks[tile + (checkpoints.step > 0)], lanes.work
    if closing and checkpoints.step < 0:
        return 1
    gain = lanes.gains[lane * chain.width] + lanes.shifts[lanes.slots[lane]]
    total, possible, state = 0.0, unchecked < 0, 0
    while state < chain.n_states:
        weight = lanes.current[chain.places[state] + lane * chain.width]
        if closing:
            possible |= weight > 0.0 and chain.end[state] > 0.0
            weight = weight + chain.end[state] if chain.logarithmic else weight * chain.end[state]
        row[state], total, state = weight, total + weight, state + 1
    if not chain.logarithmic:
        if closing:
            checkpoints.gains[tile] = gain + math.log(total)
            return 0 if total < FLOOR and possible else 1
        for index in range((chain.n_states + 7) // 8):
            store(row, index, logarithm(load(_EIGHT, row, index)))
    top, total, weights = -math.inf, 0.0, pointer(checkpoints.exits, tile * chain.n_states)
    for state in range(chain.n_states):
        top = maximum(top, row[state])
    for state in range(chain.n_states):
        weights[state] = row[state] - maximum(top, -1e308)
    if closing and not chain.maximal:
        for state in range(chain.n_states):
            total += math.exp(weights[state])
        top += math.log(total)
    checkpoints.gains[tile] = gain + top
    return 1


@compact
def fill(window: Window, count: int, leader: int) -> int:
    """Run the lanes across their tiles. Returns 0 if an underflow may matter.

    As a job it settles its checkpoints. For another job it runs forward, and keeps the history.
    """
    chain, lanes, job, breaks = window.chain, window.lanes, window.job, window.tiling.breaks
    checkpoints, keep = window.forward if job.fill else window.settled, job.fill != 0
    unchecked, time = unchecked_steps(window, count), 0
    for lane in range(chain.lanes):
        source = lane if lane < count else leader
        if not call(job.enter, window, checkpoints, lane, source, checkpoints.step):
            unchecked = -1
        for place in range(chain.width):
            lanes.gains[lane * chain.width + place] = 0.0
    while time < lanes.lengths[leader]:
        stop = lanes.lengths[leader]
        for lane in range(count):
            stop = lanes.lengths[lane] if time < lanes.lengths[lane] < stop else stop
        if not call(chain.advance, window, checkpoints.step, time, stop, unchecked, keep):
            return 0
        time = stop
        for lane in range(count):
            if lanes.lengths[lane] != stop:
                continue
            alone = breaks[lanes.tiles[lane]] and breaks[lanes.tiles[lane] + 1]
            handing = job.handing or (keep and alone)
            if handing and not call(job.leave, window, checkpoints, lane, unchecked):
                return 0
            lanes.origins[lane], lanes.firsts[lane] = lanes.origins[leader], lanes.firsts[leader]
            for state in range(chain.length if stop < lanes.lengths[leader] else 0):
                row = pointer(lanes.current, chain.places[state])
                row[lane * chain.width] = row[leader * chain.width]
    return 1
