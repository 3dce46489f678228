"""Checking annotated genes against their sequence."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from strandwise.data.chromosomes import Spellings
from strandwise.data.genes import Gene, by_locus, reverse_complement
from strandwise.data.sequences import SequenceRecord, listed, no_shared_names
from strandwise.errors import InputError
from strandwise.messages import note, warn

from .genetic_codes import STANDARD, translate

MIN_INTRON = 20
_NO_SEQUENCE = "its sequence is not in the genome"


class LeftOut(NamedTuple):
    gene: Gene
    reason: str


class Annotated(NamedTuple):
    record: SequenceRecord
    genes: list[Gene]  # the longest intact isoform of each gene, with its stop codon, in order
    others: list[Gene]  # every other transcript


def introns(gene: Gene) -> list[tuple[int, int]]:
    return [(left[1], right[0]) for left, right in itertools.pairwise(gene.exons)]


def _intron_fault(gene: Gene, letters: bytes) -> str:
    for start, end in introns(gene):
        if end - start < MIN_INTRON:
            return f"an intron under {MIN_INTRON} bases, as marks a frameshift"
        ends = (letters[start : start + 2] + letters[end - 2 : end]).upper().replace(b"U", b"T")
        if (ends if gene.strand == "+" else reverse_complement(ends)) not in (b"GTAG", b"GCAG"):
            return "a non-canonical intron"
    return ""


def _with_stop_codon(gene: Gene, letters: bytes, code: int) -> Gene:
    longer = gene.extended(3)
    if gene.lacks_stop or longer.start < 0 or longer.end > len(letters):
        return gene
    ending = translate(longer.bases(letters)[gene.phase :], code)[-2:]
    whole = (gene.length - gene.phase) % 3 == 0
    return longer if whole and ending.endswith("*") and ending != "**" else gene


def _fault(gene: Gene, letters: bytes, code: int) -> str:
    if gene.fault:
        return gene.fault
    if gene.end > len(letters):
        return "it runs past the end of its sequence"
    if gene.partial or gene.phase:
        return "partial"
    bases = gene.bases(letters)
    acids = translate(bases, code)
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
    introns: int = 0  # of the intact genes
    left_out: list[LeftOut] = field(default_factory=list, repr=False)

    def reasons(self) -> dict[str, list[str]]:
        """The names of the genes left out for each reason, the most frequent first."""
        names: dict[str, list[str]] = {}
        for gene, reason in self.left_out:
            names.setdefault(reason, []).append(gene.name)
        return dict(sorted(names.items(), key=lambda entry: -len(entry[1])))

    def too_few(self, message: str) -> InputError:
        reasons = ", ".join(f"{len(names):,} ({why})" for why, names in self.reasons().items())
        return InputError(f"{message}; genes left out: {reasons or 'none'}")

    def announce(self, prefix: str = "") -> None:
        for reason, names in self.reasons().items():
            say = warn if reason == _NO_SEQUENCE else note
            say(f"{prefix}Left out {len(names):,} gene(s) ({reason}): {listed(names, 3)}.")
        if self.stops_added:
            note(f"{prefix}Added the stop codon to {self.stops_added:,} gene(s) that omit it.")
        if others := self.isoforms:
            note(f"{prefix}Took each gene's longest intact isoform, and not {others:,} others.")

    def _on(self, record: SequenceRecord, loci: list[list[Gene]], code: int) -> Annotated:
        genes, others, letters = [], [], record.letters
        for given in loci:
            isoforms = [_with_stop_codon(gene, letters, code) for gene in given]
            intact = next(
                (i for i, gene in enumerate(isoforms) if not _fault(gene, letters, code)), None
            )
            if intact is None:
                self.left_out.append(LeftOut(given[0], _fault(isoforms[0], letters, code)))
            else:
                self.stops_added += isoforms[intact] != given[intact]
                genes.append(isoforms.pop(intact))
                self.isoforms += len(isoforms)
                self.introns += len(genes[-1].exons) - 1
            others += isoforms
        return Annotated(record, sorted(genes, key=lambda gene: gene.exons), others)

    def checked(
        self, records: Iterable[SequenceRecord], annotation: Sequence[Gene], code: int = STANDARD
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
                yield self._on(record, loci, code)
        if len(waiting) == len(spellings.names):
            raise no_shared_names("annotation", waiting, names)
        for loci in waiting.values():
            self.left_out += [LeftOut(isoforms[0], _NO_SEQUENCE) for isoforms in loci]
