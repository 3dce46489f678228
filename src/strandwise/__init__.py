"""Strandwise reads genomes with hidden Markov models."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from strandwise.errors import ImpossibleSequenceError, InputError
    from strandwise.formats.model_file import read_model, write_model
    from strandwise.hmm import (
        HMM,
        Bernoulli,
        Binomial,
        Categorical,
        Duration,
        Fit,
        Gaussian,
        GaussianMixture,
        Independent,
        LogLikelihoods,
        NegativeBinomial,
        Poisson,
        Pseudocounts,
        StayOrRedraw,
        Transitions,
    )

__all__ = [
    "HMM",
    "Bernoulli",
    "Binomial",
    "Categorical",
    "Duration",
    "Fit",
    "Gaussian",
    "GaussianMixture",
    "ImpossibleSequenceError",
    "Independent",
    "InputError",
    "LogLikelihoods",
    "NegativeBinomial",
    "Poisson",
    "Pseudocounts",
    "StayOrRedraw",
    "Transitions",
    "read_model",
    "write_model",
]


def __getattr__(name: str) -> Any:
    # Late imports keep NumPy out of `strandwise --help`.
    if name in __all__:
        for home in ("errors", "hmm", "formats.model_file"):
            module = importlib.import_module(f"strandwise.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'strandwise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
