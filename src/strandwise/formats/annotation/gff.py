"""Reading genes from GFF3 or GTF."""

import contextlib
import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from strandwise.arrays import Integers
from strandwise.data.chromosomes import Respeller
from strandwise.data.genes import Gene, Span
from strandwise.data.sequences import listed
from strandwise.formats.tables.features import FEATURES
from strandwise.messages import warn

from ..files.reading import Source
from ..tables.reader import NoRowsError, TableReader
from ..tables.table import Table
from .genepred import genepred_genes

_ATTRIBUTE = re.compile(r'([^\s=;"]+)(?:\s*=\s*([^;]*)|\s+"([^"]*)"|\s+([^;]*))')
_GENE_PARTS = "^(cds|coding_exon|stop_codon|mrna)$|(transcript|gene|gene_segment)$"
_GeneSpans = dict[tuple[str, str | None], Span]  # by sequence and locus

_PYRANGES = ["Chromosome", "Feature", "Start"]


class _GffRow(NamedTuple):
    sequence: str
    kind: str  # in lower case
    start: int
    end: int
    strand: str
    phase: str
    attributes: dict[str, str]  # keys in lower case; values still escaped
    line: int
    source: str


def _attributes(text: str) -> dict[str, str]:
    """A lone word is GFF1's group."""
    found = {key.lower(): (a or b or c).strip() for key, a, b, c in _ATTRIBUTE.findall(text)}
    return found or ({"transcript_id": text} if text.strip(".") else {})


def _tables(source: Source) -> Iterator[Table]:
    with contextlib.suppress(NoRowsError):
        yield from TableReader(source, FEATURES).parts(lambda table: table)


def feature_types(table: Table) -> pl.Series:
    """Refuses a table that is not GFF."""
    if "type" not in table:
        raise table.source.error("expected GFF3 or GTF, with nine columns")
    if [table.names[role] for role in ("chrom", "type", "start")] == _PYRANGES:
        raise table.source.error(
            "it has PyRanges's headers, whose starts may count from 0; give it as GFF"
        )
    types: pl.Series = table["type"]
    return types.str.normalize("NFKC").str.strip_suffix(".")


def feature_spans(table: Table) -> tuple[Integers, Integers]:
    starts, ends = table["start"] - 1, table["end"]
    table.refuse(starts < 0, "start", "a start from 1")
    table.refuse(ends <= starts, "end", "an end that is not before the start")
    return starts, ends


def _rows(tables: Iterable[Table], kinds: str, seen: dict[str, None]) -> Iterator[_GffRow]:
    """Those whose type matches `kinds`. `seen` gets all the types."""
    respeller = Respeller()
    respelled = functools.cache(lambda name: respeller(unquote(name)))
    for table in tables:
        table.cells["type"] = feature_types(table)
        seen.update(dict.fromkeys(table["type"].unique(maintain_order=True)))
        table = table.without(~table["type"].str.contains(f"(?i){kinds}"))
        starts, ends = feature_spans(table)
        yield from map(
            _GffRow,
            map(respelled, table["chrom"]),
            table["type"].str.to_lowercase(),
            starts.tolist(),
            ends.tolist(),
            map(".+-".__getitem__, table["strand"].tolist()),
            table.cells.get("phase", itertools.repeat(".")),
            map(_attributes, table["rest"]),
            table.lines.tolist(),
            table.cells.get("source", itertools.repeat(".")),
        )


def _is_pseudo(row: _GffRow) -> bool:
    get = row.attributes.get
    kinds = f"{row.kind} {get('gene_biotype')} {get('gene_type')} {get('biotype')}"
    return (
        "pseudogen" in kinds or get("pseudo", "").lower() == "true" or get("pseudogene") is not None
    )


def _transcripts_of(row: _GffRow) -> list[str]:
    """GFF3 names parents, GTF a transcript, and JGI a name. Rows of one ID are also one gene."""
    attributes = row.attributes
    if "parent" in attributes:
        return attributes["parent"].split(",")
    keys = ("transcript_id", "id", "cds", "gene_id", "name")
    return [next(filter(None, map(attributes.get, keys)), f"line {row.line}")]


def _with_stop_codon(exons: list[Span], codon: list[Span]) -> list[Span]:
    """GTF lists it apart from the CDS, and GFF3 may list it as well."""
    for start, end in codon:
        touching = [exon for exon in exons if exon[0] <= end and start <= exon[1]]
        ends = [start, end, *itertools.chain(*touching)]
        exons = [exon for exon in exons if exon not in touching] + [(min(ends), max(ends))]
    return sorted(exons)


def _gene(source: Source, name: str, rows: list[_GffRow], parents: dict[str, _GffRow]) -> Gene:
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


def _by_protein(name: str, rows: list[_GffRow]) -> dict[str, list[_GffRow]]:
    """NCBI hangs all the proteins of a bacterium's or a virus's gene from the gene itself."""
    # In WormBase's GFF2 a CDS row is the outline of its coding exons.
    rows = [row._replace(kind="cds") for row in rows if row.kind == "coding_exon"] or rows
    proteins: dict[str, list[_GffRow]] = {}
    for row in rows:
        proteins.setdefault(row.attributes.get("protein_id", ""), []).append(row)
    return proteins if len(proteins.keys() - {""}) > 1 else {name: rows}


def _with_isoforms_joined(genes: list[Gene], spans: _GeneSpans) -> list[Gene]:
    """Marks those that start within their gene's parts record."""
    isoforms = Counter((gene.sequence, gene.locus) for gene in genes)

    def marked(gene: Gene) -> Gene:
        start, end = spans.get(key := (gene.sequence, gene.locus), (0, 0))
        return (
            gene._replace(joined=True) if isoforms[key] > 1 and start <= gene.start < end else gene
        )

    return list(map(marked, genes))


def read_table_genes(source: Source) -> list[Gene]:
    first = list(itertools.islice(tables := _tables(source), 1))
    if first and "ends" in first[0]:
        return [gene for table in itertools.chain(first, tables) for gene in genepred_genes(table)]
    seen: dict[str, None] = {}
    parents: dict[str, _GffRow] = {}
    spans: _GeneSpans = {}
    transcripts: dict[tuple[str, str, str], list[_GffRow]] = {}
    for row in _rows(itertools.chain(first, tables), _GENE_PARTS, seen):
        if row.kind in ("cds", "stop_codon") or (
            row.kind == "coding_exon" and "cds" in row.attributes
        ):
            # Some GTFs give every gene the same transcript_id.
            gene_id = "" if "parent" in row.attributes else row.attributes.get("gene_id", "")
            for name in _transcripts_of(row):
                transcripts.setdefault((row.sequence, gene_id, name), []).append(row)
        elif "id" in row.attributes:
            parents[row.attributes["id"]] = row
        if row.kind.endswith("gene"):
            locus = row.attributes.get("id") or row.attributes.get("gene_id")
            spans[row.sequence, locus] = row.start, row.end
    # WormBase's files also hold other programs' predictions and retired models, with no genes.
    curated = {"WormBase", "curated", "Coding_transcript"}
    curated &= {rows[0].source for rows in transcripts.values()}
    genes, others = [], Counter[str]()
    for (_, _, name), rows in transcripts.items():
        if curated and rows[0].source not in curated and "parent" not in rows[0].attributes:
            others[rows[0].source] += 1
        # TAIR gives a CDS its protein as a second parent.
        elif not (name.endswith("-Protein") and len(_transcripts_of(rows[0])) > 1):
            for protein, parts in _by_protein(name, rows).items():
                if any(row.kind == "cds" for row in parts):
                    gene = _gene(source, name, parts, parents)
                    genes.append(gene._replace(name=unquote(protein)))
    if others:
        warn(f"{source.name}: left out {others.total():,} CDS of no gene, from {listed(others)}.")
    if not genes and seen.keys() - {"region"}:
        raise source.error(f"it has no CDS features, only {listed(seen)}")
    return _with_isoforms_joined(genes, spans)
