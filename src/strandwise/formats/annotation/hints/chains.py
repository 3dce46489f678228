"""What the rows of one alignment or transcript say together: its introns, and its true ends."""

from collections import Counter

import polars as pl

from strandwise.data.evidence import HintKind

MIN_INTRON = 15  # a shorter gap is an insertion or a frameshift
MIN_IDENTITY = 0.3
SECONDARY_SUPPORT = 0.5

_start, _end, _sign, _kind = map(pl.col, ("starts", "ends", "signs", "kinds"))
_coding, _aligned = pl.col("coding"), pl.col("aligned")
_is_exon = _kind.is_in([HintKind.EXON, HintKind.CDS])


def left_out(frame: pl.DataFrame, wrong: pl.Expr, why: str, unused: Counter[str]) -> pl.DataFrame:
    kept = frame.filter(~wrong.fill_null(False))
    unused[f"row(s) {why}"] += len(frame) - len(kept)
    return kept


def _in_chain(marks: pl.Expr) -> pl.Expr:
    return marks.any().over("chain")


def _either(condition: pl.Expr, kind: HintKind, otherwise: HintKind | pl.Expr) -> pl.Expr:
    other = otherwise if isinstance(otherwise, pl.Expr) else int(otherwise)
    return pl.when(condition).then(int(kind)).otherwise(other).cast(pl.Int8)


def _numbered(rows: pl.DataFrame) -> pl.DataFrame:
    """With a row for each of a row's parents, and the number of each chain."""
    parents = pl.col("parent").str.split(",")
    named = rows.select(parents.explode().drop_nulls().unique()).to_series()
    outline = _kind.is_null() | (pl.col("id").is_in(named.implode()) & _is_exon).fill_null(False)
    rows = rows.with_row_index("row").with_columns(outline=outline)
    group = pl.when("outline").then(pl.coalesce("id", "group")).otherwise("group")
    several = pl.when(~pl.col("outline")).then(parents)
    rows = rows.with_columns(group=pl.coalesce(several, pl.concat_list(group))).explode("group")
    # TAIR gives a CDS its protein as a second parent.
    second = pl.col("group").str.ends_with("-Protein") & pl.col("parent").str.contains(",")
    keys = ["chrom", "signs", "group"]
    # Files that were joined use an ID again, each time below an outline of its own.
    use = pl.col("outline").cum_sum().over(keys).clip(1)
    rows = rows.filter(~second.fill_null(False)).with_columns(use=use).with_row_index("chain")
    first = pl.col("chain").first().over(*keys, "use")
    rows = rows.with_columns(
        chain=pl.when(pl.col("group").is_null()).then("chain").otherwise(first)
    )
    return rows.with_columns(has_parts=pl.col("id").is_in(named.implode())).drop(
        "id", "parent", "group", "use"
    )


def _trusted(rows: pl.DataFrame, unused: Counter[str]) -> pl.DataFrame:
    """By miniprot's attributes. Identity is that of the outline, or else the rows' mean."""
    identity = pl.col("identity")
    overall = pl.coalesce(identity.filter("outline").mean(), identity.mean()).over("chain")
    poor = _in_chain(_kind == HintKind.CDS) & (overall < MIN_IDENTITY)
    rows = left_out(rows, poor, f"of alignments under {MIN_IDENTITY:.0%} identity", unused)
    why = "of alignments with a frameshift or an in-frame stop codon"
    rows = left_out(rows, _in_chain(pl.col("disrupted")), why, unused)
    secondary = _in_chain(_aligned & (pl.col("rank") > 1))
    return rows.with_columns(
        pl.col("support") * pl.when(secondary).then(SECONDARY_SUPPORT).otherwise(1)
    )


def _with_stop_codons(exons: pl.DataFrame, stops: pl.DataFrame) -> pl.DataFrame:
    """GTF lists the codon apart from the CDS, and GFF3 may list it as well."""
    stops = stops.select("chain", low=_start, high=_end).unique("chain", keep="first")
    exons = exons.join(stops, on="chain", how="left", maintain_order="left")
    low, high = pl.col("low"), pl.col("high")
    stopped = (_coding & (low <= _end) & (high >= _start)).fill_null(False)
    return exons.with_columns(
        stopped=stopped,
        starts=pl.when(stopped).then(pl.min_horizontal(_start, low)).otherwise(_start),
        ends=pl.when(stopped).then(pl.max_horizontal(_end, high)).otherwise(_end),
    )


def _exon_hints(exons: pl.DataFrame) -> list[pl.DataFrame]:
    """An alignment may end anywhere in an exon, unless it reaches the start or the stop codon."""
    exons = exons.unique(["chain", "starts", "ends"], maintain_order=True).sort("chain", "starts")
    chain = pl.col("chain")
    first, last = chain.ne_missing(chain.shift()), chain.ne_missing(chain.shift(-1))
    exons = exons.with_columns(reach=_end.cum_max().over("chain").shift())
    spliced = ~first & (_start - pl.col("reach") >= MIN_INTRON)
    five_prime = ((_sign > 0) & first) | ((_sign < 0) & last)
    begun = _coding & five_prime & pl.col("from_first_residue") & (_end - _start >= 3)
    exons = exons.with_columns(spliced=spliced, begun=begun & ~pl.col("has_start"))
    started, stopped = begun | pl.col("has_start"), pl.col("stopped")
    left = pl.when(_sign < 0).then(stopped).otherwise(started)
    right = pl.when(_sign < 0).then(started).otherwise(stopped)
    whole = (spliced | (first & (left | ~_aligned) & ~pl.col("open_left"))) & (
        pl.col("spliced").shift(-1, fill_value=False)
        | (last & (right | ~_aligned) & ~pl.col("open_right"))
    )
    kinds = pl.when(whole).then(_either(_coding, HintKind.CDS, HintKind.EXON))
    codon = pl.when(_sign > 0).then(_start).otherwise(_end - 3)
    return [
        exons.with_columns(
            kinds=kinds.otherwise(_either(_coding, HintKind.CDS_PART, HintKind.EXON_PART))
        ),
        exons.filter("spliced").with_columns(
            starts="reach",
            ends=_start,
            kinds=_either(_coding, HintKind.CODING_INTRON, HintKind.INTRON),
        ),
        exons.filter("begun").with_columns(
            starts=codon, ends=codon + 3, kinds=pl.lit(int(HintKind.START), pl.Int8)
        ),
    ]


def chain_hints(rows: pl.DataFrame, unused: Counter[str]) -> tuple[pl.DataFrame, int]:
    """The hints, and how many rows only outline or repeat others."""
    if rows.is_empty():
        return rows, 0
    rows = _trusted(_numbered(rows), unused)
    hollow = pl.col("outline").all() | (pl.col("outline") & ~pl.col("has_parts"))
    rows = left_out(rows, hollow, "that outline no exons", unused)
    count = rows["row"].n_unique()
    rows = rows.with_columns(coding=_in_chain(_kind == HintKind.CDS), aligned=_in_chain(_aligned))
    rows = rows.filter(~pl.col("outline"))
    # A chain's CDS says more than its exons, and its exons imply its introns.
    rows = rows.filter(~((_kind == HintKind.EXON) & _in_chain(_kind == HintKind.CDS)))
    implied = _kind.is_in([HintKind.INTRON, HintKind.CODING_INTRON]) & (
        _is_exon.sum().over("chain") > 1
    )
    rows = rows.filter(~implied).with_columns(has_start=_in_chain(_kind == HintKind.START))
    stops = rows.filter(_kind == HintKind.STOP, _end - _start == 3)
    parts = [*_exon_hints(_with_stop_codons(rows.filter(_is_exon), stops)), rows.filter(~_is_exon)]
    return pl.concat([part.select(rows.columns) for part in parts]), count - rows["row"].n_unique()
