"""Gene finding: bacteria and archaea, splice sites, and spliced genes."""

from .eukaryote.finder import find_eukaryote_genes
from .eukaryote.model import EukaryoteModel, load_eukaryote_model
from .eukaryote.training import Training, train_eukaryote_model
from .evaluation import Evaluation, evaluate
from .prokaryote.finder import find_prokaryote_genes
from .prokaryote.model import ProkaryoteModel, load_prokaryote_model
from .results import Predictions
from .splice import SpliceModel, load_splice_model
from .splice_scoring import score_splice_sites
from .splice_training import train_splice_model

__all__ = [
    "EukaryoteModel",
    "Evaluation",
    "Predictions",
    "ProkaryoteModel",
    "SpliceModel",
    "Training",
    "evaluate",
    "find_eukaryote_genes",
    "find_prokaryote_genes",
    "load_eukaryote_model",
    "load_prokaryote_model",
    "load_splice_model",
    "score_splice_sites",
    "train_eukaryote_model",
    "train_splice_model",
]
