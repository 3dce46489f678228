"""Figures of a run of the user's own model."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from strandwise.report.style import (
    COLOURS,
    blank,
    colour,
    legend_above,
    panels,
    public_figure,
    short,
)

from .profile import Profile


@public_figure
def plot_states(profile: Profile, ax: Axes | None = None) -> Figure:
    if not (tracks := profile.tracks()):
        return blank(ax, "The sequences are empty")
    totals = sum(means.sum(axis=0) for _, _, means in tracks)
    shown = np.sort(np.argsort(-np.asarray(totals), kind="stable")[: len(COLOURS)])
    figure, grid = panels(ax, 0.9 + 1.15 * len(tracks), len(tracks), squeeze=False)
    for axes, (name, edges, means) in zip(grid[:, 0], tracks, strict=True):
        layers = np.vstack([means, means[-1:]]).T[shown]
        drawn = axes.stackplot(edges, layers, step="post", colors=[*map(colour, range(len(shown)))])
        axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1), ylabel=profile.meaning)
        axes.xaxis.set_major_formatter("{x:,.15g}")
        axes.locator_params(axis="x", nbins=6, integer=True)
        axes.set_title(short(name, 30), loc="left", size=10)
    axes.set_xlabel("Position" if profile.layout.has_positions else "Site")
    legend_above(grid[0, 0], drawn, [short(profile.columns[column]) for column in shown])
    return figure


@public_figure
def plot_training(log_likelihoods: Sequence[float], ax: Axes | None = None) -> Figure:
    figure, axes = panels(ax, 3)
    axes.plot(log_likelihoods, marker=".")
    axes.set(xlabel="Iteration", ylabel="Log-likelihood")
    axes.locator_params(axis="x", integer=True)
    return figure
