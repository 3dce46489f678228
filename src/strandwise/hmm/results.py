"""What a model's methods return."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats, Integers, run_bounds

if TYPE_CHECKING:
    from .model import HMM


class Segment(NamedTuple):
    """Positions `start` to `end`, 0-based and half-open."""

    start: int
    end: int
    state: str


@dataclass(frozen=True, eq=False)
class Path:
    """A state for each position."""

    states: Integers  # indices into the model's states, in the narrowest signed type
    log_probability: float  # of the path and the sequence together
    model: "HMM" = field(repr=False)

    @property
    def names(self) -> list[str]:
        return [self.model.states[state] for state in self.states.tolist()]

    @property
    def labels(self) -> Integers:
        """Indices into the model's `label_names`."""
        return self.model.label_indices.astype(self.states.dtype)[self.states]

    def segments(self, *, by_label: bool = False) -> list[Segment]:
        """Runs of one state, or of one label."""
        values = self.labels if by_label else self.states
        names = self.model.label_names if by_label else self.model.states
        bounds = run_bounds(values)
        runs = np.column_stack([bounds[:-1], bounds[1:], values[bounds[:-1]]]).tolist()
        return [Segment(start, end, names[value]) for start, end, value in runs]


class PosteriorBlock(NamedTuple):
    """The posteriors of consecutive positions of one sequence."""

    sequence: int
    start: int
    probabilities: Floats  # (positions, states or the labels asked for)


class Sample(NamedTuple):
    """A drawn sequence, and the states that emitted it."""

    observations: NDArray[Any]
    states: Integers


@dataclass(frozen=True, eq=False)
class Fit:
    """A trained model, and how its training went."""

    model: "HMM"
    # Of the first model and after each iteration, so the last is that of `model`. With labels it
    # is that of data and labels together; in Viterbi training, that of the best path.
    log_likelihoods: list[float]
    converged: bool
    n_parameters: int
    n_observations: int  # positions that are not wholly missing
    restart_log_likelihoods: list[float]  # where each start ended, the given model's first

    @property
    def bic(self) -> float:
        """Schwarz's criterion; lower is better."""
        return self.n_parameters * math.log(self.n_observations) - 2 * self.log_likelihoods[-1]
