"""Tables with a row for each sample: their populations, or their shares of ancestry."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from strandwise.arrays import Floats
from strandwise.data.sequences import listed

from .files.reading import PathLike
from .files.writing import from_text_cell
from .tables.reader import read_table_file
from .tables.table import Table

SAMPLE_HEADER = r"#?(sample|i?id|ind|indiv|individual|label|name)([ _.]?(id|name))?s?"
_POPULATION = r"(pop|population|location|place|site|group|cluster|origin)([ _.]?(id|name))?"
_NO_POPULATION = ("", "-", ".", "?", "NA", "N/A", "#N/A")


class Shares(NamedTuple):
    samples: Sequence[str]
    values: Floats  # (samples, K); NaN where unknown


def column_named(header: Sequence[str], pattern: str) -> int | None:
    return next((i for i, name in enumerate(header) if re.fullmatch(pattern, name, re.I)), None)


def distinct_rows(table: Table, names: list[str]) -> list[str]:
    """The rows' names, if none is repeated."""
    rows: dict[str, int] = {}
    for row, name in enumerate(names):
        if rows.setdefault(name, row) != row:
            raise table.error(f"{name[:40]!r} is also on line {table.lines[rows[name]]}", row)
    return names


def read_sample_table(path: PathLike, samples: Iterable[str]) -> Table:
    """An accent is one character or two, by where it was typed. Names take the samples' form."""
    table = read_table_file(path)
    forms = {normalize("NFC", name): name for name in samples if not name.isascii()}
    columns = [own.str.normalize("NFC").replace(forms) for own in table.columns]
    return replace(table, columns=columns)


def _distinct_samples(table: Table, column: int) -> list[str]:
    return distinct_rows(table, list(map(from_text_cell, table.columns[column])))


def read_populations(path: PathLike, samples: Collection[str]) -> dict[str, str]:
    """Sample, then population; or PLINK's family, sample, population; or named columns.

    The genotypes' `samples` show which column holds the names.
    """
    table = read_sample_table(path, samples)
    if len(table.columns) < 2:
        raise table.error("it needs two columns: the sample and its population", 0)
    wanted, header = set(samples), table.row(0)
    # A header names no sample, and if its words are unfamiliar, none is repeated below it.
    alone = len(table) > 2 and all((column == column[0]).sum() == 1 for column in table.columns)
    named = not wanted.intersection(header) and (
        alone or column_named(header, SAMPLE_HEADER) is not None
    )
    table = table.without_header() if named else table
    matches = [len(wanted.intersection(map(from_text_cell, cells))) for cells in table.columns[:2]]
    if not any(matches):
        raise table.source.error(
            f"none of its samples ({listed(table.columns[0])}) is among the genotypes' "
            f"({listed(samples)})"
        )
    # Where family and sample are the same name, the population is third.
    twice = len(table.columns) > 2 and table.columns[0].equals(table.columns[1])
    sample = 1 if twice else int(np.argmax(matches))
    population = column_named(header, _POPULATION) if named else None
    if population is None or population == sample:
        population = (sample + 1) % len(table.columns)
    spellings: dict[str, str] = {}
    for row, group in enumerate(table.columns[population]):
        if spellings.setdefault(group.lower(), group) != group:
            other = spellings[group.lower()]
            raise table.error(
                f"is {group[:40]!r} the population {other[:40]!r}? Spell them alike or apart", row
            )
    pairs = zip(_distinct_samples(table, sample), table.columns[population], strict=True)
    return {name: group for name, group in pairs if group.upper() not in _NO_POPULATION}


def shares_in(table: Table, prefixes: Sequence[str]) -> Shares:
    """Columns named by the first of the prefixes that occurs, then 1, 2 and so on.

    If every row falls short of 1, the rest is one more share.
    """
    source, header, table = table.source, table.row(0), table.without_header()
    if len(table.comment) == len(header) and column_named(header, SAMPLE_HEADER) is None:
        raise source.error("its header line starts with #; remove that sign")
    columns: list[int] = []
    for prefix in prefixes:
        if not columns:
            while (found := column_named(header, f"{prefix}[ _]?{len(columns) + 1}")) is not None:
                columns.append(found)
    if not columns or len(table) == 0:
        raise source.error(f"it needs rows under a header with the column {prefixes[0]}1")
    values = np.stack([table.numbers(column) for column in columns], axis=1)
    totals = values.sum(axis=1)
    for row in np.flatnonzero((values < 0).any(axis=1) | (totals > 1.02))[:1]:
        raise table.error("shares must be from 0 to 1, and sum to at most 1", row)
    if (totals < 0.98).any():
        values = np.column_stack([values, np.maximum(1 - totals, 0)])
    return Shares(_distinct_samples(table, column_named(header, SAMPLE_HEADER) or 0), values)
