"""Checked sequences, laid end to end so that short ones share the kernels' calls."""

import contextlib
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arguments import checked_scalar
from strandwise.arrays import Floats, Integers, index_of
from strandwise.data.sequences import listed, not_used_up
from strandwise.errors import InputError, ObservationError, wrong_type
from strandwise.hmm import checks
from strandwise.hmm.emissions.base import Stretch
from strandwise.hmm.observations import as_array, as_list, as_sequence, is_record
from strandwise.hmm.parameters import ModelParameters
from strandwise.hmm.results import Sample
from strandwise.hmm.transitions import StayOrRedraw
from strandwise.parallel import thread_count

from .tiling import Tiles

UNLABELLED = -1
_SMALL_COUNTS = 512
_FIRST = np.zeros(1, np.int64)
_BATCH_POSITIONS = 2**24  # a longer sequence is a batch by itself, and is not copied
_BATCH_ROWS = 2**22  # sequences times states, which sets the size of the checkpoints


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


def checked_distances(model: ModelParameters, distances: Any, length: int) -> Floats | None:
    if not isinstance(model.transitions, StayOrRedraw):
        if distances is not None:
            raise InputError("this model's transitions are fixed, so it takes no `distances`")
        return None
    if distances is None:
        raise InputError("this model's transitions depend on distance, so give `distances`")
    values = checks.observed_numbers(as_sequence(distances, "distances"), 1, "`distances`")
    if len(values) != max(length - 1, 0):
        raise InputError(f"{length} sites have {length - 1} `distances`, not {len(values)}")
    checks.require_observed(values >= 0, values, "a distance of 0 or more to the next site")
    return values


def checked_indices(given: Any, name: str, names: Sequence[str], length: int) -> Integers:
    """The argument `path` or `labels`, given as names or indices. A label may be unknown."""
    given, lowest = as_sequence(given, name), UNLABELLED if name == "labels" else 0
    if isinstance(given, bytes):
        given = given.decode("latin-1")
    indices = as_array(list(given) if isinstance(given, str) else given)
    if indices.shape not in ((length,), (length, 1)):
        raise InputError(f"`{name}` must have a state or label for each of {length} positions")
    if indices.dtype.kind == "f":  # a table's column of integers, with some missing
        indices = np.ma.masked_where(np.isnan(indices), indices)
    if np.ma.is_masked(indices) or indices.dtype.kind == "f":
        indices = np.array(indices.tolist(), object)
    indices = np.asarray(indices).ravel()
    expected = f"one of {listed(names, 25)}, or its index"
    values = indices
    if indices.dtype.kind in "OU":
        known: dict[Any, int] = {None: UNLABELLED} | {n: i for i, n in enumerate(names)}
        known |= {index: index for index in range(UNLABELLED, len(names))}
        try:
            indices = np.array([known.get(cell, -2) for cell in indices.tolist()], np.int64)
        except TypeError:
            raise InputError(f"each value of `{name}` must be {expected}") from None
        values = values.astype(str)
    elif indices.dtype.kind not in "iub" and length > 0:
        raise InputError(f"each value of `{name}` must be {expected}, not of type {indices.dtype}")
    if length > 0 and (indices.min() < lowest or indices.max() >= len(names)):
        checks.require_observed((indices >= lowest) & (indices < len(names)), values, expected)
    return indices.astype(index_type(len(names)), copy=False)


def index_type(n_states: int) -> type[np.signedinteger[Any]]:
    return np.int8 if n_states < 128 else np.int16


class OneSequence(list[Any]):
    """The argument `x`, as a list of sequences. Its faults are reported under that name."""


def is_one_sequence(model: ModelParameters, given: Any) -> bool:
    """An array or frame with a column for each of the emissions', as hmmlearn takes it."""
    return tuple(getattr(given, "shape", ()))[1:] == (model.emissions.n_columns,)


def _require_one_index(sequences: Any, labels: Any) -> None:
    """pandas would pair them by index, and we by position."""
    ours, theirs = index_of(sequences), index_of(labels)
    if ours is not None and theirs is not None and not ours.equals(theirs):
        raise InputError("`sequences` and `labels` have different indexes; align them, or drop one")


def sequence_list(model: ModelParameters, given: Any, labels: Any = None) -> list[Any]:
    """The argument `sequences`. One sequence is refused, or its letters would pass for many."""
    wanted = "a list of sequences"
    if type(given) is list and given and type(given[0]) in (np.ndarray, str):
        return given[:]
    _require_one_index(given, labels)
    single = isinstance(given, str | bytes | Sample) or is_record(given)
    if not single and not is_one_sequence(model, given):
        if hasattr(given, "columns"):
            raise InputError(f"`sequences` must be {wanted}; give a frame's columns, or [frame]")
        rest = not_used_up(given, "sequences") if isinstance(given, Iterator) else given
        sequences = as_list(rest, "sequences", wanted)
        if sequences and hasattr(sequences[0], "columns"):
            orders = {tuple(getattr(frame, "columns", ())) for frame in sequences}
            if len(orders) > len(set(map(frozenset, orders))):
                raise InputError("`sequences` have the same columns in different orders")
        if not sequences or not np.isscalar(sequences[0]) or isinstance(sequences[0], str | bytes):
            return sequences
    raise InputError(f"`sequences` must be {wanted}; write [sequence] for a single one")


def one_each(given: Any, name: str, count: int) -> list[Any]:
    """`labels` or `distances`: an entry for each of `count` sequences."""
    if given is None:
        return [None] * count
    wanted = "a list with an entry for each sequence"
    if hasattr(given, "columns") or is_record(given):
        raise wrong_type(name, given, wanted)
    if len(entries := as_list(given, name, wanted)) != count:
        raise InputError(f"there are {count} sequences but {len(entries)} lists of `{name}`")
    return entries


def observed(model: ModelParameters, sequence: Any, name: str, threads: int | None) -> NDArray[Any]:
    """One sequence of the argument `name`, as the model's emissions take it."""
    sequence = as_sequence(sequence, name)
    try:
        return model.emissions.observations(sequence, threads)
    except ObservationError:
        raise
    except InputError as error:
        raise InputError(f"`{name}`: {error}") from None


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
            _require_one_index(sequence, labels)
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
) -> SequenceBatch | None:
    """Much quicker than one by one. None if the sequences are unlike, or one is wrong."""
    alphabet = getattr(model.emissions, "alphabet", None)
    with contextlib.suppress(TypeError, InputError):
        lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        offsets = np.zeros(len(lengths) + 1, np.int64)
        if not 0 < np.add.accumulate(lengths, out=offsets[1:])[-1] <= _BATCH_POSITIONS:
            return None
        if (joined := _as_one(sequences, alphabet is not None and alphabet.has_letters)) is None:
            return None
        values, marks = model.emissions.observations(joined, threads), None
        if labels is not None:
            marks = _as_one(labels, True)
            if marks is None or list(map(len, labels)) != lengths.tolist():
                return None
            marks = checked_indices(marks, "labels", model.label_names, len(values))
        members = lengths.nonzero()[0]
        if len(members) < len(lengths):
            offsets = np.append(0, offsets[members + 1])
        return SequenceBatch(members, offsets, values, None, marks)
    return None


def require_threads(threads: Any) -> None:
    thread_count(checked_scalar("threads", threads, int))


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
    first, size = 0, max(_BATCH_ROWS // model.n_states, 1)
    while first < count:
        stop = min(first + size, count)
        if alike and stop - first > 1:
            marks = None if labels is None else given[2][first:stop]
            if batch := _checked_together(model, sequences[first:stop], marks, threads):
                batch.members, first = batch.members + first, stop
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
