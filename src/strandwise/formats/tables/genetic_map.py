"""Genetic maps in the layouts of PLINK, HapMap, SHAPEIT and Eagle."""

import re
from typing import NamedTuple, TextIO

import numpy as np

from strandwise.data.genetic_map import ChromosomeMap, GeneticMap, looks_like_morgans
from strandwise.data.genotypes import Markers
from strandwise.data.sequences import name_key

from ..files.reading import PathLike
from .reader import read_table_file
from .table import Table, is_number


class _Columns(NamedTuple):
    chromosome: int | None
    position: int
    centimorgans: int


def _named_columns(table: Table, header: list[str]) -> _Columns:
    def find(pattern: str) -> int | None:
        matches = [i for i, name in enumerate(header) if re.search(pattern, name, re.IGNORECASE)]
        return matches[0] if matches else None

    genetic = find(r"^(?!.*(rate|/mb|_mb)).*(cm|map|genetic|gpos)")
    position = find(r"^(?!.*(cm|genetic|gpos)).*(pos|bp)")
    if genetic is None or position is None:
        raise table.error("the header must name a position column and a cM column", 0)
    return _Columns(find("^#?chr"), position, genetic)


def _unnamed_columns(table: Table) -> _Columns:
    if len(table.columns) == 3:  # as RFMix has it
        return _Columns(0, 1, 2)
    if len(table.columns) not in (4, 6):
        raise table.error(
            "a map with no header must have PLINK's columns: chromosome, name, cM, position", 0
        )
    # Eagle's and HapMap's order has the position second and a cM last.
    return (
        _Columns(0, 1, 3)
        if table.columns[3].str.contains(r"\.\d*[1-9]\d*$").any()
        else _Columns(0, 3, 2)
    )


def _chromosome(table: Table, name: str, columns: _Columns) -> ChromosomeMap:
    positions, genetic = (
        table.coordinates(columns.position) - 1,
        table.numbers(columns.centimorgans),
    )
    for row in np.flatnonzero(~np.isfinite(genetic))[:1]:
        raise table.error("it has no genetic position", row)
    order = np.lexsort((genetic, positions))
    positions, genetic = positions[order], genetic[order]
    for place in np.flatnonzero(np.diff(genetic) < 0)[:1]:
        raise table.error(
            f"the map runs backwards, from {genetic[place]:g} cM at position "
            f"{positions[place] + 1:,} to {genetic[place + 1]:g} cM here",
            order[place + 1],
        )
    distinct = np.diff(positions, prepend=-2) > 0
    return ChromosomeMap(name, positions[distinct], genetic[distinct])


def read_genetic_map(path: PathLike) -> GeneticMap:
    """The layout is worked out from the header, or else from the columns."""
    table = read_table_file(path)
    if not any(map(is_number, table.row(0))):
        columns, table = _named_columns(table, table.row(0)), table.without_header()
    elif len(table.comment) == len(table.columns) and "pos" in " ".join(table.comment).lower():
        columns = _named_columns(table, table.comment)
    else:
        columns = _unnamed_columns(table)
    groups = (
        [("", np.arange(len(table)))]
        if columns.chromosome is None
        else table.groups(columns.chromosome)
    )
    maps = [_chromosome(table.rows(rows), name, columns) for name, rows in groups if len(rows)]
    if not any(chromosome.centimorgans[-1] > chromosome.centimorgans[0] for chromosome in maps):
        raise table.source.error("its genetic positions never rise, so it is no genetic map")
    bases, length = np.sum([(np.ptp(own.positions), np.ptp(own.centimorgans)) for own in maps], 0)
    if looks_like_morgans(bases, length):
        raise table.source.error(
            f"it has {length:.2g} cM in {bases / 1e6:,.0f} Mb; if it is in Morgans, multiply by 100"
        )
    return GeneticMap({name_key(chromosome.name): chromosome for chromosome in maps})


def write_plink_map(markers: Markers, stream: TextIO) -> None:
    assert markers.chromosomes is not None and markers.positions is not None
    genetic = np.zeros(len(markers)) if markers.centimorgans is None else markers.centimorgans
    columns = (markers.chromosomes, markers.names, genetic.tolist(), markers.positions.tolist())
    stream.writelines(
        f"{chromosome}\t{name}\t{centimorgans:.6f}\t{position + 1}\n"
        for chromosome, name, centimorgans, position in zip(*columns, strict=True)
    )
