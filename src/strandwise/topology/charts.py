"""Topologies as charts, since matplotlib would take many seconds over a report's hundred."""

from collections import Counter

import numpy as np

from strandwise.data.proteins import HELIX, INSIDE, OUTSIDE, SIGNAL, STRAND
from strandwise.report.chart import Chart, Mark, Polyline, StepBand, Subplot, whole_ticks
from strandwise.report.palette import COLOURS, short

from .prediction import COLUMNS, Topology

_COLOURS = {
    INSIDE: COLOURS[0],
    OUTSIDE: COLOURS[3],
    HELIX: COLOURS[5],
    SIGNAL: COLOURS[2],
    STRAND: COLOURS[4],
}
_LEVELS, _CROSSING = {INSIDE: (1.07, 1.095), OUTSIDE: (1.165, 1.19)}, (1.07, 1.19)


def protein(found: Topology) -> Chart:
    """Posteriors, under the called topology."""
    length, marks, legend = len(found.residues), list[Mark](), {}
    edges = np.linspace(0.5, length + 0.5, length + 1)
    borders = edges[[0, *(end for *_, end in found.segments)]]
    for (label, colour), name, values in zip(
        _COLOURS.items(), COLUMNS, found.posteriors.T, strict=False
    ):
        legend[name], (low, high) = colour, _LEVELS.get(label, _CROSSING)
        if label in _LEVELS:
            marks.append(Polyline(edges[1:] - 0.5, values, colour, 1.1))
        elif values.max() > 1e-3:
            marks.append(StepBand(edges, 0 * values, values, colour, 0.7))
        tops = np.array([high if kind == label else low for kind, *_ in found.segments])
        marks.append(StepBand(borders, np.full(len(tops), low), tops, colour))
    subplot = Subplot(
        sorted(marks, key=lambda mark: isinstance(mark, Polyline)),
        (0.5, length + 0.5),
        (0, 1.22),
        whole_ticks(1, length, 10),
        {0: "0", 0.5: "0.5", 1: "1"},
        f"Residue of {short(found.name, 40)}",
        "Posterior",
    )
    return Chart("plot_protein", [subplot], 2.2, legend=legend)


def helix_counts(helices: Counter[tuple[int, str]]) -> Chart:
    """`helices` counts the proteins by number of helices and the N-terminus's side."""
    numbers = np.arange(1, max(helices)[0] + 1)
    edges, floor = np.add.outer(numbers, [-0.4, 0.4]).ravel(), np.zeros(2 * len(numbers) - 1)
    marks, legend = list[Mark](), {}
    for side, label in (("inside", INSIDE), ("outside", OUTSIDE)):
        top = floor.copy()
        top[::2] += [helices[number, side] for number in numbers.tolist()]
        marks.append(StepBand(edges, floor, top, _COLOURS[label]))
        legend[f"N-terminus {side}"], floor = _COLOURS[label], top
    subplot = Subplot(
        marks,
        (0.4, len(numbers) + 0.6),
        (0, 1.05 * floor.max()),
        whole_ticks(1, len(numbers), 20),
        whole_ticks(0, int(floor.max()), 6),
        "Transmembrane helices",
        "Proteins",
    )
    return Chart("plot_helix_counts", [subplot], 2.6, legend=legend)
