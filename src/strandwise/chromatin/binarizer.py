"""Marks present or absent in bins, by ChromHMM's rules (Ernst and Kellis 2010)."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from strandwise.arguments import require_range
from strandwise.arrays import Booleans, Floats, Integers
from strandwise.data.chromosomes import Spellings
from strandwise.data.intervals import Intervals
from strandwise.data.sequences import listed, no_shared_names
from strandwise.errors import InputError
from strandwise.formats.files.reading import Source, open_source
from strandwise.formats.schemas.marks import Experiment
from strandwise.formats.tracks import reads
from strandwise.formats.tracks.bigwig.means import bigwig_means
from strandwise.formats.tracks.binarized import MISSING
from strandwise.messages import note, warn

from .signal import as_counts

MAX_BINS, MAX_BIN_SIZE = 2**31, 10**9
_FLANK = 5  # bins on each side over which a control is summed
Counts = dict[str, Integers]  # by chromosome, for those that have any


def poisson_thresholds(means: object, p_value: float) -> Integers:
    """The lowest count above which lies less than `p_value`, and at least 1."""
    from scipy.stats import poisson

    return np.asarray(np.maximum(np.nan_to_num(poisson.isf(p_value, means)), 1).astype(np.int64))


def _window_sums(counts: Integers) -> Integers:
    """With a pseudocount in each bin."""
    window = np.ones(2 * _FLANK + 1, np.int64)
    return np.convolve(counts.astype(np.int64) + 1, window)[_FLANK:-_FLANK]


@dataclass
class Binarizer:
    """Turns experiments into bins, and counts what it leaves out. The options are `binarize`'s."""

    sizes: Mapping[str, int]
    bin_size: int = 200
    shift: int = 100  # from a read's 5' end to its fragment's middle
    p_value: float = 1e-4
    peaks: bool = False  # otherwise each file's content shows whether it holds peaks
    threads: int | None = None
    left_out: Counter[str] = field(default_factory=Counter)
    _kinds: dict[Path, str] = field(default_factory=dict)
    _elsewhere: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_range("bin_size", self.bin_size, 1, MAX_BIN_SIZE)
        require_range("shift", self.shift, 0, 10**6)
        if not 1e-15 <= self.p_value < 1:
            raise InputError(f"`p_value` must be from 1e-15 to below 1, not {self.p_value}")
        self._bins = {name: size // self.bin_size for name, size in self.sizes.items()}
        if sum(self._bins.values()) > MAX_BINS:
            raise InputError(f"the chromosomes have over {MAX_BINS:,} bins; raise `bin_size`")
        self._spellings = Spellings(self.sizes)

    def notes(self) -> list[str]:
        """What has been left out. The loss of a chromosome is a warning too."""
        notes = [f"Left out {count:,} {what}." for what, count in self.left_out.items() if count]
        if self._elsewhere:
            notes.append(f"These have no size, and were left out: {listed(self._elsewhere)}.")
            warn(notes[-1])
        return notes

    def _add_intervals(self, counts: Integers, found: Intervals, peaks: bool) -> None:
        starts, ends, signs = found
        if peaks:
            bounds = [starts // self.bin_size, (ends - 1) // self.bin_size + 1]
            firsts, stops = np.minimum(bounds, len(counts))
            for first, stop in zip(firsts.tolist(), stops.tolist(), strict=True):
                counts[first:stop] = 1
            outside = np.count_nonzero(firsts == len(counts))
        else:
            shifted = [starts + self.shift, ends - 1 - self.shift]
            places = np.select([signs == 1, signs == -1], shifted, (starts + ends - 1) // 2)
            bins = np.maximum(places, 0) // self.bin_size
            inside = (bins < len(counts)) & (places > -self.bin_size)
            np.add.at(counts, bins[inside], np.int32(1))
            outside = len(bins) - np.count_nonzero(inside)
        self.left_out["read(s) or peak(s) beyond the last whole bin"] += int(outside)

    def _add_signal(self, means: Floats, found: Intervals) -> None:
        """As steps up and down, which a running sum turns into each bin's mean."""
        heights, end = np.nan_to_num(np.asarray(found.names)), (len(means) - 2) * self.bin_size
        for places, values in ((found.starts, heights), (found.ends, -heights)):
            bins, within = np.divmod(np.minimum(places, end), self.bin_size)
            np.add.at(means, bins, values * (1 - within / self.bin_size))
            np.add.at(means, bins + 1, values * within / self.bin_size)

    def _bins_of(self, name: str) -> int:
        return self._bins.get(self._spellings.find(name) or "", 0)

    def _file_counts(
        self, source: Source, parts: reads.Placed, levels: list[Floats]
    ) -> Iterator[tuple[str, Any]]:
        """For each chromosome, as the file spells it. `levels` gains a signal's lowest values."""
        kind, path, counts = parts.kind, source.name, dict[str, Any]()
        if kind == reads.BIGWIG:
            signal = bigwig_means(source, self._bins_of, self.bin_size, levels)
            for name, length, means in signal:
                if length != (size := self.sizes.get(self._spellings.find(name) or "", length)):
                    warn(f"{name} has {length:,} bases in {path}, and {size:,} in the sizes.")
                yield name, means.astype(np.float32)
            return
        for name, found in parts:
            if name not in counts:
                bins = self._bins_of(name)
                counts[name] = (
                    np.zeros(bins + 2) if kind == reads.SIGNAL else np.zeros(bins, np.int32)
                )
            if kind == reads.SIGNAL:
                self._add_signal(counts[name], found)
                levels.append(np.unique(np.asarray(found.names))[:100])
            elif self._spellings.find(name):
                self._add_intervals(counts[name], found, kind == reads.PEAKS)
            else:
                self.left_out["read(s) or peak(s) on chromosomes with no size"] += len(found.starts)
        self.left_out["unmapped, secondary, failed or duplicate read(s)"] += parts.flagged
        for name, binned in counts.items():
            yield name, binned.cumsum()[:-2].round(9) if kind == reads.SIGNAL else binned

    def _counts(self, paths: Iterable[Path], peaks: bool) -> Counts:
        counts: Counts = {}
        for path in dict.fromkeys(paths):
            names: dict[str, str | None] = {}
            levels: list[Floats] = []
            with open_source(path) as source:
                parts = reads.Placed(source, peaks, self.threads)
                found = list(self._file_counts(source, parts, levels))
            self._kinds[path] = parts.kind
            if parts.kind != reads.READS:
                note(f"{path} was read as {parts.kind}.")
            for name, binned in as_counts(path, found, levels) if levels else found:
                if known := names.setdefault(name, self._spellings.find(name)):
                    counts[known] = counts[known] + binned if known in counts else binned
            if not any(names.values()):
                raise InputError(f"{path}: {no_shared_names('sizes', self.sizes, names)}")
            self._elsewhere |= {name: None for name, known in names.items() if known is None}
        return counts

    def _filled(self, counts: Counts, names: Iterable[str]) -> Counts:
        return {name: counts.get(name, np.zeros(self._bins[name], np.int32)) for name in names}

    def _present(self, counts: Counts, experiments: Sequence[Experiment]) -> dict[str, Booleans]:
        kinds = {self._kinds[experiment.path] == reads.PEAKS for experiment in experiments}
        if len(kinds) > 1:
            cell, mark, *_ = experiments[0]
            raise InputError(f"{mark} of {cell} has both peaks and reads")
        total = sum(int(binned.sum(dtype=np.int64)) for binned in counts.values())
        if kinds == {True}:
            return {name: binned > 0 for name, binned in counts.items()}
        if not (controls := [control for *_, control in experiments if control]):
            threshold = poisson_thresholds(total / sum(map(len, counts.values())), self.p_value)
            return {name: binned >= threshold for name, binned in counts.items()}
        background = self._filled(self._counts(controls, peaks=False), counts)
        for path in (path for path in controls if self._kinds[path] == reads.PEAKS):
            raise InputError(f"the control {path} holds peaks, and must hold reads or their counts")
        windows = {name: _window_sums(binned) for name, binned in background.items()}
        ratio = total / sum(int(binned.sum()) for binned in windows.values())
        present = {}
        for name, binned in counts.items():
            levels, places = np.unique(windows[name], return_inverse=True)
            present[name] = binned >= poisson_thresholds(ratio * levels, self.p_value)[places]
        return present

    def binarized(
        self, experiments: Sequence[Experiment], marks: Sequence[str]
    ) -> Iterator[tuple[str, Integers]]:
        """For one cell type, each chromosome that has any read, as (marks, bins)."""
        by_mark: dict[str, list[Experiment]] = {}
        for experiment in experiments:
            by_mark.setdefault(experiment.mark, []).append(experiment)
        counts = {
            mark: self._counts((experiment.path for experiment in replicates), self.peaks)
            for mark, replicates in by_mark.items()
        }
        cell, covered = experiments[0].cell, set[str]().union(*counts.values())
        if not (names := [name for name, bins in self._bins.items() if bins and name in covered]):
            raise InputError(f"no chromosome of {cell} is as long as a bin")
        present = {}
        for mark, replicates in by_mark.items():
            present[mark] = self._present(self._filled(counts.pop(mark), names), replicates)
            if not any(map(np.any, present[mark].values())):
                warn(f"No bin of {cell} has {mark}. For files of peaks, give `peaks=True`.")
        for name in names:
            values = np.full((len(marks), self._bins[name]), MISSING, np.uint8)
            for mark, by_name in present.items():
                values[marks.index(mark)] = by_name[name]
            yield name, values
