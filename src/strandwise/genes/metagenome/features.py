"""What is known of a candidate gene, in terms that mean the same in any species."""

import functools
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, Singles

from ..chains import rows_of
from ..genetic_codes import BACTERIAL, CODONS, amino_acids
from ..prokaryote.frames import NO_START, Orfs, codon_sums, reading_frames, stop_groups
from ..prokaryote.starts import word_odds
from ..strands import Strand
from .codon_pairs import (
    ACIDS,
    ARCHAEA,
    GC_SCALED,
    N_PAIRS,
    N_TRACKS,
    OVERALL,
    SHADOWS,
    STAND_INS,
    UNIT,
    pair_words,
)

N_CHEAP, N_FEATURES, N_TALLIES = 48, 158, 19
MAX_CODONS = 1500  # longer genes are too rare to learn from, and look like these
_BEFORE, _FIRST, _AFTER = 60, 45, 90  # bases that are scored apart, at a gene's ends
_WINDOW = range(-33, 15)  # about the start codon
# Its parts whose bases are counted. The first of those is where archaea have a TATA box.
_ZONES = [*pairwise((-33, -21, -14, -6, -3, -2, -1, 0)), *pairwise((3, 4, 5, 6, 15))]
# Ribosome binding sites and promoters, and the bases between them and the start codon.
_MOTIFS = (
    ("AGGAGG", range(2, 6)),
    ("AGGAGG", range(6, 10)),
    ("AGGAGG", range(10, 16)),
    ("TAAGGA", range(6, 12)),
    ("GAGGTG", range(3, 9)),
    ("TATAAT", range(4, 10)),
    ("TTTATA", range(20, 33)),
)
_COUNTED = ("TGA",), ("TAG",), ("TGG",), ("CAA", "CAG")  # they tell the genetic code
SIGNAL_VARIANCES = np.repeat(
    [0.2, 3, *(0.4 * (high - low) for low, high in _ZONES)],
    [NO_START, len(_MOTIFS), *[4] * len(_ZONES)],
).astype(np.float32)
SIGNAL_GROUPS = [0, NO_START, NO_START + len(_MOTIFS)]  # where codons, motifs and bases begin
TELLING_SIGNALS = [0, 4, 9]  # of a species: ATG, a ribosome site and a TATA box
_EACH_CODON = np.eye(256, 64, dtype=np.int16)
_ONE_HOT = np.eye(6, 4, dtype=np.float32)


class OrfEvidence(NamedTuple):
    """Candidates of one strand, in the order of `reading_frames`."""

    orfs: Orfs
    features: Singles  # (features, candidates)


class FullEvidence(NamedTuple):
    """A row for each candidate."""

    features: Singles
    tallies: Singles  # what it adds to its sequence's, from which the genetic code is chosen
    codons: Singles  # counts
    signals: Singles  # its start codon, the motifs before that, and the bases about it


@functools.cache
def _composition() -> Singles:
    """By codon: its amino acid, its first and third bases, and what it is counted as."""
    acids, table = dict(zip(CODONS, amino_acids(BACTERIAL), strict=True)), np.zeros((64, 30), "f4")
    for row, codon in zip(table, CODONS, strict=True):
        row[:20] = [acid == acids[STAND_INS.get(codon, codon)] for acid in "ACDEFGHIKLMNPQRSTVWY"]
        row[20:26] = [base == letter for letter in codon[::2] for base in "ACG"]
        row[26:30] = [codon in counted for counted in _COUNTED]
    return table


@functools.cache
def _motif_tables() -> list[Any]:
    return [
        np.tile(word_odds(seed, np.full(4, 0.25)) - 1, (len(spacers), 1)).astype(np.float32)
        for seed, spacers in _MOTIFS
    ]


@functools.cache
def _zone_sums() -> Singles:
    inside = [[low <= offset < high for offset in _WINDOW] for low, high in _ZONES]
    return np.asarray(np.kron(inside, np.eye(4)), np.float32)


def squashed(log_odds: Singles) -> Singles:
    return np.asarray(np.arcsinh(log_odds * np.float32(0.25)))


class StrandEvidence:
    """Cheap features are for every plausible candidate, and the rest for those they favour."""

    def __init__(self, strand: Strand, classes: Integers, table: Integers, code: int) -> None:
        self.strand, self._table, self._code = strand, table, code
        self._words = pair_words(strand, classes, code)

    def _tracks(self, firsts: Integers, lasts: Integers) -> Singles:
        return codon_sums(self._words, self._table, firsts, lasts, UNIT).T[:N_TRACKS].copy()

    def _stops(self, orfs: Orfs) -> list[Floats]:
        codons = self.strand.codons[orfs.ends - 3]
        return [orfs.stopped & (codons == CODONS.index(stop)) for stop in ("TGA", "TAG")]

    def cheap(self) -> OrfEvidence:
        orfs = reading_frames(self.strand, self._code)
        tracks = self._tracks(orfs.coding_starts, orfs.coding_ends)
        codons = (orfs.coding_ends - orfs.coding_starts).astype(np.float32) / 3
        coding = tracks[: ARCHAEA + 1].max(axis=0)
        lead = coding - np.maximum(tracks[SHADOWS].max(axis=0), 0)
        firsts, groups = stop_groups(orfs)
        best = np.maximum.reduceat(coding, firsts)[groups]
        # Amino acids vouch for a gene whose choice among synonyms is unusual.
        acids = np.minimum(tracks[ACIDS], tracks[ACIDS + 1] + 2) - 1
        plausible = np.maximum(np.minimum(coding, lead + 4), acids) > -4.5 - 0.03 * codons
        kept = np.flatnonzero(plausible & (coding > best - 30))
        longest = np.append(firsts[1:], len(groups))[groups[kept]] - 1
        others = [
            squashed(2 * (coding[longest] - coding[kept])),
            squashed(2 * (best - coding)[kept]),
            squashed(best[kept]),
            squashed(lead[kept]),
            np.log1p(longest - kept, dtype=np.float32),
            np.log1p(codons[longest] - codons[kept]),
            orfs.kinds[longest] == NO_START,
        ]
        orfs, tracks, codons = rows_of(orfs, kept), tracks.take(kept, axis=1), codons[kept]
        low, high = self.strand.bounds(orfs.starts)
        gc, capped = (
            GC_SCALED[self._words[orfs.ends - 1] // N_PAIRS],
            np.minimum(codons, MAX_CODONS),
        )
        others += [np.log(capped), np.sqrt(capped), 30 / codons, gc, gc * gc]
        others += [orfs.kinds == kind for kind in range(NO_START + 1)]
        others += [orfs.stopped, ~orfs.stopped & (orfs.kinds == NO_START), *self._stops(orfs)]
        for margin in (orfs.starts - low, high - orfs.ends):
            others.append(np.log(np.minimum(margin, 200) + 3, dtype=np.float32))
        rates, contrasts = tracks * (np.sqrt(capped) / codons), tracks[0] - tracks[[1, 2, 3, 5]]
        parts = squashed(tracks), rates, squashed(contrasts), np.array(others, np.float32)
        return OrfEvidence(orfs, np.concatenate(parts))

    def whole(self, cheap: OrfEvidence) -> FullEvidence:
        (orfs, known), strand = cheap, self.strand
        starts, ends, firsts = orfs.starts, orfs.ends, orfs.coding_starts
        spans = (starts - _BEFORE, starts), (firsts, firsts + _FIRST), (ends, ends + _AFTER)
        flanks = [squashed(self._tracks(*span)) for span in spans]
        usage = codon_sums(np.roll(strand.codons, 2), _EACH_CODON, firsts, orfs.coding_ends, 1)
        counts, codons = (
            _composition().T @ usage.T,
            (orfs.coding_ends - firsts).astype(np.float32) / 3,
        )
        motifs = [
            np.log(strand.window_sums(starts - spacers.stop, table) / len(spacers) + 1)
            for (_, spacers), table in zip(_MOTIFS, _motif_tables(), strict=True)
        ]
        bases = np.lib.stride_tricks.sliding_window_view(strand.bases, len(_WINDOW))
        one_hot = _ONE_HOT.take(bases[starts + _WINDOW.start], axis=0).reshape(-1, 4 * len(_WINDOW))
        signals = np.concatenate([motifs, _zone_sums() @ one_hot.T], dtype=np.float32)
        signals *= orfs.kinds != NO_START
        parts: list[Any] = [known, *flanks, counts[:26] / (codons + 10), signals]
        totals = np.sinh(known[[0, ACIDS, OVERALL]]) * 0.4
        before, after = (np.maximum(flank[OVERALL], 0) for flank in flanks[::2])
        tallies = [np.ones(len(starts)), codons / 100, *totals, *counts[26:30], before, after]
        tallies += [orfs.stopped, orfs.kinds == NO_START, orfs.complete, (codons < 100)]
        tallies += [stop * weight for stop in self._stops(orfs) for weight in (1, after)]
        features = np.concatenate(parts, dtype=np.float32)
        signals = np.hstack([_ONE_HOT[orfs.kinds, :NO_START], signals.T])
        return FullEvidence(features.T, np.array(tallies, np.float32).T, usage, signals)
