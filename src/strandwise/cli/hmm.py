"""`strandwise hmm`."""

from typing import Any

import click

import strandwise as sw

from .options import (
    BED_ROLES,
    DRAW_SEED,
    FIT_SEED,
    INPUT,
    OUTPUT,
    columns_option,
    file_options,
    options_of,
    whole_numbers,
)
from .running import perform


@click.group()
def hmm() -> None:
    """Run a model of your own on FASTA, a table, or tracks (bigWig, WIG, bedGraph).

    A table has a row for each site. Optional columns place it: `sequence`, and `position` (from
    1) or `start` and `end` (as in BED). A track has an observation for each bin, and a model of
    several columns takes a track for each.

    \b
    Example:
      strandwise hmm decode examples/weather.json examples/weather.tsv
    """


def _names(text: str, separator: str = ",") -> list[str]:
    return [name.strip() for name in text.split(separator)]


def _edges(text: str) -> list[tuple[str, str | None]]:
    pairs = [_names(edge, ">") for edge in _names(text)]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("write tied transitions as 'A>B,C>D', with 'A>' for an end")
    return [(source, target or None) for source, target in pairs]


def _frozen(text: str) -> str | tuple[str, ...]:
    return tuple(text.split(":", 1)) if ":" in text else text


def _bin_size(text: str) -> int | str:
    return int(text) if text.isdecimal() else text.lower()


_model = click.argument("model", type=INPUT)
_data = options_of(
    click.argument("data", nargs=-1, required=True, type=INPUT),
    click.option("--columns", type=_names, metavar="A,B", help="The table's columns of values."),
    columns_option("place", "chrom, position, start, end, distance"),
    click.option(
        "--bin-size",
        type=_bin_size,
        metavar="N|intervals",
        help="Bases in a track's bin, or one observation an interval. Default: what they show.",
    ),
    click.option(
        "--gaps",
        type=click.Choice(["skip", "missing", "zero"], case_sensitive=False),
        help="What a track's bins with no value are. Default: skip.",
    ),
)
_model_and_data = options_of(_model, _data)


@hmm.command()
@_model_and_data
@file_options("the table")
def score(**options: Any) -> None:
    """Write each sequence's log-likelihood.

    \b
    Example:
      strandwise hmm score examples/weather.json examples/weather.tsv
    """
    perform(sw.custom.score, options)


@hmm.command()
@_model_and_data
@click.option(
    "--method",
    type=click.Choice(["viterbi", "posterior", "legal"], case_sensitive=False),
    help="The most probable path (the default), the most probable state at each site, "
    "or the most accurate path that the model allows.",
)
@click.option("--by-state", is_flag=True, help="Name states, not the labels that they share.")
@file_options("the BED file")
def decode(**options: Any) -> None:
    """Write the hidden states, as BED.

    \b
    Example:
      strandwise hmm decode examples/die.json examples/rolls.fa
    """
    perform(sw.custom.decode, options)


@hmm.command()
@_model_and_data
@click.option(
    "--state",
    "states",
    multiple=True,
    metavar="NAME",
    help="A state or label. Default: all states.",
)
@click.option(
    "--format",
    type=click.Choice(["table", "bedgraph", "bigwig"], case_sensitive=False),
    help="Default: by the output's suffix; else bedgraph for one --state, and table otherwise.",
)
@file_options("the probabilities")
def posterior(format: str | None, **options: Any) -> None:
    """Write each site's state probabilities, as a table, bedGraph or bigWig.

    \b
    Example:
      strandwise hmm posterior examples/die.json examples/rolls.fa --state loaded -o loaded.bw
    """
    perform(sw.custom.posterior, options, format=format)


@hmm.command()
@_model_and_data
@click.option(
    "--method",
    type=click.Choice(["baum-welch", "viterbi"], case_sensitive=False),
    help="Default: baum-welch, which is plain counting if every site is labelled.",
)
@click.option("--labels", type=INPUT, help="BED whose names are states or labels.")
@columns_option("labels", BED_ROLES)
@click.option("--others", metavar="NAME", help="The label of sites outside them. Default: unknown.")
@click.option(
    "--pseudocounts", type=str.lower, metavar="N|sqrt", help="Added to each count. Default: 0."
)
@click.option(
    "--freeze",
    "frozen",
    type=_frozen,
    multiple=True,
    metavar="WHAT[:STATE]",
    help="Keep start, transitions, durations, emissions, or a parameter such as means.",
)
@click.option(
    "--tie",
    "tied_emissions",
    type=_names,
    multiple=True,
    metavar="A,B",
    help="States that share their emissions.",
)
@click.option(
    "--tie-transitions",
    "tied_transitions",
    type=_edges,
    multiple=True,
    metavar="'A>B,C>D'",
    help="Transitions that stay equal.",
)
@click.option("--restarts", type=int, metavar="N", help="Random starts to add.")
@click.option("--max-iterations", type=int, metavar="N", help="Default: 100.")
@click.option(
    "--tolerance",
    type=float,
    metavar="X",
    help="Stop when the log-likelihood moves less. Default: 0.0001.",
)
@file_options("the model", FIT_SEED)
def train(**options: Any) -> None:
    """Fit the model's parameters, starting from its own.

    \b
    Example:
      strandwise hmm train examples/die.json examples/rolls.fa -o fitted.json
    """
    perform(sw.custom.train, options)


@hmm.command()
@click.option(
    "--states",
    required=True,
    callback=whole_numbers,
    metavar="N|A-B",
    help="One number, or a range to choose from by BIC.",
)
@click.option(
    "--emissions",
    metavar="TYPE",
    help="gaussian (the default), multivariate-gaussian, gaussian-mixture, gamma, poisson, "
    "negative-binomial, binomial, bernoulli or categorical.",
)
@click.option(
    "--covariance",
    type=click.Choice(["full", "diagonal"], case_sensitive=False),
    help="Of multivariate-gaussian. Default: full.",
)
@click.option("--components", type=int, metavar="N", help="Of gaussian-mixture. Default: 2.")
@_data
@file_options("the model", FIT_SEED)
def learn(**options: Any) -> None:
    """Learn a model from data alone.

    \b
    Example:
      strandwise hmm learn examples/rolls.fa --states 1-3 --emissions categorical -o learned.json
    """
    perform(sw.custom.learn, options)


@hmm.command()
@_model
@click.option("--length", type=int, metavar="N", help="Unless the model has an end.")
@click.option("--count", type=int, metavar="N", help="Sequences to draw.")
@click.option("--states", type=OUTPUT, help="Also write the true states, as BED.")
@click.option("--coverage", type=int, metavar="N", help="For binomial emissions.")
@file_options("the sequences", DRAW_SEED)
def sample(states: str | None, **options: Any) -> None:
    """Draw sequences: FASTA if the symbols are letters, or else a table.

    \b
    Example:
      strandwise hmm sample examples/die.json --length 300 --seed 1 --states truth.bed
    """
    perform(sw.custom.sample, options, states=states)


@hmm.command()
@_model
@file_options("the diagram (.svg, .png or .pdf)")
def show(**options: Any) -> None:
    """Draw the state diagram. A terminal gets it as text, and a pipe as SVG.

    \b
    Example:
      strandwise hmm show examples/weather.json -o weather.svg
    """
    perform(sw.custom.show, options)
