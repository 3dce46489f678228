"""Fitting the grammar, and then the network through it, by conditional maximum likelihood."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from strandwise.arrays import Floats, Integers, Singles
from strandwise.data.proteins import Protein
from strandwise.hmm import HMM
from strandwise.hmm.train.conditional import ConditionalTrainer
from strandwise.parallel import ordered_map
from strandwise.topology.architecture import WITH_STRANDS
from strandwise.topology.esm.model import Embed, EsmPredictor, passes_screen, scored_emissions
from strandwise.topology.esm.network import N_UNITS, Weights, forward
from strandwise.topology.labels import kind_of, partial_labels
from strandwise.topology.prediction import label_posteriors
from strandwise.topology.records import labelled

from . import chimeras
from .fitting import SLACK, Schedule, fit_model, has_a_path

_GRAMMAR = Schedule(10, dropout=0, stiffness=12, cleaved=0.1)  # brief: the network corrects it
_EPOCHS = 5
_GLOBULAR, _CHIMERAS = 0.5, 0.1  # of each sort in an epoch, for each protein with a helix
_FEATURE_DROPOUT, _UNIT_DROPOUT = 0.2, 0.4
_SCALE = 0.3  # of the scores, since those of neighbouring residues say much the same
# Extra outputs learn each residue's label alone. That goes on teaching the hidden layers once a
# topology is certain. These are the weights of that loss, and its slack.
_EXTRA, _SOLUBLE_EXTRA, _EXTRA_SLACK = 0.1, 0.02, 1
_N_EXTRA = len(WITH_STRANDS)


class _TrainingNetwork:
    """The network on standardised features, with dropout and the extra outputs."""

    def __init__(
        self,
        features: Sequence[NDArray[np.float16]],
        labels: Sequence[str],
        n_scores: int,
        rng: np.random.Generator,
    ) -> None:
        self._features, self._labels, self._rng = features, labels, rng
        sample = np.concatenate([values[::40] for values in features], dtype=np.float32)
        self._mean, self._scale = sample.mean(axis=0), 1 / sample.std(axis=0)
        self.initial = Weights.initial(len(self._mean), _N_EXTRA + n_scores, rng)

    def _mask(self, rate: float, *shape: int) -> Singles:
        return (self._rng.random(shape, np.float32) > rate).astype(np.float32) / (1 - rate)

    def _extra_gradient(self, outputs: Singles, labels: str) -> Floats:
        known = partial_labels(labels, _EXTRA_SLACK)
        weight = _SOLUBLE_EXTRA if kind_of(labels) in ("globular", "SP") else _EXTRA
        surplus = np.eye(_N_EXTRA)[known] - softmax(outputs, axis=1)
        return np.asarray(weight * surplus * (known >= 0)[:, None])

    def __call__(
        self, weights: Floats, chosen: Integers
    ) -> tuple[list[NDArray[Any]], Callable[[list[Floats]], Floats]]:
        current, scores, tapes = self.initial.holding(weights), [], []
        for index in chosen:
            features = self._features[index] - self._mean
            features *= self._scale * self._mask(_FEATURE_DROPOUT, len(self._mean))
            kept = self._mask(_UNIT_DROPOUT, len(features), N_UNITS)
            outputs, back = forward(current, features, kept)
            scores.append(_SCALE * outputs[:, _N_EXTRA:])
            tapes.append((back, self._extra_gradient(outputs[:, :_N_EXTRA], self._labels[index])))

        def backpropagate(gradients: list[Floats]) -> Floats:
            total = np.zeros_like(weights)
            for (back, extra), gradient in zip(tapes, gradients, strict=True):
                total += back(np.hstack([extra, _SCALE * gradient], dtype=np.float32)).flat()
            return total

        return scores, backpropagate

    def finished(self, weights: Floats) -> Weights:
        """For features as they come, and with the scores alone."""
        found = self.initial.holding(weights)
        residue = found.residue * self._scale[:, None]
        return found._replace(
            residue=residue,
            residue_bias=found.residue_bias - self._mean @ residue,
            output=_SCALE * found.output[:, _N_EXTRA:],
            output_bias=_SCALE * found.output_bias[_N_EXTRA:],
        )


def _training_set(
    proteins: list[Protein], grammar: HMM, rng: np.random.Generator, threads: int | None
) -> tuple[list[Protein], Floats]:
    """The proteins, and each one's probability of being in an epoch."""
    kinds = np.array([kind_of(protein.labels or "") for protein in proteins])
    membrane = np.isin(kinds, ("TM", "SP+TM")).sum()
    coded = [grammar.emissions.observations(protein.residues) for protein in proteins]
    passed = passes_screen(label_posteriors(grammar, proteins, coded)[0])
    inclusion = np.ones(len(proteins))
    # Those that the screen stops never reach the network, but teach it what is cytoplasmic.
    for chosen in ((kinds == "globular") & passed, (kinds == "globular") & ~passed):
        inclusion[chosen] = _GLOBULAR * membrane / max(chosen.sum(), 1)
    count = int(_CHIMERAS * membrane * _EPOCHS)
    makers = chimeras.anchored, chimeras.cleaved, chimeras.tail_anchored
    spliced = [chimera for make in makers for chimera in make(proteins, count, rng)]
    proteins, inclusion = proteins + spliced, np.append(inclusion, [1 / _EPOCHS] * len(spliced))
    possible = has_a_path(grammar, proteins, threads)
    return list(itertools.compress(proteins, possible)), inclusion[possible]


def fit_esm(
    proteins: Iterable[Protein], embed: Embed, seed: int, threads: int | None
) -> EsmPredictor:
    given = labelled(proteins)
    grammar = fit_model(given, _GRAMMAR, seed, threads, barrels=True).model
    rng = np.random.default_rng(seed)
    given, inclusion = _training_set(given, grammar, rng, threads)
    residues, labels = [one.residues for one in given], [one.labels or "" for one in given]
    features = list(ordered_map(lambda text: embed(text).astype(np.float16), residues, threads))
    emissions = scored_emissions(grammar)
    network = _TrainingNetwork(features, labels, len(emissions.groups), rng)
    trainer = ConditionalTrainer(_EPOCHS, batch_size=16, rate=0.002, stiffness=10, threads=threads)
    weights, _ = trainer.fit_network(
        grammar.replace(emissions=emissions),
        network,
        network.initial.flat(),
        residues,
        [partial_labels(known, SLACK) for known in labels],
        inclusion,
        seed,
    )
    return EsmPredictor(grammar, network.finished(weights), embed)
