"""A simple figure as data, which `svg` puts in a page and `drawing` gives to matplotlib.

Importing matplotlib and rendering with it would be half of a small run.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers

from .palette import WIDTH

INCH = 72  # points
TICK_LETTERS = 90  # that fit along an axis as wide as the page
_BLUES = (246, 196, 108, 34, 10), (250, 218, 172, 112, 48), (255, 238, 214, 180, 108)


class StepBand(NamedTuple):
    """From `low` to `high` between each two of the `edges`."""

    edges: Floats
    low: Floats
    high: Floats
    colour: str
    opacity: float = 1.0


class Polyline(NamedTuple):
    """NaN breaks it."""

    x: Floats
    y: Floats
    colour: str
    width: float = 1.0  # points
    dotted: bool = False


class Scatter(NamedTuple):
    x: Floats
    y: Floats
    colours: Sequence[str]
    diameter: float = 4.0  # points


class Dots(NamedTuple):
    """Of one colour, which lets a page hold very many."""

    x: Floats
    y: Floats
    colour: str
    diameter: float = 3.0  # points


class Caption(NamedTuple):
    """Centred on its place or, if it is turned, rising from it. In italics, as genes' names are."""

    x: float
    y: float
    text: str
    size: float = 8.0  # points
    turned: bool = False


class HeatMap(NamedTuple):
    """Cells of one unit, from the origin up to the first row."""

    shades: Floats  # (rows, columns), from 0 to 1; or (rows, columns, RGB), with no texts
    texts: Sequence[Sequence[str]] = ()

    def colours(self) -> Integers:
        """(rows, columns, RGB), in a few dozen steps."""
        steps = np.rint(48 * self.shades) / 48
        if steps.ndim == 3:
            return (255 * steps).astype(np.uint8)
        channels = [np.interp(steps, (0, 0.25, 0.5, 0.75, 1), channel) for channel in _BLUES]
        return np.stack(channels, axis=-1).astype(np.uint8)

    def captions(self) -> Iterator[tuple[float, float, str, str]]:
        """Each one's place, text and colour."""
        for row, texts in enumerate(self.texts):
            for column, text in enumerate(texts):
                colour = "white" if self.shades[row, column] > 0.6 else "black"
                yield column + 0.5, len(self.shades) - row - 0.5, text, colour


Mark = StepBand | Polyline | Scatter | Dots | Caption | HeatMap


@dataclass(frozen=True)
class Subplot:
    """Ticks are labels by their places, or None for round numbers."""

    marks: Sequence[Mark]
    x_limits: tuple[float, float]
    y_limits: tuple[float, float]
    x_ticks: Mapping[float, str] | None = None
    y_ticks: Mapping[float, str] | None = None
    x_label: str = ""
    y_label: str = ""
    title: str = ""
    row_name: str = ""  # beside it, upright
    background: str | None = None
    weight: float = 1.0  # its row's height, relative to the others'
    tick_letters: float = TICK_LETTERS  # fewer, if they are capitals or the axis is short

    @property
    def has_crowded_ticks(self) -> bool:
        """Their labels must then be turned."""
        places, labels = list(self.x_ticks or {}), list((self.x_ticks or {}).values())
        room = np.diff(places) / np.ptp(self.x_limits) * self.tick_letters
        lengths = np.array(list(map(len, labels)))
        return bool((room < (lengths[1:] + lengths[:-1]) / 2 + 1).any())


@dataclass(frozen=True)
class Chart:
    name: str  # of the result's method that draws it
    subplots: Sequence[Subplot | None]  # None leaves a place empty
    height: float  # inches
    stacked: bool = False  # and not side by side
    legend: Mapping[str, str] = field(default_factory=dict)  # colours by label
    columns: int = 1  # if stacked; the subplots fill one row after another
    width: float = WIDTH  # inches

    @property
    def rows(self) -> list[Sequence[Subplot | None]]:
        count = self.columns if self.stacked else len(self.subplots)
        return [self.subplots[at : at + count] for at in range(0, len(self.subplots), count)]

    @property
    def weights(self) -> list[float]:
        return [max(subplot.weight for subplot in row if subplot) for row in self.rows]

    @property
    def legend_columns(self) -> int:
        longest = max(map(len, self.legend))
        return min(len(self.legend), 10 if longest <= 4 else 6 if longest <= 8 else 5)


def verticals(x: Any, low: Any, high: Any, colour: str, **look: Any) -> Polyline:
    x, low, high = np.broadcast_arrays(np.atleast_1d(x), low, high)
    gaps = np.full(len(x), np.nan)
    points = (np.column_stack(columns).ravel() for columns in ((x, x, gaps), (low, high, gaps)))
    return Polyline(next(points), next(points), colour, **look)


def horizontals(y: Any, left: Any, right: Any, colour: str, **look: Any) -> Polyline:
    line = verticals(y, left, right, colour, **look)
    return line._replace(x=line.y, y=line.x)


def round_ticks(low: float, high: float, most: int = 6) -> dict[float, str]:
    power = 10.0 ** math.floor(math.log10((high - low) / (most - 1)))
    steps = (power * factor for factor in (1, 2, 5, 10))
    step = next(step for step in steps if (high - low) / step <= most)
    places = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    decimals = max(0, -math.floor(math.log10(step) + 1e-9))
    return {place: f"{place:,.{decimals}f}" for place in places.tolist()}


def whole_ticks(low: int, high: int, most: int) -> dict[float, str]:
    ticks = round_ticks(low, max(high, low + 1), most)
    return {place: f"{place:,.0f}" for place in ticks if place % 1 == 0 and place <= high}


def caption_width(text: str, size: float) -> float:
    """In points, and rather too much than too little, since the font is the reader's."""
    widths = (
        1.0 if c in "MWmw@%" or not c.isascii() else 0.62 if c.islower() else 0.72 for c in text
    )
    return size * sum(widths)


def limits_of(values: Floats, below: float = 0.05, above: float = 0.05) -> tuple[float, float]:
    """With margins, as fractions of the finite values' range."""
    if not len(values := values[np.isfinite(values)]):
        return 0.0, 1.0
    span = max(np.ptp(values), 1e-6 * np.abs(values).max()) or 1.0
    return float(values.min() - below * span), float(values.max() + above * span)
