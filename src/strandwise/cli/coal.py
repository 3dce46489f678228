"""`strandwise coal`."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from strandwise.errors import InputError

from .common import (
    BED_ROLES,
    Numbers,
    columns_option,
    command_line,
    folder_options,
    options_of,
    progress,
    say,
    scheduler_option,
    shared_options,
    single_result,
    species_option,
)
from .folder_run import folder_run

if TYPE_CHECKING:
    from strandwise.coalescent import Scale
    from strandwise.coalescent.alignment_fit import AlignmentFit
    from strandwise.output.results_folder import ResultsFolder

_fit_options = options_of(
    click.option(
        "--mutation-rate",
        type=float,
        required=True,
        metavar="MU",
        help="For a base and a generation.",
    ),
    click.option(
        "--generation-time", type=float, metavar="YEARS", help="Also give times in years."
    ),
    click.option(
        "--bootstrap",
        type=int,
        default=50,
        metavar="N",
        help="Replicates for the intervals; 0 to skip. Default: 50.",
    ),
    scheduler_option,
    folder_options("Default: 1."),
)
_alignment_options = options_of(
    click.argument("alignments", nargs=-1, required=True, metavar="ALIGNMENT..."),
    species_option(
        "The species, the first giving the positions. Default: all, if the number fits."
    ),
    click.option(
        "--gap-mask",
        type=int,
        default=10,
        metavar="N",
        help="Bases left out either side of a gap or N. Default: 10.",
    ),
    click.option(
        "--window",
        type=click.IntRange(1, 10**9),
        default=100,
        metavar="N",
        help="Bases in each row of the track. Default: 100.",
    ),
)


class _Run(NamedTuple):
    files: "ResultsFolder"
    finish: Callable[..., None]  # as `FolderRun`'s, with the seed and settings filled in
    scale: "Scale"
    arguments: dict[str, Any]  # that every fit takes


@contextlib.contextmanager
def _run(names: Sequence[str], inputs: Sequence[str], options: dict[str, Any]) -> Iterator[_Run]:
    from strandwise.cluster import cluster_workers
    from strandwise.coalescent import Bootstrap, Scale

    scale = Scale(options["mutation_rate"], options["generation_time"])
    settings = dict(options)
    output, threads, scheduler, seed = map(settings.pop, ("output", "threads", "scheduler", "seed"))
    seed = 1 if seed is None else seed
    with (
        folder_run(output, names, inputs) as run,
        progress() as show,
        cluster_workers(scheduler) as workers,
    ):
        show("Reading")
        bootstrap = Bootstrap(options["bootstrap"], seed, workers)
        finish = functools.partial(run.finish, seed=seed, settings=settings)
        yield _Run(
            run.files, finish, scale, {"bootstrap": bootstrap, "threads": threads, "watch": show}
        )


def _finish_fit(run: _Run, result: "AlignmentFit", page: str, summary: str, **facts: Any) -> None:
    from strandwise.coalescent import results

    run.files.write("estimates.tsv", results.write_estimates, result.estimates)
    run.files.write("sensitivity.tsv", results.write_sensitivity, result)
    facts |= {"sites": result.sites, **results.fit_facts(result.fitted)}
    run.finish(page, summary, warnings=result.warnings, notes=result.columns.notes, **facts)


@click.group()
def coal() -> None:
    """Date species splits, and find past population sizes.

    \b
    Example:
      strandwise coal history examples/person.psmcfa.gz --mutation-rate 1.25e-8 -o sizes
    """


@coal.command()
@_alignment_options
@click.option(
    "--migration", is_flag=True, help="Also fit gene flow after the split, and compare by AIC."
)
@_fit_options
def split(alignments: tuple[str, ...], **options: Any) -> None:
    """Date the split of two species from their ALIGNMENT (MAF, FASTA, PHYLIP...).

    \b
    Example:
      strandwise coal split examples/apes.maf.gz --species human,chimp \\
        --mutation-rate 1.25e-8 -o split
    """
    from strandwise.coalescent import estimate_split, read_alignment, results, words
    from strandwise.coalescent.alignment_reports import split_report

    names = ["estimates.tsv", "sensitivity.tsv", "models.tsv", "times.bedgraph"]
    with _run(names, alignments, options) as run:
        result = estimate_split(
            read_alignment(alignments, options["species"]),
            run.scale,
            mask=options["gap_mask"],
            migration=options["migration"],
            **run.arguments,
        )
        times = list(result.times(options["window"], threads=options["threads"]))
        results.write_times(times, run.files["times.bedgraph"])
        run.files.write("models.tsv", results.write_models, result)
        _finish_fit(
            run,
            result,
            split_report(result, times, command=command_line()),
            words.split_summary(result),
            species=result.columns.species,
            differences=result.differences,
        )


@coal.command()
@_alignment_options
@_fit_options
def ils(alignments: tuple[str, ...], **options: Any) -> None:
    """Date two splits, from the ALIGNMENT of three species and an outgroup.

    --species lists the two nearest, then the third, then the outgroup.

    \b
    Example:
      strandwise coal ils examples/apes.maf.gz --mutation-rate 1.25e-8 --bootstrap 0 -o sorting
    """
    from strandwise.coalescent import estimate_sorting, read_alignment, results, words
    from strandwise.coalescent.alignment_reports import sorting_report

    with _run(["estimates.tsv", "sensitivity.tsv", "genealogies.bed"], alignments, options) as run:
        alignment = read_alignment(alignments, options["species"])
        result = estimate_sorting(alignment, run.scale, mask=options["gap_mask"], **run.arguments)
        genealogies = list(result.genealogies(options["window"], threads=options["threads"]))
        run.files.write("genealogies.bed", results.write_genealogies, genealogies)
        _finish_fit(
            run,
            result,
            sorting_report(result, genealogies, command=command_line()),
            words.sorting_summary(result),
            species=dict(zip(("A", "B", "C", "outgroup"), result.species, strict=True)),
            reference=result.columns.species[0],
        )


@coal.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "--mask",
    multiple=True,
    metavar="BED",
    help="The VCF's callable regions. With several, those they share.",
)
@click.option("--exclude", multiple=True, metavar="BED", help="Regions of the VCF to leave out.")
@columns_option("mask", BED_ROLES)
@click.option("--sample", metavar="NAME", help="Which sample of a VCF.")
@click.option(
    "--haplotypes",
    type=Numbers(int),
    metavar="I,J",
    help="Which two of a multihetsep file. Default: 0,1.",
)
@click.option(
    "--bin-size",
    type=click.IntRange(1, 10**4),
    metavar="N",
    help="Bases in a letter of psmcfa. Default: 100.",
)
@click.option(
    "-p",
    "--pattern",
    default="4+25*2+4+6",
    metavar="TEXT",
    help="psmc's steps of time. Default: 4+25*2+4+6.",
)
@click.option(
    "-t",
    "--max-time",
    type=float,
    default=15.0,
    metavar="X",
    help="The last interval's start, in 2 Ne generations. Default: 15.",
)
@_fit_options
def history(inputs: tuple[str, ...], **options: Any) -> None:
    """Population size through time, from one diploid genome: VCF, BCF, psmcfa, multihetsep.

    \b
    Example:
      strandwise coal history examples/person.psmcfa.gz --mutation-rate 1.25e-8 \\
        --bootstrap 0 -o sizes
    """
    from strandwise.coalescent import estimate_history, read_diploid, results, words
    from strandwise.coalescent.history_report import history_report

    files = [*inputs, *options["mask"], *options["exclude"]]
    with _run(["history.tsv", "history.psmc"], files, options) as run:
        names = ("exclude", "mask_columns", "sample", "haplotypes", "bin_size", "threads")
        reading = {name: options[name] for name in names}
        genome = read_diploid(inputs, masks=options["mask"], **reading)
        result = estimate_history(
            genome,
            run.scale,
            pattern=options["pattern"],
            max_time=options["max_time"],
            **run.arguments,
        )
        run.files.write("history.tsv", results.write_history, result)
        run.files.write("history.psmc", results.write_psmc, result)
        run.finish(
            history_report(result, command=command_line()),
            words.history_summary(result),
            warnings=result.warnings,
            notes=genome.notes,
            called_bases=genome.runs.called * genome.bin_size,
            **results.fit_facts(result.fitted),
        )


@coal.command()
@click.option(
    "--present-ne", type=float, required=True, metavar="N", help="Of each of the two species."
)
@click.option("--ancestral-ne", type=float, required=True, metavar="N", help="Of their ancestor.")
@click.option("--recent-split", type=float, required=True, metavar="T", help="Of the two species.")
@click.option(
    "--older-split", type=float, required=True, metavar="T", help="Of their ancestor from a third."
)
@click.option(
    "--generation-time",
    type=float,
    metavar="YEARS",
    help="With it the splits are in years; without, in generations.",
)
@click.option(
    "--recombination-rate",
    type=float,
    required=True,
    metavar="R",
    help="For a base and a generation.",
)
@shared_options("the table")
def segments(
    generation_time: float | None,
    output: str,
    report: str | None,
    threads: int | None,
    **model: float,
) -> None:
    """The mean lengths of stretches that coalesce before and since an older split.

    \b
    Example:
      strandwise coal segments --present-ne 20000 --ancestral-ne 50000 --recent-split 4.5e6 \\
        --older-split 5.5e6 --generation-time 20 --recombination-rate 1e-8
    """
    from strandwise.coalescent import expected_segments, results, words

    if generation_time is not None and not generation_time > 0:
        raise InputError(f"the generation time must be years above 0, not {generation_time:g}")
    for name in ("recent_split", "older_split"):
        model[name] /= generation_time or 1
    with single_result(output, report, []) as (stream, write_report):
        result = expected_segments(**model)
        results.write_segments(result, stream)
        if write_report:
            from strandwise.coalescent.segments_report import segments_report

            write_report(segments_report(result, generation_time, command=command_line()))
    say(words.segments_summary(result))
