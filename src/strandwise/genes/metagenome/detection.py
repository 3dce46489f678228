"""Telling a mixture of organisms from one genome."""

from collections.abc import Iterator, Sequence

import numpy as np

from strandwise.arrays import Floats
from strandwise.data.sequences import SequenceRecord

from ..kernels.scanning import NO_WORD
from ..prokaryote.training import other_code_share
from ..strands import GenomeLayout

# Well past the largest prokaryote, of 16 Mb, and the most fragmented assembly of one.
_MAX_BASES, _MAX_SEQUENCES = 20_000_000, 100_000
_PIECES, _SAMPLE_BASES = 200, 800_000
_CLUSTERS, _ITERATIONS, _MIN_SHARE = 4, 10, 0.02
# In nats a base, for sequences of these typical lengths. Islands and plasmids keep one genome's
# below both, and count for less in longer sequences.
_LENGTHS, _MAX_SPREADS, _MAX_DIVERGENCES = (2000, 130_000), (0.02, 0.008), (0.115, 0.07)


def leading_genome(records: Iterator[SequenceRecord]) -> tuple[list[SequenceRecord], bool]:
    """As many records as one genome could have, and whether those are all."""
    genome, bases = [], 0
    for record in records:
        genome.append(record)
        bases += len(record.letters)
        if (bases > _MAX_BASES and len(genome) > 1) or len(genome) > _MAX_SEQUENCES:
            return genome, False
    return genome, True


def _tetramers(records: Sequence[SequenceRecord]) -> Floats:
    """(sequences, words) on both strands, of evenly spread pieces that stand for all the bases."""
    lengths = np.array([len(record.letters) for record in records])
    total, starts = lengths.sum(), np.cumsum(lengths) - lengths
    size = int(min(total, _SAMPLE_BASES) // _PIECES) + 1
    # Of a long sequence a piece is taken now and then, and of short ones a run.
    lows = np.linspace(0, total, _PIECES, endpoint=False).astype(np.int64)
    firsts, lasts = np.searchsorted(starts, lows, "right") - 1, np.searchsorted(starts, lows + size)
    owners, pieces = [], []
    for low, first, last in zip(lows.tolist(), firsts, lasts, strict=True):
        for index in range(first, last):
            at = low - starts[index]
            owners.append(index)
            pieces.append(SequenceRecord("", records[index].letters[max(at, 0) : at + size]))
    layout, rows = GenomeLayout(pieces), np.unique(owners, return_inverse=True)[1]
    words = next(layout.strands(len(layout.letters), 0)).words
    cells = np.repeat(256 * rows, np.diff(layout.origins, append=len(words)))
    words = words[layout.origins[0] :]
    counts = np.bincount((cells + (words & 255))[words != NO_WORD], None, 256 * rows.max() + 256)
    grid = counts.reshape(-1, 4, 4, 4, 4)
    return (
        np.asarray(grid + grid[:, ::-1, ::-1, ::-1, ::-1].transpose(0, 4, 3, 2, 1)).reshape(-1, 256)
        / 2
    )


def _chains(counts: Floats) -> Floats:
    """Log-probabilities of third-order Markov chains, from each row of counts."""
    rows = counts.reshape(-1, 4) + 2
    return np.asarray(np.log(rows / rows.sum(axis=1, keepdims=True)).reshape(counts.shape))


def _spread(counts: Floats) -> float:
    """Pearson's chi-square a base, of the sequences about one chain, beyond what chance gives."""
    rows = counts.reshape(len(counts), -1, 4)
    expected = rows.sum(axis=2, keepdims=True) * np.exp(_chains(counts.sum(axis=0))).reshape(-1, 4)
    chance = 96 * (len(counts) - 1)  # half of a chain's parameters are set by the other strand
    return float((((rows - expected) ** 2 / (expected + 1e-9)).sum() - chance) / counts.sum() / 2)


def _divergence(counts: Floats) -> float:
    """Kullback and Leibler's, of the two clusters of sequences that are farthest apart."""
    sizes, pooled = counts.sum(axis=1), counts.sum(axis=0)
    mean = (pooled + 1) / (pooled + 1).sum()
    deviations = (counts / sizes[:, None] - mean) / np.sqrt(mean)
    axes = np.linalg.eigh(deviations.T * sizes @ deviations)[1][:, -2:]
    labels = (deviations @ axes > 0) @ [1, 2]
    for _ in range(_ITERATIONS):
        clusters = np.eye(_CLUSTERS)[labels].T @ counts
        shares, chains = clusters.sum(axis=1) / sizes.sum(), _chains(clusters)
        labels = (counts @ chains.T + 3 * np.log(shares + 1e-30)).argmax(axis=1)
    large = (shares >= _MIN_SHARE) & (clusters.sum(axis=1) >= 5000)
    fits = clusters[large] / clusters[large].sum(axis=1, keepdims=True) @ chains[large].T
    losses = np.diag(fits)[:, None] - fits
    return float((losses + losses.T).max(initial=0) / 2)


def is_mixture(records: Sequence[SequenceRecord]) -> bool:
    lengths = np.sort([len(record.letters) for record in records])
    if np.count_nonzero(lengths) < 2:
        return False
    n50 = lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)]
    limits = [
        np.interp(np.log(n50), np.log(_LENGTHS), by) for by in (_MAX_SPREADS, _MAX_DIVERGENCES)
    ]
    counts = _tetramers(records)
    if len(counts := counts[counts.sum(axis=1) > 0]) < 2:
        return False
    differ = _spread(counts) > limits[0] or _divergence(counts) > limits[1]
    return differ or other_code_share(records) > _MIN_SHARE
