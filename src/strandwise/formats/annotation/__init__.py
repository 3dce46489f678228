"""Coding genes from GFF3, GTF, GenBank or genePred, told apart by their content, and hints."""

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


def read_annotation_of(genome: PathLike, annotation: PathLike | None) -> list[Gene]:
    """Without an annotation file, the genome's own features."""
    if annotation is None:
        with open_source(genome) as source:
            if genome == "-" or source.kind != "GenBank":
                raise source.error("it is not a GenBank file, so also give its annotation")
    return read_genes(annotation or genome)


def read_hints(path: PathLike) -> list[Hint]:
    from .gff import read_gff_hints

    with open_source(path) as source:
        return read_gff_hints(source)
