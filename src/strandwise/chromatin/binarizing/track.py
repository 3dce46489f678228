"""A signal track's runs, and their sums in bins."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from strandwise.arrays import Floats, Integers, Singles, run_bounds
from strandwise.data.intervals import Scattered
from strandwise.errors import InputError
from strandwise.output.spool import DiskList

from .footprint import MAX_FOOTPRINT, Footprint, Runs, stretch_firsts, window_of
from .layout import REACH, BinLayout
from .wiener import WienerFilter

_SAMPLE_RUNS, _SAMPLE_PARTS = 400_000, 8
_SPARSE = 0.15  # other fragments that start in a window, where few steps cancel
_MAX_DEPTH = 2**30  # so that the kernel's sums are exact
_NO_RUNS = Runs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


class SignalTrack:
    """Its runs wait on disk, since all of them are seen before any is counted."""

    def __init__(self, name: str, parts: Iterable[Scattered], layout: BinLayout) -> None:
        """The parts' owners are the layout's sequences."""
        self.name, self._layout, self._parts = name, layout, DiskList[Runs]()
        self.is_negative, is_ordered = False, True
        reached = np.zeros(len(layout.names), np.int64)
        for _, owners, starts, ends, values in parts:
            if np.isinf(values).any():
                raise InputError(f"{name} has infinite values")
            ends = np.minimum(ends, (layout.bins[owners] + 2) * layout.bin_size)
            if not (kept := (starts < ends) & (np.abs(values) > 0)).any():
                continue
            owners, offsets = owners[kept], layout.firsts[owners[kept]] * layout.bin_size
            runs = Runs(starts[kept] + offsets, ends[kept] + offsets, values[kept])
            is_ordered = is_ordered and _follow(runs, owners, reached)
            self.is_negative |= bool(runs.values.min() < 0)
            self._parts.append(runs, 24 * len(owners))
        if not is_ordered:
            self._sort()
        self.sample = self._sample() if len(self._parts) else _NO_RUNS
        self.window, self.bin_size = window_of(self.sample), layout.bin_size

    def _sort(self) -> None:
        runs, self._parts = _joined(self._parts), DiskList()
        self._parts.append(runs := runs.rows(np.argsort(runs.starts, kind="stable")), 0)
        for place in runs.starts[1:][runs.starts[1:] < runs.ends[:-1]][:1]:
            where = self._layout.place(int(place))
            raise InputError(f"{self.name}: its intervals overlap at {where}; give one track")

    def _sample(self) -> Runs:
        count = len(self._parts)
        chosen = np.unique(np.linspace(0, count - 1, _SAMPLE_PARTS).astype(int)).tolist()
        each = _SAMPLE_RUNS // len(chosen)
        return _joined(self._parts[index].rows(slice(each)) for index in chosen)

    def _filling(self) -> Iterator[Runs]:
        """A WIG with no span gives a window's value at its first base."""
        window = self.window
        for starts, ends, values in self._parts:
            if window > 1 and (ends - starts).max() == 1 and window <= self.bin_size:
                following = np.append(starts[1:], 0)
                ends = np.minimum(starts + window, np.where(following > starts, following, 2**62))
            yield Runs(starts, ends, values)

    def means(self) -> Singles:
        """In each bin, where no value counts as 0."""
        size, slopes = self.bin_size, np.zeros(self._layout.slots + 1)
        for starts, ends, values in self._filling():
            for places, steps in ((starts, values), (ends, -values)):
                bins, within = np.divmod(places, size)
                np.add.at(slopes, bins, steps * (1 - within / size))
                np.add.at(slopes, bins + 1, steps * within / size)
        means = slopes.cumsum()[:-1]
        means[np.abs(means) < 1e-11 * np.abs(means).max()] = 0  # what the running sum left over
        return means.astype(np.float32)

    def fragments(
        self, height: float, footprint: Footprint, offset: float, dense: WienerFilter | None
    ) -> Singles:
        """Their counts in bins, if each is `height` high and its middle `offset` to either side.

        With a filter, which unequal ones need, they are counted one by one only where most of their
        steps show.
        """
        from .kernels import QUEUE, count_fragments, filter_depths

        window, mean, counts = self.window, float(footprint.mean), self._layout.zeros()
        queue = np.zeros(QUEUE, np.int64), np.zeros(QUEUE)
        place = window, float(min(offset, REACH)), self.bin_size
        longest, area = max(round(mean / window), 1) * window, mean
        if dense is not None:
            longest = math.ceil(mean / window) * window if footprint.is_fixed else MAX_FOOTPRINT
            area = 0.0
        for runs in _whole_stretches(self._filling()):
            runs = runs._replace(values=np.rint(runs.values / height).clip(max=_MAX_DEPTH))
            runs = runs.rows(runs.values > 0)
            if dense is not None and len(runs.values):
                is_sparse = (_stretch_depths(runs) - 1) * window < _SPARSE * mean
                filter_depths(*runs.rows(~is_sparse), dense.response, mean, self.bin_size, counts)
                runs = runs.rows(is_sparse)
            if len(runs.values):
                starts, ends, depths = runs
                count_fragments(starts, ends, depths, longest, area, *place, *queue, counts)
        return np.maximum(counts, 0, out=counts)


def _stretch_depths(runs: Runs) -> Floats:
    """For each run, the depth round the average fragment of its stretch, from gap to gap."""
    firsts = stretch_firsts(runs)
    areas = (runs.ends - runs.starts) * runs.values
    means = np.add.reduceat(areas * runs.values, firsts) / np.add.reduceat(areas, firsts)
    return np.repeat(means, np.diff(firsts, append=len(areas)))


def _joined(parts: Iterable[Runs]) -> Runs:
    return Runs(*map(np.concatenate, zip(*parts, strict=True)))


def _follow(runs: Runs, owners: Integers, reached: Integers) -> bool:
    """Whether each sequence's runs are together and in order. `reached` has their last ends."""
    bounds = run_bounds(owners)
    met, within = owners[bounds[:-1]], owners[1:] == owners[:-1]
    follow = (runs.starts[bounds[:-1]] >= reached[met]).all() and len(np.unique(met)) == len(met)
    reached[met] = runs.ends[bounds[1:] - 1]
    return bool(follow and not (within & (runs.starts[1:] < runs.ends[:-1])).any())


def _whole_stretches(parts: Iterable[Runs]) -> Iterator[Runs]:
    """Cut only where the signal is 0, so that no fragment is cut."""
    waiting: list[Runs] = []
    for runs in parts:
        if len(gaps := np.flatnonzero(runs.starts[1:] != runs.ends[:-1])):
            yield _joined([*waiting, runs.rows(slice(gaps[-1] + 1))])
            waiting, runs = [], runs.rows(slice(gaps[-1] + 1, None))
        waiting.append(runs)
    yield _joined(waiting)
