"""`strandwise genes splice`."""

import dataclasses
from pathlib import Path
from typing import Any

import click

from .common import command_line, folder_options, progress
from .folder_run import folder_run

_TRAINING_OPTIONS = ("annotation", "test", "test_genome", "order", "pseudocount")


def _trained(genome: str, options: dict[str, Any], seed: int) -> Any:
    from strandwise.formats.annotation import read_annotation_of, read_genes
    from strandwise.formats.genome import read_genome
    from strandwise.genes import train_splice_model

    annotation, test, test_genome = (options[name] for name in _TRAINING_OPTIONS[:3])
    held_out = None
    if test or test_genome:
        genes = read_annotation_of(test_genome, test) if test_genome else read_genes(test)
        held_out = read_genome(test_genome or genome), genes
    given = {name: options[name] for name in ("order", "pseudocount") if options[name] is not None}
    known = read_annotation_of(genome, annotation)
    training = train_splice_model(read_genome(genome), known, test=held_out, seed=seed, **given)
    files = [Path(name).name for name in (genome, annotation) if name]
    model = dataclasses.replace(
        training.model, trained_on={"files": files, **training.model.trained_on}
    )
    return training._replace(model=model)


@click.command()
@click.argument("genome")
@click.argument("annotation", required=False)
@click.option("--order", type=click.IntRange(0, 2), help="0 is a weight matrix. Default: 2.")
@click.option(
    "--pseudocounts",
    "pseudocount",
    type=float,
    metavar="X",
    help="Added to each count, on average. Default: 10.",
)
@click.option(
    "--test", metavar="FILE", help="Genes to measure accuracy on. Default: cross-validate."
)
@click.option("--test-genome", metavar="FILE", help="Their sequences. Default: GENOME.")
@click.option("--score", metavar="FILE", help="Also score the sites of these sequences.")
@click.option("--model", metavar="FILE", help="Do not train: score GENOME with this splice.json.")
@click.option(
    "--threshold",
    type=float,
    metavar="X",
    help="The least score to write. Default: what 90% of the training sites reach.",
)
@folder_options("Default: 0.")
def splice(genome: str, output: str, threads: int | None, seed: int | None, **options: Any) -> None:
    """Train donor and acceptor models on the introns of ANNOTATION, and draw their logos.

    \b
    Example:
      strandwise genes splice genome.fa annotation.gff3 --score contigs.fa -o splice
    """
    from strandwise.formats.genome import read_genome
    from strandwise.formats.tables.writing import write_columns
    from strandwise.genes import load_splice_model, score_splice_sites
    from strandwise.genes.report import splice_report
    from strandwise.genes.splice_scoring import write_sites

    saved, scored = options["model"], options["score"]
    if saved and (scored or any(options[name] is not None for name in _TRAINING_OPTIONS)):
        raise click.UsageError(
            "--model scores GENOME, and takes no annotation, --score or training options"
        )
    scored = genome if saved else scored
    names = ["splice.json", "accuracy.tsv"] * (not saved) + ["sites.bed"] * bool(scored)
    inputs = [genome, saved, scored, *(options[name] for name in _TRAINING_OPTIONS[:3])]
    with folder_run(output, names, inputs) as run, progress() as show:
        show("Working")
        files = run.files
        training = None if saved else _trained(genome, options, seed or 0)
        model = training.model if training else load_splice_model(saved)
        answers, notes = ([training.summary()], training.notes) if training else ([], [])
        if training:
            model.save(files["splice.json"])
            files.write("accuracy.tsv", write_columns, training.accuracy_columns())
        if scored:
            sites = score_splice_sites(
                read_genome(scored), model, threshold=options["threshold"], threads=threads
            )
            answers.append(
                f"{files.write('sites.bed', write_sites, sites):,} sites reach the threshold."
            )
        answer = " ".join(answers)
        run.finish(
            splice_report(model, training, answer, command=command_line()),
            answer,
            settings={name: options[name] for name in ("order", "pseudocount", "threshold")},
            seed=seed or 0,
            notes=notes,
            model=model.trained_on,
        )
