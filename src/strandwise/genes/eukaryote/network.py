"""A segment's score from its features: a weighted sum, plus one hidden layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, Singles

_BLOCK = 2048  # rows whose hidden units stay in the cache


@dataclass(frozen=True, eq=False)
class Network:
    inputs: Floats  # (features, 1 + hidden units); the first column is the weighted sum
    biases: Floats
    outputs: Floats

    def scores(self, features: Singles) -> Floats:
        """Features past those that it has weights for are not read."""
        inputs, biases = self.inputs.astype(np.float32), self.biases.astype(np.float32)
        outputs, scores = np.append(0, self.outputs).astype(np.float32), np.empty(len(features))
        for first in range(0, len(features), _BLOCK):
            sums = features[first : first + _BLOCK, : len(inputs)] @ inputs
            sums += biases
            scores[first : first + _BLOCK] = sums[:, 0]
            scores[first : first + _BLOCK] += np.maximum(sums, 0, out=sums) @ outputs
        return scores


class FeatureRows(NamedTuple):
    """What one network is told. A segment's score is the sum of its rows'."""

    segments: Integers
    features: Singles


def summed_scores(networks: Sequence[Network], rows: Sequence[FeatureRows], count: int) -> Floats:
    scores = np.zeros(count)
    for network, (segments, features) in zip(networks, rows, strict=True):
        scores += np.bincount(segments, network.scores(features), count)
    return scores
