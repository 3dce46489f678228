"""GWAS summary statistics: a table with a row for each test, or GWAS-VCF (Lyon et al. 2021)."""

import functools
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from strandwise.data.associations import MAX_POSITION, NO_POSITION, Associations
from strandwise.data.sequences import listed
from strandwise.errors import NamedColumns
from strandwise.messages import warn

from ..files.reading import PathLike, open_source
from ..tables.reader import TableReader
from ..tables.table import Table, missing
from ..variants.vcf import KINDS
from ..variants.vcf_table import fields_of, passes, sample_reader
from .columns import PLACE, SUMSTATS, choose_columns
from .values import bound_zeros, values_of

_VCF_ROLES = {"LP": "log10p", "EZ": "z", "ES": "beta", "SE": "se"}
_DISAGREEING, _SIGNED = "disagreeing", "signed"


def _by_role(table: Table, empty: Collection[str]) -> Table:
    """With a column for every role that can be had from it, and none that is empty throughout."""
    cells, names = dict(table.cells), dict(table.names)
    if "format" in table:
        for key, found in fields_of(table, _VCF_ROLES).items():
            cells[_VCF_ROLES[key]], names[_VCF_ROLES[key]] = found, key
    if "place" in table:
        *chromosomes, cells["pos"] = (
            cells["place"].str.extract_groups(PLACE).struct.unnest().fill_null("")
        )
        cells["chrom"], names["pos"] = chromosomes[0] + chromosomes[1], names["place"]
    for role in ("p", "log10p"):
        if role in cells and role in empty and missing(cells[role]).all():
            del cells[role]
    types = {**SUMSTATS.columns, "size": SUMSTATS.columns["z"]}
    return replace(table, cells=cells, names=names, types=types)


def _rows_of(
    table: Table, test: str, empty: Collection[str]
) -> tuple[pl.DataFrame, Counter[str], list[str]]:
    """With counts of what was left out and found, and the names of the tests."""
    table, counts, tests = _by_role(table, empty), Counter[str](), []

    def without(marks: pl.Series, reason: str) -> Table:
        counts[reason] += int(marks.sum())
        return table.without(marks)

    if "filter" in table:
        table = without(~passes(table), "fail the file's FILTER")
    if "test" in table:
        tests = table["test"].unique(maintain_order=True)[:100].to_list()
        others = ~table["test"].is_in([name for name in tests if name.upper() == test.upper()])
        table = without(others, f"are tests other than {test}, as of covariates")
    chromosomes, places = table.cells["chrom"], table.cells["pos"]
    unplaced = missing(chromosomes) | missing(places) | places.is_in(["-1", "-9", "-1.0", "-9.0"])
    table = without(unplaced | ((chromosomes == "0") & (places == "0")), NO_POSITION)
    positions = table["pos"]
    table.refuse(positions > MAX_POSITION, "pos", f"a position up to {MAX_POSITION:,}")
    p, z, counts[_DISAGREEING], counts[_SIGNED] = values_of(table)
    counts["have no result (NA)"] += int(np.isnan(p).sum())
    chromosomes = table.cells["chrom"].cast(pl.Categorical)
    rows = pl.DataFrame({"chrom": chromosomes, "pos": positions - 1, "p": p, "z": z})
    if (ids := table.cells.get("id", table.cells.get("place"))) is not None:
        # Joining copies the names, which would otherwise keep their whole lines in memory.
        rows = rows.with_columns(id=pl.when(~missing(ids)).then(ids + ""))
    return rows.filter(pl.col("p").is_not_nan()), counts, tests


def read_sumstats(
    path: PathLike,
    *,
    columns: Mapping[str, str] | None = None,
    test: str = "ADD",
    study: str | None = None,
    threads: int | None = None,
) -> Associations:
    """`columns` may name those of `chrom`, `pos`, `id`, `p`, `log10p`, `z`, `chisq`, `beta`, `or`,
    `se` and `test`; the others are recognised.

    Where there is a TEST column, only the rows of `test` are kept.
    """
    stated, empty = NamedColumns("--ROLE-column", dict(columns or {})), {"log10p"}
    with open_source(path) as source:
        if source.kind in KINDS:
            if stated:
                raise source.error("GWAS-VCF has fixed fields, so no column can be named")
            reader = sample_reader(source, study, "study")
        elif study is not None:
            raise source.error("--study is for GWAS-VCF, and this is a table")
        else:
            empty = choose_columns(reader := TableReader(source, SUMSTATS, stated), stated)
        parts = list(reader.parts(functools.partial(_rows_of, test=test, empty=empty), threads))
    counts, names = sum((part[1] for part in parts), Counter[str]()), reader.sample.names
    disagreeing, signed = counts.pop(_DISAGREEING, 0), counts.pop(_SIGNED, 0)
    rows = pl.concat([part[0] for part in parts], rechunk=False)
    if len(rows) == 0:
        tests = dict.fromkeys(name for part in parts for name in part[2])
        if tests and test.upper() not in map(str.upper, tests):
            message = (
                f"no row's {names['test']} is {test}; choose among {listed(tests)} with --test"
            )
            raise source.error(message)
        causes = "".join(f"; {count:,} {reason}" for reason, count in counts.items())
        raise source.error(f"no row is usable in the columns {listed(names.values(), 20)}{causes}")
    del parts
    p, z = (rows.drop_in_place(own).to_numpy(writable=True) for own in ("p", "z"))
    notes = [warn(said)] if (said := bound_zeros(p, z)) else []
    if disagreeing:
        notes.append(
            warn(
                f"In {disagreeing:,} of {len(p):,} rows, p and the other statistics (z, or beta / "
                "se) flatly disagree. p is used; check that they are of the same test."
            )
        )
    return Associations.of(
        rows.drop_in_place("chrom"),
        rows.drop_in_place("pos").to_numpy(),
        z=z,
        p=p,
        ids=rows.get_column("id", default=None),
        signed=bool(signed),
        left_out=counts,
        notes=notes,
    )
