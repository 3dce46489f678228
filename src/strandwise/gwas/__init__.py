"""Which GWAS hits are real: false discovery control with a hidden Markov chain."""

from strandwise.data.associations import Associations

from .association import Tests, associate
from .discovery import Discoveries, discover
from .loci import Loci, loci_of
from .sumstats import read_sumstats

__all__ = [
    "Associations",
    "Discoveries",
    "Loci",
    "Tests",
    "associate",
    "discover",
    "loci_of",
    "read_sumstats",
]
