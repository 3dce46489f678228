"""Opening input: plain or compressed, a file or standard input."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from xopen import xopen

from strandwise.errors import InputError

PathLike = str | os.PathLike[str]

_PEEK = 2**16
# SAM specification, 4.1: every bgzip block has this extra field, and an empty block ends the file.
_BGZIP_FIELD = slice(12, 16), b"BC\x02\x00"
_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


class Source(NamedTuple):
    name: str  # for messages
    stream: io.BufferedReader

    @property
    def head(self) -> bytes:
        """The first bytes, which stay unread."""
        return self.stream.peek(_PEEK)

    def text(self) -> TextIO:
        return io.TextIOWrapper(self.stream, encoding="utf-8-sig")

    def error(self, message: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}{'' if line is None else f', line {line}'}: {message}")

    @contextlib.contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """For code that finds faults without knowing the file."""
        try:
            yield
        except InputError as error:
            raise self.error(str(error)) from None


def loose_cells(line: str) -> list[str]:
    """The filled cells of a line, in a file whose lines differ too much in width to be a table."""
    separator = next((own for own in "\t;," if own in line.strip()), None)
    return [cell.strip().strip('"') for cell in line.split(separator) if cell.strip()]


def display_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


class _Guarded(io.RawIOBase):
    """Words the errors of reading, which each decompressor raises in a class of its own."""

    def __init__(self, stream: Any, name: str) -> None:
        self._stream, self._name = stream, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._stream.readinto(buffer))
        except Exception as error:
            raise _damaged(self._name, str(error)) from None


def _damaged(name: str, detail: str) -> InputError:
    return InputError(f"{name} is truncated or damaged ({detail}); copy or download it again")


def _is_unfinished_bgzip(path: Path) -> bool:
    # Cut between two blocks, it is still a valid gzip file.
    with path.open("rb") as stream:
        start, (place, field) = stream.read(len(_BGZIP_END)), _BGZIP_FIELD
        if start[:4] != _BGZIP_END[:4] or start[place] != field:
            return False
        stream.seek(-len(start), os.SEEK_END)
        return stream.read() != _BGZIP_END


@contextlib.contextmanager
def open_source(path: PathLike) -> Iterator[Source]:
    """`-` is standard input."""
    name = display_name(path)
    with contextlib.ExitStack() as stack:
        try:
            if Path(path).is_file() and _is_unfinished_bgzip(Path(path)):
                raise _damaged(name, "bgzip's end-of-file block is missing")
            stream = stack.enter_context(xopen(os.fspath(path), "rb", threads=0))
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror or error}") from None
        try:
            yield Source(name, io.BufferedReader(_Guarded(stream, name), _PEEK))
        except UnicodeDecodeError:
            raise InputError(f"{name} is not UTF-8 text; save it as plain text in UTF-8") from None
