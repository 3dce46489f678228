"""Spliced genes, and models of them."""

import itertools
from collections import deque
from typing import TYPE_CHECKING

from strandwise.arguments import seed_of_fit
from strandwise.data.sequences import in_groups
from strandwise.formats.files.reading import PathLike
from strandwise.inputs.kinds import GenesLike, HintsLike, SequencesLike
from strandwise.inputs.sequences import as_genome
from strandwise.progress import Progress, announced
from strandwise.results.calls import analysis_call

from ..genetic_codes import STANDARD
from ..result.predictions import Predictions, check_locus_tag
from .common import as_model, drained, filled, with_files

if TYPE_CHECKING:
    from ..eukaryote.model import EukaryoteModel
    from ..result.training import Training


@analysis_call
def find_eukaryote_genes(
    records: SequencesLike,
    model: "EukaryoteModel | Training | Predictions | PathLike | None" = None,
    *,
    code: int | None = None,
    force: bool = False,
    hints: HintsLike = None,
    locus_tag: str | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Predictions:
    """Predict spliced genes with a generalized (semi-Markov) HMM (Burge and Karlin 1997).

    Args:
        records: The genome. Lower case among capitals marks repeats.
        model: A shipped model's name, a model, its file, or a result that has one. Default: the
            shipped one that fits best, or one trained on the genome (Lomsadze et al. 2005).
        code: NCBI's translation table, such as 6 for ciliates. Default: the model's, or 1.
        force: Use a `model` that does not fit the genome.
        hints: Evidence from RNA-seq or proteins, or a list of such: AUGUSTUS's hints, STAR's
            junctions, spliced BAM, or alignments as GFF3, GTF or a frame of their columns.
        locus_tag: A prefix for NCBI-style names, as `ABC` gives `ABC_00001`. Default: `g1`.

    Returns:
        One transcript for each gene, and the model. `save` writes GFF3.

    Example:
        ```python
        found = sw.genes.find_eukaryote_genes("examples/human_chr20.fa.gz")
        found.save("genes.gff3", report="genes.html")
        ```
    """
    from ..eukaryote.evidence import with_hints
    from ..eukaryote.finder import hinted_genes
    from ..eukaryote.model import EukaryoteModel, check_nuclear_code, load_eukaryote_model
    from ..eukaryote.selection.checks import fit_checked, warn_of_odd_calls
    from ..eukaryote.selection.trials import shipped_models

    check_locus_tag(locus_tag)
    if code is not None:
        check_nuclear_code(code, "`code`")
    given = None if model is None else as_model(model, EukaryoteModel, load_eukaryote_model)
    evidence = {}
    if hints is not None:
        from strandwise.inputs.annotations import as_evidence

        evidence = as_evidence(hints, "hints")
    genome = iter(as_genome(records, "records"))
    if given:
        used = given.recoded(code)
    else:
        from ..eukaryote.selection.choice import HEAD, chosen_model

        head = next(in_groups(genome, lambda record: len(record.letters), HEAD), deque())
        used = chosen_model(head, shipped_models(code), code is not None, threads)
        genome = itertools.chain(drained(head), genome)
    called = hinted_genes(with_hints(announced(genome), evidence, used.sensors.code), used, threads)
    if given:
        called = fit_checked(called, used, force, threads)
    found = filled(Predictions(used.sensors.code, locus_tag=locus_tag, model=used), called)
    warn_of_odd_calls(found.genes, {one.name: one.length for one in found.sequences})
    return found


@analysis_call
def train_eukaryote_model(
    records: SequencesLike,
    annotation: GenesLike = None,
    *,
    code: int = STANDARD,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> "Training":
    """Fit a species' gene model (Burge and Karlin 1997), as a conditional random field.

    Args:
        records: The genome. Near an annotated gene, what is not annotated is taken as noncoding.
        annotation: At least 20 genes with introns. Default: the features of GenBank `records`.
        code: NCBI's translation table.

    Returns:
        The model, for `find_eukaryote_genes`, and the genes left out. `save` writes the model.

    Example:
        ```python
        sw.genes.train_eukaryote_model("examples/eukaryote.gb.gz").save("species.json")
        ```
    """
    from strandwise.inputs.annotations import as_annotated_genome

    from ..eukaryote.learning.supervised import fitted_model
    from ..eukaryote.model import check_nuclear_code
    from ..result.training import Training

    check_nuclear_code(code, "`code`")
    genome, known = as_annotated_genome(records, annotation, ("records", "annotation"))
    model, audit, genes = fitted_model(announced(genome), known, code, seed_of_fit(seed), threads)
    return Training(with_files(model, records, annotation), audit, genes)
