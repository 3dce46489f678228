"""The grid, its regions, and how people move on it. Columns and rows count from 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.errors import InputError

from ..settings import MAX_CLUSTERS, check_choice, check_range

MAX_SQUARES = 10_000


class Barrier(NamedTuple):
    """Runs across the grid after a column (`axis` "x") or a row ("y")."""

    axis: str
    after: int
    crossing: float = 0.0  # multiplies the chance of a move across it


@dataclass(frozen=True, kw_only=True)
class Landscape:
    """Squares are numbered down each column in turn. Regions are bands of whole columns."""

    width: int = 10
    height: int = 10
    regions: int = 2
    decay: float = 0.1  # multiplies the chance of a move for each square of distance
    attractions: Mapping[tuple[int, int], float] = field(default_factory=dict)  # by column, row
    barriers: Sequence[Barrier] = ()

    def __post_init__(self) -> None:
        check_range("the grid's width and height", min(self.width, self.height), 1)
        check_range("the number of squares", self.squares, 1, MAX_SQUARES)
        check_range("the number of regions", self.regions, 1, MAX_CLUSTERS)
        if self.regions > self.width:
            raise InputError(f"{self.regions} regions need as many columns, not {self.width}")
        check_range("the decay", self.decay, 0, 1)
        for (column, row), weight in self.attractions.items():
            check_range("an attractive square's column", column, 1, self.width)
            check_range("an attractive square's row", row, 1, self.height)
            check_range("an attraction", weight, 1e-6, 1e6)
        for axis, after, crossing in self.barriers:
            check_choice("a barrier's axis", axis, ("x", "y"))
            last = (self.width if axis == "x" else self.height) - 1
            check_range(f"a barrier's {'column' if axis == 'x' else 'row'}", after, 1, last)
            check_range("the chance of crossing a barrier", crossing, 0, 1)

    @property
    def squares(self) -> int:
        return self.width * self.height

    @property
    def square_regions(self) -> Integers:
        return np.arange(self.squares) // self.height * self.regions // self.width

    @cached_property
    def attraction(self) -> Floats:
        """As (columns, rows)."""
        weights = np.ones((self.width, self.height))
        for (column, row), weight in self.attractions.items():
            weights[column - 1, row - 1] = weight
        return weights

    def _along(self, axis: str, length: int, origin: int) -> Floats:
        places = np.arange(length)
        weights = float(self.decay) ** np.abs(places - origin)
        for barrier in self.barriers:
            if barrier.axis == axis:
                weights[(places < barrier.after) != (origin < barrier.after)] *= barrier.crossing
        return np.asarray(weights)

    def kernel(self, square: int) -> Floats:
        """The chance of a move from a square, counted from 0, to each square."""
        column, row = divmod(square, self.height)
        weights = np.outer(self._along("x", self.width, column), self._along("y", self.height, row))
        weights *= self.attraction
        return np.asarray(weights.ravel() / weights.sum())

    def move(self, squares: Integers, random: np.random.Generator) -> Integers:
        """`squares` is sorted."""
        origins, counts = np.unique(squares, return_counts=True)
        return np.concatenate(
            [
                random.choice(self.squares, count, p=self.kernel(origin))
                for origin, count in zip(origins.tolist(), counts.tolist(), strict=True)
            ]
        )
