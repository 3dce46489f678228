"""DNA and other sequences of letters."""

import functools
import io
import itertools
import os
import reprlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, ValuesView
from typing import Any

from strandwise.data.alphabet import DNA
from strandwise.data.proteins import Protein
from strandwise.data.sequences import SequenceRecord, not_used_up
from strandwise.errors import InputError, wrong_type
from strandwise.formats.files.reading import PathLike
from strandwise.formats.genome import read_genome
from strandwise.output.spool import FirstPlaces

from .files import as_file, is_instance, is_item_iterator
from .kinds import SequencesLike

_WANTED = "a path, text, a dict of sequences, Biopython records, or a list of these"
_MIN_BARE_LENGTH = 20  # a shorter word is more likely a mistyped path
_UNNAMED = "sequence"
_BLANKS = b" \t\r\n"


def is_bare_sequence(text: str) -> bool:
    letters = text.encode().translate(None, _BLANKS)
    likely = len(letters) >= _MIN_BARE_LENGTH or not letters.translate(None, b"ACGTN")
    return likely and letters.rstrip(b"*").isalpha() and not os.path.exists(text)  # noqa: PTH110


def _is_sequence(value: object) -> bool:
    return isinstance(value, str | bytes) or is_instance(value, "Bio.Seq", "Seq", "MutableSeq")


def _record(label: str, value: Any, name: str, letters: bytes) -> SequenceRecord:
    circular = False
    if is_instance(value, "Bio.SeqRecord", "SeqRecord"):
        value, circular = value.seq, value.annotations.get("topology") == "circular"
    if not _is_sequence(value):
        if label != _UNNAMED:
            raise InputError(f"`{name}`: {label} is no sequence, but {reprlib.repr(value)}")
        raise wrong_type(name, value, _WANTED)
    if not label.split():
        raise InputError(f"`{name}` has a sequence with no name")
    try:
        text = (value.encode() if isinstance(value, str) else bytes(value)).translate(None, _BLANKS)
    except ValueError:  # Biopython knows only its length
        raise InputError(f"`{name}`: the letters of {label} are undefined") from None
    if wrong := text.translate(None, letters)[:1]:
        expected = "".join(dict.fromkeys(letters.decode().upper()))
        raise InputError(
            f"`{name}`: {label} has {wrong.decode('latin-1')!r} at position "
            f"{text.index(wrong) + 1:,}; expected {expected}"
        )
    return SequenceRecord(label.split()[0], text, circular)  # named as FASTA would name it


def _handed_over(held: list[Any]) -> Iterator[Any]:
    yield held.pop()  # and so keep no hold on a chromosome that the caller is done with


def as_records(
    value: SequencesLike, name: str, letters: bytes, read: Callable[[PathLike], Iterable[Any]]
) -> Iterator[Any]:
    """One at a time: what `read` makes of a file, and otherwise `SequenceRecord`s of `letters`."""

    def records_of(item: Any, label: str = _UNNAMED) -> Iterable[Any]:
        if label != _UNNAMED and type(item) is str and len(item) == 1 and item.isalpha():
            raise InputError(f"`{name}` is a list of letters; join them into one sequence")
        if isinstance(item, bytes):
            item = item.decode("latin-1")
        if isinstance(item, os.PathLike | io.IOBase) or (
            isinstance(item, str) and not is_bare_sequence(item)
        ):
            return read(as_file(item, name))
        if isinstance(item, SequenceRecord | Protein):
            return _handed_over([item])
        if isinstance(item, Mapping) or is_instance(item, "pandas", "Series"):
            return (_record(str(key), one, name, letters) for key, one in item.items())
        if is_instance(item, "Bio.SeqRecord", "SeqRecord") and item.id not in (
            None,
            "<unknown id>",
        ):
            label = str(item.id)
        return [_record(label, item, name, letters)]

    def once(record: Any) -> Any:
        if seen.earlier(record.name, 1):
            raise InputError(f"`{name}` has two sequences named {record.name}; rename one")
        return record

    seen = FirstPlaces()
    if is_instance(value, "polars", "Series"):
        value = value.to_list()
    many = isinstance(value, ValuesView | deque) or type(value) in (list, tuple)
    if not (many or is_item_iterator(value)):
        return map(once, records_of(value))
    labels = map("sequence_{}".format, itertools.count(1))
    groups = map(records_of, not_used_up(value, name), labels)
    return map(once, itertools.chain.from_iterable(groups))


def as_genome(
    value: SequencesLike, name: str, wanted: Callable[[str], bool] | None = None
) -> Iterator[SequenceRecord]:
    """`wanted` lets a file's reader skip sequences; it may still give others."""
    return as_records(value, name, DNA.letters, functools.partial(read_genome, wanted=wanted))
