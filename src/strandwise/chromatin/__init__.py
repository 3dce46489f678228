"""Chromatin states from histone marks, in place of ChromHMM."""

from strandwise.formats.tracks.binarized import list_binarized, read_bins

from .binarize import Binarizer
from .enrichment import Enrichment
from .learning import TrainingData, comparison, learn
from .model import ChromatinModel, load_model
from .segmentation import Segments, bin_states, segments_of

__all__ = [
    "Binarizer",
    "ChromatinModel",
    "Enrichment",
    "Segments",
    "TrainingData",
    "bin_states",
    "comparison",
    "learn",
    "list_binarized",
    "load_model",
    "read_bins",
    "segments_of",
]
