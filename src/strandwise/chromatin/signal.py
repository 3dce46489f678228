"""A signal as the counts of reads that the Poisson test needs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.errors import InputError
from strandwise.messages import note

_MOST_DISPERSED = 8  # variance over mean, in the background


def _height_of_a_read(heights: Floats) -> float | None:
    """Counts per million and the like are whole multiples of it."""
    for reads_in_lowest in range(1, 4):
        counts = heights / heights[0] * reads_in_lowest
        if np.allclose(counts, counts.round(), rtol=0, atol=0.05):
            return float(heights[-1] / counts[-1].round())
    return None


def _is_poisson_like(counts: Floats) -> bool:
    filled = counts[counts > 0]
    background = filled[filled <= np.quantile(filled, 0.9)]
    return bool(background.var() < _MOST_DISPERSED * background.mean())


def as_counts(
    path: Path, means: Sequence[tuple[str, Floats]], levels: Sequence[Floats]
) -> Iterator[tuple[str, Integers]]:
    """From each chromosome's means in bins, and values that the signal takes."""
    for name in (name for name, own in means if own.min(initial=0) < 0):
        raise InputError(f"{path} is negative on {name}, so it is not read counts")
    heights, unit = np.unique(np.concatenate(levels)), 1.0
    heights, fullest = heights[heights > 0][:20], max((own for _, own in means), key=np.sum)
    if fullest.any() and not np.array_equal(heights, heights.round()):
        unit = _height_of_a_read(heights) or 0
        if not (unit and _is_poisson_like(fullest / unit)):
            raise InputError(f"{path} is a signal but no count of reads; give the reads, or peaks")
        note(f"{path} was read as scaled counts, with {unit:.4g} for a read.")
    return ((name, np.rint((own / unit).clip(0, 1e8)).astype(np.int32)) for name, own in means)
