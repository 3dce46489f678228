"""Each base's chance of being conserved, and the conserved elements."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers, run_bounds
from strandwise.data.trees import TreeModel

from .chain import Columns, Settings, log_likelihood, reading
from .store import Piece, Store


class Elements(NamedTuple):
    """Conserved stretches of the reference, 0-based and half-open."""

    starts: Integers
    ends: Integers
    labels: Integers  # into `chain.LABELS`
    scores: Floats  # the columns' log-odds against neutral, in bits


class Scored(NamedTuple):
    """A piece of a chromosome. Only bases aligned with another species have a score."""

    chromosome: str
    positions: Integers
    conserved: Floats  # coding or not
    coding: Floats | None
    elements: Elements
    log_likelihood: float


def _elements(in_reference: Booleans, places: Integers, labels: Integers, odds: Floats) -> Elements:
    bounds = run_bounds(labels)
    firsts, lasts = bounds[:-1], bounds[1:] - 1
    starts, ends = places[firsts], places[lasts] + in_reference[lasts]
    kept = np.flatnonzero((labels[firsts] > 0) & (starts < ends))
    scores = np.add.reduceat(odds, firsts)
    return _joined(Elements(starts[kept], ends[kept], labels[firsts][kept], scores[kept]))


def _joined(found: Elements) -> Elements:
    """Two that only an insertion or a piece's edge parts are one on the reference."""
    if len(found.starts) == 0:
        return found
    apart = (found.starts[1:] > found.ends[:-1]) | (found.labels[1:] != found.labels[:-1])
    heads, tails = np.flatnonzero(np.append(True, apart)), np.append(apart, True)
    return Elements(
        found.starts[heads],
        found.ends[tails],
        found.labels[heads],
        np.add.reduceat(found.scores, heads),
    )


def _scored(piece: Piece, neutral: TreeModel, settings: Settings, threads: int | None) -> Scored:
    model, table, _ = read = reading(Columns(piece, neutral, threads), settings)
    runs, places = np.split(piece.kinds, piece.bounds[1:-1]), piece.positions()
    wanted = piece.only_own(piece.in_reference & piece.informative[piece.kinds])
    conserved, coding = [], []
    for run, start, block in model.posterior_blocks(
        runs, of=model.label_names[1:], threads=threads
    ):
        own = block[wanted[piece.bounds[run] + start :][: len(block)]]
        conserved.append(np.minimum(own.sum(axis=1), 1.0))
        coding += [np.minimum(own[:, 1], 1.0)] if settings.coding_rates else []
    states = np.concatenate([path.states for path in model.viterbi_each(runs, threads=threads)])
    odds = (table[piece.kinds, states] - table[piece.kinds, 0]) / np.log(2)
    labels = model.label_indices.astype(np.int8)[states]
    part = piece.own
    elements = _elements(piece.in_reference[part], places[part], labels[part], odds[part])
    return Scored(
        piece.chromosome,
        places[wanted],
        np.concatenate(conserved),
        np.concatenate(coding) if coding else None,
        elements,
        log_likelihood(piece, read, threads),
    )


def score(
    store: Store, neutral: TreeModel, settings: Settings, *, threads: int | None = None
) -> Iterator[Scored]:
    """In order along each chromosome. Elements are those of the most probable path."""
    held = None
    for piece in store.pieces():
        part = _scored(piece, neutral, settings, threads)
        if held and piece.own.start:  # its last element may go on in this piece
            both = (np.append(a[-1:], b) for a, b in zip(held.elements, part.elements, strict=True))
            part = part._replace(elements=_joined(Elements(*both)))
            held = held._replace(elements=Elements._make(own[:-1] for own in held.elements))
        if held:
            yield held
        held = part
    if held:
        yield held
