"""What a model's methods return."""

from collections import deque
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats, Integers, brief_fields, run_bounds

from .parameters import ModelParameters


class Segment(NamedTuple):
    """A run of one state or label.

    Attributes:
        start: Its first position, from 0.
        end: The position after its last.
        state: The name of the state or label.
    """

    start: int
    end: int
    state: str


@dataclass(frozen=True, eq=False, slots=True)
class Path:
    """A state for each position.

    Attributes:
        states: (positions,) indices into the model's states: int8 below 128 states, else int16.
        log_probability: Of the path and the sequence together.
        model: The `HMM` whose states they are.
    """

    states: Integers
    log_probability: float
    model: ModelParameters

    def __repr__(self) -> str:
        return (
            f"<Path: {len(self.states):,} positions, log-probability {self.log_probability:,.2f}>"
        )

    @property
    def names(self) -> list[str]:
        """The state's name at each position."""
        return [self.model.states[state] for state in self.states.tolist()]

    @property
    def labels(self) -> Integers:
        """(positions,) indices into the model's `label_names`."""
        return self.model.label_indices.astype(self.states.dtype)[self.states]

    def segments(self, *, by_label: bool = False) -> list[Segment]:
        """The runs of one state, or with `by_label` of one label."""
        values = self.labels if by_label else self.states
        names = self.model.label_names if by_label else self.model.states
        bounds = run_bounds(values)
        runs = np.column_stack([bounds[:-1], bounds[1:], values[bounds[:-1]]]).tolist()
        return [Segment(start, end, names[value]) for start, end, value in runs]


def many_paths(states: list[Integers], scores: list[float], model: ModelParameters) -> list[Path]:
    """A field at a time: a frozen dataclass's constructor takes longer than decoding a read."""
    paths: list[Any] = list(map(object.__new__, repeat(Path, len(states))))
    fields: list[Any] = [states, scores, repeat(model)]
    for name, values in zip(Path.__match_args__, fields, strict=True):
        deque(map(getattr(Path, name).__set__, paths, values), 0)
    return paths


class PosteriorBlock(NamedTuple):
    """The posteriors of consecutive positions of one sequence.

    Attributes:
        sequence: The sequence's index.
        start: The first position, from 0.
        probabilities: (positions, states or the labels asked for).
    """

    sequence: int
    start: int
    probabilities: Floats

    def __repr__(self) -> str:
        return brief_fields(self, self._asdict())


class Sample(NamedTuple):
    """A simulated sequence, and the states that emitted it.

    Attributes:
        observations: (positions,) or (positions, columns). Symbols are indices into the alphabet.
        states: (positions,) indices into the model's states.
    """

    observations: NDArray[Any]
    states: Integers

    def __repr__(self) -> str:
        return brief_fields(self, self._asdict())


class StateCount(NamedTuple):
    """The best model that `HMM.from_data` found with one number of states.

    Attributes:
        n_states: How many states.
        log_likelihood: NaN if none was fitted.
        n_parameters: How many parameters are free.
        bic: The Bayesian information criterion; lower is better.
        problem: Why the data cannot support so many states; empty if they can.
    """

    n_states: int
    log_likelihood: float
    n_parameters: int
    bic: float
    problem: str = ""
