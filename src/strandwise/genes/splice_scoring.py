"""Scoring every GT and AG of a genome with a splice model."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TextIO

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.intervals import MAX_BED_SCORE
from strandwise.data.sequences import SequenceRecord, in_groups, not_used_up
from strandwise.errors import InputError
from strandwise.parallel import ordered_map

from .chains import joined, rows_of
from .splice import PIECE, SITES, SpliceModel
from .strands import SPACER, Layout, Piece, Strand


class ScoredSites(NamedTuple):
    sequences: Any  # names
    starts: Integers  # of the GT or AG
    sites: Any
    scores: Floats
    strands: Any


def score_splice_sites(
    records: Iterable[SequenceRecord],
    model: SpliceModel,
    *,
    threshold: float | None = None,
    threads: int | None = None,
) -> Iterator[ScoredSites]:
    """The GT and AG that reach the threshold, by default the model's, in order and in parts."""
    records = not_used_up(records, "records")
    if threshold is not None and not np.isfinite(threshold):
        raise InputError(f"the threshold must be a finite score, not {threshold}")
    for group in in_groups(records, lambda record: len(record.letters)):
        layout, names = Layout(group), np.array([record.name for record in group], object)
        score = functools.partial(_scored_piece, layout, model, threshold)
        for found in ordered_map(score, layout.pieces(PIECE, 2 * SPACER), threads):
            yield found._replace(sequences=names[found.sequences])


def _scored_piece(
    layout: Layout, model: SpliceModel, threshold: float | None, piece: Piece
) -> ScoredSites:
    parts = []
    for sign, mark in ((1, "+"), (-1, "-")):
        strand = Strand(layout, piece, sign)
        for name, site in SITES.items():
            own, places = model.sites[name], site.places(strand)
            scores = strand.window_sums(places + site.window.start, own.log_odds)
            kept = scores >= (own.threshold if threshold is None else threshold)
            firsts = places[kept] + site.offset
            starts, _ = strand.spans_in_layout(firsts, firsts + 2)
            sequences = layout.sequences_at(starts)
            starts = starts - layout.origins[sequences]
            parts.append(
                ScoredSites(
                    sequences,
                    starts,
                    np.full(len(starts), name),
                    scores[kept],
                    np.full(len(starts), mark),
                )
            )
    found = joined(parts)
    return rows_of(found, np.lexsort((found.starts, found.sequences)))


def write_sites(parts: Iterable[ScoredSites], stream: TextIO) -> int:
    """As BED, scored by 100 times the log-odds that the last column has. Returns their number."""
    from strandwise.formats.tables.writing import write_columns  # slow to import

    count = 0
    for sequences, starts, sites, scores, strands in parts:
        shades = np.clip(100 * scores, 0, MAX_BED_SCORE).round().astype(np.int64)
        columns = sequences.tolist(), starts, starts + 2, sites, shades, strands, scores
        write_columns(dict(zip("abcdefg", columns, strict=True)), stream, header=False, decimals=3)
        count += len(starts)
    return count
