"""Each family's parameters from its sufficient statistics, for `iterate`.

Each returns a checksum of what had no weight and so keeps its parameters, or -1 if it cannot go on.
"""

import math
from typing import NamedTuple

from strandwise.arrays import Floats
from strandwise.hmm.checks import MAX_SHAPE, MIN_TRAINED_VARIANCE
from strandwise.hmm.kernels.compiler.structs import Doubles
from strandwise.hmm.kernels.jit import called, compact, kernel
from strandwise.hmm.kernels.simd import Pointer, maximum, pointer

from .pieces import HALF_LOG_TAU

_NEWTON_STEPS = 4
_ROOT_HALF = math.sqrt(0.5)


class Estimate(NamedTuple):
    n_states: int
    size: int
    parameters: Doubles
    sums: Doubles
    floors: Doubles  # the least standard deviation of each column
    free: Doubles  # 0 for each state that is frozen
    move: Doubles  # the largest so far


@called
@compact
def _normals(estimate: Estimate, mixed: bool) -> int:
    count, parameters, sums, unseen = (
        estimate.n_states * estimate.size,
        estimate.parameters,
        estimate.sums,
        0,
    )
    for state in range(estimate.n_states):
        first, total = state * estimate.size, 0.0
        for at in range(first, first + estimate.size):
            total += sums[at]
        for at in range(first, first + estimate.size if estimate.free[state] else 0):
            if sums[at] > 0.0:
                floor = estimate.floors[0 if mixed else at - first]
                sd = maximum(math.sqrt(sums[2 * count + at] / sums[at]), floor)
                shift, change = (
                    sums[count + at] - parameters[at],
                    sd - _ROOT_HALF / parameters[count + at],
                )
                estimate.move[0] = maximum(estimate.move[0], maximum(abs(shift), abs(change)))
                parameters[at], parameters[count + at] = sums[count + at], _ROOT_HALF / sd
                weight = sums[at] / total if mixed else 1.0
                parameters[2 * count + at] = math.log(weight / sd) - HALF_LOG_TAU
            else:
                unseen += at + 1
                if mixed and total > 0.0:
                    parameters[2 * count + at] = -math.inf
    return unseen


def normal_estimate(estimate: Estimate) -> int:
    return _normals(estimate, False)


def mixture_estimate(estimate: Estimate) -> int:
    return _normals(estimate, True)


@called
@compact
def _factorise(
    covariance: Pointer, size: int, floors: Pointer, narrowing: float, out: Pointer
) -> float:
    """Cholesky's factor, as `multivariate` has it, after the floors are taken off if `narrowing`.

    Returns the log-density at the mean, or NaN if what is left is not positive definite.
    """
    peak = -size * HALF_LOG_TAU
    for i in range(size):
        for j in range(i + 1):
            rest = covariance[i * size + j]
            if i == j:
                rest -= narrowing * maximum(floors[i] * floors[i], MIN_TRAINED_VARIANCE * rest)
            for k in range(j):
                rest -= out[i * size + k] * out[j * size + k]
            out[i * size + j] = rest * out[j * size + j] if j < i else 1.0 / math.sqrt(rest)
        peak += math.log(out[i * size + i])
    return peak


@compact
def multivariate_estimate(estimate: Estimate) -> int:
    size, square, unseen = estimate.size, estimate.size * estimate.size, 0
    for state in range(estimate.n_states):
        moments = pointer(estimate.sums, state * (square + size + 1))
        means = pointer(estimate.parameters, state * (2 * square + size + 1))
        factor, covariance = pointer(means, size), pointer(means, size + square)
        unseen += 0 if moments[0] > 0.0 else state + 1
        if moments[0] > 0.0 and estimate.free[state]:
            for column in range(size):
                means[column] = moments[1 + column]
            for index in range(square):
                covariance[index] = moments[1 + size + index] / moments[0]
            if not _factorise(covariance, size, estimate.floors, 1.0, factor) < math.inf:
                return -1
            covariance[square] = _factorise(covariance, size, estimate.floors, 0.0, factor)
    return unseen


@called
@compact
def _pairs(estimate: Estimate, counts: bool) -> int:
    """Features in twos: a count and 1, or else two outcomes."""
    unseen = 0
    for at in range(0, estimate.n_states * estimate.size, 2):
        sums, coefficients = pointer(estimate.sums, at), pointer(estimate.parameters, at)
        total = sums[1] if counts else sums[0] + sums[1]
        unseen += 0 if total > 0.0 else at + 1
        if total > 0.0 and estimate.free[at // estimate.size]:
            coefficients[0] = math.log(sums[0] / total)
            coefficients[1] = -sums[0] / total if counts else math.log(sums[1] / total)
    return unseen


def poisson_estimate(estimate: Estimate) -> int:
    return _pairs(estimate, True)


def outcomes_estimate(estimate: Estimate) -> int:
    return _pairs(estimate, False)


@compact
@called
def _shape_error(shape: float) -> tuple[float, float]:
    """log a - digamma(a), and its derivative, by their asymptotic series from a + 10."""
    far = 1.0 / (shape + 10.0)
    square = far * far
    value = far / 2 + square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))
    value += square**5 / 132 - math.log1p(10 / shape)
    slope = 1 / shape - far - square / 2 - square * far * (1 / 6 - square * (1 / 30 - square / 42))
    for step in range(10):
        value, slope = value + 1 / (shape + step), slope - 1 / (shape + step) ** 2
    return value, slope


@kernel
def gamma_shapes(spreads: Floats, shapes: Floats) -> None:
    for state in range(len(spreads)):
        shapes[state] = _gamma_shape(spreads[state])


@compact
@called
def _gamma_shape(spread: float) -> float:
    """Solve log a - digamma(a) = spread, by Newton's method in 1 / a."""
    shape = (3 - spread + math.sqrt((spread - 3) ** 2 + 24 * spread)) / (12 * spread)
    for _ in range(_NEWTON_STEPS):
        value, slope = _shape_error(shape)
        shape = 1 / (1 / shape + (value - spread) / (shape * shape * slope))
    return shape


@compact
def gamma_estimate(estimate: Estimate) -> int:
    unseen = 0
    for state in range(estimate.n_states):
        sums, coefficients = (
            pointer(estimate.sums, 3 * state),
            pointer(estimate.parameters, 3 * state),
        )
        unseen += 0 if sums[0] > 0.0 else state + 1
        if sums[0] > 0.0 and estimate.free[state]:
            mean = sums[1] / sums[0]
            shape = _gamma_shape(math.log(mean) - sums[2] / sums[0])
            if not (0.0 < shape < MAX_SHAPE and mean > estimate.floors[0] * math.sqrt(shape)):
                return -1
            coefficients[0] = shape * math.log(shape / mean) - math.lgamma(shape)
            coefficients[1], coefficients[2] = -shape / mean, shape - 1
    return unseen
