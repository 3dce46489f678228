"""How amino acids depend on those before them, in proteins and in the translation of any DNA.

It is the same for all species, and reaches further back than a chain of hexamers does.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from strandwise.arrays import Floats, Integers, Singles

from ...genetic_codes import amino_acids
from ...kernels.proteins import MAX_DISTANCE, N_SCORES, SYMBOLS, describe_proteins
from ...stored import rounded
from ...strands import Strand

_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
_SYMBOLS = bytes((_ACIDS + chr(byte)).index(chr(byte)) for byte in range(256))
PAIRS_SHAPE, TRIPLES_SHAPE = (2, MAX_DISTANCE, 20, 20), (2, 20, 20, 20)
_GROUPS = np.searchsorted([1, 4], np.arange(1, MAX_DISTANCE + 1))  # of distances that add up
_MAX_CODONS = 400  # of an exon that are read
_STRENGTH = 300.0


def _symbols(acids: str) -> Integers:
    return np.frombuffer(acids.encode().translate(_SYMBOLS), np.uint8)


def _counts(*columns: Integers) -> Floats:
    shape = (SYMBOLS,) * len(columns)
    counts = np.bincount(np.ravel_multi_index(columns, shape), minlength=np.prod(shape))
    return np.asarray(counts.reshape(shape)[(slice(-1),) * len(columns)] + 0.1)


@dataclass(frozen=True, eq=False)
class ProteinModel:
    """Both are log-odds, first in proteins and then in translated DNA."""

    pairs: Floats  # by distance, against independence
    triples: Floats  # of the last given two, against given one

    @classmethod
    def fitted(cls, proteins: Sequence[str], translations: Sequence[str]) -> "ProteinModel":
        pairs, triples = [], []
        for acids in (_symbols("*".join(group)) for group in (proteins, translations)):
            counts = np.array([_counts(acids[:-d], acids[d:]) for d in range(1, MAX_DISTANCE + 1)])
            joint = counts / counts.sum(axis=(1, 2), keepdims=True)
            pairs.append(
                np.log(joint / joint.sum(axis=1, keepdims=True) / joint.sum(axis=2, keepdims=True))
            )
            given_one = counts[0] / counts[0].sum(axis=1, keepdims=True)
            smoothed = _counts(acids[:-2], acids[1:-1], acids[2:]) + _STRENGTH * given_one
            triples.append(np.log(smoothed / smoothed.sum(axis=2, keepdims=True) / given_one))
        return cls(rounded(pairs, 2), rounded(triples, 2))

    @functools.cached_property
    def _tables(self) -> tuple[Singles, Singles]:
        pairs = np.zeros((MAX_DISTANCE, SYMBOLS, SYMBOLS, N_SCORES // 2, 2), np.float32)
        pairs[np.arange(MAX_DISTANCE), :-1, :-1, 1 + _GROUPS] = np.moveaxis(self.pairs, 0, -1)
        triples = np.zeros((SYMBOLS, SYMBOLS, SYMBOLS, N_SCORES), np.float32)
        triples[:-1, :-1, :-1, :2] = np.moveaxis(self.triples, 0, -1)
        return pairs, triples

    def features(self, strand: Strand, code: int, firsts: Integers, ends: Integers) -> Singles:
        """(exons, SYMBOLS + N_SCORES), from their first whole codons."""
        assert (firsts >= 0).all()
        assert (ends <= len(strand)).all()
        acids = _symbols(amino_acids(code) + "XX").take(strand.codons)
        ends = np.minimum(ends, firsts + 3 * _MAX_CODONS)
        counts, scores = (np.zeros((len(ends), width), np.float32) for width in (SYMBOLS, N_SCORES))
        describe_proteins(acids, firsts, ends, *self._tables, counts, scores)
        sizes = counts.sum(axis=1, keepdims=True) + 10
        return np.hstack([counts / sizes, scores / np.sqrt(sizes)])


NO_PROTEINS = ProteinModel(np.zeros(PAIRS_SHAPE), np.zeros(TRIPLES_SHAPE))
