"""A square table of numbers, with or without names along its top and side."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from strandwise.arrays import Floats

from ..files.reading import PathLike, open_source
from .reader import TableReader
from .table import is_number


class Matrix(NamedTuple):
    names: list[str] | None
    values: Floats


def _is_value(cell: str) -> bool:
    return all(map(is_number, cell.split("/", 1)))


def read_matrix(path: PathLike) -> Matrix:
    """A value may be a fraction, such as 1/3."""
    with open_source(path) as source:
        reader = TableReader(source)
        corner, *others = reader.first_row
        numeric = (
            corner and all(map(_is_value, others or [corner])) and len(others) + 1 == reader.width
        )
        header = None if numeric else reader.take_header()
        table = reader.whole()
    size, width = len(table), len(table.columns)
    labelled = width == size + 1 and (header is not None or not _is_value(table.columns[0][0]))
    if width != size + labelled or size == 0:
        raise source.error(f"it has {size} rows and {width} columns, and must be square")
    names = table.columns[0].to_list() if labelled else header and header[:size]
    if (
        labelled
        and header
        and list(map(str.lower, header[1:width])) != list(map(str.lower, names or ()))
    ):
        raise source.error("its rows and its columns must name the same states in the same order")
    columns = []
    for index in range(labelled, width):
        parts = table.columns[index].str.splitn("/", 2).struct.unnest().fill_null("1")
        above, below = (
            replace(table, columns=[*table.columns[:index], part]).numbers(index) for part in parts
        )
        table.refuse(pl.Series(np.isnan(above) | ~(below > 0)), index, "a number")
        columns.append(above / below)
    return Matrix(names, np.column_stack(columns))
