"""Tables of observations: a row a site, with optional sequence and position columns."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from strandwise.arrays import Floats, Integers
from strandwise.data.alphabet import MISSING, MISSING_WORDS, Alphabet
from strandwise.data.sequences import listed
from strandwise.data.series import Series

from ..files.reading import Source
from .reader import read_table
from .table import Table, is_number

_log = logging.getLogger("strandwise")

DEFAULT_NAME = "sequence"
_ROLES = {
    **dict.fromkeys(("sequence", "chrom", "chr", "chromosome", "contig", "seqid"), "sequence"),
    **dict.fromkeys(("position", "pos"), "position"),
    **dict.fromkeys(("start", "chromstart"), "start"),
    **dict.fromkeys(("end", "chromend"), "end"),
    "distance": "distance",
}
# With no header, the number of columns before the values says what they are.
_LEADING = {0: (), 2: ("sequence", "position"), 3: ("sequence", "start", "end")}

Alphabets = Sequence[Alphabet | None]  # one a value column; None for numbers


def _is_value(cell: str, alphabet: Alphabet | None) -> bool:
    if alphabet is not None:
        return alphabet.code(cell) >= MISSING
    return is_number(cell) or cell.upper() in MISSING_WORDS


def _header(table: Table, alphabets: Alphabets, wanted: Sequence[str]) -> tuple[Table, list[str]]:
    """The rows of data, and the column names; none if the table has no header."""
    first = table.row(0)
    known = {*_ROLES, *(name.lower() for name in wanted)}
    last = first[-len(alphabets) :]
    is_data = any(map(is_number, first[1:] or first)) or all(map(_is_value, last, alphabets))
    if not is_data or known & {cell.lower() for cell in first[1:] or first}:
        return table.without_header(), first
    if len(table.comment) == len(first) and known & {cell.lower() for cell in table.comment}:
        return table, table.comment
    return table, []


def _named_columns(
    table: Table, header: list[str], count: int, wanted: Sequence[str]
) -> tuple[dict[str, int], list[int]]:
    lower = [name.lower() for name in header]
    for name in wanted:
        if lower.count(name.lower()) != 1:
            raise table.source.error(f"expected one column {name!r} among {listed(header, 12)}")
    values = [lower.index(name.lower()) for name in wanted]
    roles: dict[str, int] = {}
    for index, name in enumerate(lower):
        if name in _ROLES and index not in values:
            first = roles.setdefault(_ROLES[name], index)
            if first != index:
                raise table.source.error(
                    f"columns {header[first]} and {header[index]} mean the same"
                )
    others = [index for index, name in enumerate(lower) if name and name not in _ROLES]
    if len(values or others) != count:
        raise table.source.error(
            f"the model reads {count} column(s) of values, and the table has "
            f"{listed((header[index] for index in values or others), 12)}; "
            "name the right ones with --columns"
        )
    if ("start" in roles) != ("end" in roles):
        raise table.source.error("give both start and end (as in BED), or position (from 1)")
    return roles, values or others


def _unnamed_columns(table: Table, count: int) -> tuple[dict[str, int], list[int]]:
    leading = len(table.columns) - count
    if leading not in _LEADING:
        raise table.error(
            f"the model reads {count} column(s) of values, a row a site, and the table has "
            f"{len(table.columns)} and no header; add a header line",
            0,
        )
    roles = {role: index for index, role in enumerate(_LEADING[leading])}
    return roles, list(range(leading, len(table.columns)))


def _values(table: Table, column: int, alphabet: Alphabet | None) -> Floats:
    if alphabet is None:
        return table.numbers(column)
    cells = table.columns[column]
    codes = cells.replace_strict({word: alphabet.code(word) for word in cells.unique()})
    table.refuse(codes < MISSING, column, f"one of {alphabet}")
    return codes.to_numpy().astype(np.float64)


def _coordinates(table: Table, roles: dict[str, int]) -> tuple[Integers, Integers] | None:
    if "start" in roles:
        starts, ends = table.coordinates(roles["start"]), table.coordinates(roles["end"])
        table.refuse(pl.Series(ends <= starts), roles["end"], "an end after the start")
        return starts, ends
    if "position" in roles:
        positions = table.coordinates(roles["position"], lowest=1)
        return positions - 1, positions
    return None


def _check_blank_lines(table: Table) -> None:
    """Where rows alone give the positions, an empty one may be a site whose values are missing."""
    for line in (line for line in table.hollow_lines if line > table.lines[0]):
        raise table.source.error(
            "a row is empty; write NA if it is a site, or else delete it", line
        )
    if count := sum(line > table.lines[0] for line in table.blank_lines):
        _log.warning(f"{table.source.name}: skipped {count:,} blank line(s); a missing site is NA.")


def read_series_table(
    source: Source, alphabets: Alphabets, wanted: Sequence[str] = ()
) -> Iterator[Series]:
    """A series for each sequence, in order of position. `wanted` names the value columns."""
    table, header = _header(read_table(source), alphabets, wanted)
    if len(table) == 0:
        raise source.error(f"it has one line ({listed(header)}), and needs a row for each site")
    if header:
        roles, columns = _named_columns(table, header, len(alphabets), wanted)
    else:
        roles, columns = _unnamed_columns(table, len(alphabets))
    pairs = zip(columns, alphabets, strict=True)
    values = np.column_stack([_values(table, column, alphabet) for column, alphabet in pairs])
    spans = _coordinates(table, roles)
    if spans is None:
        _check_blank_lines(table)
    names = tuple(header[column] for column in columns) if header else ()
    if names and not wanted:
        _log.warning(f"{table.source.name}: reading the column(s) headed {listed(names, 12)}.")
    distances = table.numbers(roles["distance"]) if "distance" in roles else None
    whole = [(DEFAULT_NAME, np.arange(len(table)))]
    for name, unsorted in table.groups(roles["sequence"]) if "sequence" in roles else whole:
        rows = (
            unsorted if spans is None else unsorted[np.argsort(spans[0][unsorted], kind="stable")]
        )
        gaps = None if distances is None else distances[rows[1:]]
        if gaps is not None and not (gaps >= 0).all():
            row = int(rows[1:][np.argmin(gaps >= 0)])
            raise table.error("expected a distance of 0 or more from the site before", row)
        starts, ends = (None, None) if spans is None else (spans[0][rows], spans[1][rows])
        yield Series(name, values[rows], starts, ends, gaps, table.lines[rows], names)
