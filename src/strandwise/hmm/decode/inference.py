"""Forward, Viterbi and forward-backward on lists of sequences. `HMM`'s methods call these."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from strandwise.arguments import checked_scalar
from strandwise.arrays import Floats, Integers, log_of
from strandwise.data.sequences import listed
from strandwise.errors import InputError
from strandwise.hmm.parameters import ModelParameters
from strandwise.hmm.results import Path, PosteriorBlock, many_paths
from strandwise.parallel import for_each, ordered_map

from .arguments import OneSequence, checked_indices, index_type
from .batch import SequenceBatch, batches
from .best_path import ViterbiLattice
from .lattice import Lattice
from .preparation.evidence import GivenEvidence
from .smoothing import SmoothingLattice

Distances = Sequence[Any] | None
_STREAMED_CELLS = 2**19  # a block of posteriors that is used while still in the cache
_CYCLES_TO_SCORE = 100
_TIE_BREAK = 1e-9  # between the states of one label


def _log_probability_of_nothing(model: ModelParameters) -> float:
    return 0.0 if model.end is None else -np.inf


def log_likelihoods(
    model: ModelParameters,
    sequences: Sequence[Any],
    distances: Distances,
    threads: int | None,
    labels: Sequence[Any] | None = None,
) -> Floats:
    totals = np.empty(len(sequences))
    totals.fill(_log_probability_of_nothing(model))
    for batch in batches(model, sequences, distances, threads, labels):
        lattice = Lattice(model, batch, threads)
        lattice.sweep(lattice.forward, lone=True)
        totals[batch.members] = lattice.log_totals()
    return totals


def _path_log_probabilities(
    model: ModelParameters, batch: SequenceBatch, states: Integers, threads: int | None
) -> Floats:
    tiles = batch.tiles(model.n_states, False)
    log_start = log_of(model.start)

    def tile_sums(block: slice) -> Floats:
        edges = slice(block.start, block.stop + 1)
        bounds, breaks = tiles.bounds[edges], tiles.breaks[edges]
        start, stop = int(bounds[0]), int(bounds[-1])
        here = states[start:stop]
        before = np.append(states[start - 1], here[:-1])
        gaps = None if batch.gaps is None else batch.gaps[start:stop]
        terms = model.transitions.log_steps(before, here, gaps)
        firsts = bounds[:-1][breaks[:-1]] - start
        terms[firsts] = log_start[here[firsts]]
        terms += model.emissions.log_likelihoods(batch.stretch(start, stop))[
            np.arange(len(here)), here
        ]
        return np.add.reduceat(terms, bounds[:-1] - start)

    blocks = tiles.blocks(model.n_states, _STREAMED_CELLS, _CYCLES_TO_SCORE)
    sums = np.concatenate(list(ordered_map(tile_sums, blocks, threads)))
    totals = np.add.reduceat(sums, np.flatnonzero(tiles.breaks[:-1]))
    if model.end is not None:
        totals += log_of(model.end)[states[batch.offsets[1:] - 1]]
    return totals


def path_log_probability(
    model: ModelParameters, sequence: Any, path: Any, distances: Distances, threads: int | None
) -> float:
    for batch in batches(model, OneSequence([sequence]), distances, threads):
        states = checked_indices(path, "path", model.states, len(batch))
        return float(_path_log_probabilities(model, batch, states, threads)[0])
    checked_indices(path, "path", model.states, 0)
    return _log_probability_of_nothing(model)


def _in_order(count: int, found: list[tuple[Integers, list[Any]]], empty: Any) -> list[Any]:
    """Each batch's members and their results, by sequence. `empty` makes that of an empty one."""
    if len(found) == 1 and len(found[0][1]) == count:
        return found[0][1]
    results = [empty()] * count
    for members, parts in found:
        for member, part in zip(members.tolist(), parts, strict=True):
            results[member] = part
    return results


def _paths(
    model: ModelParameters, count: int, found: Iterable[tuple[SequenceBatch, Integers, Floats]]
) -> list[Path]:
    def empty() -> Path:
        return Path(
            np.empty(0, index_type(model.n_states)), _log_probability_of_nothing(model), model
        )

    paths = [
        (batch.members, many_paths(batch.split(states), scores.tolist(), model))
        for batch, states, scores in found
    ]
    return _in_order(count, paths, empty)


def viterbi(
    model: ModelParameters, sequences: Sequence[Any], distances: Distances, threads: int | None
) -> list[Path]:
    def best(batch: SequenceBatch) -> tuple[SequenceBatch, Integers, Floats]:
        lattice = ViterbiLattice(model, batch, threads)
        return batch, lattice.states, lattice.log_totals()

    return _paths(model, len(sequences), map(best, batches(model, sequences, distances, threads)))


def posteriors(
    model: ModelParameters, sequences: Sequence[Any], distances: Distances, threads: int | None
) -> list[Floats]:
    found = []
    for batch in batches(model, sequences, distances, threads):
        lattice = SmoothingLattice(model, batch, threads)
        found.append((batch.members, batch.split(lattice.all_posteriors())))
    return _in_order(len(sequences), found, lambda: np.empty((0, model.n_states)))


def states_named(model: ModelParameters, name: str) -> Integers:
    if name in model.label_names:
        return np.flatnonzero(model.label_indices == model.label_names.index(name))
    if name in model.states:
        return np.array([model.states.index(name)])
    known = listed(dict.fromkeys(model.label_names + model.states), 25)
    raise InputError(f"the model has no state or label {name!r}; it has {known}")


def posterior_blocks(
    model: ModelParameters,
    sequences: Sequence[Any],
    names: Sequence[str] | None,
    distances: Distances,
    threads: int | None,
) -> Iterator[PosteriorBlock]:
    groups = None if names is None else [states_named(model, name) for name in names]
    yield from grouped_posteriors(model, sequences, groups, distances, threads)


def grouped_posteriors(
    model: ModelParameters,
    sequences: Sequence[Any],
    groups: list[Integers] | None,
    distances: Distances,
    threads: int | None,
) -> Iterator[PosteriorBlock]:
    for batch in batches(model, sequences, distances, threads):
        lattice = SmoothingLattice(model, batch, threads).settled(backward=True)
        blocks = lattice.blocks_of(_STREAMED_CELLS)
        work = functools.partial(lattice.posteriors, groups=groups)
        for block, found in zip(blocks, ordered_map(work, blocks, threads), strict=True):
            for member, start, piece in batch.pieces(*lattice.tiles.span(block)):
                yield PosteriorBlock(member, start, found[piece])


def _accuracy_scores(lattice: SmoothingLattice, start: int, stop: int) -> Floats:
    """What choosing each state earns: the posterior of its label, or -inf if it is ruled out."""
    model, bounds = lattice.model, lattice.tiles.bounds
    scores = lattice.posteriors(slice(*np.searchsorted(bounds, [start, stop]).tolist()))
    ruled_out = scores == 0
    if len(model.label_names) < model.n_states:
        sums = np.zeros((len(model.label_names), len(scores)))
        for state, label in enumerate(model.label_indices):
            sums[label] += scores[:, state]
        scores = sums.T[:, model.label_indices] + _TIE_BREAK * scores
    scores[ruled_out] = -np.inf
    return scores


def _best_at_each_site(lattice: SmoothingLattice) -> Integers:
    states = np.empty(len(lattice.batch), index_type(lattice.model.n_states))

    def choose(block: slice) -> None:
        start, stop = lattice.tiles.span(block)
        states[start:stop] = _accuracy_scores(lattice, start, stop).argmax(axis=1)

    for_each(choose, lattice.blocks_of(_STREAMED_CELLS), lattice.threads)
    return states


def posterior_decode(
    model: ModelParameters,
    sequences: Sequence[Any],
    legal: bool,
    distances: Distances,
    threads: int | None,
) -> list[Path]:
    checked_scalar("legal", legal, bool)

    def best(batch: SequenceBatch) -> tuple[SequenceBatch, Integers, Floats]:
        lattice = SmoothingLattice(model, batch, threads).settled(backward=True)
        if legal:
            scores = GivenEvidence(model, batch, functools.partial(_accuracy_scores, lattice))
            states = ViterbiLattice(model, batch, threads, scores).states
        else:
            states = _best_at_each_site(lattice)
        return batch, states, _path_log_probabilities(model, batch, states, threads)

    return _paths(model, len(sequences), map(best, batches(model, sequences, distances, threads)))


def sample_posterior(
    model: ModelParameters,
    sequence: Any,
    count: int,
    seed: int | None,
    distances: Distances,
    threads: int | None,
) -> Integers:
    for batch in batches(model, OneSequence([sequence]), distances, threads):
        lattice = SmoothingLattice(model, batch, threads).settled(backward=False)
        paths = np.empty((count, len(batch)), index_type(model.n_states))
        for path, stream in zip(paths, np.random.SeedSequence(seed).spawn(count), strict=True):
            path[:] = lattice.drawn_path(stream)
        return paths
    return np.empty((count, 0), index_type(model.n_states))
