"""Marks present or absent in bins, by ChromHMM's rules (Ernst and Kellis 2010)."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from strandwise.arguments import require_range
from strandwise.arrays import Booleans, Integers, Singles, ranges
from strandwise.data.intervals import Intervals, Scattered
from strandwise.data.sequences import listed, no_shared_names
from strandwise.errors import InputError
from strandwise.formats.files.reading import open_source
from strandwise.formats.schemas.marks import Experiment
from strandwise.formats.tracks import reads
from strandwise.formats.tracks.binarized import MISSING, Batch
from strandwise.messages import note, warn

from .extent import calls_within, extent_of, joint_extent, require_covers
from .layout import BinLayout
from .poisson import enriched
from .signal import TrackCounts, agreement, counts_of
from .track import SignalTrack

MAX_BIN_SIZE, MIN_AGREEMENT = 10**9, 0.9
_LEVELS = "a signal with a threshold"


def check_options(bin_size: int, p_value: float, threshold: float | None) -> None:
    require_range("bin_size", bin_size, 1, MAX_BIN_SIZE)
    if not 1e-15 <= p_value < 1:
        raise InputError(f"`p_value` must be from 1e-15 to below 1, not {p_value}")
    if threshold is not None and not 0 < threshold < math.inf:
        raise InputError(f"`threshold` must be above 0, not {threshold}")


def reaches(means: Singles, threshold: float) -> Booleans:
    return np.asarray(means >= np.float32(threshold * (1 - 1e-6)))


class _Pooled(NamedTuple):
    kind: str
    values: Singles  # in each slot: counts, or a signal's mean, or above 0 in a peak
    extent: Booleans | None = None  # the slots that all replicates cover, if some cover few


@dataclass
class Binarizer:
    """Turns experiments into bins, and counts what it leaves out. The options are `binarize`'s."""

    sizes: Mapping[str, int]
    bin_size: int = 200
    shift: int = 100  # from a read's 5' end to its fragment's middle
    p_value: float = 1e-4
    peaks: bool = False  # otherwise each file's content shows whether it holds peaks
    threads: int | None = None
    threshold: float | None = None
    min_agreement: float = MIN_AGREEMENT
    whole_genome: bool = False
    left_out: Counter[str] = field(default_factory=Counter)
    _elsewhere: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_options(self.bin_size, self.p_value, self.threshold)
        require_range("shift", self.shift, 0, 10**6)
        if not 0 <= self.min_agreement <= 1:
            raise InputError(f"`min_agreement` must be from 0 to 1, not {self.min_agreement}")
        self._layout = BinLayout(self.sizes, self.bin_size)

    def notes(self) -> list[str]:
        """What has been left out. The loss of a chromosome is a warning too."""
        notes = [f"Left out {count:,} {what}." for what, count in self.left_out.items() if count]
        if self._elsewhere:
            notes.append(f"These have no size, and were left out: {listed(self._elsewhere)}.")
            warn(notes[-1])
        return notes

    def _sized(self, path: Path, parts: reads.Placed, met: Booleans) -> Iterator[Scattered]:
        """What lies on the layout's sequences, which become its owners and are marked in `met`."""
        layout, unknown, found = self._layout, dict[str, None](), False
        names: Sequence[str] = ()
        for part in parts:
            if part.sequences is not names:
                numbers = layout.numbers(names := part.sequences)
            owners, columns = numbers[part.owners], list(part[2:])
            if (lost := owners < 0).any():
                unknown |= dict.fromkeys(names[at] for at in np.unique(part.owners[lost]).tolist())
                if parts.kind != reads.SIGNAL:
                    self.left_out["read(s) or peak(s) on chromosomes with no size"] += lost.sum()
                owners, columns = owners[~lost], [column[~lost] for column in columns]
            met[owners], found = True, found or len(owners) > 0
            yield Scattered(layout.names, owners, *columns)
        if not found:
            raise InputError(f"{path}: {no_shared_names('sizes', self.sizes, unknown)}")
        self._elsewhere |= unknown
        self.left_out["unmapped, secondary, failed or duplicate read(s)"] += parts.flagged
        numbers, lengths = layout.numbers(list(parts.lengths)), parts.lengths.items()
        if differ := [
            f"{name} has {length:,} bases in {path}, and {size:,} in the sizes"
            for number, (name, length) in zip(numbers.tolist(), lengths, strict=True)
            if number >= 0 and length != (size := self.sizes[layout.names[number]])
        ]:
            warn(f"{listed(differ, 1)}; are they of one assembly?")

    def _add_intervals(self, counts: Singles, found: Scattered, peaks: bool) -> None:
        _, owners, starts, ends, signs = found
        offsets, limits = self._layout.firsts[owners], self._layout.bins[owners]
        if peaks:
            bounds = [starts // self.bin_size, (ends - 1) // self.bin_size + 1]
            firsts, stops = np.minimum(bounds, limits)
            touched = Intervals(offsets + firsts, offsets + stops).merged()
            counts[ranges(touched.starts, touched.ends)[1]] = 1
            inside = firsts < limits
        else:
            # By arithmetic, since strands are random and a choice would be mispredicted.
            places = (starts + ends - 1 + signs * (starts - ends + 1 + 2 * self.shift)) >> 1
            bins = np.maximum(places, 0) // self.bin_size
            inside = (bins < limits) & (places > -self.bin_size)
            np.add.at(counts, (offsets + bins)[inside], np.float32(1))
        self.left_out["read(s) or peak(s) beyond the last whole bin"] += np.sum(~inside)

    def _extent(self, name: object, counts: Singles, inside: Booleans) -> Booleans:
        return inside if self.whole_genome else extent_of(str(name), counts, inside, self._layout)

    def _vouch(self, path: Path, track: TrackCounts, met: Booleans) -> None:
        """Refuse a track that would mark other bins than its reads."""
        inside = self._extent(path, track.counts, self._layout.inside(met))
        expected = agreement(track, inside, self.bin_size, self.p_value)
        said = f"its bins would agree with its reads' to a Jaccard index of about {expected:.2f}"
        if math.isinf(track.doubt):
            said = "its bins would not agree with its reads'"
        level = ""
        if track.scale:
            marked = track.counts[enriched(track.counts, inside, self.p_value)]
            lowest = track.scale * float(marked.min(initial=track.counts.max()))
            level = f" Tested against its own noise, it marks bins from `threshold={lowest:.3g}`."
        if expected < self.min_agreement:
            raise InputError(
                f"{path}: {track.cause}, so {said}. Give the reads; or accept it, with "
                f"`min_agreement={math.floor(10 * expected) / 10:g}` or a `threshold`.{level}"
            )
        tell = warn if expected < MIN_AGREEMENT or level else note
        tell(f"{path}: {track.cause}, so {said}.{level}")

    def _read(self, path: Path, met: Booleans, is_control: bool) -> _Pooled:
        with open_source(path) as source:
            placed = reads.Placed(source, self.peaks and not is_control, self.threads)
            parts, kind = self._sized(path, placed, met), placed.kind
            if kind != reads.SIGNAL:
                counts = self._layout.zeros()
                for part in parts:
                    self._add_intervals(counts, part, kind == reads.PEAKS)
                if kind == reads.PEAKS:
                    note(f"{path} was read as peaks.")
                return _Pooled(kind, counts)
            signal = SignalTrack(str(path), parts, self._layout)
        if self.threshold is not None and not is_control:
            note(f"{path} was read as a signal, which marks bins from {self.threshold:g}.")
            return _Pooled(_LEVELS, signal.means())
        track = counts_of(signal, self.shift)
        note(f"{path} was read as {track.reading}.")
        if track.doubt and not is_control:  # whose bins are summed
            self._vouch(path, track, met)
        return _Pooled(reads.READS, track.counts)

    def _pooled(self, paths: Iterable[Path], covered: Booleans, is_control: bool) -> _Pooled:
        """`covered` gains the sequences that the files have anything on."""
        each, kinds, theirs = dict[Path, Singles](), dict[str, Path](), np.zeros_like(covered)
        for path in (paths := dict.fromkeys(paths)):
            kind, each[path], _ = self._read(path, met := np.zeros_like(covered), is_control)
            if is_control and kind == reads.PEAKS:
                raise InputError(
                    f"the control {path} holds peaks, and must hold reads or their counts"
                )
            if len(kinds := kinds | {kind: path}) > 1:
                both = " and ".join(f"{kind} ({path})" for kind, path in kinds.items())
                raise InputError(f"one mark of one cell type has both {both}")
            theirs |= met
        covered |= theirs
        total, shared = functools.reduce(np.add, each.values()), None
        if kind == reads.READS and len(each) > 1:
            inside = self._layout.inside(theirs)
            for path, counts in each.items():
                if (extent := self._extent(path, counts, inside)) is not inside:
                    for other in each:
                        require_covers(str(path), extent, str(other), each[other])
                    shared = extent if shared is None else shared & extent
        return _Pooled(kind, total / np.float32(len(paths)) if kind == _LEVELS else total, shared)

    def _tested(
        self, name: str, found: _Pooled, controls: list[Path], covered: Booleans
    ) -> Integers:
        """By the Poisson test, where the mark and its control have data."""
        inside, control, shared = self._layout.inside(covered), None, None
        if controls:
            _, control, shared = self._pooled(controls, covered.copy(), True)
        extent, its_name = inside, f"the control {listed(list(map(str, dict.fromkeys(controls))))}"
        if not self.whole_genome:
            extent = joint_extent(name, found.values, its_name, control, inside, self._layout)
        for replicates in (found.extent, shared):
            extent = extent if replicates is None else extent & replicates
        return calls_within(name, found.values, control, extent, inside, self._layout, self.p_value)

    def _present(
        self, name: str, found: _Pooled, controls: list[Path], covered: Booleans
    ) -> Integers:
        if found.kind == reads.PEAKS:
            return (found.values > 0).view(np.uint8)
        if self.threshold is not None and found.kind == _LEVELS:
            if controls:
                raise InputError(f"a signal with a `threshold` takes no control, as {controls[0]}")
            return reaches(found.values, self.threshold).view(np.uint8)
        if self.threshold is not None:
            note("Reads take the Poisson test, as `threshold` is only for signals.")
        return self._tested(name, found, controls, covered)

    def batches(self, experiments: Sequence[Experiment], marks: Sequence[str]) -> Iterator[Batch]:
        """For one cell type, the chromosomes that have any read, as they are saved."""
        by_mark: dict[str, list[Experiment]] = {}
        for experiment in experiments:
            by_mark.setdefault(experiment.mark, []).append(experiment)
        cell, covered = experiments[0].cell, np.zeros(len(self.sizes), bool)
        pooled = {
            mark: self._pooled((experiment.path for experiment in replicates), covered, False)
            for mark, replicates in by_mark.items()
        }
        covered &= self._layout.bins > 0
        if not covered.any():
            raise InputError(f"no chromosome of {cell} is as long as a bin")
        missing: Integers = np.broadcast_to(np.uint8(MISSING), self._layout.slots)
        rows = dict.fromkeys(marks, missing)
        for mark, replicates in by_mark.items():
            controls = [control for *_, control in replicates if control]
            rows[mark] = self._present(f"{mark} of {cell}", pooled.pop(mark), controls, covered)
            if not (rows[mark] == 1).any():
                warn(f"No bin of {cell} has {mark}. For files of peaks, give `peaks=True`.")
        return self._layout.batches(cell, covered, list(rows.values()))

    def binarized(
        self, experiments: Sequence[Experiment], marks: Sequence[str]
    ) -> Iterator[tuple[str, Integers]]:
        """The same one chromosome at a time, as (marks, bins)."""
        for batch in self.batches(experiments, marks):
            yield from zip(batch.chromosomes, batch.split(batch.values), strict=True)
