"""The three semirings that one recursion runs in.

`Scaled` sums probabilities and is quick but can underflow. `LogSum` sums their logarithms, and
takes over where `Scaled` may have underflowed. `MaxPlus` is Viterbi's, in logarithms.

A sum is `begin`, `merge` for each further term, and `finish`. Beside its total it has a second
vector: the best term's state in `MaxPlus`, and the sum relative to the largest term in `LogSum`.
"""

import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .compiler.constants import Constant
from .jit import compiled_methods
from .simd import (
    Vector,
    binary_scale,
    exponential,
    filled,
    lane_max,
    lane_sum,
    logarithm,
    marks,
    maximum,
    minimum,
    where,
)

Semiring = Any

# Underflow loses under 1e-300 of a state's weight. That cannot matter while every weight after
# the next transition is above FLOOR, so those are what `Scaled` checks.
FLOOR = 1e-200
# A weight of exactly zero is a true zero if the steps between two checks cannot multiply by less.
LOG_MIN_SAFE_STEP = math.log(1e-100)
RESCALE_INTERVAL = 16
_LOG_OF_TWO = math.log(2.0)


@compiled_methods
@dataclass(frozen=True)
class Scaled(Constant):
    zero, one, times, logarithmic, maximal = 0.0, 1.0, operator.mul, False, False
    interval, index_type = RESCALE_INTERVAL, np.int8

    def begin(self, weights: Vector, state: int) -> Vector:
        return weights

    def merge(self, total: Vector, second: Vector, weights: Vector, state: int) -> Any:
        return total + weights, second

    def finish(self, total: Vector, second: Vector) -> Vector:
        return total

    def normaliser(self, total: Vector, second: Vector) -> Vector:
        """The inverse of a sum, taken over each lane's places too."""
        return 1.0 / lane_sum(total)

    def probabilities(self, weights: Vector) -> Vector:
        return weights

    def rescaling(self, top: Vector) -> tuple[Vector, Vector]:
        """A factor that brings `top` near one, and the logarithm of what that takes out."""
        factor, exponent = binary_scale(top)
        return factor, exponent * _LOG_OF_TWO


@dataclass(frozen=True)
class _Logarithmic(Constant):
    zero, one, times, logarithmic = -math.inf, 0.0, operator.add, True

    def rescaling(self, top: Vector) -> tuple[Vector, Vector]:
        finite = maximum(top, -1e300)  # -inf less -inf would be NaN
        return 0.0 - finite, finite


@compiled_methods
@dataclass(frozen=True)
class LogSum(_Logarithmic):
    maximal, interval, index_type = False, 1, np.int8

    def begin(self, weights: Vector, state: int) -> Vector:
        return filled(weights, 1.0)

    def merge(self, total: Vector, second: Vector, weights: Vector, state: int) -> Any:
        top = maximum(total, weights)
        ratio = exponential(minimum(total, weights) - top)  # 0 too for -inf less -inf
        return top, where(weights > total, second * ratio + 1.0, second + ratio)

    def finish(self, total: Vector, second: Vector) -> Vector:
        return total + logarithm(second)

    def normaliser(self, total: Vector, second: Vector) -> Vector:
        top = lane_max(total)
        return 0.0 - (top + logarithm(lane_sum(second * exponential(total - top))))

    def probabilities(self, weights: Vector) -> Vector:
        return exponential(weights)


@compiled_methods
@dataclass(frozen=True)
class MaxPlus(_Logarithmic):
    index_type: Any  # of the predecessors
    maximal, interval = True, RESCALE_INTERVAL

    def begin(self, weights: Vector, state: int) -> Vector:
        return marks(weights, state)

    def merge(self, total: Vector, second: Vector, weights: Vector, state: int) -> Any:
        return maximum(weights, total), where(weights > total, marks(total, state), second)

    def finish(self, total: Vector, second: Vector) -> Vector:
        return total
