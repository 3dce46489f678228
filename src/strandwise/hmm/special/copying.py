"""Haplotype copying, and pairs of chains with phase switch errors: the kernels' checks."""

import functools
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats, Singles, Words, aligned_empty, aligned_full, aligned_singles
from strandwise.hmm.kernels.compiler.structs import Packed
from strandwise.hmm.kernels.jit import routine
from strandwise.hmm.kernels.simd import LANES
from strandwise.hmm.kernels.special import cohort
from strandwise.hmm.kernels.special.copying import Panels, predict_diploid, predict_haploid

MIN_MOVE, MIN_ERROR = 1e-6, 1e-7  # single precision then never underflows
_GIVEN_PAIR = cohort.CohortKind(paired=True, given=True)


def redraw_probabilities(distances: Floats, rates: Floats) -> Singles:
    """Before each site and after the last, for each rate. `distances` lie between the sites."""
    hazards = np.outer(np.concatenate(([np.inf], distances, [np.inf])), rates)
    return np.maximum(-np.expm1(-hazards), MIN_MOVE).astype(np.float32)


class Copier:
    """Predicts sequences from several panels. Each has its `alleles` and `landings`.

    `alleles` are (sites, words), a bit for each haplotype. `landings` are the probabilities that a
    redraw lands on each; what they leave of 1 goes to a state that emits by the panel's
    `frequencies`. `moves` are those of a redraw within a panel, and `leaps` of a haploid's drawing
    a panel.
    """

    def __init__(
        self,
        alleles: Sequence[Words],
        landings: Sequence[Floats],
        frequencies: Singles,
        moves: Singles,
        errors: Floats,
        leaps: Singles | float = 0.0,
    ) -> None:
        bounds = np.cumsum([0, *(panel.shape[1] for panel in alleles)])
        padded = aligned_singles(bounds[-1], LANES)
        padded.fill(0)
        for first, last, landing in zip(bounds[:-1], bounds[1:], landings, strict=True):
            padded[first:last].reshape(-1)[: len(landing)] = landing
        self._panels = Panels(
            np.ascontiguousarray(np.concatenate(alleles, axis=1), np.uint32),
            bounds,
            padded,
            np.ascontiguousarray(frequencies, np.float32),
            np.ascontiguousarray(moves, np.float32),
            np.maximum(errors, MIN_ERROR).astype(np.float32),
            np.full(len(moves), np.maximum(leaps, MIN_MOVE), np.float32),
        )
        self._shape = sites, panels = len(self._panels.alleles), len(alleles)
        if (frequencies.shape, moves.shape, len(errors)) != (
            self._shape,
            (sites + 1, panels),
            panels,
        ):
            raise ValueError("the frequencies, moves and errors do not fit the panels")

    def _checked(self, calls: NDArray[np.int8]) -> NDArray[np.int8]:
        if calls.shape != self._shape[:1]:
            raise ValueError("the sequence is not as long as the panels")
        return np.array(calls, np.int8)

    def haploid(self, calls: NDArray[np.int8], step: int) -> Singles:
        """(sites, panels): P(a call | those before it), or those after it if `step` is -1."""
        out, state = np.empty(self._shape, np.float32), np.empty((4, self._shape[1]), np.float32)
        work = aligned_singles(len(self._panels.landings), LANES)
        predict_haploid(self._panels, self._checked(calls), -1 if step < 0 else 1, work, state, out)
        return out

    def diploid(self, doses: NDArray[np.int8], step: int) -> Singles:
        """The same for the sum of two sequences, as (sites, panels, panels). Landings sum to 1."""
        (sites, panels), widest = self._shape, int(np.diff(self._panels.bounds).max())
        out, work = (
            np.empty((panels, panels, sites), np.float32),
            aligned_singles((LANES * (widest + 1) + 2) * widest + 2, LANES),
        )
        for first, second in combinations_with_replacement(range(panels), 2):
            arguments = self._checked(doses), -1 if step < 0 else 1, work, out[first, second]
            predict_diploid(self._panels, first, second, *arguments)
            out[second, first] = out[first, second]
        return out.transpose(2, 0, 1)


class SwappingPair:
    """Each chain draws a group at `rate` and a state in it at `inner_rate`, or with the group.

    The two swap at `swap_rate`. Emissions are of 32 samples, as
    (sites, states, states, 32), and at least 1e-30.
    """

    def __init__(
        self,
        groups: Floats,
        within: Floats,
        distances: Floats,
        *,
        rate: float,
        inner_rate: float,
        swap_rate: float,
    ) -> None:
        if len(within) not in (1, cohort.GROUP):
            raise ValueError(f"a group has 1 or {cohort.GROUP} states")
        hazards = np.outer([rate, inner_rate], distances)
        moves = np.ones((2, len(distances) + 1))
        moves[:, 1:] = np.maximum(-np.expm1(-hazards), cohort.MIN_MOVE)
        states = len(groups) * len(within)
        self._shape = (len(distances) + 1, states, states, LANES)
        self._model = functools.partial(
            cohort.CohortModel,
            states=states,
            redraw=np.maximum(np.outer(groups, within).ravel(), cohort.MIN_MOVE),
            stay=1 - moves[0],
            move=moves[0],
            work=aligned_empty(cohort.work_vectors(states), LANES),
            switch=np.append(0.0, -np.expm1(-2 * swap_rate * distances) / 2),
            has_groups=len(within) > 1,
            inner_redraw=np.maximum(within, cohort.MIN_MOVE),
            inner_move=moves[1],
        )

    def _run(self, emissions: Singles, *, smooths: bool) -> cohort.CohortModel:
        if emissions.shape != self._shape:
            raise ValueError(f"the emissions must have the shape {self._shape}")
        model = self._model(
            emissions=np.ascontiguousarray(emissions, np.float32),
            history=aligned_empty(len(emissions) if smooths else 1, *self._shape[1:]),
            log_likelihoods=aligned_full(0.0, LANES),
        )
        structs = Packed(model), Packed(cohort.CohortSpan(0, len(emissions), keeps_history=smooths))
        cohort.run_recursion(routine(cohort.filter_forward, _GIVEN_PAIR), *structs)
        if smooths:
            cohort.run_recursion(routine(cohort.smooth_backward, _GIVEN_PAIR), *structs)
        return model

    def log_likelihoods(self, emissions: Singles) -> Floats:
        return self._run(emissions, smooths=False).log_likelihoods

    def posteriors(self, emissions: Singles) -> Floats:
        return self._run(emissions, smooths=True).history
