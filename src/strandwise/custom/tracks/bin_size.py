"""What a track's intervals show of its bins. Programs merge equal neighbours without saying so."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from strandwise.arrays import Integers
from strandwise.data.intervals import Intervals, Track, values_of
from strandwise.errors import InputError

BinSize = int | Literal["intervals"] | None

_MIN_SINGLE_BINS = 0.01  # of merged intervals, the fraction that are one bin wide
# Of intervals, the fraction that touch the next: in a signal at every base, and among features.
_MIN_TOUCHING, _MAX_TOUCHING = 0.2, 0.02
_CHOICES = (
    "give `bin_size=N` if they are runs of bins of N bases (1 for a value at every base), or "
    "`bin_size='intervals'` if each is one observation"
)


class Bins(NamedTuple):
    size: int | None  # None if the intervals are features of any width, each one observation
    merged: bool = False  # whether some intervals are runs of several bins


def region(name: str, spans: Intervals, row: int) -> str:
    return f"{name}:{spans.starts[row] + 1:,}-{spans.ends[row]:,}"


def _widths(track: Track) -> tuple[Integers, Integers]:
    """Of the inner intervals, and of each sequence's last, which its end may cut short."""
    widths = [spans.ends - spans.starts for spans in track.intervals.values()]
    return np.concatenate([part[:-1] for part in widths]), np.array([part[-1] for part in widths])


def first_overlap(track: Track) -> str | None:
    for name, spans in track.intervals.items():
        for row in np.flatnonzero(spans.starts[1:] < spans.ends[:-1])[:1]:
            return f"{region(name, spans, row)} and {region(name, spans, row + 1)}"
    return None


def _misfit(track: Track, size: int) -> str | None:
    """The first interval that is not whole bins, counted from its sequence's first."""
    for name, spans in track.intervals.items():
        wrong = (spans.starts - spans.starts[0]) % size != 0
        wrong[:-1] |= (spans.ends[:-1] - spans.starts[0]) % size != 0
        for row in np.flatnonzero(wrong)[:1]:
            return region(name, spans, row)
    return None


def _common_width(track: Track) -> int | None:
    """That of all intervals, but for short ones at a sequence's end."""
    inner, last = _widths(track)
    width = int(max(inner.max(initial=0), last.max()))
    if width == 1 or (
        len(inner) and (inner == width).all() and len(inner) + np.sum(last == width) > 1
    ):
        return width
    # Windows that slide are cut short as soon as they reach the end.
    whole = [(s.ends - s.starts)[s.ends < s.ends[-1]] for s in track.intervals.values()]
    widths = np.concatenate(whole)
    return width if len(widths) > 1 and (widths == width).all() else None


def evident_bins(track: Track) -> Bins | None:
    """None if the intervals leave it open."""
    if width := _common_width(track):
        return Bins(width)
    inner, _ = _widths(track)
    if len(inner) < 2 or first_overlap(track):
        return None
    sequences = track.intervals.values()
    steps = (np.gcd.reduce(np.diff(spans.starts)) for spans in sequences)
    size = int(np.gcd.reduce([np.gcd.reduce(inner), *steps]))
    touching = sum(int(np.sum(s.starts[1:] == s.ends[:-1])) for s in sequences) / len(inner)
    if np.mean(inner == size) >= _MIN_SINGLE_BINS and (size > 1 or touching >= _MIN_TOUCHING):
        return Bins(size, merged=True)
    # A mask, which has one value, would be runs that never touch.
    varied = len(np.unique(np.concatenate([np.ravel(values_of(s)) for s in sequences]))) > 1
    return Bins(None) if size == 1 and touching <= _MAX_TOUCHING and varied else None


def _of_size(track: Track, size: int, reason: str) -> Bins:
    if _common_width(track) == size:
        return Bins(size)
    if overlap := first_overlap(track):
        raise InputError(f"{track.origin}: {overlap} overlap, so a bin would have two values")
    if misfit := _misfit(track, size):
        raise InputError(
            f"{track.origin}: {misfit} is not whole bins of {size:,} bases, {reason}. Values are "
            "never averaged or summed, so write the track in the bins that the model is for"
        )
    return Bins(size, merged=bool(np.concatenate(_widths(track)).max() > size))


def _undecided(track: Track) -> InputError:
    if overlap := first_overlap(track):
        return InputError(
            f"{track.origin}: {overlap} overlap, which a track's intervals may not; give "
            "`bin_size='intervals'` if each is one observation all the same"
        )
    widths = np.concatenate(_widths(track))
    wide = f"from {widths.min():,} to {widths.max():,}" if np.ptp(widths) else f"{widths[0]:,}"
    return InputError(
        f"{track.origin}: its intervals are {wide} bases wide, and show no bin size; {_CHOICES}"
    )


def bins_of(tracks: Sequence[Track], given: BinSize) -> Bins:
    """The one size that the tracks share."""
    if given == "intervals":
        return Bins(None)
    if given is None:
        evident = [(bins.size, track) for track in tracks if (bins := evident_bins(track))]
        if not evident:
            raise _undecided(tracks[0])
        (size, witness), *others = evident
        for other, track in (pair for pair in others if pair[0] != size):
            first, second = (f"bins of {n:,} bases" if n else "no bins" for n in (size, other))
            raise InputError(
                f"{witness.origin} has {first}, and {track.origin} has {second}; write them in the "
                f"same bins, or {_CHOICES}"
            )
        if size is None:
            for track in (track for track in tracks if not evident_bins(track)):
                raise _undecided(track)
            return Bins(None)
        reason = f"as in {witness.origin}"
    else:
        size, reason = given, "which `bin_size` asks for"
    fitted = [_of_size(track, size, reason) for track in tracks]
    return Bins(size, any(bins.merged for bins in fitted))
