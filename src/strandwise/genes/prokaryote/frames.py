"""Open reading frames (ORFs): every stretch from a start codon to the next stop in its frame."""

import functools
from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Integers, Singles

from ..chains import rows_of
from ..genetic_codes import CODONS, codon_marks, stop_codons
from ..kernels import orfs
from ..kernels.scanning import GAP_CODON
from ..strands import SPACER, Strand

START_CODONS = ["ATG", "GTG", "TTG"]
NO_START = orfs.NO_START
MIN_LENGTH, MIN_PARTIAL_LENGTH = 90, 60  # bases, with the stop codon
PIECE, MAX_LENGTH = 4_000_000, 300_000


class Orfs(NamedTuple):
    """One that runs into a gap or off a sequence is partial there, and has whole codons only."""

    starts: Integers
    ends: Integers
    kinds: Integers  # of start codon
    stopped: Booleans

    @property
    def coding_starts(self) -> Integers:
        return np.asarray(self.starts + 3 * (self.kinds != NO_START))

    @property
    def coding_ends(self) -> Integers:
        return self.ends - 3 * self.stopped

    @property
    def complete(self) -> Booleans:
        return np.asarray(self.stopped & (self.kinds != NO_START))


@functools.cache
def _roles(code: int) -> Integers:
    roles = np.full(256, orfs.SENSE, np.int8)
    roles[[CODONS.index(codon) for codon in START_CODONS]] = range(NO_START)
    roles[codon_marks(stop_codons(code))] = orfs.STOP
    roles[GAP_CODON] = orfs.BREAK
    return roles


def reading_frames(strand: Strand, code: int) -> Orfs:
    """Those that share a stop are together, the shortest first."""
    room = len(strand)  # no place has two starts
    found = Orfs(*(np.empty(room, kind) for kind in (np.int64, np.int64, np.int8, bool)))
    limits = MIN_LENGTH, MIN_PARTIAL_LENGTH, MAX_LENGTH - SPACER
    found = rows_of(found, slice(orfs.list_orfs(strand.codons, _roles(code), limits, *found)))
    return rows_of(found, (found.starts >= SPACER) & strand.in_piece(found.ends))


def stop_groups(frames: Orfs) -> tuple[Integers, Integers]:
    """The first of each run of frames that share a stop, and each frame's run."""
    is_first = np.diff(2 * frames.ends + frames.stopped, prepend=-1) != 0
    return np.flatnonzero(is_first), np.cumsum(is_first) - 1


def best_by_stop(frames: Orfs, scores: Any) -> Any:
    """For each frame, the best score of those that share its stop."""
    firsts, groups = stop_groups(frames)
    return np.maximum.reduceat(scores, firsts)[groups]


def codon_sums(
    words: Integers, table: Integers, firsts: Integers, lasts: Integers, unit: int
) -> Singles:
    """(spans, tracks): the sums of `table`'s rows for the words that end the spans' codons.

    It is quickest with spans in the order of `reading_frames`. Every word must have a row, and
    `unit` in the table stands for 1.
    """
    if len(firsts) and (firsts.min() < 0 or lasts.max() > len(words)):
        raise IndexError("a span reaches past the strand")
    assert table.shape[1] in orfs.TRACK_COUNTS and table.flags.c_contiguous
    sums = np.empty((len(firsts), table.shape[1]), np.float32)
    orfs.codon_sums(words, table, firsts, lasts, 1 / unit, sums)
    return sums
