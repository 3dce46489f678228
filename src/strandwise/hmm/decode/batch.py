"""Checked sequences, laid end to end so that short ones share the kernels' calls."""

import contextlib
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats, Integers
from strandwise.errors import InputError, ObservationError
from strandwise.hmm.emissions.base import Stretch
from strandwise.hmm.parameters import ModelParameters

from .arguments import (
    UNLABELLED,
    OneSequence,
    checked_distances,
    checked_indices,
    observed,
    one_each,
    require_one_index,
    require_threads,
)
from .tiling import Tiles

_SMALL_COUNTS = 512
_FIRST = np.zeros(1, np.int64)
_BATCH_POSITIONS = 2**24  # a longer sequence is a batch by itself, and is not copied
_BATCH_ROWS = 2**22  # sequences times states, which sets the size of the checkpoints
_BATCH_SEQUENCES = 2**16


@functools.cache
def _whole_numbers(count: int) -> Floats:
    """The same array each time, so that a table of it is known again."""
    return np.arange(float(count))


@dataclass(eq=False)
class SequenceBatch:
    members: Integers  # the caller's index of each sequence; empty ones belong to no batch
    offsets: Integers  # sequence i is offsets[i] to offsets[i + 1]
    values: NDArray[Any]
    gaps: Floats | None  # see `transitions`; infinite between sequences
    labels: Integers | None
    _found: dict[Any, Any] = field(default_factory=dict)  # what each pass would find again

    def __len__(self) -> int:
        return len(self.values)

    def stretch(self, start: int, stop: int) -> Stretch:
        return Stretch(self.values, self.offsets, start, stop)

    def tiles(self, *kind: Any) -> Tiles:
        """`Tiles.of` its offsets."""
        if kind not in self._found:
            self._found[kind] = Tiles.of(self.offsets, *kind)
        return self._found[kind]  # type: ignore[no-any-return]

    def distinct_counts(self, column: int) -> Floats:
        """In rising order: every small whole number, and the larger ones that a column has."""
        if ("counts", column) not in self._found:
            counts = self.values.reshape(len(self), -1)[:, column]
            top = int(np.fmax.reduce(counts, initial=0))
            rows = _whole_numbers(min(1 << top.bit_length(), _SMALL_COUNTS))
            if top >= len(rows):
                rows = np.append(rows, np.unique(counts[counts >= len(rows)]))
            self._found["counts", column] = rows
        return self._found["counts", column]  # type: ignore[no-any-return]

    def split(self, rows: NDArray[Any]) -> list[Any]:
        """Each sequence's rows."""
        if len(self.members) == 1:
            return [rows]
        if len(rows) == len(self.members) * (length := int(np.diff(self.offsets).max())):
            return list(rows.reshape(-1, length, *rows.shape[1:]))
        offsets = self.offsets.tolist()
        return [rows[start:stop] for start, stop in itertools.pairwise(offsets)]

    def pieces(self, start: int, stop: int) -> Iterator[tuple[int, int, slice]]:
        """For each sequence in a range: its index, where in it, and where in the range."""
        first = int(np.searchsorted(self.offsets, start, side="right")) - 1
        for index in range(first, int(np.searchsorted(self.offsets, stop))):
            offset, end = self.offsets[index : index + 2].tolist()
            begin = max(offset, start)
            yield int(self.members[index]), begin - offset, slice(begin - start, end - start)


class _Member(NamedTuple):
    number: int
    values: NDArray[Any]
    distances: Floats | None
    labels: Integers | None


def _member(
    model: ModelParameters,
    number: int,
    given: tuple[Any, Any, Any],
    name: str,
    threads: int | None,
) -> _Member:
    """`given` is a sequence, its distances, and its labels or None."""
    sequence, distances, labels = given
    try:
        values = observed(model, sequence, name, threads)
        gaps = checked_distances(model, distances, len(values))
        if labels is not None:
            require_one_index(sequence, labels)
            labels = checked_indices(labels, "labels", model.label_names, len(values))
    except ObservationError as error:
        raise ObservationError(error.position, error.cause, number) from None
    return _Member(number, values, gaps, labels)


def _end_to_end(arrays: list[Any]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _joined(members: list[_Member], labelled: bool) -> SequenceBatch:
    numbers, values, distances, given = (list(column) for column in zip(*members, strict=True))
    gaps = labels = None
    if distances[0] is not None:
        gaps = np.concatenate([[np.inf], *(part for d in distances for part in (d, [np.inf]))])
    if labelled:
        pairs = zip(values, given, strict=True)
        unknown = functools.partial(np.full, fill_value=UNLABELLED, dtype=np.int8)
        labels = _end_to_end([unknown(len(x)) if marks is None else marks for x, marks in pairs])
    offsets = np.array([0, *itertools.accumulate(map(len, values))])
    return SequenceBatch(np.array(numbers), offsets, _end_to_end(values), gaps, labels)


def _as_one(parts: Sequence[Any], has_letters: bool) -> Any:
    """Plain arrays of one type, or strings of letters, end to end. For any others, None."""
    kinds = set(map(type, parts))
    if kinds == {np.ndarray} and parts[0].dtype.kind in "biuf":
        with contextlib.suppress(TypeError, ValueError):
            return np.concatenate(parts, casting="no")
    return parts[0][:0].join(parts) if has_letters and kinds in ({str}, {bytes}) else None


def _checked_together(
    model: ModelParameters, sequences: Sequence[Any], labels: list[Any] | None, threads: int | None
) -> tuple[SequenceBatch, int] | None:
    """As many as fit a batch, and how many. None if they are unlike or long, or one is wrong."""
    alphabet = getattr(model.emissions, "alphabet", None)
    with contextlib.suppress(TypeError, InputError):
        lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        offsets = np.zeros(len(lengths) + 1, np.int64)
        count = int(
            np.add.accumulate(lengths, out=offsets[1:]).searchsorted(_BATCH_POSITIONS, "right")
        )
        sequences, lengths, offsets = sequences[:count], lengths[:count], offsets[: count + 1]
        if count < 2 or offsets[-1] == 0:
            return None
        if (joined := _as_one(sequences, alphabet is not None and alphabet.has_letters)) is None:
            return None
        values, marks = model.emissions.observations(joined, threads), None
        if labels is not None:
            marks = _as_one(labels := labels[:count], True)
            if marks is None or list(map(len, labels)) != lengths.tolist():
                return None
            marks = checked_indices(marks, "labels", model.label_names, len(values))
        members = lengths.nonzero()[0]
        if len(members) < len(lengths):
            offsets = np.append(0, offsets[members + 1])
        return SequenceBatch(members, offsets, values, None, marks), count
    return None


def batches(
    model: ModelParameters,
    sequences: Sequence[Any],
    distances: Any,
    threads: int | None,
    labels: Any = None,
) -> Iterable[SequenceBatch]:
    if threads is not None:
        require_threads(threads)
    if len(sequences) == 1 and distances is labels is None:
        name = "x" if isinstance(sequences, OneSequence) else "sequences"
        _, values, _, _ = _member(model, 0, (sequences[0], None, None), name, threads)
        offsets = np.array((0, len(values)))
        return [SequenceBatch(_FIRST, offsets, values, None, None)] if len(values) else []
    return _batches(model, sequences, distances, threads, labels)


def _batches(
    model: ModelParameters,
    sequences: Sequence[Any],
    distances: Any,
    threads: int | None,
    labels: Any,
) -> Iterator[SequenceBatch]:
    name, count = "x" if isinstance(sequences, OneSequence) else "sequences", len(sequences)
    given = sequences, one_each(distances, "distances", count), one_each(labels, "labels", count)
    alike = (
        model.emissions.built_in and distances is None and model.transitions.structure != "redraw"
    )
    first, size = 0, min(_BATCH_ROWS // model.n_states, _BATCH_SEQUENCES)
    while first < count:
        stop = min(first + size, count)
        if alike and stop - first > 1:
            marks = None if labels is None else given[2][first:stop]
            if together := _checked_together(model, sequences[first:stop], marks, threads):
                batch, taken = together
                batch.members, first = batch.members + first, first + taken
                yield batch
                continue
        waiting: list[_Member] = []
        positions = 0
        for number in range(first, stop):
            member = _member(model, number, tuple(part[number] for part in given), name, threads)
            if waiting and positions + len(member.values) > _BATCH_POSITIONS:
                yield _joined(waiting, labels is not None)
                waiting, positions = [], 0
            if len(member.values):
                waiting.append(member)
                positions += len(member.values)
        if waiting:
            yield _joined(waiting, labels is not None)
        first = stop
