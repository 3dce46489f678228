"""Positive real numbers, such as depths, lengths and waiting times."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats, Integers
from strandwise.hmm import checks
from strandwise.hmm.checks import MAX_SHAPE
from strandwise.hmm.estimation import Rules, ratio_or

from .base import Factor
from .compiled import CompiledEmission, emission_kernels, linear_factor
from .resolution import narrow_states, with_min_sds

_MIN_VALUE, _MAX_VALUE = 1e-300, 1e100
_NEWTON_STEPS = 6


def _shapes_of_mean_log(targets: Floats) -> Floats:
    """Solve digamma(a) = target."""
    from scipy.special import digamma, zeta

    shapes = np.where(
        targets > -2, np.exp(targets) + 0.5, -1 / (np.minimum(targets, -2) + np.euler_gamma)
    )
    for _ in range(_NEWTON_STEPS):
        shapes = shapes - (digamma(shapes) - targets) / zeta(2, shapes)
    return np.asarray(shapes)


class Gamma(CompiledEmission):
    """Gamma distributions. A sequence is (positions,) numbers above 0, with NaN for missing.

    Args:
        shapes: (states,), at most ten million.
        scales: (states,). The mean is shape * scale, and the variance shape * scale ** 2.

    Example:
        ```python
        depths = sw.Gamma([10, 20], [0.05, 0.05])
        sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], depths).posterior([0.4, 0.9, 1.2])
        ```
    """

    parameter_names = ("shapes", "scales")
    allowed = _MIN_VALUE, _MAX_VALUE, 1.0
    expected = "a number above 0 and below 1e100 (a gamma density has no zeros: make them NaN)"

    def __init__(self, shapes: Any, scales: Any) -> None:
        values = checks.numbers(shapes, "shapes", None)
        allowed = (values >= _MIN_VALUE) & (values <= MAX_SHAPE)
        self.shapes = checks.require(allowed, values, "shape", f"above 0 and at most {MAX_SHAPE:g}")
        values, self.n_states = checks.numbers(scales, "scales", len(values)), len(values)
        self.scales = checks.require(values >= _MIN_VALUE, values, "scale", "above 0")

    def _factor(self) -> Factor:
        from scipy.special import gammaln

        constants = -gammaln(self.shapes) - self.shapes * np.log(self.scales)
        return linear_factor("gamma", 1, np.array((constants, -1 / self.scales, self.shapes - 1)).T)

    def updated(self, statistics: Floats, rules: Rules) -> Self:
        weights, sums, logs = rules.pool(statistics).T
        seen = (weights > 0) & (sums > 0)
        means, mean_logs = (
            np.where(seen, ratio_or(sums, weights, 1.0), 1.0),
            ratio_or(logs, weights, 0.0),
        )
        spreads, shapes = (
            np.maximum(np.log(means) - mean_logs, 0.5 / MAX_SHAPE),
            np.empty(len(means)),
        )
        emission_kernels().gamma_shapes(spreads, shapes)
        shapes = np.minimum(shapes, np.maximum(np.minimum(means / rules.min_sds, 1e9) ** 2, 1.0))
        if rules.is_frozen("scales"):
            targets = np.minimum(mean_logs - np.log(self.scales), np.log(MAX_SHAPE))
            shapes = rules.choose("scales", shapes, _shapes_of_mean_log(targets))
        shapes = np.where(seen, np.minimum(shapes, MAX_SHAPE), self.shapes)
        shapes = rules.choose("shapes", shapes, self.shapes)
        scales = np.where(seen, np.maximum(means / shapes, _MIN_VALUE), self.scales)
        return self._trained(shapes=shapes, scales=rules.choose("scales", scales, self.scales))

    def bounded(self, rules: Rules, data: list[NDArray[Any]]) -> Rules:
        return with_min_sds(rules, data, "shapes")

    def held_at_bounds(self, rules: Rules) -> Iterator[tuple[int, str]]:
        sds = np.sqrt(self.shapes) * self.scales
        yield from (
            narrow := dict(narrow_states(rules, "shapes", self.shapes * self.scales, sds))
        ).items()
        for state in np.flatnonzero(self.shapes >= 0.999 * MAX_SHAPE).tolist():
            if state not in narrow and rules.free("emissions", "shapes")[state]:
                yield (
                    state,
                    f"varies so little that its shape is held at {MAX_SHAPE:g}; use normals",
                )

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> Floats:
        return np.maximum(rng.gamma(self.shapes[path], self.scales[path]), _MIN_VALUE)
