"""What the prokaryote gene finder returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..prokaryote.model import ProkaryoteModel
from .predictions import Predictions

if TYPE_CHECKING:
    from strandwise.results.types import Page


@dataclass(kw_only=True)
class ProkaryotePredictions(Predictions):
    """`Predictions` of a bacterium or archaeon.

    Attributes:
        model: The model that was used, whether self-trained, shipped or given.
    """

    analysis = "genes prokaryote"
    model: ProkaryoteModel

    def _page(self) -> "Page":
        from ..prokaryote_report import prokaryote_page

        return prokaryote_page(self.sequences, self.genes, self.coding, self.model)
