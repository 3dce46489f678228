"""Markov chains of substitution: distances, models on trees, and simulation."""

from strandwise.data.alignments import Alignment
from strandwise.formats.alignments.newick import read_tree
from strandwise.formats.alignments.reading import read_alignment

from .chain import ChainBehaviour, describe_chain
from .distances import Distances, distances_of
from .fitting import TreeFit, fit_tree
from .likelihood import column_log_likelihoods
from .simulation import simulate
from .substitution import tree_model

__all__ = [
    "Alignment",
    "ChainBehaviour",
    "Distances",
    "TreeFit",
    "column_log_likelihoods",
    "describe_chain",
    "distances_of",
    "fit_tree",
    "read_alignment",
    "read_tree",
    "simulate",
    "tree_model",
]
