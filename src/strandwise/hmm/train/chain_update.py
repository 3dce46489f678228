"""Re-estimating the start, transition and end probabilities from expected counts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.errors import InputError
from strandwise.hmm.estimation import (
    Rules,
    broadcast_pseudocounts,
    estimate_probabilities,
    is_sqrt,
    is_zero,
    ratio_or,
)
from strandwise.hmm.parameters import ModelParameters
from strandwise.hmm.transitions import StayOrRedraw, Transitions


class _TiedRows(NamedTuple):
    """States that share groups of tied edges, and the edges of theirs that are in no group."""

    states: Integers
    groups: list[Integers]
    loose: Integers


class _OutgoingEdges:
    """The ways out of each state: its transitions, and its end as one more."""

    def __init__(self, transitions: Transitions, end: Floats | None) -> None:
        self.transitions = transitions
        self.n_states = transitions.n_states
        self.sources, self.probabilities = transitions.sources, transitions.probabilities
        self.enders = self.sources[:0]
        if end is not None:
            self.enders = np.flatnonzero(end)
            self.sources = np.concatenate([self.sources, self.enders])
            self.probabilities = np.concatenate([self.probabilities, end[self.enders]])

    def index(self, source: int, target: int) -> int:
        """-1 if the edge has probability zero."""
        if target >= 0:
            return int(self.transitions.edge_indices(source, target))
        found = np.flatnonzero(self.enders == source)
        return len(self.transitions.sources) + int(found[0]) if len(found) else -1

    def row_sums(self, values: Floats) -> Floats:
        return np.bincount(self.sources, values, self.n_states).astype(np.float64, copy=False)

    def pseudocounts(self, counts: Floats, rules: Rules) -> Floats:
        listed, size = self.transitions, self.n_states
        totals = self.row_sums(counts)
        roots = (np.sqrt(totals) / self.row_sums(np.ones_like(counts)))[self.sources]
        added, split = roots.copy(), len(listed.sources)
        if not is_sqrt(rules.pseudocounts.transitions):
            table = broadcast_pseudocounts(rules.pseudocounts.transitions, (size, size))
            added[:split] = table[listed.sources, listed.targets]
        if not is_sqrt(rules.pseudocounts.end):
            added[split:] = broadcast_pseudocounts(rules.pseudocounts.end, (size,))[self.enders]
        return np.where(totals[self.sources] > 0, added, 0.0)

    def tied_rows(self, rules: Rules) -> Iterator[_TiedRows]:
        if not rules.tied_transitions:
            return
        by_states: dict[tuple[int, ...], list[Integers]] = {}
        tied = np.zeros(len(self.sources), bool)
        for pairs in rules.tied_transitions:
            group = np.array([self.index(*pair) for pair in pairs])
            if (group >= 0).all():  # a group that training took to zero is gone as a whole
                by_states.setdefault(tuple(np.unique(self.sources[group])), []).append(group)
                tied[group] = True
        for states, groups in by_states.items():
            loose = np.flatnonzero(np.isin(self.sources, states) & ~tied)
            yield _TiedRows(np.array(states), groups, loose)


def check_transition_ties(model: ModelParameters, rules: Rules) -> None:
    """Refuse ties whose best values have no closed form."""
    if not rules.tied_transitions:
        return
    if not isinstance(model.transitions, Transitions):
        raise InputError("stay-or-redraw transitions cannot be tied")
    edges = _OutgoingEdges(model.transitions, model.end)
    indices = [edges.index(*pair) for group in rules.tied_transitions for pair in group]
    if -1 in indices or len(set(indices)) < len(indices):
        raise InputError("a tied transition has probability zero or is listed twice")
    seen = np.zeros(model.n_states, bool)
    for states, groups, loose in edges.tied_rows(rules):
        names = ", ".join(model.states[state] for state in states)
        taken = [np.unique(edges.sources[group], return_counts=True)[1] for group in groups]
        if seen[states].any() or any(len(set(by_state)) > 1 for by_state in taken):
            raise InputError(
                f"ties among the transitions of {names} are uneven: "
                "groups that share a state must each take equally many from the same states"
            )
        seen[states] = True
        if len(set(edges.sources[loose])) not in (0, len(states)):
            raise InputError(f"either all or none of {names} must keep an untied transition")
        if len(set(rules.free("transitions")[states])) > 1:
            raise InputError(f"{names} have tied transitions, so freeze all of them or none")


def updated_transitions(
    transitions: Transitions, end: Floats | None, counts: Floats, last: Floats, rules: Rules
) -> tuple[Transitions, Floats | None]:
    edges = _OutgoingEdges(transitions, end)
    old, sources = edges.probabilities, edges.sources
    if end is not None:
        counts = np.concatenate([counts, last[edges.enders]])
    if not (is_zero(rules.pseudocounts.transitions) and is_zero(rules.pseudocounts.end)):
        counts = counts + edges.pseudocounts(counts, rules)
    totals = edges.row_sums(counts)
    new = ratio_or(counts, totals[sources], old)
    for states, groups, loose in edges.tied_rows(rules):
        total = totals[states].sum()
        if total == 0:
            continue
        for group in groups:
            new[group] = counts[group].sum() / total * len(states) / len(group)
        # Each state divides what the groups leave among its other edges, by their counts.
        rows = sources[loose]
        weights = np.where(np.bincount(rows, counts[loose])[rows] > 0, counts[loose], old[loose])
        fractions = weights / np.bincount(rows, weights)[rows]
        new[loose] = fractions * counts[loose].sum() / total
    if "transitions" in rules.frozen:
        new = np.where(rules.free("transitions")[sources], new, old)
    if end is not None:
        end = np.zeros(edges.n_states)
        end[edges.enders] = new[len(transitions.sources) :]
    return transitions._trained(new[: len(transitions.sources)]), end


def updated_redraw(
    transitions: StayOrRedraw, counts: Floats, distance: float, rules: Rules
) -> StayOrRedraw:
    """`distance` is the sum of the finite ones.

    Redraws are events of a Poisson process, so the rate is their expected number over it.
    """
    redraw, rate = transitions.redraw, transitions.rate
    if rules.free("transitions", "redraw").all() and counts[:-1].any():
        redraw = estimate_probabilities(
            counts[:-1], rules.pseudocounts.transitions, previous=redraw
        )
    if rules.free("transitions", "rate").all() and distance > 0:
        rate = counts[-1] / distance
    return StayOrRedraw(redraw, rate=rate)


def updated_start(start: Floats, counts: Floats, rules: Rules) -> Floats:
    if "start" in rules.frozen:
        return start
    return estimate_probabilities(counts, rules.pseudocounts.start, previous=start)


def chain_parameter_count(model: ModelParameters, rules: Rules) -> int:
    count = int(np.count_nonzero(model.start) - 1) if "start" not in rules.frozen else 0
    transitions = model.transitions
    if isinstance(transitions, StayOrRedraw):
        if rules.free("transitions", "redraw").all():
            count += int(np.count_nonzero(transitions.redraw)) - 1
        return count + int(rules.free("transitions", "rate").all())
    edges = _OutgoingEdges(transitions, model.end)
    if not rules.tied_transitions and "transitions" not in rules.frozen:
        return count + len(edges.sources) - model.n_states
    free = edges.row_sums(np.ones(len(edges.sources))) - 1
    for states, groups, loose in edges.tied_rows(rules):
        free[states] = 0
        free[states[0]] = len(groups) + (len(loose) - len(states) if len(loose) else -1)
    return count + int(free[rules.free("transitions")].sum())
