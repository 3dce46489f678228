"""Sequences laid end to end and cut into pieces, each strand of which is read forwards."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers, Singles, true_run_bounds
from strandwise.data.sequences import SequenceRecord
from strandwise.parallel import ordered_map

from .genetic_codes import codon_marks
from .kernels import scanning
from .kernels.scanning import GAP, GAP_CODON, NO_WORD, SUMMED_TRACKS, UNIT, UNKNOWN

Found = TypeVar("Found")

SPACER = 128  # unknown bases round each sequence: more than a signal's window reaches
_BASES = bytes(
    {"A": 0, "C": 1, "G": 2, "T": 3, "U": 3}.get(chr(byte).upper(), UNKNOWN) for byte in range(256)
)
_COMPLEMENTS = bytes([3, 2, 1, 0, *range(4, 256)])


def word_table(*tracks: Any) -> Integers:
    """(words, tracks) in fixed point, from each track's values for the last 1, 2, 3... bases."""
    table = np.zeros((NO_WORD + 1, len(tracks)), np.int32)
    for column, values in zip(table.T, tracks, strict=True):
        column[:-1] = np.tile(np.rint(np.multiply(values, UNIT)), NO_WORD // len(values))
    return table


class WordSums:
    """Running sums of a word table. Whole numbers, so a span's does not depend on where it lies."""

    def __init__(self, sums: Integers) -> None:
        self.sums = sums

    def between(self, firsts: Integers, lasts: Integers) -> Singles:
        """(tracks, spans), of the words that end at first + stride, first + 2 stride... last."""
        # The sums may have wrapped round, and their differences wrap back.
        differences = self.sums[lasts] - self.sums[firsts]
        return np.asarray(np.multiply(differences.T, 1 / UNIT, dtype=np.float32, order="C"))


class LayoutPiece(NamedTuple):
    """A stretch of a layout, and the bases on either side that are read with it."""

    start: int
    end: int
    margin: int
    downstream: int | None = None  # the margin past a strand's 3' end, if it is less


class GenomeLayout:
    """Two unknown bases in a row are a gap, as is the space between sequences."""

    def __init__(self, records: Sequence[SequenceRecord]) -> None:
        self.lengths = np.array([len(record.letters) for record in records], np.int64)
        self.origins = np.cumsum(self.lengths + SPACER) - self.lengths
        self.letters = (b"N" * SPACER).join([b"", *(record.letters for record in records), b""])

    def pieces(self, size: int, margin: int, downstream: int | None = None) -> list[LayoutPiece]:
        count = -(-len(self.letters) // size)
        bounds = np.linspace(0, len(self.letters), count + 1).astype(np.int64).tolist()
        return [
            LayoutPiece(start, end, margin, downstream) for start, end in itertools.pairwise(bounds)
        ]

    def strands(self, size: int, margin: int, downstream: int | None = None) -> Iterator["Strand"]:
        return (
            Strand(self, piece, sign)
            for piece in self.pieces(size, margin, downstream)
            for sign in (1, -1)
        )

    def map_strands(
        self, work: Callable[["Strand"], Found], size: int, margin: int, threads: int | None
    ) -> Iterator[Found]:
        jobs = list(itertools.product(self.pieces(size, margin), (1, -1)))
        return ordered_map(lambda job: work(Strand(self, *job)), jobs, threads)

    def sequences_at(self, places: Integers) -> Integers:
        return np.searchsorted(self.origins, places, side="right") - 1


class Strand:
    """Positions count from the strand's 5' end. They lie between bases, like slices."""

    def __init__(self, layout: GenomeLayout, piece: LayoutPiece, sign: int) -> None:
        self.layout, self.sign, self._piece = layout, sign, piece
        left, right = (piece.margin, piece.downstream or piece.margin)[::sign]
        self._low = max(piece.start - left, 0)
        self._high = min(piece.end + right, len(layout.letters))
        text = layout.letters[self._low : self._high]
        self.letters = np.frombuffer(text, np.uint8)[::sign]
        text = text.translate(_BASES)
        text = text if sign > 0 else text[::-1].translate(_COMPLEMENTS)
        self.bases = np.frombuffer(bytearray(text), np.uint8)
        unknown = self.bases == UNKNOWN
        pairs = np.flatnonzero(unknown[1:] & unknown[:-1])
        self.bases[pairs] = self.bases[pairs + 1] = GAP
        self.words = np.empty(len(text), np.int32)
        self.codons = np.full(len(text), GAP_CODON, np.uint8)
        scanning.encode(self.bases, self.words, self.codons)
        self.codons[-3:] = GAP_CODON  # so that every frame ends

    def __len__(self) -> int:
        return len(self.words)

    def to_layout(self, places: Integers) -> Integers:
        return self._low + places if self.sign > 0 else self._high - places

    def from_layout(self, places: Integers) -> Integers:
        return places - self._low if self.sign > 0 else self._high - places

    def spans_in_layout(self, starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
        left, right = (starts, ends)[:: self.sign]
        return self.to_layout(left), self.to_layout(right)

    def spans_from_layout(self, starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
        left, right = (starts, ends)[:: self.sign]
        return self.from_layout(left), self.from_layout(right)

    def in_piece(self, places: Integers) -> Booleans:
        """Whether they are in the piece itself, and not its margins."""
        places = self.to_layout(places)
        return (places >= self._piece.start) & (places < self._piece.end)

    def bounds(self, places: Integers) -> tuple[Integers, Integers]:
        """Of the sequence that each lies in, as far as this strand reaches."""
        sequences = self.layout.sequences_at(self.to_layout(places))
        origins = self.layout.origins[sequences]
        low, high = self.spans_from_layout(origins, origins + self.layout.lengths[sequences])
        return np.maximum(low, 0), np.minimum(high, len(self))

    def codon_places(self, codons: list[str]) -> Integers:
        """Where one of them starts."""
        places = np.empty(len(self) + 1, np.int64)
        return places[: scanning.find_codons(self.codons, codon_marks(codons), places)]

    def masked_sums(self) -> Integers:
        """How many bases before each place are in lower case."""
        sums = np.zeros(len(self) + 1, np.int32)
        if (lower := self.letters[:: self.sign] >= ord("a")).any():
            np.cumsum(lower[:: self.sign], dtype=np.int32, out=sums[1:])
        return sums

    def contig_ends(self, min_gap: int) -> tuple[Integers, Integers]:
        """The 5' and 3' ends of what lies between gaps, with room for a window on both sides."""
        starts, ends = true_run_bounds(self.bases == GAP)
        long = ends - starts >= min_gap
        inside = [at[long & (at >= SPACER) & (at <= len(self) - SPACER)] for at in (ends, starts)]
        return inside[0], inside[1]

    def places_of(self, codons: list[str], offset: int) -> Integers:
        """Those with one of the codons `offset` bases on, and room for a window on both sides."""
        found = self.codon_places(codons) - offset
        return found[slice(*np.searchsorted(found, [SPACER, len(self) - SPACER + 1]))]

    def running_sums(self, table: Integers, stride: int = 1) -> WordSums:
        assert len(table) == NO_WORD + 1
        width = table.shape[1]
        rows = (
            np.pad(table, ((0, 0), (0, SUMMED_TRACKS - width))) if width < SUMMED_TRACKS else table
        )
        assert rows.shape[1] == SUMMED_TRACKS
        sums = np.empty((len(self) + 1, SUMMED_TRACKS), np.int32)
        sums[:stride] = 0
        scanning.running_sums(self.words, np.ascontiguousarray(rows, np.int32), stride, sums)
        return WordSums(sums[:, :width])

    def word_counts(self, starts: Any, ends: Any, weights: Any = 1.0, stride: int = 1) -> Floats:
        """Of the words that `running_sums` would add, in spans that may reach past the strand."""
        starts = np.where(starts < 0, starts % stride, starts).astype(np.int64)
        ends = np.minimum(ends, len(self)).astype(np.int64)
        assert starts.shape == ends.shape
        counts = np.zeros(NO_WORD + 1)
        weights = np.broadcast_to(weights, starts.shape).astype(np.float64)
        scanning.count_words(self.words, starts, ends, weights, stride, counts)
        return counts[:NO_WORD]

    def _check_windows(self, firsts: Integers, width: int) -> None:
        if len(firsts) and (firsts.min() < 0 or firsts.max() + width > len(self)):
            raise IndexError("a window reaches past the strand")

    def window_sums(self, firsts: Integers, table: Floats) -> Floats:
        """Row i of `table` scores the bases that end with base `first + i`."""
        self._check_windows(firsts, len(table))
        sums = np.empty(len(firsts))
        singles = np.ascontiguousarray(table, np.float32)
        scanning.window_sums(self.words, np.array(firsts, np.int64), singles, sums)
        return sums

    def windows(self, firsts: Integers, width: int) -> Integers:
        """The words that `window_sums` would score, as (sites, width)."""
        self._check_windows(firsts, width)
        return np.lib.stride_tricks.sliding_window_view(self.words, width)[firsts]
