"""A prokaryote's genes: their codons, lengths, starts and spacing."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.formats.files.reading import PathLike

from .. import stored
from ..genetic_codes import amino_acids
from ..markov import ORDER, codon_scores, widened
from ..strands import word_table
from .frames import NO_START
from .spacing import LISTED, N_PAIRS, Spacing
from .starts import CONTEXT, MOTIFS, UPSTREAM, WIDTH, StartModel

SHIPPED = ("caulobacter", "escherichia", "halobacterium", "mycoplasma", "staphylococcus")
BACKGROUND_ORDER = 4
# A Markov chain overstates its evidence, since real genes differ from one another.
TEMPER = 0.5
_TABLES = {
    "code": stored.Table((), 1, 99),
    "coding": stored.Table((2, 3, 4 ** (ORDER + 1))),
    "background": stored.Table((4 ** (BACKGROUND_ORDER + 1),)),
    "stop_share": stored.Table((), 0, 0.5),
    "mean_codons": stored.Table((), 10, 1e6),
    "start_codons": stored.Table((NO_START,)),
    "start_context": stored.Table((len(CONTEXT), 16)),
    "motifs": stored.Table((len(MOTIFS), 4**WIDTH), -100, 50),
    "placements": stored.Table((len(MOTIFS), UPSTREAM), 0, 1),
    "gaps": stored.Table((N_PAIRS, len(LISTED))),
    "gap_excesses": stored.positive(N_PAIRS),
}


@dataclass(frozen=True, eq=False)
class Scoring:
    """All that parsing needs. Training sets out from one that knows nothing of the genome."""

    code: int
    codon_table: Integers  # log-odds by word: of typical genes, then of atypical ones
    mean_codons: float
    starts: StartModel
    spacing: Spacing


@dataclass(frozen=True, eq=False)
class ProkaryoteModel:
    """One genome's codons, starts and spacing."""

    code: int
    coding: Floats  # (typical and AT-rich genes, codon positions, words): log-probabilities
    background: Floats  # log-probabilities between genes
    stop_share: float  # of the triplets between genes
    mean_codons: float
    starts: StartModel
    spacing: Spacing
    trained_on: dict[str, Any] = field(default_factory=dict)

    def recoded(self, code: int) -> "ProkaryoteModel":
        """For another genetic code. A stop that becomes a codon is no evidence either way."""
        pairs = zip(amino_acids(self.code), amino_acids(code), strict=True)
        freed = np.resize([old == "*" != new for old, new in pairs], self.coding.shape[-1])
        coding = self.coding.copy()
        coding[:, 2, freed] = widened(self.background, len(freed))[freed]
        return replace(self, code=code, coding=coding)

    def scoring(self) -> Scoring:
        odds = map(codon_scores, self.coding - widened(self.background, self.coding.shape[-1]))
        # That a frame is open is certain, so that part of the odds counts in full.
        table = word_table(
            *(TEMPER * own - (1 - TEMPER) * np.log1p(-self.stop_share) for own in odds)
        )
        return Scoring(self.code, table, self.mean_codons, self.starts, self.spacing)

    def save(self, path: PathLike) -> None:
        values = (self.code, self.coding, self.background, self.stop_share, self.mean_codons)
        parts = (*vars(self.starts).values(), *vars(self.spacing).values())
        stored.save(
            path, "prokaryote", dict(zip(_TABLES, values + parts, strict=True)), self.trained_on
        )


def _built(tables: dict[str, Floats], trained_on: dict[str, Any]) -> ProkaryoteModel:
    code, coding, background, stop_share, mean_codons, *starts, gaps, excesses = tables.values()
    amino_acids(int(code))
    return ProkaryoteModel(
        int(code),
        coding,
        background,
        float(stop_share),
        float(mean_codons),
        StartModel(*starts),
        Spacing(gaps, excesses),
        trained_on,
    )


def load_prokaryote_model(model: PathLike) -> ProkaryoteModel:
    """A shipped model by name, or a file."""
    return stored.load(model, "prokaryote", SHIPPED, _TABLES, _built)
