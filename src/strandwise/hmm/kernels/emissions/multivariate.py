"""Multivariate normals with full covariances, whose coordinates may be missing one by one.

A state's parameters are a row of means; the covariance's Cholesky factor, with the reciprocals of
its diagonal; the covariance; and the log-density at the mean. Its statistics are the weight, the
means, and a square of scatter.
"""

from strandwise.hmm.kernels.jit import called, inlined
from strandwise.hmm.kernels.simd import (
    Pointer,
    Vector,
    any_of,
    filled,
    load,
    logarithm,
    pointer,
    store,
    sum_of,
    where,
)

from .pieces import HALF_LOG_TAU, PIECE, RUN, RUNS, Piece


@inlined
def _presence(piece: Piece, run: int) -> tuple[Vector, bool]:
    """Which positions have a coordinate, and whether any of them lacks another."""
    count = filled(RUN, 0.0)
    for column in range(piece.size):
        values = load(RUN, piece.columns, column * RUNS + run)
        count = where(values == values, count + 1.0, count)
    return count > 0.0, any_of((count > 0.0) & (count < piece.size))


@inlined
def _parameters(piece: Piece, state: int) -> Pointer:
    return pointer(piece.parameters, state * (2 * piece.size * piece.size + piece.size + 1))


@called
def _condition(piece: Piece, state: int, run: int, imputing: bool) -> Vector:
    """The log-density of the coordinates that are present, by conditioning on one after another.

    `spare` gets vectors of the means and, in a square's lower triangle, the covariances. With
    `imputing` they end as those given all that is present.
    """
    size, parameters, logs = piece.size, _parameters(piece, state), filled(RUN, 0.0)
    means, shared = piece.spare, pointer(piece.spare, size * RUN.size)
    covariances = pointer(shared, size * RUN.size)
    for i in range(size):
        store(means, i, filled(RUN, parameters[i]))
        for j in range(i + 1):
            store(covariances, i * size + j, filled(RUN, parameters[(size + 1 + i) * size + j]))
    for given in range(size):
        values = load(RUN, piece.columns, given * RUNS + run)
        variance, present = load(RUN, covariances, given * size + given), values == values
        residual = where(present, values - load(RUN, means, given), 0.0)
        precision = where(present, 1.0 / variance, 0.0)
        normalising = where(present, logarithm(variance) * 0.5 + HALF_LOG_TAU, 0.0)
        logs -= residual * residual * precision * 0.5 + normalising
        first = 0 if imputing else given + 1
        for i in range(first, size):
            store(
                shared,
                i,
                load(RUN, covariances, i * size + given if i > given else given * size + i),
            )
        for i in range(first, size):
            slope = load(RUN, shared, i) * precision
            store(means, i, load(RUN, means, i) + slope * residual)
            for j in range(first, i + 1):
                left = load(RUN, covariances, i * size + j) - slope * load(RUN, shared, j)
                store(covariances, i * size + j, left)
    return logs


def multivariate_logs(piece: Piece) -> int:
    size = piece.size
    for run in range(piece.runs):
        present, incomplete = _presence(piece, run)
        for state in range(piece.n_states):
            parameters, logs = _parameters(piece, state), load(RUN, piece.cells, state * RUNS + run)
            if incomplete:
                density = _condition(piece, state, run, False)
            else:
                density = filled(RUN, parameters[(2 * size + 1) * size])
                for i in range(size):
                    factor = pointer(parameters, (i + 1) * size)
                    white = load(RUN, piece.columns, i * RUNS + run) - parameters[i]
                    for j in range(i):
                        white -= load(RUN, piece.spare, j) * factor[j]
                    white *= factor[i]
                    store(piece.spare, i, white)
                    density -= white * white * 0.5
            store(piece.cells, state * RUNS + run, where(present, logs + density, logs))
    return 1


def multivariate_statistics(piece: Piece) -> int:
    """A missing coordinate counts with its conditional mean and covariances."""
    size = piece.size
    covariances = pointer(piece.spare, 2 * size * RUN.size)
    weights = pointer(covariances, size * size * RUN.size)
    complete, differences = pointer(weights, PIECE), piece.spare
    for state in range(piece.n_states):
        moments = pointer(piece.sums, state * (size * size + size + 1))
        scatter, total = pointer(moments, size + 1), filled(RUN, 0.0)
        for run in range(piece.runs):
            present, incomplete = _presence(piece, run)
            weight = where(present, load(RUN, piece.cells, state * RUNS + run), 0.0)
            store(weights, run, weight)
            total += weight
            if incomplete:
                _condition(piece, state, run, True)
            for i in range(size):
                values = load(RUN, piece.columns, i * RUNS + run)
                imputed = load(RUN, piece.spare, i) if incomplete else filled(RUN, 0.0)
                store(complete, i * RUNS + run, where(values == values, values, imputed))
                for j in range(i + 1 if incomplete and any_of(values != values) else 0):
                    other = load(RUN, piece.columns, j * RUNS + run)
                    unknown = weight * load(RUN, covariances, i * size + j)
                    both = (values != values) & (other != other)
                    scatter[i * size + j] += sum_of(where(both, unknown, 0.0))
        added = sum_of(total)
        if added == 0.0:
            continue
        fraction = added / (moments[0] + added)
        for i in range(size):
            row, total = pointer(complete, i * PIECE), filled(RUN, 0.0)
            for run in range(piece.runs):
                total += load(RUN, weights, run) * load(RUN, row, run)
            mean = sum_of(total) / added
            differences[i] = mean - moments[1 + i]
            moments[1 + i] += fraction * differences[i]
            for run in range(piece.runs):
                store(row, run, load(RUN, row, run) - mean)
            for j in range(i + 1):
                total = filled(RUN, 0.0)
                for run in range(piece.runs):
                    weighted = load(RUN, weights, run) * load(RUN, row, run)
                    total += weighted * load(RUN, complete, j * RUNS + run)
                between = moments[0] * fraction * differences[i] * differences[j]
                scatter[i * size + j] += sum_of(total) + between
                scatter[j * size + i] = scatter[i * size + j]
        moments[0] += added
    return 1
