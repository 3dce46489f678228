"""Independent normals, one a column, and mixtures of normals.

Parameters are (3, states, size): the means, 1 / (sd √2), and the log-densities at the means, which
in a mixture include the weights. Statistics have that shape: the weights, means and scatters.
"""

import math

from strandwise.hmm.kernels.jit import called, inlined
from strandwise.hmm.kernels.simd import (
    Pointer,
    Vector,
    exponential,
    filled,
    load,
    logarithm,
    maximum,
    pointer,
    store,
    sum_of,
    where,
)

from .pieces import PIECE, RUN, RUNS, Piece


@inlined
def _log_density(piece: Piece, at: int, values: Vector) -> Vector:
    parameters, count = piece.parameters, piece.n_states * piece.size
    scaled = (values - parameters[at]) * parameters[count + at]
    return parameters[2 * count + at] - scaled * scaled


@called
def _add_moments(piece: Piece, at: int, column: Pointer, posteriors: Pointer) -> None:
    """Each piece is centred on its own mean, since raw squares cancel (Chan, Golub and LeVeque)."""
    weights = sums = squares = filled(RUN, 0.0)
    for run in range(piece.runs):
        values, weight = load(RUN, column, run), load(RUN, posteriors, run)
        weights = where(values == values, weights + weight, weights)
        sums = where(values == values, sums + weight * values, sums)
    added = sum_of(weights)
    if added == 0.0:
        return
    mean = sum_of(sums) / added
    for run in range(piece.runs):
        deviations, weight = load(RUN, column, run) - mean, load(RUN, posteriors, run)
        squares = where(
            deviations == deviations, squares + weight * deviations * deviations, squares
        )
    moments, count = pointer(piece.sums, at), piece.n_states * piece.size
    fraction, difference = added / (moments[0] + added), mean - moments[count]
    moments[2 * count] += sum_of(squares) + moments[0] * fraction * difference * difference
    moments[count] += fraction * difference
    moments[0] += added


def normal_logs(piece: Piece) -> int:
    for state in range(piece.n_states):
        cells = pointer(piece.cells, state * PIECE)
        for column in range(piece.size):
            for run in range(piece.runs):
                values, logs = load(RUN, piece.columns, column * RUNS + run), load(RUN, cells, run)
                density = _log_density(piece, state * piece.size + column, values)
                store(cells, run, where(values == values, logs + density, logs))
    return 1


def normal_statistics(piece: Piece) -> int:
    for state in range(piece.n_states):
        for column in range(piece.size):
            values, cells = (
                pointer(piece.columns, column * PIECE),
                pointer(piece.cells, state * PIECE),
            )
            _add_moments(piece, state * piece.size + column, values, cells)
    return 1


@inlined
def _used(piece: Piece, at: int) -> bool:
    return bool(piece.parameters[2 * piece.n_states * piece.size + at] > -math.inf)


@inlined
def _mix(piece: Piece, state: int, run: int) -> tuple[Vector, Vector, int]:
    """The largest component's log-density, the sum relative to it, and how many are in use.

    With more than one, `spare` gets each one's relative density.
    """
    values, top, used = load(RUN, piece.columns, run), filled(RUN, -math.inf), 0
    for part in range(piece.size):
        if _used(piece, state * piece.size + part):
            density = _log_density(piece, state * piece.size + part, values)
            store(piece.spare, part * RUNS + run, density)
            top, used = maximum(density, top), used + 1
    total = filled(RUN, 0.0)
    for part in range(piece.size if used > 1 else 0):
        if _used(piece, state * piece.size + part):
            relative = exponential(load(RUN, piece.spare, part * RUNS + run) - top)
            store(piece.spare, part * RUNS + run, relative)
            total += relative
    return top, total, used


def mixture_logs(piece: Piece) -> int:
    for state in range(piece.n_states):
        for run in range(piece.runs):
            density, total, used = _mix(piece, state, run)
            if used > 1:
                density += logarithm(total)
            values, logs = load(RUN, piece.columns, run), load(RUN, piece.cells, state * RUNS + run)
            store(piece.cells, state * RUNS + run, where(values == values, logs + density, logs))
    return 1


def mixture_statistics(piece: Piece) -> int:
    for state in range(piece.n_states):
        posteriors, used = pointer(piece.cells, state * PIECE), 0
        for run in range(piece.runs):
            _, total, used = _mix(piece, state, run)
            if used == 1:
                break
            unit = load(RUN, posteriors, run) / maximum(total, 1.0)
            for part in range(piece.size):
                store(
                    piece.spare, part * RUNS + run, load(RUN, piece.spare, part * RUNS + run) * unit
                )
        for part in range(piece.size):
            if _used(piece, state * piece.size + part):
                weights = posteriors if used == 1 else pointer(piece.spare, part * PIECE)
                _add_moments(piece, state * piece.size + part, piece.columns, weights)
    return 1
