"""What the gene finders return."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TextIO

from strandwise.data.genes import Gene
from strandwise.data.sequences import SequenceRecord
from strandwise.errors import InputError
from strandwise.formats.annotation.writing import (
    Extent,
    write_gff3_genes,
    write_gff3_header,
    write_gtf,
)
from strandwise.formats.files.reading import PathLike
from strandwise.formats.sequences.fasta import write_fasta
from strandwise.output.streams import open_output
from strandwise.results.base import Result, frame_of

from ..genetic_codes import protein
from ..stored import GeneModel

if TYPE_CHECKING:
    from strandwise.results.types import Axes, DataFrame, Figure, Page

_PLACE = {"chrom": str, "start": int, "end": int, "name": str, "strand": str}


class GenePart(NamedTuple):
    """Genes, with each one's bases and translation table."""

    genes: list[Gene]
    coding: list[bytes]
    codes: list[int]


def check_locus_tag(prefix: str | None) -> None:
    """By the rule of NCBI, ENA and DDBJ."""
    if prefix is not None and not re.fullmatch("[A-Za-z][A-Za-z0-9]{2,11}", prefix):
        raise InputError(
            f"`locus_tag` must be 3 to 12 letters and digits that start with a letter, "
            f"not {prefix[:40]!r}; the underscore and the number are added"
        )


def _header(gene: Gene, code: int | None) -> str:
    marks = (" partial" if gene.partial else "") + (f" transl_table={code}" if code else "")
    return f"{gene.name} {gene.sequence}:{gene.start + 1}-{gene.end}({gene.strand}){marks}"


@dataclass
class Predictions(Result):
    """Predicted genes.

    Attributes:
        code: NCBI's translation table.
        sequences: The name and length of each, and whether it is circular.
        genes: By sequence and position.
        coding: Each gene's bases.
        locus_tag: The prefix of the genes' names, if one was given.
        model: The model that was used.
    """

    analysis = "genes eukaryote"
    code: int
    sequences: list[Extent] = field(default_factory=list)
    genes: list[Gene] = field(default_factory=list)
    coding: list[bytes] = field(default_factory=list)
    _: KW_ONLY
    locus_tag: str | None = None
    model: GeneModel | None = None

    def add(self, record: SequenceRecord, genes: list[Gene]) -> None:
        """Add a sequence and its genes, which are numbered across all sequences."""
        self.sequences.append(Extent(record.name, len(record.letters), record.circular))
        for number, gene in enumerate(genes, start=len(self.genes) + 1):
            name, locus = self._names(number)
            self.genes.append(gene._replace(name=name, locus=locus))
            self.coding.append(gene.bases(record.letters))

    def _names(self, number: int) -> tuple[str, str]:
        locus = f"{self.locus_tag}_{number:05}" if self.locus_tag else f"g{number}"
        return f"{locus}.t1", locus

    # A result that is too large for memory has its own ways of these four.
    def _parts(self) -> Iterator[GenePart]:
        yield GenePart(self.genes, self.coding, [self.code] * len(self.genes))

    def _extents(self) -> Iterator[Extent]:
        return iter(self.sequences)

    def _shown(self) -> tuple[list[Extent], GenePart]:
        return self.sequences, next(self._parts())

    def _totals(self) -> tuple[int, ...]:
        partial = sum(gene.partial for gene in self.genes)
        length = sum(sequence.length for sequence in self.sequences)
        return len(self.genes), partial, length, len(self.sequences)

    def _rows(self) -> Iterator[tuple[Gene, bytes, int]]:
        return (row for part in self._parts() for row in zip(*part, strict=True))

    @property
    def meta(self) -> bool:
        """Whether each sequence was given its own model and genetic code."""
        return False

    @property
    def proteins(self) -> list[str]:
        """Each gene's translation."""
        return [protein(*row) for row in self._rows()]

    @property
    def summary(self) -> str:
        text = "Found {:,} gene(s), {:,} of them partial, in {:,} bases of {:,} sequence(s)."
        return text.format(*self._totals())

    def all_notes(self) -> list[str]:
        """The warnings, then the notes."""
        return self.warnings + self.notes

    def to_frame(self) -> "DataFrame":
        """A row for each gene, 0-based and half-open, with its lowest posterior and its code."""
        return self._frame(self._parts())

    def _frame(self, parts: Iterable[GenePart]) -> "DataFrame":
        rows = [
            (
                g.sequence,
                g.start,
                g.end,
                g.name,
                g.strand,
                g.length,
                g.partial,
                min(g.posteriors),
                code,
            )
            for part in parts
            for g, code in zip(part.genes, part.codes, strict=True)
        ]
        schema = _PLACE | {"coding_bases": int, "partial": bool, "posterior": float, "code": int}
        return frame_of(rows, schema=schema, orient="row")

    def exon_frame(self) -> "DataFrame":
        """A row for each coding exon, 0-based and half-open."""
        rows = [
            (gene.sequence, *exon, gene.name, gene.strand, *facts)
            for gene in self.genes
            for exon, *facts in zip(gene.exons, gene.phases(), gene.posteriors, strict=True)
        ]
        return frame_of(rows, schema=_PLACE | {"phase": int, "posterior": float}, orient="row")

    def plot_genes(self, ax: "Axes | None" = None) -> "Figure":
        """Tracks of the first genes."""
        from .. import plots

        sequences, part = self._shown()
        return plots.plot_genes(sequences, part.genes, ax)

    def plot_density(self, ax: "Axes | None" = None) -> "Figure":
        """Genes along the longest sequence, by strand."""
        from .. import plots

        sequences, part = self._shown()
        return plots.plot_density(sequences, part.genes, ax)

    def plot_lengths(self, ax: "Axes | None" = None) -> "Figure":
        """Histograms of exon and intron lengths, and of posteriors."""
        from .. import plots

        return plots.plot_lengths(self._shown()[1].genes, ax)

    plot = plot_genes

    def write_gff3(self, stream: TextIO) -> None:
        """A CDS includes its stop codon."""
        write_gff3_header(stream, self._extents)
        for genes, _, codes in self._parts():
            write_gff3_genes(stream, genes, codes, tagged=bool(self.locus_tag))

    def write_gtf(self, stream: TextIO) -> None:
        """The stop codon has a separate row."""
        for genes, _, codes in self._parts():
            write_gtf(stream, genes, codes if self.meta else None, tagged=bool(self.locus_tag))

    def write_proteins(self, stream: TextIO) -> None:
        """As FASTA."""
        for gene, bases, code in self._rows():
            write_fasta(
                stream, _header(gene, code if self.meta else None), protein(gene, bases, code)
            )

    def write_cds(self, stream: TextIO) -> None:
        """From the first whole codon, so that each translates in its first frame."""
        for gene, bases, code in self._rows():
            write_fasta(
                stream, _header(gene, code if self.meta else None), bases[gene.phase :].decode()
            )

    def save(
        self,
        path: PathLike,
        *,
        report: PathLike | None = None,
        gtf: PathLike | None = None,
        proteins: PathLike | None = None,
        cds: PathLike | None = None,
        save_model: PathLike | None = None,
    ) -> None:
        """Write GFF3, and whichever are named of the report, GTF, FASTA files and model."""
        writers = self.write_gff3, self.write_gtf, self.write_proteins, self.write_cds
        with self._staged(save_model, path, gtf, proteins, cds, report=report) as (model, *drafts):
            if model:
                if self.model is None:
                    raise InputError("these genes have no one model for `save_model` to write")
                self.model.save(model)
            for draft, write in zip(drafts, writers, strict=True):
                if draft:
                    with open_output(draft) as stream:
                        write(stream)

    def _page(self) -> "Page":
        from ..report import eukaryote_page

        self_trained = bool(self.model and self.model.trained_on.get("self_trained"))
        return eukaryote_page(self.sequences, self.genes, self_trained)
