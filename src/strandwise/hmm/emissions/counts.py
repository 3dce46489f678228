"""Counts: Poisson, negative binomial and binomial. NaN or -1 is missing."""

import functools
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Floats, Integers, log_of
from strandwise.errors import InputError
from strandwise.hmm import checks
from strandwise.hmm.estimation import Rules, estimate_probabilities, ratio_or
from strandwise.hmm.observations import as_array

from .base import DistinctCounts, Factor, Stretch, sum_by_code
from .compiled import CompiledEmission, linear_factor

SIZE_RANGE = (1e-6, 1e6)  # of a trained negative binomial; the top is as good as Poisson
_MAX_COUNT = 2**53
_MAX_TABLE = 2**22  # distinct counts times states


class _Counts(CompiledEmission):
    allowed = -1.0, float(_MAX_COUNT), 0.0
    expected = "a whole number from 0, or -1 or NaN for missing"

    def present(self, values: NDArray[Any]) -> Booleans:
        return values >= 0


def _checked_means(means: Any) -> Floats:
    values = checks.numbers(means, "means", None)
    return checks.require((values >= 0) & (values < _MAX_COUNT), values, "mean", "0 or more")


@dataclass(frozen=True)
class Histogram:
    values: Floats  # the distinct counts
    weights: Floats  # (values, states)

    @classmethod
    def of(cls, counts: Floats, weights: Floats) -> "Histogram":
        present = counts >= 0
        values, codes = np.unique(counts[present], return_inverse=True)
        return cls(values, sum_by_code(codes, weights[present], len(values)))

    def __add__(self, other: "Histogram") -> "Histogram":
        if other.values is self.values:
            return Histogram(self.values, self.weights + other.weights)
        return Histogram.of(
            np.concatenate([self.values, other.values]),
            np.concatenate([self.weights, other.weights]),
        )


class Poisson(_Counts):
    """Poisson counts. A sequence is (positions,) whole numbers, with -1 or NaN for missing.

    Args:
        means: (states,).

    Example:
        ```python
        sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], sw.Poisson([1, 9])).posterior([0, 2, 11])
        ```
    """

    parameter_names = ("means",)

    def __init__(self, means: Any) -> None:
        self.means = _checked_means(means)
        self.n_states = len(self.means)

    def _factor(self) -> Factor:
        return linear_factor("poisson", 1, np.array((log_of(self.means), -self.means)).T)

    def updated(self, statistics: Floats, rules: Rules) -> Self:
        sums, weights = rules.pool(statistics).T
        return self._trained(
            means=rules.choose("means", ratio_or(sums, weights, self.means), self.means)
        )

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> Integers:
        return rng.poisson(self.means[path])


class NegativeBinomial(_Counts):
    """Overdispersed counts. A sequence is (positions,) whole numbers, with -1 or NaN for missing.

    Args:
        means: (states,).
        sizes: (states,). The variance is mean + mean ** 2 / size.

    Example:
        ```python
        depths = sw.NegativeBinomial([30, 15], [10, 10])
        sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], depths).posterior([34, 12, 14])
        ```
    """

    parameter_names = ("means", "sizes")

    def __init__(self, means: Any, sizes: Any) -> None:
        self.means = _checked_means(means)
        self.n_states = len(self.means)
        values = checks.numbers(sizes, "sizes", self.n_states)
        self.sizes = checks.require(values > 0, values, "size", "above 0")

    def _log_masses(self, counts: Floats) -> Floats:
        from scipy.special import betaln, xlogy

        counts, means, sizes = counts[:, None], self.means, self.sizes
        ways = -betaln(sizes, counts + 1) - np.log(sizes + counts)
        return np.asarray(
            ways - sizes * np.log1p(means / sizes) + xlogy(counts, means / (means + sizes))
        )

    def _factor(self) -> Factor:
        raise NotImplementedError  # its table is of the counts at hand

    def factors(self, distinct: DistinctCounts, column: int) -> list[Factor] | None:
        if len(counts := distinct(column)) * self.n_states > _MAX_TABLE:
            return None
        latest, factor = self.prepared.get("table", (None, None))
        if latest is not counts:
            factor = Factor.table(
                counts, self._log_masses(counts), functools.partial(Histogram, counts)
            )
            self.prepared["table"] = counts, factor
        return [factor]

    def log_likelihoods(self, stretch: Stretch) -> Floats:
        values, codes = np.unique(np.fmax(stretch.observed, -1), return_inverse=True)
        table = self._log_masses(np.maximum(values, 0))
        table[values < 0] = 0.0
        return table[codes]

    def statistics(self, stretch: Stretch, posteriors: Floats) -> Histogram:
        return Histogram.of(stretch.observed, posteriors)

    def updated(self, statistics: Histogram, rules: Rules) -> Self:
        counts, weights = statistics.values, rules.pool(statistics.weights.T)
        totals, sizes = weights.sum(axis=1), self.sizes.copy()
        means = ratio_or((weights * counts).sum(axis=1), totals, self.means)
        means = rules.choose("means", means, self.means)
        for state in np.flatnonzero((totals > 0) & (means > 0) & rules.free("emissions", "sizes")):
            fractions = weights[state] / totals[state]
            sizes[state] = _estimated_size(counts, fractions, means[state], sizes[state])
        return self._trained(means=means, sizes=sizes)

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> Integers:
        return rng.poisson(rng.gamma(self.sizes[path], (self.means / self.sizes)[path]))


def _estimated_size(counts: Floats, fractions: Floats, mean: float, guess: float) -> float:
    from scipy.optimize import brentq
    from scipy.special import digamma

    excess = mean - float((fractions * counts).sum())

    def score(log_size: float) -> float:
        size = math.exp(log_size)
        rising = float((fractions * (digamma(counts + size) - digamma(size))).sum())
        return size * (rising + excess / (mean + size) - math.log1p(mean / size))

    (low, high), span = map(math.log, SIZE_RANGE), 0.01
    here = min(max(math.log(guess), low), high)
    now = score(here)
    while now != 0:  # away from the guess, which is usually close, until the sign changes
        there = min(max(here + math.copysign(span, now), low), high)
        if there == here:
            return SIZE_RANGE[1] if now > 0 else SIZE_RANGE[0]
        if (then := score(there)) * math.copysign(1, now) <= 0:  # their product may underflow
            return math.exp(brentq(score, here, there))
        here, now, span = there, then, 8 * span
    return math.exp(here)


class Binomial(_Counts):
    """Successes among trials, such as methylated reads among those that cover a site.

    A sequence is (positions, 2): the successes and the coverage, with -1 or NaN for missing.

    Args:
        probabilities: (states,) of a success.

    Example:
        ```python
        methylation = sw.Binomial([0.05, 0.8])
        sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], methylation).posterior([[0, 12], [7, 9]])
        ```
    """

    n_columns, ranges = 2, None  # a row is checked as a whole too
    parameter_names = ("probabilities",)

    def __init__(self, probabilities: Any) -> None:
        values = checks.numbers(probabilities, "probabilities", None)
        allowed = (values >= 0) & (values <= 1)
        self.probabilities = checks.require(allowed, values, "probability", "from 0 to 1")
        self.n_states = len(values)

    def observations(self, sequence: Any, threads: int | None = 1) -> Floats:
        values = super().observations(sequence, threads)
        excess = (values[:, 0] > values[:, 1]) & (values[:, 1] >= 0)
        checks.require_observed(~excess, values, "successes and then a coverage at least as high")
        return values

    def present(self, values: NDArray[Any]) -> Booleans:
        return (values[:, 0] >= 0) & (values[:, 1] > 0)

    def _factor(self) -> Factor:
        with np.errstate(divide="ignore"):
            logs = np.log(self.probabilities), np.log1p(-self.probabilities)
        return linear_factor("binomial", 2, np.array(logs).T)

    def updated(self, statistics: Floats, rules: Rules) -> Self:
        old, counts = self.probabilities, rules.pool(statistics)
        previous = np.stack([old, 1 - old], axis=1)
        new = estimate_probabilities(counts, rules.pseudocounts.emissions, previous=previous)[:, 0]
        new = np.where(counts.any(axis=1), new, old)
        return self._trained(probabilities=rules.choose("probabilities", new, old))

    def n_parameters(self, rules: Rules) -> int:
        return rules.count("probabilities", (self.probabilities > 0) & (self.probabilities < 1))

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> Integers:
        trials = as_array(coverage)
        if trials.dtype.kind not in "iu" or trials.ndim > 1 or (trials < 0).any():
            raise InputError("sampling binomial emissions needs a `coverage`: whole numbers from 0")
        if trials.ndim == 1 and len(trials) < len(path):
            raise InputError(f"there are {len(trials)} coverages for {len(path)} positions")
        trials = trials[: len(path)] if trials.ndim == 1 else np.full(len(path), trials)
        return np.stack([rng.binomial(trials, self.probabilities[path]), trials], axis=1)
