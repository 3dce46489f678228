"""What marks a true start: its codon, the bases about it, and a ribosome site or a promoter."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers

from ..kernels.orfs import START_WINDOW, start_signals
from ..kernels.scanning import NO_WORD
from ..markov import conditionals, endings, periodic
from ..stored import rounded
from ..strands import Strand
from .frames import NO_START

UPSTREAM, DOWNSTREAM = 40, START_WINDOW - 40  # bases before a start codon, and from its first
WIDTH = 6
_WORDS = 4**WIDTH
_BASES = np.arange(_WORDS)[:, None] >> 2 * np.arange(WIDTH)[::-1] & 3
# (positions, words): the index of a position, the base before and its own base
_STEPS = 16 * np.arange(WIDTH)[:, None] + (
    np.arange(_WORDS) >> 2 * np.arange(WIDTH)[::-1, None] & 15
)
_PRIOR_CODONS = np.array([0.8, 0.13, 0.07])
_EM_ITERATIONS = 6
CONTEXT = range(-20, DOWNSTREAM)
_CONTEXT_WEIGHT = 0.5  # it sees some of what the motifs and the coding chain see
_CONTEXT_STRENGTH, _MOTIF_STRENGTH = 200.0, 30.0


class MotifKind(NamedTuple):
    name: str
    seed: str
    spacers: range  # bases between the motif and the start codon


# A leaderless gene has a promoter where a ribosome binding site would be.
MOTIFS = (
    MotifKind("ribosome site", "AGGAGG", range(2, 17)),
    MotifKind("bacterial promoter", "TATAAT", range(4, 10)),
    MotifKind("archaeal promoter", "TTTATA", range(20, 33)),
)
# Each motif, with each place in a start's window where it may end.
_TERMS = np.array(
    [(i, UPSTREAM - 1 - gap) for i, kind in enumerate(MOTIFS) for gap in kind.spacers]
)


@dataclass(frozen=True, eq=False)
class StartModel:
    codons: Floats  # the log-odds of each start codon
    context: Floats  # (positions, 16): log-odds of each base given the one before
    motifs: Floats  # (motifs, words): log-odds
    placements: Floats  # (motifs, spacer lengths): the proportion of genes with each

    @property
    def proportions(self) -> Floats:
        return np.asarray(self.placements.sum(axis=1))

    def motif_odds(self, words: list[Integers]) -> list[Floats]:
        """For each motif, (starts, spacers): its part of the mixture's odds."""
        odds = np.pad(np.exp(self.motifs), ((0, 0), (0, 1)), constant_values=1.0)
        return [
            odds[index][words[index]] * self.placements[index, kind.spacers]
            for index, kind in enumerate(MOTIFS)
        ]

    def scores(self, strand: Strand, starts: Integers, kinds: Integers) -> Floats:
        firsts, sums = starts - UPSTREAM, np.empty((2, len(starts)))
        if len(firsts) and (firsts.min() < 0 or firsts.max() + START_WINDOW > len(strand)):
            raise IndexError("a window reaches past the strand")
        # A word with unknown bases has odds of 1, so what is summed is their excess.
        tables = self.context, np.expm1(self.motifs)
        contexts, motifs = (np.pad(one, ((0, 0), (0, 1))).astype(np.float32) for one in tables)
        weights = self.placements[_TERMS[:, 0], UPSTREAM - 1 - _TERMS[:, 1]]
        start_signals(strand.words, firsts, contexts, motifs, _TERMS, weights.astype("f4"), sums)
        context, mixture = sums[0], sums[1] + weights.sum() + max(1 - self.proportions.sum(), 0.0)
        codons = np.append(self.codons, 0.0)[kinds]
        return np.asarray(codons + context + np.log(np.maximum(mixture, 1e-3)))

    def consensus(self, motif: int) -> str:
        return "".join("ACGT"[base] for base in _BASES[self.motifs[motif].argmax()])


class StartExamples(NamedTuple):
    words: Integers  # (starts, UPSTREAM + DOWNSTREAM)
    kinds: Integers
    weights: Floats


def _motif_words(words: Integers, kind: MotifKind) -> Integers:
    placed = words[:, UPSTREAM - 1 - np.array(kind.spacers)]
    return np.asarray(np.where(placed == NO_WORD, _WORDS, placed & (_WORDS - 1)))


def _fitted_motif(counts: Any, composition: Floats) -> Floats:
    """Each motif-sized word's log-probability, under a first-order chain for each position."""
    pairs = np.bincount(_STEPS.ravel(), np.tile(counts, WIDTH), WIDTH * 16).reshape(WIDTH, 4, 4)
    singles = pairs.sum(axis=1, keepdims=True) + 8 * composition
    pairs[0] = 0  # nothing comes before the first base
    prior = np.log(np.tile(singles, (1, 4, 1)))
    return np.asarray(conditionals(pairs, _MOTIF_STRENGTH, prior)[_STEPS].sum(axis=0))


def word_odds(motif: str, composition: Floats) -> Floats:
    """Of each word, if its bases follow a motif's rather more often than not."""
    matches = ["ACGT".index(base) for base in motif] == _BASES
    return np.asarray((0.45 + 0.55 * matches / composition[_BASES]).prod(axis=1))


def seeded(composition: Floats) -> StartModel:
    """The textbook motifs, from which training sets out."""
    motifs, placements = [], np.zeros((len(MOTIFS), UPSTREAM))
    for index, kind in enumerate(MOTIFS):
        motifs.append(np.log(word_odds(kind.seed, composition)))
        placements[index, kind.spacers] = (0.5 if index == 0 else 0.1) / len(kind.spacers)
    codons = np.log(64 * _PRIOR_CODONS)
    return StartModel(codons, np.zeros((len(CONTEXT), 16)), np.array(motifs), placements)


def _context(examples: StartExamples, noncoding: Floats, codons: Floats) -> Floats:
    context = np.zeros((len(CONTEXT), 16))
    around = [*periodic(codons, 10, order=1), conditionals(endings(noncoding, 1), 10)]
    for row, offset in zip(context, CONTEXT, strict=True):
        if not 0 <= offset < 3:
            words = examples.words[:, UPSTREAM + offset]
            background = around[offset % 3 if offset > 0 else 3]
            counts = np.bincount(words & 15, examples.weights * (words != NO_WORD), 16)
            row[:] = conditionals(counts, _CONTEXT_STRENGTH, background) - background
    return context * _CONTEXT_WEIGHT


def fitted(
    previous: StartModel, examples: StartExamples, noncoding: Floats, codons: Floats
) -> StartModel:
    """By EM, from likely starts, and from counts of the words between genes and in them."""
    words, kinds, weights = examples
    composition = (endings(noncoding, 0) + 1) / (noncoding.sum() + 4)
    background = endings(noncoding, WIDTH - 1) + 20 * _WORDS * composition[_BASES].prod(axis=1)
    background = np.log(background / background.sum())
    used = np.bincount(kinds, weights, NO_START) + 10 * _PRIOR_CODONS
    fixed = np.log(64 * used / used.sum()), rounded(_context(examples, noncoding, codons))
    model, motif_words = previous, [_motif_words(words, kind) for kind in MOTIFS]
    for _ in range(_EM_ITERATIONS):
        odds = model.motif_odds(motif_words)
        scale = weights / (1 - model.proportions.sum() + sum(part.sum(axis=1) for part in odds))
        motifs, placements = [], np.zeros_like(model.placements)
        for index, kind in enumerate(MOTIFS):
            posteriors = odds[index] * scale[:, None]
            counts = np.bincount(motif_words[index].ravel(), posteriors.ravel(), _WORDS + 1)[:-1]
            motifs.append(_fitted_motif(counts, composition) - background)
            placements[index, kind.spacers] = (posteriors.sum(axis=0) + 0.2) / (weights.sum() + 20)
        model = StartModel(*fixed, rounded(motifs), placements)
    return model
