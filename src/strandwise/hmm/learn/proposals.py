"""Where EM starts from: clusters of the data, or a model with a state added or taken away."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from strandwise.arrays import Floats, Integers
from strandwise.hmm.emissions.base import Stretch

from .families import Parameters, normalised
from .space import Climb, Data, Guess, ModelSpace

_WINDOWS = (1, 5, 25, 125)  # positions that are averaged, to show what differs only over time
_CLUSTERED_ROWS = 1000
_SPLIT_ROWS = 2**14
_MAX_CROSSED_COLUMNS = 6
_CLIP = 5.0  # standard deviations
_AT_ONCE = 2**16


def _standardised(features: Floats) -> Floats:
    """Outliers are drawn in, and a missing value is the mean."""
    known = features == features
    filled, counts = np.where(known, features, 0.0), np.maximum(known.sum(axis=0), 1)
    for _ in range(2):
        filled = (filled - filled.sum(axis=0) / counts) * known
        filled /= np.sqrt(np.einsum("ij,ij->j", filled, filled) / counts) + 1e-300
        filled = np.clip(filled, -_CLIP, _CLIP)
    return filled


def _axes(features: Floats) -> tuple[Floats, Floats]:
    """The principal components' variances and directions, largest first."""
    variances, directions = np.linalg.eigh(features.T @ features / len(features))
    return variances[::-1], directions[:, ::-1]


def _whitened(features: Floats) -> Floats:
    variances, directions = _axes(features)
    kept = max(np.count_nonzero(variances > 1e-6), 1)
    return np.asarray(features @ (directions[:, :kept] / np.sqrt(abs(variances[:kept]) + 1e-12)))


def _with_products(white: Floats) -> Floats:
    """Means of these differ where variances and correlations do."""
    size = white.shape[1]
    first, second = np.triu_indices(size) if size <= _MAX_CROSSED_COLUMNS else [range(size)] * 2
    products = white[:, first] * white[:, second]
    products = np.sign(products) * np.sqrt(np.abs(products))
    return np.hstack((white, products - products.mean(axis=0)))


def _smoothed(features: Floats, window: int) -> Floats:
    return features if window == 1 else np.asarray(uniform_filter1d(features, window, axis=0))


def _nearest(points: Floats, centres: Floats) -> Integers:
    return np.asarray(((centres**2).sum(axis=1) / 2 - points @ centres.T).argmin(axis=1))


def _clusters(features: Floats, count: int, rng: np.random.Generator) -> Integers:
    """A few steps of k-means from k-means++ (Arthur and Vassilvitskii 2007), on some rows."""
    points = features[rng.integers(len(features), size=_CLUSTERED_ROWS)]
    centres, distances = np.empty((count, points.shape[1])), np.full(len(points), 1e100)
    for centre in centres:
        totals = np.cumsum(distances)
        centre[:] = points[totals.searchsorted(rng.random() * totals[-1])]
        distances = np.minimum(distances, ((points - centre) ** 2).sum(axis=1))
    for _ in range(4):
        members = (_nearest(points, centres) == np.arange(count)[:, None]).astype(float)
        centres = (members @ points + 1e-9 * centres) / (members.sum(1, keepdims=True) + 1e-9)
    return _nearest(features, centres)


def _stacked(states: list[Parameters]) -> Parameters:
    return {name: np.concatenate([state[name] for state in states]) for name in states[0]}


def _softened(transitions: Floats) -> Floats:
    """So that a transition which the old model did not need can come back."""
    rows = normalised(transitions)
    leaving = 1 - rows.diagonal()[:, None]
    return np.asarray(rows + (0.05 * leaving + 1e-4) / len(rows))


class Proposer:
    def __init__(self, space: ModelSpace, data: Data, rng: np.random.Generator) -> None:
        self._space, self._rng = space, rng
        present = space.size(1).blank.emissions.present(data.values)
        self._values = data.values if present.all() else data.values[present]

    def _state(self, rows: NDArray[Any]) -> Parameters:
        others = self._values[self._rng.integers(len(self._values), size=64)]
        return self._space.fitted(rows, others, self._rng)

    def _window(self, longest: int) -> int:
        return int(np.exp(self._rng.uniform(np.log(3), np.log(max(longest, 4)))))

    def starts(self, n_states: int, count: int) -> Iterator[Guess]:
        """Clusters of values, of their running means, and of what comes before and after them."""
        rng, values = self._rng, self._values
        plain = _standardised(self._space.family.features(values))
        white = _whitened(plain)
        rich = _whitened(_with_products(white))
        windows = [window for window in _WINDOWS if window * n_states * 3 <= len(values)] or [1]
        views = [(plain, window) for window in windows] + [(white, 1)]
        views += [(rich, window) for window in windows[1:3]]
        views = [(_smoothed(features, window), window) for features, window in views]
        views += [(np.hstack((plain, 0.7 * np.roll(plain, by, axis=0))), 1) for by in (1, -1)]
        for features, window in itertools.islice(itertools.cycle(views), count):
            labels = _clusters(features, n_states, rng)
            moves = np.bincount(labels[:-1] * n_states + labels[1:], minlength=n_states**2)
            transitions = normalised(moves.reshape(n_states, n_states).astype(np.float64) + 1)
            if window == 1:  # the clusters' bounds are too sharp
                labels = np.where(rng.random(len(labels)) < 0.05, rng.permutation(labels), labels)
                transitions += rng.choice([0, 2]) * np.eye(n_states)
            states = [self._state(values[labels == state]) for state in range(n_states)]
            yield Guess(transitions, _stacked(states))

    def _path(self, climb: Climb) -> Integers:
        """Drawn, since the most probable path leaves out states that overlap."""
        model = climb.model
        loose = model._trained(start=np.full(model.n_states, 1 / model.n_states))
        seed = int(self._rng.integers(2**32))
        return np.asarray(loose.sample_posterior(self._values, seed=seed, threads=1)[0])

    def _halves(self, rows: NDArray[Any]) -> Iterator[tuple[NDArray[np.bool_], int]]:
        """Ways to divide a state's observations, each with the window that shows it."""
        rng, plain = self._rng, _standardised(self._space.family.features(rows))
        white = _whitened(plain)
        rich = _whitened(_with_products(white))
        short = self._window(min(12, len(rows) // 4))
        for features, window in (white, short), (rich, short * self._window(12)):
            smooth = _smoothed(features, window := max(min(window, len(rows) // 4), 1))
            scores = smooth @ _axes(smooth)[1][:, 0]  # the direction that changes most slowly
            skew = np.sign(np.mean(scores**3)) or 1.0
            yield skew * scores > rng.choice([0, 1]) * scores.std(), window
        features = rich if rng.random() < 0.4 else plain
        scores = features @ (features.T @ (features @ rng.normal(size=features.shape[1])))
        yield scores > rng.choice([0, 0, 1]) * scores.std(), 1

    def _split(self, guess: Guess, state: int, rows: NDArray[Any]) -> Iterator[Guess]:
        rng, size = self._rng, len(guess.transitions)
        for side, window in self._halves(rows):
            if window == 1:
                side = side ^ (rng.random(len(side)) < 0.1)
            transitions, emissions = guess.of_states([*range(size), state])
            pair, fraction = [state, size], np.clip(side.mean(), 0.02, 0.98)
            fractions, staying = np.array([1 - fraction, fraction]), transitions[state, state]
            transitions[:, pair] *= fractions
            switching = 1.0 if window == 1 else 0.5 / window
            inner = switching * fractions + (1 - switching) * np.eye(2)
            transitions[np.ix_(pair, pair)] = staying * inner
            if window == 1:  # the halves may differ in where they come from or go
                transitions[pair] *= rng.lognormal(0, 0.5, (2, size + 1))
                transitions[:, pair] *= rng.lognormal(0, 0.5, (size + 1, 2))
            for name, both in _stacked([self._state(rows[~side]), self._state(rows[side])]).items():
                emissions[name][pair] = both
            yield Guess(_softened(transitions), emissions)

    def _misfits(self, climb: Climb, path: Integers) -> Floats:
        """How much less likely each observation is than most in its state."""
        values, misfits = self._values, np.empty(len(path))
        for start in range(0, len(path), _AT_ONCE):
            stop = min(start + _AT_ONCE, len(path))
            logs = climb.model.emissions.log_likelihoods(
                Stretch(values, np.array([0, len(values)]), start, stop)
            )
            misfits[start:stop] = -logs[np.arange(stop - start), path[start:stop]]
        usual = np.bincount(path, misfits) / np.maximum(np.bincount(path), 1)
        return np.asarray(misfits - usual[path])

    def _births(self, climb: Climb, path: Integers) -> Iterator[Guess]:
        """A new state for the worst-fitted observations or stretch, or for any stretch."""
        guess, size, misfits = climb.guess, climb.n_states, self._misfits(climb, path)
        least = int(2 * self._space.family.min_weight) + 4
        count = min(max(least, len(path) // 500), len(path))
        places: list[tuple[Any, float]] = [(np.argpartition(misfits, -count)[-count:], 0.3)]
        for window in least, least * self._window(8):
            start = max(int(_smoothed(np.minimum(misfits, 10), window).argmax()) - window // 2, 0)
            places.append((slice(start, start + window), 1 - 1 / window))
        start = int(self._rng.integers(len(path)))
        places.append((slice(start, start + least), 1 - 1 / least))
        for place, staying in places:
            transitions = np.pad(guess.transitions, (0, 1), constant_values=3 / len(path))
            transitions[size] = [*(1 - staying) * normalised(climb.weights), staying]
            yield Guess(transitions, _stacked([guess.emissions, self._state(self._values[place])]))

    def grown(self, climb: Climb) -> Iterator[Guess]:
        """With one state more."""
        path, guess = self._path(climb), climb.guess
        for state in range(climb.n_states):
            places = np.flatnonzero(path == state)
            first = int(self._rng.integers(max(len(places) - _SPLIT_ROWS, 0) + 1))
            if len(rows := self._values[places[first : first + _SPLIT_ROWS]]) >= 4:
                yield from self._split(guess, state, rows)
        yield from self._births(climb, path)

    def shrunk(self, climb: Climb) -> Iterator[Guess]:
        """With one state fewer: each in turn is merged with the one that best explains its data."""
        path, guess, size = self._path(climb), climb.guess, climb.n_states
        step = len(path) // _SPLIT_ROWS + 1
        values, path = np.ascontiguousarray(self._values[::step]), path[::step]
        stretch = Stretch(values, np.array([0, len(values)]), 0, len(values))
        logs = np.maximum(climb.model.emissions.log_likelihoods(stretch), -1e100)
        fits = (path == np.arange(size)[:, None]) @ logs
        np.fill_diagonal(fits, -np.inf)
        merged = set()
        for state, heir in enumerate(fits.argmax(axis=1).tolist()):
            moves = guess.transitions * (climb.weights[:, None] + 1e-9)
            moves[heir] += moves[state]
            moves[:, heir] += moves[:, state]
            emissions = {name: rows.copy() for name, rows in guess.emissions.items()}
            if (heir, state) not in merged:  # the second time, the state is only dropped
                for name, row in self._state(values[(path == state) | (path == heir)]).items():
                    emissions[name][heir] = row[0]
            merged.add((state, heir))
            moves, emissions = Guess(moves, emissions).of_states(np.delete(range(size), state))
            yield Guess(_softened(moves), emissions)

    def shaken(self, climb: Climb) -> Iterator[Guess]:
        """With as many states: other transitions, or one state's mixture fitted afresh."""
        transitions, emissions = climb.guess
        for noise in 0.02, 0.3:
            random = self._rng.dirichlet(np.full(climb.n_states, 0.5), climb.n_states)
            yield Guess(transitions + noise * random, emissions)
        if "weights" in emissions:
            path = self._path(climb)
            for state in 2 * list(range(climb.n_states)):
                changed = {name: rows.copy() for name, rows in emissions.items()}
                for name, row in self._state(self._values[path == state]).items():
                    changed[name][state] = row[0]
                yield Guess(_softened(transitions), changed)
