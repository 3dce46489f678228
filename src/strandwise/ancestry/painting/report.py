"""The report of a painting."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from strandwise.arrays import Floats, Integers
from strandwise.report.page import Section, page
from strandwise.report.style import FAINT, colour, new_figure, short, styled

from .. import citations
from . import results
from .painter import Painting
from .pieces import UNKNOWN
from .results import LENGTH_EDGES, Totals, bin_edges

_COLUMNS = 1200
_MOST_PEOPLE, _MOST_NAMED, _MOST_CHROMOSOME_NAMES = 300, 100, 30


class _Axis(NamedTuple):
    """The chromosomes end to end, by genetic length."""

    bounds: Floats  # of the chromosomes, in cM
    bins: list[Integers]  # each chromosome's bin in each of its columns


def _axis(painting: Painting) -> _Axis:
    edges = [bin_edges(chromosome)[1] for chromosome in painting.study.chromosomes]
    bounds = np.cumsum([0, *(own[-1] - own[0] for own in edges)])
    middles = (np.arange(_COLUMNS) + 0.5) * bounds[-1] / _COLUMNS
    owners = np.searchsorted(bounds, middles, side="right") - 1
    bins = [
        np.searchsorted(own[1:-1], middles[owners == number] - bounds[number] + own[0])
        for number, own in enumerate(edges)
    ]
    return _Axis(bounds, bins)


def _finish(figure: Figure, axes: Any, painting: Painting, axis: _Axis | None) -> None:
    names = [short(name) for name in painting.study.ancestries]
    patches = [Patch(color=colour(k)) for k in range(len(names))]
    figure.legend(patches, names, loc="outside upper right", ncols=min(len(names), 5))
    if axis is None:
        return
    chromosomes = [short(chromosome.name, 10) for chromosome in painting.study.chromosomes]
    axes.set(
        xlim=(0, axis.bounds[-1]), xlabel=f"Chromosome {chromosomes[0]}, cM from its first marker"
    )
    if len(chromosomes) > 1:
        axes.set(xlabel="Chromosomes, by genetic length", xticks=[])
    if 1 < len(chromosomes) <= _MOST_CHROMOSOME_NAMES:
        axes.set_xticks(
            (axis.bounds[1:] + axis.bounds[:-1]) / 2,
            chromosomes,
            fontsize=8,
            rotation=90 * (len(chromosomes) > 8),
        )
        axes.vlines(axis.bounds[1:-1], *axes.get_ylim(), color="white", linewidth=1.5)


def _chromosomes(painting: Painting, axis: _Axis) -> Section:
    study = painting.study
    shown = min(len(study.samples), _MOST_PEOPLE)
    groups = [number for number, people in enumerate(painting.groups) if people.start < shown]
    calls = np.concatenate(
        [
            np.concatenate([painting.piece(number, group).calls[bins] for group in groups], axis=1)
            for number, bins in enumerate(axis.bins)
        ]
    )[:, :shown]
    count = len(study.ancestries)
    palette = np.array([*(to_rgb(colour(k)) for k in range(count)), to_rgb(FAINT), (1, 1, 1)])
    rows = np.full((shown, 5, _COLUMNS), count + 1)  # two for each haplotype, and a gap
    rows[:, :4] = np.where(calls == UNKNOWN, count, calls).transpose(1, 2, 0).repeat(2, axis=1)
    named = shown <= _MOST_NAMED
    figure = new_figure(1.2 + shown * (0.3 if shown <= 10 else 0.125 if named else 0.067))
    axes = figure.subplots()
    image = (255 * palette).astype(np.uint8)[rows.reshape(-1, _COLUMNS)]
    axes.imshow(
        image, aspect="auto", interpolation="nearest", extent=(0, axis.bounds[-1], shown, 0)
    )
    step = 1 if named else 3
    axes.set_yticks(
        np.arange(0, shown, step) + 0.4, list(map(short, study.samples[:shown:step])), fontsize=7
    )
    axes.tick_params(axis="y", length=0)
    _finish(figure, axes, painting, axis)
    caption = "Two haplotypes a person" + ", in no order" * (not study.phased) + ". "
    caption += "Grey is absent or has no calls. " * bool((calls == UNKNOWN).any())
    caption += f"The first {shown} of {len(study.samples):,} people." * (shown < len(study.samples))
    return Section("Each person's chromosomes", caption, figure)


def _along(painting: Painting, totals: Totals, axis: _Axis) -> Section:
    figure = new_figure(2.8)
    axes = figure.subplots()
    means = np.concatenate([own[bins] for own, bins in zip(totals.along, axis.bins, strict=True)])
    colours = list(map(colour, range(means.shape[1])))
    axes.stackplot(np.linspace(0, axis.bounds[-1], _COLUMNS), means.T, colors=colours, linewidth=0)
    axes.set(ylim=(0, 1), ylabel="Share of haplotypes")
    _finish(figure, axes, painting, axis)
    return Section("Mean ancestry along the genome", figure=figure)


def _lengths(painting: Painting, totals: Totals) -> Section:
    figure = new_figure(2.8)
    axes = figure.subplots()
    for k, counts in enumerate(totals.lengths):
        axes.stairs(counts, np.log10(LENGTH_EDGES), color=colour(k), linewidth=1.5)
    axes.set_xticks(range(-2, 4), ["0.01", "0.1", "1", "10", "100", "1,000"])
    axes.set(xlabel="Length, cM", ylabel="Tracts")
    _finish(figure, axes, painting, None)
    study, shares = painting.study, totals.shares[~np.isnan(totals.shares[:, 0])]
    sizes = [len(source.owners) for source in study.chromosomes[0].reference.sources]
    rows = [
        [
            name,
            f"{own.mean():.3f}",
            f"{own.min():.3f} to {own.max():.3f}",
            f"{counts.sum():,}",
            f"{size:,}",
        ]
        for name, own, counts, size in zip(
            study.ancestries, shares.T, totals.lengths, sizes, strict=True
        )
    ]
    header = ["Ancestry", "Mean share", "Range", "Tracts", "Reference haplotypes"]
    return Section("Tract lengths", "A chromosome's ends cut tracts short.", figure, header, rows)


def _method(painting: Painting, totals: Totals) -> str:
    study = painting.study
    switches = f", with {painting.admixture.switch_rate:.2g} phase errors a cM" * study.phased
    return (
        f"At {study.markers:,} markers, each {'haplotype' if study.phased else 'genotype'} was "
        "predicted by copying from each ancestry's reference haplotypes. That evidence went into a "
        f"hidden Markov chain of each person's two ancestries{switches}. The copying parameters "
        "were learned from the reference, and those of admixture from the samples. The calls have "
        f"a mean posterior of {totals.confidence:.3f}."
    )


def painting_report(painting: Painting, totals: Totals, *, command: str = "") -> str:
    axis = _axis(painting)
    with styled():
        return page(
            title="Local ancestry",
            answer=results.summary(painting, totals),
            notes=[*results.warnings(painting, totals), *painting.study.notes],
            sections=[
                _along(painting, totals, axis),
                _lengths(painting, totals),
                _chromosomes(painting, axis),
            ],
            method=_method(painting, totals),
            citations=[citations.LI_STEPHENS],
            command=command,
        )
