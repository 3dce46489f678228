"""Membrane helices, their orientation, and signal peptides."""

from strandwise.data.proteins import Protein

from .evaluation import Evaluation, evaluate
from .model import load_model
from .prediction import Skipped, Topology, predict
from .training import Training, train

__all__ = [
    "Evaluation",
    "Protein",
    "Skipped",
    "Topology",
    "Training",
    "evaluate",
    "load_model",
    "predict",
    "train",
]
