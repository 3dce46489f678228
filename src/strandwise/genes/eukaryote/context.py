"""What the first pass makes of each likely exon boundary, and of the gene on either side."""

from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, Singles
from strandwise.hmm.special.graph import SegmentGraph

from ..kernels.exons import (
    CLOSER,
    CODING,
    DAMPED_CODING,
    LOCAL_GC,
    LOG_LENGTH,
    MASKED,
    OPENER,
)
from .exons import Exons
from .grammar import INITIAL, TERMINAL, intron_signs

POSTERIOR = 8  # the column of `NodeContext.exons` with the node's own


def logit(probabilities: Any) -> Floats:
    return np.asarray(np.log((probabilities + 1e-5) / (np.maximum(1 - probabilities, 0) + 1e-5)))


def side_by_side(*columns: Any) -> Singles:
    return np.concatenate(
        [one if one.ndim == 2 else one[:, None] for one in columns], axis=1, dtype=np.float32
    )


class NodeContext(NamedTuple):
    """What the first pass makes of each node."""

    posteriors: Floats  # of the edges
    exons: Singles  # of the exons that it bounds, on average
    signs: Integers  # their strand, or 0 at a sequence's edge
    outwards: Integers  # 1 if they lie to its left, or else -1
    sums: Floats  # (nodes, 6), over their gene as far as its far end
    beyond: Floats  # likewise, on the node's other side


def node_context(graph: SegmentGraph, exons: Exons, features: Singles) -> NodeContext:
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
        [
            lengths[edges],
            np.ones(len(edges)),
            features[:, CODING],
            features[:, MASKED] * lengths[edges],
        ]
    )
    values[introns, 4], values[introns, 5] = 1, np.log1p(lengths[introns])
    before, after = graph.expected_sums(posteriors, values, ~in_gene)
    to_left = (outwards > 0)[:, None]

    opener, closer = (
        features[:, first : first + 4].reshape(-1, 2, 2).sum(axis=2) for first in (OPENER, CLOSER)
    )
    forward = (exons.signs > 0)[:, None]
    sites = np.vstack([np.where(forward, opener, closer), np.where(forward, closer, opener)])
    shared = side_by_side(
        features[:, [LOG_LENGTH, DAMPED_CODING, LOCAL_GC]],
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
    described = side_by_side(*means, logit(totals) * (signs != 0), signs == 0)
    return NodeContext(
        posteriors,
        described,
        signs,
        outwards,
        np.where(to_left, before, after),
        np.where(to_left, after, before),
    )


def gene_part(sums: Floats) -> Singles:
    """Features, from rows of `NodeContext.sums`."""
    coding, count, score, masked, introns, logs = sums.T
    return side_by_side(
        np.log1p(coding / 30),
        np.log1p(count),
        np.arcsinh(score),
        masked / (coding + 10),
        logs / (introns + 0.5),
    )
