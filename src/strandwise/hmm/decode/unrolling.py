"""A semi-Markov model as an ordinary one, with a state for each age that a state can reach.

Each path of the one is exactly one path of the other, and has the same probability.
"""

import functools
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Floats, Integers, ranges, run_bounds
from strandwise.hmm.emissions.base import Emission, Stretch, TabulatedEmission
from strandwise.hmm.estimation import Rules
from strandwise.hmm.parameters import ModelParameters
from strandwise.hmm.transitions import Transitions

from .arguments import index_type

_MAX_TABLE = 2**22


class _Shared(Emission):
    """All ages of a state have its emissions. Training updates those, and not this."""

    def __init__(self, emission: Any, owners: Integers) -> None:
        self._emission, self._owners = emission, owners
        self.n_states, self.n_columns = len(owners), emission.n_columns
        self.built_in = emission.built_in
        self.alphabet = getattr(emission, "alphabet", None)

    def observations(self, sequence: Any, threads: int | None = 1) -> NDArray[Any]:
        return np.asarray(self._emission.observations(sequence, threads))

    def present(self, values: NDArray[Any]) -> Booleans:
        return np.asarray(self._emission.present(values))

    def log_likelihoods(self, stretch: Stretch) -> Floats:
        return np.asarray(self._emission.log_likelihoods(stretch).take(self._owners, axis=1))

    def statistics(self, stretch: Stretch, posteriors: Floats) -> Any:
        return self._emission.statistics(stretch, self._by_owner(posteriors))

    def _by_owner(self, counts: Floats) -> Floats:
        return np.add.reduceat(counts, run_bounds(self._owners)[:-1], axis=1)

    def updated(self, statistics: Any, rules: Rules) -> Self:
        raise NotImplementedError

    def n_parameters(self, rules: Rules) -> int:
        return int(self._emission.n_parameters(rules))

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> NDArray[Any]:
        return np.asarray(self._emission.sample(self._owners[path], rng, coverage))


class _SharedTable(_Shared, TabulatedEmission):
    def __init__(self, emission: Any, owners: Integers) -> None:
        super().__init__(emission, owners)
        self.coding, self.n_codes = emission.coding, emission.n_codes

    @functools.cached_property
    def log_table(self) -> Floats:
        return np.asarray(self._emission.log_table.take(self._owners, axis=1))

    def codes(self, stretch: Stretch) -> Integers:
        return np.asarray(self._emission.codes(stretch))

    def tallied(self, counts: Floats) -> Any:
        return self._emission.tallied(self._by_owner(counts))


class Unrolled:
    """`model` has a state for each age, and `owners` gives the state that each is an age of."""

    def __init__(self, original: "UnrollableModel") -> None:
        assert isinstance(original.transitions, Transitions)
        self._original, edges = original, original.transitions
        durations = original.durations
        hazards = [
            durations[name].leaving_and_staying() if name in durations else ([1], [0])
            for name in original.states
        ]
        leaving, staying = map(np.concatenate, zip(*hazards, strict=True))
        self._ages = np.array([len(left) for left, _ in hazards])
        self._firsts = np.cumsum(self._ages) - self._ages
        self.owners = np.repeat(np.arange(original.n_states), self._ages).astype(
            index_type(original.n_states)
        )
        size = len(self.owners)
        # Every age has a copy of each of its state's transitions.
        copies = self._ages[edges.sources]
        self._origins, ages = ranges(np.zeros_like(copies), copies)
        self._exits = (
            self._firsts[edges.sources][self._origins] + ages,
            self._firsts[edges.targets][self._origins],
        )
        stayers = np.flatnonzero(staying)
        oldest = (self._firsts + self._ages - 1)[self.owners[stayers]]
        self._stays = stayers, np.minimum(stayers + 1, oldest)
        exiting = leaving[self._exits[0]] * edges.probabilities[self._origins]
        start = np.zeros(size)
        start[self._firsts] = original.start
        emissions = original.emissions
        tabulated = (
            isinstance(emissions, TabulatedEmission) and emissions.n_codes * size <= _MAX_TABLE
        )
        self.model: UnrollableModel = original.replace(
            start=start,
            transitions=Transitions.from_edges(
                size,
                np.append(self._exits[0], self._stays[0]),
                np.append(self._exits[1], self._stays[1]),
                np.append(exiting, staying[stayers]),
            ),
            emissions=(_SharedTable if tabulated else _Shared)(emissions, self.owners),
            end=None if original.end is None else leaving * original.end[self.owners],
            labels=[original.labels[owner] for owner in self.owners],
            states=None,
            durations=None,
        )

    def summed(self, values: Floats) -> Floats:
        """Over each state's ages, which are on the last axis."""
        return np.add.reduceat(values, self._firsts, axis=-1)

    def aged(self, path: Integers) -> Integers:
        """The unrolled path of a path of states."""
        bounds = run_bounds(path)
        ages = np.arange(len(path)) - np.repeat(bounds[:-1], np.diff(bounds))
        return np.asarray(self._firsts[path] + np.minimum(ages, self._ages[path] - 1))

    def chain_counts(self, transitions: Floats, last: Floats) -> tuple[Floats, Floats]:
        """From the unrolled model's counts: those of the transitions, and (2, ages) of leaving and
        of staying."""
        listed: Any = self.model.transitions
        counts = np.append(transitions, 0.0)
        exits = counts[listed.edge_indices(*self._exits)]
        by_age = np.zeros((2, len(self.owners)))
        by_age[0] = np.bincount(self._exits[0], exits, len(self.owners))
        if self.model.end is not None:
            by_age[0] += last
        by_age[1, self._stays[0]] = counts[listed.edge_indices(*self._stays)]
        return np.bincount(self._origins, exits).astype(np.float64), by_age

    def updated_durations(self, by_age: Floats, rules: Rules) -> dict[str, Any]:
        durations, free = dict(self._original.durations), rules.free("durations")
        for state, name in enumerate(self._original.states):
            if name in durations and free[state]:
                left, stayed = by_age[:, self.owners == state]
                durations[name] = durations[name].updated(
                    left, stayed, rules.pseudocounts.durations
                )
        return durations


class UnrollableModel(ModelParameters):
    @functools.cached_property
    def unrolled(self) -> Unrolled:
        """How the engine runs a semi-Markov model: with a state for each age of a state."""
        return Unrolled(self)
