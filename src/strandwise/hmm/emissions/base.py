"""What the engine asks of an emission distribution."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Floats, Integers, brief_fields
from strandwise.hmm.arithmetic import lowest_finite
from strandwise.hmm.checks import read_only
from strandwise.hmm.estimation import Rules

# A table whose rows all reach this is left as it is: 16 steps between rescalings cannot underflow.
_LOW_LOG_LIKELIHOOD = -12.0

DistinctCounts = Callable[[int], Floats]  # of a column of a batch


class Stretch(NamedTuple):
    """Positions `start` to `stop` of sequences laid end to end."""

    values: NDArray[Any]  # all of them, so that a context can reach back past `start`
    offsets: Integers  # where each sequence starts
    start: int
    stop: int

    @property
    def observed(self) -> NDArray[Any]:
        return self.values[self.start : self.stop]


class Factor(NamedTuple):
    """A part of an emission that the kernels compute: see `kernels.emissions`."""

    layout: tuple[str, int, int, int, int]  # see `plans.plan_of`
    parameters: Floats
    statistics: Callable[[Floats], Any]  # from the kernel's sums

    @classmethod
    def given(cls, n_states: int) -> "Factor":
        return cls(("given", n_states, n_states, 0, 0), np.empty(0), len)

    @classmethod
    def table(cls, values: Floats, logs: Floats, statistics: Callable[[Floats], Any]) -> "Factor":
        """`logs` is (values, states), and so are the sums that `statistics` gets."""
        layout = "table", len(values), 1, len(values) + logs.size, logs.size
        return cls(
            layout, np.append(values, logs), lambda sums: statistics(sums.reshape(logs.shape))
        )


class Emission(ABC):
    """The base of all emissions: one distribution for each state. Subclass it to add a kind.

    An emission never changes, and gives a missing value likelihood 1.

    Attributes:
        n_states: How many states there are.
        n_columns: The numbers in one observation.
        parameter_names: The attributes that training sets, and that `frozen` can name.
    """

    n_states: int
    n_columns = 1
    parameter_names: tuple[str, ...] = ()

    built_in = False  # a caller's subclass may change any method, so the engine calls them all

    def __init_subclass__(cls) -> None:
        cls.built_in = cls.__module__.startswith("strandwise.")

    @functools.cached_property
    def prepared(self) -> dict[Any, Any]:
        return {}  # the engine's forms of it

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "prepared": {}}

    def _trained(self, **parameters: Any) -> Self:
        """The same but for parameters that need no checking, in the constructor's order."""
        if not self.built_in:
            return type(self)(*parameters.values())
        emission = object.__new__(type(self))
        for values in parameters.values():
            if type(values) is np.ndarray:
                read_only(values)
        vars(emission).update(vars(self), prepared={}, **parameters)
        return emission

    def __repr__(self) -> str:
        return brief_fields(self, self._shown())

    def _shown(self) -> dict[str, Any]:
        shown = {name: getattr(self, name) for name in self.parameter_names if hasattr(self, name)}
        return shown or {"n_states": self.n_states}

    @abstractmethod
    def observations(self, sequence: Any, threads: int | None = 1) -> NDArray[Any]:
        """A user's sequence, checked, as an array whose first axis is the position."""

    @abstractmethod
    def present(self, values: NDArray[Any]) -> Booleans:
        """Which positions of checked observations are not missing."""

    @abstractmethod
    def log_likelihoods(self, stretch: Stretch) -> Floats:
        """(positions, states) log-likelihoods, never NaN or +inf."""

    @abstractmethod
    def statistics(self, stretch: Stretch, posteriors: Floats) -> Any:
        """Sufficient statistics, given (positions, states) posteriors. They add with `+`."""

    @abstractmethod
    def updated(self, statistics: Any, rules: Rules) -> Self:
        """Baum-Welch's M step. A state that was never visited keeps its parameters."""

    @abstractmethod
    def n_parameters(self, rules: Rules) -> int:
        """How many values training is free to set."""

    @abstractmethod
    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> NDArray[Any]:
        """Observations along a path. Only binomial emissions read `coverage`."""

    # What follows is between the engine and the built-in kinds.

    def factors(self, distinct: DistinctCounts, column: int) -> list[Factor] | None:
        return None  # the kernels cannot compute it

    def joined(self, statistics: list[Any]) -> Any:
        return statistics[0]  # those of its factors, as `updated` takes them

    def bounded(self, rules: Rules, data: list[NDArray[Any]]) -> Rules:
        return rules  # with the bounds that these observations set on training

    def held_at_bounds(self, rules: Rules) -> Iterator[tuple[int, str]]:
        return iter(())  # each such state, and what to say of it


class TabulatedEmission(Emission):
    """Emissions with few distinct observations, whose likelihoods the kernels look up."""

    coding: tuple[int, int, int]  # the number of symbols, their order, and the code of symbol 0
    n_codes: int

    @property
    @abstractmethod
    def log_table(self) -> Floats:
        """(codes, states) log-probabilities. The statistics are counts of the same shape."""

    @abstractmethod
    def codes(self, stretch: Stretch) -> Integers:
        """Each position's row of the table."""

    def table(self, logarithmic: bool) -> tuple[Floats, float, Floats | None]:
        """The rows in a semiring's terms, their least finite logarithm, and any that was taken out
        of each to bring it near 1."""
        logs, shifts = self.log_table, self.log_table.max(axis=1)
        shifts[shifts == -np.inf] = 0.0
        shifted = not _LOW_LOG_LIKELIHOOD <= shifts.min() <= shifts.max() <= 0
        logs = logs - shifts[:, None] if shifted else logs
        return (
            logs if logarithmic else np.exp(logs),
            lowest_finite(logs),
            shifts if shifted else None,
        )

    def tallied(self, counts: Floats) -> Any:
        """The sufficient statistics, from counts in the table's shape."""
        return counts

    def log_likelihoods(self, stretch: Stretch) -> Floats:
        return self.log_table[self.codes(stretch)]

    def statistics(self, stretch: Stretch, posteriors: Floats) -> Any:
        return self.tallied(sum_by_code(self.codes(stretch), posteriors, self.n_codes))


def sum_by_code(codes: Integers, posteriors: Floats, n_codes: int) -> Floats:
    """(codes, states): the posteriors summed over the positions that have each code."""
    return np.stack([np.bincount(codes, column, n_codes) for column in posteriors.T], axis=1)
