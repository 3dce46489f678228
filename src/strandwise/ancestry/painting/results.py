"""A painting's tracts and totals, as files and in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TextIO

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.sequences import listed
from strandwise.formats.tables.writing import text_cells, write_columns

from .painter import Painting
from .pieces import SCALE, UNKNOWN
from .reference import BIN
from .study import Chromosome

LENGTH_EDGES = np.geomspace(0.01, 1000, 51)  # cM
_NOTABLE_MISCOPYING = 0.02


class Tracts(NamedTuple):
    """Columns, in order of person, haplotype and position."""

    people: Integers
    haplotypes: Integers
    chromosomes: Integers
    starts: Integers  # as in BED; tracts meet midway between markers
    ends: Integers
    centimorgans: Floats
    ancestries: Integers
    posteriors: Floats  # the mean along the tract


def bin_edges(chromosome: Chromosome) -> tuple[Integers, Floats]:
    """In bases and in cM."""
    inner, genetic, positions = (
        chromosome.reference.bins[1:-1],
        chromosome.reference.centimorgans,
        chromosome.positions,
    )
    bases = [positions[:1], (positions[inner - 1] + positions[inner] + 1) // 2, positions[-1:] + 1]
    centimorgans = [
        genetic[:1],
        (genetic[inner - 1] + genetic[inner]) / 2,
        genetic[-1:] + BIN / 100,
    ]
    return np.concatenate(bases), np.concatenate(centimorgans)


def _tracts(painting: Painting, number: int, group: int) -> Tracts:
    painted, (bases, genetic) = (
        painting.piece(number, group),
        bin_edges(painting.study.chromosomes[number]),
    )
    bins = len(painted.calls)
    calls, confidence = (part.reshape(bins, -1).T for part in (painted.calls, painted.confidence))
    opens = np.flatnonzero(
        np.column_stack([np.ones(len(calls), bool), calls[:, 1:] != calls[:, :-1]])
    )
    (rows, firsts), lengths = np.divmod(opens, bins), np.diff(opens, append=calls.size)
    means = np.add.reduceat(confidence.ravel(), opens, dtype=np.int64) / lengths / SCALE
    columns: tuple[Any, ...] = (
        *(painting.groups[group].start + rows // 2, rows % 2, np.full(len(rows), number)),
        *(bases[firsts], bases[firsts + lengths], genetic[firsts + lengths] - genetic[firsts]),
        *(calls[rows, firsts], means),
    )
    return Tracts(*(column[calls[rows, firsts] != UNKNOWN] for column in columns))


def tracts_of(painting: Painting) -> Iterator[Tracts]:
    """One group of people after another."""
    for group in range(len(painting.groups)):
        parts = [
            _tracts(painting, number, group) for number in range(len(painting.study.chromosomes))
        ]
        columns = list(map(np.concatenate, zip(*parts, strict=True)))
        order = np.lexsort((columns[1], columns[0]))
        yield Tracts(*(column[order] for column in columns))


def write_tracts(painting: Painting, stream: TextIO) -> None:
    study = painting.study
    samples, ancestries = (
        np.array(text_cells(study.samples)),
        np.array(text_cells(study.ancestries)),
    )
    chromosomes = np.array(text_cells(chromosome.name for chromosome in study.chromosomes))
    for number, tracts in enumerate(tracts_of(painting)):
        columns = {
            "sample": samples[tracts.people],
            "haplotype": tracts.haplotypes,
            "chrom": chromosomes[tracts.chromosomes],
            "start": tracts.starts,
            "end": tracts.ends,
            "ancestry": ancestries[tracts.ancestries],
            "posterior": tracts.posteriors,
        }
        write_columns(columns, stream, header=number == 0, decimals=4)


@dataclass(frozen=True, eq=False)
class Totals:
    shares: Floats  # (people, ancestries): the mean posterior over markers; NaN with no calls
    along: list[Floats]  # for each chromosome, the mean over haplotypes as (bins, ancestries)
    lengths: Integers  # (ancestries, classes of LENGTH_EDGES) tracts
    confidence: float  # the mean posterior of the calls


def totals_of(painting: Painting) -> Totals:
    study, along, sure = painting.study, [], 0.0
    sums = np.zeros((len(study.samples), len(study.ancestries)))
    for number, chromosome in enumerate(study.chromosomes):
        widths = np.diff(chromosome.reference.bins).astype(float)
        by_bin = np.zeros((len(widths), len(study.ancestries)))
        for group, people in enumerate(painting.groups):
            painted = painting.piece(number, group)
            sums[people.start : people.stop] += np.einsum("b,bpha->pa", widths, painted.posteriors)
            by_bin += np.einsum("bpha->ba", painted.posteriors, dtype=np.int64)
            sure += np.einsum("b,bph->", widths, painted.confidence)
        along.append(by_bin / np.maximum(by_bin.sum(axis=1, keepdims=True), 1))
    lengths = np.zeros((len(study.ancestries), len(LENGTH_EDGES) - 1), np.int64)
    for tracts in tracts_of(painting):
        classes = np.searchsorted(LENGTH_EDGES[1:-1], tracts.centimorgans)
        np.add.at(lengths, (tracts.ancestries, classes), 1)
    each = sums.sum(axis=1, keepdims=True)
    return Totals(sums / np.where(each > 0, each, np.nan), along, lengths, sure / sums.sum())


def write_shares(painting: Painting, totals: Totals, stream: TextIO) -> None:
    stream.write("\t".join(["sample", *text_cells(painting.study.ancestries)]) + "\n")
    columns = {str(k): column for k, column in enumerate(totals.shares.T)}
    write_columns({"sample": text_cells(painting.study.samples), **columns}, stream, header=False)


def summary(painting: Painting, totals: Totals) -> str:
    study, means = painting.study, np.nanmean(totals.shares, axis=0)
    shares = [f"{mean:.1%} {name}" for name, mean in zip(study.ancestries, means, strict=True)]
    who = (
        "The sample is"
        if len(study.samples) == 1
        else f"The {len(study.samples):,} samples are on average"
    )
    generations = painting.admixture.generations
    age = f"in tracts like those of admixture {generations:.0f} generations ago"
    age = age if generations >= 1.5 else "with almost no change of ancestry within a chromosome"
    return f"{who} {', '.join(shares[:-1])} and {shares[-1]}, {age}."


def warnings(painting: Painting, totals: Totals) -> list[str]:
    blank = [
        painting.study.samples[i] for i in np.flatnonzero(np.isnan(totals.shares[:, 0])).tolist()
    ]
    unknown = (
        f"The ancestry of {len(blank):,} of the samples is unknown, since they have no calls: "
        f"{listed(blank)}."
    )
    miscopying = painting.admixture.miscopying
    mismatch = (
        f"About {miscopying:.0%} of each ancestry looks like another panel, in very short pieces. "
        "That comes from much older admixture or from panels that match poorly, and is not counted "
        "as the other ancestry; --miscopying 0 counts it."
    )
    found = {unknown: bool(blank), mismatch: miscopying > _NOTABLE_MISCOPYING}
    return [*painting.study.warnings, *(text for text, applies in found.items() if applies)]


def facts(painting: Painting) -> dict[str, Any]:
    """For run.json."""
    study, admixture = painting.study, painting.admixture
    return {
        "samples": len(study.samples),
        "phased": study.phased,
        "markers_used": study.markers,
        "markers_dropped": dict(study.dropped),
        "ancestries": study.ancestries,
        "generations": admixture.generations,
        "proportions": admixture.proportions,
        "miscopying": admixture.miscopying,
        "phase_switches_a_cm": admixture.switch_rate if study.phased else None,
        "copying_switches_a_cm": painting.copying.rates,
        "copying_errors": painting.copying.errors,
        "pieces_resumed": painting.resumed,
    }
