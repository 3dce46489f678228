"""A model's checked parameters: all that decoding and training know of `HMM`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.errors import InputError, wrong_type
from strandwise.messages import Messages

from . import checks
from .durations import Duration
from .emissions.base import Emission
from .observations import as_list
from .transitions import StayOrRedraw, Transitions

MAX_UNROLLED_TRANSITIONS = 2**24
_NOT_INHERITED = {"unrolled", *Messages._fields}


def checked_names(
    names: Sequence[Any], what: str, count: int, *, distinct: bool = False
) -> tuple[str, ...]:
    if count > checks.MAX_STATES:
        raise InputError(f"a model has at most {checks.MAX_STATES:,} states, not {count:,}")
    if len(names) != count:
        raise InputError(f"the emissions are for {count} states, but there are {len(names)} {what}")
    for name in names:
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise InputError(f"{what} must be printable text, not {name!r}")
    for name, times in Counter(names).most_common(distinct):
        if times > 1:
            raise InputError(f"the state name {name!r} is used {times} times")
    return tuple(map(str, names))


class ModelParameters:
    # What its file, or the call that trained it, says of the data that it reads.
    data_columns: tuple[str, ...] = ()
    data_bin_size: int | str | None = None

    def __init__(
        self,
        start: Any,
        transitions: Any,
        emissions: Emission,
        *,
        states: Sequence[str] | None = None,
        end: Any = None,
        labels: Sequence[str] | None = None,
        durations: Mapping[str, Duration] | None = None,
    ) -> None:
        if not isinstance(emissions, Emission):
            raise wrong_type("emissions", emissions, "a distribution, such as Categorical(...)")
        self.emissions = emissions
        self.n_states = size = emissions.n_states
        if states is None:
            states = [str(index) for index in range(min(size, checks.MAX_STATES))]
        self.states = checked_names(as_list(states, "states"), "state names", size, distinct=True)
        self.labels = self.states
        if labels is not None:
            self.labels = checked_names(as_list(labels, "labels"), "labels", size)
        indices = {name: index for index, name in enumerate(dict.fromkeys(self.labels))}
        self.label_names = tuple(indices)
        self.label_indices: Integers = checks.read_only(np.array([indices[n] for n in self.labels]))
        try:
            self.start = checks.distribution(start, "start probabilities", size)
            self.transitions, self.end = _checked_chain(transitions, end, size)
        except checks.StateError as error:
            raise error.named(self.states) from None
        self.durations = _checked_durations(durations, self.states, self.transitions)
        self.prepared: dict[Any, Any] = {}  # the engine's forms of it, for this process alone

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "prepared": {}}

    def _trained(self, **parameters: Any) -> Self:
        """`replace`, for parameters that need no checking."""
        model = object.__new__(type(self))
        vars(model).update(vars(self), prepared={}, **parameters)
        for name in vars(model).keys() & _NOT_INHERITED:
            delattr(model, name)
        return model

    def replace(self, **changes: Any) -> Self:
        """A model like this one, but for some of the constructor's arguments.

        Args:
            **changes: The new `start`, `transitions`, `emissions`, `states`, `end`, `labels` or
                `durations`.

        Returns:
            A new model.

        Example:
            ```python
            starts_fair = sw.read_model("examples/die.json").replace(start=[1, 0])
            ```
        """
        names = ("start", "transitions", "emissions", "states", "end", "labels", "durations")
        arguments = {name: getattr(self, name) for name in names}
        if self.labels == self.states:
            arguments["labels"] = None
        return type(self)(**(arguments | changes))


def _checked_chain(
    transitions: Any, end: Any, n_states: int
) -> tuple[Transitions | StayOrRedraw, Floats | None]:
    if not isinstance(transitions, Transitions | StayOrRedraw):
        transitions = Transitions(transitions)
    if transitions.n_states != n_states:
        raise InputError(
            f"the transitions are for {transitions.n_states} states, the emissions for {n_states}"
        )
    if isinstance(transitions, StayOrRedraw):
        if end is not None:
            raise InputError("stay-or-redraw transitions take no end probabilities")
        return transitions, None
    what = "transitions"
    sums = np.bincount(transitions.sources, transitions.probabilities, n_states).astype(np.float64)
    if end is not None:
        end = checks.numbers(end, "end probabilities", n_states)
        what = "transitions and end probability"
        sums = sums + checks.require(end >= 0, end, "end probability", "from 0 to 1")
    divisors = checks.require_unit_sums(sums, what)
    if (divisors != 1).any():
        exact = transitions.probabilities / divisors[transitions.sources]
        transitions = transitions.with_probabilities(exact)
    return transitions, None if end is None else checks.read_only(end / divisors)


def _checked_durations(
    durations: Mapping[str, Duration] | None, states: Sequence[str], transitions: Any
) -> dict[str, Duration]:
    if not isinstance(durations, Mapping | None):
        raise wrong_type("durations", durations, "a dict of state names and Durations")
    if not durations:
        return {}
    if isinstance(transitions, StayOrRedraw):
        raise InputError("stay-or-redraw transitions take no durations")
    ages = np.ones(len(states), np.int64)
    for name, duration in durations.items():
        if name not in states or not isinstance(duration, Duration):
            raise InputError(f"durations must give a Duration for a state's name; see {name!r}")
        state = states.index(name)
        if transitions.edge_indices(state, state) >= 0:
            raise InputError(f"state {name!r} has a duration, so it cannot also go to itself")
        ages[state] = len(duration)
    if ages.sum() > checks.MAX_STATES or ages[transitions.sources].sum() > MAX_UNROLLED_TRANSITIONS:
        raise InputError(
            f"the durations list {ages.sum():,} lengths in all, which is too many for these "
            f"transitions or over {checks.MAX_STATES:,}; end the lists sooner, with a tail"
        )
    return {name: durations[name] for name in states if name in durations}
