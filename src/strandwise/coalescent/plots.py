"""Figures of splits, genealogies and segments."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from strandwise.arrays import Floats
from strandwise.report.style import COLOURS, INK, legend_above, panels, public_figure, short

from .alignments.fit import AlignmentFit
from .alignments.sites import Windows
from .alignments.sorting import GENEALOGY_NAMES
from .estimates import time_unit
from .segments import CLASSES, SegmentLengths

SIZE_LABEL = "Effective population size"


def thousands(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda value, _: f"{value:,.10g}")


@public_figure
def plot_estimates(fit: AlignmentFit, ax: Axes | None = None) -> Figure:
    unit = time_unit(fit.scale.generation_time)[1]
    figure, both = panels(ax, 2.2, 1, 2)
    labels = {f"_{unit}": f"{unit.capitalize()} ago", "_ne": SIZE_LABEL}
    for axes, (suffix, label) in zip(both, labels.items(), strict=True):
        chosen = [name for name in fit.estimates if name.endswith(suffix)]
        names = [name.removesuffix(suffix).replace("_", " ") for name in chosen]
        values, low, high = np.transpose([fit.estimates[name] for name in chosen])
        errors = None if np.isnan(low).all() else np.nan_to_num([values - low, high - values])
        axes.barh(names, values, 0.55, color=COLOURS[4], xerr=errors, ecolor=INK, capsize=4)
        axes.invert_yaxis()
        axes.set_xlabel(label)
        axes.locator_params(axis="x", nbins=4)
        thousands(axes.xaxis)
    return figure


def _along(windows: Windows, ax: Axes | None) -> tuple[Figure, Axes, Floats, Floats]:
    """Axes for a stretch of the genome, with its positions and values, which are NaN in gaps."""
    chromosome, starts, ends, values = windows
    gaps = np.flatnonzero(starts[1:] > ends[:-1]) + 1
    middles = np.insert((starts + ends) / 2, gaps, starts[gaps])
    figure, axes = panels(ax, 2.6)
    axes.set(xlabel=f"Position on {short(chromosome.name)}", xlim=(starts[0], ends[-1]))
    thousands(axes.xaxis)
    return figure, axes, middles, np.insert(values, gaps, np.nan, axis=0)


@public_figure
def plot_times(fit: AlignmentFit, windows: Windows, ax: Axes | None = None) -> Figure:
    factor, unit = time_unit(fit.scale.generation_time)
    figure, axes, middles, values = _along(windows, ax)
    axes.plot(middles, factor * values[:, 0], color=COLOURS[0], label="Posterior mean")
    axes.axhline(fit.estimates[f"split_{unit}"].value, color=COLOURS[1], label="The split")
    axes.set(ylabel=f"Common ancestor,\n{unit} ago", ylim=(0, None))
    thousands(axes.yaxis)
    axes.legend(loc="lower right", ncols=2)
    return figure


@public_figure
def plot_genealogies(windows: Windows, ax: Axes | None = None) -> Figure:
    figure, axes, middles, values = _along(windows, ax)
    colours = [COLOURS[index] for index in (0, 4, 1, 2)]
    areas = axes.stackplot(middles, values.T, colors=colours, linewidth=0)
    axes.set(ylabel="Posterior probability", ylim=(0, 1))
    legend_above(axes, areas, GENEALOGY_NAMES)
    return figure


@public_figure
def plot_classes(
    segments: SegmentLengths, generation_time: float | None, ax: Axes | None = None
) -> Figure:
    factor, unit = time_unit(generation_time)
    figure, both = panels(ax, 3.4, 1, 2)
    for axes, shown in zip(both, ((0, 3), (1, 2)), strict=True):
        for index, style in zip(shown, ("-", "--"), strict=True):
            line = factor * segments.generations, segments.classes[:, index], style
            axes.plot(*line, color=COLOURS[index], label=CLASSES[index])
        axes.set(xlabel=f"{unit.capitalize()} ago", ylabel="Probability", ylim=(0, None))
        axes.locator_params(axis="x", nbins=3)
        thousands(axes.xaxis)
        axes.legend()
    return figure
