"""A table's cells, as text, and the values that they spell."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from strandwise.arrays import Floats, Integers
from strandwise.data.alphabet import MISSING_WORDS
from strandwise.errors import InputError

from ..files.reading import Source

_LARGEST_WHOLE = 2**53
_FLOAT = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def is_number(cell: str) -> bool:
    return _FLOAT.fullmatch(cell) is not None


@dataclass(frozen=True, eq=False)
class Table:
    """The rows, header included, without blank, comment and title lines."""

    source: Source
    columns: list[pl.Series]
    lines: Integers
    comment: list[str]  # the cells of a '#' line just above the rows, which may be their header
    # Lines between the rows that held nothing, and those of them that had a row's separators.
    blank_lines: list[int]
    hollow_lines: list[int]
    names: Sequence[str] = ()  # of the columns, for messages; by default they are numbered

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, index: int) -> list[str]:
        return [column[index] for column in self.columns]

    def rows(self, chosen: Integers) -> "Table":
        columns = [column.gather(chosen) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[chosen])

    def select(self, chosen: Sequence[int], names: Sequence[str]) -> "Table":
        return replace(self, columns=[self.columns[index] for index in chosen], names=names)

    def without(self, marks: pl.Series) -> "Table":
        return self.rows((~marks).arg_true().to_numpy()) if marks.any() else self

    def without_header(self) -> "Table":
        return replace(self, columns=[column[1:] for column in self.columns], lines=self.lines[1:])

    def error(self, message: str, row: int) -> InputError:
        return self.source.error(message, int(self.lines[row]))

    def refuse(self, wrong: pl.Series, column: int, expected: str) -> None:
        """Raise for the first row that `wrong` marks."""
        if wrong.any():
            row = int(wrong.arg_true()[0])
            cell = self.columns[column][row][:60]
            name = repr(self.names[column][:60]) if self.names else column + 1
            raise self.error(f"expected {expected} in column {name}, not {cell!r}", row)

    def numbers(self, column: int) -> Floats:
        """NaN where missing. A decimal comma is read unless it could separate thousands."""
        if not (plain := self.columns[column].cast(pl.Float64, strict=False)).has_nulls():
            return plain.to_numpy().copy()
        cells = self.columns[column].str.replace("\N{MINUS SIGN}", "-", literal=True)
        commas = cells.str.contains(",", literal=True)
        if commas.any():
            grouped = cells.filter(commas).str.contains(r"^[-+]?[1-9]\d{0,2}(,\d{3})+$").all()
            if grouped or cells.str.contains(r"\d\.\d").any():
                self.refuse(commas, column, "a number with no comma (is it for thousands?)")
            cells = cells.str.replace(",", ".", literal=True)
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count():
            missing = cells.str.to_uppercase().is_in(MISSING_WORDS)
            self.refuse(values.is_null() & ~missing, column, "a number, or NA")
        return values.to_numpy().astype(np.float64)

    def coordinates(self, column: int, lowest: int = 0) -> Integers:
        """Whole numbers, also as 1e+05 or 100,000."""
        cells = self.columns[column]
        values = cells.cast(pl.Int64, strict=False)
        if values.null_count():
            # 1.000 is one to some people and a thousand to others.
            self.refuse(cells.str.contains(r"^\d{1,3}\.\d{3}$"), column, "a number with no dot")
            grouped = cells.str.contains(r"^\d{1,3}(,\d{3})+$")
            plain = cells.str.replace_all(",", "").zip_with(grouped, cells)
            values = plain.cast(pl.Float64, strict=False)
        whole = values.is_between(lowest, _LARGEST_WHOLE) & (values == values.floor())
        self.refuse(~whole.fill_null(False), column, f"a whole number from {lowest}")
        return values.cast(pl.Int64).to_numpy()

    def groups(self, column: int) -> Iterator[tuple[str, Integers]]:
        """Each distinct cell, in order of first appearance, and its rows."""
        self.refuse(self.columns[column] == "", column, "a sequence name")
        self.refuse(self.columns[column].str.contains(r"\p{Cc}"), column, "a printable name")
        frame = self.columns[column].alias("name").to_frame().with_row_index()
        grouped = frame.group_by("name", maintain_order=True).agg("index")
        rows = grouped["index"].explode().to_numpy().astype(np.int64)
        yield from zip(
            grouped["name"],
            np.split(rows, grouped["index"].list.len().cum_sum().to_numpy()[:-1]),
            strict=False,
        )
