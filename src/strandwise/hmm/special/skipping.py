"""A reversible chain over long runs of one symbol, at the cost of one step a run.

Scaled by the root of its stationary distribution, the chain's matrix for a common or a missing site
is similar to a symmetric one. In that matrix's eigenvectors, a run of n sites is the nth power of
its eigenvalues, and the run's expected counts are divided differences of those powers.

The chain's pace may vary along a sequence. A faster one is a higher power of the same matrix C, so
K paces cost K times as much as one. At pace r a rare symbol's matrix follows (I - C^r) / (I - C),
the powers that may pass before it in its site, which keeps the probabilities' sum at 1.
"""

import functools
import operator
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, aligned_empty, aligned_full, mean_wait
from strandwise.data.runs import BREAK, FIRST_RARE, Runs
from strandwise.hmm.kernels.special.skipping import (
    WIDTH,
    Paces,
    StepKinds,
    StepRows,
    backward,
    forward,
)
from strandwise.parallel import ordered_map

from .skipping_steps import (
    CHUNK,
    MARK,
    RunSteps,
    SortedChunk,
    StepBlock,
    kind_of,
    parts_of,
    steps_of,
)

__all__ = ["EVEN_PACE", "Paces", "ReversibleChain", "RunCounts"]

# Equal eigenvalues are moved this far apart, relative to the largest, for the divided differences.
_MIN_GAP = 1e-13
_MIN_EIGENVALUE, _MIN_DECAY = 1e-9, 1e-14
EVEN_PACE = Paces(np.ones(1), np.ones(1), 1.0)


class RunCounts(NamedTuple):
    """Expected counts. Each sequence starts at a state one step before its first site."""

    log_likelihood: float
    starts: Floats
    transitions: Floats
    emissions: Floats  # (symbols, states)
    # (2, paces): about the rare symbols at each, and minus their expectation. The sum is the
    # gradient in the logarithms of the rates.
    paces: Floats
    rare: Floats  # the rare symbols at each pace: the gradient in the logarithms of the `factors`

    def plus(self, other: "RunCounts") -> "RunCounts":
        return RunCounts(*map(operator.add, self, other))


class _Sums(NamedTuple):
    log_likelihood: Floats
    tallies: Floats
    # (2, padded, padded): forward times backward where jobs end, less where they start.
    ends: Floats


class ReversibleChain:
    """`joint` is the symmetric distribution of two neighbours' states, and `emissions` is
    (symbols, states), numbered as in `Runs`; the rows for MISSING and BREAK are not read.

    The joint must be positive definite, as it is for any chain that runs in continuous time.
    Weights have an absolute error near 1e-16, so no stationary probability should be below 1e-20.
    At each pace, every rare symbol's probability is multiplied by one of the `factors`.
    """

    def __init__(
        self,
        joint: Floats,
        emissions: Floats,
        paces: Paces = EVEN_PACE,
        factors: Floats | float = 1.0,
    ) -> None:
        self._paces = Paces(np.array(paces.rates), np.array(paces.weights), float(paces.length))
        root, self._size = np.sqrt(joint.sum(axis=1)), len(joint)
        self._padded = -(-self._size // WIDTH) * WIDTH
        emissions = np.vstack(
            [emissions[0], np.ones((FIRST_RARE - 1, self._size)), emissions[FIRST_RARE:]]
        )
        symmetric = joint / np.outer(root, root)
        self._matrices = symmetric * emissions[:, None]
        self._matrices[BREAK] = np.outer(root, root)
        halves = np.sqrt(emissions[:BREAK])
        values, vectors = np.linalg.eigh(halves[:, :, None] * symmetric * halves[:, None])
        values, vectors = values[:, ::-1], vectors[:, :, ::-1]
        vectors = vectors * np.sign(vectors[:, :, :1].sum(axis=1, keepdims=True))
        self._tops, ramp = values[:, 0], _MIN_GAP * np.arange(self._size)
        ratios = np.maximum(values / self._tops[:, None], _MIN_EIGENVALUE)
        self._ratios = np.minimum.accumulate(ratios + ramp, axis=1) - ramp
        # Rows go into each basis by `_into`, and back by `_out_of`.
        self._into = vectors / halves[:, :, None]
        self._out_of = vectors.transpose(0, 2, 1) * halves[:, None]
        self._first = self._pad(np.outer(paces.weights, root @ self._into[0]))
        self._lasts = self._pad(self._out_of @ root)
        openings = np.concatenate([[np.eye(self._size)] * BREAK, self._matrices[BREAK:]])
        by_kind = self._out_of[:, None] @ openings[:, None, None] @ self._into
        matrices = by_kind.reshape(-1, self._size, self._size)
        # (basis, 1, states), and for the paces (basis, paces, states).
        self._logs = np.minimum(np.log(self._ratios * self._tops[:, None]), -_MIN_DECAY)[:, None]
        paced = self._logs * self._paces.rates[:, None]
        leads = np.ones((len(openings), 2, 2, *paced.shape[1:]))
        leads[FIRST_RARE:] = (np.expm1(paced) / np.expm1(self._logs))[:, None]
        leads[FIRST_RARE:] *= np.reshape(factors, (-1, 1))
        self._kinds = StepKinds(
            self._size,
            self._pad(matrices, 2),
            self._pad(matrices.transpose(0, 2, 1), 2),
            self._pad(np.tile(np.log(self._ratios), (len(matrices) // 2, 1))),
            np.tile(np.log(self._tops), len(matrices) // 2),
            self._pad(leads.reshape(-1, *paced.shape[1:])),
            kind_of(BREAK, 0, 0),
            kind_of(FIRST_RARE, 0, 0),
        )

    def _pad(self, values: Floats, axes: int = 1) -> Floats:
        padded = aligned_full(0.0, *values.shape[:-axes], *[self._padded] * axes)
        padded[tuple(map(slice, values.shape))] = values
        return padded

    def _smoothed(self, block: StepBlock, sums: _Sums) -> Iterator[tuple[SortedChunk, StepRows]]:
        """Each stretch's parts from the last, with their rows. Adds to `sums`."""
        kinds, paces = self._kinds, self._paces
        if any(part.groups[-1][0] >= len(kinds.matrices) for stretch in block for part in stretch):
            raise ValueError("the runs have a symbol that the chain does not emit")
        slots = max((len(stretch[0].chunk.kinds) for stretch in block), default=1)
        rows = StepRows(*aligned_empty(2, slots, *self._first.shape))
        state, beta = aligned_empty(2, *self._first.shape)
        for stretch in block:
            state[:], entries = self._first, []
            for part in stretch:
                entries.append(state.copy())
                sums.log_likelihood[0] += forward(part.chunk, kinds, paces, state, rows)
            basis = parts_of(int(stretch[-1].chunk.kinds[-1]))[2]
            total = (state @ self._lasts[basis]).sum()
            sums.log_likelihood[0] += np.log(total) if total > 0 else np.nan
            beta[:] = self._lasts[basis] / total
            sums.ends[basis] += state.T @ beta
            for part, entry in zip(reversed(stretch), reversed(entries), strict=True):
                if part is not stretch[-1]:
                    state[:] = entry
                    forward(part.chunk, kinds, paces, state, rows)
                backward(part.chunk, kinds, paces, state, rows, beta, sums.tallies)
                yield part, rows
            sums.ends[0] -= self._first.T @ beta

    def _no_sums(self) -> _Sums:
        tallies = aligned_full(0.0, len(self._kinds.logs), 2, *self._first.shape)
        ends = np.zeros((2, self._padded, self._padded))
        return _Sums(np.zeros(1), tallies, ends)

    def _in_runs(self, sums: _Sums) -> tuple[Floats, Floats, Floats]:
        """The gradient in the logs of the eigenvalues, and `RunCounts.paces` and `rare`."""
        tallies = sums.tallies[..., : self._size].reshape(-1, 2, 2, 2, len(self._first), self._size)
        logs, rates = self._logs, self._paces.rates[:, None]
        sites = tallies[:, :, :, 0].sum(axis=(0, 1)) * rates
        rare, waits = tallies[FIRST_RARE:, :, :, 1].sum(axis=(0, 2)), mean_wait(-logs * rates)
        diagonals = sites + rare * (rates * waits - mean_wait(-logs))
        by_pace = np.sum([rare * (1 + rates * logs * waits), sites * logs], axis=(1, 3))
        return diagonals.sum(axis=1), by_pace, rare.sum(axis=(0, 2))

    def block_counts(self, block: StepBlock) -> RunCounts:
        sums, size = self._no_sums(), self._size
        by_kind: dict[int, Floats] = {}  # the gradient in each kind's matrix
        for part, rows in self._smoothed(block, sums):
            for kind, slots in part.groups:
                before, after = (one[slots].reshape(-1, self._padded)[:, :size] for one in rows)
                by_kind[kind] = before.T @ after + by_kind.get(kind, 0.0)
        net, transitions = sums.ends[:, :size, :size], np.zeros((size, size))
        starts, emissions = np.zeros(size), np.zeros(self._matrices.shape[:2])
        for kind, product in by_kind.items():
            (opening, earlier, within), matrix = parts_of(kind), self._kinds.matrices[kind]
            net[earlier] += product @ matrix[:size, :size].T
            net[within] -= matrix[:size, :size].T @ product
            if opening >= BREAK:
                gradient = self._out_of[earlier].T @ product @ self._into[within].T
                flows = gradient * self._matrices[opening]
                if opening == BREAK:
                    starts += flows.sum(axis=0)
                else:
                    transitions += flows
                    emissions[opening] += flows.sum(axis=0)
        net /= self._ratios[:, :, None] - self._ratios[:, None] + np.eye(size)
        diagonals, *paces = self._in_runs(sums)
        net[:, range(size), range(size)] = diagonals / self._ratios
        gradient = self._out_of.mT @ net @ self._into.mT / self._tops[:, None, None]
        flows = gradient * self._matrices[:BREAK]
        emissions[:BREAK] = flows.sum(axis=1)
        transitions += flows.sum(axis=0)
        return RunCounts(float(sums.log_likelihood[0]), starts, transitions, emissions, *paces)

    def counts(self, steps: RunSteps, threads: int | None = None) -> RunCounts:
        return functools.reduce(RunCounts.plus, ordered_map(self.block_counts, steps, threads))

    def posteriors(
        self, runs: Runs, sites: Integers, values: Floats, threads: int | None = None
    ) -> Floats:
        """At sites in rising order, the posterior means of `values`: (states, columns)."""

        def means(block: StepBlock) -> Floats:
            found = []
            for part, (before, after) in self._smoothed(block, self._no_sums()):
                by_slot = np.empty((CHUNK, values.shape[1]))
                for kind, slots in part.groups:
                    opening, earlier, basis = parts_of(kind)
                    if opening == MARK:
                        ahead, behind = (
                            rows[slots].reshape(-1, self._padded)[:, : self._size]
                            for rows in (before, after)
                        )
                        weights = ahead @ self._out_of[earlier] * (behind @ self._into[basis].T)
                        by_pace = (weights @ values).reshape(-1, len(self._first), values.shape[1])
                        by_slot[slots] = by_pace.sum(axis=1)
                found.append(by_slot[part.chunk.slots[part.chunk.kinds // 4 == MARK]])
            return np.concatenate(found[::-1])

        return np.concatenate(list(ordered_map(means, steps_of(runs, sites), threads)))
