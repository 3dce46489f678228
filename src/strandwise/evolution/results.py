"""Results of the evolution commands as files, and in words."""

from collections.abc import Iterator, Sequence
from typing import TextIO

import numpy as np
import polars as pl

from strandwise.data.alignments import BASES, Codes
from strandwise.data.sequences import listed
from strandwise.data.trees import TreeModel
from strandwise.formats.sequences.fasta import write_fasta
from strandwise.formats.tables.writing import text_cells, write_columns

from .chain import ChainBehaviour, entropies
from .distances import Distances
from .fitting import TreeFit
from .substitution import PAIRS, exchanges_of

_PHYLIP_NAME = 10
_SATURATED_BRANCH = 2.0
_LETTERS = bytes.maketrans(bytes(range(4)), BASES.encode())


def write_powers(chain: ChainBehaviour, steps: Sequence[int], stream: TextIO) -> None:
    """Comments that explain the chain, then a row for each number of steps and start."""
    names = text_cells(chain.names)
    stream.writelines(f"# {line}\n" for line in chain.explanation())
    stream.write("\t".join(["steps", "from", *names, "entropy_bits"]) + "\n")
    for count in steps:
        power = chain.power(count)
        for name, row in zip(names, np.column_stack([power, entropies(power)]), strict=True):
            stream.write("\t".join([str(count), name, *(f"{value:.10g}" for value in row)]) + "\n")


def statuses(distances: Distances) -> pl.Series:
    kinds = np.isinf(distances.distances) + 2 * (distances.sites == 0)
    return pl.Series(["ok", "saturated", "no shared sites"]).gather(kinds)


def write_distances(distances: Distances, stream: TextIO) -> None:
    names, (first, second) = pl.Series(text_cells(distances.species)), distances.pairs
    columns = {
        "a": names.gather(first),
        "b": names.gather(second),
        "sites": distances.sites,
        "differences": distances.differences,
        "distance": np.where(np.isinf(distances.distances), np.nan, distances.distances),
        "se": distances.errors,
        "low": distances.low,
        "high": distances.high,
        "status": statuses(distances),
    }
    write_columns(columns, stream, decimals=12)


def write_phylip(distances: Distances, stream: TextIO) -> None:
    """A distance that cannot be had is -1, as in PHYLIP's dnadist. Long names are kept whole."""
    stream.write(f"{len(distances.species):5d}\n")
    for name, row in zip(distances.species, distances.matrix, strict=True):
        values = np.where(np.isfinite(row), row, -1)
        stream.write(
            " ".join([name.ljust(_PHYLIP_NAME), *(f"{value:.10f}" for value in values)]) + "\n"
        )


def distance_summary(distances: Distances) -> str:
    known = distances.distances[np.isfinite(distances.distances)]
    text = f"The {distances.model.upper()} distances of {len(distances.species):,} sequences"
    if len(known) == 0:
        return f"{text} cannot be measured."
    return f"{text} range from {known.min():.4g} to {known.max():.4g} substitutions a site."


def distance_warnings(distances: Distances) -> Iterator[str]:
    causes = {
        (
            "are saturated: they differ as much as unrelated sequences, so they have no distance"
        ): np.isinf(distances.distances),
        "share no site, so they have no distance": distances.sites == 0,
    }
    for cause, marks in causes.items():
        if marks.any():
            pairs = np.column_stack(distances.pairs)[marks][:3]
            some = listed(
                " and ".join(distances.species[index] for index in pair) for pair in pairs
            )
            yield f"Pairs that {cause}: {marks.sum():,}, such as {some}."


def model_summary(model: TreeModel) -> str:
    exchanges = exchanges_of(model)
    rates = {
        "jc69": "",
        "hky": f", with kappa {exchanges[PAIRS.index('AG')]:.4g}",
        "gtr": ", with the rates "
        + ", ".join(f"{pair} {rate:.4g}" for pair, rate in zip(PAIRS, exchanges, strict=True)),
    }
    return (
        f"{model.family.upper()} on a tree of total length "
        f"{model.tree.lengths.sum():.4g}{rates[model.family]}"
    )


def fit_summary(fit: TreeFit) -> str:
    return (
        f"The log-likelihood of {fit.columns:,} columns is {fit.log_likelihood:.4f}, for "
        f"{model_summary(fit.model)}."
    )


def fit_warnings(fit: TreeFit) -> Iterator[str]:
    if not fit.converged:
        yield "The fit did not converge."
    if saturated := int(np.sum(fit.model.tree.lengths > _SATURATED_BRANCH)):
        yield f"Branches that are saturated, so that their lengths mean little: {saturated}."


def write_sequences(species: Sequence[str], codes: Codes, stream: TextIO) -> None:
    for name, row in zip(species, codes, strict=True):
        write_fasta(stream, "_".join(name.split()), row.tobytes().translate(_LETTERS).decode())
