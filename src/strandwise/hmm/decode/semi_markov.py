"""What `inference` does, for a semi-Markov model: each call runs on the unrolled model."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.hmm.results import Path, PosteriorBlock

from . import inference
from .arguments import checked_indices, observed
from .inference import Distances
from .unrolling import UnrollableModel


def log_likelihoods(model: UnrollableModel, *arguments: Any) -> Floats:
    return inference.log_likelihoods(model.unrolled.model, *arguments)


def path_log_probability(
    model: UnrollableModel, sequence: Any, path: Any, distances: Distances, threads: int | None
) -> float:
    length = len(observed(model, sequence, "x", threads))
    aged = model.unrolled.aged(checked_indices(path, "path", model.states, length))
    return inference.path_log_probability(model.unrolled.model, sequence, aged, distances, threads)


def _folded(model: UnrollableModel, path: Path) -> Path:
    return Path(model.unrolled.owners[path.states], path.log_probability, model)


def viterbi(model: UnrollableModel, *arguments: Any) -> list[Path]:
    return [_folded(model, path) for path in inference.viterbi(model.unrolled.model, *arguments)]


def posterior_blocks(
    model: UnrollableModel, sequences: Sequence[Any], names: Sequence[str] | None, *arguments: Any
) -> Iterator[PosteriorBlock]:
    wanted = (
        [[state] for state in range(model.n_states)]
        if names is None
        else [inference.states_named(model, name) for name in names]
    )
    groups: list[Integers] = [
        np.flatnonzero(np.isin(model.unrolled.owners, states)) for states in wanted
    ]
    return inference.grouped_posteriors(model.unrolled.model, sequences, groups, *arguments)


def posteriors(model: UnrollableModel, sequences: Sequence[Any], *arguments: Any) -> list[Floats]:
    parts = [[np.empty((0, model.n_states))] for _ in sequences]
    for block in posterior_blocks(model, sequences, None, *arguments):
        parts[block.sequence].append(block.probabilities)
    return list(map(np.concatenate, parts))


def posterior_decode(
    model: UnrollableModel,
    sequences: Sequence[Any],
    legal: bool,
    distances: Distances,
    threads: int | None,
) -> list[Path]:
    found = inference.posterior_decode(model.unrolled.model, sequences, legal, distances, threads)
    paths = [_folded(model, path) for path in found]
    if legal:
        return paths
    # Ages chosen one by one need not fit together, even where the states do.
    return [
        dataclasses.replace(
            path, log_probability=path_log_probability(model, x, path.states, None, threads)
        )
        for x, path in zip(sequences, paths, strict=True)
    ]


def sample_posterior(model: UnrollableModel, *arguments: Any) -> Integers:
    return model.unrolled.owners[inference.sample_posterior(model.unrolled.model, *arguments)]
