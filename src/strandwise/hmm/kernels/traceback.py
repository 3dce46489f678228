"""Viterbi traceback through a table of predecessors."""

from .semirings import MaxPlus
from .simd import Shape, indices_at, minimum, pointer, retyped, step_back
from .window import Window

LANES = 4
_SHAPE = Shape(LANES)


def trace_back(semiring: MaxPlus, window: Window, count: int, leader: int) -> int:
    """The job of following predecessors through tiles.

    A tile hands the one before it that one's last state, as -1 - state, so that it reads like a
    logarithm and the guess of zero stands for no state yet. Its best exit is then the guess.
    """
    lanes, bounds, stride = window.lanes, window.tiling.bounds, window.chain.length
    table = retyped(window.job.out, semiring.index_type)
    path = retyped(window.job.path, semiring.index_type)
    shortest, n_states = lanes.lengths[leader], window.chain.n_states
    for lane in range(count):
        shortest = minimum(shortest, lanes.lengths[lane])
    for lane in range(LANES):
        tile = lanes.tiles[lane]
        state = -1 if window.tiling.breaks[tile + 1] else -1 - int(window.settled.entries[tile])
        if state < 0:
            exits, state = pointer(window.forward.exits, tile * n_states), 0
            for other in range(1, n_states):
                state = other if exits[other] > exits[state] else state
        lanes.origins[lane] = first = bounds[tile] - bounds[window.scope.first]
        for position in range(first + lanes.lengths[lane] - 1, first + shortest - 1, -1):
            path[position] = state
            state = table[position * stride + state]
        lanes.states[lane] = state
    origins, states = indices_at(_SHAPE, lanes.origins), indices_at(_SHAPE, lanes.states)
    for time in range(shortest - 1, -1, -1):
        rows = pointer(table, time * stride)
        states = step_back(pointer(path, time), rows, origins, stride, states)
    for lane in range(LANES):
        window.settled.exits[lanes.tiles[lane]] = -1.0 - states[lane]
    return 1
