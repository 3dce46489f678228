"""The hidden Markov engine: models, decoding and training. It reads no files."""

from .durations import Duration
from .emissions.base import Emission
from .emissions.bernoulli import Bernoulli
from .emissions.categorical import Categorical
from .emissions.composite import Independent, LogLikelihoods
from .emissions.counts import Binomial, NegativeBinomial, Poisson
from .emissions.distinct import Distinct
from .emissions.gamma import Gamma
from .emissions.gaussian import Gaussian, GaussianMixture
from .emissions.multivariate import MultivariateGaussian
from .estimation import Pseudocounts, estimate_probabilities
from .model import HMM, Fit
from .results import Path, PosteriorBlock, Sample, Segment, StateCount
from .special.candidates import CandidateLattice, Candidates, Link
from .transitions import StayOrRedraw, Transitions

__all__ = [
    "HMM",
    "Bernoulli",
    "Binomial",
    "CandidateLattice",
    "Candidates",
    "Categorical",
    "Distinct",
    "Duration",
    "Emission",
    "Fit",
    "Gamma",
    "Gaussian",
    "GaussianMixture",
    "Independent",
    "Link",
    "LogLikelihoods",
    "MultivariateGaussian",
    "NegativeBinomial",
    "Path",
    "Poisson",
    "PosteriorBlock",
    "Pseudocounts",
    "Sample",
    "Segment",
    "StateCount",
    "StayOrRedraw",
    "Transitions",
    "estimate_probabilities",
]
