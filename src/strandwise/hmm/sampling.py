"""Drawing sequences from a model."""

from typing import Any

import numpy as np

from strandwise.arguments import checked_scalar, require_range, seed_of_draw
from strandwise.arrays import Floats, Integers
from strandwise.errors import InputError

from .decode.arguments import checked_distances, index_type
from .kernels.walk import walk_chain
from .observations import as_sequence
from .parameters import ModelParameters
from .results import Sample
from .transitions import StayOrRedraw, Transitions

MAX_LENGTH = 500_000_000
_END = -1
_MAX_PIECE = 2**20


def _redrawn_path(
    transitions: StayOrRedraw, first: int, distances: Floats, rng: np.random.Generator
) -> Integers:
    redraws = rng.random(len(distances)) < -np.expm1(-transitions.hazards(distances))
    landings = rng.choice(transitions.n_states, int(redraws.sum()), p=transitions.redraw)
    states = np.append(first, landings).astype(index_type(transitions.n_states))
    return np.repeat(states, np.diff(np.flatnonzero(np.r_[True, redraws, True])))


def _walked_path(
    transitions: Transitions, end: Floats, first: int, limit: int, rng: np.random.Generator
) -> Integers:
    states = np.arange(transitions.n_states)
    sources = np.concatenate([transitions.sources, states])
    order = np.argsort(sources, kind="stable")
    offsets = np.searchsorted(sources[order], np.arange(len(states) + 1))
    targets = np.concatenate([transitions.targets, np.full(len(states), _END)])[order]
    probabilities = np.concatenate([transitions.probabilities, end])[order]
    dtype = index_type(len(states))
    pieces, length = [np.array([first], dtype)], 1
    while length < limit:
        piece = np.empty(min(limit - length, max(length, 256), _MAX_PIECE), dtype)
        uniforms = rng.random(len(piece))
        walked = walk_chain(offsets, targets, probabilities, int(pieces[-1][-1]), uniforms, piece)
        pieces.append(piece[:walked])
        length += walked
        if walked < len(piece):
            break
    return np.concatenate(pieces)


def _can_always_end(transitions: Transitions, start: Floats, end: Floats) -> bool:
    def closure(reached: Any, origins: Integers, arrivals: Integers) -> Any:
        while len(new := arrivals[reached[origins] & ~reached[arrivals]]):
            reached[new] = True
        return reached

    reachable = closure(start > 0, transitions.sources, transitions.targets)
    return bool(closure(end > 0, transitions.targets, transitions.sources)[reachable].all())


def sample(
    model: ModelParameters, length: int | None, distances: Any, coverage: Any, seed: Any
) -> Sample:
    if not isinstance(seed, np.random.Generator | None):
        seed = seed_of_draw(seed)
    rng = np.random.default_rng(seed)
    if length is not None:
        length = checked_scalar("length", length, int)
        require_range("length", length, 1, MAX_LENGTH)
    if length is None and distances is not None:
        length = len(as_sequence(distances, "distances")) + 1
    if (length is None) == (model.end is None):
        raise InputError(
            "give a length: without end probabilities, `length` is needed"
            if length is None
            else "give no `length`: the model's end probabilities decide it"
        )
    gaps = checked_distances(model, distances, length or 0)
    first = int(rng.choice(model.n_states, p=model.start))
    transitions = model.transitions
    if isinstance(transitions, StayOrRedraw):
        assert gaps is not None
        path = _redrawn_path(transitions, first, gaps, rng)
    elif model.end is None:
        path = _walked_path(transitions, np.zeros(model.n_states), first, length or 0, rng)
    elif _can_always_end(transitions, model.start, model.end):
        path = _walked_path(transitions, model.end, first, MAX_LENGTH + 1, rng)
    else:
        raise InputError("the model can reach a state from which it never ends")
    if len(path) > MAX_LENGTH:
        raise InputError(f"the sample did not end within {MAX_LENGTH:,} positions")
    return Sample(model.emissions.sample(path, rng, coverage), path)
