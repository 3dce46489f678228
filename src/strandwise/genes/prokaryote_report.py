"""The report of a prokaryote's genes."""

from collections import Counter
from collections.abc import Sequence

from strandwise.data.genes import Gene
from strandwise.formats.annotation.writing import Extent
from strandwise.report.page import Page, Section
from strandwise.report.references import LOMSADZE_2018

from .prokaryote.model import ProkaryoteModel
from .prokaryote.starts import MOTIFS
from .report import gene_sections


def prokaryote_page(
    sequences: Sequence[Extent], genes: Sequence[Gene], coding: list[bytes], model: ProkaryoteModel
) -> Page:
    pairs, starts = zip(genes, coding, strict=True), model.starts
    codons = Counter(bases[:3].decode() for gene, bases in pairs if not gene.lacks_start)
    rows = [("Start codon", c, "", f"{n / codons.total():.0%}") for c, n in codons.most_common()]
    for index, proportion in enumerate(starts.proportions):
        if proportion >= 0.02:
            name, spacer = f"Seeded as {MOTIFS[index].name}", starts.placements[index].argmax()
            rows.append((name, starts.consensus(index), str(spacer), f"{proportion:.0%}"))
    caption = (
        f"The genetic code is table {model.code}. Motifs are the model's: each is learned from a "
        "textbook seed, and may have become another signal."
    )
    header = ("Signal", "Strongest word", "Bases before the start", "Proportion of genes")
    sections = gene_sections(sequences, genes)
    sections.insert(-1, Section("Starts", caption, header=header, rows=rows))
    method = (
        "Every open reading frame was scored by its codons, its length and the signals at its "
        "start. A generalized (semi-Markov) HMM, in which neighbours may overlap, chose the most "
        "probable chain of them. A gene's posterior is that of its stop codon, with any start."
    )
    return Page("Genes", sections, method, [LOMSADZE_2018])
