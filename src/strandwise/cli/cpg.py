"""`strandwise cpg`."""

import contextlib
import dataclasses
from pathlib import Path

import click

from .common import (
    BED_ROLES,
    TSS_ROLES,
    announced,
    columns_option,
    command_line,
    conclude,
    progress,
    shared_options,
    write_page,
)

_TRACK_DECIMALS = 3


@click.group()
def cpg() -> None:
    """Find CpG islands.

    \b
    Example:
      strandwise cpg call examples/human_chr20.fa.gz -o islands.bed
    """


@cpg.command()
@click.argument("genome")
@click.option(
    "--model",
    "model_name",
    default="human",
    metavar="NAME|FILE",
    help="human (the default), classic, dinucleotide, or a file from `cpg train`.",
)
@click.option("--region", metavar="NAME[:START-END]", help="Only islands that overlap it; from 1.")
@click.option("--posterior", metavar="FILE.bw", help="Write each base's island probability.")
@click.option("--tss", metavar="FILE", help="Mark promoter islands by these starts (BED or GFF).")
@columns_option("tss", TSS_ROLES)
@click.option(
    "--promoter-distance",
    type=click.IntRange(0, 10**9),
    default=1000,
    metavar="N",
    help="How far a start may lie from its island. Default: 1000.",
)
@click.option(
    "--min-length", type=click.IntRange(1), metavar="N", help="Default: the model's; human has 200."
)
@click.option("--bed6", is_flag=True, help="Put the measures in the name, for UCSC custom tracks.")
@click.option("--force", is_flag=True, help="Search DNA that lacks CpG depletion too.")
@shared_options("the BED file")
def call(
    genome: str,
    model_name: str,
    region: str | None,
    posterior: str | None,
    tss: str | None,
    tss_columns: dict[str, str],
    promoter_distance: int,
    min_length: int | None,
    bed6: bool,
    force: bool,
    output: str,
    report: str | None,
    threads: int | None,
) -> None:
    """Call the CpG islands of GENOME (FASTA, plain or compressed, or 2bit) and write BED.

    \b
    Example:
      strandwise cpg call examples/human_chr20.fa.gz -o islands.bed --report islands.html
    """
    from strandwise.cpg import call_islands, load_model, results
    from strandwise.formats.genome import read_genome, read_region
    from strandwise.formats.tracks.writing import Track, is_bedgraph_name
    from strandwise.output.drafts import staged
    from strandwise.output.streams import open_output

    with contextlib.ExitStack() as stack:
        outputs = staged([output, posterior, report], inputs=[genome, model_name, tss])
        bed_path, track_path, report_path = stack.enter_context(outputs)
        show, track = stack.enter_context(progress()), stack.enter_context(Track(_TRACK_DECIMALS))
        model = load_model(model_name)
        if min_length is not None:
            model = model.with_calling(min_length=min_length)
        starts = None
        if tss is not None:
            from strandwise.formats.bed import read_transcription_starts

            starts = read_transcription_starts(tss, columns=tss_columns)
        record, part = (None, None) if region is None else read_region(genome, region)
        calls = call_islands(
            announced(read_genome(genome) if record is None else [record], show),
            model,
            region=part,
            transcription_starts=starts,
            promoter_distance=promoter_distance,
            force=force,
            on_posterior=track.add if track_path else None,
            threads=threads,
        )
        show("Writing")
        with open_output(bed_path) as stream:
            results.write_bed(calls, stream, bed6=bed6)
        if track_path:
            (track.write_bedgraph if is_bedgraph_name(track_path) else track.write_bigwig)(
                track_path
            )
        if report_path:
            from strandwise.cpg.report import island_report

            write_page(report_path, island_report(calls, command=command_line()))
    conclude(results.summary(calls), warnings=results.warnings(calls), notes=results.notes(calls))


@cpg.command()
@click.argument("genome")
@click.option("--islands", "--labels", metavar="FILE", help="Known islands, as BED.")
@columns_option("islands", BED_ROLES)
@shared_options("the model")
def train(
    genome: str,
    islands: str | None,
    islands_columns: dict[str, str],
    output: str,
    report: str | None,
    threads: int | None,
) -> None:
    """Fit an island model to GENOME, for `cpg call --model`.

    Without --islands, a composition rule marks the islands to learn from.

    \b
    Example:
      strandwise cpg train mm39.fa.gz -o mouse.json
    """
    from strandwise.cpg import results, train_model
    from strandwise.formats.bed import read_bed
    from strandwise.formats.genome import read_genome
    from strandwise.output.drafts import staged

    outputs = staged([output, report], inputs=[genome, islands])
    with outputs as (model_path, report_path), progress() as show:
        known = None if islands is None else read_bed(islands, columns=islands_columns)
        model = train_model(announced(read_genome(genome), show), known, threads=threads)
        files = [Path(name).name for name in (genome, islands) if name]
        dataclasses.replace(model, trained_on={"files": files, **model.trained_on}).save(model_path)
        if report_path:
            from strandwise.cpg.report import training_report

            write_page(report_path, training_report(model, command=command_line()))
    summary, *losses = results.training_summary(model)
    conclude(summary, warnings=losses)
