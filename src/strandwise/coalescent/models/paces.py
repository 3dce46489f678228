"""Regional mutation rates that the engine sums over, at a small cost for any number of states."""

import numpy as np

from strandwise.hmm.special.skipping import Paces

_NODES, _WEIGHTS = np.sqrt(3) * np.array([-1, 0, 1]), np.array([1, 4, 1]) / 6  # Gauss-Hermite


def lognormal_paces(spread: float, length: float) -> Paces:
    """With a mean of 1. `spread` is the standard deviation of their logarithm."""
    rates = np.exp(spread * _NODES)
    return Paces(rates / (rates @ _WEIGHTS), _WEIGHTS, length)
