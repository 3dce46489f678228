"""Emissions made of others, or computed by the caller."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Floats, Integers
from strandwise.errors import InputError
from strandwise.hmm import checks
from strandwise.hmm.estimation import Rules
from strandwise.hmm.observations import as_array, as_list, as_sequence, numeric_if_possible

from .base import DistinctCounts, Emission, Factor, Stretch
from .compiled import in_ranges


@dataclass
class _TrackStatistics:
    parts: list[Any]

    def __add__(self, other: "_TrackStatistics") -> "_TrackStatistics":
        return _TrackStatistics([a + b for a, b in zip(self.parts, other.parts, strict=True)])


class Independent(Emission):
    """Several tracks that are independent given the state. Each can be missing by itself.

    A sequence is an array or frame of (positions, the tracks' columns side by side), or a tuple
    that holds one sequence for each track.

    Args:
        tracks: The emissions of each.

    Example:
        ```python
        both = sw.Independent([sw.Poisson([1, 9]), sw.Gaussian([0, 2], [1, 1])])
        sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], both).posterior(([0, 8], [0.3, 1.9]))
        ```
    """

    def __init__(self, tracks: Sequence[Emission]) -> None:
        self.tracks = tracks = tuple(as_list(tracks, "tracks"))
        if not self.tracks or any(
            isinstance(track, Independent) or not isinstance(track, Emission) for track in tracks
        ):
            raise InputError("independent tracks must be a flat, non-empty list of emissions")
        sizes = [track.n_states for track in self.tracks]
        if len(set(sizes)) > 1:
            raise InputError(f"the tracks have different numbers of states: {sizes}")
        self.n_states = sizes[0]
        edges = [0, *itertools.accumulate(track.n_columns for track in self.tracks)]
        self.n_columns = edges[-1]
        self._columns = [a if b == a + 1 else slice(a, b) for a, b in itertools.pairwise(edges)]
        self.parameter_names = tuple({n: 0 for track in tracks for n in track.parameter_names})
        self.built_in = self.built_in and all(track.built_in for track in self.tracks)
        ranges: list[Any] = [getattr(track, "ranges", None) for track in self.tracks]
        self._ranges = None if None in ranges or not self.built_in else sum(ranges, ())

    def _shown(self) -> dict[str, Any]:
        return {"n_states": self.n_states, "n_tracks": len(self.tracks)}

    def observations(self, sequence: Any, threads: int | None = 1) -> Floats:
        if isinstance(sequence, tuple):
            sequence = [as_sequence(part, f"x[{at}]") for at, part in enumerate(sequence)]
        elif (table := as_array(sequence)).dtype == object and table.shape[1:] == (self.n_columns,):
            sequence = [numeric_if_possible(table[:, columns]) for columns in self._columns]
        else:
            table = checks.observed_numbers(table, self.n_columns).reshape(-1, self.n_columns)
            if self._ranges and in_ranges(
                table := np.ascontiguousarray(table), self._ranges, threads
            ):
                return table
            sequence = [table[:, columns] for columns in self._columns]
        if len(sequence) != len(self.tracks):
            raise InputError(f"the model has {len(self.tracks)} tracks, not {len(sequence)}")
        parts = [
            track.observations(one, threads)
            for track, one in zip(self.tracks, sequence, strict=True)
        ]
        if len({len(part) for part in parts}) > 1:
            raise InputError(f"the tracks have different lengths: {[len(part) for part in parts]}")
        values = np.empty((len(parts[0]), self.n_columns))
        for columns, part in zip(self._columns, parts, strict=True):
            values[:, columns] = part
        return values

    def present(self, values: NDArray[Any]) -> Booleans:
        present = self.tracks[0].present(values[:, self._columns[0]])
        for track, columns in zip(self.tracks[1:], self._columns[1:], strict=True):
            if np.count_nonzero(present) < len(present):
                present = present | track.present(values[:, columns])
        return present

    def factors(self, distinct: DistinctCounts, column: int) -> list[Factor] | None:
        factors: list[Factor] = []
        for track in self.tracks:
            if (found := track.factors(distinct, column)) is None:
                return None
            factors += found
            column += track.n_columns
        return factors

    def joined(self, statistics: list[Any]) -> _TrackStatistics:
        return _TrackStatistics(statistics)

    def bounded(self, rules: Rules, data: list[NDArray[Any]]) -> Rules:
        tracks = []
        for number, (track, at) in enumerate(zip(self.tracks, self._columns, strict=True)):
            try:
                tracks.append(track.bounded(rules, [values[:, at] for values in data]))
            except InputError as error:
                raise InputError(f"track {number} (counted from 0): {error}") from None
        return rules.with_bounds(tracks=tuple(tracks))

    def held_at_bounds(self, rules: Rules) -> Iterator[tuple[int, str]]:
        for number, (track, bounds) in enumerate(zip(self.tracks, rules.tracks, strict=False)):
            for state, fault in track.held_at_bounds(bounds):
                yield state, f"in track {number} (counted from 0) {fault}"

    def _split(self, stretch: Stretch) -> Iterator[tuple[Emission, Stretch]]:
        for track, columns in zip(self.tracks, self._columns, strict=True):
            yield track, stretch._replace(values=stretch.values[:, columns])

    def log_likelihoods(self, stretch: Stretch) -> Floats:
        total = np.zeros((stretch.stop - stretch.start, self.n_states))
        for track, part in self._split(stretch):
            total += track.log_likelihoods(part)
        return total

    def statistics(self, stretch: Stretch, posteriors: Floats) -> _TrackStatistics:
        return _TrackStatistics(
            [track.statistics(part, posteriors) for track, part in self._split(stretch)]
        )

    def updated(self, statistics: _TrackStatistics, rules: Rules) -> Self:
        each = zip(
            self.tracks, statistics.parts, rules.tracks or itertools.repeat(rules), strict=False
        )
        tracks = tuple([track.updated(part, bounds) for track, part, bounds in each])
        return self._trained(tracks=tracks)

    def n_parameters(self, rules: Rules) -> int:
        return sum(track.n_parameters(rules) for track in self.tracks)

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> NDArray[Any]:
        return np.column_stack([track.sample(path, rng, coverage) for track in self.tracks])


class LogLikelihoods(Emission):
    """Emissions that the caller computes. Training leaves them as they are.

    A sequence is (positions, states) natural logarithms. -inf rules a state out, and a row of NaN
    is missing.

    Args:
        n_states: How many states there are.

    Example:
        ```python
        model = sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], sw.LogLikelihoods(2))
        model.viterbi([[-1.0, -3.0], [-9.0, -0.5]]).states
        ```
    """

    def __init__(self, n_states: int) -> None:
        self.n_states = self.n_columns = int(n_states)

    def observations(self, sequence: Any, threads: int | None = 1) -> Floats:
        values = np.ascontiguousarray(checks.observed_numbers(sequence, self.n_states))
        if values.size and values.max() < np.inf:  # false if any is NaN
            return values
        rows = values.reshape(-1, self.n_states)
        valid = (rows < np.inf) | np.isnan(rows).all(axis=1, keepdims=True)
        checks.require_observed(valid, rows, "log-likelihoods below +inf, or a whole row of NaN")
        return values

    def present(self, values: NDArray[Any]) -> Booleans:
        return np.asarray(~np.isnan(values.reshape(-1, self.n_states)[:, 0]))

    def log_likelihoods(self, stretch: Stretch) -> Floats:
        rows = stretch.observed.reshape(-1, self.n_states)
        return np.where(np.isnan(rows), 0.0, rows)

    def factors(self, distinct: DistinctCounts, column: int) -> list[Factor]:
        return [Factor.given(self.n_states)]

    def statistics(self, stretch: Stretch, posteriors: Floats) -> int:
        return 0

    def updated(self, statistics: int, rules: Rules) -> Self:
        return self

    def n_parameters(self, rules: Rules) -> int:
        return 0

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> Floats:
        raise InputError("log-likelihoods that the caller computes define nothing to sample from")
