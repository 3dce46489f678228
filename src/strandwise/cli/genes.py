"""`strandwise genes`."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .common import (
    announced,
    command_line,
    conclude,
    options_of,
    progress,
    shared_options,
    single_result,
    write_page,
)
from .genes_splice import splice

if TYPE_CHECKING:
    from strandwise.genes import Predictions

_finder_outputs = options_of(
    click.option("--gtf", metavar="FILE", help="Also write the genes as GTF."),
    click.option("--proteins", metavar="FILE", help="Also write their proteins, as FASTA."),
    click.option("--cds", metavar="FILE", help="Also write their coding sequences, as FASTA."),
    shared_options("the GFF3 file"),
)


@click.group(commands=[splice])
def genes() -> None:
    """Find protein-coding genes.

    \b
    Example:
      strandwise genes prokaryote examples/bacterium.fa.gz -o genes.gff3
    """


@contextlib.contextmanager
def _found_genes(
    inputs: list[str | None],
    output: str,
    report: str | None,
    gtf: str | None,
    proteins: str | None,
    cds: str | None,
    save_model: str | None = None,
) -> Iterator[Callable[["Predictions"], None]]:
    """Checks the outputs' names first, and gives the function that writes them all."""
    from strandwise.output.drafts import staged
    from strandwise.output.streams import open_output

    written: list[Predictions] = []

    def write(found: Any) -> None:
        writers = found.write_gff3, found.write_gtf, found.write_proteins, found.write_cds
        for path, writer in zip(paths, writers, strict=True):
            if path:
                with open_output(path) as stream:
                    writer(stream)
        if model_path:
            found.model.save(model_path)
        if report_path:
            from strandwise.genes.report import genes_report

            write_page(report_path, genes_report(found, command=command_line()))
        written.append(found)

    with staged([report, save_model, output, gtf, proteins, cds], inputs=inputs) as drafts:
        report_path, model_path, *paths = drafts
        yield write
    conclude(written[0].summary(), warnings=written[0].all_notes())


@genes.command()
@click.argument("genome")
@click.option("--code", type=int, metavar="N", help="NCBI's translation table. Default: detected.")
@click.option(
    "--circular/--linear",
    default=None,
    help="Of all sequences. Default: linear, unless the file says.",
)
@click.option("--model", metavar="NAME|FILE", help="Use this model, and do not train.")
@click.option("--save-model", metavar="FILE", help="Also write the model that was used.")
@_finder_outputs
def prokaryote(
    genome: str,
    code: int | None,
    circular: bool | None,
    model: str | None,
    threads: int | None,
    **outputs: Any,
) -> None:
    """Find the genes of a bacterium or archaeon (FASTA, 2bit or GenBank), training on GENOME.

    \b
    Example:
      strandwise genes prokaryote examples/bacterium.fa.gz -o genes.gff3 --proteins proteins.fa
    """
    from strandwise.formats.genome import read_genome
    from strandwise.genes import find_prokaryote_genes, load_prokaryote_model

    with _found_genes([genome, model], **outputs) as write, progress() as show:
        show("Finding genes")
        given = load_prokaryote_model(model) if model else None
        write(
            find_prokaryote_genes(
                read_genome(genome), model=given, code=code, circular=circular, threads=threads
            )
        )


@genes.command()
@click.argument("genome")
@click.option(
    "--model", required=True, metavar="NAME|FILE", help="human, fly, or a file from `genes train`."
)
@click.option("--hints", metavar="FILE", help="Protein or transcript alignments, as GFF3 or GTF.")
@_finder_outputs
def eukaryote(
    genome: str, model: str, hints: str | None, threads: int | None, **outputs: Any
) -> None:
    """Find the spliced genes of GENOME (FASTA, 2bit or GenBank). Lower case marks repeats.

    \b
    Example:
      strandwise genes eukaryote examples/human_chr20.fa.gz --model human -o genes.gff3
    """
    from strandwise.formats.annotation import read_hints
    from strandwise.formats.genome import read_genome
    from strandwise.genes import find_eukaryote_genes, load_eukaryote_model

    with _found_genes([genome, model, hints], **outputs) as write, progress() as show:
        species, evidence = load_eukaryote_model(model), read_hints(hints) if hints else ()
        records = announced(read_genome(genome), show)
        write(find_eukaryote_genes(records, species, hints=evidence, threads=threads))


@genes.command()
@click.argument("genome")
@click.argument("annotation", required=False)
@click.option("--left-out", metavar="FILE", help="Also list each gene left out, and why.")
@shared_options("the model", seeded=True)
def train(
    genome: str,
    annotation: str | None,
    left_out: str | None,
    output: str,
    report: str | None,
    threads: int | None,
    seed: int | None,
) -> None:
    """Make a model for `genes eukaryote` from annotated genes (GFF3, GTF, GenBank or genePred).

    A GenBank GENOME can be its own ANNOTATION.

    \b
    Example:
      strandwise genes train genome.fa annotation.gff3 -o species.json
    """
    from strandwise.formats.annotation import read_annotation_of
    from strandwise.formats.genome import read_genome
    from strandwise.formats.tables.writing import write_columns
    from strandwise.genes import train_eukaryote_model
    from strandwise.output.drafts import staged
    from strandwise.output.streams import open_output

    outputs = staged([output, report, left_out], inputs=[genome, annotation])
    with outputs as (model_path, report_path, table_path), progress() as show:
        known, records = (
            read_annotation_of(genome, annotation),
            announced(read_genome(genome), show),
        )
        training = train_eukaryote_model(
            records, known, seed=seed or 0, threads=threads, on_stage=show
        )
        files = [Path(name).name for name in (genome, annotation) if name]
        trained_on = {"files": files, **training.model.trained_on}
        dataclasses.replace(training.model, trained_on=trained_on).save(model_path)
        if table_path:
            with open_output(table_path) as stream:
                write_columns(training.audit.columns(), stream)
        if report_path:
            from strandwise.genes.report import training_report

            write_page(report_path, training_report(training, command=command_line()))
    conclude(training.summary(), warnings=training.warnings(), notes=training.notes())


@genes.command()
@click.argument("predictions")
@click.argument("reference")
@shared_options("the table")
def evaluate(
    predictions: str, reference: str, output: str, report: str | None, threads: int | None
) -> None:
    """Give the accuracy of PREDICTIONS by base, exon and gene. Both are GFF3, GTF or GenBank.

    \b
    Example:
      strandwise genes evaluate genes.gff3 reference.gff3
    """
    from strandwise.formats.annotation import read_genes
    from strandwise.formats.tables.writing import write_columns
    from strandwise.genes import evaluation

    with single_result(output, report, [predictions, reference]) as (stream, write_report):
        result = evaluation.evaluate(
            read_genes(predictions, may_be_empty=True), read_genes(reference)
        )
        write_columns(result.columns(), stream, decimals=4)
        if write_report:
            from strandwise.genes.report import evaluation_report

            write_report(evaluation_report(result, command=command_line()))
    conclude(result.summary(), notes=result.notes)
