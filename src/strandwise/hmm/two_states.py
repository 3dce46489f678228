"""Expected counts of two states with normal-mixture emissions, for EM of many short iterations.

The general engine gives the same numbers, but takes a millisecond to start each pass.
"""

import math
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, aligned_full

from .kernels.two_states import STRIDE, expect

LEAST_CHANCE = 1e-100  # of a start, transition or component, so that nothing underflows


class Components(NamedTuple):
    states: Integers  # 0 or 1
    weights: Floats  # within the state
    means: Floats
    sds: Floats


class Expectation(NamedTuple):
    log_likelihood: float
    posteriors: Floats  # (2, positions); the next call overwrites them
    transitions: Floats
    # For each component: its expected positions, and their sums of x - mean and of its square.
    weights: Floats
    deviations: Floats
    squares: Floats


class TwoStates:
    """One sequence of finite values, with the room to work on it."""

    def __init__(self, values: Floats, n_components: int) -> None:
        self._length, padded = len(values), -(-len(values) // STRIDE) * STRIDE
        self._values = aligned_full(0.0, padded)
        self._values[: len(values)] = values
        self._work = aligned_full(0.0, 7 + n_components, padded)
        self._chain, self._table = np.empty((3, 2)), np.empty((n_components, 4))

    def expect(self, start: Floats, transitions: Floats, components: Components) -> Expectation:
        chain, table = self._chain, self._table
        chain[:2], chain[2] = transitions, start
        np.maximum(chain, LEAST_CHANCE, out=chain)
        table[:, 0], table[:, 1], table[:, 2] = (
            components.states != 0,
            components.means,
            1 / components.sds,
        )
        table[:, 3] = np.log(np.maximum(components.weights, LEAST_CHANCE) * table[:, 2])
        flows, moments = np.empty((2, 2)), np.empty((3, len(table)))
        total = expect(self._length, self._values, chain, table, self._work, flows, moments)
        total -= self._length * math.log(2 * math.pi) / 2
        return Expectation(total, self._work[:2, : self._length], flows * chain[:2], *moments)
