"""Predicted genes as GFF3 (Sequence Ontology's version 1.26) or GTF 2.2."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TextIO
from urllib.parse import quote

from strandwise.data.genes import Gene, Span

_SOURCE = "strandwise"
_PLAIN_IN_NAMES = ".:^*$@!+_?-|"
_PLAIN_NAME = re.compile(f"[A-Za-z0-9{re.escape(_PLAIN_IN_NAMES)}]*")


class Extent(NamedTuple):
    name: str
    length: int
    circular: bool


@functools.lru_cache(maxsize=1)
def escaped_name(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else quote(name, _PLAIN_IN_NAMES)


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
    if not gene.partial:
        return ""
    left, right = (gene.lacks_start, gene.lacks_stop)[:: 1 if gene.strand == "+" else -1]
    marks = f";start_range=.,{gene.start + 1}" if left else ""
    marks += f";end_range={gene.end},." if right else ""
    return f";partial=true{marks}"


def _gff3_rows(gene: Gene, code: int, tagged: bool) -> str:
    """Not by `gff_row`, which takes three times as long: a metagenome has millions."""
    first, marks = f"{escaped_name(gene.sequence)}\t{_SOURCE}\t", _open_ends(gene)
    name, strand, table = gene.name, gene.strand, "" if code == 1 else f";transl_table={code}"
    if tagged:
        marks = f";locus_tag={gene.locus}{marks}"
    whole = f"{gene.start + 1}\t{gene.end}\t.\t{strand}\t."
    rows = f"{first}gene\t{whole}\tID={gene.locus}{marks}\n"
    rows += f"{first}mRNA\t{whole}\tID={name};Parent={gene.locus}{marks}\n"
    phases = gene.phases() if len(gene.exons) > 1 else [gene.phase]
    for (start, end), posterior, phase in zip(gene.exons, gene.posteriors, phases, strict=True):
        exon = f"{start + 1}\t{end}\t{posterior:.3f}\t{strand}"
        rows += f"{first}exon\t{exon}\t.\tParent={name}\n"
        # The rows of one CDS must agree in their attributes.
        rows += f"{first}CDS\t{exon}\t{phase}\tID={name}.cds;Parent={name}{table}{marks}\n"
    return rows


def write_gff3_header(stream: TextIO, sequences: Callable[[], Iterable[Extent]]) -> None:
    """The sequences are gone through twice."""
    stream.write("##gff-version 3\n")
    for name, length, _ in sequences():
        if length:
            stream.write(f"##sequence-region {escaped_name(name)} 1 {length}\n")
    for number, (name, length, circular) in enumerate(sequences(), start=1):
        if length and circular:
            attributes = f"ID=region{number};Is_circular=true"
            stream.write(gff_row(escaped_name(name), ".", "region", (0, length), attributes))


def write_gff3_genes(
    stream: TextIO, genes: Sequence[Gene], codes: Sequence[int], *, tagged: bool = False
) -> None:
    """A CDS includes its stop codon. If `tagged`, a gene's locus is its `locus_tag` too."""
    stream.writelines(map(_gff3_rows, genes, codes, itertools.repeat(tagged)))


def write_gff3(
    stream: TextIO, sequences: Sequence[Extent], genes: Sequence[Gene], code: int
) -> None:
    write_gff3_header(stream, lambda: sequences)
    write_gff3_genes(stream, genes, [code] * len(genes))


def _gtf_rows(gene: Gene, code: int | None, tagged: bool) -> Iterator[str]:
    row = functools.partial(gff_row, gene.sequence, gene.strand)
    names = f'gene_id "{gene.locus}"; transcript_id "{gene.name}";'
    if tagged:
        names += f' locus_tag "{gene.locus}";'
    if code:
        names += f' transl_table "{code}";'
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


def write_gtf(
    stream: TextIO,
    genes: Sequence[Gene],
    codes: Sequence[int] | None = None,
    *,
    tagged: bool = False,
) -> None:
    """In GTF the stop codon has a separate row, and is not in the CDS."""
    for index, gene in enumerate(genes):
        stream.writelines(_gtf_rows(gene, codes[index] if codes else None, tagged))
