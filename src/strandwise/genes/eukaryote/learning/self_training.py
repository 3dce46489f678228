"""Sensors from a genome alone, by calling genes and counting them in turn (Lomsadze et al. 2005).

The networks stay as they are: one that is trained on its own calls learns its own misses.
"""

import itertools
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from statistics import fmean, median

import numpy as np

from strandwise.data.genes import Gene
from strandwise.data.sequences import SequenceRecord, in_groups
from strandwise.progress import status

from ...structures import Annotated
from ..finder import eukaryote_genes
from ..model import EukaryoteModel
from ..sensors import Sensors
from .estimates import fitted_sensors

# Each round calls DNA until it has so many genes or bases.
ROUNDS = (*[(300, 8e6)] * 3, *[(600, 12e6)] * 3, (4000, 60e6))
_MIN_CODING = 20_000  # bases that a round counts
_STEP = 1_000_000  # bases that are called at a time
# Of a gene's exons, on average. Counting doubtful introns weakens the signals, which calls more.
_MIN_POSTERIOR = 0.65
_THRESHOLD = 0.5  # of an exon; the usual one favours many doubtful exons over one sure one
# Called splice sites are the stronger ones, so a model of them is too strict. Where signals are
# weak, as a low mean posterior shows, easing it would feed on false introns.
_STRONG = 0.88
_SPLICE_SCALE, _SPLICE_SHIFT = 0.87, 0.3


def _called(
    pieces: Iterable[SequenceRecord],
    model: EukaryoteModel,
    limits: tuple[int, float],
    threads: int | None,
) -> list[Annotated]:
    """Doubtful genes count neither as coding nor as noncoding."""
    search = model.sensors.search._replace(threshold=_THRESHOLD)
    model = replace(model, sensors=replace(model.sensors, fixed_search=search))
    called: list[tuple[SequenceRecord, list[Gene]]] = []
    means: list[float] = []
    for group in in_groups(pieces, lambda piece: len(piece.letters), _STEP):
        for record, genes in eukaryote_genes(group, model, threads):
            called.append((record, genes))
            means += (fmean(gene.posteriors) for gene in genes)
        if len(means) >= limits[0] or sum(len(one.letters) for one, _ in called) >= limits[1]:
            break
    # A first model is sure of little, and its better half must do.
    least = min(_MIN_POSTERIOR, median(means)) if means else 0.0
    regions = [Annotated(record, [], []) for record, _ in called]
    for region, (_, genes) in zip(regions, called, strict=True):
        for gene in genes:
            (region.genes if fmean(gene.posteriors) >= least else region.others).append(gene)
    return regions


def _tempered(sensors: Sensors) -> Sensors:
    signals = dict(sensors.signals)
    for name in ("donor", "acceptor"):
        core, zones = signals[name].core, signals[name].zones
        core = _SPLICE_SCALE * core + _SPLICE_SHIFT / len(core)
        signals[name] = replace(
            signals[name], core=core.round(3), zones=(_SPLICE_SCALE * zones).round(4)
        )
    return replace(sensors, signals=signals)


class SelfTraining:
    """Rounds of training on pieces of a genome, which are in random order."""

    def __init__(
        self,
        pieces: Iterable[SequenceRecord],
        start: EukaryoteModel,
        generic: EukaryoteModel,
        threads: int | None,
    ) -> None:
        self.pieces, self.model, self.rounds = deque(pieces), start, 0
        self._prior, self._generic, self._threads = start.sensors, generic, threads

    def advance(self, rounds: int | None = None) -> bool:
        """Until so many rounds are done, or all. False if there are too few genes."""
        while self.rounds < (rounds or len(ROUNDS)):
            status(f"Training on the genome, round {self.rounds + 1} of {len(ROUNDS)}")
            # Until the last round, no model calls the DNA that it was counted from.
            count = len(self.pieces) if self.rounds == len(ROUNDS) - 1 else len(self.pieces) // 2
            pieces = itertools.islice(self.pieces, count)
            regions = _called(pieces, self.model, ROUNDS[self.rounds], self._threads)
            self.pieces.rotate(-len(regions))
            self.rounds += 1
            genes = [gene for region in regions for gene in region.genes]
            if sum(gene.length for gene in genes) < _MIN_CODING:
                return False
            ordered = (
                sorted(one.genes + one.others, key=lambda gene: gene.start) for one in regions
            )
            gaps = [b.start - a.end for group in ordered for a, b in itertools.pairwise(group)]
            (sensors,) = fitted_sensors(
                regions,
                np.array(gaps, np.int64),
                self._prior.code,
                self._prior,
                cross_fitted=False,
                seed=self.rounds,
                threads=self._threads,
            )
            bases = sum(len(region.record.letters) for region in regions)
            facts = {"self_trained": True, "genes": len(genes), "bases": bases}
            if fmean(value for gene in genes for value in gene.posteriors) > _STRONG:
                sensors = _tempered(sensors)
            self.model = replace(self._generic, sensors=sensors, trained_on=facts)
        return True
