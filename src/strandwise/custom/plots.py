"""Figures of a run of the user's own model."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from strandwise.hmm import StateCount
from strandwise.report.style import (
    COLOURS,
    INK,
    blank,
    colour,
    legend_above,
    panels,
    public_figure,
    short,
)

from .levels import Levels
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


@public_figure
def plot_data(levels: Levels, states: Sequence[str], ax: Axes | None = None) -> Figure:
    shown = levels.panels
    figure, grid = panels(ax, 1.2 + max(2.2, 1.4 * len(shown)), len(shown), squeeze=False)
    colours = np.array([colour(state) for state in range(len(states))])
    for axes, (title, meaning, places, values, path) in zip(grid[:, 0], shown, strict=True):
        # Far outliers are drawn at the edge, or they would flatten the rest.
        low, high = np.quantile(values, [0.005, 0.995]) if len(values) else (0, 1)
        reach = (high - low) / 3 or np.inf
        drawn = np.clip(values, low - reach, high + reach)
        size = np.clip(2e4 / (len(values) + 1), 1.5, 14)
        axes.scatter(places, drawn, size, colours[path], linewidths=0, rasterized=True)
        axes.set(ylabel=short(meaning, 18))
        axes.margins(x=0.005)
        axes.xaxis.set_major_formatter("{x:,.15g}")
        axes.locator_params(axis="x", nbins=6, integer=True)
        axes.set_title(short(title, 30), loc="left", size=10)
        if meaning == "State":
            axes.locator_params(axis="y", integer=True)
    axes.set_xlabel("Position" if levels.has_positions else "Site")
    legend_above(grid[0, 0], [Patch(color=shade) for shade in colours], states, 10)
    return figure


@public_figure
def plot_state_counts(rows: Sequence[StateCount], chosen: int, ax: Axes | None = None) -> Figure:
    figure, axes = panels(ax, 3)
    best = next(row.bic for row in rows if row.n_states == chosen)
    points = [(r.n_states, r.bic - best) for r in rows if not r.problem or r.n_states == chosen]
    axes.plot(*zip(*points, strict=True), marker="o")
    axes.plot(chosen, 0, "o", markersize=13, fillstyle="none", color=INK)
    axes.set(xlabel="States", ylabel="BIC above the chosen model's")
    axes.set_xticks([count for count, _ in points][:: len(points) // 25 + 1])
    return figure
