"""Maximum likelihood for any model that turns parameters into a reversible chain.

The gradient is that of the expected complete log-likelihood: the engine gives the expected counts,
and central differences give the model's own derivatives.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats
from strandwise.errors import InputError
from strandwise.hmm.special.skipping import ReversibleChain, RunCounts
from strandwise.hmm.special.skipping_steps import RunSteps
from strandwise.progress import status

# Recombinations for each mutation: the logs of a start and of bounds.
RECOMBINATION = np.log([0.5, 1e-3, 30.0])
_MAX_EVALUATIONS = 500
_DIFFERENCE = 1e-4
_MAX_STEP = 1.0
_MIN_JOINT = 1e-20  # the engine's limit; it is far below what any genome could show
_WALL = 100.0  # the penalty's curvature beyond the bounds
# What is left of the complete data's information, roughly, when genealogies are hidden.
_OBSERVED_FRACTION = 0.1
_MIN_CURVATURE = 0.05
_INNER_STEPS = 30


class CoalescentModel(ABC):
    """Parameters are logarithms, or of like size. Times and rates are in substitutions a site."""

    start: Floats
    low: Floats
    high: Floats

    @abstractmethod
    def chains(self, parameters: Floats) -> tuple[Floats, Floats]:
        """For each row: the joint (states, states), and the emissions (symbols, states)."""

    def penalty(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        """Its value and gradient, and the curvature of a parabola that lies above it."""
        beyond = parameters - np.clip(parameters, self.low, self.high)
        return _WALL * float(beyond @ beyond) / 2, _WALL * beyond, np.diag(_WALL * (beyond != 0))

    def chain(self, parameters: Floats) -> ReversibleChain:
        joints, emissions = self.chains(parameters[None])
        return ReversibleChain(joints[0] + _MIN_JOINT, emissions[0])


class Iterate(NamedTuple):
    parameters: Floats
    cost: float  # the penalty less the log-likelihood; infinite where that cannot be computed
    gradient: Floats  # like the curvature, of minus the log-likelihood alone
    initial_curvature: Floats
    counts: RunCounts


class ChainOptimum(NamedTuple):
    parameters: Floats
    counts: RunCounts
    curvature: Floats
    converged: bool

    @property
    def log_likelihood(self) -> float:
        return self.counts.log_likelihood


class Objective(NamedTuple):
    model: CoalescentModel
    steps: RunSteps
    threads: int | None

    def at(self, parameters: Floats) -> Iterate:
        model, size = self.model, len(parameters)
        nudges = _DIFFERENCE * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
        joints, emissions = model.chains(parameters + nudges)
        joints += _MIN_JOINT
        counts = ReversibleChain(joints[0], emissions[0]).counts(self.steps, self.threads)
        stationary = joints.sum(axis=2)
        tables = stationary, joints / stationary[:, :, None], emissions
        flat = np.hstack([table.reshape(len(nudges), -1) for table in tables])
        scores = (flat[1 : size + 1] - flat[size + 1 :]) / (2 * _DIFFERENCE * flat[0])
        weights = np.concatenate([part.ravel() for part in counts[1:]])
        cost = model.penalty(parameters)[0] - counts.log_likelihood
        information = _OBSERVED_FRACTION * (scores * np.abs(weights)) @ scores.T
        guess = information + _MIN_CURVATURE * np.eye(size)
        return Iterate(
            parameters, cost if np.isfinite(cost) else np.inf, -scores @ weights, guess, counts
        )

    def _step(self, point: Iterate, curvature: Floats) -> tuple[Floats, float]:
        """To the best point if the log-likelihood were quadratic, and the gain that it promises."""
        step, now = np.zeros(len(curvature)), self.model.penalty(point.parameters)[0]
        best, gain = step, 0.0
        for _ in range(_INNER_STEPS):
            _, gradient, bound = self.model.penalty(point.parameters + step)
            step = step - np.linalg.solve(
                curvature + bound, point.gradient + curvature @ step + gradient
            )
            change = (point.gradient + curvature @ step / 2) @ step
            if (found := now - change - self.model.penalty(point.parameters + step)[0]) > gain:
                best, gain, rise = step, float(found), found - gain
                if rise < 1e-3 * gain:
                    break
        return best, gain

    def measured_curvature(self, parameters: Floats) -> Floats:
        """By differences of the gradient, and made positive definite."""
        centre, step = self.at(parameters).gradient, 1e-3
        nudged = parameters + step * np.eye(len(parameters))
        rows = np.array([self.at(point).gradient - centre for point in nudged])
        values, vectors = np.linalg.eigh((rows + rows.T) / (2 * step))
        return np.asarray(vectors * np.maximum(np.abs(values), _MIN_CURVATURE) @ vectors.T)

    def maximise(
        self, start: Floats | None = None, curvature: Floats | None = None, tolerance: float = 1e-4
    ) -> ChainOptimum:
        """BFGS, until the next step promises less than `tolerance` of log-likelihood."""
        point = self.at(self.model.start if start is None else start)
        if point.cost == np.inf:
            raise InputError(
                "the model gives these data no likelihood; are they of the right kind?"
            )
        curvature = point.initial_curvature if curvature is None else curvature
        radius, evaluations = _MAX_STEP, 1
        while True:
            step, gain = self._step(point, curvature)
            converged = gain < tolerance
            if converged or evaluations >= _MAX_EVALUATIONS or radius < 1e-9:
                return ChainOptimum(point.parameters, point.counts, curvature, converged)
            step *= min(1.0, radius / np.abs(step).max())
            trial, evaluations = self.at(point.parameters + step), evaluations + 1
            if trial.cost < np.inf:
                curvature = _updated(curvature, step, trial.gradient - point.gradient)
            if trial.cost < point.cost:
                point, radius = trial, min(3 * radius, _MAX_STEP)
                status(f"Fitting: log-likelihood {point.counts.log_likelihood:,.2f}")
            else:
                radius = np.abs(step).max() / 3


def _updated(curvature: Floats, step: Floats, change: Floats) -> Floats:
    """The BFGS update with Powell's damping, which keeps it positive definite."""
    expected = curvature @ step
    promised, seen = step @ expected, step @ change
    if seen < 0.2 * promised:
        change = expected + 0.8 * promised / (promised - seen) * (change - expected)
    return np.asarray(
        curvature
        + np.outer(change, change) / (step @ change)
        - np.outer(expected, expected) / promised
    )
