"""The stretches of an annotated genome that training learns from."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Integers
from strandwise.data.genes import Gene
from strandwise.data.intervals import Intervals
from strandwise.data.sequences import SequenceRecord

from ...chains import rows_of
from ...strands import GenomeLayout, Strand
from ...structures import Annotated, LeftOut
from ..grammar import INITIAL, TERMINAL

FLANK = 20_000  # beyond it, a stretch without annotation may as well hold unknown genes
_SIZE, _MAX_GENES = 1_000_000, 20
_CUTS_PER_GENE, _NEAR = (0, 0.1, 0.2, 0.5), 300
_MIN_REGIONS = 20  # of a sequence with so many genes, so that training can hold some out


def without_overlaps(annotated: Annotated) -> tuple[Annotated, list[LeftOut]]:
    """A parse has one gene at a place: of two, the one with more exons."""
    kept: list[Gene] = []
    dropped = []
    for gene in annotated.genes:
        if kept and gene.start < kept[-1].end:
            gene, loser = sorted((kept.pop(), gene), key=lambda one: -len(one.exons))
            dropped.append(loser)
        kept.append(gene)
    left_out = [LeftOut(gene, "it overlaps another gene") for gene in dropped]
    return annotated._replace(genes=kept, others=annotated.others + dropped), left_out


def regions_of(annotated: Annotated, max_gap: int = 2 * FLANK) -> Iterator[Annotated]:
    """Runs of neighbouring genes, with their flanks. A gap under `max_gap` holds no gene."""
    record, genes, others = annotated
    spans = np.array([(gene.start, gene.end) for gene in others], np.int64).reshape(-1, 2)
    first, low, max_genes = 0, 0, min(len(genes) // _MIN_REGIONS, _MAX_GENES)
    before = FLANK
    for stop, gene in enumerate(genes, start=1):
        following = genes[stop].start if stop < len(genes) else None
        room = stop - first < max_genes and gene.end - genes[first].start < _SIZE
        after = max_gap if following and following - gene.end < max_gap else 0
        if after and room:
            continue
        after = max(after, FLANK)
        middle = (gene.end + following) // 2 if following else len(record.letters)
        start, end = max(low, genes[first].start - before), min(middle, gene.end + after)
        near = np.flatnonzero((spans[:, 0] < end) & (spans[:, 1] > start))
        yield Annotated(
            SequenceRecord(f"{record.name}:{start}", record.letters[start:end]),
            [one.moved(-start) for one in genes[first:stop]],
            [others[index].moved(-start) for index in near],
        )
        first, low, before = stop, middle, after


def fragments(region: Annotated, rng: np.random.Generator) -> Iterator[Annotated]:
    """As a draft assembly has it. Some cuts fall anywhere, and the rest between genes."""
    (name, letters, _), genes, others = region
    count = rng.poisson(rng.choice(_CUTS_PER_GENE) * len(genes))
    cuts = rng.integers(len(letters), size=count).tolist()
    # Where exons are sparse, too few of those fall near one to learn from.
    exons = rng.permutation([exon for gene in genes for exon in gene.exons])[:count]
    cuts += np.clip(
        rng.integers(exons[:, 0] - _NEAR, exons[:, 1] + _NEAR), 0, len(letters)
    ).tolist()
    for left, right in itertools.pairwise(genes):
        if rng.random() < count / len(genes) / 3:
            cuts.append(int(rng.integers(left.end, right.start + 1)))
    for start, end in itertools.pairwise(sorted({0, *cuts, len(letters)})):
        near = (
            [one.moved(-start) for one in group if one.start < end and one.end > start]
            for group in (genes, others)
        )
        yield Annotated(SequenceRecord(f"{name}+{start}", letters[start:end]), *near)


class KnownExons(NamedTuple):
    starts: Integers
    ends: Integers
    signs: Integers
    kinds: Integers
    phases: Integers  # bases of the first codon that lie in the exon before
    intron_ends: Integers  # the far end of the intron after it, or its 3' end

    def on(self, strand: Strand) -> "KnownExons":
        """Those of a strand, in its coordinates."""
        exons = rows_of(self, self.signs == strand.sign)
        starts, ends = strand.spans_from_layout(exons.starts, exons.ends)
        intron_ends = strand.from_layout(exons.intron_ends)
        return exons._replace(starts=starts, ends=ends, intron_ends=intron_ends)


def _known_exons(layout: GenomeLayout, genes: Sequence[Sequence[Gene]]) -> KnownExons:
    rows = []
    for origin, length, group in zip(layout.origins.tolist(), layout.lengths, genes, strict=True):
        for gene in group:
            sign = 1 if gene.strand == "+" else -1
            exons, phases = gene.exons[::sign], gene.phases()[::sign]
            following = [exon[sign < 0] for exon in exons[1:]] + [gene.three_prime]
            for index, (start, end) in enumerate(exons):
                if start >= length or end <= 0:
                    continue
                head, tail = (max(-start, 0), max(end - length, 0))[::sign]  # bases cut off
                kind = INITIAL * (index == 0 and not (head or gene.lacks_start))
                kind += TERMINAL * (index == len(exons) - 1 and not (tail or gene.lacks_stop))
                span = origin + max(start, 0), origin + min(end, length)
                phase = (head - phases[index]) % 3
                rows.append((*span, sign, kind, phase, origin + following[index]))
    return KnownExons(*np.array(rows, np.int64).reshape(-1, 6).T)


class RegionBatch:
    """Regions that are scanned together, and that make one step of training."""

    def __init__(self, regions: Sequence[Annotated]) -> None:
        self.regions = regions
        self.layout = GenomeLayout([region.record for region in regions])
        self.exons = _known_exons(self.layout, [region.genes for region in regions])
        self.others = _known_exons(self.layout, [region.others for region in regions])
        self.coding = Intervals.joined([Intervals(*self.exons[:2]), Intervals(*self.others[:2])])

    def strands(self) -> Iterator[Strand]:
        return self.layout.strands(len(self.layout.letters), 0)
