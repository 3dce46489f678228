"""Real numbers: normal distributions and mixtures of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats, Integers, log_of
from strandwise.hmm import checks
from strandwise.hmm.estimation import Rules, estimate_probabilities, ratio_or

from .base import Factor
from .compiled import CompiledEmission
from .resolution import narrow_states, with_min_sds

MAX_VALUE = 1e100  # squares stay finite
_MIN_SD = 1e-300  # and so do reciprocals
_ROOT_HALF, _ROOT_PI = math.sqrt(0.5), math.sqrt(math.pi)


@dataclass
class Moments:
    """Sufficient statistics in the means' shape. Scatter is centred, since raw squares cancel.

    For full covariances it has one more axis, and a state has one weight.
    """

    weight: Floats
    mean: Floats
    scatter: Floats

    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        mean = self.mean + ratio_or(other.weight, weight, 0.0) * (other.mean - self.mean)
        return Moments(weight, mean, self.scatter_about(mean) + other.scatter_about(mean))

    def scatter_about(self, centre: Floats) -> Floats:
        offset = self.mean - centre
        if self.scatter.ndim == offset.ndim:
            return self.scatter + self.weight * offset * offset
        return self.scatter + (self.weight * offset)[..., None] * offset[..., None, :]

    def estimates(self, rules: Rules, means: Floats, variances: Any) -> tuple[Floats, Floats]:
        """New means and variances. Where there is nothing to go on, they are those given."""
        weight, scatter = rules.pool(self.weight), self.scatter
        if rules.followers or rules.is_frozen("means") or np.count_nonzero(weight) < weight.size:
            pooled = ratio_or(rules.pool(self.weight * self.mean), weight, means)
            means = rules.choose("means", pooled, means)
            scatter = rules.pool(self.scatter_about(means))
        else:
            means = self.mean
        return means, ratio_or(
            scatter, weight if scatter.ndim == weight.ndim else weight[..., None], variances
        )


def normal_factor(means: Floats, sds: Floats, weights: Floats | None = None) -> Factor:
    """`means` is (states, columns), or with `weights` (states, components)."""
    scales, size = _ROOT_HALF / sds, means.size // len(means)
    peaks = np.log(scales / _ROOT_PI)
    parameters = np.array((means, scales, peaks if weights is None else peaks + log_of(weights)))
    family, n_columns = ("normal", size) if weights is None else ("mixture", 1)
    layout = family, size, n_columns, parameters.size, parameters.size
    return Factor(layout, parameters.ravel(), lambda sums: Moments(*sums.reshape(parameters.shape)))


class RealValued(CompiledEmission):
    allowed, expected = (-MAX_VALUE, MAX_VALUE, 1.0), "a number within 1e100 of zero, or NaN"


def checked_means(means: Any, *shape: int | None) -> Floats:
    values = checks.numbers(means, "means", *shape)
    return checks.require(np.abs(values) < MAX_VALUE, values, "mean", "finite")


class _Normals(RealValued):
    def __init__(self, means: Any, sds: Any, *shape: int | None) -> None:
        self.means = checked_means(means, *shape)
        values, self.n_states = checks.numbers(sds, "sds", *self.means.shape), len(self.means)
        self.sds = checks.require(values >= _MIN_SD, values, "standard deviation", "above 0")

    def _estimates(self, moments: Moments, rules: Rules) -> dict[str, Floats]:
        means, variances = moments.estimates(rules, self.means, np.nan)
        sds = np.maximum(np.sqrt(variances), rules.min_sds)
        if math.isnan(sds.item(sds.argmin())):
            sds = np.where(np.isnan(sds), self.sds, sds)
        return {"means": means, "sds": rules.choose("sds", sds, self.sds)}

    def bounded(self, rules: Rules, data: list[NDArray[Any]]) -> Rules:
        return with_min_sds(rules, data, "sds")

    def held_at_bounds(self, rules: Rules) -> Iterator[tuple[int, str]]:
        return narrow_states(rules, "sds", self.means, self.sds)


class Gaussian(_Normals):
    """Normal distributions. A sequence is (positions,) numbers, with NaN for missing.

    Args:
        means: (states,).
        sds: (states,) standard deviations.

    Example:
        ```python
        scores = sw.Gaussian([0, 3], [1, 1])
        sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], scores).posterior([0.2, 2.9, 3.4])
        ```
    """

    parameter_names = ("means", "sds")

    def __init__(self, means: Any, sds: Any) -> None:
        super().__init__(means, sds, None)

    def _factor(self) -> Factor:
        return normal_factor(self.means, self.sds)

    def updated(self, statistics: Moments, rules: Rules) -> Self:
        return self._trained(**self._estimates(statistics, rules))

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> Floats:
        rng.random(len(path))  # as for a mixture of one, so that a seed gives what it always has
        return np.asarray(rng.normal(self.means[path], self.sds[path]))


class GaussianMixture(_Normals):
    """Mixtures of normals (Rabiner 1989). A sequence is (positions,) numbers, or NaN for missing.

    Args:
        weights: (states, components). A weight of zero leaves a component unused.
        means: (states, components).
        sds: (states, components) standard deviations.

    Example:
        ```python
        scores = sw.GaussianMixture([[1, 0], [0.5, 0.5]], [[0, 0], [-3, 3]], [[1, 1], [1, 1]])
        sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], scores).posterior([0.2, -2.9, 3.4])
        ```
    """

    parameter_names = ("weights", "means", "sds")

    def __init__(self, weights: Any, means: Any, sds: Any) -> None:
        weights = checks.numbers(weights, "weights", None, None)
        self.weights = checks.distributions(weights, "mixture weights")
        super().__init__(means, sds, *weights.shape)

    def _factor(self) -> Factor:
        return normal_factor(self.means, self.sds, self.weights)

    def updated(self, statistics: Moments, rules: Rules) -> Self:
        weights = estimate_probabilities(rules.pool(statistics.weight), previous=self.weights)
        weights = rules.choose("weights", weights, self.weights)
        return self._trained(weights=weights, **self._estimates(statistics, rules))

    def held_at_bounds(self, rules: Rules) -> Iterator[tuple[int, str]]:
        return narrow_states(rules, "sds", self.means, np.where(self.weights > 0, self.sds, np.inf))

    def n_parameters(self, rules: Rules) -> int:
        used = (self.weights > 0).sum(axis=1)
        return (
            rules.count("weights", used - 1) + rules.count("means", used) + rules.count("sds", used)
        )

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> Floats:
        cuts = np.cumsum(self.weights, axis=1)[:, :-1]
        components = (rng.random((len(path), 1)) >= cuts[path]).sum(axis=1)
        return np.asarray(rng.normal(self.means[path, components], self.sds[path, components]))
