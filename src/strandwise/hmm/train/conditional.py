"""Conditional maximum likelihood (Krogh 1994): making the labels probable, given the data.

The gradient in a probability's logarithm is its expected count with the labels, less that without.
Adam follows it on batches of sequences. The parameters are a model's probabilities, or the weights
of a neural network that corrects its emissions.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol

import numpy as np
from numpy.typing import NDArray

from strandwise.arguments import checked_scalar, require_range
from strandwise.arrays import Floats, Integers, log_of
from strandwise.data.alphabet import MISSING
from strandwise.errors import InputError
from strandwise.hmm import checks
from strandwise.hmm.decode.arguments import one_each
from strandwise.hmm.decode.batch import batches
from strandwise.hmm.decode.smoothing import ExpectedCounts
from strandwise.hmm.decode.unrolling import UnrollableModel
from strandwise.hmm.emissions.categorical import Categorical
from strandwise.hmm.emissions.scored import Scored
from strandwise.hmm.estimation import Rules
from strandwise.hmm.transitions import Transitions
from strandwise.progress import status

from .adam import Adam
from .training import Model, expectation, updated_model

Gradient = Callable[[ExpectedCounts, ExpectedCounts], Floats]  # from counts with labels and without
# From the parameters and a batch's indices: the model, the batch's sequences, and the gradient.
Step = Callable[[Floats, Integers], tuple[UnrollableModel, list[Any], Gradient]]


class Network(Protocol):
    def __call__(
        self, weights: Floats, chosen: Integers
    ) -> tuple[list[NDArray[Any]], Callable[[list[Floats]], Floats]]:
        """The scores of these sequences, and backpropagation from the gradient in them."""


class _ParameterVector(Generic[Model]):
    """A model's probabilities as one vector: start, end, transitions, then emissions.

    Each step goes to re-estimation in place of counts, which keeps zeros, ties and frozen values.
    """

    def __init__(self, model: Model, rules: Rules) -> None:
        transitions, emissions = model.transitions, model.emissions
        if model.durations or not (
            isinstance(transitions, Transitions) and isinstance(emissions, Categorical)
        ):
            raise InputError(
                "conditional training needs categorical emissions, fixed transitions and "
                "no durations"
            )
        self._model, self._rules, self._edges = model, rules, transitions
        size, states = model.n_states, np.arange(model.n_states)
        self._cuts = np.cumsum([size, size, len(transitions.sources)])
        self._special = emissions.n_codes - emissions.probabilities[0].size
        cells = np.arange(emissions.probabilities.size)
        # Those of one row sum to 1, and those of one group are tied.
        self._rows = np.concatenate(
            [
                np.full(size, size),
                states,
                transitions.sources,
                size + 1 + cells // emissions.n_symbols,
            ]
        )
        self._groups = np.arange(len(self._rows))
        self._groups[self._cuts[2] :] = (
            self._groups[self._cuts[2] :].reshape(size, -1)[rules.leaders].ravel()
        )
        for pairs in rules.tied_transitions:
            places = [
                size + a if b < 0 else 2 * size + int(transitions.edge_indices(a, b))
                for a, b in pairs
            ]
            self._groups[places] = places[0]

    def of(self, model: Any) -> Floats:
        end = np.zeros(model.n_states) if model.end is None else model.end
        return np.concatenate(
            [
                model.start,
                end,
                model.transitions.probabilities,
                model.emissions.probabilities.ravel(),
            ]
        )

    def gradient(
        self, labelled: ExpectedCounts, free: ExpectedCounts, probabilities: Floats
    ) -> Floats:
        def flat(counts: ExpectedCounts) -> Floats:
            last = np.zeros_like(counts.last) if self._model.end is None else counts.last
            return np.concatenate(
                [
                    counts.first,
                    last,
                    counts.transitions,
                    counts.emissions[self._special :].T.ravel(),
                ]
            )

        surplus = flat(labelled) - flat(free)
        surplus -= probabilities * np.bincount(self._rows, surplus)[self._rows]
        return np.bincount(self._groups, surplus)[self._groups].astype(np.float64)

    def model(self, logs: Floats) -> Model:
        weights = np.exp(logs)
        weights /= np.bincount(self._rows, weights)[self._rows]
        first, last, transitions, emissions = np.split(weights, self._cuts)
        table = np.pad(emissions.reshape(self._model.n_states, -1).T, ((self._special, 0), (0, 0)))
        return updated_model(
            self._model, ExpectedCounts(first, last, transitions, table), self._rules
        )


@dataclass(frozen=True)
class ConditionalTrainer:
    epochs: int
    batch_size: int
    rate: float
    stiffness: float
    threads: int | None

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size"):
            require_range(name, checked_scalar(name, getattr(self, name), int), 1)
        require_range("stiffness", checked_scalar("stiffness", self.stiffness, float), 0)
        if not 0 < checked_scalar("rate", self.rate, float) <= 1:
            raise InputError(f"`rate` must be above 0 and at most 1, not {self.rate}")

    def fit(
        self,
        model: Model,
        rules: Rules,
        sequences: Sequence[Any],
        labels: Any,
        sampled: Any,
        seed: int,
        dropout: float = 0.0,
    ) -> tuple[Model, list[float]]:
        """The model, and each step's log P(labels | sequences).

        `sampled` is None, or each sequence's probability of being in an epoch. `dropout` is that
        of a symbol's being hidden in a step, and needs sequences of codes.
        """
        parameters = _ParameterVector(model, rules)
        labels, usable = one_each(labels, "labels", len(sequences)), np.zeros(len(sequences))
        for batch in batches(model, sequences, None, self.threads, labels):
            usable[batch.members] = 1.0  # a fault is reported here, by its place among them all
        if sampled is not None:
            sampled = checks.numbers(sampled, "`shares`", len(sequences))
            if not ((sampled >= 0) & (sampled <= 1)).all():
                raise InputError("`shares` must give each sequence a number from 0 to 1")
            usable *= sampled
        rng = np.random.default_rng([seed, 1])

        def step(logs: Floats, chosen: Integers) -> tuple[Model, list[Any], Gradient]:
            current = parameters.model(logs)
            gradient = functools.partial(parameters.gradient, probabilities=parameters.of(current))
            drawn = [sequences[index] for index in chosen]
            if dropout:
                drawn = [np.where(rng.random(len(x)) < dropout, MISSING, x) for x in drawn]
            return current, drawn, gradient

        logs, history = self._ascend(step, log_of(parameters.of(model)), labels, usable, seed)
        return parameters.model(logs), history

    def fit_network(
        self,
        model: UnrollableModel,
        network: Network,
        weights: Floats,
        sequences: Sequence[Any],
        labels: Sequence[Any],
        sampled: Floats,
        seed: int,
    ) -> tuple[Floats, list[float]]:
        """The same for the weights of a network that gives the model's `Scored` emissions."""
        emissions = model.emissions
        assert isinstance(emissions, Scored)

        def step(weights: Floats, chosen: Integers) -> tuple[UnrollableModel, list[Any], Gradient]:
            scores, backpropagate = network(weights, chosen)

            def gradient(labelled: ExpectedCounts, free: ExpectedCounts) -> Floats:
                surplus = np.concatenate(labelled.emissions) - np.concatenate(free.emissions)
                return backpropagate(np.split(surplus, np.cumsum(list(map(len, scores)))[:-1]))

            drawn = (sequences[index] for index in chosen)
            return model, list(map(emissions.joined_with, drawn, scores)), gradient

        return self._ascend(step, weights, labels, sampled, seed)

    def _ascend(
        self, step: Step, origin: Floats, labels: Sequence[Any], sampled: Floats, seed: int
    ) -> tuple[Floats, list[float]]:
        """The parameters' mean over the last half of the steps, and each step's objective."""
        rng = np.random.default_rng(seed)
        order = np.concatenate(
            [
                rng.permutation(np.flatnonzero(rng.random(len(sampled)) < sampled))
                for _ in range(self.epochs)
            ]
        )
        if len(order) == 0:
            raise InputError("there is nothing to train on: every sequence is empty or missing")
        steps = np.array_split(order, -(-len(order) // self.batch_size))
        (moved, kept), adam = np.zeros((2, len(origin))), Adam(origin, 1e-3)
        history = []
        for number, chosen in enumerate(steps, start=1):
            model, drawn, gradient_from = step(origin + moved, chosen)
            marks = [labels[index] for index in chosen]
            labelled = list(batches(model, drawn, None, self.threads, marks))
            free = [dataclasses.replace(batch, labels=None) for batch in labelled]
            (joint, with_labels), (alone, without) = (
                expectation(model, data, self.threads) for data in (labelled, free)
            )
            assert with_labels is not None and without is not None
            gradient = gradient_from(with_labels, without)
            gradient -= self.stiffness * self.epochs / len(steps) * moved
            moved = np.clip(moved + adam.step(gradient, self.rate), -30, 30)
            if 2 * number > len(steps):
                kept += moved
            history.append(joint - alone)
            status(f"Step {number} of {len(steps)}: conditional log-likelihood {history[-1]:,.2f}")
        return origin + kept / (len(steps) - len(steps) // 2), history
