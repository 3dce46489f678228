"""Any emissions over a list of distinct observations, so that each is computed once."""

import functools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Floats, Integers
from strandwise.errors import InputError
from strandwise.hmm.estimation import Rules
from strandwise.hmm.observations import as_array, as_sequence

from .base import Emission, Stretch, TabulatedEmission


class Distinct(TabulatedEmission):
    """Emissions over a list of distinct observations, so that each is computed once.

    A sequence is (positions,) indices into `rows`.

    Args:
        own: The emissions, of order 0.
        rows: The distinct observations, as those emissions take a sequence.

    Example:
        ```python
        patterns = sw.hmm.Distinct(sw.Bernoulli([[0.9, 0.7], [0.1, 0.1]]), [[0, 0], [1, 1]])
        sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], patterns).posterior([0, 0, 1, 1])
        ```
    """

    def __init__(self, own: Emission, rows: Any) -> None:
        if getattr(own, "order", 0):
            raise InputError("distinct observations take emissions of order 0")
        self.own, self.rows = own, own.observations(as_sequence(rows, "rows"))
        self.n_states, self.parameter_names = own.n_states, own.parameter_names
        self.coding, self.n_codes = (0, 0, 0), len(self.rows)

    def _shown(self) -> dict[str, Any]:
        return {"own": self.own, "rows": self.rows}

    @property
    def _listed(self) -> Stretch:
        return Stretch(self.rows, np.array([0, len(self.rows)]), 0, len(self.rows))

    def observations(self, sequence: Any, threads: int | None = 1) -> Integers:
        indices = np.asarray(as_array(sequence))
        whole = indices.ndim == 1 and (indices.dtype.kind in "iu" or len(indices) == 0)
        if not whole or (len(indices) and not 0 <= indices.min() <= indices.max() < len(self.rows)):
            raise InputError(f"expected a list of indices below {len(self.rows):,}")
        return np.ascontiguousarray(indices, indices.dtype.newbyteorder("="))

    def present(self, values: NDArray[Any]) -> Booleans:
        return np.asarray(self.own.present(self.rows)[values])

    @functools.cached_property
    def log_table(self) -> Floats:
        logs = np.asarray(self.own.log_likelihoods(self._listed), np.float64)
        if logs.shape != (self.n_codes, self.n_states):
            raise ValueError(f"log-likelihoods of shape {logs.shape} do not fit the model")
        return logs

    def codes(self, stretch: Stretch) -> Integers:
        return stretch.observed.astype(np.int64)

    def tallied(self, counts: Floats) -> Any:
        return self.own.statistics(self._listed, counts)

    def bounded(self, rules: Rules, data: list[NDArray[Any]]) -> Rules:
        return self.own.bounded(rules, [self.rows])

    def held_at_bounds(self, rules: Rules) -> Iterator[tuple[int, str]]:
        return self.own.held_at_bounds(rules)

    def updated(self, statistics: Any, rules: Rules) -> Self:
        return type(self)(self.own.updated(statistics, rules), self.rows)

    def n_parameters(self, rules: Rules) -> int:
        return self.own.n_parameters(rules)

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> NDArray[Any]:
        raise InputError(
            "sample from the emissions themselves, and not from a list of observations"
        )
