"""A species' signal and content sensors, and its length distributions."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from strandwise.hmm import Link

from ...genetic_codes import CODONS, stop_codons
from .content import ContentModel
from .lengths import Lengths
from .proteins import ProteinModel
from .signals import SignalModel, signals_of


class ExonSearch(NamedTuple):
    """How exons are sought and called."""

    min_rough_score: float  # of a plain sum, which spares the network most pairs of sites
    min_score: float  # of an exon that enters the lattice
    threshold: float = 0.25  # the posterior at which an exon is worth calling
    cuts: bool = True  # whether exons that a sequence's edge cuts are sought
    mask_weight: float = 0.0  # of each soft-masked base, for a network that is not told of them


@dataclass(frozen=True, eq=False)
class Sensors:
    """The parts that are fitted one by one, and that the networks then weigh."""

    signals: Mapping[str, SignalModel]
    content: ContentModel
    lengths: Lengths
    proteins: ProteinModel
    code: int  # NCBI's translation table
    fixed_search: ExonSearch | None = None

    @functools.cached_property
    def search(self) -> ExonSearch:
        """An exon must pay for one more intron, so where introns cost more, fewer are kept."""
        cost = -self.lengths.short_introns.max()
        limits = np.clip([cost - 9.5, cost - 4.5], [-6, -0.5], [-3, 1]).tolist()
        return self.fixed_search or ExonSearch(*limits)

    def recoded(self, code: int) -> "Sensors":
        """For another genetic code. A stop that becomes a sense codon scores nothing."""
        freed = [
            CODONS.index(stop) for stop in stop_codons(self.code) if stop not in stop_codons(code)
        ]
        coding, codons = self.content.coding.copy(), self.content.codons.copy()
        coding.reshape(len(coding), 3, -1, 64)[:, 2, :, freed] = codons[2, freed] = 0
        stop = replace(self.signals["stop"], signal=signals_of(code)["stop"])
        content = replace(self.content, coding=coding, codons=codons)
        return replace(self, signals={**self.signals, "stop": stop}, content=content, code=code)

    @functools.cached_property
    def links(self) -> list[Link]:
        return self.lengths.links(stop_codons(self.code), self.search.cuts)
