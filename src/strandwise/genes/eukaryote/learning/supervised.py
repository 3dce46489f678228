"""A model for a species, from its genome and some annotated genes."""

import heapq
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Integers
from strandwise.data.genes import Gene
from strandwise.data.sequences import SequenceRecord, in_groups
from strandwise.messages import note, warn
from strandwise.parallel import ordered_map
from strandwise.progress import status

from ...structures import Annotated, Audit
from ..model import GENERIC, EukaryoteModel, load_eukaryote_model
from ..sensors import Sensors
from .crf import Schedule, TrainingBatch, fitted_networks
from .estimates import FOLDS, fitted_sensors
from .labels import second_pass_batch
from .regions import FLANK, RegionBatch, fragments, regions_of, without_overlaps

MIN_GENES, ENOUGH_GENES = 20, 200
MAX_BASES = 60_000_000  # of regions; a larger annotation is sampled
_BATCH_GENES = 40
_UNMASKED = 0.3  # the fraction of regions whose mask is hidden, as users' may be
_FINE_TUNING = Schedule(epochs=6, rate=0.002, decay=300.0)


class TrainingSet(NamedTuple):
    regions: list[Annotated]  # in random order
    gaps: Integers  # between all neighbouring genes

    @property
    def genes(self) -> list[Gene]:
        return [gene for region in self.regions for gene in region.genes]


def training_set(
    sequences: Iterable[Annotated], seed: int, max_gap: int = 2 * FLANK, max_bases: int = MAX_BASES
) -> TrainingSet:
    """From genes that do not overlap."""
    drawn: list[tuple[float, int, Annotated]] = []  # a heap, whose top is the first to go
    gaps: list[int] = []
    bases, rng = 0, np.random.default_rng(seed)
    for annotated in sequences:
        gaps += [right.start - left.end for left, right in itertools.pairwise(annotated.genes)]
        for region in regions_of(annotated, max_gap):
            bases += len(region.record.letters)
            heapq.heappush(drawn, (rng.random(), bases, region))
            while bases > max_bases and len(drawn) > FOLDS:
                bases -= len(heapq.heappop(drawn)[2].record.letters)
    return TrainingSet([region for *_, region in sorted(drawn)], np.array(gaps, np.int64))


def intact_genes(
    records: Iterable[SequenceRecord], annotation: Sequence[Gene], code: int, audit: Audit
) -> Iterator[Annotated]:
    for whole in audit.checked(records, annotation, code):
        annotated, overlapping = without_overlaps(whole)
        audit.left_out += overlapping
        yield annotated


def held_out_batches(
    regions: Sequence[Annotated], by_fold: Sequence[Sensors], seed: int
) -> Iterator[tuple[RegionBatch, Sensors]]:
    """Each with sensors that have not seen it. Some regions are broken up, and some unmasked."""
    rng = np.random.default_rng(seed)
    for fold, sensors in enumerate(by_fold):
        for group in in_groups(regions[fold::FOLDS], lambda one: len(one.genes), _BATCH_GENES):
            pieces: list[Annotated] = []
            for region in group:
                letters = region.record.letters
                letters = (
                    letters.upper() if rng.random() < _UNMASKED or letters.islower() else letters
                )
                pieces += fragments(
                    region._replace(record=region.record._replace(letters=letters)), rng
                )
            yield RegionBatch(pieces), sensors


def adapted(
    generic: EukaryoteModel,
    sensors: Sensors,
    batches: Sequence[TrainingBatch],
    known: TrainingSet,
    seed: int,
) -> EukaryoteModel:
    """The generic networks with a species' sensors, and their second pass fine-tuned to it."""
    rescoring = tuple(fitted_networks(batches, generic.rescoring, _FINE_TUNING, seed))
    genes = known.genes
    facts = {"genes": len(genes), "exons": sum(len(gene.exons) for gene in genes), "seed": seed}
    return EukaryoteModel(sensors, generic.network, facts, rescoring)


def fitted_model(
    records: Iterable[SequenceRecord],
    annotation: Sequence[Gene],
    code: int,
    seed: int,
    threads: int | None,
) -> tuple[EukaryoteModel, Audit, list[Gene]]:
    """With the genes that it was trained on."""
    audit = Audit()
    known = training_set(intact_genes(records, annotation, code, audit), seed)
    genes = known.genes
    spliced = sum(len(gene.exons) > 1 for gene in genes)
    if spliced < MIN_GENES:
        raise audit.too_few(
            f"training needs {MIN_GENES} intact genes with introns, and {spliced} of the "
            f"{audit.genes:,} annotated are"
        )
    audit.announce()
    if spare := audit.genes - len(audit.left_out) - len(genes):
        note(f"A random sample was enough; {spare:,} intact genes were not needed.")
    if len(genes) < ENOUGH_GENES:
        warn(f"With under {ENOUGH_GENES} genes, a related species' model may well do better.")
    generic = load_eukaryote_model(GENERIC)
    status("Fitting signals and Markov chains")
    *by_fold, sensors = fitted_sensors(
        *known, code, generic.sensors, cross_fitted=True, seed=seed, threads=threads
    )
    status("Listing candidate exons")
    jobs = held_out_batches(known.regions, by_fold, seed)
    batches = list(ordered_map(lambda job: second_pass_batch(*job, generic.network), jobs, threads))
    status("Training the conditional random field")
    return adapted(generic, sensors, batches, known, seed), audit, genes
