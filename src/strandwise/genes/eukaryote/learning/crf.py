"""Networks fitted as a semi-Markov conditional random field (Sarawagi and Cohen 2004).

The gradient in a segment's score is its posterior given the annotation, less its posterior. The
annotation is a reward on exons and not a constraint, so a gene that the candidates cannot make,
or that is far less likely than its rivals, pulls only towards the nearest parse.
"""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Singles
from strandwise.hmm.train.adam import Adam

from ..network import FeatureRows, Network, summed_scores

_NEGLIGIBLE = 1e-4


class TrainingBatch(NamedTuple):
    posteriors: Callable[[Floats], Floats]  # of the segments, from their scores
    scores: Floats  # before the networks add theirs
    rewards: Floats
    rows: Sequence[FeatureRows]  # for each network


class Schedule(NamedTuple):
    epochs: int
    rate: float
    decay: float  # the precision of each weight's normal prior, round its first value


class _NetworkTrainer:
    """Adam, on features scaled to unit variance."""

    def __init__(self, sample: Singles, start: Network | int, rng: np.random.Generator) -> None:
        """`start` is a network, or the number of hidden units for a new one."""
        self._centre, self._scale = sample.mean(axis=0), sample.std(axis=0) + 0.01
        if isinstance(start, Network):
            inputs = start.inputs * self._scale[:, None]
            self._weights = [
                inputs,
                start.biases + self._centre @ start.inputs,
                start.outputs.copy(),
            ]
            self._priors = [part.copy() for part in self._weights]
        else:
            inputs = rng.normal(0, 0.7 / sample.shape[1] ** 0.5, (sample.shape[1], 1 + start))
            inputs[:, 0] = 0
            self._weights = [inputs, np.zeros(1 + start), rng.normal(0, 0.4 / start**0.5, start)]
            self._priors = list(map(np.zeros_like, self._weights))
        self._optimisers = [Adam(part, 1e-8) for part in self._weights]

    def network(self) -> Network:
        inputs, biases, outputs = self._weights
        inputs = inputs / self._scale[:, None]
        return Network(inputs, biases - self._centre @ inputs, outputs)

    def step(self, features: Singles, errors: Floats, rate: float, decay: float) -> None:
        active = np.flatnonzero(np.abs(errors) > _NEGLIGIBLE)
        scaled = (features[active] - self._centre) / self._scale
        inputs, biases, outputs = (one.astype(np.float32) for one in self._weights)
        pulls = errors[active].astype(np.float32)
        hidden = np.maximum(scaled @ inputs + biases, 0)
        deltas = (hidden > 0) * np.append(np.float32(0), outputs)
        deltas[:, 0] = 1
        deltas *= pulls[:, None]
        gradients = scaled.T @ deltas, deltas.sum(axis=0), pulls @ hidden[:, 1:]
        parts = self._weights, self._priors, gradients, self._optimisers, (decay, 0, decay)
        for weights, prior, gradient, adam, pull in zip(*parts, strict=True):
            weights -= adam.step(gradient + pull * (weights - prior), rate)


def _sample(batches: Sequence[TrainingBatch], index: int) -> Singles:
    """Features of the rewarded segments, and of some others."""
    parts = []
    for batch in batches:
        segments, features = batch.rows[index]
        parts += [features[batch.rewards[segments] > 0], features[::50]]
    return np.concatenate(parts)


def _rounded(weights: Floats) -> Floats:
    """To the precision that a file needs."""
    return np.array([float(f"{value:.4g}") for value in weights.flat]).reshape(weights.shape)


def fitted_networks(
    batches: Sequence[TrainingBatch], starts: Sequence[Network | int], schedule: Schedule, seed: int
) -> list[Network]:
    rng = np.random.default_rng(seed)
    trainers = [_NetworkTrainer(_sample(batches, n), start, rng) for n, start in enumerate(starts)]
    order = np.concatenate([rng.permutation(len(batches)) for _ in range(schedule.epochs)])
    for step, index in enumerate(order):
        posteriors, scores, rewards, rows = batches[index]
        scores = scores + summed_scores([one.network() for one in trainers], rows, len(scores))
        errors = posteriors(scores) - posteriors(scores + rewards)
        rate = schedule.rate * min(1, 1.5 * (1 - step / len(order)), (step + 1) / 10)
        for trainer, (segments, features) in zip(trainers, rows, strict=True):
            trainer.step(features, errors[segments], rate, schedule.decay / len(batches))
    return [Network(*map(_rounded, astuple(trainer.network()))) for trainer in trainers]
