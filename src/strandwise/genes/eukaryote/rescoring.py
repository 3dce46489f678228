"""What the second pass is told about each likely exon, intron and intergenic stretch.

The first pass scores an exon by its own surroundings, and a link by its length. Here each also
gets its first posterior, the size of the gene on either side, and the DNA that a link crosses.
The order of the features is part of the model file's format.
"""

from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, Singles
from strandwise.hmm.special.candidates import EDGE
from strandwise.hmm.special.graph import SegmentGraph

from ..kernels.tracks import N_TRACKS, track_sums
from ..strands import GenomeLayout, Strand
from .exons import Exons
from .grammar import CUT_CLASS, INITIAL, TERMINAL, intron_signs
from .network import FeatureRows
from .sensors import Sensors
from .sensors.content import TRACKS

WIDTHS = {"exon": 152, "intron": 117, "intergenic": 117}  # of each network's input
_FLANKS = np.array([0, 45, 250, 1500])  # bounds of windows, outwards from an exon


def _tracks(*names: str) -> list[int]:
    return list(map(TRACKS.index, names))


_CHAINS = _tracks(
    "intron", "upstream", "downstream", "anti_intron", "anti_upstream", "anti_downstream"
)
_COMPOSITION = _tracks("gc", "cpg")
_KNOWN, _ATG, _POLY_A, _BRANCH = _tracks("known", "atg", "poly_a", "branch")


def _logit(probabilities: Any) -> Floats:
    return np.asarray(np.log((probabilities + 1e-5) / (np.maximum(1 - probabilities, 0) + 1e-5)))


def _side_by_side(*columns: Any) -> Singles:
    return np.concatenate(
        [one if one.ndim == 2 else one[:, None] for one in columns], axis=1, dtype=np.float32
    )


class _Beliefs(NamedTuple):
    """What the first pass makes of each node."""

    posteriors: Floats  # of the edges
    exons: Singles  # of the exons that it bounds, on average
    signs: Integers  # their strand, or 0 at a sequence's edge
    outwards: Integers  # 1 if they lie to its left, or else -1
    sums: Floats  # (nodes, 6), over their gene as far as its far end
    beyond: Floats  # likewise, on the node's other side


def _beliefs(graph: SegmentGraph, exons: Exons, features: Singles) -> _Beliefs:
    posteriors, count = graph.posteriors(graph.scores), len(graph.nodes.places)
    edges = np.flatnonzero(graph.candidates >= 0)
    edges = edges[np.argsort(graph.candidates[edges])]
    lefts, rights = graph.sources[edges], graph.targets[edges]
    signs, outwards = np.zeros(count, np.int64), np.ones(count, np.int64)
    signs[lefts], signs[rights], outwards[lefts] = exons.signs, exons.signs, -1
    lengths = graph.nodes.places[graph.targets] - graph.nodes.places[graph.sources]
    classes = graph.nodes.classes
    in_gene = (intron_signs(classes[graph.sources]) | intron_signs(classes[graph.targets])) != 0
    introns = in_gene & (graph.candidates < 0)
    in_gene[edges] = True
    values = np.zeros((len(posteriors), 6))
    values[edges, :4] = np.column_stack(
        [lengths[edges], np.ones(len(edges)), features[:, 0], features[:, 48] * lengths[edges]]
    )
    values[introns, 4], values[introns, 5] = 1, np.log1p(lengths[introns])
    before, after = graph.expected_sums(posteriors, values, ~in_gene)
    to_left = (outwards > 0)[:, None]

    opener, closer = (
        features[:, first : first + 4].reshape(-1, 2, 2).sum(axis=2) for first in (1, 5)
    )
    forward = (exons.signs > 0)[:, None]
    sites = np.vstack([np.where(forward, opener, closer), np.where(forward, closer, opener)])
    shared = _side_by_side(
        features[:, [10, 20, 31]],
        exons.kinds & INITIAL,
        (exons.kinds & TERMINAL) > 0,
        np.arcsinh(exons.scores / 5),
    )
    nodes, weights = np.append(lefts, rights), np.tile(posteriors[edges] + 1e-9, 2)
    totals = np.bincount(nodes, weights, count)
    means = [
        np.bincount(nodes, weights * column, count) / (totals + 1e-30)
        for column in (*sites.T, *np.tile(shared.T, 2))
    ]
    described = _side_by_side(*means, _logit(totals) * (signs != 0), signs == 0)
    return _Beliefs(
        posteriors,
        described,
        signs,
        outwards,
        np.where(to_left, before, after),
        np.where(to_left, after, before),
    )


def _gene_part(sums: Floats) -> Singles:
    coding, count, score, masked, introns, logs = sums.T
    return _side_by_side(
        np.log1p(coding / 30),
        np.log1p(count),
        np.arcsinh(score),
        masked / (coding + 10),
        logs / (introns + 0.5),
    )


class _StrandView:
    """The graph as one strand reads it."""

    def __init__(
        self, strand: Strand, sensors: Sensors, graph: SegmentGraph, beliefs: _Beliefs
    ) -> None:
        self._graph, self._beliefs, self._sign = graph, beliefs, strand.sign
        self._strand, self._sensors = strand, sensors
        self._ends = (graph.sources, graph.targets)[:: strand.sign]
        layout, (sequences, places, _) = strand.layout, graph.nodes
        windows = places + beliefs.outwards * _FLANKS[:, None]
        windows = np.clip(windows, 0, layout.lengths[sequences]) + layout.origins[sequences]
        windows = strand.from_layout(windows)
        order = np.argsort(windows.ravel(), kind="stable")
        sums, ranks = np.empty((len(order), 2, N_TRACKS)), np.empty_like(order)
        track_sums(strand.words, sensors.content.track_table, windows.ravel()[order], sums)
        ranks[order] = np.arange(len(order))
        ranks = ranks.reshape(windows.shape)
        self._places, self._sums = windows[0], sums[ranks[0]]
        self._masked = strand.masked_sums()[windows[0]]
        turned = (beliefs.outwards * strand.sign).astype(np.float32)[:, None]
        near, middle, far = np.diff(sums[ranks, 0], axis=0).astype(np.float32) * turned
        means = [
            one[:, _COMPOSITION + _CHAINS[:4]] / (one[:, _KNOWN, None] + 10)
            for one in (near, middle, far)
        ]
        counts = near[:, _BRANCH] / 45, near[:, _ATG], middle[:, _ATG], middle[:, _POLY_A]
        peaks = np.abs(sums[ranks[-1], 1] - self._sums[:, 1])[:, _CHAINS[1:3]] / 100
        reach = near[:, _KNOWN] + middle[:, _KNOWN] + far[:, _KNOWN]
        self._flanks = _side_by_side(
            *means, *np.log1p(counts), np.log1p(peaks), np.log((reach + 10) / 1500)
        )

    def exon_rows(self, exons: Exons, features: Singles) -> FeatureRows:
        graph, beliefs = self._graph, self._beliefs
        edges = np.flatnonzero(graph.candidates >= 0)
        edges = edges[exons.signs[graph.candidates[edges]] == self._sign]
        head, tail = (ends[edges] for ends in self._ends)
        local = features[graph.candidates[edges]]
        firsts = self._places[head] + -exons.phases[graph.candidates[edges]] % 3
        proteins = self._sensors.proteins.features(
            self._strand, self._sensors.code, firsts, self._places[tail]
        )
        whole = beliefs.beyond[head] + beliefs.beyond[tail]
        whole[:, :3] += np.column_stack([local[:, 11] * 300, np.ones(len(local)), local[:, 0]])
        rows = _side_by_side(
            local,
            proteins,
            _logit(beliefs.posteriors[edges]),
            np.arcsinh(graph.scores[edges] / 5),
            _gene_part(whole),
            *(
                part
                for node in (head, tail)
                for part in (
                    self._flanks[node],
                    _gene_part(beliefs.beyond[node]),
                    beliefs.exons[node, 8],
                )
            ),
        )
        return FeatureRows(edges, rows)

    def link_rows(self, edges: Integers) -> FeatureRows:
        beliefs, (first, last) = self._beliefs, (ends[edges] for ends in self._ends)
        lengths = self._places[last] - self._places[first]
        totals, peaks = np.moveaxis((self._sums[last] - self._sums[first]).astype(np.float32), 1, 0)
        whole = beliefs.sums[first] + beliefs.sums[last]
        known = totals[:, _KNOWN]
        rows = _side_by_side(
            np.log(lengths + 10),
            np.minimum(lengths, 300) / 100,
            (lengths % 3 == 0)
            & (lengths < 300),  # selection is against those that can be read through
            np.log(np.maximum(-self._graph.scores[edges], 0) + 1),
            _logit(beliefs.posteriors[edges]),
            _gene_part(whole),
            totals[:, _COMPOSITION + _CHAINS] / (known[:, None] + 20),
            np.arcsinh(totals[:, _CHAINS] / 2),
            np.arcsinh((totals[:, _CHAINS[0]] - totals[:, _CHAINS[3]]) / 2),
            np.log1p(np.maximum(peaks[:, _COMPOSITION[1:] + _CHAINS], 0) / 100),
            np.log1p(totals[:, _POLY_A]),
            (self._masked[last] - self._masked[first]) / (lengths + 20),
            np.minimum(lengths - known, 20) / 20,
            *(
                part
                for node in (first, last)
                for part in (
                    self._flanks[node],
                    _gene_part(beliefs.sums[node]),
                    beliefs.exons[node],
                    beliefs.signs[node] * self._sign,
                )
            ),
        )
        return FeatureRows(edges, rows)


def edge_rows(
    layout: GenomeLayout,
    sensors: Sensors,
    graph: SegmentGraph,
    exons: Exons,
    features: Singles,
) -> list[FeatureRows]:
    """Of exons, introns and intergenic DNA. The last is read on both strands, for symmetry."""
    beliefs, parts = _beliefs(graph, exons, features), []
    lefts, rights = graph.nodes.classes[graph.sources], graph.nodes.classes[graph.targets]
    links = (graph.candidates < 0) & (lefts != CUT_CLASS) & (rights != CUT_CLASS)
    signs = intron_signs(np.where(lefts == EDGE, rights, lefts))
    for strand in layout.strands(len(layout.letters), 0):
        view = _StrandView(strand, sensors, graph, beliefs)
        introns, intergenic = (np.flatnonzero(links & (signs == sign)) for sign in (strand.sign, 0))
        parts.append(
            [view.exon_rows(exons, features), view.link_rows(introns), view.link_rows(intergenic)]
        )
    return [
        FeatureRows(*map(np.concatenate, zip(*pair, strict=True)))
        for pair in zip(*parts, strict=True)
    ]
