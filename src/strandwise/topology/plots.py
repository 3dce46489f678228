"""Figures of topologies, of training and of accuracy."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from strandwise.report.drawing import figure_of
from strandwise.report.style import blank, panels, public_figure

from . import charts
from .evaluation import MEASURES, Accuracy
from .prediction import Topology


@public_figure
def plot_protein(found: Topology | None, ax: Axes | None = None) -> Figure:
    if found is None:
        return blank(ax, "No protein was read")
    return figure_of(charts.protein(found), ax)


@public_figure
def plot_helix_counts(helices: Counter[tuple[int, str]], ax: Axes | None = None) -> Figure:
    if not helices:
        return blank(ax, "No protein has a transmembrane helix")
    return figure_of(charts.helix_counts(helices), ax)


@public_figure
def plot_training(log_likelihoods: Sequence[float], ax: Axes | None = None) -> Figure:
    parts = np.array_split(np.array(log_likelihoods), min(len(log_likelihoods), 12))
    figure, axes = panels(ax, 2.6)
    axes.plot(np.cumsum(list(map(len, parts))), [part.mean() for part in parts], marker="o")
    axes.set(xlabel="Step", ylabel="log P(labels | proteins)")
    return figure


@public_figure
def plot_accuracy(rows: Iterable[Accuracy], ax: Axes | None = None) -> Figure:
    measures, _, _, proportions, lows, highs = zip(*rows, strict=True)
    (figure, axes), places = panels(ax, 3.6), -np.arange(len(measures))
    axes.hlines(places, lows, highs)
    axes.plot(proportions, places, "o", clip_on=False)
    axes.set_yticks(places, [MEASURES[measure] for measure in measures])
    axes.set(xlim=(0, 1), xlabel="Proportion of proteins, with its 95% interval")
    return figure
