"""Listing the routines that compute an emission's factors."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from strandwise.hmm.kernels.compiler.structs import Int64s
from strandwise.hmm.kernels.jit import routine

from . import estimates, linear, listed, multivariate, normal
from .pieces import PIECE, PlannedFactor


class _Routines(NamedTuple):
    logs: Callable[..., int]
    statistics: Callable[..., int]
    estimate: Callable[..., int] | None = None
    constants: tuple[Any, ...] = ()  # of the first two


def _linear(features: Any, estimate: Any = None) -> _Routines:
    return _Routines(linear.linear_logs, linear.linear_statistics, estimate, (features,))


_FAMILIES = {
    "normal": _Routines(normal.normal_logs, normal.normal_statistics, estimates.normal_estimate),
    "mixture": _Routines(
        normal.mixture_logs, normal.mixture_statistics, estimates.mixture_estimate
    ),
    "multivariate": _Routines(
        multivariate.multivariate_logs,
        multivariate.multivariate_statistics,
        estimates.multivariate_estimate,
    ),
    "poisson": _linear(linear.PoissonFeatures(), estimates.poisson_estimate),
    "binomial": _linear(linear.BinomialFeatures(), estimates.outcomes_estimate),
    "bernoulli": _linear(linear.BernoulliFeatures(), estimates.outcomes_estimate),
    "gamma": _linear(linear.GammaFeatures(), estimates.gamma_estimate),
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
    if family == "multivariate":
        return multivariate.spare_size(size)
    return 0 if family in ("normal", "table", "given") else (size + 1) * PIECE


def can_estimate(family: str) -> bool:
    return _FAMILIES[family].estimate is not None


@functools.lru_cache(256)
def plan_of(layouts: tuple[tuple[str, int, int, int, int], ...], step: str) -> Plan:
    """A layout is a factor's family, size, and numbers of columns, parameters and statistics.

    `step` is "logs", "statistics" or "estimate".
    """
    rows, sums, column, parameter, statistic = [], [], 0, 0, 0
    for name, size, n_columns, n_parameters, n_sums in layouts:
        family = _FAMILIES[name]
        function = getattr(family, step)
        address = routine(function, *(() if step == "estimate" else family.constants))
        rows.append(PlannedFactor(address, size, column, parameter, statistic))
        sums.append(slice(statistic, statistic + n_sums))
        column, parameter, statistic = (
            column + n_columns,
            parameter + n_parameters,
            statistic + n_sums,
        )
    spare = max(_spare(*layout[:2]) for layout in layouts)
    return Plan(np.array(rows, np.int64).ravel(), column, parameter, tuple(sums), spare)
