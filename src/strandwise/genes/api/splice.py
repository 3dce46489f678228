"""Splice sites."""

from typing import TYPE_CHECKING

from strandwise.arguments import require_range, seed_of_fit
from strandwise.data.genes import Gene
from strandwise.errors import InputError
from strandwise.formats.files.reading import PathLike
from strandwise.inputs.kinds import GenesLike, SequencesLike
from strandwise.inputs.sequences import as_genome
from strandwise.output.reservations import check_reserved_folder
from strandwise.progress import Progress, announced, status
from strandwise.results.calls import analysis_call

from .common import as_model, with_files

if TYPE_CHECKING:
    from ..result.splice import SpliceScores, SpliceTraining
    from ..splice.model import SpliceModel


@analysis_call
def train_splice_model(
    records: SequencesLike,
    annotation: GenesLike = None,
    *,
    test: GenesLike = None,
    test_genome: SequencesLike = None,
    order: int = 2,
    pseudocount: float = 10.0,
    score: SequencesLike = None,
    threshold: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> "SpliceTraining":
    """Count models of donor and acceptor splice sites, and measure them (Zhang and Marr 1993).

    Args:
        records: The genome.
        annotation: Genes with introns. Default: the features of GenBank `records`.
        test: Genes to measure accuracy on, or a tuple (genome, genes). Default: cross-validate.
        test_genome: Their sequences, if these are not `records`.
        order: 0 is a position weight matrix; 1 and 2 are Markov models.
        pseudocount: Added to each count, on average.
        score: Also score the sites of these sequences.
        threshold: The lowest log-odds to keep. Default: what 90% of the training sites reach.

    Returns:
        The model, its accuracy, and any scored sites. `save` writes a folder.

    Example:
        ```python
        sw.genes.train_splice_model("examples/eukaryote.gb.gz", order=0).plot_logos()
        ```
    """
    from strandwise.inputs.annotations import as_annotated_genome

    from ..result.splice import SpliceTraining, result_files
    from ..splice.scoring import SiteScan, check_threshold
    from ..splice.training import fitted_splice_model

    require_range("order", order, 0, 2)
    require_range("pseudocount", pseudocount, 1e-6, 10**9)
    check_threshold(threshold)
    check_reserved_folder("genes splice", result_files(trained=True, scored=score is not None))
    tested, seed = None, seed_of_fit(seed)
    if type(test) is tuple and len(test) == 2 and not isinstance(test[0], Gene):
        if test_genome is not None:
            raise InputError("`test` has a genome already, so leave out `test_genome`")
        tested = as_annotated_genome(test[0], test[1], ("test", "test"))
    elif test_genome is not None:
        tested = as_annotated_genome(test_genome, test, ("test_genome", "test"))
    elif test is not None:
        tested = as_annotated_genome(records, test, ("records", "test"))
    annotated = as_annotated_genome(records, annotation, ("records", "annotation"))
    scored = None if score is None else announced(as_genome(score, "score"))
    status("Counting splice sites")
    model, held_out = fitted_splice_model(annotated, tested, order, pseudocount, seed)
    model = with_files(model, records, annotation)
    scan = None if scored is None else SiteScan(scored, model, threshold, threads)
    return SpliceTraining(model, scan, threshold, held_out, tested is None, seed)


@analysis_call
def score_splice_sites(
    records: SequencesLike,
    model: "SpliceModel | SpliceScores | PathLike",
    *,
    threshold: float | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> "SpliceScores":
    """Score every GT and AG as a donor or an acceptor (Zhang and Marr 1993).

    Args:
        records: The sequences.
        model: A model, its file, or the result of `train_splice_model`.
        threshold: The lowest log-odds to keep. Default: what 90% of the training sites reach.

    Returns:
        The sites that reach the threshold. `save` writes a folder.

    Example:
        ```python
        model = sw.genes.train_splice_model("examples/eukaryote.gb.gz")
        sw.genes.score_splice_sites("examples/eukaryote.gb.gz", model).to_frame()
        ```
    """
    from ..result.splice import SpliceScores, result_files
    from ..splice.model import SpliceModel, load_splice_model
    from ..splice.scoring import SiteScan, check_threshold

    check_threshold(threshold)
    check_reserved_folder("genes splice", result_files(trained=False, scored=True))
    fitted = as_model(model, SpliceModel, load_splice_model)
    scan = SiteScan(announced(as_genome(records, "records")), fitted, threshold, threads)
    return SpliceScores(fitted, scan, threshold)
