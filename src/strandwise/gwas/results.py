"""Discoveries as files."""

from collections.abc import Callable
from typing import Any, TextIO

import numpy as np
import polars as pl

from strandwise.arrays import Floats
from strandwise.data.associations import TINY_P, log10_p_of
from strandwise.formats.tables.writing import table_text, text_cells, text_column, write_columns
from strandwise.parallel import ordered_map

from . import runs
from .anchors import count_loci
from .discovery import AnchoredFit, Discoveries
from .loci import Loci

_ROWS_AT_ONCE = 2**17
_Z_DECIMALS = 6
_RULES = ("discovery", "bh", "bonferroni", "genome_wide")


def tiny_p_text(z: float, digits: int = 5) -> str:
    """For a p-value of any size, with so many decimals."""
    exponent, fraction = divmod(float(log10_p_of(z)), 1)
    mantissa, _, carried = f"{10**fraction:.{digits}e}".partition("e")
    return f"{mantissa}e{int(exponent) + int(carried)}"


def _p_column(p: Floats, z: Floats) -> pl.Series:
    tiny = np.flatnonzero(p < TINY_P)
    if len(tiny) == 0:
        return pl.Series(p)
    return (
        pl.Series(p, nan_to_null=True)
        .cast(pl.String)
        .scatter(tiny, list(map(tiny_p_text, z[tiny])))
    )


def _write_in_parts(
    rows: int, columns_of: Callable[[slice], dict[str, Any]], stream: TextIO, threads: int | None
) -> None:
    def text_of(start: int) -> str:
        columns = columns_of(slice(start, start + _ROWS_AT_ONCE))
        return table_text(columns, header=start == 0, decimals=None)

    stream.writelines(ordered_map(text_of, range(0, rows, _ROWS_AT_ONCE), threads))


def _describer(result: Discoveries) -> Callable[[Any], dict[str, Any]]:
    snps, chromosomes = result.snps, pl.Series(text_cells(result.snps.chromosomes))

    def describe(chosen: Any) -> dict[str, Any]:
        numbers, positions = snps.locate(chosen)
        return {
            "chrom": chromosomes.gather(numbers),
            "pos": positions + 1,
            "id": text_column(snps.ids[chosen].fill_null(".")),
            "p": _p_column(snps.p[chosen], snps.z[chosen]),
            "z": snps.z[chosen].round(_Z_DECIMALS) + 0.0,  # never -0.0
            "lis": result.lis[chosen],
        }

    return describe


def write_snps(result: Discoveries, stream: TextIO, *, threads: int | None = None) -> None:
    describe = _describer(result)

    def columns_of(part: slice) -> dict[str, Any]:
        return describe(part) | {
            name: getattr(result, name)[part].view(np.uint8) for name in _RULES
        }

    _write_in_parts(len(result.snps), columns_of, stream, threads)


def write_loci(result: Discoveries, loci: Loci, stream: TextIO) -> None:
    leads = _describer(result)(loci.leads)
    columns = {
        "chrom": leads.pop("chrom"),
        "start": result.snps.locate(loci.firsts)[1] + 1,
        "end": result.snps.locate(loci.lasts)[1] + 1,
        **{f"lead_{name}": column for name, column in leads.items()},
        "discovery": (loci.discoveries > 0).view(np.uint8),
        "discovered_snps": loci.discoveries,
        "genome_wide_snps": loci.genome_wide,
    }
    write_columns(columns, stream, decimals=None)


def write_tests(table: pl.DataFrame, stream: TextIO, *, threads: int | None = None) -> None:
    """The table of `associate`."""

    def columns_of(part: slice) -> dict[str, Any]:
        columns = table[part].to_dict()
        texts = {
            name: text_column(cells) for name, cells in columns.items() if cells.dtype == pl.String
        }
        p = _p_column(columns["p"].to_numpy(), columns.pop("z").to_numpy())
        return (
            columns
            | texts
            | {"pos": columns["pos"] + 1, "p": p, "firth": columns["firth"].cast(pl.UInt8)}
        )

    _write_in_parts(len(table), columns_of, stream, threads)


def counts_by_rule(result: Discoveries) -> dict[str, dict[str, int]]:
    rules = {name: getattr(result, name) for name in _RULES}
    return {
        name: {"snps": int(marks.sum()), "loci": count_loci(result.snps.places[marks])}
        for name, marks in rules.items()
    }


def facts(result: Discoveries) -> dict[str, Any]:
    """For run.json."""
    fit: dict[str, Any]
    if isinstance(result.fit, AnchoredFit):
        anchors, weights, converged = result.fit
        fit = {
            "anchors": len(anchors.snps),
            "sds": runs.SDS,
            "weights": weights,
            "converged": converged,
        }
    else:
        chains = {
            name: {
                "start": chain.model.start,
                "transitions": np.asarray(chain.model.transitions),
                **chain.signal,
                **{
                    key: getattr(chain, key)
                    for key in ("log_likelihood", "bic", "iterations", "converged")
                },
            }
            for name, chain in result.fit.chains.items()
        }
        fit = {"null_correlation": result.fit.null_correlation, "chromosomes": chains}
    return {
        "snps": len(result.snps),
        "tests": result.tests,
        "left_out": dict(result.snps.left_out),
        "lambda": result.genomic_lambda,
        "inflation": result.inflation,
        "counts": counts_by_rule(result),
        "fit": fit,
    }
