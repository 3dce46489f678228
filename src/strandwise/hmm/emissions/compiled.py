"""Emissions of numbers, whose likelihoods and sufficient statistics the kernels compute."""

import functools
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Floats
from strandwise.hmm import checks
from strandwise.hmm.estimation import Rules
from strandwise.parallel import for_each

from .base import DistinctCounts, Emission, Factor, Stretch

Range = tuple[float, float, float]  # the least value, the greatest, and the largest fractional part
_CHECKED_AT_ONCE = 2**19
_MIN_PERIOD = 256


@functools.cache
def emission_kernels() -> Any:
    """Imported late, so that building or drawing a model does not wait for Numba."""
    from strandwise.hmm.kernels import emissions

    return emissions


def holds_throughout(test: Callable[[slice], bool], length: int, threads: int | None) -> bool:
    """Whether a test passes on every part of so many positions."""
    if length <= _CHECKED_AT_ONCE:
        return test(slice(None))
    results: list[bool] = []
    parts = [slice(at, at + _CHECKED_AT_ONCE) for at in range(0, length, _CHECKED_AT_ONCE)]
    for_each(lambda part: results.append(test(part)), parts, threads)
    return all(results)


@functools.lru_cache(64)
def _repeated(ranges: tuple[Range, ...]) -> Floats:
    return np.tile(np.transpose(ranges), -(-_MIN_PERIOD // len(ranges))).copy()


def in_ranges(values: Floats, ranges: tuple[Range, ...], threads: int | None) -> bool:
    """Whether each column of a contiguous array is within its range, or NaN."""
    within, bounds = emission_kernels().all_within, _repeated(ranges)
    return holds_throughout(lambda part: within(values[part].ravel(), bounds), len(values), threads)


def linear_factor(family: str, n_columns: int, coefficients: Floats) -> Factor:
    """Of an exponential family. The statistics have the shape of `coefficients`, (states, ...)."""
    size, shape = coefficients.size, coefficients.shape
    layout = family, size // len(coefficients), n_columns, size, size
    return Factor(layout, coefficients.ravel(), lambda sums: sums.reshape(shape))


class CompiledEmission(Emission):
    allowed: Range  # of every column
    expected: str

    @property
    def ranges(self) -> Any:
        return (self.allowed,) * self.n_columns

    def observations(self, sequence: Any, threads: int | None = 1) -> Floats:
        values = np.ascontiguousarray(checks.observed_numbers(sequence, self.n_columns))
        if not in_ranges(values, (self.allowed,), threads):
            low, high, fraction = self.allowed
            with np.errstate(invalid="ignore"):
                wrong = (values < low) | (values > high) | (values % 1 > fraction)
            checks.require_observed(~wrong, values, self.expected)
        return values

    def present(self, values: NDArray[Any]) -> Booleans:
        rows = values.reshape(len(values), self.n_columns)
        present = rows[:, 0] == rows[:, 0]
        if self.n_columns > 1 and len(doubtful := np.flatnonzero(~present)):
            present[doubtful] = ~np.isnan(rows[doubtful]).all(axis=1)
        return np.asarray(present)

    @abstractmethod
    def _factor(self) -> Factor: ...

    def factors(self, distinct: DistinctCounts, column: int) -> list[Factor] | None:
        if (factor := self.prepared.get("factor")) is None:
            factor = self.prepared["factor"] = self._factor()
        return [factor]

    def _apply(self, stretch: Stretch, rows: Floats, counting: bool) -> Any:
        kernels, (layout, parameters, statistics) = emission_kernels(), self._factor()
        values = np.require(stretch.observed, np.float64, ["C", "W"]).reshape(-1, self.n_columns)
        if rows.shape != (len(values), self.n_states):
            raise ValueError(f"posteriors of shape {rows.shape} do not fit the observations")
        plan = kernels.plan_of((layout,), "statistics" if counting else "logs")
        sizes = (
            (self.n_columns + kernels.SPARE_COLUMNS) * kernels.PIECE,
            self.n_states * kernels.PIECE,
            plan.spare,
        )
        sums, scratch = np.zeros(plan.sums[0].stop if counting else 0), tuple(map(np.zeros, sizes))
        kernels.apply_to_rows(1, plan.rows, parameters, values, rows, sums, scratch)
        return statistics(sums) if counting else rows

    def log_likelihoods(self, stretch: Stretch) -> Floats:
        logs = np.zeros((stretch.stop - stretch.start, self.n_states))
        return np.asarray(self._apply(stretch, logs, False))

    def statistics(self, stretch: Stretch, posteriors: Floats) -> Any:
        return self._apply(stretch, np.require(posteriors, np.float64, ["C", "W"]), True)

    def n_parameters(self, rules: Rules) -> int:
        return sum(rules.count(name) for name in self.parameter_names)
