"""Predicted genes as GFF3 (Sequence Ontology's version 1.26) or GTF 2.2."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TextIO
from urllib.parse import quote

from strandwise.data.genes import Gene, Span

_SOURCE = "strandwise"
_PLAIN_IN_NAMES = ".:^*$@!+_?-|"


class Extent(NamedTuple):
    name: str
    length: int
    circular: bool


@functools.lru_cache(maxsize=1)
def escaped_name(name: str) -> str:
    return quote(name, _PLAIN_IN_NAMES)


def gff_row(
    sequence: str,
    strand: str,
    kind: str,
    span: Span,
    attributes: str,
    score: str = ".",
    phase: int | str = ".",
) -> str:
    cells = sequence, _SOURCE, kind, span[0] + 1, span[1], score, strand, phase, attributes
    return "\t".join(map(str, cells)) + "\n"


def _open_ends(gene: Gene) -> str:
    """As NCBI marks a partial feature."""
    left, right = (gene.lacks_start, gene.lacks_stop)[:: 1 if gene.strand == "+" else -1]
    marks = f";start_range=.,{gene.start + 1}" if left else ""
    marks += f";end_range={gene.end},." if right else ""
    return marks and f";partial=true{marks}"


def _gff3_rows(gene: Gene, code: int, tagged: bool) -> Iterator[str]:
    row = functools.partial(gff_row, escaped_name(gene.sequence), gene.strand)
    whole = gene.start, gene.end
    marks, table = _open_ends(gene), "" if code == 1 else f";transl_table={code}"
    if tagged:
        marks = f";locus_tag={gene.locus}{marks}"
    yield row("gene", whole, f"ID={gene.locus}{marks}")
    yield row("mRNA", whole, f"ID={gene.name};Parent={gene.locus}{marks}")
    for exon, posterior, phase in zip(gene.exons, gene.posteriors, gene.phases(), strict=True):
        yield row("exon", exon, f"Parent={gene.name}", f"{posterior:.3f}")
        # The rows of one CDS must agree in their attributes.
        attributes = f"ID={gene.name}.cds;Parent={gene.name}{table}{marks}"
        yield row("CDS", exon, attributes, f"{posterior:.3f}", phase)


def write_gff3(
    stream: TextIO,
    sequences: Sequence[Extent],
    genes: Sequence[Gene],
    code: int,
    *,
    tagged: bool = False,
) -> None:
    """A CDS includes its stop codon. If `tagged`, a gene's locus is its `locus_tag` too."""
    stream.write("##gff-version 3\n")
    for name, length, _ in sequences:
        if length:
            stream.write(f"##sequence-region {escaped_name(name)} 1 {length}\n")
    for number, (name, length, circular) in enumerate(sequences, start=1):
        if length and circular:
            attributes = f"ID=region{number};Is_circular=true"
            stream.write(gff_row(escaped_name(name), ".", "region", (0, length), attributes))
    for gene in genes:
        stream.writelines(_gff3_rows(gene, code, tagged))


def _gtf_rows(gene: Gene, tagged: bool) -> Iterator[str]:
    row = functools.partial(gff_row, gene.sequence, gene.strand)
    names = f'gene_id "{gene.locus}"; transcript_id "{gene.name}";'
    if tagged:
        names += f' locus_tag "{gene.locus}";'
    left, right = (gene.start, gene.start + 3), (gene.end - 3, gene.end)
    first, last = (left, right) if gene.strand == "+" else (right, left)
    coding = gene if gene.lacks_stop else gene.extended(-3)
    yield row("transcript", (gene.start, gene.end), names)
    for exon, cds, posterior, phase in zip(
        gene.exons, coding.exons, gene.posteriors, gene.phases(), strict=True
    ):
        yield row("exon", exon, names, f"{posterior:.3f}")
        if cds[0] < cds[1]:
            yield row("CDS", cds, names, f"{posterior:.3f}", phase)
    if not gene.lacks_start:
        yield row("start_codon", first, names, ".", 0)
    if not gene.lacks_stop:
        yield row("stop_codon", last, names, ".", 0)


def write_gtf(stream: TextIO, genes: Sequence[Gene], *, tagged: bool = False) -> None:
    """In GTF the stop codon has a separate row, and is not in the CDS."""
    for gene in genes:
        stream.writelines(_gtf_rows(gene, tagged))
