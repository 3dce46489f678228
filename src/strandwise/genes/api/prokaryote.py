"""Genes of bacteria and archaea."""

from strandwise.formats.files.reading import PathLike
from strandwise.inputs.kinds import SequencesLike
from strandwise.inputs.sequences import as_genome
from strandwise.progress import Progress, status
from strandwise.results.calls import analysis_call

from ..genetic_codes import check_code
from ..prokaryote.finder import prokaryote_genes
from ..prokaryote.model import ProkaryoteModel, load_prokaryote_model
from ..prokaryote.training import genetic_code, nearest_shipped, self_trained
from ..result.predictions import check_locus_tag
from ..result.prokaryote import ProkaryotePredictions
from .common import as_model, filled


@analysis_call
def find_prokaryote_genes(
    records: SequencesLike,
    *,
    model: ProkaryoteModel | ProkaryotePredictions | PathLike | None = None,
    code: int | None = None,
    circular: bool | None = None,
    locus_tag: str | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> ProkaryotePredictions:
    """Predict the genes of a bacterium or archaeon ab initio (Lomsadze et al. 2018).

    Args:
        records: One genome.
        model: A model, its file, a shipped one's name or an earlier result. Default: self-trained.
        code: NCBI's translation table. By default it is the model's, or else is detected.
        circular: Whether all sequences are circles, whatever the records say.
        locus_tag: A prefix for NCBI-style names, as `ABC` gives `ABC_00001`. Default: `g1`.

    Returns:
        The genes and the model. `save` writes GFF3.

    Example:
        ```python
        found = sw.genes.find_prokaryote_genes("examples/bacterium.fa.gz")
        found.save("genes.gff3", proteins="proteins.fa")
        ```
    """
    check_locus_tag(locus_tag)
    if code is not None:
        check_code(code, "`code`")
    given = None if model is None else as_model(model, ProkaryoteModel, load_prokaryote_model)
    genome = list(as_genome(records, "records"))
    if circular is not None:
        genome = [record._replace(circular=circular) for record in genome]
    status("Finding genes")
    code = code or (given.code if given else genetic_code(genome))
    given = given or self_trained(genome, code, threads) or nearest_shipped(genome, code)
    used = given.recoded(code)
    parts = prokaryote_genes(genome, used.scoring(), threads)
    return filled(ProkaryotePredictions(code, model=used, locus_tag=locus_tag), parts)
