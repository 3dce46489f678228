"""Saying what a long call is doing. Code at any depth calls `status`."""

import contextlib
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

from strandwise.errors import wrong_type

Progress = Callable[[str], object] | bool | None
Item = TypeVar("Item")

_LOG_SECONDS = 30.0
_listener: ContextVar[Callable[[str], object] | None] = ContextVar("progress", default=None)


def status(text: str) -> None:
    if listener := _listener.get():
        listener(text)


def is_listened_to() -> bool:
    return _listener.get() is not None


def announced(records: Iterable[Item]) -> Iterator[Item]:
    """The same named records, with each name shown as it is read."""

    def announce(record: Any) -> Any:
        status(f"Working on {record.name}")
        return record

    return map(announce, records)


@contextlib.contextmanager
def _standard_error() -> Iterator[Callable[[str], object]]:
    """One line of a terminal, or now and then a line in a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("Starting") as line:
            yield lambda text: line.update(Text(text))
        return
    latest, began, ended = deque(["Starting"], 1), time.monotonic(), threading.Event()

    def log() -> None:
        while not ended.wait(_LOG_SECONDS):
            print(f"[{time.monotonic() - began:,.0f} s] {latest[0]}", file=sys.stderr)

    threading.Thread(target=log, daemon=True).start()
    try:
        yield latest.append
    finally:
        ended.set()


@contextlib.contextmanager
def showing_progress(progress: Progress) -> Iterator[None]:
    """Show the progress of everything in a block, such as a long `save`.

    Args:
        progress: True for standard error, a function of one line of text, or False for silence.
            With None, an outer block decides.
    """
    with contextlib.ExitStack() as stack:
        if progress is True:
            progress = stack.enter_context(_standard_error())
        if progress is not None:
            if progress is not False and not callable(progress):
                raise wrong_type("progress", progress, "True, or a function of one line of text")
            stack.callback(_listener.reset, _listener.set(progress or None))
        yield
