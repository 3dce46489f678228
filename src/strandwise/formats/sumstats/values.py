"""Each row's p-value and z-value, from whichever statistics a table of GWAS results has."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from strandwise.arrays import Floats, Integers, log_of
from strandwise.data.associations import TINY_P, p_of, z_of, z_of_log10

from ..tables.table import Table

_UNDERFLOW = -324.0  # log10 of what a double prints as 0
_VANISHING_Z = 8.0  # from here, some programs' 1 - Phi(z) is 0
_NUMBER = r"^\+?([\d.,]+)(?:[eE]([-+]?\d+))?$"


class Values(NamedTuple):
    p: Floats  # NaN where the row has no result
    z: Floats
    zeros: int  # p-values of 0 that nothing else in their row could replace


def _in_range(table: Table, column: int, lowest: float, highest: float, expected: str) -> Floats:
    values = table.numbers(column)
    table.refuse(pl.Series((values < lowest) | (values > highest)), column, expected)
    return values


def _effects(table: Table, at: Mapping[str, int]) -> Floats | None:
    if "beta" in at:
        return table.numbers(at["beta"])
    if "or" in at:
        return log_of(_in_range(table, at["or"], 0, np.inf, "an odds ratio"))
    return None


def _stated_z(table: Table, at: Mapping[str, int]) -> Floats:
    """Its size, without the help of p."""
    if "p" in at and "log10p" in at:
        sizes = np.abs(table.numbers(at["log10p"]))
        return z_of_log10(-np.where(np.isfinite(sizes), sizes, np.nan))
    if "z" in at:
        return np.abs(table.numbers(at["z"]))
    if "chisq" in at:
        return np.sqrt(_in_range(table, at["chisq"], 0, np.inf, "a chi-square"))
    if "se" in at and (effects := _effects(table, at)) is not None:
        errors = _in_range(table, at["se"], 0, np.inf, "a standard error")
        usable = (errors > 0) & np.isfinite(errors) & np.isfinite(effects)
        return np.asarray(np.abs(effects) / np.where(usable, errors, np.nan))
    return np.full(len(table), np.nan)


def _beyond(table: Table, at: Mapping[str, int], log10_bounds: Floats) -> tuple[Floats, int]:
    """z for rows whose p is 0: the row's own if that explains the zero, or else the bound's."""
    stated, least = _stated_z(table, at), z_of_log10(log10_bounds)
    explains = stated >= np.minimum(least, _VANISHING_Z)
    return np.where(explains, stated, least), int((~explains).sum())


def _tiny(table: Table, at: Mapping[str, int]) -> tuple[Floats, int]:
    """z for p-values that a double cannot hold, from their text. 0.0000 is below 0.00005."""
    parts = table.columns[at["p"]].str.replace("\N{MINUS SIGN}", "-").str.extract_groups(_NUMBER)
    digits, exponents = parts.struct.unnest().get_columns()
    digits = digits.str.replace(",", ".")
    log10_p = log_of(digits.cast(pl.Float64).fill_null(0).to_numpy()) / np.log(10)
    log10_p += exponents.cast(pl.Float64).fill_null(0).to_numpy()
    decimals = digits.str.extract(r"\.(\d*)").str.len_chars().fill_null(0).to_numpy()
    rounded = exponents.is_null().to_numpy() & (decimals >= 3)
    bounds = np.where(rounded, np.log10(0.5) - decimals, _UNDERFLOW)
    z, zero = z_of_log10(log10_p), np.flatnonzero(np.isinf(log10_p))
    z[zero], zeros = _beyond(table.rows(zero), at, bounds[zero])
    return z, zeros


def _sizes(table: Table, at: Mapping[str, int]) -> tuple[Floats, Floats, int]:
    far: Integers
    if "p" in at:
        p = _in_range(table, at["p"], 0, 1, "a p-value from 0 to 1")
        z, far = z_of(p), np.flatnonzero(p < TINY_P)
        z[far], zeros = _tiny(table.rows(far), at)
        p[far] = p_of(z[far])
        return p, z, zeros
    if "log10p" not in at:
        z = _stated_z(table, at)
        return p_of(z), z, 0
    if table.names[at["log10p"]] == "log(P)":  # METAL's is to base 10, with no minus
        log10_p = _in_range(table, at["log10p"], -np.inf, 0, "log10 p, 0 or less")
    else:
        log10_p = -_in_range(table, at["log10p"], 0, np.inf, "-log10 p, 0 or more")
    z, far = z_of_log10(log10_p), np.flatnonzero(np.isinf(log10_p))
    z[far], zeros = _beyond(table.rows(far), at, np.full(len(far), _UNDERFLOW))
    p = 10**log10_p
    p[far] = p_of(z[far])
    return p, z, zeros


def values_of(table: Table, at: Mapping[str, int]) -> Values:
    """p comes first where there is one, since it may be from a better test than beta / se."""
    p, z, zeros = _sizes(table, at)
    directions = table.numbers(at["z"]) if "z" in at else _effects(table, at)
    if directions is not None:
        np.negative(z, out=z, where=np.signbit(directions) & ~np.isnan(directions))
    return Values(p, z, zeros)
