"""What the public calls return."""

from .models import Diagram, LearnedModel, Likelihoods, TrainedModel
from .paths import Decoding, Draws
from .posteriors import Posteriors

__all__ = [
    "Decoding",
    "Diagram",
    "Draws",
    "LearnedModel",
    "Likelihoods",
    "Posteriors",
    "TrainedModel",
]
