"""What reading the input has to say: notes on what was read as what, and warnings of losses."""

import contextlib
import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_log = logging.getLogger("strandwise")


class Messages(NamedTuple):
    warnings: list[str]
    notes: list[str]


_collections: list[Messages] = []  # shared by all threads, since readers use several


def warn(text: str) -> str:
    """Say what changes a result's meaning. Returns the text, for a record that keeps it too."""
    if _collections:
        _collections[-1].warnings.append(text)
    else:
        _log.warning(text)
    return text


def note(text: str) -> None:
    if _collections:
        _collections[-1].notes.append(text)
    else:
        _log.info(text)


@contextlib.contextmanager
def collecting() -> Iterator[None]:
    """Keep messages for `with_collected`, in place of logging them."""
    _collections.append(Messages([], []))
    try:
        yield
    finally:
        _collections.pop()


def with_collected(warnings: Iterable[str] = (), notes: Iterable[str] = ()) -> Messages:
    """These and the collected messages, each once."""
    given = Messages(list(warnings), list(notes))  # first, since making them may warn
    collected = _collections[-1] if _collections else Messages([], [])
    warned = dict.fromkeys(given.warnings + collected.warnings)
    noted = dict.fromkeys(collected.notes + given.notes)
    return Messages(list(warned), [text for text in noted if text not in warned])
