"""Confidence intervals for fits to alignments."""

import numpy as np

from ..fitting.bootstrap import FitSettings, Fitted, can_resample, resampled, sandwich_of
from ..fitting.optimiser import ChainOptimum, Objective
from ..models.heterogeneity import Heterogeneous
from .design import MIN_BLOCK
from .observations import Encoding, Observations
from .selection import SAMPLE, model_of

# From simulations with uneven rates: the fraction of their variance that the model misses, and the
# error in the oldest size that its coarse classes of time and of recombination leave.
_ESCAPING, _COARSENESS = 0.06, 0.02
NOTABLE_VARIATION = 0.02


def rate_variation(model: Heterogeneous, optimum: ChainOptimum, encoding: Encoding) -> float:
    """The coefficient of variation of regional mutation rates, from the outgroup or as fitted."""
    if model.terms.regional:
        return model.regional_variation(optimum.parameters)
    mean_square = np.mean(encoding.rates.rates**2) if encoding.rates else 1.0
    paces, weights, _ = model.paces(optimum.parameters)
    return float(np.sqrt(max(mean_square * (weights @ paces**2) - 1, 0)))


def size_error(fitted: Fitted, encoding: Encoding) -> float:
    """The relative error in the oldest size that is to be expected where rates are uneven.

    Some of their variance escapes the model, and passes for that of coalescence times, which is the
    square of the size.
    """
    plain, parameters = model_of(fitted).plain, fitted.optimum.parameters
    divergence = plain.divergence(parameters[None, : len(plain.start)]).item()
    variation = rate_variation(model_of(fitted), fitted.optimum, encoding)
    ratio = variation * divergence / np.exp(parameters[plain.size_at])
    return float(np.hypot(_ESCAPING * ratio**2 / 2, _COARSENESS * (variation > NOTABLE_VARIATION)))


def with_intervals(
    fitted: Fitted, observed: Observations, sites: int, settings: FitSettings, prefix: str = ""
) -> Fitted:
    """They hold sampling error, and `size_error` with what it does to the other parameters."""
    _, bootstrap, threads = settings
    if sites < MIN_BLOCK:
        return fitted
    if not bootstrap.replicates or not can_resample(len(observed.steps), sites, MIN_BLOCK, prefix):
        return fitted
    objective = Objective(fitted.model, observed.steps, threads, fitted.held)
    sandwich = sandwich_of(objective, fitted.optimum.parameters, bootstrap.workers, SAMPLE)
    fitted = resampled(fitted, sandwich, bootstrap)
    size_at = model_of(fitted).plain.size_at
    direction = np.linalg.solve(sandwich.curvature, np.eye(len(sandwich.curvature))[size_at])
    errors = np.random.default_rng(bootstrap.seed).normal(size=len(fitted.replicates))
    errors *= min(size_error(fitted, observed.encoding), 1) / direction[size_at]
    return fitted._replace(replicates=fitted.replicates + np.outer(errors, direction))
