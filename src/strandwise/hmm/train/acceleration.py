"""Accelerated Baum-Welch, for long data and emissions whose sufficient statistics are counts.

Data come in parts, each a list of distinct observations and sequences of indices into it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.hmm.decode.batch import batches
from strandwise.hmm.decode.smoothing import ExpectedCounts
from strandwise.hmm.emissions.distinct import Distinct
from strandwise.progress import status

from .rules import rules_for
from .training import Model, expectation, updated_model


class Part(NamedTuple):
    rows: Any
    sequences: Sequence[Integers]

    def reader(self, model: Model) -> Model:
        """The model that takes this part's sequences."""
        return model.replace(emissions=Distinct(model.emissions, self.rows))


class AcceleratedFit(NamedTuple, Generic[Model]):
    model: Model
    log_likelihood: float
    passes: int
    converged: bool


class CountSpace(Generic[Model]):
    """EM as a map from one vector of expected counts to the next."""

    def __init__(self, model: Model, pseudocount: float, threads: int | None) -> None:
        """A pseudocount above 0 keeps every transition that the model has."""
        self._model, self._threads = model, threads
        self._rules = rules_for(model, pseudocount)
        self._shapes: list[tuple[int, ...]] = []

    def counts(self, model: Model, part: Part) -> tuple[float, Floats]:
        reader = part.reader(model)
        total, counts = expectation(
            reader, list(batches(reader, part.sequences, None, 1)), self._threads
        )
        assert counts is not None
        arrays = counts.first, counts.last, counts.transitions, counts.emissions
        self._shapes = [array.shape for array in arrays]
        return total, np.concatenate([array.ravel() for array in arrays])

    def model(self, counts: Floats) -> Model:
        pieces = np.split(counts, np.cumsum([np.prod(shape) for shape in self._shapes])[:-1])
        arrays = (array.reshape(shape) for array, shape in zip(pieces, self._shapes, strict=True))
        return updated_model(self._model, ExpectedCounts(*arrays), self._rules)


def stepwise_em(
    model: Model,
    parts: Iterable[Part],
    *,
    pseudocount: float,
    rate: float = 0.4,
    threads: int | None = None,
) -> Model:
    """Re-estimate after each small part, from running mean counts (Cappé and Moulines 2009)."""
    space, running = CountSpace(model, pseudocount, threads), None
    for part in parts:
        counts = space.counts(model, part)[1]
        running = counts if running is None else running + rate * (counts - running)
        model = space.model(running)
    return model


def squarem(
    model: Model,
    step: Callable[[Model], tuple[float, Floats]],
    model_at: Callable[[Floats], Model],
    may_leap: Callable[[], bool] = lambda: True,
) -> Iterator[tuple[Model, float]]:
    """SQUAREM (Varadhan and Roland 2008): the model given, then that after each three passes.

    `step` gives a model's log-likelihood and the point that EM goes to from it. A worse
    extrapolation is not taken.
    """
    (reached, first), longest = step(model), 4.0
    while True:
        yield model, reached
        _, second = step(model_at(first))
        reached, third = step(model := model_at(second))
        change, bend = second - first, third - 2 * second + first
        stride = min(float(np.linalg.norm(change) / (np.linalg.norm(bend) + 1e-300)), longest)
        if stride > 1 and may_leap():
            leapt, after = step(leap := model_at(first + 2 * stride * change + stride**2 * bend))
            if leapt >= reached:
                model, reached, third = leap, leapt, after
                longest *= 2 if stride == longest else 1
            else:
                longest = max(stride / 2, 2.0)
        first = third


def extrapolated_em(
    model: Model,
    part: Part,
    *,
    pseudocount: float,
    tolerance: float,
    max_passes: int,
    threads: int | None = None,
) -> AcceleratedFit[Model]:
    """`squarem` on the roots of the counts, so that none goes negative.

    It ends when a round gains less than `tolerance`.
    """
    space = CountSpace(model, pseudocount, threads)
    history: list[float] = []

    def step(current: Model) -> tuple[float, Floats]:
        total, counts = space.counts(current, part)
        history.append(total)
        status(f"Iteration {len(history)}: log-likelihood {total:,.2f}")
        return total, np.sqrt(counts)

    rounds = squarem(model, step, lambda x: space.model(x**2), lambda: len(history) < max_passes)
    model, total = next(rounds)
    while len(history) + 2 <= max_passes:
        before, (model, total) = total, next(rounds)
        if total - before < tolerance:
            return AcceleratedFit(model, total, len(history), True)
    return AcceleratedFit(model, total, len(history), False)
