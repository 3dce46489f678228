"""Annotated regions as batches for the conditional random field."""

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.intervals import Intervals

from ...chains import joined, lattice_on
from ..exons import MARGINS, PIECE, Exons, candidate_exons
from ..network import FeatureRows, Network
from ..parsing import first_pass
from ..rescoring import edge_rows
from ..sensors import Sensors
from .crf import TrainingBatch
from .regions import KnownExons, RegionBatch

# The first pass starts from nothing, so a true exon's reward must pay for its links.
_FIRST_REWARD, _SECOND_REWARD = 20.0, 6.0


def _keys(exons: Exons | KnownExons) -> Integers:
    place = exons.starts * 2**20 + np.minimum(exons.ends - exons.starts, 2**20 - 1)
    return np.asarray(((place * 4 + exons.kinds) * 3 + exons.phases) * exons.signs)


def _labels(batch: RegionBatch, found: Exons) -> Floats:
    """1 or -1. The exons of other isoforms, and of genes that were left out, have 0."""
    keys = _keys(found)
    elsewhere = Intervals(*batch.others[:2]).overlap(*found[:2])
    elsewhere &= ~Intervals(*batch.exons[:2]).overlap(*found[:2])
    elsewhere |= np.isin(keys, _keys(batch.others))
    return np.where(np.isin(keys, _keys(batch.exons)), 1.0, elsewhere - 1.0)


def first_pass_batch(batch: RegionBatch, sensors: Sensors) -> TrainingBatch:
    strands = batch.layout.strands(PIECE, *MARGINS)
    parts = [candidate_exons(one, sensors, None) for one in strands]
    found, features = joined(part[0] for part in parts), np.concatenate([part[1] for part in parts])
    lattice = lattice_on(batch.layout, found[:2], found[2:4], sensors.links)
    return TrainingBatch(
        lambda scores: lattice.posterior(scores).posteriors,
        found.scores,
        _FIRST_REWARD * _labels(batch, found),
        [FeatureRows(np.arange(len(features)), features)],
    )


def second_pass_batch(batch: RegionBatch, sensors: Sensors, network: Network) -> TrainingBatch:
    first = first_pass(batch.layout, sensors, network)
    graph = first.graph()
    rewards = _SECOND_REWARD * np.append(_labels(batch, first.exons), 0)[graph.candidates]
    rows = edge_rows(batch.layout, sensors, graph, first.exons, first.features)
    return TrainingBatch(graph.posteriors, graph.scores, rewards, rows)
