"""Listing the routines that compute an emission's factors."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from strandwise.hmm.kernels.compiler.structs import Int64s
from strandwise.hmm.kernels.jit import routine

from . import linear, listed, multivariate, normal
from .pieces import PIECE, RUN, PlannedFactor


class _Routines(NamedTuple):
    logs: Callable[..., int]
    statistics: Callable[..., int]
    constants: tuple[Any, ...] = ()


def _linear(features: Any) -> _Routines:
    return _Routines(linear.linear_logs, linear.linear_statistics, (features,))


_FAMILIES = {
    "normal": _Routines(normal.normal_logs, normal.normal_statistics),
    "mixture": _Routines(normal.mixture_logs, normal.mixture_statistics),
    "multivariate": _Routines(multivariate.multivariate_logs, multivariate.multivariate_statistics),
    "poisson": _linear(linear.PoissonFeatures()),
    "binomial": _linear(linear.BinomialFeatures()),
    "bernoulli": _linear(linear.BernoulliFeatures()),
    "gamma": _linear(linear.GammaFeatures()),
    "table": _Routines(listed.table_logs, listed.table_statistics),
    "given": _Routines(listed.given_logs, listed.no_statistics),
}


class Plan(NamedTuple):
    rows: Int64s  # a `PlannedFactor` for each
    n_columns: int
    n_parameters: int
    sums: tuple[slice, ...]  # where each factor's statistics are
    spare: int  # the doubles of scratch space that it needs


def _spare(family: str, size: int) -> int:
    rows = 0 if family in ("normal", "table", "given") else size + 1
    return rows * PIECE + ((size + 2) * size * RUN.size if family == "multivariate" else 0)


@functools.lru_cache(256)
def plan_of(layouts: tuple[tuple[str, int, int, int, int], ...], counting: bool) -> Plan:
    """A layout is a factor's family, size, and numbers of columns, parameters and statistics."""
    rows, sums, column, parameter, statistic = [], [], 0, 0, 0
    for name, size, n_columns, n_parameters, n_sums in layouts:
        family = _FAMILIES[name]
        address = routine(family.statistics if counting else family.logs, *family.constants)
        rows.append(PlannedFactor(address, size, column, parameter, statistic))
        sums.append(slice(statistic, statistic + n_sums))
        column, parameter, statistic = (
            column + n_columns,
            parameter + n_parameters,
            statistic + n_sums,
        )
    spare = max(_spare(*layout[:2]) for layout in layouts)
    return Plan(np.array(rows, np.int64).ravel(), column, parameter, tuple(sums), spare)
