"""A protein's labels as stretches."""

import re
from typing import NamedTuple

from strandwise.data.proteins import HELIX, INSIDE, OUTSIDE, SIGNAL, STRAND, UNKNOWN

_SIDES = {INSIDE: INSIDE, OUTSIDE: OUTSIDE, SIGNAL: OUTSIDE}
_RUN = re.compile(
    "|".join(f"{label}+" for label in (INSIDE, OUTSIDE, HELIX, SIGNAL, STRAND, UNKNOWN))
)
_OTHER = {INSIDE: OUTSIDE, OUTSIDE: INSIDE}


class Helix(NamedTuple):
    start: int
    end: int
    origin: str | None  # the side that it leaves, if either neighbour tells


def runs(labels: str) -> list[tuple[str, int, int]]:
    return [(match[0][0], *match.span()) for match in _RUN.finditer(labels)]


def helices(labels: str) -> list[Helix]:
    found = []
    for match in re.finditer(f"{HELIX}+", labels):
        start, end = match.span()
        before, after = _SIDES.get(labels[start - 1 : start]), _SIDES.get(labels[end : end + 1])
        found.append(Helix(start, end, before or _OTHER.get(after or "")))
    return found
