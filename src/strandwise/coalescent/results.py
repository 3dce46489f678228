"""Coalescent results as files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import polars as pl

from strandwise import __version__
from strandwise.data.runs import BREAK, DIFFERENT
from strandwise.formats.tables.writing import write_columns
from strandwise.formats.tracks.writing import Track

from .alignment_fit import AlignmentFit
from .columns import Windows
from .diploid import PSMC_BIN
from .estimates import Estimate, Fitted
from .history import History
from .ils import GENEALOGY_NAMES
from .pair_models import N_SYMBOLS
from .segments import Segments
from .split import Split

# psmc's own scripts look for round 20, and most others for the last of 25.
_PSMC_ROUNDS = (20, 25)


def _number(value: float) -> str:
    return (
        "NA"
        if np.isnan(value)
        else np.format_float_positional(value, 6, fractional=False, trim="-")
    )


def _write_rows(header: Iterable[str], rows: Iterable[Iterable[Any]], stream: TextIO) -> None:
    for row in (header, *rows):
        stream.write(
            "\t".join(_number(cell) if isinstance(cell, float) else str(cell) for cell in row)
            + "\n"
        )


def write_estimates(estimates: Mapping[str, Estimate], stream: TextIO) -> None:
    _write_rows(
        ("parameter", "estimate", "low", "high"),
        ((name, *own) for name, own in estimates.items()),
        stream,
    )


def write_sensitivity(result: AlignmentFit, stream: TextIO) -> None:
    names = list(result.by_mask[result.mask])
    _write_rows(
        ["gap_mask", *names],
        ([mask, *own.values()] for mask, own in result.by_mask.items()),
        stream,
    )


def write_models(result: Split, stream: TextIO) -> None:
    rows = [
        (name, len(own.parameters), f"{own.log_likelihood:.3f}", f"{result.aic[name]:.3f}")
        for name, own in result.optima.items()
    ]
    _write_rows(("model", "parameters", "log_likelihood", "aic"), rows, stream)


def write_times(windows: Iterable[Windows], path: Path) -> None:
    with Track(decimals=0) as track:
        for chromosome, starts, ends, values in windows:
            track.add(chromosome.name, chromosome.size, values[:, 0], starts, ends)
        track.write_bedgraph(path)


def write_genealogies(windows: Iterable[Windows], stream: TextIO) -> None:
    stream.write("\t".join(["#chrom\tstart\tend\tname\tscore\tstrand", *GENEALOGY_NAMES]) + "\n")
    for chromosome, starts, ends, values in windows:
        chances = values.clip(0, 1)
        columns = {
            "chrom": chromosome.name,
            "start": starts,
            "end": ends,
            "name": pl.Series(GENEALOGY_NAMES).gather(chances.argmax(axis=1)),
            "score": (1000 * chances.max(axis=1)).round().astype(int),
            "strand": ".",
        }
        write_columns(
            columns | dict(zip(GENEALOGY_NAMES, chances.T, strict=True)),
            stream,
            header=False,
            decimals=4,
        )


def write_segments(segments: Segments, stream: TextIO) -> None:
    rows = {
        "deep_segment_bp": f"{segments.deep:.2f}",
        "shallow_segment_bp": f"{segments.shallow:.2f}",
        "deep_share": segments.deep_share,
        "ils_share": segments.ils_share,
    }
    _write_rows(("quantity", "value"), rows.items(), stream)


def write_history(history: History, stream: TextIO) -> None:
    columns = {name: getattr(history, name) for name in ("generations", "ne", "low", "high")}
    if history.scale.generation_time is not None:
        columns["years"] = history.generations * history.scale.generation_time
    _write_rows(columns, zip(*columns.values(), strict=True), stream)


def write_psmc(history: History, stream: TextIO) -> None:
    """Rates are for a bin: of the input, or else psmc's usual 100 bases."""
    runs, bin_size, _ = history.genome
    model, (parameters, counts, *_) = history.fitted.model, history.fitted.optimum
    unit = bin_size if bin_size > 1 else PSMC_BIN
    theta, lambdas = 2 * history.size * unit, np.exp(parameters[:-1]) / history.size
    rho, last = theta * np.exp(parameters[-1]), history.starts[-1]
    joint = model.chains(parameters[None])[0][0]
    prior, visits = joint.sum(axis=1), counts.transitions.sum(axis=0).clip(1e-300)
    posterior = visits / visits.sum()
    arrivals = runs.called * (prior - joint.diagonal())
    head = [
        f"CC\tWritten by Strandwise {__version__}. Each round below is the same, final fit.",
        "CC\trho is a nuisance parameter that comes out too low; it is not an estimate.",
        f"MM\tpattern:{history.pattern}, n:{len(prior) - 1}, n_free_lambdas:{len(lambdas)}",
        f"MM\tn_iterations:{_PSMC_ROUNDS[-1]}, skip:1, max_t:{last:g}, theta/rho:{theta / rho:.6g}",
        "MM\tis_decoding:0",
        f"MM\tn_seqs:{np.sum(runs.symbols == BREAK)}, sum_L:{runs.called * bin_size // unit}, "
        f"sum_n:{runs.counts(N_SYMBOLS)[DIFFERENT]}",
    ]
    rows = zip(history.starts, lambdas[history.steps], arrivals, prior, posterior, strict=True)
    body = [
        f"LK\t{counts.log_likelihood:.6f}",
        "QD\t0.000000 -> 0.000000",
        f"RI\t{prior @ np.log(prior.clip(1e-300) / posterior):.10f}",
        f"TR\t{theta:.9f}\t{rho:.9f}",
        f"MT\t{last:.6f}",
        *(
            "\t".join(["RS", str(state), *(f"{value:.6f}" for value in row)])
            for state, row in enumerate(rows)
        ),
        f"PA\t{history.pattern} "
        + " ".join(f"{value:.9f}" for value in (theta, rho, last, *lambdas)),
        "//",
    ]
    lines = head + [line for turn in _PSMC_ROUNDS for line in (f"RD\t{turn}", *body)]
    stream.writelines(f"{line}\n" for line in lines)


def fit_facts(fitted: Fitted) -> dict[str, Any]:
    """For run.json."""
    return {
        "log_likelihood": fitted.optimum.log_likelihood,
        "converged": fitted.optimum.converged,
        "bootstrap_blocks": fitted.blocks,
    }
