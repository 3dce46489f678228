"""Checking annotated genes against their sequence."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from strandwise.data.chromosomes import Spellings
from strandwise.data.genes import Gene, by_locus, reverse_complement
from strandwise.data.sequences import SequenceRecord, listed, no_shared_names
from strandwise.output.streams import as_text_cell

from .genetic_codes import STANDARD, translate

SHORTEST_INTRON = 20


class LeftOut(NamedTuple):
    gene: Gene
    reason: str


class Annotated(NamedTuple):
    record: SequenceRecord
    genes: list[Gene]  # the longest sound isoform of each gene, with its stop codon, in order
    others: list[Gene]  # every other transcript


def introns(gene: Gene) -> list[tuple[int, int]]:
    return [(left[1], right[0]) for left, right in itertools.pairwise(gene.exons)]


def _intron_fault(gene: Gene, letters: bytes) -> str:
    for start, end in introns(gene):
        if end - start < SHORTEST_INTRON:
            return f"an intron under {SHORTEST_INTRON} bases, as marks a frameshift"
        ends = (letters[start : start + 2] + letters[end - 2 : end]).upper().replace(b"U", b"T")
        if (ends if gene.strand == "+" else reverse_complement(ends)) not in (b"GTAG", b"GCAG"):
            return "a non-canonical intron"
    return ""


def _with_stop_codon(gene: Gene, letters: bytes) -> Gene:
    longer = gene.extended(3)
    if gene.lacks_stop or longer.start < 0 or longer.end > len(letters):
        return gene
    ending = translate(longer.bases(letters)[gene.phase :], STANDARD)[-2:]
    whole = (gene.length - gene.phase) % 3 == 0
    return longer if whole and ending.endswith("*") and ending != "**" else gene


def _fault(gene: Gene, letters: bytes) -> str:
    if gene.fault:
        return gene.fault
    if gene.end > len(letters):
        return "it runs past the end of its sequence"
    if gene.lacks_start or gene.lacks_stop or gene.phase:
        return "partial"
    bases = gene.bases(letters)
    acids = translate(bases, STANDARD)
    faults = {
        "a broken frame: its length is not a multiple of 3": len(bases) % 3,
        "a broken frame: a stop codon inside": "*" in acids[:-1],
        "no start codon": not bases.startswith(b"ATG"),
        "no stop codon": not acids.endswith("*"),
        "unknown bases": "X" in acids,
    }
    return next((why for why, found in faults.items() if found), "") or _intron_fault(gene, letters)


@dataclass
class Audit:
    """What became of an annotation's genes."""

    genes: int = 0
    isoforms: int = 0  # beyond one a gene
    stops_added: int = 0
    introns: int = 0  # of the sound genes
    left_out: list[LeftOut] = field(default_factory=list)

    def reasons(self) -> dict[str, list[str]]:
        """The names of the genes left out for each reason, the commonest first."""
        names: dict[str, list[str]] = {}
        for gene, reason in self.left_out:
            names.setdefault(reason, []).append(gene.name)
        return dict(sorted(names.items(), key=lambda entry: -len(entry[1])))

    def columns(self) -> dict[str, list[str]]:
        """The genes left out, as a table."""
        return {
            "transcript": [as_text_cell(gene.name) for gene, _ in self.left_out],
            "sequence": [as_text_cell(gene.sequence) for gene, _ in self.left_out],
            "start": [str(gene.start + 1) for gene, _ in self.left_out],
            "end": [str(gene.end) for gene, _ in self.left_out],
            "reason": [reason for _, reason in self.left_out],
        }

    def notes(self) -> list[str]:
        notes = [
            f"Left out {len(names):,} gene(s) ({reason}): {listed(names, 3)}."
            for reason, names in self.reasons().items()
        ]
        if self.stops_added:
            notes.append(f"Added the stop codon to {self.stops_added:,} gene(s) that omit it.")
        if self.isoforms:
            notes.append(
                f"Took each gene's longest sound isoform, and not {self.isoforms:,} others."
            )
        return notes

    def _on(self, record: SequenceRecord, loci: list[list[Gene]]) -> Annotated:
        genes, others, letters = [], [], record.letters
        for given in loci:
            isoforms = [_with_stop_codon(gene, letters) for gene in given]
            sound = next((i for i, gene in enumerate(isoforms) if not _fault(gene, letters)), None)
            if sound is None:
                self.left_out.append(LeftOut(given[0], _fault(isoforms[0], letters)))
            else:
                self.stops_added += isoforms[sound] != given[sound]
                genes.append(isoforms.pop(sound))
                self.isoforms += len(isoforms)
                self.introns += len(genes[-1].exons) - 1
            others += isoforms
        return Annotated(record, sorted(genes, key=lambda gene: gene.exons), others)

    def checked(
        self, records: Iterable[SequenceRecord], annotation: Sequence[Gene]
    ) -> Iterator[Annotated]:
        """Each annotated sequence. The counts are whole once all have been taken."""
        waiting: dict[str, list[list[Gene]]] = {}
        for isoforms in by_locus(annotation):
            waiting.setdefault(isoforms[0].sequence, []).append(isoforms)
            self.genes += 1
        spellings, names = Spellings(waiting), []
        for record in records:
            names.append(record.name)
            if loci := waiting.pop(spellings.find(record.name) or "", None):
                yield self._on(record, loci)
        if len(waiting) == len(spellings.names):
            raise no_shared_names("annotation", waiting, names)
        for loci in waiting.values():
            self.left_out += [LeftOut(own[0], "its sequence is not in the genome") for own in loci]
