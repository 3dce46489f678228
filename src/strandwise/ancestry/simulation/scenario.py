"""What is to be simulated."""

from dataclasses import dataclass, field

from strandwise.errors import InputError

from ..settings import check_range
from .landscape import Landscape

MAX_PEOPLE = 10**6
MAX_GENERATIONS = 10_000
MAX_MARKERS = 10**7


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """What to simulate: the landscape, the generations and the genome."""

    landscape: Landscape = field(default_factory=Landscape)
    founders: int = 10  # in each square
    generations: int = 10
    # Unlinked SNPs of set frequencies, and children who copy one parent's whole genotype at each.
    # The genome's settings below, but for `markers`, then play no part.
    classic: bool = False
    markers: int = 2000
    chromosomes: int = 10
    length: float = 100.0  # of each chromosome, in cM
    fst: float = 0.1  # of each region from their ancestor, at informative SNPs
    informative: float = 0.5  # the share of SNPs whose frequency differs between regions
    mutation: float = 0.0  # for each SNP and gamete

    def __post_init__(self) -> None:
        check_range("the founders in a square", self.founders, 1)
        check_range("the number of founders", self.people, 2, MAX_PEOPLE)
        check_range("the generations", self.generations, 0, MAX_GENERATIONS)
        check_range("the number of markers", self.markers, 1, MAX_MARKERS)
        check_range("the number of chromosomes", self.chromosomes, 1, 10_000)
        check_range("a chromosome's length in cM", self.length, 0.01, 2000)
        check_range("Fst", self.fst, 1e-6, 0.999)
        check_range("the informative share", self.informative, 0, 1)
        check_range("the mutation rate", self.mutation, 0, 0.5)
        if self.classic and self.landscape.regions != 2:
            raise InputError(f"the classic study has 2 regions, not {self.landscape.regions}")

    @property
    def people(self) -> int:
        return self.founders * self.landscape.squares


CLASSIC = Scenario(classic=True, markers=1000)
