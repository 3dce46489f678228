"""Checking a user's pseudocounts, ties and frozen parameters against a model."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from strandwise.arrays import Booleans, Integers
from strandwise.data.sequences import listed
from strandwise.errors import InputError, wrong_type
from strandwise.hmm.estimation import Pseudocount, Pseudocounts, Rules
from strandwise.hmm.parameters import ModelParameters
from strandwise.hmm.transitions import StayOrRedraw

from .chain_update import check_transition_ties

Frozen = Iterable[str | tuple[str, str]]
TiedEmissions = Iterable[Iterable[str]]
TiedTransitions = Iterable[Iterable[tuple[str, str | None]]]


def _state_index(model: ModelParameters, name: str) -> int:
    if name not in model.states:
        raise InputError(f"the model has no state {name!r}; it has {listed(model.states, 25)}")
    return model.states.index(name)


def _list(given: Any, name: str) -> list[Any]:
    if type(given) is not tuple and not np.iterable(given):
        raise wrong_type(name, given, "a list" if name == "frozen" else "a list of groups")
    return list(given)


def _pair(given: Any, name: str, wanted: str) -> tuple[Any, Any]:
    if not np.iterable(given) or len(pair := tuple(given)) != 2:
        raise InputError(f"`{name}` lists {wanted}, not {given!r}")
    return pair[0], pair[1]


def _edge(model: ModelParameters, pair: Any) -> tuple[int, int]:
    source, target = _pair(pair, "tied_transitions", "groups of (source, target) pairs")
    return _state_index(model, source), -1 if target is None else _state_index(model, target)


def _frozen_states(model: ModelParameters, frozen: Frozen) -> dict[str, Booleans]:
    if type(frozen) is tuple and not frozen:
        return {}
    by_distance = isinstance(model.transitions, StayOrRedraw)
    whole = ["start", "transitions", "rate", "redraw"] if by_distance else ["start"]
    known = [*whole, "transitions", "emissions", *model.emissions.parameter_names]
    known += ["durations"] if model.durations else []
    masks: dict[str, Booleans] = {}
    for entry in [frozen] if isinstance(frozen, str) else _list(frozen, "frozen"):
        pair = (entry, None) if isinstance(entry, str) else entry
        name, state = _pair(pair, "frozen", "names and (name, state) pairs")
        if name not in known:
            raise InputError(
                f"cannot freeze {name!r}; choose from {', '.join(dict.fromkeys(known))}"
            )
        if state is not None and name in whole:
            raise InputError(f"{name!r} can only be frozen as a whole, not for one state")
        mask = masks.setdefault(name, np.zeros(model.n_states, bool))
        mask[slice(None) if state is None else _state_index(model, state)] = True
    return masks


def _leaders(model: ModelParameters, groups: TiedEmissions) -> Integers:
    leaders = np.arange(model.n_states)
    for group in _list(groups, "tied_emissions"):
        states = [_state_index(model, name) for name in _list(group, "tied_emissions")]
        joined = np.isin(leaders, leaders[states])
        leaders[joined] = joined.argmax()
    return leaders


def rules_for(
    model: ModelParameters,
    pseudocounts: Pseudocount | Pseudocounts = 0.0,
    frozen: Frozen = (),
    tied_emissions: TiedEmissions = (),
    tied_transitions: TiedTransitions = (),
) -> Rules:
    if not isinstance(pseudocounts, Pseudocounts):
        if not isinstance(pseudocounts, float | str) and np.iterable(pseudocounts):
            raise InputError(
                "say what an array of pseudocounts is for: Pseudocounts(emissions=...)"
            )
        pseudocounts = Pseudocounts(*[pseudocounts] * 5)
    pairs = tuple(
        tuple(_edge(model, pair) for pair in _list(group, "tied_transitions"))
        for group in _list(tied_transitions, "tied_transitions")
    )
    rules = Rules(
        pseudocounts,
        _frozen_states(model, frozen),
        _leaders(model, tied_emissions),
        tuple(group for group in pairs if group),
    )
    for name in model.emissions.parameter_names if rules.followers else ():
        free = rules.free("emissions", name)
        for state in np.flatnonzero(free != free[rules.leaders]):
            pair = f"{model.states[rules.leaders[state]]} and {model.states[state]}"
            raise InputError(f"{pair} have tied emissions, so freeze both or neither")
    check_transition_ties(model, rules)
    return rules
