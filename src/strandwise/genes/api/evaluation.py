"""The accuracy of predicted genes."""

from typing import TYPE_CHECKING

from strandwise.inputs.kinds import GenesLike
from strandwise.progress import Progress
from strandwise.results.calls import analysis_call

if TYPE_CHECKING:
    from ..result.evaluation import Evaluation


@analysis_call
def evaluate(
    predictions: GenesLike,
    reference: GenesLike,
    *,
    threads: int | None = None,
    progress: Progress = None,
) -> "Evaluation":
    """Measure predicted genes against an annotation (Burset and Guigó 1996).

    Args:
        predictions: GFF3, GTF, GenBank, genePred, or a gene finder's result.
        reference: The true genes, likewise.

    Returns:
        Sensitivity and precision by base, exon, gene and stop codon. `save` writes the table.

    Example:
        ```python
        found = sw.genes.find_prokaryote_genes("examples/bacterium.fa.gz")
        other = sw.genes.find_prokaryote_genes("examples/bacterium.fa.gz", model="escherichia")
        sw.genes.evaluate(other, found).stop.sensitivity
        ```
    """
    from strandwise.inputs.annotations import as_genes

    from ..evaluation import accuracies
    from ..result.evaluation import Evaluation

    predicted = as_genes(predictions, "predictions", may_be_empty=True)
    return Evaluation(*accuracies(predicted, as_genes(reference, "reference")))
