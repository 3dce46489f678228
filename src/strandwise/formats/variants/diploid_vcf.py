"""One sample's heterozygous sites, and those where it was called, from a VCF or gVCF."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from strandwise.arrays import Integers
from strandwise.data.intervals import Annotation, Intervals
from strandwise.data.runs import DIFFERENT, Runs
from strandwise.data.sequences import listed, no_shared_names

from ..files.reading import Source
from ..tables.reader import TableReader
from ..tables.table import Table
from .vcf import BCF_MAGIC, FORMAT
from .vcf_fields import fields_of, sample_column

_READ = (0, 1, 3, 4, 6, 7, FORMAT)  # with CHROM, POS, REF, ALT, FILTER and INFO before it
_LONGEST_OVERHANG = 1_000_000
_NO_ALT = (".", "<NON_REF>", "<*>", "<X>")
_BASE = "^[ACGT0-9]"  # simulators write alleles as digits
_GENOTYPE = r"^[/|]?(\d{1,4}|\.)([/|](\d{1,4}|\.))?$"


class _Calls(NamedTuple):
    """Of part of a chromosome."""

    heterozygous: Integers
    called: Intervals
    uncalled: Intervals
    counts: Counter[str]


def _calls_of(table: Table) -> list[tuple[str, _Calls]]:
    table = table.without(table.columns[1] == "POS")
    _, _, ref, alt, filters, info, keys, cells = table.columns
    table.refuse(~keys.str.contains("(?i)^GT(:|$)"), 6, "GT first")
    genotypes = cells.str.splitn(":", 2).struct[0]
    table.refuse(~genotypes.str.contains(_GENOTYPE), 7, "a diploid genotype such as 0/1")
    starts = table.coordinates(1) - 1
    stated = info.str.extract(r"(?:^|;)END=(\d{1,15})").cast(pl.Int64)
    ends = np.maximum(stated.fill_null(0).to_numpy(), starts + 1)
    copies = (
        genotypes.str.strip_chars_start("/|").str.replace("|", "/", literal=True).str.splitn("/", 2)
    )
    one, other = (part.cast(pl.Int64, strict=False) for part in copies.struct.unnest())
    alleles = (ref + "," + alt).str.split(",")
    bases = [alleles.list.get(copy, null_on_oob=True).str.to_uppercase() for copy in (one, other)]
    table.refuse(
        (one.is_not_null() & bases[0].is_null()) | (other.is_not_null() & bases[1].is_null()),
        7,
        "alleles that ALT lists",
    )
    passed = (
        one.is_not_null() & other.is_not_null() & filters.str.to_uppercase().is_in(["PASS", "."])
    )
    # GATK writes 0/0 where no read lies.
    for support in fields_of(keys, cells, ("DP", "GQ")).values():
        passed &= support != "0"
    sound = passed.to_numpy()
    mixed = sound & (bases[0] != bases[1]).fill_null(False).to_numpy()
    # A SNP may be padded by its record's longer alleles.
    alike = (
        (bases[0].str.slice(1) == bases[1].str.slice(1))
        & bases[0].str.contains(_BASE)
        & bases[1].str.contains(_BASE)
    )
    snp = mixed & alike.fill_null(False).to_numpy()
    invariant = sound & alt.is_in(_NO_ALT).to_numpy()
    parts = []
    for name, rows in table.groups(0):
        called, uncalled = (
            Intervals(starts[own], ends[own]).merged()
            for own in (rows[sound[rows]], rows[~sound[rows]])
        )
        counts = {
            "uncalled": (~sound[rows]).sum(),
            "other": (mixed & ~snp)[rows].sum(),
            "invariant": (ends - starts)[rows] @ invariant[rows],
            "variant": (sound & ~invariant)[rows].sum(),
        }
        tally = Counter({key: int(count) for key, count in counts.items()})
        parts.append((name, _Calls(starts[rows[snp[rows]]], called, uncalled, tally)))
    return parts


def _far_past_the_records(called: Intervals, parts: Sequence[_Calls]) -> Intervals:
    """A VCF cut to a region must not make the rest of its mask homozygous."""
    starts, ends, _ = Intervals.joined(
        [spans for calls in parts for spans in (calls.called, calls.uncalled)]
    )
    sides = Intervals(starts.min(keepdims=True), ends.max(keepdims=True)).outside()
    overlaps = np.minimum(called.ends, sides.ends[:, None]) - np.maximum(
        called.starts, sides.starts[:, None]
    )
    far = overlaps.clip(0).sum(axis=1) > _LONGEST_OVERHANG
    return Intervals(sides.starts[far], sides.ends[far])


def read_diploid_vcf(
    source: Source,
    masks: Sequence[Annotation],
    sample: str | None,
    notes: list[str],
    threads: int | None,
) -> Iterator[tuple[str, Runs]]:
    """A site is called if every mask of its chromosome has it; with none, if a record says so."""
    if source.head.startswith(BCF_MAGIC):
        raise source.error("BCF is not read here; convert it with `bcftools view`")
    reader = TableReader(source)
    header = reader.take_header()
    with source.named_in_errors():
        columns = [*_READ, sample_column(header, sample, "sample")]
    names, chromosomes = [header[index] for index in columns], defaultdict(list)
    for found in reader.parts(
        columns, lambda table: _calls_of(replace(table, names=names)), threads
    ):
        for name, calls in found:
            chromosomes[name].append(calls)
    counts = sum(
        (calls.counts for parts in chromosomes.values() for calls in parts), Counter[str]()
    )
    if not masks and counts["invariant"] < 10 * counts["variant"]:
        raise source.error(
            "it lists only variants, so a site that is absent may be homozygous or uncalled. "
            "Give the callable regions as BED with --mask, or give a gVCF"
        )
    if counts["uncalled"]:
        notes.append(
            "Missing: records with no diploid call, no support or a failed FILTER: "
            f"{counts['uncalled']:,}."
        )
    if counts["other"]:
        notes.append(f"Not counted as heterozygous: calls other than SNPs: {counts['other']:,}.")
    unmasked = [
        name
        for name in chromosomes
        if masks and not any(len(mask.on(name).starts) for mask in masks)
    ]
    if len(unmasked) == len(chromosomes):
        raise no_shared_names(
            "mask", (name for mask in masks for name in mask.by_name), chromosomes
        )
    if unmasked:
        notes.append(f"Left out, since no mask has them: {listed(unmasked)}.")
    for name, parts in chromosomes.items():
        if name not in unmasked:
            allowed = [mask.on(name) for mask in masks if len(mask.on(name).starts)]
            first, *others = allowed or [Intervals.joined([calls.called for calls in parts])]
            barred = [*(calls.uncalled for calls in parts), *(spans.outside() for spans in others)]
            positions = np.concatenate([calls.heterozygous for calls in parts])
            called = first.without(Intervals.joined(barred))
            if len((beyond := _far_past_the_records(called, parts)).starts):
                notes.append(f"Left out: the part of {name}'s mask that lies far past its records.")
            yield name, Runs.of_spans(called.without(beyond), positions, DIFFERENT)
