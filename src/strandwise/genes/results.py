"""What a gene finder returns."""

from dataclasses import dataclass, field
from typing import TextIO

from strandwise.data.genes import Gene
from strandwise.data.sequences import SequenceRecord, listed
from strandwise.formats.annotation.writing import Extent, write_gff3, write_gtf
from strandwise.formats.sequences.fasta import write_fasta

from .genetic_codes import protein


@dataclass
class Predictions:
    """The genes found, and their writers."""

    code: int  # NCBI's translation table
    sequences: list[Extent] = field(default_factory=list)
    genes: list[Gene] = field(default_factory=list)  # by sequence and position
    coding: list[bytes] = field(default_factory=list)  # each gene's bases
    notes: list[str] = field(default_factory=list)

    def add(self, record: SequenceRecord, genes: list[Gene]) -> None:
        """Genes are numbered across all sequences."""
        self.sequences.append(Extent(record.name, len(record.letters), record.circular))
        for number, gene in enumerate(genes, start=len(self.genes) + 1):
            self.genes.append(gene._replace(name=f"g{number}.t1", locus=f"g{number}"))
            self.coding.append(gene.bases(record.letters))

    @property
    def proteins(self) -> list[str]:
        return [protein(*pair, self.code) for pair in zip(self.genes, self.coding, strict=True)]

    def summary(self) -> str:
        partial = sum(gene.lacks_start or gene.lacks_stop for gene in self.genes)
        length = sum(sequence.length for sequence in self.sequences)
        return (
            f"Found {len(self.genes):,} gene(s), {partial:,} of them partial, in {length:,} bases "
            f"of {len(self.sequences):,} sequence(s)."
        )

    def all_notes(self) -> list[str]:
        empty = [sequence.name for sequence in self.sequences if sequence.length == 0]
        return self.notes + [f"{len(empty):,} sequence(s) are empty: {listed(empty)}."] * bool(
            empty
        )

    def write_gff3(self, stream: TextIO) -> None:
        write_gff3(stream, self.sequences, self.genes, self.code)

    def write_gtf(self, stream: TextIO) -> None:
        write_gtf(stream, self.genes)

    def write_proteins(self, stream: TextIO) -> None:
        for gene, acids in zip(self.genes, self.proteins, strict=True):
            write_fasta(stream, _header(gene), acids)

    def write_cds(self, stream: TextIO) -> None:
        """From the first whole codon, so that each translates in its first frame."""
        for gene, bases in zip(self.genes, self.coding, strict=True):
            write_fasta(stream, _header(gene), bases[gene.phase :].decode())


def _header(gene: Gene) -> str:
    partial = " partial" * (gene.lacks_start or gene.lacks_stop)
    return f"{gene.name} {gene.sequence}:{gene.start + 1}-{gene.end}({gene.strand}){partial}"
