"""What a candidate has in common with the likely genes of its own contig and of like contigs.

This stands in for training on each species, without having to say where one ends.
"""

from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, Singles

from ..genetic_codes import BACTERIAL, amino_acids
from ..kernels.orfs import add_rows
from .features import MAX_CODONS, SIGNAL_GROUPS, SIGNAL_VARIANCES, TELLING_SIGNALS, squashed

N_SHARED = 15
# Neighbours are sought among the contigs with the most codons: fewer, if there are many to place.
_MIN_POOL, _MAX_PAIRS = 150, 400_000
_CODON_NEIGHBOURS, _START_NEIGHBOURS = 20, 60
_GC_WEIGHT, _GC_WIDTH, _DISTANCE_SCALE = 3.16, 0.06, 0.3
_SAME = 1e-4  # a nearer contig is a copy, which would only repeat a contig's own mistakes
_PRIOR_SYNONYMS, _PRIOR_CODONS, _PRIOR_STARTS = 8, 150, 15
_MAX_TOTAL = 20_000  # codons, past which more tell no more
_ACIDS = np.array(list(amino_acids(BACTERIAL)))
_SYNONYMS = np.equal.outer(_ACIDS, _ACIDS).astype(np.float32)
_BASES = np.arange(64)[:, None] >> np.array([4, 2, 0]) & 3
_OPPOSITE = (3 - _BASES) @ [1, 4, 16]
_GC = ((_BASES == 1) | (_BASES == 2)).sum(axis=1).astype(np.float32)


class Usage(NamedTuple):
    """A row for each candidate."""

    contigs: Integers
    stops: Integers  # numbered from 0
    posteriors: Floats  # by the screen
    codons: Singles  # counts
    signals: Singles  # all 0 without a start codon


def row_sums(groups: Integers, values: Any, count: int) -> Singles:
    """Of the rows in each of `count` groups."""
    assert len(groups) == len(values) and ((groups >= 0) & (groups < count)).all()
    sums = np.zeros((count, values.shape[1]), np.float32)
    add_rows(groups.astype(np.int64), np.ascontiguousarray(values, np.float32), sums)
    return sums


def _gc_content(codons: Any) -> Any:
    return (codons @ _GC[:, None] + 1) / (3 * codons.sum(axis=1, keepdims=True) + 2)


class _Neighbours:
    """Contigs are near if their genes choose alike among synonyms, and their GC contents agree."""

    def __init__(self, counts: Singles, gc: Singles) -> None:
        pooled = counts.sum(axis=0) + 1
        usual = pooled / (pooled @ _SYNONYMS)
        choices = (counts + _PRIOR_SYNONYMS * usual) / (counts @ _SYNONYMS + _PRIOR_SYNONYMS)
        places = np.hstack(
            [(choices / usual - 1) * np.sqrt(pooled / pooled.sum()), _GC_WEIGHT * gc]
        )
        size = max(_MAX_PAIRS // len(counts), _MIN_POOL)
        self._pool = pool = np.argsort(-counts.sum(axis=1), kind="stable")[:size]
        squares = (places * places).sum(axis=1)
        self._distances = squares[:, None] + squares[pool] - 2 * places @ places[pool].T
        self._ordered, unlike = np.sort(self._distances), ((gc - gc[pool].T) / _GC_WIDTH) ** 2 / 2
        # Weights that would be subnormal are slow to multiply.
        self._weights = np.exp(-np.minimum(unlike + self._distances / _DISTANCE_SCALE, 30))
        self._weights *= self._distances > _SAME

    def radii(self, count: int) -> Singles:
        return self._ordered[:, min(count, len(self._pool) - 1), None]

    def pooled(self, values: Singles, count: int) -> Any:
        """Each contig's values, plus the weighted ones of so many neighbours."""
        return (
            values + (self._weights * (self._distances <= self.radii(count))) @ values[self._pool]
        )


def _codon_odds(usage: Usage, others: Singles, gc: Singles) -> Any:
    """Log-odds by the `others`' codons: against chance, other synonyms, and the other strand."""
    chance = np.exp(_GC * np.log(gc / 2) + (3 - _GC) * np.log((1 - gc) / 2))
    likely = (others + _PRIOR_CODONS * chance) / (others.sum(axis=1, keepdims=True) + _PRIOR_CODONS)
    odds = np.log(likely / chance)
    rivals = 0, np.log(likely @ _SYNONYMS / (chance @ _SYNONYMS)), odds[:, _OPPOSITE]
    return np.array([np.einsum("ij,ij->i", usage.codons, (odds - r)[usage.stops]) for r in rivals])


def _start_features(usage: Usage, neighbours: _Neighbours, count: int) -> list[Any]:
    """Linear discriminants of the neighbours' likely starts from their other candidates."""
    started = usage.signals[:, : SIGNAL_GROUPS[1]].sum(axis=1, keepdims=True)
    counted, contigs = np.hstack([usage.signals, started]), usage.contigs
    real, decoys = (
        neighbours.pooled(row_sums(contigs, values, count), _START_NEIGHBOURS)
        for values in (counted * usage.posteriors.astype(np.float32)[:, None], counted)
    )
    centres = decoys[:, :-1] / (decoys[:, -1:] + 1e-3)
    shifts = (real[:, :-1] - real[:, -1:] * centres) / (real[:, -1:] + _PRIOR_STARTS)
    terms = (usage.signals - centres[contigs]) * (shifts / SIGNAL_VARIANCES)[contigs]
    discriminants = np.add.reduceat(terms, SIGNAL_GROUPS, axis=1) * started
    return [np.arcsinh(discriminants.T), shifts[:, TELLING_SIGNALS][contigs].T]


def shared_features(usage: Usage, count: int) -> Singles:
    """(features, candidates), for `count` contigs."""
    contigs, stops, posteriors, codons, _ = usage
    weighted = codons * posteriors.astype(np.float32)[:, None]
    by_stop = row_sums(stops, weighted, stops.max(initial=0) + 1)
    owners = np.zeros(len(by_stop), np.int64)
    owners[stops] = contigs
    by_contig, own_gc = (
        row_sums(owners, by_stop, count),
        _gc_content(row_sums(contigs, codons, count)),
    )
    neighbours = _Neighbours(by_contig, own_gc)
    # A stop's own codons are left out of what it is judged by.
    others = np.maximum(neighbours.pooled(by_contig, _CODON_NEIGHBOURS)[owners] - by_stop, 0)
    gc, sizes = _gc_content(others + by_stop / 100), codons.sum(axis=1) + 1
    odds = _codon_odds(usage, others, gc)
    features = [
        squashed(odds),
        odds * np.sqrt(np.minimum(sizes, MAX_CODONS)) / sizes,
        np.log(np.minimum(others.sum(axis=1), _MAX_TOTAL) + 100)[stops],
        np.abs(gc - own_gc[owners])[stops, 0],
        np.log(np.maximum(neighbours.radii(_CODON_NEIGHBOURS), 0) + 0.02)[contigs, 0],
        *_start_features(usage, neighbours, count),
    ]
    return np.vstack(features, dtype=np.float32)
