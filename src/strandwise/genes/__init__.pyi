from .api.eukaryote import find_eukaryote_genes, train_eukaryote_model
from .api.evaluation import evaluate
from .api.prokaryote import find_prokaryote_genes, load_prokaryote_model
from .api.splice import score_splice_sites, train_splice_model
from .eukaryote.model import EukaryoteModel, load_eukaryote_model
from .metagenome.model import MetagenomeModel
from .prokaryote.model import ProkaryoteModel
from .result.evaluation import Evaluation
from .result.predictions import Predictions
from .result.prokaryote import ProkaryotePredictions
from .result.splice import SpliceScores, SpliceTraining
from .result.training import Training
from .splice.model import SpliceModel, load_splice_model

__all__ = [
    "EukaryoteModel",
    "Evaluation",
    "MetagenomeModel",
    "Predictions",
    "ProkaryoteModel",
    "ProkaryotePredictions",
    "SpliceModel",
    "SpliceScores",
    "SpliceTraining",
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
