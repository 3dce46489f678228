"""Reading genes and alignments from GFF3 or GTF."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from strandwise.data.genes import Gene, Hint, Span
from strandwise.data.sequences import listed

from ..files.reading import Source
from ..tables.reader import NoRowsError, TableReader
from ..tables.table import Table

_NOT_GFF = "expected GFF3 or GTF, with nine columns, or GenBank"
_ATTRIBUTE = re.compile(r'([^\s=;"]+)(?:\s*=\s*([^;]*)|\s+"([^"]*)"|\s+([^;]*))')
_HINT_KINDS = {
    **dict.fromkeys(["cds", "exon", "match_part", "cdna_match", "est_match"], "exon"),
    **dict.fromkeys(["protein_match", "nucleotide_to_protein_match"], "exon"),
    **dict.fromkeys(["cdspart", "exonpart"], "part"),
    "intron": "intron",
}


class _Row(NamedTuple):
    sequence: str
    kind: str  # in lower case
    start: int
    end: int
    strand: str
    phase: str
    attributes: dict[str, str]  # keys in lower case; values still escaped
    line: int


def _attributes(text: str) -> dict[str, str]:
    return {key.lower(): "".join(values).strip() for key, *values in _ATTRIBUTE.findall(text)}


def _rows_of(table: Table, kinds: str, seen: dict[str, None]) -> list[_Row]:
    seen.update(dict.fromkeys(table.columns[2].unique(maintain_order=True)))
    table = table.without(~table.columns[2].str.contains(f"(?i){kinds}"))
    starts, ends = table.coordinates(3, 1) - 1, table.coordinates(4)
    table.refuse(pl.Series(ends <= starts), 4, "an end that is not before the start")
    table.refuse(~table.columns[6].is_in(["+", "-", ".", "?"]), 6, "a strand (+, - or .)")
    return list(
        map(
            _Row,
            map(unquote, table.columns[0]),
            table.columns[2].str.to_lowercase(),
            starts.tolist(),
            ends.tolist(),
            table.columns[6],
            table.columns[7],
            map(_attributes, table.columns[8]),
            table.lines.tolist(),
        )
    )


def _rows(source: Source, kinds: str, seen: dict[str, None]) -> Iterator[_Row]:
    """Those whose type matches `kinds`. `seen` gets all the types."""
    try:
        reader = TableReader(source, leading=9, stop_at="##FASTA")
    except NoRowsError:
        return iter(())
    if reader.width < 9:
        raise source.error(_NOT_GFF, reader.first_line)
    parts = reader.parts(range(9), lambda table: _rows_of(table, kinds, seen), 1)
    return itertools.chain.from_iterable(parts)


def _is_pseudo(row: _Row) -> bool:
    types = (row.attributes.get(key, "") for key in ("gene_biotype", "gene_type", "biotype"))
    return (
        any("pseudogen" in kind for kind in (row.kind, *types))
        or row.attributes.get("pseudo", "").lower() == "true"
        or "pseudogene" in row.attributes
    )


def _transcripts_of(row: _Row) -> list[str]:
    """GFF3 names parents, and GTF a transcript. Rows of one ID are also one gene."""
    attributes = row.attributes
    if "parent" in attributes:
        return attributes["parent"].split(",")
    return [attributes.get("transcript_id") or attributes.get("id") or f"line {row.line}"]


def _with_stop_codon(exons: list[Span], codon: list[Span]) -> list[Span]:
    """GTF lists it apart from the CDS, and GFF3 may list it as well."""
    for start, end in codon:
        touching = [exon for exon in exons if exon[0] <= end and start <= exon[1]]
        ends = [start, end, *itertools.chain(*touching)]
        exons = [exon for exon in exons if exon not in touching] + [(min(ends), max(ends))]
    return sorted(exons)


def _gene(source: Source, name: str, rows: list[_Row], parents: dict[str, _Row]) -> Gene:
    coding = sorted(row[2:4] + row[5:6] for row in rows if row.kind == "cds")
    first = rows[0]
    if first.strand not in "+-":
        raise source.error("a CDS needs a strand, + or -", first.line)
    exons = list(dict.fromkeys(part[:2] for part in coding))
    exons = _with_stop_codon(exons, [row[2:4] for row in rows if row.kind == "stop_codon"])
    transcript = parents.get(name, first)
    locus = first.attributes.get("gene_id") if "parent" not in first.attributes else None
    locus = locus or transcript.attributes.get("parent", name).split(",")[0]
    fault = ""
    if any(map(_is_pseudo, (first, transcript, parents.get(locus, first)))):
        fault = "pseudogene"
    elif len({row.strand for row in rows}) > 1:
        fault = "trans-spliced"
    # NCBI's marks of an open end.
    open_ends = [any(key in row.attributes for row in rows) for key in ("start_range", "end_range")]
    forward = first.strand == "+"
    phase = coding[0 if forward else -1][2]
    return Gene(
        first.sequence,
        first.strand,
        tuple(exons),
        unquote(name),
        unquote(locus),
        int(phase) if phase in ("1", "2") else 0,
        lacks_start=open_ends[not forward],
        lacks_stop=open_ends[forward],
        fault=fault,
    )


def read_gff_genes(source: Source) -> list[Gene]:
    seen: dict[str, None] = {}
    parents: dict[str, _Row] = {}
    transcripts: dict[tuple[str, str], list[_Row]] = {}
    for row in _rows(source, "^(cds|stop_codon|mrna|gene|pseudogene)$|transcript$", seen):
        if row.kind in ("cds", "stop_codon"):
            for name in _transcripts_of(row):
                transcripts.setdefault((row.sequence, name), []).append(row)
        elif "id" in row.attributes:
            parents[row.attributes["id"]] = row
    genes = [
        _gene(source, name, rows, parents)
        for (_, name), rows in transcripts.items()
        if any(row.kind == "cds" for row in rows)
    ]
    if not genes and seen.keys() - {"region"}:
        raise source.error(f"it has no CDS features, only {listed(seen)}")
    return genes


def read_gff_hints(source: Source) -> list[Hint]:
    """Aligned stretches, and the introns between those of one alignment."""
    seen: dict[str, None] = {}
    alignments: dict[tuple[str, str, str], list[_Row]] = {}
    for row in _rows(source, f"^({'|'.join(_HINT_KINDS)})$", seen):
        strand = row.strand.replace("?", ".")
        alignments.setdefault((row.sequence, strand, _transcripts_of(row)[0]), []).append(row)
    # A match with parts is their outline, and an alignment's CDS says more than its exons.
    outlines = {row.attributes.get("parent") for rows in alignments.values() for row in rows}
    hints = []
    for (sequence, strand, _), rows in alignments.items():
        coding = [row for row in rows if row.kind == "cds"]
        spans = []
        for row in coding or rows:
            if row.attributes.get("id", "") not in outlines:
                hints.append(Hint(sequence, strand, row.start, row.end, _HINT_KINDS[row.kind]))
                spans += [row[2:4]] if hints[-1].kind == "exon" else []
        hints += [
            Hint(sequence, strand, left[1], right[0], "intron")
            for left, right in itertools.pairwise(sorted(spans))
            if left[1] < right[0]
        ]
    if not hints and seen:  # an aligner that found nothing writes no rows
        raise source.error(f"it has no CDS, exon, match or intron features, only {listed(seen)}")
    return hints
