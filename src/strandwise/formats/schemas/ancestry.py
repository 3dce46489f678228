"""Tables of ancestry: each sample's proportions, or its tracts."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from strandwise.arrays import Floats, Integers, run_bounds, spellings_of
from strandwise.data.chromosomes import name_key
from strandwise.formats.sample_table import labels_of, sample_names
from strandwise.formats.tables.schema import CHROMOSOME, SAMPLE, Schema
from strandwise.formats.tables.table import Column, Name, Number, Table, Whole, first_spellings
from strandwise.messages import warn

ANCESTRY = Schema(
    "a table of ancestry, with a header",
    {
        "sample": Name(SAMPLE),
        "haplotype": Whole("hap|haplotype"),
        "chrom": CHROMOSOME,
        "start": Whole("start"),
        "end": Whole("end"),
        "first": Whole("firstmarkerpos"),
        "last": Whole("lastmarkerpos"),
        "ancestry": Column("ancestry"),
    },
    required="sample",
    layouts=["sample ..."],
    extras=Number(),
    ordered=True,
)


class Proportions(NamedTuple):
    samples: Sequence[str]
    values: Floats  # (samples, K); NaN where unknown


class TractTable(NamedTuple):
    ancestries: Sequence[str]
    chromosomes: Sequence[str]  # their keys
    # By sample: sorted rows of haplotype, chromosome, start, end and ancestry.
    tracts: Mapping[str, Integers]


def proportions_in(table: Table, prefixes: Sequence[str], *, or_named: bool = False) -> Proportions:
    """Columns named by the first of the prefixes that occurs, then 1, 2 and so on.

    If a row falls short of 1, the rest is one more proportion. With `or_named`, columns of any
    names will do, as a painting has, if together they sum to 1.
    """
    roles = {re.sub("[_ ]", "", table.names[role].lower()): role for role in table.extras}
    prefix, columns = next((one for one in prefixes if f"{one}1" in roles), ""), list[Floats]()
    while prefix and (role := roles.get(f"{prefix}{len(columns) + 1}")):
        columns.append(table[role])
    if or_named and not columns and len(named := [table[role] for role in table.extras]) > 1:
        columns = [] if (np.abs(np.sum(named, axis=0) - 1) > 0.02).any() else named
    if not columns:
        raise table.source.error(f"it needs rows under a header with the column {prefixes[0]}1")
    values, totals = np.column_stack(columns), np.sum(columns, axis=0)
    for row in np.flatnonzero((values < 0).any(axis=1) | (totals > 1.02))[:1]:
        raise table.error("proportions must be from 0 to 1, and sum to at most 1", row)
    if (totals < 0.98).any():
        values = np.column_stack([values, np.maximum(1 - totals, 0)])
    table.refuse_repeats(samples := sample_names(table, ()))
    return Proportions(samples, values)


def _numbered(
    cells: pl.Series, keys_of: Callable[[list[str]], Iterable[str]]
) -> tuple[list[str], Integers]:
    """The distinct keys of the cells' spellings, and each cell's among them."""
    (spellings, spelled), keys = spellings_of(cells), dict[str, int]()
    numbers = [keys.setdefault(key, len(keys)) for key in keys_of(spellings.to_list())]
    return list(keys), np.array(numbers, np.int64)[spelled]


def tracts_in(table: Table) -> TractTable:
    """Haplotypes are 0 and 1, or 1 and 2. Ends are as in BED, or the first and last markers."""
    inclusive = "first" in table
    bounds = ("first", "last") if inclusive else ("start", "end")
    for absent in (
        role for role in ("haplotype", "chrom", "ancestry", *bounds) if role not in table
    ):
        raise table.source.error(f"a table of tracts needs the column {absent}")
    if (unknown := pl.Series(labels_of(table, "ancestry")) == "").any():
        table.refuse(pl.Series([unknown.all()]), "ancestry", "an ancestry")
        warn(f"{table.source.name}: left out {unknown.sum():,} tracts of unknown ancestry.")
        table = table.without(unknown)
    starts, ends, copies = table[bounds[0]] - inclusive, table[bounds[1]], table["haplotype"]
    if (copies == 1).all():
        raise table.source.error("its haplotypes are all 1; give both, or number the first 0")
    copies = copies - (copies.max() == 2)
    for row in np.flatnonzero((copies < 0) | (copies > 1) | (ends <= starts))[:1]:
        raise table.error("expected haplotype 0 or 1, and an end after the start", row)
    names, chromosomes = (table[role].str.replace("^'", "") for role in ("ancestry", "chrom"))
    ancestries, labels = _numbered(names, first_spellings)
    keys, numbers = _numbered(chromosomes, lambda spellings: map(name_key, spellings))
    samples, owners = _numbered(pl.Series(sample_names(table, ()), dtype=pl.String), list)
    order = np.lexsort((starts, numbers, copies, owners))
    rows = np.column_stack([copies, numbers, starts, ends, labels])[order]
    follows = (np.diff(owners[order]) == 0) & (rows[1:, :2] == rows[:-1, :2]).all(axis=1)
    for place in np.flatnonzero(follows & (rows[1:, 2] < rows[:-1, 3]))[:1]:
        raise table.error("this tract overlaps another of the same haplotype", order[place + 1])
    by_sample = np.split(rows, run_bounds(owners[order])[1:-1])
    return TractTable(ancestries, keys, dict(zip(samples, by_sample, strict=False)))
