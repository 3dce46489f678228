"""Checking the sequences, distances and labels that a model's methods are given."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strandwise.arguments import checked_scalar
from strandwise.arrays import Floats, Integers, index_of
from strandwise.data.sequences import listed, not_used_up
from strandwise.errors import InputError, ObservationError, wrong_type
from strandwise.hmm import checks
from strandwise.hmm.observations import as_array, as_list, as_sequence, is_record
from strandwise.hmm.parameters import ModelParameters
from strandwise.hmm.results import Sample
from strandwise.hmm.transitions import StayOrRedraw
from strandwise.parallel import thread_count

UNLABELLED = -1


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


def require_one_index(sequences: Any, labels: Any) -> None:
    """pandas would pair them by index, and we by position."""
    ours, theirs = index_of(sequences), index_of(labels)
    if ours is not None and theirs is not None and not ours.equals(theirs):
        raise InputError("`sequences` and `labels` have different indexes; align them, or drop one")


def sequence_list(model: ModelParameters, given: Any, labels: Any = None) -> list[Any]:
    """The argument `sequences`. One sequence is refused, or its letters would pass for many."""
    wanted = "a list of sequences"
    if type(given) is list and given and type(given[0]) in (np.ndarray, str):
        return given[:]
    require_one_index(given, labels)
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
    if (named := model.data_columns) and hasattr(sequence, "columns"):
        given = tuple(map(str, sequence.columns))
        if given != named and sorted(given) == sorted(named):
            raise InputError(
                f"`{name}` must have its columns in the model's order: {listed(named, 25)}"
            )
    sequence = as_sequence(sequence, name)
    try:
        return model.emissions.observations(sequence, threads)
    except ObservationError:
        raise
    except InputError as error:
        raise InputError(f"`{name}`: {error}") from None


def require_threads(threads: Any) -> None:
    thread_count(checked_scalar("threads", threads, int))
