"""What alignments and repeat masks add to an exon's score, in natural logarithms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.genes import Hint
from strandwise.data.intervals import Intervals

from ..chains import rows_of
from ..strands import GenomeLayout, Strand

BOUNDARY = 2.0  # for each end that an alignment shares
EXACT = 7.0  # more, if one aligned stretch has both
COVERED = 2.0  # times the overlap's fraction of the exon or of the aligned stretch
MASKED = -0.1  # for each soft-masked base
EXON, PART, INTRON = range(3)
_KINDS = {"exon": EXON, "part": PART, "intron": INTRON}


class PlacedHints(NamedTuple):
    """Hints in a layout's coordinates."""

    starts: Integers
    ends: Integers
    signs: Integers  # 0 for either strand
    kinds: Integers

    @classmethod
    def of(cls, layout: GenomeLayout, hints: Sequence[Sequence[Hint]]) -> "PlacedHints":
        """From a list for each sequence."""
        rows = [
            (origin + start, origin + end, "-.+".index(strand) - 1, _KINDS[kind])
            for origin, on_sequence in zip(layout.origins.tolist(), hints, strict=False)
            for _, strand, start, end, kind, *_ in on_sequence
            if kind in _KINDS
        ]
        return cls(*np.array(rows, np.int64).reshape(-1, 4).T)


class StrandHints:
    def __init__(self, strand: Strand, placed: PlacedHints, masked: Integers | None = None) -> None:
        """`masked` says for each sequence whether its lower case marks repeats."""
        starts, ends = strand.spans_from_layout(placed.starts, placed.ends)
        near = (ends > 0) & (starts < len(strand)) & (placed.signs != -strand.sign)
        starts, ends, _, kinds = rows_of(placed._replace(starts=starts, ends=ends), near)
        self._strand, self._masked = strand, masked
        self.openings = np.append(starts[kinds == EXON], ends[kinds == INTRON])
        self.closings = np.append(ends[kinds == EXON], starts[kinds == INTRON])
        self._exact = self._keys(starts[kinds == EXON], ends[kinds == EXON])
        self._aligned = Intervals(starts[kinds != INTRON], ends[kinds != INTRON]).merged()

    @staticmethod
    def _keys(starts: Integers, ends: Integers) -> Integers:
        return starts * 2**32 + ends

    def _covered_before(self, places: Integers) -> Floats:
        starts, ends, _ = self._aligned
        totals = np.repeat(np.append(0, np.cumsum(ends - starts)), 2)[1:-1]
        return np.asarray(np.interp(places, np.column_stack([starts, ends]).ravel(), totals))

    def bonuses(self, starts: Integers, ends: Integers, stopped: Integers) -> Floats:
        bonuses = np.zeros(len(starts))
        if len(self.openings):
            bare = ends - 3 * stopped  # aligners differ on whether a stop codon is in the CDS
            bonuses += BOUNDARY * np.isin(starts, self.openings)
            bonuses += BOUNDARY * np.isin([ends, bare], self.closings).any(axis=0)
            keys = [self._keys(starts, ends), self._keys(starts, bare)]
            bonuses += EXACT * np.isin(keys, self._exact).any(axis=0)
        if len(self._aligned.starts):
            overlaps = self._covered_before(ends) - self._covered_before(starts)
            bonuses += COVERED * overlaps / np.maximum(ends - starts, 30)
        if self._masked is not None and self._masked.any():
            strand = self._strand
            lower = np.append(0, np.cumsum(strand.letters >= ord("a"), dtype=np.int32))
            counted = self._masked[strand.layout.sequences_at(strand.to_layout(starts))]
            bonuses += MASKED * (lower[ends] - lower[starts]) * counted
        return bonuses
