"""Tables of ancestry tracts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Integers
from strandwise.data.sequences import name_key

from ..files.writing import from_text_cell
from .table import Table

_KEYS = ("sample", "haplotype", "chrom", "ancestry")
_AS_IN_BED, _INCLUSIVE = ("start", "end"), ("first_marker_pos", "last_marker_pos")


class TractTable(NamedTuple):
    ancestries: Sequence[str]
    # By sample, chromosome key and haplotype: sorted rows of start, end and ancestry.
    tracts: Mapping[tuple[str, str, int], Integers]


def holds_tracts(table: Table) -> bool:
    return "haplotype" in map(str.lower, table.row(0))


def tracts_in(table: Table) -> TractTable:
    """Haplotypes are 0 and 1, or 1 and 2. Ends are as in BED, or the first and last markers."""
    places = {name.lower(): place for place, name in enumerate(table.row(0))}
    inclusive = _INCLUSIVE[0] in places
    bounds = _INCLUSIVE if inclusive else _AS_IN_BED
    if absent := [name for name in (*_KEYS, *bounds) if name not in places]:
        raise table.error(f"a table of tracts needs the column {absent[0]}", 0)
    table = table.without_header()
    starts, ends, copies = (table.coordinates(places[name]) for name in (*bounds, "haplotype"))
    copies = copies - (copies.max(initial=0) == 2)
    for row in np.flatnonzero((copies < 0) | (copies > 1) | (ends <= starts - inclusive))[:1]:
        raise table.error("expected haplotype 0 or 1, and an end after the start", row)
    samples, chromosomes, names = (
        list(map(from_text_cell, table.columns[places[name]]))
        for name in ("sample", "chrom", "ancestry")
    )
    spellings: dict[str, str] = {}
    names = [spellings.setdefault(name.lower(), name) for name in names]
    ancestries = {name: k for k, name in enumerate(spellings.values())}
    rows: dict[tuple[str, str, int], list[int]] = {}
    for row, key in enumerate(
        zip(samples, map(name_key, chromosomes), copies.tolist(), strict=True)
    ):
        rows.setdefault(key, []).append(row)
    columns = np.column_stack([starts - inclusive, ends, [ancestries[name] for name in names]])
    tracts = {}
    for key, own in rows.items():
        order = np.array(own)[np.argsort(starts[own], kind="stable")]
        for place in np.flatnonzero(columns[order[1:], 0] < columns[order[:-1], 1])[:1]:
            raise table.error("this tract overlaps another of the same haplotype", order[place + 1])
        tracts[key] = columns[order]
    return TractTable(list(ancestries), tracts)
