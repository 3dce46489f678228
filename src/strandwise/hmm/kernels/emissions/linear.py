"""Exponential families, whose log-likelihoods are linear in a few features of an observation.

Parameters are (states, features) coefficients, and statistics the features' sums in that shape.
`features` writes a row of `spare` for each, which is 0 where the observation is missing, and `base`
gives the term that no parameter affects.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from strandwise.hmm.kernels.compiler.constants import Constant
from strandwise.hmm.kernels.jit import compiled_methods, inlined
from strandwise.hmm.kernels.simd import (
    Vector,
    any_of,
    filled,
    load,
    log_gamma,
    logarithm,
    pointer,
    store,
    sum_of,
    tabulated,
    where,
)

from .pieces import PIECE, RUN, RUNS, Piece

_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(256)])


@inlined
def _log_factorials(counts: Vector) -> Vector:
    if any_of(counts >= len(_LOG_FACTORIALS)):
        return log_gamma(counts + 1.0)
    return tabulated(pointer(_LOG_FACTORIALS, 0), counts)


@dataclass(frozen=True)
class _Family(Constant):
    def base(self, piece: Piece, run: int) -> Vector:
        return filled(RUN, 0.0)


@compiled_methods
@dataclass(frozen=True)
class PoissonFeatures(_Family):
    """The count, and 1."""

    def features(self, piece: Piece, run: int) -> None:
        counts = load(RUN, piece.columns, run)
        store(piece.spare, run, where(counts >= 0.0, counts, 0.0))
        store(piece.spare, RUNS + run, where(counts >= 0.0, 1.0, 0.0))

    def base(self, piece: Piece, run: int) -> Vector:
        return 0.0 - _log_factorials(load(RUN, piece.spare, run))


@compiled_methods
@dataclass(frozen=True)
class BinomialFeatures(_Family):
    """The successes and the failures."""

    def features(self, piece: Piece, run: int) -> None:
        successes, trials = load(RUN, piece.columns, run), load(RUN, piece.columns, RUNS + run)
        present = (successes >= 0.0) & (trials > 0.0)
        store(piece.spare, run, where(present, successes, 0.0))
        store(piece.spare, RUNS + run, where(present, trials - successes, 0.0))

    def base(self, piece: Piece, run: int) -> Vector:
        successes, failures = load(RUN, piece.spare, run), load(RUN, piece.spare, RUNS + run)
        ways = _log_factorials(successes + failures) - _log_factorials(successes)
        ways -= _log_factorials(failures)
        return where((successes > 0.0) & (failures > 0.0), ways, 0.0)


@compiled_methods
@dataclass(frozen=True)
class BernoulliFeatures(_Family):
    """For each column, whether it is 0 and whether it is 1."""

    def features(self, piece: Piece, run: int) -> None:
        for column in range(piece.size // 2):
            values, at = load(RUN, piece.columns, column * RUNS + run), 2 * column * RUNS + run
            store(piece.spare, at, where(values == 0.0, 1.0, 0.0))
            store(piece.spare, at + RUNS, where(values == 1.0, 1.0, 0.0))


@compiled_methods
@dataclass(frozen=True)
class GammaFeatures(_Family):
    """1, the value, and its logarithm."""

    def features(self, piece: Piece, run: int) -> None:
        values = load(RUN, piece.columns, run)
        store(piece.spare, run, where(values > 0.0, 1.0, 0.0))
        store(piece.spare, RUNS + run, where(values > 0.0, values, 0.0))
        store(piece.spare, 2 * RUNS + run, where(values > 0.0, logarithm(values), 0.0))


def linear_logs(family: Any, piece: Piece) -> int:
    for run in range(piece.runs):
        family.features(piece, run)
        store(piece.spare, piece.size * RUNS + run, family.base(piece, run))
    for state in range(piece.n_states):
        cells = pointer(piece.cells, state * PIECE)
        for feature in range(piece.size + 1):
            row = pointer(piece.spare, feature * PIECE)
            coefficient = (
                piece.parameters[state * piece.size + feature] if feature < piece.size else 1.0
            )
            for run in range(piece.runs):
                values, logs = load(RUN, row, run), load(RUN, cells, run)
                store(
                    cells, run, where(values != 0.0, logs + values * coefficient, logs)
                )  # not 0 * -inf
    return 1


def linear_statistics(family: Any, piece: Piece) -> int:
    for run in range(piece.runs):
        family.features(piece, run)
    for state in range(piece.n_states):
        for feature in range(piece.size):
            total = filled(RUN, 0.0)
            for run in range(piece.runs):
                values = load(RUN, piece.spare, feature * RUNS + run)
                weighted = total + values * load(RUN, piece.cells, state * RUNS + run)
                total = where(values != 0.0, weighted, total)
            piece.sums[state * piece.size + feature] += sum_of(total)
    return 1
