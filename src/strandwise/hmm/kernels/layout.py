"""Where weights lie in memory.

A *row* is one lane's weights for all states, padded to a multiple of the shape's width. A
*bundle* is the rows of all lanes, stored vector by vector: the first `width` states of every
lane, then the next.
"""

from typing import Any, NamedTuple

from .jit import inlined
from .vectors import Indices, Pointer, Vector, lane_max, load, maximum

Structure = Any


class Gaps(NamedTuple):
    """Which transition each lane is making. Gap t lies between positions t - 1 and t."""

    origins: Indices
    offset: int  # from each lane's origin


@inlined
def lane_count(structure: Structure) -> int:
    return len(structure.shape[0])


@inlined
def width(structure: Structure) -> int:
    return len(structure.shape[1])


@inlined
def cell(structure: Structure, lane: int, state: int) -> int:
    """The place of one weight in a bundle."""
    place = state & (len(structure.shape[1]) - 1)
    return (state - place) * len(structure.shape[0]) + lane * len(structure.shape[1]) + place


@inlined
def largest(structure: Structure, bundle: Pointer) -> Vector:
    """Each lane's largest weight."""
    top = load(structure.shape, bundle, 0)
    for chunk in range(width(structure), structure.row_length(), width(structure)):
        top = maximum(top, load(structure.shape, bundle, chunk * lane_count(structure)))
    return lane_max(top)
