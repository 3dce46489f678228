"""The three arithmetics that one recursion runs in.

`Scaled` sums probabilities and is quick but can underflow. `LogSum` sums their logarithms, and
takes over where `Scaled` may have lost something. `Best` keeps the best path, in logarithms.
"""

import math
from typing import Any, NamedTuple

from .jit import compiled_methods, inlined
from .layout import Structure, cell, lane_count, largest, width
from .vectors import (
    Indices,
    Pointer,
    Vector,
    add,
    any_below,
    at_least,
    binary_scale,
    bit_count,
    divide,
    filled,
    first_of,
    load,
    lowest_bit,
    maximum,
    multiply,
    spread_own,
    store,
)

Semiring = Any

# Underflow loses under 1e-307 of a state's weight. That cannot matter while every weight after
# the next transition is above FLOOR, so those are what `Scaled` watches.
FLOOR = 1e-200
# A weight of exactly zero is a true zero if no step can multiply by less than this.
SMALLEST_SAFE_STEP = 1e-100


@inlined
def _draw(
    semiring: Semiring,
    structure: Structure,
    weights: Pointer,
    uniforms: Pointer,
    origins: Indices,
    states: Pointer,
) -> None:
    factor, _ = semiring.rescaling(largest(structure, weights))
    for chunk in range(0, structure.row_length(), width(structure)):
        at = chunk * lane_count(structure)
        relative = semiring.times(load(structure.shape, weights, at), factor)
        store(weights, at, semiring.probabilities(relative))
    for lane in range(lane_count(structure)):
        total = 0.0
        for state in range(structure.n_states):
            total += weights[cell(structure, lane, state)]
        remaining = uniforms[origins[lane]] * total
        states[lane] = 0
        for state in range(structure.n_states):
            if weights[cell(structure, lane, state)] > 0.0 and remaining >= 0.0:
                states[lane] = state
                remaining -= weights[cell(structure, lane, state)]


@compiled_methods
class Scaled(NamedTuple):
    zero: float = 0.0
    one: float = 1.0

    def underflows(self) -> bool:
        return True

    def rescale_interval(self) -> int:
        return 16

    def times(self, left: Vector, right: Vector) -> Vector:
        return multiply(left, right)

    def product(self, left: float, right: float) -> float:
        return left * right

    def plus(self, left: Vector, right: Vector) -> Vector:
        return add(left, right)

    def inverse(self, vector: Vector) -> Vector:
        return divide(1.0, vector)

    def from_log(self, value: float) -> float:
        return math.exp(value)

    def to_log(self, value: float) -> float:
        return math.log(value)

    def probabilities(self, vector: Vector) -> Vector:
        return vector

    def rescaling(self, top: Vector) -> tuple[Vector, Vector]:
        """A factor that brings `top` near one, and the logarithm of what that takes out."""
        factor, exponent = binary_scale(top)
        return factor, multiply(exponent, math.log(2.0))

    def endangered(self, weights: Vector, trusted: float) -> Any:
        return any_below(weights, FLOOR, trusted)

    def pick(
        self, structure: Structure, weights: Pointer, uniforms: Pointer, at: Indices, out: Pointer
    ) -> None:
        """Choose a state for each lane, by the uniform number at the lane's position."""
        _draw(self, structure, weights, uniforms, at, out)


class _Logarithmic:
    """What the two logarithmic semirings share."""

    def underflows(self) -> bool:
        return False

    def times(self, left: Vector, right: Vector) -> Vector:
        return add(left, right)

    def product(self, left: float, right: float) -> float:
        return left + right

    def from_log(self, value: float) -> float:
        return value

    def to_log(self, value: float) -> float:
        return value

    def rescaling(self, top: Vector) -> tuple[Vector, Vector]:
        finite = maximum(top, -1e300)  # -inf less -inf would be NaN
        return multiply(finite, -1.0), finite

    def endangered(self, weights: Vector, trusted: float) -> Any:
        return False


class _LogFields(NamedTuple):
    zero: float = -math.inf
    one: float = 0.0


@compiled_methods
class LogSum(_LogFields, _Logarithmic):
    """For vectors of a single value only."""

    def rescale_interval(self) -> int:
        return 1

    def plus(self, left: Vector, right: Vector) -> Vector:
        high, low = max(first_of(left), first_of(right)), min(first_of(left), first_of(right))
        if low - high > -40.0:  # false too for -inf less -inf
            high += math.log1p(math.exp(low - high))
        return filled(left, high)

    def inverse(self, vector: Vector) -> Vector:
        return multiply(vector, -1.0)

    def probabilities(self, vector: Vector) -> Vector:
        return filled(vector, math.exp(first_of(vector)))

    def pick(
        self, structure: Structure, weights: Pointer, uniforms: Pointer, at: Indices, out: Pointer
    ) -> None:
        _draw(self, structure, weights, uniforms, at, out)


@compiled_methods
class Best(_LogFields, _Logarithmic):
    def rescale_interval(self) -> int:
        return 16

    def times(self, left: Vector, right: Vector) -> Vector:
        # The compiler cannot see that the factor is 1, so this stays a multiply-add. That is
        # exact, and on AMD processors it leaves the adders free for the maxima.
        return add(multiply(left, self.one + 1.0), right)

    def plus(self, left: Vector, right: Vector) -> Vector:
        return maximum(left, right)

    def pick(
        self, structure: Structure, weights: Pointer, uniforms: Pointer, at: Indices, out: Pointer
    ) -> None:
        """Each lane's first state with the best score. `out` holds the states that follow."""
        # Paths mostly stay. Asking that first lets the processor run ahead of the answer.
        size, rivals = width(structure), 0
        own = spread_own(structure.shape, weights, out)
        for chunk in range(0, structure.row_length(), size):
            scores = load(structure.shape, weights, chunk * lane_count(structure))
            rivals += bit_count(at_least(scores, own))
        if rivals == lane_count(structure):
            return
        top = largest(structure, weights)
        for chunk in range(structure.row_length() - size, -1, -size):
            best = at_least(load(structure.shape, weights, chunk * lane_count(structure)), top)
            for lane in range(lane_count(structure)):
                place = lowest_bit(best >> (lane * size) | 1 << size)
                out[lane] = chunk + place if place < size else out[lane]
