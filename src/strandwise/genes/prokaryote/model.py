"""A prokaryote's genes: their codons, lengths, starts and spacing."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.formats.files.reading import PathLike

from .. import stored
from ..genetic_codes import amino_acids, check_code
from ..markov import ORDER, codon_scores, widened
from ..strands import word_table
from .frames import NO_START
from .spacing import SPACING_TABLES, Spacing
from .starts import CONTEXT, MOTIFS, UPSTREAM, WIDTH, StartModel

SHIPPED = ("caulobacter", "escherichia", "halobacterium", "mycoplasma", "staphylococcus")
BACKGROUND_ORDER = 4
# A Markov chain overstates its evidence, since real genes differ from one another.
TEMPER = 0.5
_TABLES = {
    "code": stored.TableSpec((), 1, 99),
    "coding": stored.TableSpec((2, 3, 4 ** (ORDER + 1))),
    "background": stored.TableSpec((4 ** (BACKGROUND_ORDER + 1),)),
    "stop_share": stored.TableSpec((), 0, 0.5),
    "mean_codons": stored.TableSpec((), 10, 1e6),
    "start_codons": stored.TableSpec((NO_START,)),
    "start_context": stored.TableSpec((len(CONTEXT), 16)),
    "motifs": stored.TableSpec((len(MOTIFS), 4**WIDTH), -100, 50),
    "placements": stored.TableSpec((len(MOTIFS), UPSTREAM), 0, 1),
    **SPACING_TABLES,
}


@dataclass(frozen=True, eq=False)
class Scoring:
    """All that parsing needs. Training sets out from one that knows nothing of the genome."""

    code: int
    codon_table: Integers  # log-odds by word: of typical genes, then of atypical ones
    mean_codons: float
    starts: StartModel
    spacing: Spacing


@dataclass(frozen=True, eq=False, repr=False)
class ProkaryoteModel(stored.GeneModel):
    """One genome's codons, starts and spacing.

    Attributes:
        code: NCBI's translation table.
        coding: Log-probabilities, as (typical and AT-rich genes, codon positions, words).
        background: Log-probabilities between genes.
        stop_share: The fraction of triplets between genes that are stop codons.
        mean_codons: The mean gene length.
        starts: Start codons, their context and upstream motifs.
        spacing: Gaps and overlaps between neighbours.
        trained_on: Facts about the training data.
    """

    code: int
    coding: Floats
    background: Floats
    stop_share: float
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
        """The tables that parsing uses."""
        odds = map(codon_scores, self.coding - widened(self.background, self.coding.shape[-1]))
        # That a frame is open is certain, so that part of the odds counts in full.
        bonus = (TEMPER - 1) * np.log1p(-self.stop_share)
        table = word_table(*(TEMPER * track + bonus for track in odds))
        return Scoring(self.code, table, self.mean_codons, self.starts, self.spacing)

    def save(self, path: PathLike) -> None:
        """Write the model file."""
        values = (self.code, self.coding, self.background, self.stop_share, self.mean_codons)
        parts = (*values, *vars(self.starts).values(), *vars(self.spacing).values())
        stored.save(path, "prokaryote", dict(zip(_TABLES, parts, strict=True)), self.trained_on)


def _built(tables: dict[str, Floats], trained_on: dict[str, Any]) -> ProkaryoteModel:
    code, coding, background, stops, codons, *starts, gaps, excesses = tables.values()
    check_code(int(code), "tables.code")
    parts = float(stops), float(codons), StartModel(*starts), Spacing(gaps, excesses)
    return ProkaryoteModel(int(code), coding, background, *parts, trained_on)


def load_genome_model(model: PathLike) -> ProkaryoteModel:
    return stored.load(model, "prokaryote", (*SHIPPED, "metagenome"), _TABLES, _built)
