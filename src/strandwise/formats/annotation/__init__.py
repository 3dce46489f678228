"""Coding genes from GFF3, GTF, GenBank or genePred, told apart by their content, and hints."""

from strandwise.data.evidence import hints_of
from strandwise.data.genes import Gene, Hint

from ..files.reading import PathLike, open_source
from ..sequences.genbank import read_genbank_genes


def read_genes(path: PathLike, *, may_be_empty: bool = False) -> list[Gene]:
    """One for each transcript, as annotated: a stop codon that the file leaves out is not added."""
    from .gff import read_table_genes  # slow to import

    with open_source(path) as source:
        genes = list((read_genbank_genes if source.kind == "GenBank" else read_table_genes)(source))
        if not genes and not may_be_empty:
            raise source.error("it has no CDS features")
        return genes


def read_hints(path: PathLike) -> list[Hint]:
    """The distinct hints of anything that `find_eukaryote_genes` takes as a file of `hints`."""
    from .hints.reading import read_evidence

    return hints_of(read_evidence(path))
