"""One sample's heterozygous sites, and those where it was called, from a VCF or gVCF."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from strandwise.arrays import Integers
from strandwise.data.chromosomes import Respeller
from strandwise.data.intervals import Annotation, Intervals
from strandwise.data.runs import DIFFERENT, Runs
from strandwise.data.sequences import listed, no_shared_names
from strandwise.messages import warn

from ..files.reading import Source
from ..tables.table import Table
from .vcf_table import fields_of, passes, sample_reader

_MAX_OUTSIDE_MASK = 0.6  # of the heterozygous calls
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
    ref, alt, info, keys, cells = map(
        table.cells.__getitem__, ("ref", "alt", "info", "format", "sample")
    )
    # A record with no GT has no call.
    genotypes = cells.str.splitn(":", 2).struct[0].set(~keys.str.contains("(?i)^GT(:|$)"), ".")
    table.refuse(~genotypes.str.contains(_GENOTYPE), "sample", "a diploid genotype such as 0/1")
    starts, fields = table["pos"] - 1, fields_of(table, ("DP", "GQ", "LEN"))
    stated = info.str.extract(r"(?:^|;)END=(\d{1,15})").cast(pl.Int64)
    ends = np.maximum(stated.fill_null(0).to_numpy(), starts + 1)
    if (lengths := fields.pop("LEN", None)) is not None:  # of this sample's reference block
        own = lengths.cast(pl.UInt32, strict=False).fill_null(0).to_numpy()
        ends = np.where(own > 0, starts + own, ends)
    copies = (
        genotypes.str.strip_chars_start("/|").str.replace("|", "/", literal=True).str.splitn("/", 2)
    )
    one, other = (part.cast(pl.Int64, strict=False) for part in copies.struct.unnest())
    alleles = (ref + "," + alt).str.split(",")
    bases = [alleles.list.get(copy, null_on_oob=True).str.to_uppercase() for copy in (one, other)]
    table.refuse(
        (one.is_not_null() & bases[0].is_null()) | (other.is_not_null() & bases[1].is_null()),
        "sample",
        "alleles that ALT lists",
    )
    passed = one.is_not_null() & other.is_not_null() & passes(table)
    # GATK writes 0/0 where no read lies.
    for support in fields.values():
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
    for name, rows in table.groups("chrom"):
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


def _extent(parts: Sequence[_Calls]) -> Intervals:
    starts, ends, _ = Intervals.joined([spans for calls in parts for spans in calls[1:3]])
    return Intervals(starts.min(keepdims=True), ends.max(keepdims=True))


def _far_past(extent: Intervals, called: Intervals) -> Intervals:
    """A VCF cut to a region must not make the rest of its mask homozygous."""
    starts, ends, _ = extent.outside()
    overlaps = np.minimum(called.ends, ends[:, None]) - np.maximum(called.starts, starts[:, None])
    far = overlaps.clip(0).sum(axis=1) > _LONGEST_OVERHANG
    return Intervals(starts[far], ends[far])


def read_diploid_vcf(
    source: Source,
    masks: Sequence[Annotation],
    excluded: Sequence[Annotation],
    sample: str | None,
    notes: list[str],
    threads: int | None,
) -> Iterator[tuple[str, Runs]]:
    """A site is called if every mask of its chromosome has it; with none, if a record says so, or
    among variants alone, if it is not `excluded`."""
    chromosomes, respelled, counts = defaultdict(list), Respeller(), Counter[str]()
    for found in sample_reader(source, sample, "sample").parts(_calls_of, threads):
        for name, calls in found:
            chromosomes[respelled(name)].append(calls)
            counts += calls.counts
    only_variants = counts["invariant"] < 10 * counts["variant"]
    if only_variants and not (masks or excluded):
        raise source.error(
            "it lists only variants, so a site that is absent may be homozygous or uncalled. Give "
            "the callable regions as BED with --mask, the others with --exclude, or give a gVCF"
        )
    if count := counts["uncalled"]:
        notes.append(
            warn(
                f"Missing: records with no diploid call, no support or a failed FILTER: {count:,}."
            )
        )
    if counts["other"]:
        notes.append(f"Not counted as heterozygous: calls other than SNPs: {counts['other']:,}.")
    allowed = {
        name: [own.on(name) for own in masks if len(own.on(name).starts)] for name in chromosomes
    }
    if masks and not any(allowed.values()):
        raise no_shared_names("mask", (name for own in masks for name in own.by_name), chromosomes)
    if masks and (unmasked := [name for name, own in allowed.items() if not own]):
        notes.append(warn(f"Left out, since no mask has them: {listed(unmasked)}."))
    for name, parts in chromosomes.items():
        if allowed[name] or not masks:
            positions, extent = np.concatenate([own.heterozygous for own in parts]), _extent(parts)
            listed_sites = (
                extent if only_variants else Intervals.joined([own.called for own in parts])
            )
            first, *others = allowed[name] or [listed_sites]
            counts["heterozygous"] += len(positions)
            counts["outside"] += max(
                (~own.overlap(positions, positions + 1)).sum() for own in (first, *others)
            )
            barred = [own.uncalled for own in parts] + [own.outside() for own in others]
            called = first.without(Intervals.joined(barred + [own.on(name) for own in excluded]))
            if len((beyond := _far_past(extent, called)).starts):
                notes.append(
                    warn(f"Left out: the part of {name}'s mask that lies far past its records.")
                )
            yield name, Runs.of_spans(called.without(beyond), positions, DIFFERENT)
    if (outside := counts["outside"] / max(counts["heterozygous"], 1)) > _MAX_OUTSIDE_MASK:
        raise source.error(
            f"{outside:.0%} of its heterozygous calls lie outside the mask. If that lists regions "
            "to leave out, as SMC++'s does, give it as --exclude; if not, cut the VCF to it first"
        )
    if outside:
        notes.append(f"{outside:.1%} of the heterozygous calls lie outside the mask.")
