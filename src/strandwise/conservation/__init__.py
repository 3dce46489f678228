"""Conserved elements in an alignment, in place of phastCons."""

from .chain import CODING_RATES, Settings
from .estimation import estimate
from .neutral import at_fourfold_sites, fit_neutral, in_regions
from .scoring import Elements, Scored, score
from .store import Store, stored

__all__ = [
    "CODING_RATES",
    "Elements",
    "Scored",
    "Settings",
    "Store",
    "at_fourfold_sites",
    "estimate",
    "fit_neutral",
    "in_regions",
    "score",
    "stored",
]
