"""A track's values on their way to a file, and the runs of equal ones."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Integers
from strandwise.errors import InputError


class Stretch(NamedTuple):
    """Sites at `starts` to `ends`, or one a base from the single position `starts`."""

    name: str
    values: NDArray[np.floating[Any]]
    starts: Integers | int
    ends: Integers | None = None

    def runs(self) -> tuple[Integers, Integers, NDArray[np.floating[Any]]]:
        """The starts, ends and values, with equal neighbours that touch as one."""
        _, values, starts, ends = self
        apart = values[1:] != values[:-1]
        if ends is not None:
            apart |= np.asarray(starts)[1:] != ends[:-1]
        stops = np.append(np.flatnonzero(apart) + 1, len(values))
        firsts = np.append(0, stops[:-1])
        if ends is None:
            return starts + firsts, starts + stops, values[firsts]
        return np.asarray(starts)[firsts], ends[stops - 1], values[firsts]


def refuse_overlaps(name: str, starts: Any, ends_before: Any) -> None:
    for start in np.extract(starts < ends_before, starts)[:1]:
        raise InputError(
            f"sites overlap at {name}:{start + 1}, which a track cannot show; write a table instead"
        )
