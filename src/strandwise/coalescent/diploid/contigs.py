"""The haplotypes of a chromosome or scaffold, and many short scaffolds taken as one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Integers
from strandwise.data.intervals import STRIDE, Intervals, numbers_at, on_axis
from strandwise.data.runs import BREAK, MISSING, Runs

REFERENCE = 0  # the allele of every site that a haplotype does not list
_SHORT_CONTIG, _PACKED_CONTIGS = 500, 1000  # listed sites and called intervals; contigs in a pack
Pair = tuple[int, int]  # of haplotypes, by number


class Haplotype(NamedTuple):
    """One copy of a chromosome: the sites where it may lack the reference's allele, in order.

    Where the phase is unknown it has either `alleles` or `others`. Haplotypes with the same
    `switches` there, as a diploid's two are, all have the one or all the other.
    """

    called: Intervals  # merged
    positions: NDArray[Any]
    alleles: NDArray[np.uint8]
    others: NDArray[np.uint8]
    switches: NDArray[np.uint8]

    @classmethod
    def of(
        cls, called: Intervals, positions: Integers, alleles: Any, others: Any, switches: Any
    ) -> "Haplotype":
        """Keeps only the sites that it needs, in the fewest bytes."""
        columns = np.broadcast_arrays(positions, alleles, others, switches)
        kept = (columns[1] != REFERENCE) | (columns[2] != REFERENCE)
        width = np.min_scalar_type(positions.max(initial=0))
        codes = (column[kept].astype(np.uint8) for column in columns[1:])
        return cls(called, positions[kept].astype(width if width.itemsize < 8 else int), *codes)

    def at(self, positions: Integers) -> NDArray[np.uint8]:
        """Rows of alleles, others and switches, at positions that include all of its own."""
        rows = np.full((3, len(positions)), REFERENCE, np.uint8)
        rows[:, np.searchsorted(positions, self.positions)] = self[2:]
        return rows


class Comparison(NamedTuple):
    """Of two haplotypes on one contig."""

    called: Intervals
    different: Integers
    ambiguous: Integers  # they differ in some phasings only

    @property
    def homozygous(self) -> int:
        return self.called.size - len(self.different) - len(self.ambiguous)


def sites_of(*haplotypes: Haplotype) -> Integers:
    """The positions that any of them lists."""
    positions = np.concatenate([one.positions for one in haplotypes], dtype=np.int64)
    positions.sort(kind="stable")  # merges what is sorted already
    return positions[np.diff(positions, prepend=-1) > 0]


def _compare(one: Haplotype, other: Haplotype) -> Comparison:
    called = one.called if one.called is other.called else one.called.shared(other.called)
    positions = sites_of(one, other)
    (a, a_switched, a_switch), (b, b_switched, b_switch) = one.at(positions), other.at(positions)
    crossed = (a_switch != b_switch) & ((a != b_switched) != (a != b))
    crossed |= (a_switch != b_switch) & ((a_switched != b) != (a != b))
    ambiguous = crossed | ((a_switched != b_switched) != (a != b))
    chosen = positions[(a != b) & ~ambiguous], positions[ambiguous]
    return Comparison(called, *(sites[called.overlap(sites, sites + 1)] for sites in chosen))


def points(positions: Integers) -> Intervals:
    return Intervals(positions, positions + 1)


class Contig(NamedTuple):
    name: str
    haplotypes: Mapping[int, Haplotype]  # those that were read on it
    edges: tuple[int, ...] = ()  # its start and end, if they are not those of the called sites

    @property
    def first_pair(self) -> Pair:
        numbers = list(self.haplotypes)[:2]
        return numbers[0], numbers[-1]

    @property
    def called(self) -> Intervals:
        """In any haplotype."""
        distinct = {id(one.called): one.called for one in self.haplotypes.values()}
        return Intervals.joined(list(distinct.values())).merged()

    def compare(self, pair: Pair) -> Comparison:
        if pair[0] in self.haplotypes and pair[1] in self.haplotypes:
            return _compare(self.haplotypes[pair[0]], self.haplotypes[pair[1]])
        nowhere = np.empty(0, np.int64)
        return Comparison(points(nowhere), nowhere, nowhere)


class Pack(NamedTuple):
    """A long contig, or many short ones `on_axis` as one, so that they cost what their sites do."""

    first: int  # the number of its first contig
    n_contigs: int
    joined: Contig

    @classmethod
    def of(cls, first: int, contigs: Sequence[Contig]) -> "Pack":
        if len(contigs) == 1:
            return cls(first, 1, contigs[0])

        haplotypes, shared = {}, dict[tuple[int, ...], Intervals]()
        for number in contigs[0].haplotypes:
            called, positions, *codes = zip(*(c.haplotypes[number] for c in contigs), strict=True)
            if (key := tuple(map(id, called))) not in shared:
                shared[key] = Intervals.placed(called)
            numbers = np.repeat(np.arange(len(contigs)), list(map(len, positions)))
            places = on_axis(numbers, np.concatenate(positions, dtype=np.int64))
            haplotypes[number] = Haplotype(shared[key], places, *map(np.concatenate, codes))
        return cls(first, len(contigs), Contig(contigs[0].name, haplotypes))

    def sizes_and_extents(self) -> tuple[Integers, Integers, Integers]:
        """Of each contig's sites that any haplotype has called: how many, from where, to where."""
        called, origins = self.joined.called, STRIDE * np.arange(self.n_contigs + 1)
        ranks = called.ranks(origins - STRIDE // 4)
        starts, lasts = (called.select(at) - origins[:-1] for at in (ranks[:-1], ranks[1:] - 1))
        return np.diff(ranks), starts, lasts + 1


def packs_of(contigs: Sequence[Contig]) -> Iterator[Pack]:
    def kind(number: int) -> object:
        haplotypes = contigs[number].haplotypes
        called, positions, *_ = next(iter(haplotypes.values()))
        is_short = len(positions) + len(called.starts) < _SHORT_CONTIG
        return (number // _PACKED_CONTIGS, haplotypes.keys()) if is_short else number

    for _, run in groupby(range(len(contigs)), kind):
        numbers = list(run)
        yield Pack.of(numbers[0], contigs[numbers[0] : numbers[-1] + 1])


def _cut(values: NDArray[Any], numbers: Integers, count: int) -> list[NDArray[Any]]:
    bounds, empty = np.searchsorted(numbers, np.arange(count + 1)).tolist(), values[:0]
    return [values[low:high] if high > low else empty for low, high in pairwise(bounds)]


def unpacked(haplotypes: Mapping[int, Haplotype], count: int) -> Iterator[dict[int, Haplotype]]:
    """Those of each of so many contigs, from theirs `on_axis`."""
    shared, columns = dict[int, list[Intervals]](), []
    for called, places, *codes in haplotypes.values():
        if id(called) not in shared:
            numbers = numbers_at(called.starts)
            edges = (_cut(edge - STRIDE * numbers, numbers, count) for edge in called[:2])
            shared[id(called)] = list(map(Intervals, *edges))
        numbers = numbers_at(places := places.astype(np.int64))
        sites = Haplotype.of(called, places - STRIDE * numbers, *codes)[1:]
        parts = (_cut(column, numbers, count) for column in sites)
        columns.append(list(map(Haplotype, shared[id(called)], *parts)))
    return (dict(zip(haplotypes, row, strict=True)) for row in zip(*columns, strict=True))


def contigs_of(names: Iterable[str], runs: Runs) -> Iterator[Contig]:
    """For each sequence of runs: haplotypes 0 and 1, unphased, that differ as it says."""
    spans, firsts = runs.spans(), np.flatnonzero(runs.symbols == BREAK)
    sizes = np.add.reduceat(runs.lengths, firsts, dtype=np.int64).tolist()
    called, different = (
        spans.take(chosen).merged()
        for chosen in (runs.symbols != MISSING, (runs.symbols > MISSING))
    )
    places = different.select(np.arange(different.size))
    haplotypes = {
        0: Haplotype.of(called, places, REFERENCE, 1, 0),
        1: Haplotype.of(called, places, 1, REFERENCE, 0),
    }
    return map(Contig, names, unpacked(haplotypes, len(sizes)), ((0, size) for size in sizes))
