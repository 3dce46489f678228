"""A generation as a chart, since matplotlib would take seconds over an animation's frames."""

import numpy as np

from strandwise.arrays import Floats
from strandwise.report.chart import (
    Chart,
    Dots,
    HeatMap,
    Mark,
    Polyline,
    Subplot,
    horizontals,
    verticals,
    whole_ticks,
)
from strandwise.report.palette import COLOURS, INK, colour

from .landscape import Landscape
from .population import Census, LastGeneration

_MAX_NUMBERED = 14  # squares along a side


def region_colours(landscape: Landscape) -> Floats:
    """As (regions, RGB)."""
    codes = (bytes.fromhex(colour(region)[1:]) for region in range(landscape.regions))
    return np.asarray(np.array(list(map(list, codes))) / 255)


def by_row(landscape: Landscape, values: Floats) -> Floats:
    """From a number or a colour for each square."""
    by_column: Floats = values.reshape(landscape.width, landscape.height, *values.shape[1:])
    return by_column.swapaxes(0, 1)


def _grid(landscape: Landscape, cells: HeatMap, title: str) -> Subplot:
    width, height, marks = landscape.width, landscape.height, list[Mark]([cells])
    for axis, after, crossing in landscape.barriers:
        if axis == "x":
            marks.append(verticals(after, 0, height, INK, width=2.5, dotted=crossing > 0))
        else:
            marks.append(horizontals(height - after, 0, width, INK, width=2.5, dotted=crossing > 0))
    columns = {at - 0.5: text for at, text in whole_ticks(1, width, 6).items()}
    rows = {height + 0.5 - at: text for at, text in whole_ticks(1, height, 6).items()}
    return Subplot(marks, (0, width), (0, height), columns, rows, title=title)


def generation(simulation: LastGeneration, census: Census) -> Chart:
    """All generations are on the same scales."""
    history, landscape = simulation.history, simulation.scenario.landscape
    fullest = max(int(other.counts.max()) for other in history)
    highest = min(1.0, 1.05 * max(np.nanmax(other.frequencies) for other in history) + 0.01)
    counts = by_row(landscape, census.counts.astype(float))
    texts = counts.astype(int).astype(str).tolist() if max(counts.shape) <= _MAX_NUMBERED else ()
    mixed = np.nan_to_num(census.ancestry @ region_colours(landscape), nan=1.0).clip(0, 1)
    first, last = census.frequencies[[0, -1]]
    known, diagonal = np.isfinite(first + last), np.array([0.0, 1.0])
    subplots = [
        _grid(
            landscape,
            HeatMap(counts / (1.7 * fullest), texts),
            f"Individuals: {census.counts.sum():,}",
        ),
        _grid(
            landscape,
            HeatMap(by_row(landscape, mixed)),
            f"Mean ancestry in generation {census.generation}",
        ),
        Subplot(
            [
                Dots(first[known], last[known], COLOURS[0], 1.8),
                Polyline(diagonal, diagonal, INK, 0.6),
            ],
            (0, highest),
            (0, highest),
            x_label="Living in region 1",
            y_label=f"Living in region {landscape.regions}",
            title="Allele frequencies",
        ),
    ]
    return Chart("plot_generation", subplots, 3.2)
