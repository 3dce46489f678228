"""The pooled local index of significance (Wei, Sun, Wang and Hakonarson 2009).

The start and the stopping rule are those of the authors' R package, so that results agree with it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri_exp

from strandwise.arrays import Floats
from strandwise.data.associations import log10_p_of
from strandwise.hmm import HMM, GaussianMixture
from strandwise.hmm.two_states import Components, Expectation, TwoStates

MAX_COMPONENTS = 10
CHOICES = (1, 2, 3)  # of components, for BIC
MOST_ITERATIONS = 1000
# A component that closes in on one value, such as an outlier, would have infinite likelihood.
SMALLEST_SD = 1e-3
_TOLERANCE = 1e-4
_NULL_Z = 2.0


@dataclass(frozen=True, eq=False)
class ChainFit:
    """One chromosome's. The LIS and the log-likelihood are exactly those of these parameters."""

    start: Floats
    transitions: Floats
    signal: Components
    lis: Floats
    log_likelihood: float
    iterations: int
    converged: bool

    @property
    def bic(self) -> float:
        """Schwarz's criterion; lower is better."""
        parameters = 3 * len(self.signal.means) + 2
        return parameters * math.log(len(self.lis)) - 2 * self.log_likelihood

    @property
    def model(self) -> HMM:
        _, weights, means, sds = self.signal
        null = np.eye(len(means))[0], np.zeros_like(means), np.ones_like(means)
        emissions = GaussianMixture(*map(np.stack, zip(null, (weights, means, sds), strict=True)))
        return HMM(self.start, self.transitions, emissions, states=["null", "signal"])


def _first_guess(count: int) -> tuple[Floats, Components]:
    transitions, means = [[0.95, 0.05], [0.5, 0.5]], 1.5 * np.arange(count) - 1
    if count == 1:
        transitions, means = [[0.8, 0.2], [0.4, 0.6]], np.array([4.0])
    states, weights = np.append(0, np.ones(count, int)), np.append(1, np.full(count, 1 / count))
    # The null starts at N(2, 1), and is N(0, 1) from the first update on.
    return np.array(transitions), Components(
        states, weights, np.append(2, means), np.ones(count + 1)
    )


def _updated(
    counts: Expectation, transitions: Floats, old: Components
) -> tuple[Floats, Components]:
    """What nothing is known of keeps its value: a faint copy of it is added to the counts."""
    flows = counts.transitions + 1e-200 * transitions
    weights = counts.weights + 1e-200 * old.weights + 1e-300
    shifts = counts.deviations / weights
    variances = (counts.squares + 1e-300 * old.sds**2) / weights - shifts**2
    means, sds = old.means + shifts, np.sqrt(np.maximum(variances, SMALLEST_SD**2))
    weights /= weights[1:].sum()
    weights[0], means[0], sds[0] = 1.0, 0.0, 1.0
    return flows / flows.sum(axis=1, keepdims=True), Components(old.states, weights, means, sds)


def fit_chain(
    z: Floats,
    components: int,
    *,
    max_iterations: int = MOST_ITERATIONS,
    on_iteration: Callable[[], None] = lambda: None,
) -> ChainFit:
    """EM for null N(0, 1) and a signal state that is a mixture of normals."""
    chain, start = TwoStates(z, components + 1), np.full(2, 0.5)
    transitions, parts = _first_guess(components)
    iterations = 0
    while True:
        on_iteration()
        counts, iterations = chain.expect(start, transitions, parts), iterations + 1
        new_transitions, new = _updated(counts, transitions, parts)
        moves = np.concatenate(
            ((new_transitions - transitions).ravel(), new.means - parts.means, new.sds - parts.sds)
        )
        converged = bool(np.abs(moves).max() <= _TOLERANCE)
        if converged or iterations >= max(max_iterations, 2):
            break
        start, transitions, parts = counts.posteriors[:, 0].copy(), new_transitions, new
    signal = Components._make(column[1:] for column in parts)
    lis = np.minimum(counts.posteriors[0], 1.0)
    return ChainFit(start, transitions, signal, lis, counts.log_likelihood, iterations, converged)


def best_chain(z: Floats, components: int | None, check: Callable[[], None]) -> ChainFit:
    counts = CHOICES if components is None else (components,)
    return min(
        (fit_chain(z, count, on_iteration=check) for count in counts), key=lambda fit: fit.bic
    )


def one_sided(z: Floats) -> Floats:
    """For z without signs: the normal quantile of 1 - p, which is N(0, 1) for null SNPs."""
    # A p-value of 1 is a rounded one, and would be an outlier at minus infinity.
    return np.asarray(-ndtri_exp(np.minimum(log10_p_of(z) * math.log(10), -1e-4)))


def null_correlation(z: Floats) -> float:
    """Of the sizes of neighbouring z that both look null; 0 if it is within chance.

    Sizes, because signs depend on which allele was tested.
    """
    sizes = np.abs(z)
    both = (sizes[1:] < _NULL_Z) & (sizes[:-1] < _NULL_Z)
    if (pairs := int(both.sum())) < 10:
        return 0.0
    left, right = (side[both] - side[both].mean() for side in (sizes[:-1], sizes[1:]))
    spread = math.sqrt(np.square(left).sum() * np.square(right).sum())
    correlation = float((left * right).sum() / spread) if spread else 1.0
    return correlation if correlation > max(0.02, 3.5 / math.sqrt(pairs)) else 0.0
