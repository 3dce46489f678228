"""The distinct columns of an alignment, so that each is computed once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.alignments import UNKNOWN, Alignment, Codes

_CELLS_AT_ONCE = 2**24
_DIGITS = 27  # of base 5, in 63 bits


class Patterns(NamedTuple):
    codes: Codes  # (species, patterns); a gap is unknown
    counts: Floats

    @property
    def base_counts(self) -> Floats:
        rows = [np.bincount(row, self.counts, UNKNOWN + 1)[:UNKNOWN] for row in self.codes]
        return np.asarray(np.sum(rows, axis=0))


def distinct_columns(codes: Codes) -> tuple[Integers, Integers]:
    """One column of each kind, and the kind of every column. The codes are at most UNKNOWN."""
    keys, room = np.zeros(codes.shape[1], np.int64), _DIGITS
    for row in codes:
        if room == 0:  # numbering the kinds so far makes room for more rows
            keys, room = np.unique(keys, return_inverse=True)[1], _DIGITS // 2
        keys *= UNKNOWN + 1
        keys += row
        room -= 1
    distinct, kinds = np.unique(keys, return_inverse=True)
    examples = np.empty(len(distinct), np.int64)
    examples[kinds] = np.arange(len(kinds))
    return examples, kinds


def _merged(parts: Sequence[Patterns]) -> Patterns:
    codes, counts = (np.concatenate(column, axis=-1) for column in zip(*parts, strict=True))
    examples, kinds = distinct_columns(codes)
    return Patterns(codes.take(examples, axis=1), np.bincount(kinds, counts).astype(np.float64))


def _pieces(alignment: Alignment, species: Sequence[str]) -> Iterator[Patterns]:
    step = _CELLS_AT_ONCE // len(species)
    for block in alignment:
        rows = block.rows(species)
        for start in range(0, rows.shape[1], step):
            codes = np.minimum(rows[:, start : start + step], UNKNOWN)
            yield Patterns(codes, np.ones(codes.shape[1]))


def patterns_of(alignment: Alignment, species: Sequence[str]) -> Patterns:
    parts, waiting = [Patterns(np.empty((len(species), 0), np.uint8), np.empty(0))], 0
    for piece in _pieces(alignment, species):
        parts.append(piece)
        waiting += piece.codes.size
        if waiting >= max(_CELLS_AT_ONCE // 2, parts[0].codes.size):
            parts, waiting = [_merged(parts)], 0
    return _merged(parts)
