"""Spliced genes. A long sequence is parsed in overlapping sections, whose chains are joined."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from strandwise.data.evidence import HintColumns
from strandwise.data.genes import Gene
from strandwise.data.sequences import SequenceRecord, in_groups
from strandwise.parallel import ordered_map

from ..chains import joined
from ..genetic_codes import stop_codons
from ..strands import SPACER, GenomeLayout
from ..structures import MIN_INTRON
from .grammar import INITIAL, INTERGENIC, TERMINAL, joins
from .hints import NO_HINTS, placed, within
from .model import EukaryoteModel
from .nested import host_introns, nested_genes
from .parsing import ExonChain, called_exons

SECTION, OVERLAP = 3_000_000, 150_000  # a section's bases at most, and more on each side
_MIN_GENE = 30  # coding bases; a contig's end can leave less
_BATCH = 500_000  # bases of short sequences that are parsed together


class _Section(NamedTuple):
    record: SequenceRecord
    hints: HintColumns
    start: int
    end: int
    overlap: int

    @property
    def low(self) -> int:
        return max(self.start - self.overlap, 0)


def _sections(record: SequenceRecord, hints: HintColumns, scale: int) -> Iterator[_Section]:
    length = len(record.letters)
    count = max(-(-length // (SECTION * scale)), 1)
    for number in range(count):
        start, end = length * number // count, length * (number + 1) // count
        yield _Section(record, hints, start, end, OVERLAP * scale**2)


def _parsed(sections: list[_Section], model: EukaryoteModel) -> list[tuple[_Section, ExonChain]]:
    """In their sequences' coordinates."""
    records, hints = [], []
    for section in sections:
        (name, whole, _), given, low = section.record, section.hints, section.low
        letters = whole[low : section.end + section.overlap]
        records.append(SequenceRecord(name, letters if _has_capitals(whole) else letters.upper()))
        hints.append(within(given, low, low + len(letters)))
    layout = GenomeLayout(records)
    chain = called_exons(layout, model, placed(layout, hints))
    bounds = [*np.searchsorted(chain.exons.starts, layout.origins).tolist(), len(chain.posteriors)]
    parts = zip(sections, itertools.pairwise(bounds), layout.origins.tolist(), strict=True)
    return [(one, chain.part(slice(*rows)).moved(one.low - origin)) for one, rows, origin in parts]


def _has_capitals(letters: bytes) -> bool:
    """A sequence with none is not masked, but merely written in lower case."""
    return any(base in letters for base in b"ACGT")


def _stitched(
    left: ExonChain, right: ExonChain, middle: int, legal: set[tuple[int, int]]
) -> ExonChain:
    """At the place nearest the middle where one chain can go on as the other."""
    places = np.concatenate([[middle], left.exons.ends, right.exons.starts])
    places = places[np.abs(places - middle) <= OVERLAP // 2]
    places = places[np.argsort(np.abs(places - middle), kind="stable")]
    stops, firsts = (np.searchsorted(one.exons.ends, places, "right") for one in (left, right))
    lasts, ends = np.append(INTERGENIC, left.exons.exits), np.append(-MIN_INTRON, left.exons.ends)
    nexts, starts = np.append(right.exons.entries, INTERGENIC), np.append(right.exons.starts, 2**62)
    following, preceding = np.append(left.exons.starts, 2**62)[stops], starts[firsts]
    fits = (following >= places) & (preceding >= places) & (preceding - ends[stops] >= MIN_INTRON)
    fits &= np.array(
        [pair in legal for pair in zip(lasts[stops].tolist(), nexts[firsts].tolist(), strict=True)]
    )
    stop, first = stops[fits.argmax()], firsts[fits.argmax()]
    if not fits.any():  # the gene that is cut becomes two partial ones
        first = np.searchsorted(right.exons.starts, middle)
    parts = left.part(slice(stop)), right.part(slice(first, None))
    exons = joined(part.exons for part in parts)
    if not fits.any():
        exons.entries[stop : stop + 1] = INTERGENIC
    return ExonChain(exons, np.concatenate([part.posteriors for part in parts]))


def _assembled(name: str, chain: ExonChain) -> Iterator[Gene]:
    exons, posteriors = chain
    firsts = {0, len(posteriors), *np.flatnonzero(exons.entries == INTERGENIC).tolist()}
    for first, stop in itertools.pairwise(sorted(firsts)):
        forward = exons.signs[first] > 0
        head, tail = (first, stop - 1) if forward else (stop - 1, first)
        spans = zip(exons.starts[first:stop].tolist(), exons.ends[first:stop].tolist(), strict=True)
        yield Gene(
            name,
            "+" if forward else "-",
            tuple(spans),
            phase=-int(exons.phases[head]) % 3,
            lacks_start=not exons.kinds[head] & INITIAL,
            lacks_stop=not exons.kinds[tail] & TERMINAL,
            posteriors=tuple(posteriors[first:stop].tolist()),
        )


def _chained(
    records: Iterable[tuple[SequenceRecord, HintColumns]],
    model: EukaryoteModel,
    threads: int | None,
) -> Iterator[tuple[SequenceRecord, HintColumns, list[Gene]]]:
    legal = {(INTERGENIC, INTERGENIC), *joins(stop_codons(model.sensors.code))}
    # A model of format version 1 must give the calls that it gave in whole sequences.
    scale = 1 if model.rescoring else 4
    sections = (section for pair in records for section in _sections(*pair, scale))
    jobs = in_groups(sections, lambda one: one.end - one.start + SPACER, _BATCH)
    batches = ordered_map(lambda job: _parsed(list(job), model), jobs, threads)
    chains: list[ExonChain] = []
    for section, chain in itertools.chain.from_iterable(batches):
        chains = [_stitched(chains[0], chain, section.start, legal) if section.start else chain]
        if section.end == len(section.record.letters):
            record = section.record._replace(circular=False)
            yield record, section.hints, list(_assembled(record.name, chains[0]))


def hinted_genes(
    records: Iterable[tuple[SequenceRecord, HintColumns]],
    model: EukaryoteModel,
    threads: int | None,
) -> Iterator[tuple[SequenceRecord, list[Gene]]]:
    for record, hints, genes in _chained(records, model, threads):
        if model.rescoring:
            genes[:] = [gene for gene in genes if gene.length >= _MIN_GENE]
        if len(hints.starts):
            hosts = list(host_introns(record, hints, genes))
            genes += [
                gene
                for part in _chained(hosts, model, threads)
                for gene in nested_genes(record.name, *part)
            ]
            genes.sort(key=lambda gene: gene.start)
        yield record, genes


def eukaryote_genes(
    records: Iterable[SequenceRecord], model: EukaryoteModel, threads: int | None
) -> Iterator[tuple[SequenceRecord, list[Gene]]]:
    return hinted_genes(((record, NO_HINTS) for record in records), model, threads)
