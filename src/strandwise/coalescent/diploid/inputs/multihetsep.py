"""Haplotypes from the lines of multihetsep, which count the called sites and do not place them."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from strandwise.arrays import Booleans, Integers
from strandwise.data.intervals import Intervals, on_axis
from strandwise.formats.tables.reader import TableReader
from strandwise.formats.variants.multihetsep import UNKNOWN, SegregatingSites, read_multihetsep

from ..contigs import REFERENCE, Contig, Haplotype, unpacked
from .callable_sites import is_material
from .ends import UnseenEnds
from .masks import Masks


def _masked(starts: Integers, ends: Integers, called: Integers, barred: Intervals) -> Integers:
    """The called sites that remain between each line and the one before, whose sites are `ends`.

    A barred site may be among the uncalled already, as when the file was made with the same mask.
    The lines that are barred show how far that is so.
    """
    room, covered = ends - starts, barred.ranks(ends) - barred.ranks(starts)
    nested, independent = (covered - room + called).clip(0), called * covered / room.clip(1)
    inside = barred.overlap(ends, ends + 1).sum()
    expected = inside * (called - independent).sum() / max(len(ends) - inside, 1)
    weight = np.clip((expected - nested.sum()) / max((independent - nested).sum(), 1), 0, 1)
    removed = np.rint(np.cumsum(nested + weight * (independent - nested))).astype(np.int64)
    return np.asarray(called - np.diff(removed, prepend=0)).clip(0, room)


def _called(starts: Integers, ends: Integers, called: Integers, known: Booleans) -> Intervals:
    """The uncalled sites go half way between the lines."""
    edges = [starts, ends - called // 2], [starts + (called + 1) // 2, ends + known]
    return Intervals(*(np.column_stack(columns).ravel() for columns in edges)).merged()


def _haplotypes(
    sites: SegregatingSites, barred: Intervals, numbers: Sequence[int], unseen: UnseenEnds
) -> dict[int, Haplotype]:
    """The positions are `on_axis`."""
    ends, called, firsts = sites.positions, sites.called - 1, sites.firsts
    starts = np.roll(ends, 1) + 1
    starts[firsts] = ends[firsts] - called[firsts]
    allowed = ~barred.overlap(ends, ends + 1)
    if len(barred.starts):
        called = _masked(starts, ends, called, barred)
    unseen.add(len(firsts), len(ends), int(called[firsts].sum()), int(called.sum()))
    shared, haplotypes = _called(starts, ends, called, allowed), {}
    for number, *letters, switches in zip(numbers, *sites[-3:], strict=True):
        spans, unknown = shared, letters[0] == UNKNOWN
        if unknown.any():
            lost = unknown & sites.varies
            lost &= is_material(lost.sum(), len(lost))
            spans = _called(starts, ends, called * ~lost, allowed & ~unknown)
        alleles, others = (
            np.where(unknown | (row == sites.alleles[0]), REFERENCE, row) for row in letters
        )
        haplotypes[number] = Haplotype.of(spans, ends, alleles, others, switches)
    return haplotypes


def multihetsep_contigs(
    reader: TableReader, width: int, numbers: Sequence[int], masks: Masks, threads: int | None
) -> Iterator[Contig]:
    outside = total = 0
    for names, sites in read_multihetsep(reader, width, numbers, threads):
        if not (mask := masks.on(names)).has.any():
            continue
        firsts, positions = sites.firsts, sites.positions
        starts, lasts = positions[firsts] + 1 - sites.called[firsts], np.roll(firsts, -1) - 1
        edges = zip(starts.tolist(), (positions[lasts] + 1).tolist(), strict=True)
        sites = sites._replace(positions=on_axis(sites.owners, positions))
        sites = sites if mask.has.all() else sites.take(np.flatnonzero(mask.has[sites.owners]))
        outside += mask.count_outside(sites.positions)
        total += len(sites.positions)
        haplotypes = unpacked(_haplotypes(sites, mask.barred, numbers, masks.ends), len(names))
        yield from compress(map(Contig, names, haplotypes, edges), mask.has)
    masks.check_outside(reader.source, outside / max(total, 1), "lines")
