"""Spliced genes, and models of them."""

from typing import TYPE_CHECKING

from strandwise.arguments import seed_of_fit
from strandwise.formats.files.reading import PathLike
from strandwise.inputs.kinds import GenesLike, HintsLike, SequencesLike
from strandwise.inputs.sequences import as_genome
from strandwise.progress import Progress, announced
from strandwise.results.calls import analysis_call

from ..genetic_codes import STANDARD
from ..result.predictions import Predictions, check_locus_tag
from .common import as_model, filled, with_files

if TYPE_CHECKING:
    from ..eukaryote.model import EukaryoteModel
    from ..result.training import Training


@analysis_call
def find_eukaryote_genes(
    records: SequencesLike,
    model: "EukaryoteModel | Training | PathLike",
    *,
    hints: HintsLike = None,
    locus_tag: str | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Predictions:
    """Predict spliced genes with a generalized (semi-Markov) HMM (Burge and Karlin 1997).

    Args:
        records: The genome. Lower case among capitals marks repeats.
        model: `human`, `fly`, a model, its file, or the result of `train_eukaryote_model`.
        hints: Protein or transcript alignments, as GFF3, GTF or a frame of their columns.
        locus_tag: A prefix for NCBI-style names, as `ABC` gives `ABC_00001`. Default: `g1`.

    Returns:
        One transcript for each gene. `save` writes GFF3.

    Example:
        ```python
        found = sw.genes.find_eukaryote_genes("examples/human_chr20.fa.gz", "human")
        found.save("genes.gff3", report="genes.html")
        ```
    """
    from ..eukaryote.finder import eukaryote_genes
    from ..eukaryote.model import EukaryoteModel, load_eukaryote_model

    check_locus_tag(locus_tag)
    species, evidence = as_model(model, EukaryoteModel, load_eukaryote_model), []
    if hints is not None:
        from strandwise.data.evidence import hints_of
        from strandwise.inputs.annotations import as_evidence

        evidence = hints_of(as_evidence(hints, "hints"))
    genome = announced(as_genome(records, "records"))
    found = Predictions(STANDARD, locus_tag=locus_tag, model=species)
    return filled(found, eukaryote_genes(genome, species, evidence, threads))


@analysis_call
def train_eukaryote_model(
    records: SequencesLike,
    annotation: GenesLike = None,
    *,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> "Training":
    """Fit a species' gene model (Burge and Karlin 1997), as a conditional random field.

    Args:
        records: The genome. Near an annotated gene, what is not annotated is taken as noncoding.
        annotation: At least 20 genes with introns. Default: the features of GenBank `records`.

    Returns:
        The model, for `find_eukaryote_genes`, and the genes left out. `save` writes the model.

    Example:
        ```python
        sw.genes.train_eukaryote_model("examples/eukaryote.gb.gz").save("species.json")
        ```
    """
    from strandwise.inputs.annotations import as_annotated_genome

    from ..eukaryote.training import fitted_model
    from ..result.training import Training

    genome, known = as_annotated_genome(records, annotation, ("records", "annotation"))
    model, audit, genes = fitted_model(announced(genome), known, seed_of_fit(seed), threads)
    return Training(with_files(model, records, annotation), audit, genes)
