"""Log-likelihoods that were computed elsewhere: for each distinct value, or for each position."""

from strandwise.hmm.kernels.jit import inlined
from strandwise.hmm.kernels.simd import load, pointer, store, where

from .pieces import PIECE, RUN, RUNS, Piece


@inlined
def _row(piece: Piece, value: float) -> int:
    """Small whole numbers stand in their own places, and need no search."""
    values, low, size = piece.parameters, 0, piece.size
    if value < size and values[int(value)] == value:
        return int(value)
    while size > 1:
        half = size // 2
        low, size = low + half if values[low + half] <= value else low, size - half
    return low


def table_logs(piece: Piece) -> int:
    """Parameters are the distinct values in rising order, and then (values, states) logarithms."""
    for time in range(piece.runs * RUN.size):
        if piece.columns[time] >= 0.0:
            row = _row(piece, piece.columns[time])
            logs = pointer(piece.parameters, piece.size + row * piece.n_states)
            for state in range(piece.n_states):
                piece.cells[state * PIECE + time] += logs[state]
    return 1


def table_statistics(piece: Piece) -> int:
    """A histogram, as (values, states)."""
    for time in range(piece.runs * RUN.size):
        if piece.columns[time] >= 0.0:
            sums = pointer(piece.sums, _row(piece, piece.columns[time]) * piece.n_states)
            for state in range(piece.n_states):
                sums[state] += piece.cells[state * PIECE + time]
    return 1


def given_logs(piece: Piece) -> int:
    """The columns are the states' log-likelihoods, or NaN."""
    for state in range(piece.n_states):
        for index in range(state * RUNS, state * RUNS + piece.runs):
            given, logs = load(RUN, piece.columns, index), load(RUN, piece.cells, index)
            store(piece.cells, index, where(given == given, logs + given, logs))
    return 1


def no_statistics(piece: Piece) -> int:
    return 1
