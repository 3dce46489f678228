"""PLINK's tables of phenotypes and covariates: family and sample, or sample alone, then values."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from strandwise.arrays import Floats, Integers
from strandwise.data.alphabet import MISSING_WORDS
from strandwise.data.sequences import listed

from ..files.reading import PathLike
from ..sample_table import SAMPLE_HEADER, column_named, distinct_rows, read_sample_table
from .table import Table, is_number

MAX_COVARIATES = 200  # counting each category but one
_MISSING = -9
_FAMILY = "#?(fid|family([ _.]?id)?)"
_PEDIGREE = ("SID", "PAT", "MAT")


class Variables(NamedTuple):
    names: Sequence[str]
    values: Floats  # (the genotypes' samples, names); NaN where unknown
    notes: Sequence[str]


class _People(NamedTuple):
    """A table's rows of the genotyped samples, and its columns of values."""

    table: Table
    samples: Integers
    notes: list[str]

    def chosen(self, names: Sequence[str]) -> list[int]:
        known = [name.lower() for name in self.table.names]
        for name in names:
            if known.count(name.lower()) != 1:
                raise self.table.source.error(
                    f"it has no single column {name!r}; it has {listed(self.table.names, 30)}"
                )
        return [known.index(name.lower()) for name in names]

    def numbers(self, column: int) -> Floats:
        values = self.table.numbers(column)
        self.table.refuse(pl.Series(np.abs(values) > 1e100), column, "a finite number, or NA")
        if coded := int((values == _MISSING).sum()):
            name = self.table.names[column]
            self.notes.append(f"{coded:,} values of {name} are -9, which is missing, as in PLINK.")
        return np.where(values == _MISSING, np.nan, values)

    def variables(self, names: list[str], columns: list[Floats], samples: int) -> Variables:
        values = np.full((samples, len(names)), np.nan)
        for index, column in enumerate(columns):
            values[self.samples, index] = column
        return Variables(names, values, self.notes)


def _headed(table: Table, samples: Sequence[str]) -> tuple[Table, list[str], list[int]]:
    """The rows, the columns' names, and the columns of any family and of the sample."""
    width = len(table.columns)
    for header, rows in ((table.row(0), table.without_header()), (table.comment, table)):
        if len(header) >= width and set(header[:2]).isdisjoint(samples):
            family, *sample = (
                column_named(header, name) for name in (_FAMILY, "#?IID", SAMPLE_HEADER)
            )
            if found := [column for column in sample if column is not None][:1]:
                return rows, header, found if family is None else [family, *found]
    if re.search(r"(?i)\.fam(\.gz)?$", table.source.name):
        return table, ["FID", "IID", "PAT", "MAT", "SEX", "PHENO1"], [0, 1]
    return table, [f"column {index + 1}" for index in range(width)], [0, 1] if width > 2 else [0]


def _people(path: PathLike, samples: Sequence[str]) -> _People:
    table, header, naming = _headed(read_sample_table(path, samples), samples)
    source = table.source
    places = {name: place for place, name in enumerate(samples)}
    # The genotypes' names have the family in front only if they repeat without it.
    names = table.columns[naming[-1]]
    joined = table.columns[naming[0]] + "_" + names
    names = max(names, joined, key=lambda cells: sum(cell in places for cell in cells))
    found = np.array([places.get(name, -1) for name in names], np.int64)
    if (found < 0).all():
        raise source.error(
            f"none of its samples ({listed(names)}) is among the genotypes' ({listed(samples)}); "
            "start it with a header of FID and IID, or of IID alone"
        )
    kept = [
        i
        for i, name in enumerate(header[: len(table.columns)])
        if i not in naming and name.upper() not in _PEDIGREE
    ]
    if not kept:
        raise source.error("it has no column of values after the samples' names")
    rows = np.flatnonzero(found >= 0)
    table = table.rows(rows).select(kept, [header[index] for index in kept])
    distinct_rows(table, names.gather(rows).to_list())
    others = len(found) - len(rows)
    notes = [f"{others:,} samples of {source.name} have no genotypes."] * bool(others)
    return _People(table, found[rows], notes)


def read_phenotype(path: PathLike, samples: Sequence[str], column: str | None = None) -> Variables:
    """Case-control status becomes 0 and 1, from those or from PLINK's 1 and 2 (with 0 missing)."""
    people = _people(path, samples)
    names = people.table.names
    traits = [name for name in names if name.upper() != "SEX"] or names
    if column is None and len(traits) > 1:
        raise people.table.source.error(
            f"it has the columns {listed(traits, 30)}; choose one with --phenotype-column"
        )
    (index,) = people.chosen([column or traits[0]])
    values = people.numbers(index)
    if 2 in values and np.isin(values[~np.isnan(values)], (0, 1, 2)).all():
        if zeros := int((values == 0).sum()):
            people.notes.append(
                f"{names[index]} is 1 for controls and 2 for cases, so its {zeros:,} values of 0 "
                "are missing, as in PLINK. If it is a count, add 1 to it."
            )
        values = np.where(values == 0, np.nan, values - 1)
    return people.variables([names[index]], [values], len(samples))


def read_covariates(
    path: PathLike, samples: Sequence[str], columns: Sequence[str] = ()
) -> Variables:
    """By default all columns. One of words becomes an indicator for each word but the first."""
    people, names, values = _people(path, samples), [], []
    for index in people.chosen(columns) or range(len(people.table.names)):
        name, cells = people.table.names[index], people.table.columns[index]
        cells = cells.str.normalize("NFKC").str.to_lowercase()
        missing = cells.str.to_uppercase().is_in([*MISSING_WORDS, str(_MISSING)])
        words = cells.filter(~missing).unique().sort().to_list()
        if any(map(is_number, words)):
            names.append(name)
            values.append(people.numbers(index))
        else:
            for word in (words[1:] or words or [""])[: MAX_COVARIATES + 1]:
                names.append(f"{name}={word}")
                values.append(np.where(missing.to_numpy(), np.nan, (cells == word).to_numpy()))
        if len(names) > MAX_COVARIATES:
            raise people.table.source.error(
                f"with {name}, there are more than {MAX_COVARIATES} covariates and categories; "
                "choose among them with --covariate-columns"
            )
    return people.variables(names, values, len(samples))
