"""A user's data, from files or from memory, as observations with coordinates. It needs no model."""

import contextlib
import io
import numbers
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strandwise.arguments import checked_scalar, require_range
from strandwise.data.intervals import Intervals, Track, track_name
from strandwise.data.sequences import in_groups, listed, not_used_up
from strandwise.data.series import Series
from strandwise.errors import InputError, NamedColumns, ObservationError, wrong_type
from strandwise.formats.files.reading import PathLike, display_name
from strandwise.formats.models.observations import ObservationKind, read_observations
from strandwise.inputs.files import as_file, is_instance, is_item_iterator, is_path
from strandwise.inputs.kinds import Columns
from strandwise.messages import warn
from strandwise.progress import announced

from .tracks.bin_size import BinSize, evident_bins
from .tracks.binning import Binner, Gaps


def _is_file(value: object) -> bool:
    if isinstance(value, str) and (value == "-" or "\n" in value or os.path.exists(value)):  # noqa: PTH110
        return True
    return isinstance(value, os.PathLike | io.IOBase)


def _is_record(value: object) -> bool:
    return hasattr(value, "letters") or is_instance(value, "Bio.SeqRecord", "SeqRecord")


def _has_numerals(kind: ObservationKind) -> bool:
    """Whether a symbol is a number other than its own index."""
    symbols = (enumerate(alphabet.symbols) for alphabet in kind.alphabets or () if alphabet)
    return any(symbol.isdigit() and symbol != str(n) for pairs in symbols for n, symbol in pairs)


def _is_numeric(values: Any) -> bool:
    first = next(iter(values), None) if isinstance(values, Collection) else None
    return isinstance(first, numbers.Number) and not isinstance(values, bytes)


def _in_order_of(columns: Sequence[str], files: Sequence[Any]) -> Sequence[Any]:
    """Tracks that are named as the columns are taken by name, in whatever order they came."""
    named = {track_name(os.fspath(file)): file for file in files if is_path(file)}
    is_named = len(named) == len(files) and sorted(named) == sorted(map(str, columns))
    if is_named:
        return [named[str(column)] for column in columns]
    for file, column in zip(files, map(str, columns), strict=False):
        name = track_name(os.fspath(file)) if is_path(file) else column
        if len(files) == len(columns) and name != column and name in columns:
            raise InputError(
                f"the model's columns are {listed(columns, 25)}, and {display_name(file)} is in "
                f"the place of {column}; give the tracks in that order"
            )
    return files


def _warn_of_merged_bins(origin: str, table: Sequence[Series]) -> None:
    spans = {
        series.name: Intervals(series.starts, series.ends, series.values)
        for series in table
        if series.starts is not None and series.ends is not None
    }
    if spans and (bins := evident_bins(Track(origin, spans, ()))) and bins.merged:
        warn(
            f"Each row of {origin} is one observation, but they look like runs of equal bins; "
            f"`bin_size={bins.size}` splits them, and `bin_size='intervals'` keeps them."
        )


class SeriesReader:
    """Reads the data once, a group of sequences at a time.

    `SeriesReader(data, ObservationKind())` reads numbers, in as many columns as the data have.
    """

    def __init__(
        self,
        data: Any,
        kind: ObservationKind,
        columns: Sequence[str] | str | None = None,
        place_columns: Columns = None,
        bin_size: BinSize = None,
        gaps: Gaps = None,
        threads: int | None = None,
    ) -> None:
        if not isinstance(columns, list | tuple | str | None):
            raise wrong_type("columns", columns, "a list of names")
        if not (isinstance(bin_size, str) and bin_size == "intervals"):
            if isinstance(bin_size, str):
                raise wrong_type("bin_size", bin_size, "a whole number, or 'intervals'")
            bin_size = checked_scalar("bin_size", bin_size, int | None)
            require_range("bin_size", bin_size, 1, 2**32)
        self._data, self._kind, self._threads = data, kind, threads
        self._places, self._gaps = NamedColumns("place_columns", place_columns), gaps
        self._numerals, self._holds_all = _has_numerals(kind), False
        self._tracks: list[Track] = []  # which wait for each other, to share their bins
        self.bin_size: BinSize = bin_size  # once tracks are read, what was settled on
        self.columns = [columns] if isinstance(columns, str) else [*(columns or ())]
        self.origins: dict[str, str] = {}  # the file or argument of each sequence

    def _read(self, path: PathLike) -> Iterator[tuple[str, Series]]:
        first_column = sum(len(track.columns) for track in self._tracks)
        as_track, table = bool(self.bin_size or self._gaps), []
        found = read_observations(
            path,
            self._kind,
            self.columns,
            self._places,
            as_track=as_track,
            first_column=first_column,
        )
        for part in found:
            if isinstance(part, Track):
                self._tracks.append(part)
                continue
            if part.starts is not None:
                table.append(part)
            yield display_name(path), part
            del part  # so that the caller can free it
        _warn_of_merged_bins(display_name(path), table)

    def _as_values(self, values: Any) -> NDArray[Any]:
        try:
            return np.asarray(values, np.float64)
        except (TypeError, ValueError):
            raise InputError("expected a number, or a row of them, for each site") from None

    def _in_memory(self, name: object, values: Any) -> tuple[str, Series]:
        if len(str(name).split()) != 1:
            raise InputError(f"`data` has the name {name!r}; a sequence's name is one word")
        values = getattr(values, "letters", getattr(values, "seq", values))
        if self._numerals and _is_numeric(values):
            raise InputError(
                "`data` has numbers, which could be the model's symbols or their indices; give "
                "the symbols as text, or in a frame"
            )
        try:
            return "`data`", Series(str(name), self._as_values(values))
        except InputError as error:
            raise InputError(f"`data`, {name}: {error}") from None

    def _is_table(self, data: Any) -> bool:
        """A dict holds columns if any is named as one, and otherwise sequences."""
        if isinstance(data, Mapping):
            from strandwise.formats.schemas.series import names_a_place

            named = {*self.columns, *self._places.values()}
            return any(key in named or names_a_place(str(key)) for key in data if key != "sequence")
        if is_instance(data, "pandas", "Series"):
            return any(data.index.names)
        return hasattr(data, "columns")

    def _parts(self, data: Any) -> Iterator[tuple[str, Series]]:
        if is_item_iterator(data):
            data = list(not_used_up(data, "data"))
        several = type(data) in (list, tuple) and all(_is_file(x) or _is_record(x) for x in data)
        if several:
            for part in _in_order_of(self.columns, data):
                yield from self._parts(part)
        elif callable(getattr(data, "sequences", None)):  # draws, which are indices
            yield from (("`data`", Series(*pair)) for pair in data.sequences().items())
        elif _is_file(data):
            yield from self._read(as_file(data, "data"))
        elif self._is_table(data):
            from strandwise.inputs.tables import as_table

            yield from self._read(as_table(data, "data"))
        elif isinstance(data, Mapping):
            for name, values in data.items():
                if not self._is_table(values):
                    yield self._in_memory(name, values)
                    continue
                for origin, series in self._parts(values):  # it may name its sequences too
                    unnamed = series.name == "sequence"
                    yield origin, replace(series, name=str(name)) if unnamed else series
        elif _is_record(data):
            yield self._in_memory(getattr(data, "id", data.name), data)
        elif isinstance(data, str):
            try:
                yield self._in_memory("sequence", data)
            except InputError as error:
                raise InputError(f"there is no file {data[:200]}, and as text: {error}") from None
        else:
            yield self._in_memory("sequence", data)

    def _all_parts(self) -> Iterator[tuple[str, Series]]:
        yield from self._parts(self._data)
        if self._tracks:
            binner = Binner(self._tracks, self._kind, self.bin_size, self._gaps)
            self.bin_size = binner.size or "intervals"
            if self._holds_all:
                binner.check_total_size()
            yield from binner.series()
        elif self.bin_size or self._gaps:
            raise InputError(
                "`bin_size` and `gaps` are for tracks, and for tables that have a sequence and "
                "positions but no distances; `data` has neither"
            )

    def series(self) -> Iterator[Series]:
        empty = []
        for origin, series in self._all_parts():
            if series.name in self.origins:
                raise InputError(
                    f"{self.origins[series.name]} and {origin} both have a sequence named "
                    f"{series.name}; give each its own name"
                )
            self.origins[series.name] = origin
            if len(series.columns) > 1:  # later files, and a trained model, go by these names
                self.columns = self.columns or list(series.columns)
            if len(series.values) == 0:
                empty.append(series.name)
            yield series
        if not self.origins:
            raise InputError("`data` has no sequence")
        if empty:
            warn(f"{len(empty):,} sequence(s) are empty: {listed(empty)}.")

    def all_series(self) -> list[Series]:
        """For training, which holds them all."""
        self._holds_all = True
        return list(self.series())

    def groups(self) -> Iterator[list[Series]]:
        return map(list, in_groups(announced(self.series()), lambda series: series.values.size))

    @contextlib.contextmanager
    def arguments(self, group: list[Series]) -> Iterator[dict[str, Any]]:
        """What the model's methods take. Errors inside are given their place in the files."""
        by_distance = self._kind.by_distance
        try:
            yield {
                "sequences": [series.values for series in group],
                "distances": [series.gaps() for series in group] if by_distance else None,
                "threads": self._threads,
            }
        except ObservationError as error:
            series = group[error.sequence]
            place = f"{self.origins[series.name]}, {series.place(error.position)}"
            raise InputError(f"{place}: {error.cause}") from None
