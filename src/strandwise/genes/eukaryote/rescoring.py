"""What the second pass is told about each likely exon, intron and intergenic stretch.

The first pass scores an exon by its own surroundings, and a link by its length. Here each also
gets its first posterior, the size of the gene on either side, and the DNA that a link crosses.
The order of the features is part of the model file's format.
"""

import numpy as np

from strandwise.arrays import Integers, Singles
from strandwise.hmm.special.candidates import EDGE
from strandwise.hmm.special.graph import SegmentGraph

from ..kernels.exons import (
    CODING,
    LENGTH,
)
from ..kernels.tracks import N_TRACKS, track_sums
from ..strands import GenomeLayout, Strand
from .context import POSTERIOR, NodeContext, gene_part, logit, node_context, side_by_side
from .exons import Exons
from .grammar import CUT_CLASS, intron_signs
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


class _StrandView:
    """The graph as one strand reads it."""

    def __init__(
        self, strand: Strand, sensors: Sensors, graph: SegmentGraph, context: NodeContext
    ) -> None:
        self._graph, self._context, self._sign = graph, context, strand.sign
        self._strand, self._sensors = strand, sensors
        self._ends = (graph.sources, graph.targets)[:: strand.sign]
        layout, (sequences, places, _) = strand.layout, graph.nodes
        windows = places + context.outwards * _FLANKS[:, None]
        windows = np.clip(windows, 0, layout.lengths[sequences]) + layout.origins[sequences]
        windows = strand.from_layout(windows)
        order = np.argsort(windows.ravel(), kind="stable")
        sums, ranks = np.empty((len(order), 2, N_TRACKS)), np.empty_like(order)
        track_sums(strand.words, sensors.content.track_table, windows.ravel()[order], sums)
        ranks[order] = np.arange(len(order))
        ranks = ranks.reshape(windows.shape)
        self._places, self._sums = windows[0], sums[ranks[0]]
        self._masked = strand.masked_sums()[windows[0]]
        turned = (context.outwards * strand.sign).astype(np.float32)[:, None]
        near, middle, far = np.diff(sums[ranks, 0], axis=0).astype(np.float32) * turned
        means = [
            one[:, _COMPOSITION + _CHAINS[:4]] / (one[:, _KNOWN, None] + 10)
            for one in (near, middle, far)
        ]
        counts = near[:, _BRANCH] / 45, near[:, _ATG], middle[:, _ATG], middle[:, _POLY_A]
        peaks = np.abs(sums[ranks[-1], 1] - self._sums[:, 1])[:, _CHAINS[1:3]] / 100
        reach = near[:, _KNOWN] + middle[:, _KNOWN] + far[:, _KNOWN]
        self._flanks = side_by_side(
            *means, *np.log1p(counts), np.log1p(peaks), np.log((reach + 10) / 1500)
        )

    def exon_rows(self, exons: Exons, features: Singles) -> FeatureRows:
        graph, context = self._graph, self._context
        edges = np.flatnonzero(graph.candidates >= 0)
        edges = edges[exons.signs[graph.candidates[edges]] == self._sign]
        head, tail = (ends[edges] for ends in self._ends)
        local = features[graph.candidates[edges]]
        firsts = self._places[head] + -exons.phases[graph.candidates[edges]] % 3
        proteins = self._sensors.proteins.features(
            self._strand, self._sensors.code, firsts, self._places[tail]
        )
        whole = context.beyond[head] + context.beyond[tail]
        whole[:, :3] += np.column_stack(
            [local[:, LENGTH] * 300, np.ones(len(local)), local[:, CODING]]
        )
        rows = side_by_side(
            local,
            proteins,
            logit(context.posteriors[edges]),
            np.arcsinh(graph.scores[edges] / 5),
            gene_part(whole),
            *(
                part
                for node in (head, tail)
                for part in (
                    self._flanks[node],
                    gene_part(context.beyond[node]),
                    context.exons[node, POSTERIOR],
                )
            ),
        )
        return FeatureRows(edges, rows)

    def link_rows(self, edges: Integers) -> FeatureRows:
        context, (first, last) = self._context, (ends[edges] for ends in self._ends)
        lengths = self._places[last] - self._places[first]
        totals, peaks = np.moveaxis((self._sums[last] - self._sums[first]).astype(np.float32), 1, 0)
        whole = context.sums[first] + context.sums[last]
        known = totals[:, _KNOWN]
        rows = side_by_side(
            np.log(lengths + 10),
            np.minimum(lengths, 300) / 100,
            # Selection is against introns that can be read through.
            (lengths % 3 == 0) & (lengths < 300),
            np.log(np.maximum(-self._graph.scores[edges], 0) + 1),
            logit(context.posteriors[edges]),
            gene_part(whole),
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
                    gene_part(context.sums[node]),
                    context.exons[node],
                    context.signs[node] * self._sign,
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
    context, parts = node_context(graph, exons, features), []
    lefts, rights = graph.nodes.classes[graph.sources], graph.nodes.classes[graph.targets]
    links = (graph.candidates < 0) & (lefts != CUT_CLASS) & (rights != CUT_CLASS)
    signs = intron_signs(np.where(lefts == EDGE, rights, lefts))
    for strand in layout.strands(len(layout.letters), 0):
        view = _StrandView(strand, sensors, graph, context)
        introns, intergenic = (np.flatnonzero(links & (signs == sign)) for sign in (strand.sign, 0))
        parts.append(
            [view.exon_rows(exons, features), view.link_rows(introns), view.link_rows(intergenic)]
        )
    return [
        FeatureRows(*map(np.concatenate, zip(*pair, strict=True)))
        for pair in zip(*parts, strict=True)
    ]
