"""A run goes on past a missed target, and fails at its end."""

import sys

_missed = []


def check(what: str, met: bool) -> None:
    if not met:
        _missed.append(what)


def finish() -> None:
    if _missed:
        sys.exit("Missed: " + "; ".join(_missed))
