"""A model's state diagram: states on a circle, with an arrow for each transition."""

import cmath
import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path

from strandwise.errors import InputError
from strandwise.hmm import (
    HMM,
    Categorical,
    Emission,
    Independent,
    MultivariateGaussian,
    StayOrRedraw,
)

from .page import MAX_ROWS, Section
from .style import INK, colour, panels, public_figure, short

MAX_STATES = 200
MAX_ARROWS = 1500
_MAX_NUMBERED_ARROWS = 30
_MAX_DESCRIBED_STATES = 8
_MAX_SYMBOLS = 6
_MAX_NUMBERS = 20
_MAX_LINE = 32  # characters
_BEND = 0.18


def _rounded(probability: float) -> str:
    """Three digits, and more where that would turn nearly 1 into 1."""
    nines = -math.floor(math.log10(1 - probability)) if 0.99 < probability < 1 else 0
    return f"{probability:.{max(3, min(nines + 1, 12))}g}"


def emission_lines(emission: Emission, state: int) -> list[str]:
    if isinstance(emission, Independent):
        return [f"{len(emission.tracks)} tracks"]
    if isinstance(emission, Categorical):
        if emission.order > 0:
            return [f"order {emission.order}"]
        names = emission.alphabet.symbols if emission.alphabet else range(emission.n_symbols)
        row = emission.probabilities[state]
        shown = sorted(np.argsort(-row, kind="stable")[: min(_MAX_SYMBOLS, np.count_nonzero(row))])
        lines = [f"{short(str(names[index]), 14)}: {_rounded(row[index])}" for index in shown]
        return lines + ["…"] * int(len(shown) < np.count_nonzero(row))
    parameters = {name: getattr(emission, name)[state] for name in emission.parameter_names}
    if isinstance(emission, MultivariateGaussian):
        covariance = parameters.pop("covariances")
        parameters["sds"] = sds = np.sqrt(
            covariance.diagonal() if covariance.ndim > 1 else covariance
        )
        if covariance.ndim > 1 and len(sds) > 1:
            pairs = np.triu_indices(len(sds), 1)
            parameters["correlations"] = (covariance / np.outer(sds, sds))[pairs].round(2) + 0.0
    return [f"{name}: {_numbers(np.ravel(values))}" for name, values in parameters.items()]


def _numbers(values: Any) -> str:
    shown = [
        f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"
        for value in values[:_MAX_NUMBERS]
    ]
    return ", ".join(shown if len(values) <= _MAX_NUMBERS else [*shown, "…"])


def state_lines(model: HMM, state: int) -> list[str]:
    duration = model.durations.get(model.states[state])
    lasting = [f"for {duration.mean:.4g} on average"] if duration else []
    return emission_lines(model.emissions, state) + lasting


def arrows_of(model: HMM) -> list[tuple[int, int, str]]:
    """Source, target and probability. Stay-or-redraw transitions are those of one redraw."""
    transitions = model.transitions
    if isinstance(transitions, StayOrRedraw):
        landings = [(int(j), transitions.redraw[j]) for j in np.flatnonzero(transitions.redraw)]
        return [(i, j, _rounded(p)) for i in range(model.n_states) for j, p in landings]
    edges = zip(transitions.sources, transitions.targets, transitions.probabilities, strict=True)
    return [(int(source), int(target), _rounded(p)) for source, target, p in edges]


def diagram_in_words(model: HMM) -> str:
    blocks = [
        [
            f"{name} (start {_rounded(model.start[state])})",
            f"  emits {'; '.join(state_lines(model, state))}",
        ]
        for state, name in enumerate(model.states)
    ]
    step = "redraw " if isinstance(model.transitions, StayOrRedraw) else ""
    for source, target, probability in arrows_of(model):
        blocks[source].append(f"  --{step}{probability}--> {model.states[target]}")
    for state in np.flatnonzero(model.end) if model.end is not None else ():
        blocks[state].append(f"  --{_rounded(np.asarray(model.end)[state])}--> (end)")
    return "".join(f"{line}\n" for block in blocks for line in block)


def can_draw(model: HMM) -> bool:
    return model.n_states <= MAX_STATES and len(arrows_of(model)) <= MAX_ARROWS


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def _curve(source: complex, target: complex, radius: float) -> tuple[list[complex], complex]:
    """The control points of an arrow between two states' centres, and where its number goes."""
    if source == target:
        ends = [source * (1 + radius * cmath.exp(turn * 1j)) for turn in (0.5, -0.5)]
        pulls = [source * (1 + 2.4 * radius * cmath.exp(turn * 1j)) for turn in (0.55, -0.55)]
        return [ends[0], *pulls, ends[1]], source * (
            1 + 1.8 * radius + 0.06 + 0.12 * abs(source.real)
        )
    pull = (source + target) / 2 + _BEND * (target - source) * 1j
    first, last = (end + radius * (pull - end) / abs(pull - end) for end in (source, target))
    return [first, pull, last], 0.36 * first + 0.48 * pull + 0.16 * last


def _describe(axes: Any, model: HMM, state: int, centre: complex, radius: float) -> None:
    lines = [f"start: {_rounded(model.start[state])}"]
    if model.end is not None:
        lines.append(f"end: {_rounded(model.end[state])}")
    lines += state_lines(model, state)
    text = "\n".join(textwrap.shorten(line, _MAX_LINE, placeholder=" …") for line in lines)
    side = "left" if centre.real > 0.3 else "right" if centre.real < -0.3 else "center"
    height = "center" if side != "center" else "bottom" if centre.imag > 0 else "top"
    place = centre * (1 + 1.8 * radius + (0.42 if side != "center" else 0.18))
    axes.text(*_xy(place), text, ha=side, va=height, fontsize=9, color="#57606A")


@public_figure
def plot_model(model: HMM, ax: Axes | None = None) -> Figure:
    if not can_draw(model):
        raise InputError(
            f"a diagram shows at most {MAX_STATES} states and {MAX_ARROWS:,} transitions"
        )
    count, arrows = model.n_states, arrows_of(model)
    radius = min(0.3, 0.62 * math.sin(math.pi / max(count, 2)))
    centres = [-cmath.exp(-2j * math.pi * state / count) for state in range(count)]
    figure, axes = panels(ax, 3.2 if count <= 2 else 6.5 if count <= _MAX_DESCRIBED_STATES else 9)
    axes.set(aspect="equal")
    axes.axis("off")
    for source, target, probability in arrows:
        points, middle = _curve(centres[source], centres[target], radius)
        bend = Path.CURVE4 if source == target else Path.CURVE3
        path = Path([_xy(point) for point in points], [Path.MOVETO] + [bend] * (len(points) - 1))
        weight = 0.4 + 1.8 * math.sqrt(float(probability))
        look = {"linewidth": weight, "color": INK, "alpha": min(1, weight), "mutation_scale": 12}
        axes.add_patch(FancyArrowPatch(path=path, arrowstyle="-|>", **look))  # type: ignore[arg-type]
        if len(arrows) <= _MAX_NUMBERED_ARROWS:
            backing = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
            axes.text(*_xy(middle), probability, ha="center", va="center", fontsize=9, bbox=backing)
    for state, centre in enumerate(centres):
        shade = colour(int(model.label_indices[state]))
        axes.add_patch(Circle(_xy(centre), radius, facecolor=shade + "40", edgecolor=shade))
        name = short(model.states[state], 14)
        size = max(3.0, min(11.0, 330 * radius / max(len(name), 4)))
        axes.text(*_xy(centre), name, ha="center", va="center", fontsize=size)
        if count <= _MAX_DESCRIBED_STATES:
            _describe(axes, model, state, centre, radius)
    reach = 1.2 + 1.8 * radius + 0.5 * (count <= _MAX_DESCRIBED_STATES)
    tall = 0.8 if count <= 2 else reach
    axes.set(xlim=(-reach - 0.4, reach + 0.4), ylim=(-tall, tall))
    if isinstance(model.transitions, StayOrRedraw):
        rate = model.transitions.rate
        axes.set_title(f"Arrows show one redraw; there are {rate:.4g} a unit of distance", size=10)
    return figure


def model_section(model: HMM) -> Section:
    rows = [
        [state, f"{model.start[index]:.4g}", "; ".join(emission_lines(model.emissions, index))]
        for index, state in enumerate(model.states[:MAX_ROWS])
    ]
    caption = f"The table has the first {MAX_ROWS} states." if model.n_states > MAX_ROWS else ""
    figure = plot_model(model) if can_draw(model) else None
    return Section("The model", caption, figure, ["State", "Start", "Emissions"], rows)
