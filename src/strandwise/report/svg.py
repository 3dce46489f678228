"""Charts as SVG, for a page. Lengths are in points."""

import re
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats

from .chart import (
    INCH,
    TICK_LETTERS,
    Caption,
    Chart,
    Dots,
    HeatMap,
    Polyline,
    Scatter,
    StepBand,
    Subplot,
    round_ticks,
)
from .palette import INK, WIDTH

_LINE, _LETTER, _TICK = 13, 5.6, 3.5
_MAX_STEPS = 1500  # of a band, or points of a line: a screen shows no more
_MIN_HEIGHT = 50
_CELL = 0.6  # of the grid on which dots are drawn


class _Margins(NamedTuple):
    left: float
    top: float
    bottom: float


def _ticks(subplot: Subplot) -> list[Mapping[float, str]]:
    axes = (subplot.x_ticks, subplot.x_limits), (subplot.y_ticks, subplot.y_limits)
    return [round_ticks(*limits) if ticks is None else ticks for ticks, limits in axes]


def _length(*texts: str) -> float:
    return _LETTER * max((len(line) for text in texts for line in text.split("\n")), default=0)


def _margins(subplot: Subplot) -> _Margins:
    x_ticks, y_ticks = _ticks(subplot)
    left = _length(*y_ticks.values()) + _length(subplot.row_name) + 16 * bool(subplot.y_label)
    turned = 1.15 * _length(*x_ticks.values()) * TICK_LETTERS / subplot.tick_letters
    below = turned if subplot.has_crowded_ticks else _LINE * bool(x_ticks)
    return _Margins(
        left + 16, 6 + _LINE * bool(subplot.title), below + 8 + 16 * bool(subplot.x_label)
    )


def _text(text: str, x: float, y: float, anchor: str = "middle", turned: bool = False) -> str:
    """Centred in height on y. XML has no way to hold control characters."""
    lines = re.sub("[\0-\t\v-\x1f\ufffe\uffff]", " ", text).split("\n") if text else []
    place = f"translate({x:.1f} {y:.1f})" + (" rotate(-90)" if turned else "")
    return "".join(
        f'<text transform="{place}" y="{3.5 + _LINE * (number - (len(lines) - 1) / 2)}" '
        f'text-anchor="{anchor}">{escape(line)}</text>'
        for number, line in enumerate(lines)
    )


def _path(x: Floats, y: Floats) -> str:
    """In tenths of a point. NaN lifts the pen."""
    shown = np.isfinite(x + y)
    starts = np.where(np.append(False, shown[:-1]), " ", "M")[shown].tolist()
    across, down = (np.rint(10 * values[shown]).astype(int).tolist() for values in (x, y))
    return "".join(map("{}{},{}".format, starts, across, down))


def _dots(x: Floats, y: Floats, colour: str, diameter: float) -> str:
    """As strokes with round ends, one for each upright run of dots, in a few bytes each."""
    stride = 2**20
    columns, rows = (np.rint(values / _CELL).astype(np.int64) for values in (x, y))
    cells = np.unique(columns * stride + rows + stride // 2)
    breaks = np.diff(cells) > 2
    across, top = np.divmod(cells[np.append(True, breaks)], stride)
    bottom = cells[np.append(breaks, True)] % stride
    moves = np.diff(across, prepend=0), top - np.append(stride // 2, bottom[:-1]), bottom - top
    path = "".join(map("m{} {}v{}".format, *(values.tolist() for values in moves)))
    look = f'stroke="{colour}" stroke-width="{diameter / _CELL:.1f}" stroke-linecap="round"'
    return f'<path transform="scale({10 * _CELL:g})" d="{path}" {look}/>'


def _heat_map(mark: HeatMap, width: float, height: float) -> Iterator[str]:
    """It fills its subplot."""
    (rows, columns), colours = mark.shades.shape[:2], mark.colours() @ (2**16, 2**8, 1)
    across, down = 10 * width / columns, 10 * height / rows
    look = f'transform="scale({across:.3f} {down:.3f})" shape-rendering="crispEdges"'
    for colour in np.unique(colours).tolist():
        cells = np.argwhere(colours == colour).tolist()
        path = "".join(f"M{column} {row}h1v1h-1" for row, column in cells)
        yield f'<path d="{path}" fill="#{colour:06x}" {look}/>'
    for x, y, text, colour in mark.captions():
        shown = _text(text, x * across / 8, (rows - y) * down / 8)
        yield f'<g transform="scale(8)" fill="{colour}">{shown}</g>'


def _marks(subplot: Subplot, width: float, height: float) -> Iterator[str]:
    def placed(x: Floats, y: Floats) -> tuple[Floats, Floats]:
        across = (x - subplot.x_limits[0]) / np.ptp(subplot.x_limits)
        down = (subplot.y_limits[1] - y) / np.ptp(subplot.y_limits)
        return width * across.clip(-99, 99), height * down.clip(-99, 99)

    for mark in subplot.marks:
        match mark:
            case StepBand(edges, low, high, colour, opacity):
                if len(low) > _MAX_STEPS:
                    even = np.linspace(edges[0], edges[-1], _MAX_STEPS + 1)
                    shown = edges.searchsorted((even[1:] + even[:-1]) / 2) - 1
                    edges, low, high = even, low[shown], high[shown]
                x, y = np.repeat(edges, 2)[1:-1], np.repeat(np.append(high, low[::-1]), 2)
                path = _path(*placed(np.append(x, x[::-1]), y))
                look = f'fill="{colour}" opacity="{opacity}" shape-rendering="crispEdges"'
                yield f'<path d="{path}" {look}/>'
            case Polyline(x, y, colour, thickness, dotted):
                step = 1 if np.isnan(x).any() else 1 + len(x) // _MAX_STEPS
                path, dashes = _path(*placed(x[::step], y[::step])), "10 20" if dotted else "none"
                look = f'stroke-width="{10 * thickness}" stroke-dasharray="{dashes}"'
                yield f'<path d="{path}" fill="none" stroke="{colour}" {look}/>'
            case Dots(x, y, colour, diameter) if len(x):
                yield _dots(*placed(x, y), colour, diameter)
            case HeatMap():
                yield from _heat_map(mark, width, height)
            case Caption(left, level, text, size, turned):
                place = np.ravel(placed(np.array([left]), np.array([level]))) * 10 / size
                shown_text = _text(
                    text, place[0], place[1], "start" if turned else "middle", turned
                )
                yield f'<g transform="scale({size})" font-style="italic">{shown_text}</g>'
            case Scatter(x, y, colours, diameter):
                points = np.column_stack(placed(x, y))
                finite = np.flatnonzero(np.isfinite(points).all(axis=1))
                # Of dots that would hide each other, one is enough.
                cells = np.rint(points[finite] * 3 / diameter) @ (1e6, 1)
                for dot in np.sort(finite[np.unique(cells, return_index=True)[1]]).tolist():
                    across, down = 10 * points[dot]
                    yield (
                        f'<circle cx="{across:.0f}" cy="{down:.0f}" r="{5 * diameter:.0f}" '
                        f'fill="{colours[dot]}"/>'
                    )


def _subplot(subplot: Subplot, left: float, top: float, width: float, height: float) -> str:
    (x_ticks, y_ticks), margins = _ticks(subplot), _margins(subplot)
    axes, texts, turned = f"M0,0V{height:.1f}H{width:.1f}", [], subplot.has_crowded_ticks
    for place, label in x_ticks.items():
        x = float(np.interp(place, subplot.x_limits, (0, width)))
        axes += f"M{x:.1f},{height:.1f}v{_TICK}"
        texts.append(
            _text(label, x, height + (6 if turned else 12), "end" if turned else "middle", turned)
        )
    for place, label in y_ticks.items():
        y = float(np.interp(place, subplot.y_limits, (height, 0)))
        axes += f"M0,{y:.1f}h-{_TICK}"
        texts.append(_text(label, -6, y, "end"))
    texts += [
        _text(subplot.title, width / 2, -10),
        _text(subplot.x_label, width / 2, height + margins.bottom - 10),
        _text(subplot.y_label, 10 - margins.left, height / 2, turned=True),
        _text(subplot.row_name, -10 - _length(*y_ticks.values()), height / 2, "end"),
    ]
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return (
        f'<g transform="translate({left:.1f} {top:.1f})">'
        f'<rect {size} fill="{subplot.background or "none"}"/>'
        f'<svg {size}><g transform="scale(.1)">{"".join(_marks(subplot, width, height))}</g></svg>'
        f'<path d="{axes}" fill="none" stroke="{INK}" stroke-width=".8"/>{"".join(texts)}</g>'
    )


def _legend(chart: Chart, right: float) -> tuple[list[str], float]:
    """With its height."""
    parts, step, y = [], _length(*chart.legend) + 36, -_LINE / 2
    for number, (label, colour) in enumerate(chart.legend.items()):
        row, column = divmod(number, chart.legend_columns)
        x, y = right - step * (chart.legend_columns - column), _LINE * (row + 0.5)
        parts.append(f'<rect x="{x:.1f}" y="{y - 4}" width="16" height="8" fill="{colour}"/>')
        parts.append(_text(label, x + 20, y, "start"))
    return parts, y + _LINE / 2


def _widest(subplots: Iterable[Subplot | None]) -> _Margins:
    return _Margins(*np.max([_margins(each) for each in subplots if each], axis=0).tolist())


def svg_of(chart: Chart) -> str:
    right, rows = chart.width * INCH - 14, chart.rows
    (parts, y), margins = _legend(chart, right), list(map(_widest, rows))
    lefts = [_widest(column).left for column in zip(*rows, strict=True)]
    width = (right - sum(lefts)) / len(lefts)
    spare = chart.height * INCH - y - sum(each.top + each.bottom for each in margins)
    unit = max(spare / sum(chart.weights), _MIN_HEIGHT)
    for row, each, weight in zip(rows, margins, chart.weights, strict=True):
        x, height = 0.0, unit * weight
        for subplot, left in zip(row, lefts, strict=True):
            if subplot:
                parts.append(_subplot(subplot, x + left, y + each.top, width, height))
            x += left + width
        y += each.top + height + each.bottom
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH * INCH:.0f} {y:.0f}" '
        f'font-family="sans-serif" font-size="10" fill="{INK}">{"".join(parts)}</svg>'
    )
