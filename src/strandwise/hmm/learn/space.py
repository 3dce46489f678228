"""The models of one family on one set of data, and accelerated EM among them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats, Integers
from strandwise.errors import InputError
from strandwise.hmm.decode.batch import SequenceBatch
from strandwise.hmm.emissions.base import Stretch
from strandwise.hmm.emissions.distinct import Distinct
from strandwise.hmm.estimation import Rules
from strandwise.hmm.train.acceleration import squarem
from strandwise.hmm.train.rules import rules_for
from strandwise.hmm.train.training import expectation

from .families import MIN_PROBABILITY, Family, Parameters, normalised

Model = Any  # an `HMM`, which imports this

_TINY, _SMALL = 5, 20  # states, in multiples of the family's least weight
_CHANCE_GAIN = 4.0  # in log-likelihood: about what a small state gains from a chance cluster
_CLOSE = 0.07  # of encoded parameters
_MAX_FITTED_ROWS = 4096


class Guess(NamedTuple):
    """A model as arrays that are easily rearranged. Its rows need not sum to 1."""

    transitions: Floats
    emissions: Parameters

    @classmethod
    def of(cls, model: Model) -> "Guess":
        return cls(model.transitions.matrix, parameters_of(model.emissions))

    def of_states(self, states: Any) -> "Guess":
        emissions = {name: rows[states] for name, rows in self.emissions.items()}
        return Guess(self.transitions[np.ix_(states, states)], emissions)


def parameters_of(emission: Any) -> Parameters:
    return {name: getattr(emission, name) for name in emission.parameter_names}


class Data(NamedTuple):
    """Sequences end to end."""

    values: NDArray[Any]
    offsets: Integers


class TrainingSet:
    """Data as EM takes them. If `tabulated`, each distinct observation is computed once."""

    def __init__(self, data: Data, *, tabulated: bool) -> None:
        (values, offsets), self._rows = data, None
        if tabulated:
            self._rows, values = np.unique(values, return_inverse=True)
        self._batch = SequenceBatch(np.arange(len(offsets) - 1), offsets, values, None, None)

    def __len__(self) -> int:
        return len(self._batch)

    def expectation(self, model: Model, threads: int | None) -> tuple[float, Any]:
        if self._rows is not None:
            model = model._trained(emissions=Distinct(model.emissions, self._rows))
        return expectation(model, [self._batch], threads)


class _Size(NamedTuple):
    blank: Model
    rules: Rules
    parts: list[tuple[slice, tuple[int, ...]]]  # of a point


class ModelSpace:
    """Fully connected models as points, any of which is a valid model."""

    def __init__(self, build: Callable[..., Model], family: Family) -> None:
        self.family, self._build = family, build
        self._sizes: dict[int, _Size] = {}
        self._min_sds: Any = 0.0

    def bound(self, values: NDArray[Any]) -> None:
        """Take the least widths from the data, which may be refused."""
        blank = self.size(1).blank
        self._min_sds = blank.emissions.bounded(rules_for(blank), [values]).min_sds
        self._sizes.clear()

    def size(self, n_states: int) -> _Size:
        if n_states not in self._sizes:
            uniform, emission = np.full(n_states, 1 / n_states), self.family.blank(n_states)
            blank = self._build(uniform, np.tile(uniform, (n_states, 1)), emission)
            rules = rules_for(blank)
            rules.min_sds = self._min_sds
            shapes = [
                (n_states + 1, n_states),
                *(p.shape for p in parameters_of(emission).values()),
            ]
            stops = np.cumsum([math.prod(shape) for shape in shapes]).tolist()
            parts = list(zip(map(slice, [0, *stops], stops), shapes, strict=False))
            self._sizes[n_states] = _Size(blank, rules, parts)
        return self._sizes[n_states]

    def n_parameters(self, n_states: int) -> int:
        blank, rules, _ = self.size(1)
        return int(n_states**2 - 1 + n_states * blank.emissions.n_parameters(rules))

    def point(self, start: Floats, transitions: Floats, emissions: Parameters) -> Floats:
        chain = np.concatenate((start, transitions.ravel())).reshape(-1, len(start)) + 1e-300
        chain = np.sqrt(chain / chain.sum(axis=1, keepdims=True))
        return np.concatenate([part.ravel() for part in (chain, *self.family.encode(emissions))])

    def model_at(self, point: Floats, n_states: int, floor: float) -> Model:
        """No transition is less probable than `floor`."""
        blank, _, parts = self.size(n_states)
        roots, *encoded = (point[part].reshape(shape) for part, shape in parts)
        chain, names = normalised(roots**2, floor), blank.emissions.parameter_names
        decoded = dict(zip(names, self.family.decode(*encoded), strict=True))
        return blank._trained(
            start=chain[0],
            transitions=blank.transitions._trained(chain[1:].ravel()),
            emissions=blank.emissions._trained(**decoded),
        )

    def fitted(self, rows: NDArray[Any], others: NDArray[Any], rng: Any) -> Parameters:
        """One state's, from `rows` and faintly from `others`, so that it rules nothing out."""
        blank, rules, _ = self.size(1)
        rows = rows[:: len(rows) // _MAX_FITTED_ROWS + 1]
        values = np.concatenate((rows, others))
        weights = np.ones((len(values), 1))
        weights[len(rows) :] = 0.5 / len(others)
        guess = self.family.guess(rows if len(rows) > 1 else values, rng)
        emission = blank.emissions._trained(**parameters_of(blank.emissions) | guess)
        stretch = Stretch(values, np.array([0, len(values)]), 0, len(values))
        for _ in range(self.family.refits):
            emission = emission.updated(emission.statistics(stretch, weights), rules)
        return parameters_of(emission)


class Climb:
    """Accelerated EM from one guess, a few rounds at a time.

    Unless it is `exact`, starts and transitions are kept from zero, which EM is slow to leave.
    """

    def __init__(
        self, space: ModelSpace, data: TrainingSet, guess: Guess, *, exact: bool = False
    ) -> None:
        self._space, self._data = space, data
        self.n_states = size = len(guess.transitions)
        self._prior = 0.0 if exact else 2 / size
        floor = MIN_PROBABILITY if exact else 0.01 / max(len(data), 100 * size)
        self._threads: int | None = 1
        self._visits: list[tuple[Model, Floats]] = []
        self.model = space.model_at(space.point(np.ones(size), *guess), size, floor)
        self._rounds: Any = squarem(
            self.model, self._step, lambda x: space.model_at(x, size, floor)
        )
        self.log_likelihood, self.score, self.gain = -math.inf, -math.inf, math.inf
        self.weights, self.is_degenerate = np.zeros(size), True

    def _step(self, model: Model) -> tuple[float, Floats]:
        space, size = self._space, self.n_states
        try:
            total, counts = self._data.expectation(model, self._threads)
            emission = model.emissions.updated(counts.emissions, space.size(size).rules)
            moves = counts.transitions.reshape(size, size)
            point = space.point(counts.first + self._prior, moves, parameters_of(emission))
        except (InputError, np.linalg.LinAlgError):  # an extrapolation went too far
            return -math.inf, space.point(np.ones(size), *Guess.of(self.model))
        self._visits.append((model, moves.sum(axis=0) + counts.first))
        return total, point

    def advance(self, rounds: int, tolerance: float, threads: int | None = 1) -> "Climb":
        self._threads = threads
        for _ in range(rounds + (self.log_likelihood == -math.inf)):
            if self.gain < tolerance:
                break
            model, total = next(self._rounds)
            if not math.isfinite(total):
                self.gain = -math.inf
                break
            self.gain, self.log_likelihood = total - self.log_likelihood, total
            self.model = model
            self.weights = next(weights for seen, weights in self._visits if seen is model)
            self._visits.clear()
        self._judge()
        return self

    def _judge(self) -> None:
        """A small state gets no credit for being narrower than most: a few close points always
        exist, and give a spurious maximum."""
        family, self.score = self._space.family, self.log_likelihood
        weights, sds = family.widths(self.model.emissions, self.weights) or (self.weights, None)
        self.is_degenerate = bool(weights.min() < family.min_weight)
        if sds is not None and (small := weights < _SMALL * family.min_weight).any():
            logs, few = np.log(sds), weights[small]
            usual = weights @ logs / max(weights.sum(), 1e-300)
            credits = few * np.maximum(usual - logs[small] - 0.5, 0).sum(axis=1)
            limits = np.where(few < _TINY * family.min_weight, np.inf, _CHANCE_GAIN)
            self.score -= float(np.minimum(credits, limits).sum())

    def resembles(self, other: "Climb") -> bool:
        """Whether each state of either has emissions close to those of a state of the other."""
        ours, theirs = self._places, other._places
        close = np.abs(ours[:, None] - theirs).max(axis=2) < _CLOSE
        return bool(close.any(axis=0).all() and close.any(axis=1).all())

    @property
    def _places(self) -> Floats:
        family = self._space.family
        parts = family.encode(family.canonical(parameters_of(self.model.emissions)))
        return np.hstack([part.reshape(self.n_states, -1) for part in parts])

    @property
    def rank(self) -> tuple[bool, float]:
        return not self.is_degenerate, self.score

    @property
    def guess(self) -> Guess:
        return Guess.of(self.model)
