"""Hints in GFF3 or GTF: those of AUGUSTUS, BRAKER and ProtHint, and the rows of alignments."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

import polars as pl

from strandwise.data.evidence import SITE_WIDTHS, HintColumns, HintKind
from strandwise.messages import note

from ...tables.features import FEATURES
from ...tables.reader import TableReader
from ...tables.table import Column, Table
from ..gff import feature_spans, feature_types
from .chains import chain_hints, left_out

HINT_ROWS = replace(
    FEATURES,
    what="GFF3 or GTF with nine columns, STAR's SJ.out.tab, BAM, CRAM, or SAM with its header",
    columns={**FEATURES.columns, "score": Column("score")},
    required="chrom type start end strand rest",
    layouts=["chrom source type start end score strand phase rest ..."],
)
# In lower case. AUGUSTUS's are those of getFeatureType in its hints.cc.
_TYPES = {
    HintKind.INTRON: "intron",
    HintKind.EXON: "exon match_part cdna_match est_match expressed_sequence_match",
    HintKind.EXON_PART: "exonpart ep",
    HintKind.CDS: "cds protein_match nucleotide_to_protein_match",
    HintKind.CDS_PART: "cdspart cp",
    HintKind.START: "start start_codon",
    HintKind.STOP: "stop stop_codon",
    HintKind.DONOR: "dss",
    HintKind.ACCEPTOR: "ass",
    HintKind.NONEXON: "nonexonpart nep intronpart ip irpart repeat_region dispersed_repeat",
}
_KINDS = {name: int(kind) for kind, names in _TYPES.items() for name in names.split()}
_OUTLINES = "^(gene|mrna|transcript|match)$"
_NOT_PREDICTED = "utr|^(up|tss|tts|genicpart|nonirpart|transcription_(start|end)_site)$"
_PROTEIN_SOURCES = "(?i)prothint|miniprot|protein"
_REPEAT_SOURCES = "(?i)^repeat(masker|runner)"  # whose matches MAKER lists with those of genes
_COUNTING_SOURCES = "(?i)prothint|^(star|tophat2?)$"  # their scores are counts, for GeneMark
_COLUMNS = ["chrom", *HintColumns._fields]

_rest, _type, _kind = pl.col("rest"), pl.col("type"), pl.col("kinds")


def _attribute(keys: str) -> pl.Expr:
    """The value of `key=value` or of `key "value"`, or null."""
    pattern = rf'(?i)(?:(?:^|[;\s])(?:{keys})\s*=|(?:^|;)\s*(?:{keys})\s)\s*"?([^;"]+)'
    return _rest.str.extract(pattern).str.strip_chars_end()


def _frame(table: Table) -> pl.DataFrame:
    table.cells["type"] = feature_types(table)
    starts, ends = feature_spans(table)
    absent = pl.repeat(".", len(table), eager=True)
    frame = pl.DataFrame(
        {
            "chrom": table["chrom"],
            "starts": starts,
            "ends": ends,
            "signs": table["strand"].astype("int8"),
            "written": table["type"],
            **{role: table.cells.get(role, absent) for role in ("source", "score", "rest")},
        }
    ).with_columns(type=pl.col("written").str.to_lowercase(), src=_attribute("src|source"))
    multiplicity = _attribute("mult").str.extract(r"^(\S+)")
    counts = pl.col("source").str.contains(_COUNTING_SOURCES) & pl.col("src").is_null()
    score = pl.when(counts & (pl.col("score") != ".")).then("score")
    kinds = _type.replace_strict(_KINDS, default=None, return_dtype=pl.Int8)
    repeat = pl.col("source").str.contains(_REPEAT_SOURCES) & (_type != "match")
    frame = frame.with_columns(
        kinds=pl.when(repeat).then(int(HintKind.NONEXON)).otherwise(kinds).cast(pl.Int8),
        support=pl.coalesce(multiplicity, score, pl.lit("1")).cast(pl.Float64, strict=False),
    )
    wrong = ~frame["support"].is_between(0, 2**53).fill_null(False)
    for row in wrong.arg_true()[:1]:
        raise table.error("expected a number from 0 as its multiplicity (mult= or the score)", row)
    return frame


def _of_known_types(frame: pl.DataFrame, unused: Counter[str]) -> pl.DataFrame:
    others = _kind.is_null() & ~_type.str.contains(_OUTLINES)
    types = frame.filter(others).group_by("written", maintain_order=True)
    for name, count, known in types.agg(pl.len(), _type.str.contains(_NOT_PREDICTED).any()).rows():
        unused[f"row(s) of the {'unused' if known else 'unknown'} type {name[:40]!r}"] += count
    frame = left_out(frame.filter(~others), pl.col("support") == 0, "with no support", unused)
    return frame.drop("written", "score")


def _grouped(frame: pl.DataFrame) -> pl.DataFrame:
    """With what each row says of its alignment or transcript. `group` is null if it names none."""
    parent, identifier = _attribute("parent"), _attribute("id")
    transcript = pl.concat_str(
        _attribute("gene_id").fill_null(""), _attribute("transcript_id"), separator="\t"
    )
    word = _rest.str.extract(r'^([^\s=;".][^\s=;"]*)$')  # GFF1's group
    other = pl.coalesce(transcript, identifier, *map(_attribute, ("cds", "gene_id", "name")), word)
    return frame.with_columns(
        id=identifier,
        parent=parent,
        group=pl.coalesce(parent, other),
        aligned=_attribute("target").is_not_null()
        | _type.str.contains("match")
        | (pl.col("source") == "miniprot"),
        from_first_residue=_attribute("target")
        .str.contains(r"\s1\s+\d+(\s+[-+])?$")
        .fill_null(False),
        open_left=_rest.str.contains("start_range=", literal=True),
        open_right=_rest.str.contains("end_range=", literal=True),
        identity=_attribute("identity").cast(pl.Float32, strict=False),
        rank=_attribute("rank").cast(pl.Int32, strict=False),
        disrupted=_rest.str.contains(r"(?i)(^|;)\s*(frameshift|stopcodon)=[1-9]"),
    ).drop("rest", "source", "src")


def _by_sequence(frame: pl.DataFrame, unused: Counter[str]) -> Iterator[tuple[str, HintColumns]]:
    widths = {int(kind): width for kind, width in SITE_WIDTHS.items()}
    rough = _kind.replace_strict(widths, default=None) != pl.col("ends") - pl.col("starts")
    frame = left_out(frame, rough, "that give no exact codon or splice site", unused)
    for (name,), rows in frame.select(_COLUMNS).group_by("chrom", maintain_order=True):
        yield unquote(str(name)), HintColumns(*(rows[field].to_numpy() for field in _COLUMNS[1:]))


def gff_hints(reader: TableReader, unused: Counter[str]) -> Iterator[tuple[str, HintColumns]]:
    """A hint of AUGUSTUS stands alone, whatever its `grp`, since its introns have rows too."""
    grouped = []
    for frame in reader.parts(_frame):
        frame = _of_known_types(frame, unused)
        of_protein = pl.col("src").str.contains(r"^[PC]\b") | pl.col("source").str.contains(
            _PROTEIN_SOURCES
        )
        coding = (_kind == HintKind.INTRON) & of_protein
        frame = frame.with_columns(
            kinds=pl.when(coding).then(int(HintKind.CODING_INTRON)).otherwise(_kind).cast(pl.Int8),
            alone=pl.col("src").is_not_null()
            & _kind.is_not_null()
            & ~_rest.str.contains(r"(?i)\b(parent\s*=|target\s*=|transcript_id\b)"),
        )
        yield from _by_sequence(frame.filter("alone"), unused)
        grouped.append(_grouped(frame.filter(~pl.col("alone")).drop("alone")))
    hints, repeats = chain_hints(pl.concat(grouped), unused)
    if repeats:
        note(f"{reader.source.name}: {repeats:,} row(s), such as mRNAs, only repeat their parts.")
    yield from _by_sequence(hints.select(_COLUMNS), unused)
