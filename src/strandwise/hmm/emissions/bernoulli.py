"""Independent yes-or-no tracks."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats, Integers, log_of
from strandwise.hmm import checks
from strandwise.hmm.estimation import Rules, estimate_probabilities

from .base import Factor
from .compiled import CompiledEmission, linear_factor


class Bernoulli(CompiledEmission):
    """Independent presence or absence in several tracks, as in ChromHMM (Ernst and Kellis 2012).

    A sequence is (positions, tracks) of 0, 1, or NaN for missing.

    Args:
        probabilities: (states, tracks) probabilities of a 1.

    Example:
        ```python
        marks = sw.Bernoulli([[0.9, 0.7], [0.1, 0.1]])
        sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], marks).posterior([[1, 1], [1, 0], [0, 0]])
        ```
    """

    parameter_names = ("probabilities",)
    allowed, expected = (0.0, 1.0, 0.0), "0 or 1"

    def __init__(self, probabilities: Any) -> None:
        table = checks.numbers(probabilities, "probabilities", None, None)
        allowed = (table >= 0) & (table <= 1)
        self.probabilities = checks.require(allowed, table, "probabilities", "from 0 to 1")
        self.n_states, self.n_columns = table.shape

    @property
    def _outcome_probabilities(self) -> Floats:
        return np.stack([1 - self.probabilities, self.probabilities], axis=-1)

    def _factor(self) -> Factor:
        return linear_factor("bernoulli", self.n_columns, log_of(self._outcome_probabilities))

    def updated(self, statistics: Floats, rules: Rules) -> Self:
        counts, old = rules.pool(statistics), self._outcome_probabilities
        new = estimate_probabilities(counts, rules.pseudocounts.emissions, previous=old)[..., 1]
        new = np.where(counts.any(axis=-1), new, self.probabilities)
        return self._trained(probabilities=rules.choose("probabilities", new, self.probabilities))

    def n_parameters(self, rules: Rules) -> int:
        return rules.count("probabilities", self._outcome_probabilities.all(axis=-1).sum(axis=1))

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> NDArray[Any]:
        drawn = (rng.random((len(path), self.n_columns)) < self.probabilities[path]).astype(np.int8)
        return drawn[:, 0] if self.n_columns == 1 else drawn
