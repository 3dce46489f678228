"""PLINK's tables of phenotypes and covariates: family and sample, or sample alone, then values."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.sequences import listed
from strandwise.messages import note, warn

from ..files.reading import PathLike, open_source
from ..sample_table import labels_of, matched_names, sample_schema
from .reader import Columns, TableReader
from .table import Column, Number, Table, is_number, missing

MAX_COVARIATES = 200  # counting each category but one
_MISSING = -9
_VALUE = Number("", -1e100, 1e100, "a finite number, or NA")
_PARENTS = {"parent": Column("sid|pat|mat", ignored=True)}


class Variables(NamedTuple):
    names: Sequence[str]
    values: Floats  # (the genotypes' samples, names); NaN where unknown


def _is_fam(name: str) -> bool:
    return re.search(r"(?i)\.fam(\.gz)?$", name) is not None


def _genotyped_rows(
    path: PathLike, samples: Sequence[str], chosen: Sequence[str], columns: Columns
) -> tuple[Table, Integers, list[str]]:
    """The rows, their samples' places, and the chosen columns or else all that hold anything."""
    layouts = ["family sample _ ...", "sample _ ..."]
    schema = sample_schema("a table of samples and their values", samples, _PARENTS, layouts)
    with open_source(path) as source:
        reader = TableReader(source, replace(schema, extras=_VALUE), columns)
        if _is_fam(source.name) and reader.head.names is None:
            traits = (f"PHENO{number}" for number in range(1, reader.head.width - 4))
            reader.resolver.names[4:] = ["SEX", *traits][: reader.head.width - 4]
            reader.reading = {role: at for role, at in reader.reading.items() if at not in (2, 3)}
        if places := [reader.resolver.place_of(name) for name in chosen]:
            reader.reading = {role: at for role, at in reader.reading.items() if not role.isdigit()}
            reader.reading |= {str(place + 1): place for place in places}
        table = reader.whole()
    names, places_of = matched_names(table, samples), {name: n for n, name in enumerate(samples)}
    rows = np.flatnonzero([name in places_of for name in names])
    if others := len(names) - len(rows):
        note(f"{others:,} samples of {source.name} have no genotypes.")
    table, names = table.rows(rows), [names[row] for row in rows]
    table.refuse_repeats(names)
    empty = [table.names[role] for role in table.extras if missing(table.cells[role]).all()]
    if len(empty) == len(table.extras) or (empty and chosen):
        raise source.error(
            f"it has no values for the samples in {listed(empty) if empty else 'any column'}"
        )
    if empty:
        note(f"{source.name}: these columns are empty, and count as absent: {listed(empty)}.")
    roles = [role for role in table.extras if table.names[role] not in empty]
    return table, np.array([places_of[name] for name in names]), roles


def _numbers(table: Table, role: str) -> Floats:
    """-9 is missing, as in PLINK, unless the values about it show that it may be one of them."""
    values = table[role]
    coded = values == _MISSING
    if (np.abs(values[~coded] - _MISSING) <= 1).any():
        table.refuse(table.cells[role] == "-9", role, "NA if missing, or -9.0 if a value,")
        coded[:] = False
    return np.where(coded, np.nan, values)


def _variables(table: Table, places: Integers, count: int, columns: dict[str, Floats]) -> Variables:
    values = np.full((count, len(columns)), np.nan)
    values[places] = np.column_stack(list(columns.values()))
    if lost := int(np.isnan(values).any(axis=1).sum()):
        lacking = (name for name, own in zip(columns, values.T, strict=True) if np.isnan(own).any())
        warn(
            f"{lost:,} of {count:,} samples are left out, since {table.source.name} has no value "
            f"or a missing one for them in {listed(lacking)}."
        )
    return Variables(list(columns), values)


def read_phenotype(
    path: PathLike,
    samples: Sequence[str],
    column: str | None = None,
    *,
    case_control: bool | None = None,
    columns: Columns = None,
) -> Variables:
    """Case-control status becomes 0 and 1, from those or from PLINK's 1 and 2 (with 0 missing)."""
    table, places, roles = _genotyped_rows(path, samples, [column] if column else [], columns)
    role, *others = [own for own in roles if table.names[own].upper() != "SEX"] or roles
    if others:
        traits = listed((table.names[own] for own in (role, *others)), 30)
        raise table.source.error(f"it has the columns {traits}; choose one with --phenotype-column")
    name, values = table.names[role], _numbers(table, role)
    known = values[~np.isnan(values)]
    coded = bool(np.isin(known, (0, 1, 2)).all())
    if case_control and not coded:
        table.refuse(~np.isin(values, (0, 1, 2)) & ~np.isnan(values), role, "0, 1 or 2")
    if coded and 2 in known and case_control is not False:
        status = _is_fam(table.source.name) or re.search("(?i)status|case|affect", name)
        if not (case_control or status or np.mean(known == 0) < 0.05):
            raise table.source.error(
                f"{name} is 0, 1 or 2: a count, or PLINK's missing, control and case? Say which "
                "with --quantitative or --case-control"
            )
        values = np.where(values == 0, np.nan, values - 1)
    return _variables(table, places, len(samples), {name: values})


def read_covariates(
    path: PathLike, samples: Sequence[str], chosen: Sequence[str] = (), *, columns: Columns = None
) -> Variables:
    """By default all columns. One of words becomes an indicator for each word but the first."""
    (table, places, roles), values = _genotyped_rows(path, samples, chosen, columns), {}
    for role in roles:
        name, labels = table.names[role], np.strings.lower(labels_of(table, role))
        if name in values:
            raise table.source.error(f"it has two columns {name!r}")
        if any(map(is_number, words := sorted({*labels.tolist()} - {""}))):
            values[name] = _numbers(table, role)
        else:
            for word in (words[1:] or words or [""])[: MAX_COVARIATES + 1]:
                values[f"{name}={word}"] = np.where(labels == "", np.nan, labels == word)
        if len(values) > MAX_COVARIATES:
            raise table.source.error(
                f"with {name}, there are more than {MAX_COVARIATES} covariates and categories; "
                "choose among them with --covariate-columns"
            )
    return _variables(table, places, len(samples), values)
