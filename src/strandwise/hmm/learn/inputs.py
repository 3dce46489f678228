"""Data in hand as a list of sequences, with no model yet to say what shape they have."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from strandwise.data.alphabet import MAX_SYMBOLS, alphabet_of
from strandwise.data.sequences import not_used_up
from strandwise.errors import InputError
from strandwise.hmm.observations import (
    as_array,
    as_list,
    as_sequence,
    is_record,
    numeric_if_possible,
)
from strandwise.hmm.results import Sample

from .families import BernoulliFamily, CategoricalFamily, Family

_MAX_WORD = 20  # letters
_MAX_ROW = 20  # numbers in a list that may be a table's row


def _is_value(item: Any) -> bool:
    return not np.iterable(item) and not is_record(item)


def _are_symbols(items: list[Any], is_column: bool) -> bool:
    """Whether strings are one sequence's symbols, and not a sequence each."""
    distinct = {item for item in items if isinstance(item, str | bytes)}
    if (longest := max(map(len, distinct))) <= 1:
        return True
    repeated = longest <= _MAX_WORD and 4 * len(distinct) <= len(items)
    if repeated and not is_column:
        raise InputError(
            "`sequences` could be one sequence of words or many of letters; write [words] for "
            "one, or make each sequence a list of its letters"
        )
    return repeated


def _are_rows(items: list[Any], width: int) -> bool:
    is_table = all(isinstance(item, list | tuple) and len(item) == width for item in items)
    return (
        is_table and 1 < width <= _MAX_ROW and len(items) > width and all(map(_is_value, items[0]))
    )


def _listed(given: Any, family: Family) -> list[Any]:
    if isinstance(given, Sample):
        return [given.observations]
    if isinstance(given, str | bytes) or is_record(given) or hasattr(given, "columns"):
        return [given]
    if isinstance(given, np.ndarray) and (given.ndim == 2 or given.dtype.kind in "biuf"):
        return list(given) if given.ndim == 3 else [given]
    rest = not_used_up(given, "sequences") if isinstance(given, Iterator) else given
    items, is_column = as_list(rest, "sequences", "a sequence or several"), hasattr(given, "dtype")
    first = next((item for item in items if item is not None and not _is_value(item)), None)
    if first is None or (isinstance(first, str | bytes) and _are_symbols(items, is_column)):
        return [given if is_column else items]
    # Arrays of zeros and ones are sequences of one track, and lists of them rows of several.
    may_be_row = isinstance(first, list | tuple) or type(family) is not BernoulliFamily
    if family.n_columns != 1 and may_be_row and all(map(_is_value, first)) and len(first):
        return [items]
    is_list = isinstance(first, list | tuple) and not isinstance(family, CategoricalFamily)
    if is_list and _are_rows(items, len(first)):
        raise InputError(
            f"`sequences` could be one sequence of {len(first)} columns, or {len(items):,} very "
            "short ones; use `emissions='multivariate-gaussian'` for one, or make each an array"
        )
    orders = {tuple(frame.columns) for frame in items if hasattr(frame, "columns")}
    if len(orders) > len(set(map(frozenset, orders))):
        raise InputError("`sequences` have the same columns in different orders")
    return [item.observations if isinstance(item, Sample) else item for item in items]


def as_symbols(sequence: Any) -> Any:
    """Letters as text, words as an array of text, or indices."""
    if isinstance(sequence, bytes):
        sequence = sequence.decode("latin-1")
    if isinstance(sequence, str):
        text = sequence.strip()
        if " " in text or "\t" in text:
            return np.array(text.split())
        return "".join(text.split()) if text.isascii() else np.array([*"".join(text.split())])
    cells = numeric_if_possible(as_array(sequence))
    return cells.astype(str) if cells.dtype.kind in "OS" else cells


def _letter_counts(text: str) -> dict[str, int]:
    codes, counts = np.frombuffer(text.encode(), np.uint8), np.zeros(128, np.int64)
    for start in range(0, len(codes), 2**20):
        counts += np.bincount(codes[start : start + 2**20], minlength=128)
    return {chr(code): int(counts[code]) for code in np.flatnonzero(counts)}


def _find_symbols(sequences: list[Any], family: CategoricalFamily) -> None:
    """Integers stay indices, as everywhere, so that the model takes the same data."""
    words: Counter[str] = Counter()
    numbers = []
    for sequence in filter(len, sequences):
        if isinstance(sequence, str):
            words.update(_letter_counts(sequence))
        elif sequence.dtype.kind == "U":
            words.update(sequence.ravel().tolist())
        else:
            numbers.append(np.unique(np.ma.compressed(sequence), return_counts=True))
    if words and numbers:
        raise InputError("`sequences` has both text and numbers; give all the symbols in one way")
    if words:
        alphabet = family.alphabet = alphabet_of(words)
        numbers = [(np.array([*map(alphabet.code, words)]), np.array([*words.values()]))]
    if not numbers:
        raise InputError("there is nothing to learn from: every sequence is empty or missing")
    codes, counts = (np.concatenate(parts).astype(float) for parts in zip(*numbers, strict=True))
    seen = codes >= 0
    if not seen.any():
        raise InputError("there is nothing to learn from: every sequence is empty or missing")
    if codes[seen].max() >= MAX_SYMBOLS:
        raise InputError(
            f"categorical emissions are learned for at most {MAX_SYMBOLS:,} symbols, and integers "
            "are their indices; choose other `emissions`, or give the symbols as text"
        )
    size = len(family.alphabet or ())
    family.counts = np.bincount(codes[seen].astype(int), counts[seen], size).astype(float)


def sequences_for(given: Any, family: Family) -> list[Any]:
    """The family is told its columns or symbols."""
    sequences = [as_sequence(one, "sequences") for one in _listed(given, family)]
    if isinstance(family, CategoricalFamily):
        sequences = list(map(as_symbols, sequences))
    elif any(isinstance(one, str | bytes) for one in sequences):
        raise InputError("`sequences` has text, which needs `emissions='categorical'`")
    first = next(filter(len, sequences), "")
    shape = () if isinstance(first, str) else as_array(first).shape
    width = shape[1] if len(shape) > 1 else 1
    if family.n_columns == 1 and width > 1:
        raise InputError(
            f"`sequences` has {width:,} columns, and these emissions take one; use "
            "`emissions='multivariate-gaussian'`, or list(array) if each row is a sequence"
        )
    family.n_columns = family.n_columns or width
    if isinstance(family, CategoricalFamily):
        _find_symbols(sequences, family)
    return sequences
