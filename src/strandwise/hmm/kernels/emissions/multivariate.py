"""Multivariate normals with full covariances, whose coordinates may be missing one by one.

A state's parameters are a row of means; the covariance's Cholesky factor, with the reciprocals of
its diagonal; the covariance; and the log-density at the mean. Its statistics are the weight, the
means, and a square of scatter.

Positions that lack some coordinates take much longer, so they are gathered into runs of their own.
"""

import math
from typing import NamedTuple

from strandwise.hmm.kernels.jit import called, inlined
from strandwise.hmm.kernels.simd import (
    Pointer,
    Vector,
    any_of,
    filled,
    load,
    logarithm,
    minimum,
    pointer,
    split_binary,
    store,
    sum_of,
    where,
)

from .pieces import HALF_LOG_TAU, PIECE, RUN, RUNS, Piece


class _Parts(NamedTuple):
    """The parts of `spare`."""

    present: Pointer  # a row: how many coordinates each position has
    places: Pointer  # a row: the positions that are incomplete
    weights: Pointer  # a row
    incomplete: Pointer  # a row for each column, of those positions
    imputed: Pointer  # a row for each column
    means: Pointer  # a vector for each column
    shared: Pointer  # likewise
    covariances: Pointer  # a square of vectors, of which the lower triangle is used


def spare_size(size: int) -> int:
    return (3 + 2 * size) * PIECE + (2 + size) * size * RUN.size


@inlined
def _work(piece: Piece) -> _Parts:
    rows, size = piece.spare, piece.size
    vectors = pointer(rows, (3 + 2 * size) * PIECE)
    return _Parts(
        rows,
        pointer(rows, PIECE),
        pointer(rows, 2 * PIECE),
        pointer(rows, 3 * PIECE),
        pointer(rows, (3 + size) * PIECE),
        vectors,
        pointer(vectors, size * RUN.size),
        pointer(vectors, 2 * size * RUN.size),
    )


@inlined
def _parameters(piece: Piece, state: int) -> Pointer:
    return pointer(piece.parameters, state * (2 * piece.size * piece.size + piece.size + 1))


@called
def _gather_incomplete(piece: Piece) -> int:
    """Fill `present`, `places` and `incomplete`, and return how many positions those hold."""
    work, count = _work(piece), 0
    for run in range(piece.runs):
        present = filled(RUN, 0.0)
        for column in range(piece.size):
            values = load(RUN, piece.columns, column * RUNS + run)
            present = where(values == values, present + 1.0, present)
        store(work.present, run, present)
        if any_of((present > 0.0) & (present < piece.size)):
            for time in range(run * RUN.size, (run + 1) * RUN.size):
                work.places[count] = time
                count += 0.0 < work.present[time] < piece.size
    for column in range(piece.size if count else 0):
        source, row = (
            pointer(piece.columns, column * PIECE),
            pointer(work.incomplete, column * PIECE),
        )
        store(row, (count - 1) // RUN.size, filled(RUN, math.nan))
        for rank in range(count):
            row[rank] = source[int(work.places[rank])]
    return count


@called
def _condition(piece: Piece, state: int, run: int, imputing: bool) -> Vector:
    """An incomplete run's log-density, by conditioning on one coordinate after another.

    With `imputing`, the work's means and covariances end as those given all that is present.
    """
    size, parameters, work = piece.size, _parameters(piece, state), _work(piece)
    means, shared, covariances = work.means, work.shared, work.covariances
    logs, determinant = filled(RUN, 0.0), filled(RUN, 1.0)
    for i in range(size):
        store(means, i, filled(RUN, parameters[i]))
        for j in range(i + 1):
            store(covariances, i * size + j, filled(RUN, parameters[(size + 1 + i) * size + j]))
    for given in range(size):
        values = load(RUN, work.incomplete, given * RUNS + run)
        variance, present = load(RUN, covariances, given * size + given), values == values
        residual = where(present, values - load(RUN, means, given), 0.0)
        precision = where(present, 1.0 / variance, 0.0)
        determinant, power = split_binary(determinant * where(present, variance, 1.0))
        logs -= (residual * residual * precision + power * math.log(2.0)) * 0.5
        logs -= where(present, HALF_LOG_TAU, 0.0)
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
    return logs - logarithm(determinant) * 0.5


def multivariate_logs(piece: Piece) -> int:
    size, work, count = piece.size, _work(piece), _gather_incomplete(piece)
    for state in range(piece.n_states):
        parameters, cells = _parameters(piece, state), pointer(piece.cells, state * PIECE)
        for run in range(piece.runs):
            density = filled(RUN, parameters[(2 * size + 1) * size])
            for i in range(size):
                factor = pointer(parameters, (i + 1) * size)
                white = load(RUN, piece.columns, i * RUNS + run) - parameters[i]
                for j in range(i):
                    white -= load(RUN, work.shared, j) * factor[j]
                white *= factor[i]
                store(work.shared, i, white)
                density -= white * white * 0.5
            logs = load(RUN, cells, run)
            store(cells, run, where(load(RUN, work.present, run) == size, logs + density, logs))
        for run in range((count + RUN.size - 1) // RUN.size):
            store(work.weights, run, _condition(piece, state, run, False))
        for rank in range(count):
            cells[int(work.places[rank])] += work.weights[rank]
    return 1


@inlined
def _impute(piece: Piece, state: int, count: int, scatter: Pointer) -> None:
    """Fill in each missing coordinate's conditional mean, and add its conditional covariances."""
    size, work, posteriors = piece.size, _work(piece), pointer(piece.cells, state * PIECE)
    for run in range((count + RUN.size - 1) // RUN.size):
        _condition(piece, state, run, True)
        store(work.weights, 0, filled(RUN, 0.0))
        for rank in range(run * RUN.size, minimum(count, (run + 1) * RUN.size)):
            time, lane = int(work.places[rank]), rank - run * RUN.size
            work.weights[lane] = posteriors[time]
            for i in range(size):
                value, mean = work.incomplete[i * PIECE + rank], work.means[i * RUN.size + lane]
                work.imputed[i * PIECE + time] = value if value == value else mean
        for i in range(size):
            values = load(RUN, work.incomplete, i * RUNS + run)
            for j in range(i + 1):
                others = load(RUN, work.incomplete, j * RUNS + run)
                both = (values != values) & (others != others)
                if any_of(both):
                    unknown = load(RUN, work.weights, 0) * load(RUN, work.covariances, i * size + j)
                    scatter[i * size + j] += sum_of(where(both, unknown, 0.0))


def multivariate_statistics(piece: Piece) -> int:
    size, work, count = piece.size, _work(piece), _gather_incomplete(piece)
    weights, differences = work.weights, work.shared
    for state in range(piece.n_states):
        moments = pointer(piece.sums, state * (size * size + size + 1))
        scatter, total = pointer(moments, size + 1), filled(RUN, 0.0)
        for i in range(size):
            for index in range(i * RUNS, i * RUNS + piece.runs):
                values = load(RUN, piece.columns, index)
                store(work.imputed, index, where(values == values, values, 0.0))
        _impute(piece, state, count, scatter)
        for run in range(piece.runs):
            posteriors = load(RUN, piece.cells, state * RUNS + run)
            store(weights, run, where(load(RUN, work.present, run) > 0.0, posteriors, 0.0))
            total += load(RUN, weights, run)
        added = sum_of(total)
        if added == 0.0:
            continue
        fraction = added / (moments[0] + added)
        for i in range(size):
            row, total = pointer(work.imputed, i * PIECE), filled(RUN, 0.0)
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
                    total += weighted * load(RUN, work.imputed, j * RUNS + run)
                between = moments[0] * fraction * differences[i] * differences[j]
                scatter[i * size + j] += sum_of(total) + between
                scatter[j * size + i] = scatter[i * size + j]
        moments[0] += added
    return 1
