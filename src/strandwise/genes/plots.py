"""Figures of genes, of their accuracy, and of splice sites."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from strandwise.arrays import Floats
from strandwise.data.genes import Gene
from strandwise.formats.annotation.writing import Extent
from strandwise.report.style import (
    COLOURS,
    INK,
    blank,
    legend_above,
    length_unit,
    panels,
    public_figure,
    short,
)

from .evaluation import Accuracy
from .splice.model import SITES, SpliceModel
from .splice.training import HeldOut
from .structures import introns

_MAX_TRACKS = 6
_STRANDS = {"+": (1, COLOURS[0]), "-": (-1, COLOURS[5])}
_BASE_COLOURS = COLOURS[2], COLOURS[0], COLOURS[1], COLOURS[5]
_NO_GENES = "No gene was found"


def gene_tracks(genes: Sequence[Gene]) -> list[list[Gene]]:
    """The genes that are drawn."""
    limit = 6 if any(len(gene.exons) > 1 for gene in genes) else 30
    tracks: list[list[Gene]] = []
    for gene in genes:
        if not tracks or tracks[-1][0].sequence != gene.sequence or len(tracks[-1]) == limit:
            if len(tracks) == _MAX_TRACKS:
                break
            tracks.append([])
        tracks[-1].append(gene)
    return tracks


def _draw_track(axes: Axes, genes: Sequence[Gene], length: int) -> None:
    pad = (genes[-1].end - genes[0].start) // 20 + 100
    low, high = max(genes[0].start - pad, 0), min(genes[-1].end + pad, max(length, genes[-1].end))
    unit, unit_name = length_unit(high)
    for strand, (sign, shade) in _STRANDS.items():
        labelled, boxes, faces = -np.inf, [], []
        for gene in (gene for gene in genes if gene.strand == strand):
            axes.plot([gene.start / unit, gene.end / unit], [sign] * 2, c="0.5", lw=0.7, zorder=0)
            middle = (gene.start + gene.end) / 2
            if middle - labelled > (high - low) * 0.008 * len(gene.locus):
                labelled = middle
                axes.text(middle / unit, sign * 2.3, gene.locus, ha="center", va="center", size=6.5)
            boxes += [(a / unit, max(b - a, (high - low) / 500) / unit) for a, b in gene.exons]
            faces += [to_rgba(shade, min(0.2 + 0.8 * value, 1)) for value in gene.posteriors]
        axes.broken_barh(boxes, (sign - 0.6, 1.2), facecolors=faces, edgecolors="white", lw=0.2)
    axes.set(xlim=(low / unit, high / unit), ylim=(-3, 3))
    axes.set_yticks([1, -1], ["+", "\N{MINUS SIGN}"])
    axes.set_title(f"{short(genes[0].sequence, 60)} ({unit_name})", loc="left", fontsize=9)


@public_figure
def plot_genes(
    sequences: Sequence[Extent], genes: Sequence[Gene], ax: Axes | None = None
) -> Figure:
    if not (tracks := gene_tracks(genes)):
        return blank(ax, _NO_GENES)
    lengths = {sequence.name: sequence.length for sequence in sequences}
    figure, grid = panels(ax, 1.25 * len(tracks) + 0.2, len(tracks), squeeze=False)
    for axes, track in zip(grid.flat, tracks, strict=True):
        _draw_track(axes, track, lengths[track[0].sequence])
    return figure


@public_figure
def plot_density(
    sequences: Sequence[Extent], genes: Sequence[Gene], ax: Axes | None = None
) -> Figure:
    if not genes:
        return blank(ax, _NO_GENES)
    name, length, _ = max(sequences, key=lambda sequence: sequence.length)
    (unit, unit_name), edges = length_unit(length), np.linspace(0, length, 151)
    figure, axes = panels(ax, 2.0)
    for strand, (sign, shade) in _STRANDS.items():
        counts = np.histogram([gene.start for gene in genes if gene[:2] == (name, strand)], edges)
        axes.stairs(sign * counts[0], edges / unit, fill=True, color=shade)
    axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    axes.set(xlabel=f"{short(name, 60)} ({unit_name})", ylabel="Genes", xlim=(0, length / unit))
    return figure


@public_figure
def plot_lengths(genes: Sequence[Gene], ax: Axes | None = None) -> Figure:
    if not genes:
        return blank(ax, _NO_GENES)
    gaps = [end - start for gene in genes for start, end in introns(gene)]
    unit = "Exon" if gaps else "Gene"
    series: dict[str, Any] = {
        f"{unit} length (bases)": [end - start for gene in genes for start, end in gene.exons],
        "Intron length (bases)": gaps,
        f"{unit} posterior": [value for gene in genes for value in gene.posteriors],
    }
    series = {label: values for label, values in series.items() if values}
    figure, grid = panels(ax, 2.4, 1, len(series), squeeze=False)
    for axes, (label, values) in zip(grid.flat, series.items(), strict=True):
        if "length" in label:
            axes.hist(values, np.geomspace(min(values) / 1.5, max(values) * 1.5, 40))
            axes.set_xscale("log")
        else:
            axes.hist(np.minimum(values, 1), np.linspace(0, 1, 21))
        axes.set_xlabel(label)
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.tick_params(which="minor", labelbottom=False)
    grid[0, 0].set_ylabel("Count")
    return figure


@public_figure
def plot_codes(coding: Sequence[bytes], codes: Sequence[int], ax: Axes | None = None) -> Figure:
    if not coding:
        return blank(ax, _NO_GENES)
    gc = np.array([100 * (bases.count(b"G") + bases.count(b"C")) / len(bases) for bases in coding])
    figure, axes = panels(ax, 2.6)
    tables = [code for code, _ in Counter(codes).most_common()]
    series, labels = [gc[np.equal(codes, code)] for code in tables], [f"Table {n}" for n in tables]
    axes.hist(
        series, np.arange(min(gc.min() // 1, 20), max(gc.max() + 1, 80)), stacked=True, label=labels
    )
    axes.set(xlabel="GC content (%)", ylabel="Genes")
    legend_above(axes, *axes.get_legend_handles_labels())
    return figure


@public_figure
def plot_accuracy(levels: Mapping[str, Accuracy], ax: Axes | None = None) -> Figure:
    figure, axes = panels(ax, 2.6)
    places = np.arange(len(levels))
    for shift, measure in ((-0.2, "Sensitivity"), (0.2, "Precision")):
        values = [getattr(level, measure.lower()) for level in levels.values()]
        axes.bar_label(axes.bar(places + shift, values, 0.38, label=measure), fmt="%.3f", size=8)
    axes.set_xticks(places, [name.capitalize() for name in levels])
    axes.set(ylim=(0, 1.1), ylabel="Proportion")
    legend_above(axes, *axes.get_legend_handles_labels())
    return figure


def letter_heights(frequencies: Floats) -> Floats:
    """In bits: each base's part of its position's information."""
    logs = np.log2(np.where(frequencies > 0, frequencies, 1))
    return np.asarray(frequencies * (2 + (frequencies * logs).sum(axis=1, keepdims=True)))


@public_figure
def plot_logos(model: SpliceModel, ax: Axes | None = None) -> Figure:
    """Positions are numbered from the exon's boundary, with no 0."""
    figure, grid = panels(ax, 4.2, 2)
    font = FontProperties(family="DejaVu Sans", weight="bold")
    letters = [TextPath((0, 0), base, size=1, prop=font) for base in "ACGT"]
    for axes, (name, (*_, window)) in zip(grid, SITES.items(), strict=True):
        stacks = letter_heights(model.sites[name].frequencies)
        for offset, heights in zip(window, stacks, strict=True):
            floor = 0.0
            for base in np.argsort(heights):
                x, y, width, height = letters[base].get_extents().bounds
                fitted = Affine2D().translate(-x, -y).scale(0.9 / width, heights[base] / height)
                placed = letters[base].transformed(fitted.translate(offset - 0.45, floor))
                axes.add_patch(PathPatch(placed, facecolor=_BASE_COLOURS[base], linewidth=0))
                floor += heights[base]
        axes.axvline(-0.5, color=INK, linewidth=0.8, linestyle=":")
        axes.set(xlim=(window.start - 0.6, window.stop - 0.4), ylim=(0, 2), ylabel="Bits")
        axes.set_xticks(window, [str(offset + (offset >= 0)) for offset in window], fontsize=7)
        axes.set_title(name.capitalize(), loc="left", fontsize=9)
    return figure


@public_figure
def plot_roc(held_out: Sequence[HeldOut], ax: Axes | None = None) -> Figure:
    figure, grid = panels(ax, 3.0, 1, 2, sharey=True)
    kept = np.linspace(0.5, 0.995, 100)
    for axes, name in zip(grid, SITES, strict=True):
        for one in (one for one in held_out if one.site == name):
            below = np.searchsorted(np.sort(one.decoys), np.quantile(one.real, 1 - kept))
            label = f"Order {one.order}" if one.order else "Weight matrix"
            passing = 100 * (1 - below / len(one.decoys))
            axes.plot(passing, 100 * kept, label=f"{label}: {one.decoys_passing:.1%}")
        axes.set(xlabel=f"{name.capitalize()} decoys passing (%)", xlim=(0, 30))
        axes.legend(loc="lower right")
    grid[0].set_ylabel("Sensitivity (%)")
    return figure
