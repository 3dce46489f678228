"""CpG islands: calling them in a genome, and fitting a model to another species."""

from .calling import Island, IslandCalls, call_islands
from .model import IslandModel, load_model
from .training import train_model

__all__ = ["Island", "IslandCalls", "IslandModel", "call_islands", "load_model", "train_model"]
