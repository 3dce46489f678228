"""The search for the highest maximum with a given number of states.

Starts compete in short runs of EM, and the worse half drops out each time (Biernacki et al. 2003).
The winner is then improved by adding a state and removing one, in either order (after Ueda et al.
2000). Long data are searched in a sample first, and then in larger ones.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from strandwise.parallel import for_each
from strandwise.progress import status

from .proposals import Proposer
from .space import Climb, Data, Guess, ModelSpace, TrainingSet

_FIRST_SAMPLE = 2**14  # positions
_GROWTH = 8
_STRETCHES = 64
_STARTS = 20
_TOLERANCE = 0.01  # in log-likelihood, of a round
_DISTINCT = 0.05  # maxima that are closer are taken for one
_MAX_ROUNDS = 100
_MAX_SWEEPS = 60
_CLOSE, _NEAR = 3.0, 15.0  # maxima that may change places once exact; and that mark rugged ground
_RIVALS = 8
_SHORT = 2 * _FIRST_SAMPLE
# Up to so many positions, the sweeps without gain that end the search: usually, and if rugged.
_PATIENCE = ((2**13, 8, 24), (_SHORT, 5, 12), (2**18, 2, 6), (np.inf, 1, 2))
_THREADED_CELLS = 50_000  # positions times states, below which threads only wait for each other


class Found(NamedTuple):
    best: Climb
    fewer: float  # the best log-likelihood that was seen with one state fewer


def _sample(data: Data, size: int, present: np.ndarray, rng: np.random.Generator) -> Data:
    """Stretches spread evenly over the observations that are `present`."""
    length, spacing = size // _STRETCHES, len(present) // _STRETCHES
    firsts = np.arange(_STRETCHES) * spacing + rng.integers(spacing - length + 1, size=_STRETCHES)
    places = present[(firsts[:, None] + np.arange(length)).ravel()]
    breaks = np.diff(np.searchsorted(data.offsets, places, "right")) > 0
    breaks[length - 1 :: length] = True
    return Data(data.values[places], np.array([0, *(np.flatnonzero(breaks) + 1), len(places)]))


def _distinct(climbs: Iterable[Climb]) -> list[Climb]:
    """Best first."""
    kept: list[Climb] = []
    for climb in sorted(climbs, key=lambda climb: climb.rank, reverse=True):
        if not kept or abs(kept[-1].score - climb.score) > _DISTINCT:
            kept.append(climb)
    return kept


def _maxima(climbs: Iterable[Climb]) -> list[Climb]:
    """The best few, best first, without those that stopped short of one of the others."""
    kept: list[Climb] = []
    for climb in _distinct(climbs):
        if not any(k.score - climb.score < _CLOSE and k.resembles(climb) for k in kept):
            kept.append(climb)
    return kept[:_RIVALS]


class _Stage:
    """The search on one sample."""

    def __init__(
        self, space: ModelSpace, data: Data, rng: np.random.Generator, threads: int | None
    ) -> None:
        self._space, self._threads = space, threads
        self._data = TrainingSet(data, tabulated=space.family.is_costly)
        self.propose, self._rng = Proposer(space, data, rng), rng

    def _advance(self, climbs: Sequence[Climb], rounds: int) -> None:
        threads = self._threads if len(self._data) * climbs[0].n_states > _THREADED_CELLS else 1
        inner = threads if len(climbs) == 1 else 1
        for_each(lambda climb: climb.advance(rounds, _TOLERANCE, inner), climbs, threads)

    def race(
        self, guesses: Iterable[Guess], rounds: int, known: Sequence[Climb] = ()
    ) -> list[Climb]:
        """The maxima that were reached, best first. Climbs drop out on nearing a `known` one."""
        climbs = everyone = [Climb(self._space, self._data, guess) for guess in guesses]
        spent = 0
        while True:
            self._advance(climbs, rounds)
            spent += rounds
            climbs = _distinct(climbs)
            new = [c for c in climbs if all(abs(c.score - k.score) > _DISTINCT for k in known)]
            climbs = new or climbs[:1]
            if len(climbs) == 1 and (spent >= _MAX_ROUNDS or self._is_over(climbs[0], known)):
                ended = [c for c in everyone if c.gain < 10 * _TOLERANCE and c is not climbs[0]]
                return _maxima([*climbs, *ended])
            # A climb that is still gaining may pass those that have stopped.
            climbs.sort(key=lambda c: (not c.is_degenerate, c.score + 2 * c.gain), reverse=True)
            climbs, rounds = climbs[: -(-len(climbs) // 2)], min(rounds + 1, 6)

    @staticmethod
    def _is_over(climb: Climb, known: Sequence[Climb]) -> bool:
        is_hopeless = bool(known) and (True, climb.score + 100 * climb.gain) < known[0].rank
        return is_hopeless or climb.gain < _TOLERANCE

    def improved(self, met: list[Climb], needed: float) -> tuple[list[Climb], float]:
        """The maxima that were met, best first, and the best likelihood with one state fewer.

        A model below the `needed` log-likelihood will not be chosen.
        """
        best, failures, propose, fewest = met[0], 0, self.propose, -np.inf
        rounds, first_score = 2 if len(self._data) <= _SHORT else 1, best.score
        for sweep in range(_MAX_SWEEPS + best.n_states):
            status(f"{best.n_states} states: log-likelihood {best.log_likelihood:,.2f}")
            # Once the best has been tried enough, its rivals may lead further.
            base = met[self._rng.integers(min(len(met), 4)) if failures > 3 else 0]
            if sweep % 4 == 1:
                guesses = list(propose.shrunk(self.race(propose.grown(base), rounds)[0]))
            elif sweep % 4 == 3:
                guesses = list(propose.starts(best.n_states, _STARTS))
            else:
                smaller = list(propose.shrunk(base))
                if sweep % 4 == 2 and failures:
                    smaller = [smaller[self._rng.integers(len(smaller))]]
                fewer = self.race(smaller, 1)[0]
                fewest = max(fewest, -np.inf if fewer.is_degenerate else fewer.log_likelihood)
                guesses = [*propose.grown(fewer), *propose.shaken(base)]
            met = _maxima([*met, *self.race(guesses, rounds, met)])
            margin = _CLOSE if met[0].resembles(best) else _DISTINCT
            gained = (met[0].rank[0], met[0].score - margin) > best.rank
            best, failures = met[0], 0 if gained else failures + 1
            # Where another maximum is nearly as high, or the starts missed one, there are many.
            near = _NEAR * max(len(self._data) / _SHORT, 1)
            has_rival = len(met) > 1 and met[1].score + near > best.score
            was_missed = best.score > first_score + _CLOSE and len(self._data) <= _SHORT
            rugged = (has_rival or was_missed) and best.score > needed - near
            if failures >= next(row for size, *row in _PATIENCE if len(self._data) <= size)[rugged]:
                break
        return met, fewest


class Search:
    def __init__(self, space: ModelSpace, data: Data, seed: int, threads: int | None) -> None:
        self._space, self._threads = space, threads
        self._whole = TrainingSet(data, tabulated=False)
        rng, size = np.random.default_rng(seed), _FIRST_SAMPLE
        searched = data._replace(values=space.family.searched(data.values))
        present = np.flatnonzero(space.size(1).blank.emissions.present(data.values))
        self._stages = []
        while 2 * size < len(present):
            self._stages.append(_Stage(space, _sample(searched, size, present, rng), rng, threads))
            size *= _GROWTH
        self._stages.append(_Stage(space, searched, rng, threads))
        self._previous: Climb | None = None  # the last count's best, on the first sample

    def _polished(self, climb: Climb) -> Climb:
        exact = Climb(self._space, self._whole, climb.guess, exact=True)
        return exact.advance(3 * _MAX_ROUNDS, 1e-4, self._threads)

    def best(self, n_states: int, needed: float) -> Found:
        first, *later = self._stages
        guesses = list(first.propose.starts(n_states, _STARTS if n_states > 1 else 3))
        if self._previous and self._previous.n_states == n_states - 1:
            guesses += first.propose.grown(self._previous)
        met, fewer = first.race(guesses, 2), -np.inf
        if n_states == 1:
            later = []
        else:
            met, fewer = first.improved(met, -np.inf if later else needed)
        self._previous = met[0]
        for stage in later:
            # A sample cannot rank maxima that are nearly level in it.
            rivals = [c for c in met if c.score > met[0].score - 4 * _NEAR] or met[:1]
            met = stage.race([climb.guess for climb in rivals], 3)
            met, fewer = stage.improved(met, needed if stage is later[-1] else -np.inf)
        best = self._polished(met[0])
        for rival in met[1:]:
            if best.is_degenerate or rival.score > met[0].score - _CLOSE:
                best = max(best, self._polished(rival), key=lambda climb: climb.rank)
        return Found(best, fewer)
