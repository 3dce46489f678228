"""Where samples could be called, by masks and by a VCF's records."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Integers
from strandwise.data.chromosomes import Respeller, loose_key
from strandwise.data.intervals import STRIDE, Intervals, numbers_at
from strandwise.data.sequences import listed
from strandwise.formats.tables.reader import TableReader
from strandwise.formats.variants.diploid_vcf import SampleCalls, calls_of
from strandwise.messages import note, warn

from ..contigs import Contig, Haplotype, unpacked
from ..phase import long_phase_sets
from .masks import NOWHERE, Listing, Masks

_MAX_OVERHANG = 1_000_000


def is_material(missing: int, variants: int) -> bool:
    """Whether a sample lacks calls at so many variants that it would seem less diverse.

    It then lacks them at as many of the other sites, unseen. So with each such variant go the sites
    since the variant before.
    """
    return missing > max(20, variants / 100)


class _Part(NamedTuple):
    """Records of one chromosome, or of many short ones."""

    numbers: Integers  # of those chromosomes
    calls: list[SampleCalls]  # of each sample

    def moved(self, first: int) -> "_Part":
        """To the axis that starts with that chromosome."""
        numbers, spans = self.numbers - first, dict[int, Intervals]()
        moves = STRIDE * (numbers - np.arange(len(numbers)))
        if not moves.any():
            return _Part(numbers, self.calls)

        def move(places: Integers) -> Integers:
            return np.asarray(places + moves[numbers_at(places)])

        def moved(one: SampleCalls) -> SampleCalls:
            for old in one[3:7]:  # the samples share some
                if id(old) not in spans:
                    spans[id(old)] = Intervals(move(old.starts), move(old.ends))
            sites = (spans[id(old)] for old in one[3:7])
            return SampleCalls._make([move(one.positions), *one[1:3], *sites, *one[7:]])

        return _Part(numbers, list(map(moved, self.calls)))


def _batches(parts: list[_Part]) -> Iterator[tuple[slice, list[_Part]]]:
    """Runs of chromosomes that share no part with others. Empties `parts`, which may be large."""
    spans = np.array([(2 * one.numbers.min(), 2 * one.numbers.max() + 1) for one in parts])
    firsts, lasts = (edges // 2 for edges in Intervals(*spans.reshape(-1, 2).T).merged()[:2])
    batches: list[list[_Part]] = [[] for _ in firsts]
    for part in parts:
        batches[np.searchsorted(lasts, part.numbers[0])].append(part)
    parts.clear()
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        yield slice(first, last + 1), [part.moved(first) for part in batches.pop(0)]


def _allowed(
    parts: Sequence[SampleCalls], barred: Intervals, within: str
) -> tuple[Intervals, Integers]:
    """What the samples share: the sites `within` the "mask", the "records" or their "extent".

    A VCF cut to a region must not make the rest of its mask homozygous, so what lies far past the
    records goes. Also returns the chromosomes on which any did.
    """
    records = Intervals.joined([part.listed for part in parts]).merged()
    extents = records.extents()
    rooms = Intervals.rooms(np.arange(len(extents.starts)))
    spans = {"mask": rooms, "records": records, "extent": extents}[within]
    allowed = spans.without(Intervals.joined([barred, *(part.failed for part in parts)]))
    beyond = rooms.without(extents)
    beyond = beyond.take(allowed.sizes_in(beyond) > _MAX_OVERHANG)
    return allowed.without(beyond) if len(beyond.starts) else allowed, numbers_at(beyond.starts)


def _records_and_ends(parts: Sequence[SampleCalls], barred: Intervals) -> tuple[int, int]:
    """About so many sites lie outside the records' extents, but for a file cut to a region."""
    records = Intervals.joined([part.listed for part in parts]).merged()
    firsts = records.extents().starts
    sizes = barred.outside().sizes_in(Intervals(firsts - firsts % STRIDE, firsts))
    return len(records.starts), 2 * int(sizes.sum(where=sizes <= _MAX_OVERHANG))


def _called(
    parts: Sequence[SampleCalls], mixed: Sequence[Booleans], allowed: Intervals, lacking: str
) -> Intervals:
    """`mixed` marks each part's haploid stretches of diploid chromosomes. `lacking` is what goes
    with a record that has no call: "nothing", its "site" or its "lead-up"."""
    lost = [NOWHERE] if lacking == "nothing" else [part.uncalled for part in parts]
    pairs = zip(parts, mixed, strict=True)
    lost += [part.listed.extents().take(marks) for part, marks in pairs if marks.any()]
    if lacking == "lead-up":
        lead_ups = Intervals.joined([part.lead_ups for part in parts])
        lost.append(lead_ups.take(allowed.overlap(lead_ups.ends - 1, lead_ups.ends)))
    uncalled = Intervals.joined(lost)
    return allowed.without(uncalled) if len(uncalled.starts) else allowed


def _haplotypes(
    parts: Sequence[SampleCalls], called: Intervals, switch: int
) -> tuple[list[Haplotype], Integers]:
    """The sample's two, and its heterozygous sites."""
    columns = zip(*(part[:3] for part in parts), strict=True)
    positions, alleles, sets = (np.concatenate(column, axis=-1) for column in columns)
    # Of a site that is split into several records, each copy keeps its first allele.
    order = np.lexsort((alleles[0] == alleles[1], positions))
    positions, alleles, sets = positions[order], alleles[:, order], sets[order]
    heterozygous = alleles[0] != alleles[1]
    unphased = heterozygous.copy()
    unphased[heterozygous] = ~long_phase_sets(positions[heterozygous], sets[heterozygous])
    others, haplotypes = np.where(unphased, alleles[::-1], alleles), []
    for copy in range(2):
        rows = np.flatnonzero((alleles[copy] > 0) | (others[copy] > 0))
        rows = rows[np.diff(positions[rows], prepend=-2) > 0]
        sites = positions[rows], alleles[copy, rows], others[copy, rows]
        haplotypes.append(Haplotype.of(called, *sites, switch))
    return haplotypes, positions[heterozygous]


def _are_haploid(batch: Sequence[_Part], sample: int, count: int) -> Booleans:
    votes = np.zeros(count, np.int64)
    for numbers, calls in batch:
        np.add.at(votes, numbers, np.where(calls[sample].haploid, 1, -1) * calls[sample].called)
    return votes > 0


def _say_what_is_lost(counts: Sequence[Counter[str]], lacking: Sequence[str]) -> None:
    what = "records" if len(counts) == 1 else "calls"
    missing = (one for one, lost in zip(counts, lacking, strict=True) if lost != "nothing")
    if count := sum(one["uncalled"] for one in missing) + sum(one["failed"] for one in counts):
        warn(f"Missing: {what} with no diploid call, no support or a failed FILTER: {count:,}.")
    if count := sum(one["other"] for one in counts):
        note(f"Not counted as heterozygous: calls other than SNPs: {count:,}.")


def _lacking(counts: Counter[str], *, alone: bool) -> str:
    """What goes with each variant at which a sample has no call, in a file of variants."""
    if not is_material(counts["uncalled"], counts["variant"]):
        return "site"
    # Merging such files leaves a sample with no call wherever it had no record, and never 0/0.
    if 100 * (counts["variant"] - counts["carried"]) < min(counts["uncalled"], counts["carried"]):
        return "site" if alone else "nothing"
    return "lead-up"


def vcf_contigs(
    reader: TableReader, samples: Mapping[str, tuple[int, ...]], masks: Masks, threads: int | None
) -> Iterator[Contig]:
    """`samples` are the reader's, with the numbers of their haplotypes. With no mask, a site is
    called if a record says so, or among variants alone, if it is not excluded."""
    chromosomes, respelled, pieces = dict[str, int](), Respeller(), list[_Part]()
    counts = [Counter[str]() for _ in samples]
    for found in reader.parts(calls_of, threads):
        for names, calls in found:
            numbered = [chromosomes.setdefault(respelled(name), len(chromosomes)) for name in names]
            pieces.append(_Part(np.array(numbered), calls))
            for tally, one in zip(counts, calls, strict=True):
                tally.update(one.counts)
    total = sum(counts, Counter[str]())
    only_variants = total["invariant"] < max(10 * total["carried"], total["variant"])
    if only_variants and not (masks.kept or masks.excluded):
        raise reader.source.error(
            "it lists only variants, so a site that is absent may be homozygous or uncalled. Give "
            "the callable regions as BED with `masks`, the others with `exclude`, or give a gVCF"
        )
    lacking = [
        _lacking(one, alone=len(samples) == 1) if only_variants else "site" for one in counts
    ]
    _say_what_is_lost(counts, lacking)
    if merged := [name for name, what in zip(samples, lacking, strict=True) if what == "nothing"]:
        warn(
            "A missing call is read as 0/0 in samples that have many of the one and hardly any of "
            f"the other, as after bcftools merge: {listed(merged)}."
        )
    within = "mask" if masks.kept else "extent" if only_variants else "records"
    listings = [Listing() for _ in samples]
    if masks.kept and only_variants:
        listings = [masks.listings.setdefault(name, Listing()) for name in samples]
    keys = set(map(loose_key, all_names := list(chromosomes)))
    for listing, tally in zip(listings, counts, strict=True):
        listing.keys |= keys
        listing.variants += tally["variant"]
    outside, heterozygous, overhanging = 0, 0, dict[str, None]()
    for run, batch in _batches(pieces):
        mask, haplotypes, haploids = masks.on(names := all_names[run]), dict[int, Haplotype](), []
        by_sample = list(zip(*(part.calls for part in batch), strict=True))
        for place, (parts, numbers) in enumerate(zip(by_sample, samples.values(), strict=True)):
            pairs = zip(parts, by_sample[place - 1], strict=True)
            if place == 0 or any(one.listed is not other.listed for one, other in pairs):
                allowed, far = _allowed(parts, mask.barred, within)
                overhanging.update((names[number], None) for number in far)
                sizes = allowed.sizes_in(Intervals.rooms(np.arange(len(names))))
            if place == 0 and within == "extent":
                masks.ends.add(len(names), *_records_and_ends(parts, mask.barred), allowed.size)
            if counts[place]["uncalled"] and not counts[place]["called"]:
                continue
            haploid = _are_haploid(batch, place, len(names))
            mixed = [part.calls[place].haploid & ~haploid[part.numbers] for part in batch]
            called = _called(parts, mixed, allowed, lacking[place])
            copies, sites = _haplotypes(parts, called, numbers[0] // 2)
            haplotypes.update(zip(numbers, copies, strict=True))
            haploids.append((numbers[1], haploid))
            listings[place].haplotypes.update(numbers[: 1 if haploid.all() else 2])
            listings[place].sizes.append(sizes)
            outside += mask.count_outside(sites)
            heterozygous += int(mask.has[numbers_at(sites)].sum())
        contigs = list(unpacked(haplotypes, len(names)))
        for second, haploid in haploids:
            for contig in compress(contigs, haploid):
                del contig[second]
        yield from compress(map(Contig, names, contigs), mask.has)
    if overhanging:
        warn(
            "Left out: the part of a chromosome's mask that lies far past its records: "
            f"{listed(overhanging)}."
        )
    masks.check_outside(reader.source, outside / max(heterozygous, 1), "heterozygous calls")
