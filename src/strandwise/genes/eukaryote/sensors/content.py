"""Markov chains of coding and of noncoding DNA, in three classes of GC content."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers

from ...kernels.exons import GC_REACH
from ...kernels.scanning import NO_WORD, UNIT
from ...kernels.tracks import HEXAMERS, N_TRACKS
from ...markov import (
    ORDER,
    codon_scores,
    conditionals,
    endings,
    matches,
    periodic,
    reverse_complements,
    widened,
)
from ...stored import rounded
from ...strands import Strand, WordSums, word_table

N_CLASSES, REGION_ORDER = 3, 4
TRACKS = (
    *("known", "gc", "cpg", "atg", "poly_a", "intron", "upstream", "downstream"),
    *("anti_intron", "anti_upstream", "anti_downstream", "branch"),
)
_STRENGTH, _CLASS_STRENGTH, _REPEAT_STRENGTH = 100.0, 150.0, 300.0
COMPOSITION = [1, 1, 1, 1], [0, 1, 1, 0]  # the first two tracks


def surrounding_gc(strand: Strand, sums: WordSums, starts: Integers, ends: Integers) -> Floats:
    low, high = strand.bounds(starts)
    low, high = np.maximum(starts - GC_REACH, low), np.minimum(ends + GC_REACH, high)
    known, gc, *_ = sums.between(low, high)
    return np.asarray((gc + 1) / (known + 2))


def class_weights(gc: Floats, centres: Floats) -> Floats:
    """(classes, exons). Between two classes' centres an exon takes some of each."""
    return np.array([np.interp(gc, centres, row) for row in np.eye(N_CLASSES)])


class WordCounts(NamedTuple):
    coding: Floats  # (classes, words that end with a codon)
    noncoding: Floats  # (classes, words), of both strands
    intronic: Floats  # of the transcribed strand, as are the rest
    upstream: Floats  # before start codons
    downstream: Floats  # after stop codons
    branch: Floats  # near introns' 3' ends


@dataclass(frozen=True, eq=False)
class ContentModel:
    """All are log-odds, by the last bases of a word."""

    centres: Floats  # each class's GC content
    coding: Floats  # (classes, codon positions, 4096), against noncoding DNA of the class
    codons: Floats  # (codon positions, 64): the same at second order, which is less noisy
    repeats: Floats  # seventh order against third, in noncoding DNA: high in common repeats
    skew: Floats  # an intron's sense strand against the other
    # Introns, upstream and downstream against noncoding DNA, and last branch points against introns
    regions: Floats

    @classmethod
    def fitted(cls, counts: WordCounts, centres: Floats) -> "ContentModel":
        codons, noncoding = counts.coding.sum(axis=0), counts.noncoding.sum(axis=0)
        pooled = periodic(codons, _STRENGTH)
        background = conditionals(endings(noncoding, ORDER), _STRENGTH)
        coding = [
            periodic(in_class, _CLASS_STRENGTH, pooled + _shift(in_class, codons))
            - conditionals(endings(around, ORDER), _CLASS_STRENGTH, background)
            for in_class, around in zip(counts.coding, counts.noncoding, strict=True)
        ]
        second = conditionals(endings(noncoding, 2), _STRENGTH)
        plain = periodic(codons, _STRENGTH, order=2) - second
        third = widened(conditionals(endings(noncoding, 3), _STRENGTH), NO_WORD)
        sense = endings(counts.intronic, 2)
        skew = conditionals(sense, 1000) - conditionals(sense[reverse_complements(3)], 1000)
        repeats = conditionals(noncoding, _REPEAT_STRENGTH, third) - third
        fourth = conditionals(endings(noncoding, REGION_ORDER), _STRENGTH)
        regions = [_against(one, noncoding, fourth) for one in counts[2:5]]
        branch, inner = (_pentamers(one) for one in (counts.branch, counts.intronic))
        regions.append(branch - inner)
        return cls(centres, rounded(coding), plain, rounded(repeats, 2), skew, rounded(regions))

    @functools.cached_property
    def codon_table(self) -> Integers:
        """The classes', the low order's, the middle class's for the other strand, and spares."""
        scores = [codon_scores(table) for table in (*self.coding, self.codons)]
        return word_table(*scores, scores[1][reverse_complements(8)], *[[0]] * 3)

    @functools.cached_property
    def base_table(self) -> Integers:
        signals = matches("CG"), matches("TATAAA", "TATATA"), matches("AATAAA", "ATTAAA")
        return word_table(*COMPOSITION, *signals, self.repeats, self.skew, [0])

    @functools.cached_property
    def track_table(self) -> Floats:
        """(hexamers, TRACKS), in multiples of a power of two, whose sums are exact."""
        chains, odds = self.regions[:3], np.exp(np.minimum(self.regions[3], 5))
        motifs = matches("CG"), matches("ATG"), matches("AATAAA", "ATTAAA")
        mirrored = chains[:, reverse_complements(REGION_ORDER + 1)]
        tracks = [*COMPOSITION, *motifs, *chains, *mirrored, odds]
        table = np.zeros((HEXAMERS, N_TRACKS))
        table[:, : len(TRACKS)] = np.transpose([widened(np.array(t), HEXAMERS) for t in tracks])
        return np.asarray(np.rint(table * UNIT) / UNIT)


def _against(counts: Floats, noncoding: Floats, background: Floats) -> Floats:
    """Rare contexts are assumed to differ from noncoding DNA as the first order does."""
    ours, theirs = (conditionals(endings(one, 1), _STRENGTH) for one in (counts, noncoding))
    prior = background + widened(ours - theirs, len(background))
    return conditionals(endings(counts, REGION_ORDER), _REPEAT_STRENGTH, prior) - background


def _pentamers(counts: Floats) -> Floats:
    smoothed = endings(counts, REGION_ORDER) + 2
    return np.asarray(np.log(smoothed / smoothed.sum()))


def _shift(in_class: Floats, pooled: Floats) -> Floats:
    """How a class's codons differ from all, which its rare contexts are assumed to follow."""
    shift = periodic(in_class, _STRENGTH, order=2) - periodic(pooled, _STRENGTH, order=2)
    return widened(shift, 4 ** (ORDER + 1))
