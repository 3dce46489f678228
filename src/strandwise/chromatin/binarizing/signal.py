"""A signal track on any scale as the counts of reads that the Poisson test needs."""

import math
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Floats, Singles
from strandwise.errors import InputError

from .footprint import (
    MAX_DISPERSION,
    Footprint,
    Runs,
    are_few,
    are_mates,
    bins_together,
    dispersion_of,
    footprint_of,
    height_of,
    is_doubled,
    steps_by_reads,
)
from .poisson import enriched
from .track import SignalTrack
from .wiener import WienerFilter, wiener_filter

_LONGEST_READ = 151  # bases; anything longer is a fragment
_PAIRED, _PAIRED_UNEQUAL = 1.5, 1.9  # dispersions that show both mates of pairs
_LEVEL_DOUBT = 1.5  # in where a signal with no counts is cut, since its noise is not truly Poisson
_MARGIN = 1.2  # on a doubt that is worked out, since reads clump and the estimate is noisy


class TrackCounts(NamedTuple):
    counts: Singles
    reading: str  # what the track was taken to be
    doubt: float = 0  # bases by which it may misplace a read
    cause: str = ""  # of that
    scale: float | None = None  # the signal of one count, if it holds no counts of reads


def _of_multiples(signal: SignalTrack, height: float, shift: int) -> TrackCounts:
    size, window, sample = signal.bin_size, signal.window, signal.sample
    depths = sample._replace(values=np.rint(sample.values / height))
    depths, counts = depths.rows(depths.values > 0), _reading("counts", height, window)
    if are_few(depths):
        height = 1 if (sample.values % 1 == 0).all() else height
        return TrackCounts(signal.means() / np.float32(height), _reading("counts", height, 1))
    by_reads = steps_by_reads(depths)
    if window > size and (by_reads or not _is_rounding(height)):
        track = TrackCounts(signal.means() / np.float32(height), counts)
        track = track if by_reads else _of_noise(signal)
        cause = f"its windows are wider than a bin (with `bin_size={window}` they are not)"
        return track._replace(doubt=math.inf, cause=cause)
    footprint = footprint_of(depths, window) if by_reads else None
    if footprint is None or footprint.is_blurred:
        return _without_reads(signal, height)
    if footprint.mean == window > 1:
        return TrackCounts(signal.means() * np.float32(size / window / height), counts)
    return _of_pileup(signal, depths, height, footprint, shift)


def _windows_of(footprint: Footprint, window: int) -> int:
    """How many a read raises, or 0 if that varies. One that starts with a window raises fewer."""
    count = round((footprint.mean + (window > 1)) / window)
    return count if footprint.is_fixed and abs(count * window - footprint.mean - 0.5) < 1.5 else 0


def _misplacement(
    footprint: Footprint, dense: WienerFilter | None, window: int, bin_size: int
) -> tuple[float, str]:
    """The doubt of where fragments' middles lie, and its cause."""
    doubt = _MARGIN * dense.doubt if dense else 0.0
    if not footprint.is_fixed:
        return doubt, "its fragments differ in length, and it does not pair their starts and ends"
    # An odd number of windows has a middle one, and that lies in one bin.
    is_centred = _windows_of(footprint, window) % 2 == 1 and bin_size % window == 0
    if window == 1 or (is_centred and 2 * window <= bin_size):
        return 0, ""
    cause = (
        f"it counts a read in each window of {window} that it touches (narrower windows, or reads "
        "extended to an even number of them, lose less)"
    )
    return doubt or _MARGIN * window / 4, cause


def _of_pileup(
    signal: SignalTrack, depths: Runs, height: float, footprint: Footprint, shift: int
) -> TrackCounts:
    size, window = signal.bin_size, signal.window
    raised = _windows_of(footprint, window)
    length = (raised - 1) * window if raised and window > 1 else round(footprint.mean) - window + 1
    is_read = footprint.is_fixed and length <= _LONGEST_READ
    offset = abs(shift - length / 2) if is_read else 0
    dense = None if is_read or raised else wiener_filter(footprint, window, size)
    counts, copies = signal.fragments(height, footprint, offset, dense), 1 + is_doubled(depths)
    dispersion, what = dispersion_of(counts, size) / copies, "reads" if is_read else "fragments"
    if dispersion > MAX_DISPERSION * (1 + footprint.is_fixed) or (
        dispersion > _PAIRED and window > 1 and not is_read and _is_rounding(height)
    ):
        return _without_reads(signal, height)
    doubt, cause = _misplacement(footprint, dense, window, size)
    is_clumped = dispersion > (_PAIRED if footprint.is_fixed else _PAIRED_UNEQUAL)
    unextended = (
        f"its reads of {length} bases were not extended to fragments, and their strands are lost "
        f"(if they are fragments, give `shift={length // 2}`)"
    )
    if is_clumped and length <= _LONGEST_READ + window // 2 and not (is_read and offset <= 1):
        copies, what, doubt = 2 * copies, "mates or duplicates", max(doubt, offset, size / 4)
        cause = unextended
    elif footprint.is_fixed and copies == 1 and are_mates(depths, footprint):
        copies, what, doubt = 2, "mates", max(doubt, offset, size / 4)
        cause = "it has both mates of each pair, each extended from its own end"
    elif offset > doubt:
        doubt, cause = offset, unextended
    about = "" if footprint.is_fixed and window == 1 else "about "
    reading = _reading(f"a pileup of {what} of {about}{length} bases", height, window)
    return TrackCounts(counts / np.float32(copies), reading, doubt, cause)


def _of_noise(signal: SignalTrack) -> TrackCounts:
    return by_noise(signal.name, signal.means(), signal.bin_size, signal.window)


def _without_reads(signal: SignalTrack, height: float | None) -> TrackCounts:
    """Fold changes and p-values, or else depths that were averaged, which blurs the reads.

    Those step by a fraction of a read, and not by a last decimal; or have empty wide windows.
    """
    size, sample = signal.bin_size, signal.sample
    track = _of_noise(signal)._replace(doubt=size / 4)
    has_gaps = np.mean(sample.starts[1:] != sample.ends[:-1]) > 0.05
    if not ((height and not _is_rounding(height)) or (2 * signal.window > size and has_gaps)):
        return track._replace(cause="it holds no counts of reads, like a fold change or a p-value")
    cause = "its single reads do not show, as if it were smoothed, averaged or duplicated"
    return track._replace(reading="mean depths", cause=cause)


def counts_of(signal: SignalTrack, shift: int) -> TrackCounts:
    if not len(signal.sample.values):
        return TrackCounts(signal.means(), "a signal that is 0 everywhere")
    if signal.is_negative:
        raise negative_signal(signal.name)
    if (height := height_of(signal.sample.values)) is None:
        return _without_reads(signal, None)
    return _of_multiples(signal, height, shift)


def _is_rounding(height: float) -> bool:
    """A signal that was rounded to decimals steps by a power of ten."""
    return height < 0.5 and abs(math.log10(height) - round(math.log10(height))) < 1e-3


def _reading(what: str, height: float, window: int) -> str:
    windows = f", in windows of {window:,}" if window > 1 else ""
    return f"{what}, with {height:.4g} for a read{windows}"


def negative_signal(name: str) -> InputError:
    return InputError(
        f"{name} has negative values, as a log ratio or a difference has, and no count does; say "
        "from which value a bin is marked, as in `threshold=1`"
    )


def by_noise(name: str, means: Singles, bin_size: int, window: int = 1) -> TrackCounts:
    """A signal such as fold change, in the unit that makes its background vary as counts do."""
    if (scale := dispersion_of(means, bin_size, window) / bins_together(bin_size, window)) == 0:
        raise InputError(f"{name} has no background to test against; give `threshold`")
    return TrackCounts(means / np.float32(scale), "a signal that holds no counts", scale=scale)


def agreement(track: TrackCounts, inside: Booleans, bin_size: int, p_value: float) -> float:
    """The Jaccard index to expect with the reads' bins, from moving reads as far as is in doubt."""
    if math.isinf(track.doubt):
        return 0
    rng, filled = np.random.default_rng(0), np.flatnonzero(track.counts * inside > 0)
    values: Floats = track.counts[filled].astype(np.float64)
    whole = np.floor(values + rng.random(len(filled))).astype(np.int64)
    leaving = rng.binomial(whole, min(track.doubt / bin_size, 1))
    left, moved = rng.binomial(leaving, 0.5), np.zeros_like(track.counts)
    for step, part in ((-1, left), (0, whole - leaving), (1, leaving - left)):
        moved[filled + step] += part
    ours, others = (enriched(counts, inside, p_value) for counts in (track.counts, moved))
    if track.scale:
        others &= moved >= _LEVEL_DOUBT * track.counts[inside & ~ours].max(initial=0)
    return float(np.sum(ours & others) / np.sum(ours | others)) if (ours | others).any() else 1
