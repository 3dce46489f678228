"""Made-up chromatin."""

from pathlib import Path

import numpy as np

import strandwise as sw
from strandwise.formats.tracks.binarized import Batch, Binarized, write_batch

MARKS = ["H3K4me3", "H3K4me1", "H3K27ac", "H3K36me3"]
EMISSIONS = [
    [0.01, 0.01, 0.01, 0.01],
    [0.9, 0.2, 0.8, 0.02],
    [0.05, 0.8, 0.5, 0.05],
    [0.01, 0.05, 0.02, 0.7],
]
TRANSITIONS = [
    [0.98, 0.005, 0.01, 0.005],
    [0.05, 0.85, 0.07, 0.03],
    [0.1, 0.04, 0.85, 0.01],
    [0.03, 0.005, 0.005, 0.96],
]
TRUTH = sw.HMM([1, 0, 0, 0], TRANSITIONS, sw.Bernoulli(EMISSIONS))


def write_cells(folder, bins=6000):
    """Two cell types with two chromosomes. The second lacks a mark."""
    Path(folder).mkdir(exist_ok=True)
    for seed, (cell, chromosome) in enumerate(
        (c, n) for c in ("liver", "brain") for n in ("chr1", "chr2")
    ):
        values = TRUTH.sample(bins, seed=seed).observations.T.astype(np.uint8)
        values[2] = 2 if cell == "brain" else values[2]
        write_bins(
            Binarized(Path(folder, f"{cell}_{chromosome}_binary.txt.gz"), cell, chromosome, MARKS),
            values,
        )


def write_bins(file, values):
    write_batch(file.path, Batch.of_one(file.cell, file.chromosome, values), file.marks)


def chip_reads(size, seed, depth=1.0):
    """The middles and strands of fragments: `depth` to 200 bases, and as many again in peaks."""
    rng, count = np.random.default_rng(seed), int(depth * size / 200)
    summits = rng.integers(3000, size - 3000, size // 10_000)
    weights = rng.gamma(2, 1, len(summits))
    peaks = rng.choice(summits, count, p=weights / weights.sum()) + rng.normal(0, 250, count)
    middles = np.append(rng.integers(400, size - 400, count), peaks.astype(int))
    return middles, rng.choice([-1, 1], len(middles))


def pileup(starts, ends, window):
    """The runs of a depth above 0, where an interval counts in each window that it touches."""
    edges = np.append(starts // window, -(-ends // window)) * window
    places, which = np.unique(edges, return_inverse=True)
    steps = np.bincount(which, np.repeat([1, -1], len(starts))).astype(int)
    places, depths = places[steps != 0], np.cumsum(steps[steps != 0])[:-1]
    return places[:-1][depths > 0], places[1:][depths > 0], depths[depths > 0]
