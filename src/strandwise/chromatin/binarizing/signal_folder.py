"""The folders of ChromHMM's BinarizeSignal, whose counts are in bins already."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from strandwise.arrays import Booleans, Integers, Singles
from strandwise.errors import InputError
from strandwise.formats.tracks.binarized import MISSING, Batch, Binarized, list_files
from strandwise.formats.tracks.binned_signal import read_signal
from strandwise.messages import note, warn
from strandwise.parallel import ordered_map

from .binarizer import reaches
from .extent import calls_within, joint_extent
from .footprint import MAX_DISPERSION, dispersion_of, height_of
from .layout import BinLayout
from .signal import TrackCounts, by_noise, negative_signal

_ABSENT = -1


def _as_counts(name: str, values: Singles, bin_size: int) -> TrackCounts:
    if values.min() < 0:
        raise negative_signal(name)
    if (values == np.rint(values)).all():
        return TrackCounts(values, "counts")
    height = height_of(values[values > 0].astype(np.float64))
    counts = np.rint(values / np.float32(height or 1))
    if height and dispersion_of(counts, bin_size) < MAX_DISPERSION:
        note(f"{name} was read as counts, with {height:.4g} for a read.")
        return TrackCounts(counts, "counts")
    return by_noise(name, values, bin_size)


class SignalFolder:
    """Files named *_signal*, and perhaps their controls, named *_controlsignal*."""

    def __init__(
        self,
        folder: Path,
        controls: Path | None,
        bin_size: int,
        p_value: float,
        threshold: float | None,
        threads: int | None,
        whole_genome: bool,
    ) -> None:
        self._p_value, self._threshold, self._threads = p_value, threshold, threads
        self._bin_size, self._whole_genome = bin_size, whole_genome
        if not (files := list_files(folder, "signal")):
            raise InputError(f"{folder} is a folder, and has no file such as CELL_chr1_signal.txt")
        self.marks, by_cell = files[0].marks, itertools.groupby(files, lambda file: file.cell)
        self.files = {cell: list(its_files) for cell, its_files in by_cell}
        self._controls: dict[tuple[str, str], Binarized] = {}
        if controls is None:
            if any(folder.glob("*_controlsignal*")):
                warn(f"The controls in {folder} were not used; give it as `controls` too.")
            return
        if threshold is not None:
            raise InputError("a signal with a `threshold` takes no `controls`")
        self._controls = {file[1:3]: file for file in list_files(controls, "controlsignal")}
        for file in (file for file in files if file[1:3] not in self._controls):
            raise InputError(f"{controls} has no *_controlsignal file for {file.path}")

    def _control_marks(self, control: Binarized) -> list[str]:
        """One for all, or one for each: by name if they have the marks' names, or else in order."""
        if len(control.marks) not in (1, len(self.marks)):
            raise InputError(f"{control.path} must have 1 column, or one for each of the marks")
        alike = sorted(map(str.upper, control.marks)) == sorted(map(str.upper, self.marks))
        return self.marks if alike else control.marks

    def _read(self, files: Sequence[Binarized], marks: Sequence[str]) -> list[Singles]:
        return list(ordered_map(lambda file: read_signal(file, marks), files, self._threads))

    def _call(
        self,
        name: str,
        values: Singles,
        inside: Booleans,
        control: Singles | None,
        layout: BinLayout,
    ) -> Integers:
        measured = inside & (values != _ABSENT)
        values = np.where(measured, values, 0)
        if self._threshold is not None:
            return np.where(measured, reaches(values, self._threshold), np.uint8(MISSING))
        track, its_name = _as_counts(name, values, self._bin_size), f"the control of {name}"
        if control is not None:
            control = _as_counts(its_name, control.clip(0), self._bin_size).counts
        extent = measured
        if not self._whole_genome:
            extent = joint_extent(name, track.counts, its_name, control, measured, layout)
        calls = calls_within(name, track.counts, control, extent, measured, layout, self._p_value)
        if track.scale:
            warn(
                f"{name} holds no counts of reads. It was tested against its own noise, which "
                f"marks bins from `threshold={values[calls == 1].min(initial=values.max()):.3g}`."
            )
        return np.where(measured, calls, np.uint8(MISSING))

    def batches(self, cell: str) -> Iterator[Batch]:
        signals = self._read(files := self.files[cell], self.marks)
        sizes = {file.chromosome: part.shape[1] for file, part in zip(files, signals, strict=True)}
        layout = BinLayout(
            {name: bins * self._bin_size for name, bins in sizes.items()}, self._bin_size
        )
        controls = []
        if not (filled := layout.bins > 0).any():
            raise InputError(f"the signal of {cell} has no bins")
        if self._controls:
            theirs = [self._controls[file[1:3]] for file in files]
            controls = self._read(theirs, self._control_marks(theirs[0]))
            for file, control, bins in zip(theirs, controls, sizes.values(), strict=True):
                if control.shape[1] != bins:
                    raise InputError(
                        f"{file.path} has {control.shape[1]:,} bins, and its signal {bins:,}"
                    )
        inside, rows = layout.inside(filled), []

        def laid_out(parts: list[Singles], row: int) -> Singles:
            (slots := layout.zeros())[inside] = np.concatenate([part[row] for part in parts])
            return slots

        for row, mark in enumerate(self.marks):
            background = laid_out(controls, row % len(controls[0])) if controls else None
            values = laid_out(signals, row)
            rows.append(self._call(f"{mark} of {cell}", values, inside, background, layout))
        return layout.batches(cell, filled, rows)
