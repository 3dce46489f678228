"""Maximum likelihood for any model that turns parameters into a reversible chain.

The gradient is that of the expected complete log-likelihood: the engine gives the expected counts,
and differences give the model's own derivatives.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.errors import InputError
from strandwise.hmm.special.skipping import EVEN_PACE, Paces, ReversibleChain, RunCounts
from strandwise.hmm.special.skipping_steps import RunSteps, steps_in
from strandwise.parallel import ordered_map
from strandwise.progress import status

# Recombinations for each mutation: the logs of a start and of bounds.
RECOMBINATION = np.log([0.5, 1e-3, 30.0])
_MAX_EVALUATIONS = 500
_DIFFERENCE = 3e-5
_MAX_STEP = 1.0
_MIN_JOINT = 1e-20  # the engine's limit; it is far below what any genome could show
# What is left of the complete data's information, roughly, when genealogies are hidden.
_OBSERVED_FRACTION = 0.1
MIN_CURVATURE = 0.05
_INNER_STEPS, _AT_BOUND = 30, 1e-12
_JOB_STEPS, _MIN_JOBS, _GOLDEN = 2**16, 4, (5**0.5 - 1) / 2
TOLERANCE = 1e-3  # of log-likelihood, where one standard error is worth 0.5


Penalty = Callable[[Floats], tuple[float, Floats, Floats]]


class CoalescentModel(ABC):
    """Parameters are logarithms, or of like size. Times and rates are in substitutions a site.

    Parameters that are not held stay within their bounds, but for the small differences upwards
    that give derivatives.
    """

    start: Floats
    low: Floats
    high: Floats

    @abstractmethod
    def chains(self, parameters: Floats) -> tuple[Floats, Floats]:
        """For each row: the joint (states, states), and the emissions (symbols, states)."""

    def paces(self, parameters: Floats) -> Paces:
        """Of which only the rates may depend on the parameters."""
        return EVEN_PACE

    def pace_factors(self, parameters: Floats) -> Floats:
        """What multiplies the probability of a rare symbol at each pace."""
        return np.ones(len(self.paces(parameters).rates))

    def penalty(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        """Its value and gradient, and the curvature of a parabola that lies above it."""
        size = len(parameters)
        return 0.0, np.zeros(size), np.zeros((size, size))

    def room(self, parameters: Floats, held: Sequence[int]) -> Floats:
        """The least and the greatest step of each parameter."""
        room = np.array([self.low, self.high]) - parameters
        room[:, list(held)] = 0
        return room

    def resampled_penalty(self, parameters: Floats, rng: np.random.Generator) -> Penalty:
        """For a bootstrap replicate of a fit at `parameters`. A penalty that biases the fit varies
        it, so that the intervals hold that bias."""
        return self.penalty

    def chain(self, parameters: Floats) -> ReversibleChain:
        joints, emissions = self.chains(parameters[None])
        paces = self.paces(parameters), self.pace_factors(parameters)
        return ReversibleChain(joints[0] + _MIN_JOINT, emissions[0], *paces)


class Iterate(NamedTuple):
    parameters: Floats
    cost: float  # the penalty less the log-likelihood; infinite where that cannot be computed
    gradients: Floats  # (blocks, parameters); like curvatures, of minus the log-likelihood alone
    initial_curvature: Floats
    counts: RunCounts

    @property
    def gradient(self) -> Floats:
        return np.asarray(self.gradients.sum(axis=0))


class ChainOptimum(NamedTuple):
    parameters: Floats
    counts: RunCounts
    curvature: Floats
    converged: bool

    @property
    def log_likelihood(self) -> float:
        return self.counts.log_likelihood


def _bounded_step(gradient: Floats, curvature: Floats, low: Floats, high: Floats) -> Floats:
    """To a parabola's least value within bounds, by the active set method."""
    step, moving = np.zeros(len(gradient)), np.where(gradient > 0, low < 0, high > 0)
    for _ in range(3 * len(step)):
        free = np.flatnonzero(moving)
        move = -np.linalg.solve(curvature[np.ix_(free, free)], (gradient + curvature @ step)[free])
        allowed = np.clip(move, (low - step)[free], (high - step)[free])
        fractions = np.divide(allowed, move, np.ones(len(free)), where=move != 0).clip(0)
        step[free] += move * fractions.min(initial=1)
        if (fractions < 1).any():
            moving[free[fractions.argmin()]] = False
            continue
        slope = gradient + curvature @ step
        pulls = np.abs(slope) * ~moving * (np.where(slope > 0, step - low, high - step) > _AT_BOUND)
        if not pulls.any():
            break
        moving[pulls.argmax()] = True
    return step


class Quadratic(NamedTuple):
    """Minus the log-likelihood, near some parameters."""

    parameters: Floats
    gradient: Floats
    curvature: Floats
    room: Floats  # the least and the greatest steps

    def best_step(self, penalty: Penalty) -> tuple[Floats, float]:
        """To the least penalised cost, and the gain that it promises."""
        step = np.zeros(len(self.parameters))
        now, slope, bound = penalty(self.parameters)
        best, gain = step.copy(), 0.0
        for _ in range(_INNER_STEPS):
            slope = slope + self.gradient + self.curvature @ step
            step += _bounded_step(slope, self.curvature + bound, *(self.room - step))
            value, slope, bound = penalty(self.parameters + step)
            found = now - value - (self.gradient + self.curvature @ step / 2) @ step
            if (rise := found - gain) > 0:
                best, gain = step.copy(), float(found)
            if rise <= 1e-3 * gain:
                break
        return best, gain


class Objective(NamedTuple):
    """The parameters whose numbers are in `held` stay where they start. A sample of the data stands
    for them all if its log-likelihood has a `weight`."""

    model: CoalescentModel
    steps: RunSteps
    threads: int | None
    held: Sequence[int] = ()
    weight: float = 1.0

    @property
    def free(self) -> Integers:
        return np.delete(np.arange(len(self.model.start)), list(self.held))

    @property
    def n_steps(self) -> int:
        return sum(steps_in(stretch) for block in self.steps for stretch in block)

    def sample(self, limit: float = np.inf) -> "Objective":
        """About so many steps, evenly spread, in few blocks since each costs some time."""
        stretches = [stretch for block in self.steps for stretch in block]
        sizes = np.array(list(map(steps_in, stretches)))
        # The golden ratio's multiples fall in with no period that the stretches may have.
        order = np.argsort(np.arange(len(sizes)) * _GOLDEN % 1)
        chosen = np.sort(order[: 1 + np.searchsorted(np.cumsum(sizes[order]), limit)])
        jobs = min(len(chosen), max(sizes[chosen].sum() // _JOB_STEPS, _MIN_JOBS))
        blocks = [[stretches[one] for one in part] for part in np.array_split(chosen, jobs)]
        return self._replace(steps=blocks, weight=self.weight * len(sizes) / len(chosen))

    def at(self, parameters: Floats) -> Iterate:
        model, size, free = self.model, len(parameters), self.free
        rows = parameters + _DIFFERENCE * np.vstack([np.zeros(size), np.eye(size)[free]])
        joints, emissions = model.chains(rows)
        joints += _MIN_JOINT
        factors = np.array(list(map(model.pace_factors, rows)))
        chain = ReversibleChain(joints[0], emissions[0], model.paces(parameters), factors[0])
        stationary, rates = joints.sum(axis=2), np.array([model.paces(row).rates for row in rows])
        tables = stationary, joints / stationary[:, :, None], emissions, rates, rates, factors
        flat = np.hstack([table.reshape(len(rows), -1) for table in tables])
        scores = np.zeros((size, flat.shape[1]))
        scores[free] = (flat[1:] - flat[0]) / (_DIFFERENCE * flat[0])
        counts, gradients = None, np.empty((len(self.steps), size))
        for block, found in enumerate(ordered_map(chain.block_counts, self.steps, self.threads)):
            gradients[block] = -self.weight * (scores @ _flat(found))
            counts = found if counts is None else counts.plus(found)
        assert counts is not None
        information = _OBSERVED_FRACTION * self.weight * (scores * np.abs(_flat(counts))) @ scores.T
        guess = information + MIN_CURVATURE * np.eye(size)
        cost = model.penalty(parameters)[0] - self.weight * counts.log_likelihood
        is_finite = np.isfinite(cost) and np.isfinite(guess).all()
        return Iterate(parameters, cost if is_finite else np.inf, gradients, guess, counts)

    def maximise(
        self,
        start: Floats | None = None,
        curvature: Floats | None = None,
        tolerance: float = TOLERANCE,
    ) -> ChainOptimum:
        """BFGS, until the next step promises less than `tolerance` of log-likelihood."""
        model = self.model
        start = model.start if start is None else start
        point = self.at(start + np.clip(0, *model.room(start, self.held)))
        if point.cost == np.inf:
            raise InputError(
                "the model gives these data no likelihood; are they of the right kind?"
            )
        curvature = point.initial_curvature if curvature is None else curvature
        radius, evaluations = _MAX_STEP, 1
        while True:
            room = model.room(point.parameters, self.held)
            near = Quadratic(point.parameters, point.gradient, curvature, room)
            step, gain = near.best_step(model.penalty)
            converged = gain < tolerance
            if converged or evaluations >= _MAX_EVALUATIONS or radius < 1e-9:
                return ChainOptimum(point.parameters, point.counts, curvature, converged)
            step *= min(1.0, radius / np.abs(step).max())
            trial, evaluations = point._replace(cost=np.inf), evaluations + 1
            with contextlib.suppress(np.linalg.LinAlgError):  # a chain that is not finite
                trial = self.at(point.parameters + step)
            if trial.cost < np.inf:
                curvature = _updated(curvature, step, trial.gradient - point.gradient)
            if trial.cost < point.cost:
                point, radius = trial, min(3 * radius, _MAX_STEP)
                status(f"Fitting: log-likelihood {point.counts.log_likelihood:,.2f}")
            else:
                radius = np.abs(step).max() / 3


def _flat(counts: RunCounts) -> Floats:
    return np.concatenate([part.ravel() for part in counts[1:]])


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
