"""Forward-backward over a group of tiles whose forward entries are settled."""

import math

from .jit import call, called, compact
from .simd import Shape, filled, pointer, store
from .tiles import unchecked_steps
from .window import Window

_EIGHT = Shape(8)


@called
@compact
def _count(window: Window, count: int) -> None:
    """Add the expected starts, ends and transitions."""
    chain, lanes, counts = window.chain, window.lanes, window.job.numbers
    for lane in range(count):
        for side in range(2):
            time = side * (lanes.lengths[lane] - 1)
            row = pointer(lanes.history, time * chain.lanes * chain.length + lane * chain.width)
            for state in range(chain.n_states * window.tiling.breaks[lanes.tiles[lane] + side]):
                counts[side * chain.n_states + state] += row[chain.places[state]]
    for index in range(chain.n_transitions):
        total, cells = 0.0, pointer(lanes.tally, chain.cells[index])
        for fold in range(chain.folds):
            total += cells[fold * chain.fold_stride]
        counts[2 * chain.n_states + index] += total * chain.factors[index]


@compact
def smooth(window: Window, count: int, leader: int) -> int:
    """The job of finding posteriors, for `finish` to use. Returns 0 if an underflow may matter.

    With `handing` it also settles the backward weights, and so may compute a tile twice.
    """
    chain, lanes, job, backward = window.chain, window.lanes, window.job, window.settled
    if not call(job.fill, window, count, leader):
        return 0
    for index in range((chain.tally_size + 7) // 8 if job.counting else 0):
        store(lanes.tally, index, filled(_EIGHT, 0.0))
    one, zero = (0.0, -math.inf) if chain.logarithmic else (1.0, 0.0)
    unchecked, stop = unchecked_steps(window, count), lanes.lengths[leader]
    while stop > 0:
        start = 0
        for lane in range(chain.lanes):
            length = lanes.lengths[lane]
            start = length if start < length < stop else start
            joining, counted = lane < count and length == stop, lane < count and length >= stop
            if joining or stop == lanes.lengths[leader]:
                if not call(job.enter, window, backward, lane, lane if joining else leader, 1):
                    unchecked = -1
            else:
                for state in range(chain.length):
                    lanes.initial[chain.places[state] + lane * chain.width] = math.nan
            crossing = counted and not (joining and window.tiling.breaks[lanes.tiles[lane] + 1])
            for place in range(lane * chain.width, (lane + 1) * chain.width):
                lanes.active[place] = one if counted else zero
                pointer(lanes.active, chain.lanes * chain.width)[place] = one if crossing else zero
        if not call(job.retreat, window, stop, start, unchecked):
            return 0
        stop = start
    if job.handing:
        if not call(chain.advance, window, -1, 1, 1, unchecked, False):  # a check alone
            return 0
        for lane in range(count):
            call(job.leave, window, backward, lane, unchecked)
    if job.counting:
        _count(window, count)
    return call(job.finish, window, count)
