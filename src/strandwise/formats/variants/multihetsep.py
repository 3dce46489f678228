"""MSMC's input. A line has a chromosome, a position, the sites called since the line before (with
this one), and the haplotypes' alleles: several strings if the phase is uncertain."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Integers, end_to_end, run_bounds
from strandwise.data.chromosomes import Respeller
from strandwise.data.sequences import in_batches

from ..files.reading import Source
from ..tables.reader import TableReader
from ..tables.schema import CHROMOSOME, Schema
from ..tables.table import Column, Table, Whole

UNKNOWN = ord("?")
_MULTIHETSEP = Schema(
    "VCF, psmcfa, or multihetsep with its four columns",
    {"chrom": CHROMOSOME, "pos": Whole("", 1), "called": Whole("", 1), "alleles": Column()},
    required="chrom pos called alleles",
    layouts=["chrom pos called alleles"],
    ordered=True,
    standard=True,
    mismatch="",
)


class SegregatingSites(NamedTuple):
    """The last axis is that of the lines. Alleles are letters, as (haplotypes, lines)."""

    lines: Integers
    owners: Integers  # the numbers of their chromosomes
    positions: Integers  # from 0
    called: Integers
    varies: Booleans  # the known alleles differ, among all the file's haplotypes
    alleles: NDArray[np.uint8]  # in the first phasing
    others: NDArray[np.uint8]  # in the phasings where they are not those
    switches: NDArray[np.uint8]  # alike for haplotypes that change in the same phasings

    @property
    def firsts(self) -> Integers:
        """The first row of each chromosome."""
        return run_bounds(self.owners)[:-1]

    def take(self, rows: Integers) -> "SegregatingSites":
        return SegregatingSites._make(column[..., rows] for column in self)


def multihetsep_reader(source: Source) -> tuple[TableReader, int]:
    """With the number of haplotypes."""
    reader = TableReader(source, _MULTIHETSEP)
    return reader, len(_checked(reader.sample)[0].partition(",")[0])


def _checked(table: Table) -> pl.Series:
    alleles: pl.Series = table["alleles"].str.to_uppercase()
    wrong = ~alleles.str.contains(r"^[ACGTN0-9?]+(,[ACGTN0-9?]+)*$")
    table.refuse(wrong, "alleles", "alleles such as ACCA")
    return alleles


def _alternatives(letters: NDArray[np.uint8], sizes: Integers) -> NDArray[np.uint8]:
    """Alleles, others and switches, from the (phasings, haplotypes) of lines with several."""
    firsts = np.cumsum(sizes) - sizes
    alleles = letters[firsts]
    changed = letters != alleles.repeat(sizes, axis=0)
    others = np.maximum.reduceat(np.where(changed, letters, 0), firsts)
    third = np.logical_or.reduceat(changed & (letters != others.repeat(sizes, axis=0)), firsts)
    alleles[third | (others == UNKNOWN)] = UNKNOWN
    weights = np.random.default_rng(0).integers(2**63, size=(len(letters), 1), dtype=np.uint64)
    patterns = np.add.reduceat(changed * weights, firsts)
    switches = np.array([(patterns == column[:, None]).argmax(axis=1) for column in patterns.T]).T
    return np.array([alleles, np.where(others > 0, others, alleles), switches], np.uint8)


def _sites_of(
    table: Table, width: int, haplotypes: Sequence[int]
) -> tuple[list[str], SegregatingSites]:
    lists = _checked(table).str.replace_all("N", "?", literal=True).str.split(",")
    sizes, phasings = lists.list.len().to_numpy().astype(np.int64), lists.explode()
    firsts, uneven = np.cumsum(sizes) - sizes, (phasings.str.len_bytes() != width).to_numpy()
    if len(table) and uneven.any():
        expected = f"{width} haplotypes, as on the first line,"
        table.refuse(np.logical_or.reduceat(uneven, firsts), "alleles", expected)
    letters = np.frombuffer(phasings.str.join("").item().encode(), np.uint8).reshape(-1, width)
    first = np.ascontiguousarray(letters[firsts].T)
    known = first != UNKNOWN
    varies = (known & (first != (first * known).max(axis=0))).any(axis=0)
    alleles = first[list(haplotypes)]
    columns = np.array([alleles, alleles, np.zeros_like(alleles)])
    if (several := sizes > 1).any():
        chosen = letters[several.repeat(sizes)][:, haplotypes]
        columns[..., several] = _alternatives(chosen, sizes[several]).transpose(0, 2, 1)
    groups = list(table.groups("chrom"))
    rows, bounds = end_to_end([rows for _, rows in groups] or [firsts])
    owners = np.empty(len(table), np.int64)
    owners[rows] = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    sites = table.lines, owners, table["pos"] - 1, table["called"], varies, *columns
    return [name for name, _ in groups], SegregatingSites._make(sites)


def _check_counts(sites: SegregatingSites, source: Source) -> None:
    lines, called, room = sites.lines, sites.called, np.diff(sites.positions, prepend=-1)
    room[sites.firsts] = sites.positions[sites.firsts] + 1
    for row in np.flatnonzero(called > room)[:1]:
        cause = f"{called[row]:,} called sites cannot fit in the {room[row]:,} since "
        cause += "the line before"
        if room[row] < 1:
            cause = f"the position is not after that of line {lines[row - 1]}; sort the file"
        raise source.error(cause, lines[row])


def read_multihetsep(
    reader: TableReader, width: int, haplotypes: Sequence[int], threads: int | None
) -> Iterator[tuple[list[str], SegregatingSites]]:
    """The lines of a chromosome, or of many short ones, for at most 256 of `width` haplotypes."""
    chromosomes, respelled, parts = dict[str, int](), Respeller(), []
    for names, sites in reader.parts(lambda table: _sites_of(table, width, haplotypes), threads):
        numbers = [chromosomes.setdefault(respelled(name), len(chromosomes)) for name in names]
        parts.append(sites._replace(owners=np.array(numbers, np.int64)[sites.owners]))
    if not chromosomes:
        return
    whole = SegregatingSites(*(np.concatenate(one, axis=-1) for one in zip(*parts, strict=True)))
    parts.clear()
    order = np.argsort(whole.owners, kind="stable")
    spans = zip(chromosomes, pairwise(run_bounds(whole.owners[order]).tolist()), strict=True)
    for batch in in_batches(spans, lambda span: span[1][1] - span[1][0]):
        sites = whole.take(order[batch[0][1][0] : batch[-1][1][1]])
        _check_counts(sites := sites._replace(owners=sites.owners - sites.owners[0]), reader.source)
        yield [name for name, _ in batch], sites
