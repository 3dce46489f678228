"""The kernels' scratch space, as offsets into one array."""

import functools

from strandwise.hmm.kernels.emissions.pieces import PIECE, RUN, SPARE_COLUMNS
from strandwise.hmm.kernels.window import MAX_PASSES, WINDOW_WORDS, Lanes

from .routines import MAX_LANES, Routines

_RUN = RUN.size


def slot_stride(longest: int) -> int:
    """An odd number of runs, so that lanes a slot apart do not compete for the same cache sets."""
    return (-(-longest // _RUN) | 1) * _RUN


def scratch_sizes(
    routines: Routines, stride: int, slots: int, tally: int | None, columns: int, spare: int
) -> dict[str, int]:
    """The doubles in each of `Lanes`. Without a `tally` it has no history either."""
    vector, bundle = routines.lanes * routines.width, routines.lanes * routines.length
    sizes = dict.fromkeys(Lanes._fields[2:], MAX_LANES)
    sizes |= {"shifts": slots, "lowests": slots, "codes": slots * stride // 2}
    sizes |= {"table": slots * stride * routines.length if columns else 0}
    sizes |= {"gains": vector, "active": 2 * vector, "work": 3 * bundle + 8}
    sizes |= dict.fromkeys(("predicted", "current", "initial"), bundle)
    sizes |= {"history": 0 if tally is None else stride * bundle, "tally": (tally or 0) + 7}
    return sizes | {
        "columns": (columns + SPARE_COLUMNS) * PIECE,
        "cells": routines.length * PIECE,
        "spare": spare,
    }


@functools.lru_cache(1024)
def scratch_layout(*arguments: object) -> tuple[tuple[int, ...], int]:
    """Each part's offset in bytes, at a cache line, and the doubles that hold them all."""
    offsets, total = [], 0
    for size in scratch_sizes(*arguments).values():  # type: ignore[arg-type]
        offsets.append(8 * total)
        total += -(-size // 8) * 8
    return tuple(offsets), MAX_PASSES * WINDOW_WORDS + total + 8
