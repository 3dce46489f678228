"""Reversible models of DNA substitution, in the order A, C, G, T."""

from typing import Any

import numpy as np

from strandwise.arrays import Floats
from strandwise.data.trees import Tree, TreeModel
from strandwise.errors import InputError

PAIRS = ("AC", "AG", "AT", "CG", "CT", "GT")
# Which free rate each pair has; 0 is the one that the others are relative to.
FAMILIES = {"jc69": (0, 0, 0, 0, 0, 0), "hky": (0, 1, 0, 0, 1, 0), "gtr": (1, 2, 3, 4, 5, 0)}
_UPPER = np.triu_indices(4, 1)


def jc69_difference(distances: Any) -> Floats:
    """The chance that a site differs after so many substitutions (Jukes and Cantor 1969)."""
    return np.asarray(-0.75 * np.expm1(-4 / 3 * distances))


def jc69_distance(differences: Any) -> Floats:
    return np.asarray(-0.75 * np.log1p(-4 / 3 * differences))


def rate_matrix(frequencies: Floats, exchanges: Any) -> Floats:
    """With a mean of one substitution in a unit of time. `exchanges` are in the order of PAIRS."""
    rates = np.zeros((4, 4))
    rates[_UPPER] = exchanges
    rates = (rates + rates.T) * frequencies
    leaving = rates.sum(axis=1)
    return np.asarray((rates - np.diag(leaving)) / (frequencies @ leaving))


def exchanges_of(model: TreeModel) -> Floats:
    """Relative to that of G and T."""
    exchanges = (model.rates / model.frequencies)[_UPPER]
    return np.asarray(exchanges / exchanges[-1])


def transition_matrices(frequencies: Floats, rates: Floats, lengths: Floats) -> Floats:
    """(branches, from, to)."""
    root = np.sqrt(frequencies)
    symmetric = root[:, None] * rates / root
    values, vectors = np.linalg.eigh((symmetric + symmetric.T) / 2)
    # The identity is kept apart, so that a short branch's chance of change keeps its digits.
    changes = (vectors * np.expm1(np.minimum(values, 0) * lengths[:, None, None])) @ vectors.T
    return np.asarray(np.maximum(np.eye(4) + changes * root / root[:, None], 0))


def tree_model(
    tree: Tree, *, kappa: float | None = None, exchanges: Any = None, frequencies: Any = None
) -> TreeModel:
    """JC69; HKY with `kappa` or `frequencies`; GTR with `exchanges`, in the order of PAIRS."""
    if kappa is not None and exchanges is not None:
        raise InputError("give kappa (HKY) or the six rates (GTR), not both")
    family = (
        "gtr"
        if exchanges is not None
        else "jc69"
        if kappa is None and frequencies is None
        else "hky"
    )
    if exchanges is None:
        exchanges = np.where(FAMILIES["hky"], 1.0 if kappa is None else kappa, 1.0)
    shares = np.full(4, 0.25) if frequencies is None else np.asarray(frequencies, np.float64)
    if shares.shape != (4,) or not (shares > 0).all() or not abs(shares.sum() - 1) < 0.02:
        raise InputError(
            "the frequencies of A, C, G and T must be four numbers above 0 that sum to 1"
        )
    exchanges = np.asarray(exchanges, np.float64)
    if exchanges.shape != (6,) or not ((exchanges > 0) & (exchanges < 1e9)).all():
        raise InputError(f"kappa, or the rates of {', '.join(PAIRS)}, must be above 0")
    shares = shares / shares.sum()
    return TreeModel(tree, family, shares, rate_matrix(shares, exchanges))
