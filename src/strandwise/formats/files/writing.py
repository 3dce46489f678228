"""Results that appear whole or not at all, and never in place of an input."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO, cast

from xopen import xopen

from strandwise.errors import InputError

from .reading import PathLike

STANDARD_OUTPUT = "-"


def _is_stream(target: PathLike) -> bool:
    """Standard output, a pipe or a device, which renaming would replace and not write to."""
    name = os.fspath(target)
    if name == STANDARD_OUTPUT or name.startswith(("/dev/std", "/dev/fd/")):
        return True
    return Path(name).exists() and not Path(name).is_file()


def _check(target: Path, inputs: list[Path], earlier: list[Path]) -> None:
    if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
        raise InputError(f"{target} is also an input; choose another name for the result")
    if target.resolve() in earlier:
        raise InputError(f"{target} is named for two results; give each its own file")


@contextlib.contextmanager
def staged(
    targets: Sequence[PathLike | None], *, inputs: Iterable[PathLike | None] = ()
) -> Iterator[list[Any]]:
    """A `Path` to write for each target, or None for None. They take effect if the block succeeds.

    `-` is standard output. Targets are checked first, so a long run does not end in a refusal.
    """
    sources = [Path("/dev/stdin" if path == "-" else path) for path in inputs if path is not None]
    drafts: list[Path | None] = []
    finals: list[Path] = []
    with contextlib.ExitStack() as stack:
        for target in targets:
            if target is None:
                drafts.append(None)
                continue
            if Path(target).is_dir():
                raise InputError(f"{target} is a folder; give a file name for the result")
            streamed = _is_stream(target)
            _check(Path(target), [] if streamed else sources, finals)
            finals.append(Path(target).resolve())
            try:
                folder = tempfile.TemporaryDirectory(
                    prefix=".strandwise-", dir=None if streamed else finals[-1].parent
                )
            except OSError as error:
                raise InputError(f"cannot write {target}: {error.strerror}") from None
            drafts.append(Path(stack.enter_context(folder), Path(target).name))
        yield drafts
        pairs = [(draft, own) for draft, own in zip(drafts, targets, strict=True) if draft and own]
        streams = [pair for pair in pairs if _is_stream(pair[1])]
        files = [pair for pair in pairs if pair not in streams]
        try:
            for pair in files:
                _rename(*pair)
        except KeyboardInterrupt:  # stopping now would mix the results of two runs
            for pair in (pair for pair in files if pair[0].exists()):
                _rename(*pair)
            raise
        for pair in streams:
            _stream(*pair)


def _rename(draft: Path, target: PathLike) -> None:
    final = Path(target).resolve()
    if final.exists():
        shutil.copymode(final, draft)
    draft.replace(final)


def _stream(draft: Path, target: PathLike) -> None:
    with draft.open("rb") as finished, contextlib.ExitStack() as stack:
        stream = sys.stdout.buffer
        if os.fspath(target) != STANDARD_OUTPUT:
            stream = stack.enter_context(Path(target).open("ab"))
        shutil.copyfileobj(finished, stream)
        stream.flush()


def open_output(path: PathLike) -> TextIO:
    """UTF-8 with Unix line ends, compressed if the name ends in `.gz`."""
    # A full path, since a draft for standard output is itself named "-".
    stream = xopen(Path(path).absolute(), "wt", encoding="utf-8", newline="\n", threads=0)
    return cast(TextIO, stream)


def as_text_cell(text: str) -> str:
    """A table cell that a spreadsheet will not run as a formula."""
    if len(text) > 1 and text[0] in "=+-@":
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if '"' in text or "\t" in text else text


def from_text_cell(cell: str) -> str:
    """Undo `as_text_cell`, on a cell whose quotes are gone."""
    return cell[1:] if len(cell) > 2 and cell[0] == "'" and cell[1] in "=+-@" else cell
