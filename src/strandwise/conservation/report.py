"""The page of `strandwise conserve`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from strandwise.report.page import Section, page
from strandwise.report.style import COLOURS, length_unit, new_figure, short, styled

from .results import LENGTH_EDGES, SCORE_EDGES, Totals
from .scoring import Scored

_WINDOWS = 900
_METHOD = (
    "A hidden Markov model chose between a neutral substitution model and the same with "
    "its branches "
    "shortened by rho. A score is a base's posterior of being conserved, and elements are "
    "the conserved "
    "stretches of the most probable path. Gaps are missing data."
)
_CODING = (
    " Coding states cycle through three rates, one for each position of a codon, on either strand."
)
_CITATION = (
    "Siepel A, Bejerano G, Pedersen JS, et al. (2005). Evolutionarily conserved elements in "
    "vertebrate, insect, worm, and yeast genomes. Genome Res 15: 1034-1050."
)


def _track(part: Scored) -> Figure:
    low, high = int(part.positions[0]), int(part.positions[-1]) + 1
    (unit, unit_name), edges = (
        length_unit(high),
        np.linspace(low, high, min(_WINDOWS, high - low) + 1),
    )
    sums, counts = (
        np.histogram(part.positions, edges, weights=own)[0] for own in (part.conserved, None)
    )
    axes = (figure := new_figure(2.4)).subplots()
    axes.stairs(sums / np.maximum(counts, 1), edges / unit, fill=True)
    starts, ends, labels, _ = part.elements
    for name, own, colour in (
        ("Element", labels == 1, COLOURS[2]),
        ("Coding", labels > 1, COLOURS[5]),
    ):
        if (own := own & (starts < high)).any():
            widths = np.maximum(ends - starts, (high - low) / _WINDOWS)[own]
            axes.broken_barh(
                list(zip(starts[own] / unit, widths / unit, strict=True)),
                (1.05, 0.1),
                color=colour,
                linewidth=0,
                label=name,
            )
    if axes.collections:
        figure.legend(loc="outside upper right", ncols=2)
    axes.set(
        xlim=(low / unit, high / unit),
        ylim=(0, 1.18),
        yticks=[0, 0.5, 1],
        xlabel=f"{short(part.chromosome, 60)} ({unit_name})",
        ylabel="Mean score",
    )
    return figure


def _histograms(totals: Totals) -> Figure:
    left, right = (figure := new_figure(2.6)).subplots(1, 2)
    left.stairs(totals.scores, SCORE_EDGES, fill=True)
    left.set(xlabel="Score", ylabel="Bases")
    right.stairs(totals.lengths.sum(axis=0), LENGTH_EDGES, fill=True, color=COLOURS[2])
    right.stairs(totals.lengths[1], LENGTH_EDGES, fill=True, color=COLOURS[5])
    right.set(xscale="log", xlabel="Element length (bases)", ylabel="Elements")
    right.xaxis.set_major_formatter("{x:,g}")
    return figure


@styled()
def conservation_report(
    totals: Totals, estimated: Sequence[str], notes: Sequence[str], *, command: str
) -> str:
    sections = []
    if totals.first is not None:
        whole = len(totals.first.positions) == totals.scored
        caption = "" if whole else f"The first {len(totals.first.positions):,} aligned bases."
        sections += [
            Section("Scores", caption, _track(totals.first)),
            Section("Distributions", "", _histograms(totals)),
        ]
    rows = [
        (
            name.replace("_", " ").capitalize(),
            ", ".join(f"{own:.4g}" for own in np.ravel(value)),
            "estimated" if name in estimated else "set",
        )
        for name, value in vars(totals.settings).items()
        if value
    ]
    sections.append(Section("Settings", header=("Setting", "Value", "Source"), rows=rows))
    method = _METHOD + _CODING * bool(totals.settings.coding_rates)
    return page(
        title="Conserved elements",
        answer=totals.summary(),
        notes=notes,
        sections=sections,
        method=method,
        citations=[_CITATION],
        command=command,
    )
