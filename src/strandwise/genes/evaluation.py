"""Accuracy of predicted genes, by base, exon and gene (Burset and Guigó 1996)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from strandwise.data.chromosomes import Spellings
from strandwise.data.genes import Gene, by_locus
from strandwise.data.intervals import Intervals
from strandwise.data.sequences import no_shared_names, not_used_up


class Accuracy(NamedTuple):
    found: int  # of the reference's
    annotated: int
    right: int  # of the predictions
    predicted: int

    @property
    def sensitivity(self) -> float:
        return self.found / self.annotated if self.annotated else math.nan

    @property
    def precision(self) -> float:
        return self.right / self.predicted if self.predicted else math.nan

    @property
    def f1(self) -> float:
        both = self.sensitivity + self.precision
        return 2 * self.sensitivity * self.precision / both if both else 0.0


@dataclass(frozen=True)
class Evaluation:
    """Sensitivity is for each gene's longest isoform, and precision against any isoform."""

    base: Accuracy
    exon: Accuracy
    gene: Accuracy  # every exon right, in any isoform
    stop: Accuracy  # the strand and 3' end right, by which prokaryotes' genes are matched
    notes: list[str]

    @property
    def levels(self) -> dict[str, Accuracy]:
        return {"base": self.base, "exon": self.exon, "gene": self.gene, "stop": self.stop}

    def columns(self) -> dict[str, list[Any]]:
        names = ("sensitivity", "precision", "f1", *Accuracy._fields)
        columns = {name: [getattr(own, name) for own in self.levels.values()] for name in names}
        return {"level": list(self.levels), **columns}

    def summary(self) -> str:
        exon, gene = self.exon, self.gene
        return (
            f"Found {exon.found:,} of {exon.annotated:,} exons and {gene.found:,} of "
            f"{gene.annotated:,} genes exactly; {exon.right:,} of the {exon.predicted:,} predicted "
            "exons are right."
        )


def _stop(gene: Gene) -> tuple[str, str, int]:
    return gene.sequence, gene.strand, gene.three_prime


def _with_stop_codons(genes: Sequence[Gene], others: Sequence[Gene]) -> tuple[list[Gene], int]:
    """A gene that ends one codon before another file's does has left its stop codon out.

    If most that match do so, the rest are taken to as well.
    """
    theirs = {_stop(gene) for gene in others}
    longer = [gene if gene.lacks_stop else gene.extended(3) for gene in genes]
    level = [_stop(gene) in theirs for gene in genes]
    short = [_stop(gene) in theirs and not own for gene, own in zip(longer, level, strict=True)]
    if sum(short) > sum(level):
        short = [not (own or gene.lacks_stop) for gene, own in zip(genes, level, strict=True)]
    return [pair[taken] for *pair, taken in zip(genes, longer, short, strict=True)], sum(short)


def _exons(genes: Iterable[Gene]) -> set[tuple[str, str, int, int]]:
    return {(gene.sequence, gene.strand, *exon) for gene in genes for exon in gene.exons}


def _covered(genes: Iterable[Gene]) -> int:
    spans: dict[tuple[str, str], list[Any]] = {}
    for gene in genes:
        spans.setdefault(gene[:2], []).extend(gene.exons)
    merged = (Intervals(*np.transpose(own)).merged() for own in spans.values())
    return sum(int((ends - starts).sum()) for starts, ends, _ in merged)


def _bases(predicted: list[Gene], longest: list[Gene], isoforms: list[Gene]) -> Accuracy:
    ours, theirs = _covered(predicted), _covered(longest)
    found = ours + theirs - _covered(predicted + longest)
    return Accuracy(found, theirs, ours + _covered(isoforms) - _covered(predicted + isoforms), ours)


def _whole_genes(predicted: list[Gene], loci: list[list[Gene]], key: Any) -> Accuracy:
    ours, theirs = set(map(key, predicted)), {key(gene) for own in loci for gene in own}
    found = sum(any(key(gene) in ours for gene in isoforms) for isoforms in loci)
    return Accuracy(found, len(loci), len(ours & theirs), len(ours))


def evaluate(predictions: Iterable[Gene], reference: Iterable[Gene]) -> Evaluation:
    """Sensitivity and precision by base, exon, gene and stop codon."""
    predictions = list(not_used_up(predictions, "predictions"))
    reference = list(not_used_up(reference, "reference"))
    notes, spellings = [], Spellings(gene.sequence for gene in reference)
    spelled = {
        name: spellings.find(name) for name in dict.fromkeys(g.sequence for g in predictions)
    }
    if spelled and not any(spelled.values()):
        raise no_shared_names("reference", spellings.names, spelled)
    if elsewhere := sum(spelled[gene.sequence] is None for gene in predictions):
        notes.append(
            f"{elsewhere:,} predicted gene(s) are on sequences where the reference has none, "
            "and count as wrong."
        )
    sides = {
        "predicted": [g._replace(sequence=spelled[g.sequence] or g.sequence) for g in predictions],
        "reference": list(reference),
    }
    for side, genes in sides.items():
        sides[side] = [gene for gene in genes if gene.fault != "pseudogene"]
        if pseudogenes := len(genes) - len(sides[side]):
            notes.append(f"Left out {pseudogenes:,} {side} pseudogene(s).")
    for side, other in (("reference", "predicted"), ("predicted", "reference")):
        sides[side], count = _with_stop_codons(sides[side], sides[other])
        if count:
            notes.append(f"Added the stop codon to {count:,} {side} transcript(s) that omit it.")
    predicted, isoforms = sides.values()
    loci = by_locus(isoforms)
    longest = [own[0] for own in loci]
    ours, theirs = _exons(predicted), _exons(longest)
    return Evaluation(
        _bases(predicted, longest, isoforms),
        Accuracy(len(ours & theirs), len(theirs), len(ours & _exons(isoforms)), len(ours)),
        _whole_genes(predicted, loci, lambda gene: gene[:3]),
        _whole_genes(predicted, loci, _stop),
        notes,
    )
