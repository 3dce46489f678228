"""Turning expected counts into probabilities, with pseudocounts, ties and frozen parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers, brief_fields
from strandwise.errors import InputError

Pseudocount = float | Literal["sqrt"] | Floats


@dataclass(frozen=True)
class Pseudocounts:
    """What to add to each kind of count (Durbin et al. 1998).

    Each is a number added to every count, "sqrt" (the square root of the row's total, divided
    equally), or an array of Dirichlet parameters that broadcasts to the probabilities.

    Attributes:
        start: For (states,) start probabilities.
        transitions: For (states, states) transitions, or (states,) redraw probabilities.
        end: For (states,) end probabilities.
        emissions: For categorical, Bernoulli and binomial probabilities.
        durations: For each duration's (lengths,) probabilities.

    Example:
        ```python
        die = sw.read_model("examples/die.json")
        die.fit(["3152666366"], pseudocounts=sw.Pseudocounts(transitions=1, emissions="sqrt"))
        ```
    """

    start: Pseudocount = 0.0
    transitions: Pseudocount = 0.0
    end: Pseudocount = 0.0
    emissions: Pseudocount = 0.0
    durations: Pseudocount = 0.0

    def __repr__(self) -> str:
        return brief_fields(self, vars(self))


def is_sqrt(pseudocount: Any) -> bool:
    return isinstance(pseudocount, str) and pseudocount == "sqrt"


def is_zero(pseudocount: Any) -> bool:
    return type(pseudocount) in (float, int) and pseudocount == 0


def broadcast_pseudocounts(pseudocount: Any, shape: tuple[int, ...]) -> Floats:
    try:
        given = np.asarray(pseudocount, dtype=np.float64)
        added = np.broadcast_to(given, shape)
    except (TypeError, ValueError):
        raise InputError(
            f'`pseudocounts` must be a number, "sqrt" or an array that fits shape {shape}'
        ) from None
    if not np.all(np.isfinite(given) & (given >= 0)):
        raise InputError("`pseudocounts` must be finite and not negative")
    return added


def estimate_probabilities(
    counts: Any, pseudocounts: Pseudocount = 0.0, *, previous: Floats | None = None
) -> Floats:
    """Counts plus pseudocounts, normalised along the last axis (Durbin et al. 1998).

    Args:
        counts: (..., outcomes).
        pseudocounts: A number, "sqrt" or an array, as in `Pseudocounts`.
        previous: (..., outcomes) probabilities, uniform by default. A zero in them gets no
            pseudocount, and a row with nothing to go on keeps them.

    Returns:
        Probabilities in the shape of `counts`.

    Example:
        ```python
        sw.hmm.estimate_probabilities([[8, 0], [3, 3]], 1)
        ```
    """
    counts = np.asarray(counts, dtype=np.float64)
    if previous is None:
        previous = np.full(counts.shape, 1 / counts.shape[-1])
    if is_sqrt(pseudocounts):
        allowed = previous > 0
        added = np.sqrt(counts.sum(-1, keepdims=True)) / allowed.sum(-1, keepdims=True)
        counts = counts + added * allowed
    elif not is_zero(pseudocounts):
        counts = counts + broadcast_pseudocounts(pseudocounts, counts.shape) * (previous > 0)
    return ratio_or(counts, np.add.reduce(counts, -1, keepdims=True), previous)


def ratio_or(numerator: Floats, denominator: Floats, otherwise: Any) -> Floats:
    """The ratio where the denominator is positive."""
    if denominator.size and denominator.item(denominator.argmin()) > 0:
        return numerator / denominator
    positive = denominator > 0
    return np.where(positive, numerator / np.where(positive, denominator, 1.0), otherwise)


@dataclass
class Rules:
    """The constraints on training: pseudocounts, frozen parameters, ties and bounds."""

    pseudocounts: Pseudocounts
    frozen: Mapping[str, Booleans]  # parameter name to the states that keep it
    leaders: Integers  # for each state, the first state whose emissions are tied with it
    tied_transitions: tuple[tuple[tuple[int, int], ...], ...]  # a target of -1 is the end
    min_sds: Any = 1e-50  # for each of the emissions' columns; see `emissions.resolution`
    tracks: tuple["Rules", ...] = ()  # those of each independent track, if their bounds differ

    def __post_init__(self) -> None:
        self.followers = [i for i, leader in enumerate(self.leaders.tolist()) if leader != i]

    def with_pseudocounts(self, pseudocounts: Pseudocounts) -> "Rules":
        tracks = tuple(track.with_pseudocounts(pseudocounts) for track in self.tracks)
        return replace(self, pseudocounts=pseudocounts, tracks=tracks)

    def with_bounds(self, **bounds: Any) -> "Rules":
        rules = object.__new__(Rules)
        vars(rules).update(vars(self), **bounds)
        return rules

    def is_frozen(self, name: str) -> bool:
        """Whether any state keeps an emission parameter."""
        return name in self.frozen or "emissions" in self.frozen

    def free(self, *names: str) -> Booleans:
        """The states that are frozen under none of `names`."""
        free = np.ones(len(self.leaders), bool)
        for name in names:
            if name in self.frozen:
                free &= ~self.frozen[name]
        return free

    def pool(self, statistics: Floats) -> Floats:
        """Sum the first axis over states with tied emissions, and give each the sum."""
        if not self.followers:
            return statistics
        pooled = statistics.copy()
        for follower in self.followers:
            pooled[self.leaders[follower]] += statistics[follower]
        return pooled[self.leaders]

    def choose(self, name: str, new: Floats, old: Floats) -> Floats:
        """An emission parameter's `new` values for the states that may change it."""
        if not self.is_frozen(name):
            return new
        free = self.free("emissions", name)
        return np.where(free.reshape(-1, *[1] * (old.ndim - 1)), new, old)

    def count(self, name: str, per_state: Any = 1) -> int:
        """How many distinct free values an emission parameter has."""
        if type(per_state) is int and not self.is_frozen(name):
            return per_state * (len(self.leaders) - len(self.followers))
        leading = self.leaders == np.arange(len(self.leaders))
        return int(np.sum(per_state * (leading & self.free("emissions", name))))
