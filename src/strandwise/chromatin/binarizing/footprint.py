"""What a signal track shows of how it was made: a read's height and length, and its windows."""

from typing import NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers, Singles, run_bounds

MAX_FOOTPRINT = 1000  # bases
# Real reads have a dispersion of 1 to 1.3, and duplicates raise it.
MAX_DISPERSION = 4
_MIN_STEPS, _MIN_BACKGROUND, _MAX_PAIRS = 200, 5000, 10_000_000
_LEVELS, _TOLERANCE = 24, 0.35  # the lowest values show the height, to within so much of a read
_MAX_BESIDE = 0.08  # of the steps, undone just before or after a length that counts as fixed
_NORMAL_IQR = 1.349  # standard deviations
_FEW_READS, _MIN_STRETCHES = 20, 20  # whose number shows in an area, and enough such stretches
_STRETCH = 5000  # bases whose steps are scaled alike
_FRAGMENT, _BLOCK = 200, 5  # usual bases, and how many of those are longer than any footprint


class Runs(NamedTuple):
    """Stretches of one value other than 0, in bases along the layout."""

    starts: Integers
    ends: Integers
    values: Floats

    def rows(self, chosen: slice | Integers | Booleans) -> "Runs":
        return Runs(self.starts[chosen], self.ends[chosen], self.values[chosen])


class Footprint(NamedTuple):
    """The bases of a track that one read raises."""

    mean: float
    deviation: float  # standard; 0 for one length, though windows round it up or down
    is_blurred: bool  # it rises over several windows

    @property
    def is_fixed(self) -> bool:
        return self.deviation == 0


def window_of(runs: Runs) -> int:
    """The width of the windows that the signal was summed in; 1 if it has every base."""
    apart = np.diff(runs.starts)
    distinct, times = np.unique(apart[apart > 0], return_counts=True)
    usual = distinct[times >= times.max(initial=0) / 50]
    return int(np.gcd.reduce(usual)) if len(usual) else 1


def height_of(values: Floats) -> float | None:
    """That of one read, if the values are whole multiples of it. They may have been rounded."""
    levels, times = np.unique(values, return_counts=True)
    levels = levels[times >= min(times.max() / 200, 20)][:_LEVELS]
    gaps, low = np.diff(levels, prepend=0), values[values <= levels[-1]]
    guesses = np.median(gaps), gaps.min(), levels[0] / 2, levels[0] / 3, 1
    for steps in (np.ones(len(gaps)), *(np.rint(gaps / guess) for guess in guesses)):
        if steps.min() < 1:
            continue
        if steps[0] > 3 and len(levels) > 1:  # in deep data the others tell the height better
            steps[0] = np.rint(levels[0] * steps[1:].sum() / (levels[-1] - levels[0]))
        counts = np.cumsum(steps)
        height = float(counts @ levels / (counts @ counts))
        if np.abs(levels / height - counts).max() < _TOLERANCE:
            return height if np.mean(np.abs((low / height + 0.5) % 1 - 0.5) < 0.4) > 0.99 else None
    return None


def _steps(runs: Runs) -> tuple[Integers, Floats, Floats]:
    """Where the signal changes, and its values before and after."""
    starts, ends, values = runs
    apart = np.append(starts[1:] != ends[:-1], True)
    before = np.where(np.roll(apart, 1), 0, np.roll(values, 1))
    kept = np.column_stack([values != before, apart]).ravel()
    columns = (starts, ends), (before, values), (values, 0 * values)
    places, before, after = (np.column_stack(pair).ravel()[kept] for pair in columns)
    return places, before, after


def are_few(runs: Runs) -> bool:
    """Too few steps to show how the track was made."""
    return len(_steps(runs)[0]) < _MIN_STEPS


def steps_by_reads(depths: Runs) -> bool:
    """Counts step by no more than about their root. Digits that were rounded step by far more."""
    _, before, after = _steps(depths)
    spreads = (after - before) ** 2 / (after + before)
    return bool(np.median(spreads) <= MAX_DISPERSION)


def is_doubled(depths: Runs) -> bool:
    """deepTools draws a pair's fragment once for each mate, so most steps are of two reads."""
    _, before, after = _steps(depths)
    return bool(np.mean((after - before) % 2 == 0) > 0.6)


def stretch_firsts(runs: Runs) -> Integers:
    """The first run of each stretch, from one gap to the next."""
    return np.flatnonzero(np.append(True, runs.starts[1:] != runs.ends[:-1]))


def are_mates(depths: Runs, footprint: Footprint) -> bool:
    """Mates that were extended one by one overlap, so a stretch has an even number of reads.

    Of single reads, even with duplicates, under half of the stretches do.
    """
    areas = np.add.reduceat((depths.ends - depths.starts) * depths.values, stretch_firsts(depths))
    reads = np.rint(areas / footprint.mean)
    few = reads[reads <= _FEW_READS]
    return bool(len(few) >= _MIN_STRETCHES and np.mean(few % 2 == 0) > 0.7)


def _background_steps(runs: Runs) -> tuple[Integers, Floats]:
    """The places and sizes of steps away from peaks, whose width would pass for a footprint."""
    places, before, after = _steps(runs)
    bounds = run_bounds(places // _STRETCH)
    highest = np.maximum.reduceat(np.maximum(before, after), bounds[:-1])
    tops = np.repeat(highest, np.diff(bounds))
    low = np.quantile(highest, 0.3)
    kept = tops <= max(low, np.sort(tops)[:_MIN_BACKGROUND][-1])
    # A small track needs the steps of peaks too, but they must not outweigh the others.
    weights = np.minimum((low + 3) / tops, 1) ** 2 / tops
    return places[kept], ((after - before) * weights)[kept]


def _dips(places: Integers, sizes: Floats, window: int) -> Floats:
    """By lag in windows, the proportion of steps that are undone: their autocovariance, negated."""
    reach = max(MAX_FOOTPRINT // window, 3)
    ordered = np.sort(places)
    density = np.mean(ordered.searchsorted(ordered + reach * window) - np.arange(len(places)))
    firsts = np.arange(min(len(places), int(_MAX_PAIRS / density)))
    dips, variance = np.zeros(reach + 2), sizes[firsts] @ sizes[firsts]
    for later in range(1, reach + 1):
        firsts = firsts[: np.searchsorted(firsts, len(places) - later)]
        lags = (places[firsts + later] - places[firsts] + window // 2) // window
        near = (lags > 0) & (lags <= reach)
        if not len(firsts := firsts[near]):
            break
        dips -= np.bincount(lags[near], sizes[firsts] * sizes[firsts + later], reach + 2)
    return np.asarray(2 * dips / variance)


def footprint_of(runs: Runs, window: int) -> Footprint | None:
    """A read's step up is undone a footprint later. None if few steps are."""
    dips = _dips(*_background_steps(runs), window)
    is_blurred, spill = bool(dips[1] < -0.3), dips[1:] * (window > 1)
    lag = int((together := dips[:-1] + spill).argmax())
    beside = dips[max(lag - 1, 0)] + dips[min(lag + 2, len(dips) - 1)]
    if together[lag] > (0.7 if window > 1 else 0.3) and beside < _MAX_BESIDE:
        longer = float(np.clip(spill[lag] / together[lag], 0, 1))
        longer = round(longer) if abs(longer - round(longer)) < 0.1 else longer
        return Footprint(max(lag + longer, 1) * window, 0, is_blurred)
    passed = np.maximum.accumulate(np.cumsum(dips))
    if passed[-1] < 0.3:
        return None
    # The dips' tail is mostly noise, so the moments are those of a lognormal with these quartiles.
    lengths = window * (np.arange(len(passed)) + 0.5)
    low, median, high = np.interp(passed[-1] * np.array([0.25, 0.5, 0.75]), passed, lengths)
    sigma = np.log(high / low) / _NORMAL_IQR
    mean = min(median * np.exp(sigma**2 / 2), MAX_FOOTPRINT)
    return Footprint(float(mean), float(mean * np.sqrt(np.expm1(sigma**2))), is_blurred)


def bins_together(bin_size: int, window: int) -> int:
    """How many small bins vary as one, since they share their fragments or a window."""
    return max(round(max(_FRAGMENT, window) / bin_size), 1)


def dispersion_of(counts: Singles, bin_size: int, window: int = 1) -> float:
    """Variance over mean in the background, from the differences between adjacent blocks of bins.

    For Poisson counts it is 1, and if they were scaled it is the scale. 0 if nothing varies.
    """
    if (group := bins_together(bin_size, window)) > 1:
        counts = counts[: len(counts) // group * group].reshape(-1, group).sum(axis=1)
    blocks = counts[: len(counts) // _BLOCK * _BLOCK].reshape(-1, _BLOCK).T
    sums = sum(blocks, np.zeros(blocks.shape[1]))
    varies = np.any([np.abs(row - blocks[0]) > 1e-5 * sums for row in blocks[1:]], axis=0)
    both, apart = sums[1:] + sums[:-1], np.diff(sums)
    if not (filled := varies[1:] | varies[:-1]).any():  # an assembly's gaps are flat
        return 0.0
    background = filled & (both <= np.quantile(both[filled], 0.75))
    return float(np.mean(apart[background] ** 2 / both[background]))
