"""A model of your own, run on files and tables: what `strandwise hmm` does."""

from .api import decode, learn, posterior, sample, score, show, train
from .result import Decoding, Diagram, Draws, LearnedModel, Likelihoods, Posteriors, TrainedModel

__all__ = [
    "Decoding",
    "Diagram",
    "Draws",
    "LearnedModel",
    "Likelihoods",
    "Posteriors",
    "TrainedModel",
    "decode",
    "learn",
    "posterior",
    "sample",
    "score",
    "show",
    "train",
]
