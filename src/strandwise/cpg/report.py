"""The report on a genome's islands."""

from collections import defaultdict
from typing import Any

import numpy as np

from strandwise.data.sequences import Region
from strandwise.report.model_report import model_report
from strandwise.report.page import MOST_ROWS, Section, page
from strandwise.report.style import COLOURS, FAINT, length_unit, new_figure, short, styled

from .calling import Island, IslandCalls
from .model import IslandModel
from .results import bases_in_words, notes, summary, training_summary, warnings

_MOST_SEQUENCES = 30
_BINS = 400  # across the longest sequence
_MOST_DRAWN_SINGLY = 150
_CITATIONS = (
    "Gardiner-Garden M, Frommer M (1987). CpG islands in vertebrate genomes. "
    "J. Mol. Biol. 196:261-282.",
    "Durbin R, Eddy S, Krogh A, Mitchison G (1998). Biological Sequence Analysis, chapter 3. "
    "Cambridge University Press.",
)


def _size(region: Region) -> int:
    return (region.end or 0) - region.start


def _kinds(islands: list[Island], marked: bool) -> list[tuple[str, str, list[Island]]]:
    """The name, colour and members of each kind of island."""
    if not marked:
        return [("Island", COLOURS[0], islands)]
    return [
        ("Promoter", COLOURS[5], [island for island in islands if island.promoter]),
        ("Other", COLOURS[0], [island for island in islands if not island.promoter]),
    ]


def _along_sequences(calls: IslandCalls) -> Section:
    longest = sorted(calls.searched, key=_size, reverse=True)[:_MOST_SEQUENCES]
    shown = [region for region in calls.searched if region in longest]
    on: dict[str, list[Island]] = defaultdict(list)
    for island in calls.islands:
        on[island.sequence].append(island)
    low, high = min(region.start for region in shown), max(region.end or 1 for region in shown)
    unit, unit_name = length_unit(high - low if high < 1e6 else high)
    edges = np.linspace(low, high, _BINS + 1)
    singly = sum(len(on[region.name]) for region in shown) <= _MOST_DRAWN_SINGLY
    marked = calls.promoter_distance is not None

    def counts(islands: list[Island]) -> Any:
        return np.histogram([(island.start + island.end) / 2 for island in islands], edges)[0]

    tallest = max(1, *(counts(on[region.name]).max() for region in shown))
    figure = new_figure(0.9 + max(1.4, 0.42 * len(shown)))
    axes = figure.subplots()
    legend: dict[str, Any] = {}
    for row, region in enumerate(shown):
        floor, stacked = -float(row), np.zeros(_BINS)
        axes.broken_barh(
            [(region.start / unit, _size(region) / unit)], (floor - 0.14, 0.12), color="0.6"
        )
        wide = [
            gap for gap in calls.gaps.get(region.name, ()) if gap[1] - gap[0] > (high - low) / 2e3
        ]
        axes.broken_barh(
            [(a / unit, (b - a) / unit) for a, b in wide], (floor - 0.14, 0.12), color=FAINT
        )
        for kind, shade, islands in _kinds(on[region.name], marked):
            if singly:
                spans = [(island.start / unit, island.length / unit) for island in islands]
                legend[kind] = axes.broken_barh(spans, (floor, 0.6), color=shade, linewidth=0.8)
            else:
                below, stacked = stacked, stacked + 0.75 * counts(islands) / tallest
                look: dict[str, Any] = {"fill": True, "color": shade, "linewidth": 0}
                legend[kind] = axes.stairs(
                    floor + stacked, edges / unit, baseline=floor + below, **look
                )
    axes.set_yticks(0.15 - np.arange(len(shown)), [short(region.name) for region in shown])
    axes.set(xlim=(low / unit, high / unit), ylim=(0.75 - len(shown), 0.8))
    axes.set_xlabel(f"Position ({unit_name})")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    if marked:
        figure.legend(legend.values(), legend.keys(), loc="outside upper right", ncols=2)
    caption = "Each mark is an island."
    if not singly:
        width = bases_in_words(round((high - low) / _BINS))
        caption = f"Bars count the islands in each {width}; the tallest has {tallest}."
    caption += " Pale parts of the grey line are runs of N." * bool(calls.gaps)
    if len(calls.searched) > len(shown):
        caption += f" These are the {len(shown)} longest of {len(calls.searched):,} sequences."
    return Section("Where they are", caption, figure)


def _properties(calls: IslandCalls) -> Section:
    islands, figure = calls.islands, new_figure(3.2)
    lengths, composition, confidence = figure.subplots(1, 3)
    sizes = np.array([island.length for island in islands])
    size_bins = np.geomspace(0.9 * sizes.min(), max(1.1 * sizes.max(), 4 * sizes.min()), 25)
    kinds = _kinds(islands, calls.promoter_distance is not None)
    stacks: dict[str, Any] = {"stacked": True, "color": [shade for _, shade, _ in kinds]}
    lengths.hist([[one.length for one in group] for *_, group in kinds], size_bins, **stacks)
    lengths.set(xscale="log", xlabel="Length (kb)", ylabel="Islands")
    ticks = [
        m * 10**e for e in range(9) for m in (1, 2, 5) if size_bins[0] <= m * 10**e <= size_bins[-1]
    ]
    ticks = ticks[:: 1 + len(ticks) // 6]
    lengths.set_xticks(ticks, [f"{tick / 1000:g}" for tick in ticks])
    lengths.minorticks_off()
    for _, shade, group in kinds:
        points = [one.gc_share for one in group], [one.cpg_ratio for one in group]
        composition.scatter(
            *points, s=max(3, 300 / (10 + len(islands) ** 0.5)), c=shade, alpha=0.6, lw=0
        )
    whole = calls.composition
    composition.scatter([whole.gc_share], [whole.cpg_ratio], marker="x", c="black")
    composition.annotate(
        "all DNA", (whole.gc_share, whole.cpg_ratio), (6, 2), textcoords="offset points"
    )
    composition.set(xlabel="GC share", ylabel="Observed / expected CpG")
    confidence.hist([[one.mean_posterior for one in group] for *_, group in kinds], 20, **stacks)
    confidence.set(xlabel="Mean posterior", ylabel="Islands")
    for axes in (lengths, confidence):
        axes.locator_params(axis="y", integer=True)
    caption = (
        f"The median island has {np.median(sizes):,.0f} bases, a GC share of "
        f"{np.median([island.gc_share for island in islands]):.2f} and observed/expected CpG of "
        f"{np.median([island.cpg_ratio for island in islands]):.2f}. The DNA as a whole has "
        f"{whole.gc_share:.2f} and {whole.cpg_ratio:.2f}."
    )
    return Section("What they are like", caption, figure)


def _longest(calls: IslandCalls) -> Section:
    marked = calls.promoter_distance is not None
    rows = [
        [
            f"{one.sequence}:{one.start + 1:,}-{one.end:,}",
            f"{one.length:,}",
            f"{one.cpgs:,}",
            *(f"{value:.2f}" for value in (one.gc_share, one.cpg_ratio, one.mean_posterior)),
            *(["yes" if one.promoter else "no"] * marked),
        ]
        for one in sorted(calls.islands, key=lambda island: -island.length)[:MOST_ROWS]
    ]
    header = [
        "Place",
        "Length",
        "CpGs",
        "GC share",
        "Obs/exp CpG",
        "Posterior",
        *["Promoter"] * marked,
    ]
    caption = "Places count from 1, as genome browsers show them. The BED file has every island."
    return Section("The longest", caption, None, header, rows)


def _method(calls: IslandCalls) -> str:
    model, calling = calls.model, calls.model.calling
    chosen = "the most probable (Viterbi) path is in an island state"
    if calling.threshold is not None:
        chosen = f"the posterior probability of an island state is above {calling.threshold:g}"
    text = (
        f"A hidden Markov model with {model.hmm.n_states} states was run on each stretch between "
        f"runs of N. {model.description.rstrip('.')}{'. ' * bool(model.description)}"
        f"An island is a run where {chosen}"
    )
    if calling.min_length > 1 or calling.min_gc_share or calling.min_cpg_ratio:
        text += (
            f", with at least {calling.min_length} bases, GC share {calling.min_gc_share:g} and "
            f"observed/expected CpG {calling.min_cpg_ratio:g}"
        )
    if calling.threshold is not None:
        text += (
            ". A run that falls short was searched at higher thresholds for a core that does not"
        )
    return text + "."


def island_report(calls: IslandCalls, *, command: str = "") -> str:
    """The report as one HTML page."""
    with styled():
        sections = [_along_sequences(calls)] if calls.searched else []
        if calls.islands:
            sections += [_properties(calls), _longest(calls)]
        return page(
            title="CpG islands",
            answer=summary(calls),
            notes=warnings(calls) + notes(calls),
            sections=sections,
            method=_method(calls),
            citations=_CITATIONS,
            command=command,
        )


def training_report(model: IslandModel, *, command: str = "") -> str:
    answer, *left_out = training_summary(model)
    method = (
        "Each base was labelled island, young repeat (rich in common 12-mers), GC-rich background "
        "or other background. Probabilities were counted on both strands, with one pseudocount."
    )
    return model_report(
        model.hmm,
        title="Island model",
        answer=answer,
        method=method,
        notes=left_out,
        command=command,
    )
