"""Each base's chance of being conserved, and the conserved elements."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, run_bounds
from strandwise.data.trees import TreeModel

from .chain import Columns, Settings, reading
from .store import Piece, Store


class Elements(NamedTuple):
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


def _elements(piece: Piece, places: Integers, labels: Integers, odds: Floats) -> Elements:
    bounds = run_bounds(labels)
    firsts, lasts = bounds[:-1], bounds[1:] - 1
    starts, ends = places[firsts], places[lasts] + piece.in_reference[lasts]
    kept = np.flatnonzero((labels[firsts] > 0) & (starts < ends))
    found = Elements(
        starts[kept], ends[kept], labels[firsts][kept], np.add.reduceat(odds, firsts)[kept]
    )
    if len(kept) == 0:
        return found
    # Two that only an insertion parts are one on the reference.
    apart = (found.starts[1:] > found.ends[:-1]) | (found.labels[1:] != found.labels[:-1])
    heads, tails = np.flatnonzero(np.append(True, apart)), np.append(apart, True)
    return Elements(
        found.starts[heads],
        found.ends[tails],
        found.labels[heads],
        np.add.reduceat(found.scores, heads),
    )


def _scored(piece: Piece, neutral: TreeModel, settings: Settings, threads: int | None) -> Scored:
    columns = Columns(piece, neutral, threads)
    model, table, constant = reading(columns, settings)
    total = constant + float(model.log_likelihood_each(columns.runs, threads=threads).sum())
    wanted, places = piece.in_reference & piece.informative[piece.kinds], piece.positions()
    conserved, coding = [], []
    for run, start, block in model.posterior_blocks(
        columns.runs, of=model.label_names[1:], threads=threads
    ):
        own = block[wanted[piece.bounds[run] + start :][: len(block)]]
        conserved.append(np.minimum(own.sum(axis=1), 1.0))
        coding += [np.minimum(own[:, 1], 1.0)] if settings.coding_rates else []
    states = np.concatenate(
        [path.states for path in model.viterbi_each(columns.runs, threads=threads)]
    )
    odds = (table[piece.kinds, states] - table[piece.kinds, 0]) / np.log(2)
    elements = _elements(piece, places, model.label_indices.astype(np.int8)[states], odds)
    return Scored(
        piece.chromosome,
        places[wanted],
        np.concatenate(conserved),
        np.concatenate(coding) if coding else None,
        elements,
        total,
    )


def score(
    store: Store, neutral: TreeModel, settings: Settings, *, threads: int | None = None
) -> Iterator[Scored]:
    """In order along each chromosome. Elements are those of the most probable path."""
    return (_scored(piece, neutral, settings, threads) for piece in store.pieces())
