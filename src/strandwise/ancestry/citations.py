"""The papers that ancestry reports cite."""

PRITCHARD = (
    "Pritchard JK, Stephens M, Donnelly P (2000). Inference of population structure using "
    "multilocus genotype data. Genetics 155:945-959."
)
FALUSH = (
    "Falush D, Stephens M, Pritchard JK (2003). Inference of population structure: extensions to "
    "linked loci and correlated allele frequencies. Genetics 164:1567-1587."
)
HUBISZ = (
    "Hubisz M, Falush D, Stephens M, Pritchard J (2009). Inferring weak population structure with "
    "the assistance of sample group information. Molecular Ecology Resources."
)
EVANNO = (
    "Evanno G, Regnaut S, Goudet J (2005). Detecting the number of clusters of individuals using "
    "the software STRUCTURE: a simulation study. Molecular Ecology 14:2611-2620."
)
MANNING = (
    "Manning, Mueller and Nelson (2025). Population inference using a hidden Markov model approach."
)
LI_STEPHENS = (
    "Li N, Stephens M (2003). Modeling linkage disequilibrium and identifying recombination "
    "hotspots using single-nucleotide polymorphism data. Genetics 165:2213-2233."
)
