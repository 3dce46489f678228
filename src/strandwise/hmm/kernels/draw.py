"""Sampling a path from the posterior, by stochastic traceback through the forward weights.

A tile's weights are computed again from its checkpoint. Each position has a fixed uniform
number, so paths that start from different guesses merge for good once they meet. A tile passes on
its first state, as in `traceback`.
"""

import math
from typing import Any

from .jit import call, compact, inlined
from .semirings import Semiring
from .simd import Pointer, load, maximum, pointer, retyped, store
from .structures import Structure
from .window import Window


@inlined
def _choose(semiring: Semiring, weights: Pointer, n_states: int, uniform: float) -> int:
    top, total, chosen = -1e308, 0.0, 0
    for state in range(n_states if semiring.logarithmic else 0):
        top = maximum(top, weights[state])
    for state in range(n_states):
        if semiring.logarithmic:
            weights[state] = math.exp(weights[state] - top)
        total += weights[state]
    remaining = uniform * total
    for state in range(n_states):
        chosen = state if (weights[state] > 0.0) & (remaining >= 0.0) else chosen
        remaining -= weights[state]
    return chosen


@compact
def draw(
    semiring: Semiring, structure: Structure, path: Any, window: Window, count: int, leader: int
) -> int:
    """The job. `path` has the type of its states. Returns 0 if an underflow may matter."""
    chain, lanes, job, shape = window.chain, window.lanes, window.job, structure.shape
    if not call(job.fill, window, count, leader):
        return 0
    row, weights = lanes.work, pointer(lanes.work, chain.length)
    base, states = window.tiling.bounds[window.scope.first], retyped(job.path, path.index_type)
    for time in range(lanes.lengths[leader] - 1, -1, -1):
        for lane in range(count):
            if time >= lanes.lengths[lane]:
                continue
            tile, following = lanes.tiles[lane], lanes.states[lane]
            bundle = pointer(lanes.history, time * shape.lanes * chain.length)
            for chunk in range(chain.length // shape.width):
                store(row, chunk, load(shape.row, bundle, chunk * shape.lanes + lane))
            position, closing = window.tiling.bounds[tile] - base + time, False
            if time == lanes.lengths[lane] - 1:
                closing = window.tiling.breaks[tile + 1]
                following = -1 if closing else -1 - int(window.settled.entries[tile])
            if following >= 0:
                structure.weigh(semiring, chain, row, following, position + 1, weights)
            for state in range(chain.n_states if following < 0 else 0):
                ending = chain.end[state] if closing else semiring.one
                weights[state] = semiring.times(row[state], ending)
            state = _choose(semiring, weights, chain.n_states, job.numbers[position])
            states[position] = lanes.states[lane] = state
    for lane in range(count):
        window.settled.exits[lanes.tiles[lane]] = -1.0 - lanes.states[lane]
    return 1
