"""The chain of exons that a model calls in a layout of a few megabases."""

from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, Singles
from strandwise.data.evidence import HintColumns
from strandwise.hmm import CandidateLattice
from strandwise.hmm.special.candidates import EDGE
from strandwise.hmm.special.graph import SegmentGraph, likely_graph

from ..chains import joined, lattice_on, rows_of
from ..strands import GenomeLayout, Strand
from .exons import MARGINS, PIECE, Exons, candidate_exons
from .grammar import intron_signs
from .hints import INTRON_KINDS, NO_HINTS, StrandHints
from .model import EukaryoteModel
from .network import Network, summed_scores
from .rescoring import edge_rows
from .sensors import Sensors

_MIN_POSTERIOR = 1e-4  # of what the second pass sees
# The model's score, scaled down, decides between chains of the same worth, such as one gene or two.
WEIGHT = 0.05


class FirstPass(NamedTuple):
    """The likely exons."""

    lattice: CandidateLattice
    exons: Exons
    features: Singles
    posteriors: Floats

    def graph(self, gaps: Integers | None = None) -> SegmentGraph:
        return likely_graph(self.lattice, self.exons.scores, _MIN_POSTERIOR, gaps)


def first_pass(
    layout: GenomeLayout, sensors: Sensors, network: Network, hints: HintColumns = NO_HINTS
) -> FirstPass:
    def score(strand: Strand) -> tuple[Exons, Singles]:
        exons, features = candidate_exons(
            strand, sensors, StrandHints(strand, hints) if len(hints.starts) else None
        )
        exons = exons._replace(scores=exons.scores + network.scores(features))
        kept = np.flatnonzero(exons.scores > sensors.search.min_score)
        return rows_of(exons, kept), features[kept]

    parts, features = zip(*map(score, layout.strands(PIECE, *MARGINS)), strict=True)
    exons = joined(parts)
    lattice = lattice_on(layout, exons[:2], exons[2:4], sensors.links)
    posteriors = lattice.posterior(exons.scores).posteriors
    likely = posteriors > _MIN_POSTERIOR
    marks = np.split(likely, np.cumsum([len(one) for one in features[:-1]]))
    kept = np.concatenate([rows[chosen] for rows, chosen in zip(features, marks, strict=True)])
    exons = rows_of(exons, likely)
    lattice = lattice_on(layout, exons[:2], exons[2:4], sensors.links)
    return FirstPass(lattice, exons, kept, posteriors[likely])


class ExonChain(NamedTuple):
    """Called exons from left to right."""

    exons: Exons
    posteriors: Floats

    def part(self, rows: slice) -> "ExonChain":
        return ExonChain(rows_of(self.exons, rows), self.posteriors[rows])

    def moved(self, shift: int) -> "ExonChain":
        exons = self.exons._replace(starts=self.exons.starts + shift, ends=self.exons.ends + shift)
        return ExonChain(exons, self.posteriors)


def _intron_bonuses(layout: GenomeLayout, graph: SegmentGraph, hints: HintColumns) -> Floats:
    sequences, places, classes = graph.nodes
    places, bonuses = places + layout.origins[sequences], np.zeros(len(graph.scores))
    signs = (
        intron_signs(classes[graph.sources])
        * (graph.candidates < 0)
        * (classes[graph.targets] != EDGE)
    )
    for strand in layout.strands(len(layout.letters), 0):
        edges = np.flatnonzero(signs == strand.sign)
        spans = strand.spans_from_layout(places[graph.sources[edges]], places[graph.targets[edges]])
        bonuses[edges] = StrandHints(strand, hints).intron_bonuses(*spans, graph.scores[edges])
    return bonuses


def _second_pass(
    layout: GenomeLayout, first: FirstPass, model: EukaryoteModel, hints: HintColumns
) -> ExonChain:
    introns = rows_of(hints, np.isin(hints.kinds, INTRON_KINDS))
    sequences = layout.sequences_at(introns.starts)
    graph = first.graph(np.vstack([sequences, introns[:2] - layout.origins[sequences]]))
    scores = graph.scores.copy()
    if model.rescoring:
        rows = edge_rows(layout, model.sensors, graph, first.exons, first.features)
        scores += summed_scores(model.rescoring, rows, len(scores))
    if len(introns.starts):
        scores += _intron_bonuses(layout, graph, hints)
    posteriors, is_exon = graph.posteriors(scores), graph.candidates >= 0
    path = graph.viterbi((posteriors - model.sensors.search.threshold) * is_exon + WEIGHT * scores)
    path = path[is_exon[path]]
    return ExonChain(rows_of(first.exons, graph.candidates[path]), posteriors[path])


def called_exons(layout: GenomeLayout, model: EukaryoteModel, hints: HintColumns) -> ExonChain:
    first = first_pass(layout, model.sensors, model.network, hints)
    if model.rescoring or len(hints.starts):
        return _second_pass(layout, first, model, hints)
    gains = first.posteriors - model.sensors.search.threshold + WEIGHT * first.exons.scores
    chosen = first.lattice.viterbi(gains, link_scale=WEIGHT).chosen
    return ExonChain(rows_of(first.exons, chosen), first.posteriors[chosen])
