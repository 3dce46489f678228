"""`strandwise topology`."""

import contextlib
from pathlib import Path

import click

from .common import (
    command_line,
    conclude,
    progress,
    shared_options,
    single_result,
    write_page,
)

_WRITTEN_AT_ONCE = 200_000  # residues
_model_option = click.option(
    "--model", metavar="FILE", help="From `topology train`. Default: the shipped one."
)


@click.group()
def topology() -> None:
    """Find membrane helices, their orientation, and signal peptides.

    \b
    Example:
      strandwise topology predict examples/proteins.fa
    """


@topology.command()
@click.argument("proteins")
@_model_option
@click.option(
    "--format",
    "kind",
    type=click.Choice(
        ["table", "tmhmm", "tmhmm-short", "phobius", "gff3", "3line"], case_sensitive=False
    ),
    default="table",
    help="Default: table.",
)
@click.option(
    "--posterior", "posteriors", metavar="FILE", help="Also write each residue's, as a table."
)
@click.option(
    "--plots",
    type=click.IntRange(0, 2000),
    default=100,
    metavar="N",
    help="The most proteins that the report plots. Default: 100.",
)
@shared_options("the topologies")
def predict(
    proteins: str,
    model: str | None,
    kind: str,
    posteriors: str | None,
    plots: int,
    output: str,
    report: str | None,
    threads: int | None,
) -> None:
    """Predict the topology of each of PROTEINS (FASTA or 3line).

    \b
    Example:
      strandwise topology predict examples/proteins.fa --report topology.html
    """
    from strandwise import topology as library
    from strandwise.data.sequences import in_groups
    from strandwise.formats.proteins import read_proteins
    from strandwise.output.drafts import staged
    from strandwise.output.streams import open_output
    from strandwise.topology import outputs
    from strandwise.topology.summary import Proteome

    proteome, skipped = Proteome(plots if report else 0), library.Skipped()
    with contextlib.ExitStack() as stack:
        drafts = staged([output, posteriors, report], inputs=[proteins, model])
        main_path, table_path, report_path = stack.enter_context(drafts)
        show, stream = stack.enter_context(progress()), stack.enter_context(open_output(main_path))
        stream.write(outputs.HEADERS.get(kind, ""))
        if table := table_path and stack.enter_context(open_output(table_path)):
            table.write(outputs.POSTERIORS_HEADER)
        found = library.predict(
            read_proteins(proteins), library.load_model(model), skipped=skipped, threads=threads
        )
        for group in in_groups(found, lambda own: len(own.residues), _WRITTEN_AT_ONCE):
            stream.writelines(map(outputs.FORMATS[kind], group))
            if table:
                outputs.write_posteriors(group, table)
            for own in group:
                proteome.add(own)
            show(f"{proteome.kinds.total():,} proteins done")
        if report_path:
            from strandwise.topology.report import prediction_report

            show("Drawing")
            write_page(
                report_path, prediction_report(proteome, skipped.notes(), command=command_line())
            )
    conclude(proteome.summary(), warnings=skipped.notes())


@topology.command()
@click.argument("labelled")
@shared_options("the model", seeded=True)
def train(
    labelled: str, output: str, report: str | None, threads: int | None, seed: int | None
) -> None:
    """Fit a model to LABELLED proteins: three lines each, of name, residues and labels.

    \b
    Example:
      strandwise topology train proteins.3line -o model.json
    """
    from strandwise import topology as library
    from strandwise.formats.proteins import read_labelled_proteins
    from strandwise.output.drafts import staged

    with staged([output, report], inputs=[labelled]) as (model_path, page), progress() as show:
        training = library.train(
            read_labelled_proteins(labelled), seed=seed or 0, threads=threads, on_step=show
        )
        training.save(model_path, files=[Path(labelled).name], seed=seed or 0)
        if page:
            from strandwise.topology.report import training_report

            write_page(page, training_report(training, command=command_line()))
    conclude(training.summary(), warnings=training.notes)


@topology.command()
@click.argument("labelled")
@_model_option
@click.option("--predictions", metavar="FILE", help="Score these (3line), and run no model.")
@shared_options("the table")
def evaluate(
    labelled: str,
    model: str | None,
    predictions: str | None,
    output: str,
    report: str | None,
    threads: int | None,
) -> None:
    """Say how often the topologies of LABELLED proteins (3line) are predicted right.

    \b
    Example:
      strandwise topology evaluate held_out.3line --model model.json
    """
    from strandwise import topology as library
    from strandwise.formats.proteins import read_labelled_proteins
    from strandwise.formats.tables.writing import write_columns

    if model and predictions:
        raise click.UsageError("give --model or --predictions, not both")
    with (
        single_result(output, report, [labelled, model, predictions]) as (stream, write_report),
        progress() as show,
    ):
        show("Predicting")
        truth = read_labelled_proteins(labelled)
        if predictions:
            called = {own.name: own.labels or "" for own in read_labelled_proteins(predictions)}
        else:
            found = library.predict(truth, library.load_model(model), threads=threads)
            called = {own.name: own.labels for own in found}
        result = library.evaluate(called, truth)
        if not (model or predictions):
            result.notes.append(
                "The shipped model was trained on TMbed's proteins, so on those and their "
                "relatives these figures are too good."
            )
        write_columns(result.columns(), stream, decimals=4)
        if write_report:
            from strandwise.topology.report import evaluation_report

            write_report(evaluation_report(result, command=command_line()))
    conclude(result.summary(), notes=result.notes)
