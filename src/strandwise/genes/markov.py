"""Markov chains of DNA from counts of words, as tables that score a word's last bases."""

from typing import Any

import numpy as np

from strandwise.arrays import Floats, Integers

ORDER = 5


def conditionals(counts: Any, strength: float, prior: Floats | None = None) -> Floats:
    """log P(last base | those before), from counts of 4, 16, 64... words.

    Each context has `strength` pseudocounts, spread as in `prior` (logarithms too) or else as the
    next lower order says. So rare contexts fall back smoothly (Salzberg et al. 1998).
    """
    rows = counts.reshape(-1, 4)
    if prior is None:
        prior = np.full(4, np.log(0.25))
        if len(rows) > 1:
            prior = np.tile(conditionals(counts.reshape(4, -1).sum(axis=0), strength), 4)
        else:
            strength = 4.0
    expected = np.exp(prior).reshape(-1, 4)
    smoothed = rows + strength * expected / expected.sum(axis=1, keepdims=True)
    return np.asarray(np.log(smoothed / smoothed.sum(axis=1, keepdims=True)).ravel())


def endings(counts: Floats, order: int, dropped: int = 0) -> Floats:
    """Counts of words' last order + 1 bases, once `dropped` are taken off their ends."""
    return np.asarray(counts.reshape(-1, 4 ** (order + 1), 4**dropped).sum(axis=(0, 2)))


def periodic(
    counts: Floats, strength: float, prior: Any = (None,) * 3, order: int = ORDER
) -> Floats:
    """A chain for each position of a codon, from counts of the words that end with a codon."""
    by_position = (endings(counts, order, 2 - position) for position in range(3))
    return np.array(list(map(conditionals, by_position, [strength] * 3, prior)))


def codon_scores(by_position: Floats) -> Floats:
    """For each word that ends with a codon, the sum of three positions' tables."""
    scores = np.zeros(4 ** (ORDER + 3))
    for position, table in enumerate(by_position):
        scores.reshape(-1, len(table), 4 ** (2 - position))[:] += table[:, None]
    return scores


def reverse_complements(length: int) -> Integers:
    """The index of each word's."""
    return np.arange(4**length)[::-1].reshape((4,) * length).T.ravel()


def matches(*words: str) -> Floats:
    """1 for these words, which have one length."""
    marks = np.zeros(4 ** len(words[0]))
    marks[[int(word.translate(str.maketrans("ACGT", "0123")), 4) for word in words]] = 1
    return marks


def widened(table: Floats, size: int) -> Floats:
    """The same values for longer words, on the last axis."""
    return np.tile(table, size // table.shape[-1])
