"""Figures of a simulation."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from strandwise.report.drawing import figure_of
from strandwise.report.style import FAINT, INK, MAX_VECTOR_POINTS, colour, panels, public_figure

from .charts import by_row, generation, region_colours
from .landscape import Landscape
from .population import Census, LastGeneration


def _draw(axes: Any, landscape: Landscape, values: Any, title: str, **look: Any) -> Any:
    """`values` has a number or a colour for each square."""
    cells = by_row(landscape, values)
    extent = (0.5, landscape.width + 0.5, landscape.height + 0.5, 0.5)
    square = 1 / 4 < landscape.width / landscape.height < 4
    image = axes.imshow(
        cells, extent=extent, interpolation="nearest", aspect="equal" if square else "auto", **look
    )
    for axis, after, crossing in landscape.barriers:
        line = axes.axvline if axis == "x" else axes.axhline
        line(after + 0.5, color=INK, linewidth=2.5, linestyle="-" if crossing == 0 else "--")
    axes.set_title(title, size=10)
    axes.set_facecolor(FAINT)
    axes.locator_params(integer=True, min_n_ticks=1)
    return image


@public_figure
def plot_landscape(landscape: Landscape, ax: Axes | None = None) -> Figure:
    figure, (regions, *kernels) = panels(ax, 3.3, 1, 3)
    colours = region_colours(landscape)[landscape.square_regions]
    _draw(regions, landscape, colours, "Founders' regions")
    for (column, row), weight in landscape.attractions.items():
        regions.plot(column, row, "*" if weight >= 1 else "x", color="white", markersize=10)
    middle = (landscape.width - 1) // 2 * landscape.height + (landscape.height - 1) // 2
    for axes, square, place in zip(kernels, (0, middle), ("a corner", "the middle"), strict=True):
        kernel = landscape.kernel(square)
        title = f"Moves from {place}\n(staying: {kernel[square]:.2f})"
        norm = LogNorm(1e-6, 1, clip=True)
        image = _draw(axes, landscape, kernel.clip(1e-12), title, norm=norm, cmap="Blues")
    figure.colorbar(image, ax=kernels, label="Probability", shrink=0.8, format="%g")
    names = [f"Region {region + 1}" for region in range(min(landscape.regions, 8))]
    patches = [Patch(color=colour(region)) for region in range(len(names))]
    regions.legend(patches, names, loc="upper left", bbox_to_anchor=(0, -0.12), ncols=2, fontsize=8)
    return figure


@public_figure
def plot_generation(simulation: LastGeneration, census: Census, ax: Axes | None = None) -> Figure:
    return figure_of(generation(simulation, census), ax)


@public_figure
def plot_ancestry(simulation: LastGeneration, ax: Axes | None = None) -> Figure:
    figure, (spread, scatter) = panels(ax, 3.2, 1, 2, width_ratios=(3, 2))
    pedigree, realised = simulation.pedigree[:, 0], simulation.realised[:, 0]
    spread.hist(pedigree, np.linspace(0, 1, 41))
    spread.set(xlabel="Proportion from region 1, by pedigree", ylabel="Individuals")
    scatter.plot([0, 1], [0, 1], color=INK, linewidth=0.6)
    many = len(pedigree) > MAX_VECTOR_POINTS
    scatter.scatter(pedigree, realised, s=6, alpha=0.5, linewidths=0, rasterized=many)
    scatter.set(xlabel="By pedigree", ylabel="Realised", aspect="equal")
    return figure
