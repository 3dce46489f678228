"""Scoring a layout's open reading frames, and chaining them into genes."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers

from ..chains import joined, lattice_on, rows_of
from ..kernels.scanning import UNIT
from ..strands import GenomeLayout, Strand
from .frames import NO_START, Orfs, best_by_stop, codon_sums
from .model import Scoring
from .spacing import FORWARD, REVERSE, Spacing

_ATYPICAL = -3.0  # log proportion of the genes that look foreign
_STOP = 3.7  # log-odds of a stop codon in its place
_CUT_START = 4.5  # what a gene that a gap cuts has in place of a start's log-odds
_LENGTH_SHAPE = 3  # of a gamma distribution
# Scores below which a frame is no candidate, before its start is looked at and after.
_MIN_ORF_SCORE, _MIN_GENE_SCORE = -15.0, -3.0


class ScoredOrfs(NamedTuple):
    """Candidate genes, from left to right in the layout."""

    starts: Integers
    ends: Integers
    sides: Integers
    kinds: Integers
    stopped: Booleans
    scores: Floats


class GeneColumns(NamedTuple):
    """Called genes, in their sequences' coordinates."""

    sequences: Integers
    starts: Integers
    ends: Integers
    forward: Booleans
    lacks_start: Booleans
    lacks_stop: Booleans
    posteriors: Floats


def in_layout(strand: Strand, frames: Orfs, scores: Floats) -> ScoredOrfs:
    sides = np.full(len(scores), FORWARD if strand.sign > 0 else REVERSE, np.int8)
    spans = strand.spans_in_layout(frames.starts, frames.ends)
    return ScoredOrfs(*spans, sides, frames.kinds, frames.stopped, scores)


def _log_lengths(codons: Floats, mean: float) -> Floats:
    rate = _LENGTH_SHAPE / mean
    gamma = (_LENGTH_SHAPE - 1) * np.log(codons * rate) - codons * rate + math.log(rate)
    heavy_tail = -8 - codons / 1500  # giant genes exist
    return np.asarray(np.maximum(gamma - math.lgamma(_LENGTH_SHAPE), heavy_tail))


def _passing(frames: Orfs, scores: Floats, lowest: float, beam: float) -> Integers:
    floors = np.maximum(best_by_stop(frames, scores) - beam, lowest) if beam < np.inf else lowest
    return np.flatnonzero(scores > floors)


def scored_frames(
    strand: Strand, frames: Orfs, scoring: Scoring, beam: float = np.inf
) -> ScoredOrfs:
    """A start is left out if another beats it by the `beam`, before its signals count or after."""
    spans = frames.starts + 3, frames.coding_ends
    odds = codon_sums(strand.words, scoring.codon_table, *spans, UNIT).T
    scores = np.maximum(odds[0], odds[1] + _ATYPICAL, dtype=np.float64)
    lengths = _log_lengths((frames.ends - frames.starts) / 3, scoring.mean_codons)
    # Any longer gene could have been cut to a partial one's length.
    floor = -math.log(scoring.mean_codons) - 0.5
    scores += np.where(frames.complete, lengths, np.maximum(lengths, floor)) + _STOP
    kept = _passing(frames, scores, _MIN_ORF_SCORE, beam)
    frames, scores = rows_of(frames, kept), scores[kept]
    starts = scoring.starts.scores(strand, frames.starts, frames.kinds)
    scores += np.where(frames.kinds == NO_START, _CUT_START, starts)
    kept = _passing(frames, scores, _MIN_GENE_SCORE, beam)
    return in_layout(strand, rows_of(frames, kept), scores[kept])


class OrfParse:
    def __init__(self, layout: GenomeLayout, parts: Iterable[ScoredOrfs], spacing: Spacing) -> None:
        self.found = found = joined(parts)
        classes = found.sides, found.sides
        self.lattice = lattice_on(layout, found[:2], classes, spacing.links())

    def log_odds(self) -> Floats:
        """Of each sequence, against noncoding DNA."""
        return self.lattice.log_totals(self.found.scores)

    def viterbi(self) -> Integers:
        return self.lattice.viterbi(self.found.scores).chosen

    def posteriors(self) -> Floats:
        return self.lattice.posterior(self.found.scores).posteriors

    def stops(self) -> Integers:
        """Each candidate's, numbered from 0. Those that share one are together."""
        three_primes = np.where(self.found.sides == FORWARD, self.found.ends, -self.found.starts)
        return np.asarray(np.cumsum(np.diff(three_primes, prepend=0) != 0) - 1)

    def stop_posteriors(self, posteriors: Floats) -> Floats:
        """A gene's posterior is that of its stop, whichever start is right."""
        stops = self.stops()
        return np.asarray(np.minimum(np.bincount(stops, posteriors)[stops], 1.0))

    def genes(self, chosen: Integers, posteriors: Floats) -> GeneColumns:
        found, places = rows_of(self.found, chosen), rows_of(self.lattice.candidates, chosen)[:3]
        ends = found.kinds == NO_START, ~found.stopped
        return GeneColumns(*places, found.sides == FORWARD, *ends, posteriors[chosen])

    def viterbi_genes(self) -> GeneColumns:
        return self.genes(self.viterbi(), self.stop_posteriors(self.posteriors()))
