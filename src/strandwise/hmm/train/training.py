"""Baum-Welch and Viterbi training. Labels restrict the paths; complete ones make it counting."""

import dataclasses
import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np

from strandwise.arguments import checked_scalar, require_range
from strandwise.errors import ImpossibleSequenceError, InputError
from strandwise.hmm.checks import read_only
from strandwise.hmm.decode.batch import SequenceBatch
from strandwise.hmm.decode.best_path import ViterbiLattice
from strandwise.hmm.decode.lattice import Lattice
from strandwise.hmm.decode.smoothing import ExpectedCounts, SmoothingLattice
from strandwise.hmm.decode.unrolling import UnrollableModel
from strandwise.hmm.estimation import Pseudocounts, Rules
from strandwise.hmm.transitions import StayOrRedraw
from strandwise.messages import warn
from strandwise.progress import is_listened_to, status

from . import chain_update
from .fast_forward import Advance, fast_forward, is_plain

Model = TypeVar("Model", bound=UnrollableModel)
Method = Literal["baum-welch", "viterbi"]
_RESTART_SAMPLE = 20_000  # positions
_COUNTED_AT_ONCE = 2**20


def _folded(model: UnrollableModel, counts: ExpectedCounts) -> ExpectedCounts:
    """The counts of a model with durations, from those of its unrolled form."""
    unrolled = model.unrolled
    transitions, ages = unrolled.chain_counts(counts.transitions, counts.last)
    first, last = unrolled.summed(counts.first), unrolled.summed(counts.last)
    return ExpectedCounts(first, last, transitions, counts.emissions, ages)


def expectation(
    model: UnrollableModel,
    batches: Sequence[SequenceBatch],
    threads: int | None,
    method: Method = "baum-welch",
    counting: bool = True,
) -> tuple[float, ExpectedCounts | None]:
    if model.durations:
        log_likelihood, total = expectation(
            model.unrolled.model, batches, threads, method, counting
        )
        return log_likelihood, total and _folded(model, total)
    log_likelihood, total = 0.0, None
    for batch in batches:
        counted = model, batch
        if method == "viterbi":  # count along the Viterbi path, as if it were labels
            best = ViterbiLattice(model, batch, threads).states
            counted = model.replace(labels=None), dataclasses.replace(batch, labels=best)
        if counting:
            lattice: Any = SmoothingLattice(*counted, threads)
            for counts in lattice.all_counts():
                total = counts if total is None else total + counts
        else:
            lattice = Lattice(*counted, threads)
            lattice.sweep(lattice.forward, lone=True)
            lattice.require_possible()
        log_likelihood += float(np.add.reduce(lattice.forward.gains))
    return log_likelihood, total


def updated_model(
    model: Model, counts: ExpectedCounts, rules: Rules, distance: float = 0.0
) -> Model:
    transitions: Any = model.transitions
    end, durations = model.end, model.durations
    if isinstance(transitions, StayOrRedraw):
        transitions = chain_update.updated_redraw(transitions, counts.transitions, distance, rules)
    else:
        transitions, end = chain_update.updated_transitions(
            transitions, end, counts.transitions, counts.last, rules
        )
    if isinstance(counts.ages, np.ndarray):
        durations = model.unrolled.updated_durations(counts.ages, rules)
    return model._trained(
        start=read_only(chain_update.updated_start(model.start, counts.first, rules)),
        transitions=transitions,
        end=None if end is None else read_only(end),
        durations=durations,
        emissions=model.emissions.updated(counts.emissions, rules),
    )


@dataclass
class Trainer:
    batches: Sequence[SequenceBatch]
    rules: Rules
    method: Method
    max_iterations: int
    tolerance: float
    threads: int | None
    restarts: int

    def __post_init__(self) -> None:
        if self.method not in ("baum-welch", "viterbi"):
            checked_scalar("method", self.method, Method)
        for name, kind in (("max_iterations", int), ("tolerance", float), ("restarts", int)):
            require_range(name, checked_scalar(name, getattr(self, name), kind), 0)
        all_gaps = [batch.gaps for batch in self.batches if batch.gaps is not None]
        self._distance = sum(float(gaps.sum(where=np.isfinite(gaps))) for gaps in all_gaps)

    def _has_converged(self, history: list[float]) -> bool:
        return len(history) > 1 and abs(history[-1] - history[-2]) < self.tolerance

    def _converge(self, model: Model, start: int) -> tuple[Model, list[float], bool]:
        history: list[float] = []
        heading = (
            f"Start {start} of {self.restarts + 1}, iteration" if self.restarts else "Iteration"
        )
        quick = self.method == "baum-welch" and is_plain(model, self.batches, self.rules)
        while True:
            left, known = self.max_iterations - len(history), len(history)
            found = quick and fast_forward(model, self.batches[0], self.rules, left, self.tolerance)
            if not found:
                total, counts = expectation(
                    model, self.batches, self.threads, self.method, left > 0
                )
                found, quick = Advance(counts, [total], counts is None), False
            history.append(found.log_likelihoods[0])
            if not (converged := self._has_converged(history)):
                history += found.log_likelihoods[1:]
            for number in range(known, len(history)) if is_listened_to() else ():
                status(f"{heading} {number}: log-likelihood {history[number]:,.2f}")
            if found.counts and not converged:
                model = updated_model(model, found.counts, self.rules, self._distance)
            if converged or found.final:
                return model, history, self._has_converged(history)

    def _random_start(self, model: Model, rng: np.random.Generator) -> Model:
        """Re-estimation from random counts, which keeps zeros, ties and frozen values.

        Each state's emissions come from one short random stretch, and faintly from those around.
        """
        batch = self.batches[int(rng.integers(len(self.batches)))]
        size = min(len(batch), _RESTART_SAMPLE)
        statistics = []
        for state in range(model.n_states):
            start = int(rng.integers(len(batch) - size + 1))
            weights = np.zeros((size, model.n_states))
            weights[:, state] = 1 / size
            weights[rng.integers(size) :, state][: int(np.exp(rng.uniform(1, 5)))] = 1.0
            statistics.append(
                model.emissions.statistics(batch.stretch(start, start + size), weights)
            )
        if isinstance(model.transitions, StayOrRedraw):
            current = np.append(model.transitions.redraw, model.transitions.rate * self._distance)
        else:
            staying = model.transitions.sources == model.transitions.targets
            stickiness = np.exp(rng.uniform(0, 4))  # a chain with no memory is a saddle point
            current = model.transitions.probabilities * np.where(staying, stickiness, 1.0)
        end = np.ones(model.n_states) if model.end is None else model.end
        first, last, transitions = (
            p * rng.lognormal(size=len(p)) for p in (model.start, end, current)
        )
        counts = ExpectedCounts(
            first, last, transitions, functools.reduce(operator.add, statistics)
        )
        rules = self.rules.with_pseudocounts(Pseudocounts(emissions=0.5))
        return updated_model(model, counts, rules, self._distance)

    def fit(
        self, model: Model, seed: int
    ) -> tuple[Model, list[float], bool, int, int, list[float]]:
        """The fields of a `Fit`."""
        n_observations = sum(
            int(np.count_nonzero(model.emissions.present(batch.values[at : at + _COUNTED_AT_ONCE])))
            for batch in self.batches
            for at in range(0, len(batch), _COUNTED_AT_ONCE)
        )
        if n_observations == 0:
            raise InputError("there is nothing to train on: every sequence is empty or missing")
        self.rules = model.emissions.bounded(self.rules, [batch.values for batch in self.batches])
        best = self._converge(model, 1)
        endings = [best[1][-1]]
        streams = np.random.SeedSequence(seed).spawn(self.restarts) if self.restarts else []
        for start, stream in enumerate(streams, 2):
            try:
                guess = self._random_start(model, np.random.default_rng(stream))
                fitted = self._converge(guess, start)
            except ImpossibleSequenceError:  # the random stretch held only zero counts, say
                endings.append(-np.inf)
                continue
            endings.append(fitted[1][-1])
            best = max(best, fitted, key=lambda result: result[1][-1])
        for state, fault in best[0].emissions.held_at_bounds(self.rules):
            warn(f"state {model.states[state]!r} {fault}")
        n_parameters = chain_update.chain_parameter_count(model, self.rules)
        n_parameters += model.emissions.n_parameters(self.rules)
        for name, duration in model.durations.items():
            if self.rules.free("durations")[model.states.index(name)]:
                n_parameters += duration.n_parameters
        return *best, n_parameters, n_observations, endings
