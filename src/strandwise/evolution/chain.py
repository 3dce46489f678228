"""Where a Markov chain goes in the long run, and how fast."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.sequences import listed
from strandwise.errors import InputError

MAX_STATES, MAX_STEPS = 1000, 10**15
_ROUNDING = 2e-3


class ClosedClass(NamedTuple):
    """States that lead to each other and to no other."""

    states: Integers
    period: int
    stationary: Floats  # over all the chain's states


class ChainBehaviour(NamedTuple):
    """What a Markov chain does in the long run."""

    names: Sequence[str]
    matrix: Floats
    classes: list[ClosedClass]
    rate: float  # the factor by which the distance from the long run shrinks in a step

    @property
    def stationary(self) -> Floats | None:
        """None unless it is unique."""
        return self.classes[0].stationary if len(self.classes) == 1 else None

    @property
    def has_limit(self) -> bool:
        """Whether the powers converge."""
        return all(closed.period == 1 for closed in self.classes)

    def power(self, steps: int) -> Floats:
        if not 0 <= steps <= MAX_STEPS:
            raise InputError(f"the steps must be from 0 to {MAX_STEPS:,}, not {steps:,}")
        result, square = np.eye(len(self.matrix)), self.matrix
        for bit in reversed(f"{steps:b}"):
            result = result @ square if bit == "1" else result
            square = square @ square
            square /= square.sum(axis=1, keepdims=True)  # or rounding would double with each square
        return result

    def explanation(self) -> list[str]:
        def shares(closed: ClosedClass) -> str:
            return listed(
                (f"P({self.names[s]}) = {closed.stationary[s]:.8g}" for s in closed.states), 50
            )

        if len(self.classes) == 1:
            lines = [f"The stationary distribution is {shares(self.classes[0])}."]
        else:
            each = listed((f"[{shares(closed)}]" for closed in self.classes), 10)
            lines = [
                "There is no unique stationary distribution: the chain has "
                f"{len(self.classes)} closed "
                f"classes, which it never leaves, and any mixture of {each} is stationary."
            ]
        if not self.has_limit:
            period = math.lcm(*(closed.period for closed in self.classes))
            return [
                *lines,
                f"There is no limiting distribution: the chain is periodic, with period {period}.",
            ]
        limit = (
            "It is the limit from every start."
            if len(self.classes) == 1
            else "The limit depends on the start."
        )
        if self.rate == 0:
            return [
                *lines,
                limit,
                "The chain reaches it exactly, in fewer steps than it has states.",
            ]
        pace = f"The distance from the limit shrinks by a factor of {self.rate:.8g} a step"
        halving = (
            f", and halves in {math.log(0.5) / math.log(self.rate):.4g} steps"
            if self.rate < 1
            else ""
        )
        return [*lines, limit, f"{pace}{halving}."]


def entropies(distributions: Floats) -> Floats:
    """In bits, of each row."""
    return np.asarray((distributions * np.log2(1 / distributions.clip(1e-300, 1))).sum(axis=-1))


def _stationary(matrix: Floats) -> Floats:
    """Of an irreducible chain, without subtracting (Grassmann, Taksar and Heyman 1985)."""
    reduced, weights = matrix.copy(), np.ones(len(matrix))
    for last in range(len(matrix) - 1, 0, -1):
        reduced[:last, last] /= reduced[last, :last].sum()
        reduced[:last, :last] += np.outer(reduced[:last, last], reduced[last, :last])
    for state in range(1, len(matrix)):
        weights[state] = weights[:state] @ reduced[:state, state]
        weights[: state + 1] /= weights[: state + 1].sum()
    return weights


def _closed_class(matrix: Floats, states: Integers) -> ClosedClass:
    from scipy.sparse.csgraph import shortest_path

    own, stationary = matrix[np.ix_(states, states)], np.zeros(len(matrix))
    depths = shortest_path(own > 0, unweighted=True, indices=0).astype(int)
    sources, targets = np.nonzero(own)
    stationary[states] = _stationary(own)
    return ClosedClass(
        states, int(np.gcd.reduce(depths[sources] + 1 - depths[targets])), stationary
    )


def describe_chain(matrix: Any, names: Sequence[str] | None = None) -> ChainBehaviour:
    """Each row holds the chances of moving on from one state."""
    from scipy.sparse.csgraph import connected_components

    matrix = np.asarray(matrix, np.float64)
    if matrix.ndim != 2 or not 1 <= matrix.shape[0] == matrix.shape[1] <= MAX_STATES:
        raise InputError(f"a transition matrix is square, with at most {MAX_STATES:,} states")
    names = names or [str(state + 1) for state in range(len(matrix))]
    if not (matrix >= 0).all():
        raise InputError("transition probabilities must be from 0 to 1; is this a matrix of rates?")
    sums = matrix.sum(axis=1)
    for state in np.flatnonzero(np.abs(sums - 1) > _ROUNDING).tolist():
        turned = "; its columns do, so transpose it" * np.allclose(
            matrix.sum(axis=0), 1, atol=_ROUNDING
        )
        raise InputError(
            f"the row of state {names[state]} sums to {sums[state]:g}, and must sum to 1{turned}"
        )
    matrix = matrix / sums[:, None]
    count, groups = connected_components(matrix > 0, connection="strong")
    sources, targets = groups[np.array(np.nonzero(matrix))]
    closed = np.setdiff1d(np.arange(count), sources[sources != targets])
    classes = [_closed_class(matrix, np.flatnonzero(groups == group)) for group in closed]
    # A closed class has as many eigenvalues of size 1 as its period.
    sizes = np.append(np.sort(np.abs(np.linalg.eigvals(matrix)))[::-1], 0.0)
    rate = float(min(sizes[sum(own.period for own in classes)], 1.0))
    return ChainBehaviour(
        names, matrix, sorted(classes, key=lambda own: own.states[0]), rate * (rate > 1e-12)
    )
