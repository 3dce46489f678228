"""The rows of a table, as columns by meaning, and the types that those columns have."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl

from strandwise.arrays import Floats, Integers
from strandwise.data.alphabet import MISSING_WORDS
from strandwise.data.chromosomes import Respeller
from strandwise.errors import InputError

from ..files.reading import Source

Cells = Sequence[str] | pl.Series

_LARGEST_WHOLE = 2**53
_MISSING = f"(?i)^({'|'.join(map(re.escape, MISSING_WORDS))})$"
_FLOAT = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_MEANT_AS_NUMBER = re.compile(r"(?i)[-+<>~\N{MINUS SIGN}]?([.,]?\d[^ :_]*|inf)")


def is_number(cell: str) -> bool:
    return _FLOAT.fullmatch(cell) is not None


def first_spellings(labels: Iterable[str]) -> list[str]:
    """Each label as it first occurs, whatever its case, its accents' form or a full stop."""
    first: dict[str, str] = {}
    spelled = functools.cache(
        lambda name: first.setdefault(normalize("NFKC", name).lower().rstrip("."), name)
    )
    return list(map(spelled, labels))


def _matching(cells: pl.Series, pattern: str) -> pl.Series:
    if cells.dtype == pl.Categorical:
        spellings = cells.unique().cast(pl.String)
        return cells.is_in(spellings.filter(spellings.str.contains(pattern)).to_list())
    return cells.str.contains(pattern)


def missing(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.is_nan().fill_null(True)
    if cells.dtype.is_integer():
        return cells.is_null()
    return _matching(cells, _MISSING)


@dataclass(frozen=True)
class Column:
    """Text. Its names are patterns, best first, for headers in lower case without punctuation."""

    names: str = ""  # separated by " > "
    _: KW_ONLY
    fits: Callable[[str], object] | None = None  # whether a cell seems meant for this column
    searched: bool = False  # with no name or place, any column that holds its type is it
    any_one: bool = False  # of several that could be it, the first will do
    ignored: bool = False  # declared only so that it is taken for nothing else
    omissible: bool = False  # a row may end before it
    categorical: bool = False  # few cells differ, so a large file's may come as a Categorical

    def holds(self, filled: Cells) -> bool:
        first = filled[:60]
        return self.fits is None or 2 * sum(map(bool, map(self.fits, first))) >= len(first)

    def read(self, table: "Table", role: str) -> Any:
        return table.cells[role]


class Name(Column):
    def read(self, table: "Table", role: str) -> pl.Series:
        # A spreadsheet's row of totals is no chromosome.
        wrong = r"^$|\p{Cc}" + (r"|^(?i)(grand )?totals?:?$" if role == "chrom" else "")
        table.refuse(_matching(table.cells[role], wrong), role, "a name")
        return table.cells[role]


@dataclass(frozen=True)
class Number(Column):
    """NaN where missing. A decimal comma is read unless it could separate thousands."""

    lowest: float = -np.inf
    highest: float = np.inf
    expected: str = ""
    _: KW_ONLY
    fits: Callable[[str], object] | None = _MEANT_AS_NUMBER.fullmatch
    text_below: float = -np.inf  # the digits of smaller values say more than a double holds

    def read(self, table: "Table", role: str) -> Floats:
        cells = table.cells[role]
        if (values := cells.cast(pl.Float64, strict=False)).has_nulls():
            cells = cells.str.replace("\N{MINUS SIGN}", "-", literal=True)
            if (commas := cells.str.contains(",", literal=True)).any():
                grouped = cells.filter(commas).str.contains(r"^[-+]?[1-9]\d{0,2}(,\d{3})+$").all()
                if grouped or cells.str.contains(r"\d\.\d").any():
                    table.refuse(commas, role, "a number with no comma (is it for thousands?)")
                cells = cells.str.replace(",", ".", literal=True)
            values = cells.cast(pl.Float64, strict=False)
            table.refuse(values.is_null() & ~missing(cells), role, "a number, or NA")
        numbers = values.to_numpy(writable=cells.dtype == pl.String)
        if self.expected:
            table.refuse((numbers < self.lowest) | (numbers > self.highest), role, self.expected)
        return numbers


@dataclass(frozen=True)
class Whole(Number):
    """Also as 100,000, or as the exact 1e+05 that R writes when that is shorter."""

    lowest: float = 0

    def read(self, table: "Table", role: str) -> Any:
        cells = table.cells[role]
        if (values := cells.cast(pl.Int64, strict=False)).has_nulls():
            cells = cells.cast(pl.String).fill_null("")
            # 1.000 is one to some people and a thousand to others.
            table.refuse(cells.str.contains(r"^\d{1,3}\.\d{3}$"), role, "a number with no dot")
            parts = cells.str.extract_groups(r"^\d[.,]?(\d*)([eE])\+?(\d{1,2})$").struct.unnest()
            decimals, power = parts["1"].str.len_bytes(), parts["3"].cast(pl.Int64)
            unlike_r = (parts["2"] == "E") | ((decimals > 0) & (cells.str.len_bytes() > power))
            rounded = unlike_r & (decimals < power)
            table.refuse(rounded, role, "every digit (did a spreadsheet round it?)")
            grouped = cells.str.contains(r"^\d{1,3}(,\d{3})+$")
            plain = cells.str.replace_all(",", "").zip_with(grouped, cells)
            values = plain.cast(pl.Float64, strict=False)
        whole = values.is_between(self.lowest, _LARGEST_WHOLE)
        if values.dtype.is_float():
            whole &= values == values.floor()
        table.refuse(~whole.fill_null(False), role, f"a whole number from {self.lowest}")
        return values.cast(pl.Int64).to_numpy()


@dataclass(frozen=True, eq=False)
class Table:
    """`table[role]` is a column as its type reads it, and `cells[role]` its text."""

    source: Source
    cells: dict[str, pl.Series]
    lines: Integers
    types: Mapping[str, Column]
    names: Mapping[str, str]  # as the header has them, or else the columns' numbers
    hollow_lines: Sequence[int] = ()  # that hold a row's separators and nothing else
    holds_lines: bool = True  # a column of text keeps the whole lines in memory

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, role: str) -> bool:
        return role in self.cells

    def __getitem__(self, role: str) -> Any:
        return self.types[role].read(self, role)

    @property
    def extras(self) -> list[str]:
        """The roles of the columns that no declared meaning claimed: their numbers."""
        return [role for role in self.cells if role.isdigit()]

    def rows(self, chosen: Integers) -> "Table":
        cells = {role: column.gather(chosen) for role, column in self.cells.items()}
        return replace(self, cells=cells, lines=self.lines[chosen])

    def without(self, marks: pl.Series) -> "Table":
        return self.rows((~marks).arg_true().to_numpy()) if marks.any() else self

    def error(self, message: str, row: int) -> InputError:
        return self.source.error(message, int(self.lines[row]))

    def refuse(self, wrong: Any, role: str, expected: str) -> None:
        """Raise for the first row that `wrong` marks."""
        if wrong.any():
            row = int(pl.Series(wrong).arg_true()[0])
            name, cell = self.names[role][:60], str(self.cells[role][row])[:60]
            place = name and f" in column {name if name.isdigit() else repr(name)}"
            raise self.error(f"expected {expected}{place}, not {cell!r}", row)

    def refuse_repeats(self, names: Sequence[str]) -> None:
        rows: dict[str, int] = {}
        for row, name in enumerate(names):
            if rows.setdefault(name, row) != row:
                raise self.error(
                    f"{name[:40]!r} is also on {self.source.place(self.lines[rows[name]])}", row
                )

    def groups(self, role: str) -> Iterator[tuple[str, Integers]]:
        """Each chromosome as first spelled, in order of appearance, and its rows."""
        names, respelled = self[role], Respeller()
        if others := {
            name: new
            for name in names.unique(maintain_order=True).to_list()
            if (new := respelled(name)) != name
        }:
            names = names.replace(others)
        frame = names.alias("name").to_frame().with_row_index()
        grouped = frame.group_by("name", maintain_order=True).agg("index")
        rows = grouped["index"].explode().to_numpy().astype(np.int64)
        stops = grouped["index"].list.len().cum_sum().to_list()
        members = (rows[start:stop] for start, stop in itertools.pairwise([0, *stops]))
        return zip(grouped["name"].to_list(), members, strict=True)


def joined(parts: Sequence[Table]) -> Table:
    cells = {role: pl.concat([part.cells[role] for part in parts]) for role in parts[0].cells}
    lines = np.concatenate([part.lines for part in parts])
    hollow = [line for part in parts for line in part.hollow_lines if lines[0] < line < lines[-1]]
    return replace(parts[0], cells=cells, lines=lines, hollow_lines=hollow)
