"""GWAS summary statistics: a table with a row for each test, or GWAS-VCF (Lyon et al. 2021)."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from strandwise.data.alphabet import MISSING_WORDS
from strandwise.data.associations import MAX_POSITION, NO_POSITION, Associations
from strandwise.data.sequences import listed
from strandwise.errors import InputError

from ..files.reading import PathLike, open_source
from ..tables.reader import TableReader
from ..tables.table import Table
from ..variants.vcf import FORMAT
from ..variants.vcf_fields import fields_of, sample_column
from .columns import columns_of
from .values import values_of

_VCF_ROLES = {"LP": "log10p", "EZ": "z", "ES": "beta", "SE": "se"}
_PLACE_IN_ID = r"(?i)^((?:chr)?(?:\d+|[XYZW]|XY|MT?))[:_](\d+)(?:$|[:_])"


class _Part(NamedTuple):
    rows: pl.DataFrame
    left_out: Counter[str]
    tests: list[str]
    zeros: int
    signed: bool


def _placed(roles: Collection[str]) -> bool:
    return "chrom" in roles and "pos" in roles


def _missing(cells: pl.Series) -> pl.Series:
    short = cells.str.len_bytes() <= max(map(len, MISSING_WORDS))
    words = [word for word in cells.filter(short).unique() if word.upper() in MISSING_WORDS]
    return cells.is_in(words) if words else pl.repeat(False, len(cells), eager=True)


@dataclass(frozen=True)
class _Parser:
    names: Mapping[str, str]  # each role's, in the order of the table's columns
    test: str

    def _by_role(self, table: Table) -> tuple[Table, dict[str, int]]:
        """The table with a column for every role that can be had from it."""
        names, cells = dict(self.names), dict(zip(self.names, table.columns, strict=True))
        if "format" in cells:
            for key, found in fields_of(
                cells.pop("format"), cells.pop("study"), _VCF_ROLES
            ).items():
                cells[_VCF_ROLES[key]], names[_VCF_ROLES[key]] = found, key
        if not _placed(cells):
            parsed = cells["id"].str.extract_groups(_PLACE_IN_ID).struct.unnest().fill_null("")
            cells["chrom"], cells["pos"] = parsed.get_columns()
            names["chrom"] = names["pos"] = names["id"]
        table = replace(table, columns=list(cells.values()), names=[names[role] for role in cells])
        return table, {role: index for index, role in enumerate(cells)}

    def __call__(self, table: Table) -> _Part:
        repeated = table.columns[0] == next(iter(self.names.values()))  # in files joined by `cat`
        table, at = self._by_role(table.without(repeated))
        left_out, tests = Counter[str](), []

        def without(table: Table, marks: pl.Series, reason: str) -> Table:
            left_out[reason] += int(marks.sum())
            return table.without(marks)

        if "test" in at:
            tests = table.columns[at["test"]].unique(maintain_order=True)[:100].to_list()
            wanted = [name for name in tests if name.upper() == self.test.upper()]
            others = ~table.columns[at["test"]].is_in(wanted)
            table = without(table, others, f"are tests other than {self.test}, as of covariates")
        chromosomes, positions = table.columns[at["chrom"]], table.columns[at["pos"]]
        unplaced = (
            _missing(chromosomes)
            | _missing(positions)
            | ((chromosomes == "0") & (positions == "0"))
        )
        table = without(table, unplaced, NO_POSITION)
        positions = pl.Series(table.coordinates(at["pos"]))
        table.refuse(positions > MAX_POSITION, at["pos"], f"a position up to {MAX_POSITION:,}")
        p, z, zeros = values_of(table, at)
        left_out["have no result (NA)"] += int(np.isnan(p).sum())
        chromosomes = table.columns[at["chrom"]].cast(pl.Categorical)
        rows = pl.DataFrame({"chrom": chromosomes, "pos": positions - 1, "p": p, "z": z})
        if "id" in at:
            ids = table.columns[at["id"]]
            # Joining copies the names, which would otherwise keep their whole lines in memory.
            rows = rows.with_columns(id=pl.when(~_missing(ids)).then(ids + ""))
        signed = not at.keys().isdisjoint(("z", "beta", "or"))
        return _Part(rows.filter(pl.col("p").is_not_nan()), left_out, tests, zeros, signed)


def _no_positions(header: Sequence[str], columns: Mapping[str, int]) -> str:
    what, role = (
        ("chromosomes (CHR)", "chrom") if "pos" in columns else ("positions (POS or BP)", "pos")
    )
    return (
        f"it has no column of {what}, and the method needs each SNP's place. Its columns are "
        f"{listed(header, 30)}; add one, or name it with --{role}-column"
    )


def _columns(header: Sequence[str], stated: Mapping[str, str], study: str | None) -> dict[str, int]:
    if [name.upper() for name in header[FORMAT - 1 : FORMAT + 1]] == ["INFO", "FORMAT"]:
        if stated:
            raise InputError("GWAS-VCF has fixed fields, so no column can be named")
        return {
            "chrom": 0,
            "pos": 1,
            "id": 2,
            "format": FORMAT,
            "study": sample_column(header, study, "study"),
        }
    if study is not None:
        raise InputError("--study is for GWAS-VCF, and this is a table")
    columns = columns_of(header, stated)
    if "id" not in columns and not _placed(columns):
        raise InputError(_no_positions(header, columns))
    return columns


def read_sumstats(
    path: PathLike,
    *,
    columns: Mapping[str, str] | None = None,
    test: str = "ADD",
    study: str | None = None,
    threads: int | None = None,
) -> Associations:
    """`columns` gives names for any of `sumstats_columns.ROLES`; the others are recognised.

    Where there is a TEST column, only the rows of `test` are kept.
    """
    with open_source(path) as source:
        reader = TableReader(source)
        header = reader.take_header()
        with source.named_in_errors():
            indices = _columns(header, columns or {}, study)
        names = {role: header[index] for role, index in indices.items()}
        parts = list(reader.parts(list(indices.values()), _Parser(names, test), threads))
    left_out = sum((part.left_out for part in parts), Counter[str]())
    rows = pl.concat([part.rows for part in parts], rechunk=False)
    if len(rows) == 0:
        tests = dict.fromkeys(name for part in parts for name in part.tests)
        if tests and test.upper() not in map(str.upper, tests):
            raise source.error(
                f"no row's {names['test']} is {test}; choose among {listed(tests)} with --test"
            )
        if not _placed(indices):
            raise source.error(_no_positions(header, indices))
        read = listed(names.values(), len(names))
        causes = "".join(f"; {count:,} {reason}" for reason, count in left_out.items())
        raise source.error(f"no row is usable in the columns {read}{causes}")
    notes = ["Columns read: " + ", ".join(f"{name} ({role})" for role, name in names.items()) + "."]
    if zeros := sum(part.zeros for part in parts):
        notes.append(
            f"{zeros:,} p-values of 0 count as the largest that would print so: "
            "5e-5 for 0.0000, and 1e-324 for 0."
        )
    signed = any(part.signed for part in parts)
    del parts
    return Associations.of(
        rows.drop_in_place("chrom"),
        rows.drop_in_place("pos").to_numpy(),
        z=rows.drop_in_place("z").to_numpy(),
        p=rows.drop_in_place("p").to_numpy(),
        ids=rows.get_column("id", default=None),
        signed=signed,
        left_out=left_out,
        notes=notes,
    )
