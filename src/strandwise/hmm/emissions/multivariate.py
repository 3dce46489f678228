"""Several real numbers a position, which may be correlated."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats, Integers
from strandwise.errors import InputError
from strandwise.hmm import checks
from strandwise.hmm.estimation import Rules

from .base import Factor
from .gaussian import Moments, RealValued, checked_means, normal_factor
from .resolution import MIN_SD, narrow_states, sample_of, with_min_sds

MAX_FULL_COLUMNS = 256
# The least eigenvalue of a correlation matrix. Below it, rounding would decide the density.
_SINGULAR = 1e-12
_ROWS_TO_JUDGE = 3  # complete ones for each column, before columns are called dependent


def _sds(covariances: Floats) -> Floats:
    return np.sqrt(covariances.diagonal(0, -2, -1))


def _scaled(covariances: Floats, scales: Floats) -> Floats:
    return covariances / scales[..., None] / scales[..., None, :]


def _checked_full(covariances: Floats) -> Floats:
    if covariances.shape[-1] > MAX_FULL_COLUMNS:
        raise InputError(f"full covariances take at most {MAX_FULL_COLUMNS} columns")
    checks.require(np.isfinite(covariances), covariances, "covariances", "finite")
    variances = covariances.diagonal(0, -2, -1)
    checks.require(variances >= MIN_SD**2, variances, "variances", "above 0")
    correlations = _scaled(covariances, np.sqrt(variances))
    for state, matrix in enumerate(correlations):
        if np.abs(matrix - matrix.T).max() > checks.SUM_TOLERANCE:
            raise checks.StateError("the covariance", state, "is not symmetric")
        if (least := np.linalg.eigvalsh(matrix)[0]) < _SINGULAR:
            fault = "is singular: a column is a combination of the others, so leave it out"
            if least < -checks.SUM_TOLERANCE:
                fault = "is not positive definite: no data have these correlations"
            raise checks.StateError("the covariance", state, fault)
    return checks.read_only((covariances + covariances.transpose(0, 2, 1)) / 2)


def _floors(covariances: Floats, rules: Rules) -> Floats:
    """(states, columns): a trained covariance exceeds the diagonal one of these sds."""
    return np.asarray(
        np.maximum(rules.min_sds, math.sqrt(checks.MIN_TRAINED_VARIANCE) * _sds(covariances))
    )


def _within_floors(covariances: Floats, rules: Rules) -> Floats:
    """The likeliest covariances that are no narrower than the floors in any direction."""
    relative = _scaled(covariances, floors := _floors(covariances, rules))
    try:
        np.linalg.cholesky(relative - np.eye(floors.shape[1]))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(relative)
        lacking = vectors * np.maximum(1 - values, 0)[:, None] @ vectors.transpose(0, 2, 1)
        lacking = _scaled(lacking, 1 / floors)
        return np.asarray(covariances + (lacking + lacking.transpose(0, 2, 1)) / 2)
    return covariances


def _require_independent(sample: Floats) -> None:
    complete = sample[~np.isnan(sample).any(axis=1)]
    if len(complete) < _ROWS_TO_JUDGE * sample.shape[1]:
        return
    centred = complete - complete.mean(axis=0)
    if not (lengths := np.linalg.norm(centred, axis=0)).all():
        return
    values, vectors = np.linalg.eigh(_scaled(centred.T @ centred, lengths))
    if values[0] < _SINGULAR:
        columns = ", ".join(map(str, np.flatnonzero(np.abs(vectors[:, 0]) > 1e-4)))
        raise InputError(
            f"columns {columns} (counted from 0) are linearly dependent, so their covariance is "
            "singular; leave one of them out"
        )


class MultivariateGaussian(RealValued):
    """Multivariate normal distributions.

    A sequence is (positions, columns) numbers. Each may be NaN, and the likelihood is then that of
    the others in its row.

    Args:
        means: (states, columns).
        covariances: (states, columns, columns), or (states, columns) variances for diagonal ones,
            which stay diagonal in training.

    Example:
        ```python
        marks = sw.MultivariateGaussian([[0, 0], [2, 1]], [[[1, 0], [0, 1]], [[2, 1], [1, 1]]])
        model = sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], marks)
        model.posterior([[0.2, -0.4], [2.9, None], [3.4, 1.8]])
        ```
    """

    parameter_names = ("means", "covariances")

    def __init__(self, means: Any, covariances: Any) -> None:
        self.means = checked_means(means, None, None)
        self.n_states, self.n_columns = shape = self.means.shape
        try:
            self.covariances = checks.numbers(covariances, "covariances", *shape)
        except InputError:
            what = f"covariances, unless they are variances of shape {shape},"
            self.covariances = _checked_full(checks.numbers(covariances, what, *shape, shape[1]))
        else:
            variances = self.covariances
            checks.require(variances >= MIN_SD**2, variances, "variances", "above 0")
        self._full = self.covariances.ndim == 3

    def _factor(self) -> Factor:
        if not self._full:
            return normal_factor(self.means, np.sqrt(self.covariances))
        n_states, size = self.means.shape
        cholesky = np.linalg.cholesky(self.covariances).reshape(n_states, -1)
        scales = np.reciprocal(cholesky[:, :: size + 1], out=cholesky[:, :: size + 1])
        peaks = np.log(scales).sum(axis=1, keepdims=True) - size * math.log(2 * math.pi) / 2
        rows = self.means, cholesky, self.covariances.reshape(n_states, -1), peaks
        parameters: Any = np.concatenate(rows, axis=1).ravel()

        def moments(sums: Floats) -> Moments:
            rows = sums.reshape(n_states, -1)
            scatter = rows[:, size + 1 :].reshape(n_states, size, size)
            return Moments(rows[:, :1], rows[:, 1 : size + 1], scatter)

        layout = "multivariate", size, size, len(parameters), n_states * (size * size + size + 1)
        return Factor(layout, parameters, moments)

    def updated(self, statistics: Moments, rules: Rules) -> Self:
        old = self.covariances
        means, new = statistics.estimates(rules, self.means, old)
        new = _within_floors(new, rules) if self._full else np.maximum(new, rules.min_sds**2)
        if np.count_nonzero(weight := rules.pool(statistics.weight)) < weight.size:
            new = np.where((weight[..., None] if self._full else weight) > 0, new, old)
        covariances = rules.choose("covariances", new, old)
        return self._trained(means=np.ascontiguousarray(means), covariances=covariances)

    def bounded(self, rules: Rules, data: list[NDArray[Any]]) -> Rules:
        bounded = with_min_sds(rules, data, "covariances")
        if self._full and bounded is not rules:
            _require_independent(sample_of(data))
        return bounded

    def held_at_bounds(self, rules: Rules) -> Iterator[tuple[int, str]]:
        covariances = self.covariances
        sds = _sds(covariances) if self._full else np.sqrt(covariances)
        yield from (narrow := dict(narrow_states(rules, "covariances", self.means, sds))).items()
        if self._full:
            least = np.linalg.eigvalsh(_scaled(covariances, _floors(covariances, rules)))[:, 0]
            for state in np.flatnonzero(least < 1.001).tolist():
                if state not in narrow and rules.free("emissions", "covariances")[state]:
                    yield (
                        state,
                        "has too few distinct observations to vary in every direction, so its "
                        "covariance is held just short of singular; use fewer states, or diagonal "
                        "covariances",
                    )

    def n_parameters(self, rules: Rules) -> int:
        size = self.n_columns
        spreads = size * (size + 1) // 2 if self._full else size
        return rules.count("means", size) + rules.count("covariances", spreads)

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> Floats:
        noise = rng.standard_normal((len(path), self.n_columns))
        if self._full:
            for state, cholesky in enumerate(np.linalg.cholesky(self.covariances)):
                noise[path == state] = np.einsum("ij,tj->ti", cholesky, noise[path == state])
        else:
            noise *= np.sqrt(self.covariances)[path]
        noise += self.means[path]
        return noise[:, 0] if self.n_columns == 1 else noise
