"""`strandwise genes`."""

from typing import Any

import click

import strandwise as sw

from .options import (
    FIT_SEED,
    INPUT,
    OUTPUT,
    file_options,
    folder_options,
    options_of,
    scheduler_option,
)
from .running import perform

_SPLICE_TRAINING = ("annotation", "test", "test_genome", "order", "pseudocount", "score")
_genome = click.argument("records", metavar="GENOME", type=INPUT)
_annotation = click.argument("annotation", required=False, type=INPUT)
_nuclear_code = click.option(
    "--code", type=int, metavar="N", help="NCBI's translation table, such as 6 for ciliates."
)
_finder_outputs = options_of(
    click.option("--gtf", type=OUTPUT, help="Also write the genes as GTF."),
    click.option("--proteins", type=OUTPUT, help="Also write their proteins, as FASTA."),
    click.option("--cds", type=OUTPUT, help="Also write their coding sequences, as FASTA."),
    click.option("--locus-tag", metavar="PREFIX", help="Name genes PREFIX_00001, and so on."),
    file_options("the GFF3 file"),
)


@click.group()
def genes() -> None:
    """Predict protein-coding genes and splice sites.

    \b
    Example:
      strandwise genes prokaryote examples/bacterium.fa.gz -o genes.gff3
    """


@genes.command()
@_genome
@click.option("--code", type=int, metavar="N", help="NCBI's translation table. Default: detected.")
@click.option(
    "--circular/--linear", default=None, help="Of all sequences. Default: as marked, or linear."
)
@click.option("--model", type=INPUT, metavar="NAME|FILE", help="Use this model, and do not train.")
@click.option("--save-model", type=OUTPUT, help="Also write the model that was used.")
@click.option(
    "--meta/--single", default=None, help="A mixture of organisms, or one. Default: detected."
)
@scheduler_option
@_finder_outputs
def prokaryote(**options: Any) -> None:
    """Find the genes of a bacterium, archaeon, phage or metagenome (FASTA, 2bit or GenBank).

    \b
    Example:
      strandwise genes prokaryote examples/bacterium.fa.gz -o genes.gff3 --proteins proteins.fa
    """
    saving = {name: options.pop(name) for name in ("gtf", "proteins", "cds", "save_model")}
    perform(sw.genes.find_prokaryote_genes, options, **saving)


@genes.command()
@_genome
@click.option(
    "--model",
    type=INPUT,
    metavar="NAME|FILE",
    help="mammal, fly, worm, plant, yeast, fission-yeast, fungus, plasmodium, generic, or a file. "
    "Default: the one that fits best, or one trained on GENOME.",
)
@click.option("--save-model", type=OUTPUT, help="Also write the model that was used.")
@_nuclear_code
@click.option("--force", is_flag=True, help="Use a --model that does not fit GENOME.")
@click.option(
    "--hints",
    type=INPUT,
    multiple=True,
    help="Evidence: AUGUSTUS hints, GFF3 or GTF alignments, STAR junctions or BAM. Repeatable.",
)
@_finder_outputs
def eukaryote(**options: Any) -> None:
    """Find the spliced genes of GENOME (FASTA, 2bit or GenBank). Lower case marks repeats.

    \b
    Example:
      strandwise genes eukaryote examples/human_chr20.fa.gz -o genes.gff3
    """
    saving = {name: options.pop(name) for name in ("gtf", "proteins", "cds", "save_model")}
    perform(sw.genes.find_eukaryote_genes, options | {"hints": options["hints"] or None}, **saving)


@genes.command()
@_genome
@_annotation
@_nuclear_code
@click.option("--left-out", type=OUTPUT, help="Also list each gene left out, and why.")
@file_options("the model", FIT_SEED)
def train(left_out: str | None, **options: Any) -> None:
    """Make a model for `genes eukaryote` from annotated genes (GFF3, GTF, GenBank or genePred).

    A GenBank GENOME needs no ANNOTATION.

    \b
    Example:
      strandwise genes train genome.fa annotation.gff3 -o species.json
    """
    perform(sw.genes.train_eukaryote_model, options, left_out=left_out)


@genes.command()
@_genome
@_annotation
@click.option(
    "--order", type=int, metavar="0|1|2", help="0 is a position weight matrix. Default: 2."
)
@click.option(
    "--pseudocounts", "pseudocount", type=float, help="The mean added to counts. Default: 10."
)
@click.option("--test", type=INPUT, help="Genes to measure accuracy on. Default: cross-validate.")
@click.option("--test-genome", type=INPUT, help="Their sequences. Default: GENOME.")
@click.option("--score", type=INPUT, help="Also score the sites of these sequences.")
@click.option("--model", type=INPUT, help="Do not train: score GENOME with this splice.json.")
@click.option(
    "--threshold",
    type=float,
    help="The lowest score to write. Default: what 90% of the training sites reach.",
)
@folder_options(FIT_SEED)
def splice(**options: Any) -> None:
    """Train donor and acceptor models on the introns of ANNOTATION, and draw their logos.

    \b
    Example:
      strandwise genes splice genome.fa annotation.gff3 --score contigs.fa -o splice
    """
    if options["model"] is None:
        perform(sw.genes.train_splice_model, options)
    elif all(options[name] is None for name in _SPLICE_TRAINING):
        perform(sw.genes.score_splice_sites, options | {"seed": None})
    else:
        raise click.UsageError(
            "--model scores GENOME, and takes no annotation, --score or training options"
        )


@genes.command()
@click.argument("predictions", type=INPUT)
@click.argument("reference", type=INPUT)
@file_options("the table")
def evaluate(**options: Any) -> None:
    """Give the accuracy of PREDICTIONS by base, exon and gene. Both are GFF3, GTF or GenBank.

    \b
    Example:
      strandwise genes evaluate genes.gff3 reference.gff3
    """
    perform(sw.genes.evaluate, options)
