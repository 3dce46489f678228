"""Genes of bacteria and archaea."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from strandwise.cluster import cluster_workers
from strandwise.data.sequences import SequenceRecord, in_groups
from strandwise.errors import InputError
from strandwise.formats.files.reading import PathLike, open_source
from strandwise.inputs.kinds import SequencesLike
from strandwise.inputs.sequences import as_genome
from strandwise.messages import note, warn
from strandwise.parallel import Workers, completed, one_blas_thread, ordered_map
from strandwise.progress import Progress, status
from strandwise.results.calls import analysis_call

from ..genetic_codes import check_code
from ..metagenome.detection import is_mixture, leading_genome
from ..metagenome.finder import mixture_batch
from ..metagenome.model import NAME, MetagenomeModel, load_metagenome_model, shipped_model
from ..prokaryote.finder import CalledBatch, called_batch, genome_batch, self_trained_genes
from ..prokaryote.model import ProkaryoteModel, load_genome_model
from ..prokaryote.training import (
    MIN_BASES,
    genetic_code,
    nearest_shipped,
)
from ..result.predictions import check_locus_tag
from ..result.prokaryote import ProkaryotePredictions
from ..strands import SPACER
from .common import as_model, drained, warn_of_empty

Records = Iterable[SequenceRecord]
_MIXTURE_BATCH = 1_000_000  # bases
_REASSIGNED = {
    4: "TGA is no stop {}, as in Mycoplasma, so the genetic code is table 4.",
    15: "TAG is no stop {}, as in some phages, so the genetic code is table 15.",
}


def load_prokaryote_model(model: PathLike) -> ProkaryoteModel | MetagenomeModel:
    """From a file, or by a shipped one's name.

    Those of one genome are caulobacter, escherichia, halobacterium, mycoplasma and staphylococcus,
    and that of any is metagenome.
    """
    of_mixtures = model == NAME
    if not of_mixtures and Path(model).is_file():  # a pipe cannot be read twice
        with open_source(model) as source:
            of_mixtures = source.kind == "JSON" and f'"strandwise-{NAME}"' in source.text().read(
                200
            )
    return (load_metagenome_model if of_mixtures else load_genome_model)(model)


def _unless_a_mixture(
    records: Iterator[SequenceRecord],
) -> tuple[Records, list[SequenceRecord] | None]:
    """The same records, and a list of them if they are of one genome."""
    genome, whole = leading_genome(records)
    if whole and not is_mixture(genome):
        return genome, genome
    note(
        "The sequences are of several organisms, so each gets its own genetic code. "
        "If they are one genome, give `meta=False`."
    )
    return itertools.chain(drained(deque(genome)), records), None


def _job(work: Callable[[Sequence[SequenceRecord]], CalledBatch], group: Any) -> CalledBatch:
    with one_blas_thread():
        return work(list(group))


def _numbered_batches(
    records: Records,
    model: ProkaryoteModel | MetagenomeModel | None,
    code: int | None,
    workers: Workers | None,
    threads: int | None,
) -> Iterator[tuple[int, CalledBatch]]:
    """With no model the shipped one is used, which workers have and need not be sent."""
    work: Callable[[Sequence[SequenceRecord]], CalledBatch]
    if isinstance(model, ProkaryoteModel):
        # A batch may be one chromosome, so the threads share its strands.
        inner, threads, size = 1 if workers else threads, 1, None
        work = functools.partial(genome_batch, scoring=model.scoring(), threads=inner)
    else:
        work, size = functools.partial(mixture_batch, model=model, code=code), _MIXTURE_BATCH
    groups = in_groups(records, lambda record: len(record.letters) + SPACER, size)
    if workers:
        return completed(_job, ((at, (work, group)) for at, group in enumerate(groups)), workers)
    return enumerate(ordered_map(work, map(list, groups), threads))


def _warn_of_codes(found: ProkaryotePredictions) -> None:
    for code, text in _REASSIGNED.items():
        if count := found.code_counts["sequences"][code]:
            everywhere = count == found.totals["sequences"]
            said = text.format("here" if everywhere else f"in {count:,} sequence(s)")
            if code == 4:
                remedy = "give `code=25`" if everywhere else "it is table 25"
                said += f" If it is glycine and not tryptophan, {remedy}: the genes are the same."
            warn(said)


@analysis_call
def find_prokaryote_genes(
    records: SequencesLike,
    *,
    model: ProkaryoteModel | MetagenomeModel | ProkaryotePredictions | PathLike | None = None,
    code: int | None = None,
    circular: bool | None = None,
    meta: bool | None = None,
    locus_tag: str | None = None,
    workers: Workers | str | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> ProkaryotePredictions:
    """Predict the genes of bacteria, archaea and phages ab initio (Lomsadze et al. 2018).

    Args:
        records: One genome, or a metagenome's contigs.
        model: A model, its file, a shipped one's name or an earlier result. Default: self-trained,
            or for a mixture `metagenome`.
        code: NCBI's translation table. By default it is the model's, or else is detected.
        circular: Whether all sequences are circles, whatever the records say.
        meta: Whether the sequences are of several organisms. By default it is detected.
        locus_tag: A prefix for NCBI-style names, as `ABC` gives `ABC_00001`. Default: `g1`.
        workers: The address of a dask scheduler, for a mixture or a given `model`.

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
    given: Any = getattr(model, "model", model)
    if given is not None and not isinstance(given, MetagenomeModel):
        given = as_model(model, ProkaryoteModel, load_prokaryote_model)  # type: ignore[arg-type]
    if given is not None and meta not in (None, isinstance(given, MetagenomeModel)):
        kind = "one genome" if meta else "mixtures"
        raise InputError(f"`model` is a model of {kind}, so it cannot go with `meta={meta}`")
    is_detected = code is None and not isinstance(given, ProkaryoteModel)
    with cluster_workers(workers) as cluster:
        status("Finding genes")
        sequences: Records = as_genome(records, "records")
        if circular is not None:
            sequences = (record._replace(circular=circular) for record in sequences)
        genome = None
        if given is None and meta is None:
            sequences, genome = _unless_a_mixture(iter(sequences))
        elif given is None and not meta:
            sequences = genome = list(sequences)
        if genome and (trained := self_trained_genes(genome, code, threads)):
            given, codes = trained[0], np.full(len(genome), trained[0].code)
            batches = iter([(0, called_batch(genome, codes, trained[1]))])
        else:
            if genome is not None and meta is False:
                given = nearest_shipped(genome, code or genetic_code(genome))
            if isinstance(given, ProkaryoteModel):
                given = given.recoded(code or given.code)
            batches = _numbered_batches(sequences, given, code, cluster, threads)
        found = ProkaryotePredictions(given or shipped_model(), code, locus_tag)
        for number, batch in batches:
            found.add_batch(number, batch)
            status(f"Finding genes: {found.totals['sequences']:,} sequence(s) are done")
    if is_detected:
        _warn_of_codes(found)
    if genome is not None and found.meta:
        warn(
            f"Training needs {MIN_BASES:,} bases with genes in them, so the shipped model of all "
            "prokaryotes was used."
        )
    warn_of_empty(found.empty, found.totals["empty"])
    return found
