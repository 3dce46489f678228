"""The report of a prokaryote's genes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from strandwise.data.genes import Gene
from strandwise.formats.annotation.writing import Extent
from strandwise.report.page import Page, Section
from strandwise.report.references import LOMSADZE_2018

from . import plots
from .metagenome.finder import MIN_OWN_MODEL
from .prokaryote.model import ProkaryoteModel
from .prokaryote.starts import MOTIFS
from .report import gene_sections


def mixture_page(
    sequences: Sequence[Extent],
    genes: Sequence[Gene],
    coding: Sequence[bytes],
    codes: Sequence[int],
    counts: Mapping[str, Counter[int]],
    sample: str,
) -> Page:
    kinds = "sequences", "bases", "genes"
    rows = [
        (str(code), *(f"{counts[kind][code]:,}" for kind in kinds))
        for code, _ in counts["bases"].most_common()
    ]
    caption = "A short sequence with no TGA or TAG inside a gene may not show its code."
    if sample:
        caption += f" {sample} Only the table of codes is of all."
    header = ("Translation table", *map(str.capitalize, kinds))
    section = Section("Genetic codes", caption, plots.plot_codes(coding, codes), header, rows)
    method = (
        "Every open reading frame was scored by a network, from its codons' odds at its GC "
        "content, its amino acids, its length and the signals at its start. A generalized "
        "(semi-Markov) HMM gave each stop codon its posterior, and the genes are the chain with "
        f"the most expected to be right. A sequence of {MIN_OWN_MODEL:,} bases or more trained its "
        "own model."
    )
    return Page("Genes", [section, *gene_sections(sequences, genes)], method, [LOMSADZE_2018])


def genome_page(
    sequences: Sequence[Extent],
    genes: Sequence[Gene],
    coding: Sequence[bytes],
    model: ProkaryoteModel,
    sample: str,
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
    sections[0] = replace(sections[0], caption=f"{sections[0].caption} {sample}".strip())
    sections.insert(-1, Section("Starts", caption, header=header, rows=rows))
    method = (
        "Every open reading frame was scored by its codons, its length and the signals at its "
        "start. A generalized (semi-Markov) HMM, in which neighbours may overlap, chose the most "
        "probable chain of them. A gene's posterior is that of its stop codon, with any start."
    )
    return Page("Genes", sections, method, [LOMSADZE_2018])
