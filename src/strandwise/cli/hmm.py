"""`strandwise hmm`: the options. What each command does is in `hmm_runs`."""

from typing import Any

import click

from .common import BED_ROLES, Command, columns_option, shared_options

_SHARED = ("model", "data", "columns", "place_columns", "output", "report", "threads")


@click.group()
def hmm() -> None:
    """Run a model of your own on FASTA, WIG or a table.

    A table has a row for each site. Optional columns place it: `sequence`, and `position` (from
    1) or `start` and `end` (as in BED).

    \b
    Example:
      strandwise hmm decode examples/weather.json examples/weather.tsv
    """


def _model_and_data(command: Command) -> Command:
    for decorator in (
        columns_option("place", "chrom, position, start, end, distance"),
        click.option("--columns", metavar="A,B", help="The table's columns of values."),
        click.argument("data", nargs=-1, required=True),
        click.argument("model"),
    ):
        command = decorator(command)
    return command


def _run(options: dict[str, Any]) -> None:
    from . import hmm_runs
    from .model_run import model_run

    command = click.get_current_context().command.name or ""
    shared = {name: options.pop(name) for name in _SHARED if name in options}
    with model_run(
        **shared, second_input=options.get("labels"), second_output=options.pop("truth", None)
    ) as run:
        getattr(hmm_runs, command)(run, **options)


@hmm.command()
@_model_and_data
@shared_options("the table")
def score(**options: Any) -> None:
    """Write each sequence's log-likelihood.

    \b
    Example:
      strandwise hmm score examples/weather.json examples/weather.tsv
    """
    _run(options)


@hmm.command()
@_model_and_data
@click.option(
    "--method",
    type=click.Choice(["viterbi", "posterior", "legal"], case_sensitive=False),
    default="viterbi",
    help="The most probable path (the default), the most probable state at each site, "
    "or the most accurate path that the model allows.",
)
@click.option("--by-state", is_flag=True, help="Name states, not the labels that they share.")
@shared_options("the BED file")
def decode(**options: Any) -> None:
    """Write the hidden states, as BED.

    \b
    Example:
      strandwise hmm decode examples/die.json examples/rolls.fa
    """
    _run(options)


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
    "kind",
    type=click.Choice(["table", "bedgraph", "bigwig"], case_sensitive=False),
    help="Default: by the output's suffix; else bedgraph for one --state, and table otherwise.",
)
@shared_options("the probabilities")
def posterior(**options: Any) -> None:
    """Write each site's state probabilities, as a table, bedGraph or bigWig.

    \b
    Example:
      strandwise hmm posterior examples/die.json examples/rolls.fa --state loaded -o loaded.bw
    """
    _run(options)


@hmm.command()
@_model_and_data
@click.option(
    "--method",
    type=click.Choice(["baum-welch", "viterbi"], case_sensitive=False),
    default="baum-welch",
    help="Default: baum-welch, which is plain counting if every site is labelled.",
)
@click.option("--labels", metavar="FILE", help="BED whose names are states or labels.")
@columns_option("labels", BED_ROLES)
@click.option("--others", metavar="NAME", help="The label of sites outside them. Default: unknown.")
@click.option(
    "--pseudocounts", default="0", metavar="N|sqrt", help="Added to each count. Default: 0."
)
@click.option(
    "--freeze",
    multiple=True,
    metavar="WHAT[:STATE]",
    help="Keep start, transitions, durations, emissions, or a parameter such as means.",
)
@click.option("--tie", multiple=True, metavar="A,B", help="States that share their emissions.")
@click.option(
    "--tie-transitions", multiple=True, metavar="'A>B,C>D'", help="Transitions that stay equal."
)
@click.option(
    "--restarts",
    type=click.IntRange(0, 10**6),
    default=0,
    metavar="N",
    help="Random starts to add.",
)
@click.option(
    "--max-iterations", type=click.IntRange(1), default=100, metavar="N", help="Default: 100."
)
@click.option(
    "--tolerance",
    type=click.FloatRange(0, 1e100),
    default=1e-4,
    metavar="X",
    help="Stop when the log-likelihood moves less. Default: 0.0001.",
)
@shared_options("the model", seeded=True)
def train(**options: Any) -> None:
    """Fit the model's parameters, starting from its own.

    \b
    Example:
      strandwise hmm train examples/die.json examples/rolls.fa -o fitted.json
    """
    _run(options)


@hmm.command()
@click.argument("model")
@click.option("--length", type=click.IntRange(1), metavar="N", help="Unless the model has an end.")
@click.option(
    "--count", type=click.IntRange(1, 10**7), default=1, metavar="N", help="Sequences to draw."
)
@click.option("--states", "truth", metavar="FILE", help="Also write the true states, as BED.")
@click.option(
    "--coverage", type=click.IntRange(0, 10**15), metavar="N", help="For binomial emissions."
)
@shared_options("the sequences", seeded=True)
def sample(**options: Any) -> None:
    """Draw sequences: FASTA if the symbols are letters, or else a table.

    \b
    Example:
      strandwise hmm sample examples/die.json --length 300 --seed 1 --states truth.bed
    """
    _run(options)


@hmm.command()
@click.argument("model")
@shared_options("the diagram (.svg, .png or .pdf)")
def show(**options: Any) -> None:
    """Draw the state diagram. A terminal gets it as text, and a pipe as SVG.

    \b
    Example:
      strandwise hmm show examples/weather.json -o weather.svg
    """
    _run(options)
