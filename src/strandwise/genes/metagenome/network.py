"""A candidate gene's score from its features."""

from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Singles

_ROWS = 2048  # at a time, so that the layers stay in the cache


class Perceptrons(NamedTuple):
    """The mean of several networks, each with two hidden layers of rectified units."""

    first: Floats  # (networks, units, features + 1); each layer's last column is its biases
    second: Floats
    last: Floats  # (networks, 1, units + 1)

    def scores(self, features: Singles) -> Floats:
        """Of (features, candidates)."""
        layers = [(w[..., :-1].astype(np.float32), w[..., -1:].astype(np.float32)) for w in self]
        scores = np.empty(features.shape[1])
        for at in range(0, len(scores), _ROWS):
            values = features[:, at : at + _ROWS]
            for depth, (weights, biases) in enumerate(layers):
                values = weights @ (np.maximum(values, 0, out=values) if depth else values)
                values += biases
            scores[at : at + _ROWS] = values.mean(axis=(0, 1))
        return scores
