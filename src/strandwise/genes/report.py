"""The reports of gene prediction, training and evaluation."""

from collections import Counter
from collections.abc import Mapping, Sequence

from strandwise.data.genes import Gene
from strandwise.formats.annotation.writing import Extent
from strandwise.report.page import MAX_ROWS, Page, Section
from strandwise.report.references import BURGE_1997, BURSET_1996, LOMSADZE_2005, ZHANG_1993

from . import plots
from .evaluation import Accuracy
from .splice.model import SENSITIVITY, SpliceModel
from .splice.training import HeldOut
from .structures import LeftOut

_MAX_LEFT_OUT = 1000


def gene_sections(sequences: Sequence[Extent], genes: Sequence[Gene]) -> list[Section]:
    counts = Counter(gene.sequence for gene in genes)
    longest = sorted(sequences, key=lambda sequence: -sequence.length)[:MAX_ROWS]
    rows = [
        (f"{name} (circular)" if circular else name, f"{length:,}", f"{counts[name]:,}")
        for name, length, circular in longest
    ]
    caption = f"The {len(longest)} longest." if len(longest) < len(sequences) else ""
    table = Section("Sequences", caption, header=("Name", "Bases", "Genes"), rows=rows)
    if not genes:
        return [table]
    shown = sum(map(len, plots.gene_tracks(genes)))
    caption = f"The first {shown} genes. " if shown < len(genes) else ""
    caption += "Boxes are coding exons; paler ones have lower posteriors."
    sections = [Section("Genes", caption, plots.plot_genes(sequences, genes))]
    if counts[longest[0].name] > shown:
        caption = "The forward strand is above, and the reverse below."
        sections.append(Section("Gene density", caption, plots.plot_density(sequences, genes)))
    return [*sections, Section("Lengths and posteriors", "", plots.plot_lengths(genes)), table]


def eukaryote_page(sequences: Sequence[Extent], genes: Sequence[Gene], self_trained: bool) -> Page:
    method = (
        "Candidate exons were scored by their signals, their codons and their surroundings, with "
        "weights fitted as a conditional random field. A generalized (semi-Markov) HMM picked the "
        "likely exons, introns and intergenic stretches, which were scored again in the context of "
        "their genes to give each exon's posterior. The genes are the legal chain with the most "
        "exons expected to be right."
    )
    references = [BURGE_1997]
    if self_trained:
        method += " The signals, codons and lengths were learned by self-training on a genome."
        references.append(LOMSADZE_2005)
    return Page("Genes", gene_sections(sequences, genes), method, references)


def training_page(genes: Sequence[Gene], left_out: Sequence[LeftOut]) -> Page:
    sections = [Section("Training genes", "", plots.plot_lengths(genes))]
    shown = left_out[:_MAX_LEFT_OUT]
    if rows := [(g.name, f"{g.sequence}:{g.start + 1}-{g.end}", why) for g, why in shown]:
        caption = f"The first {len(rows):,}." if len(rows) < len(left_out) else ""
        sections.append(Section("Left out", caption, None, ("Transcript", "Place", "Why"), rows))
    method = (
        "Signals were fitted by logistic regression, and Markov chains and lengths by counting. "
        "Their weights were fitted as a conditional random field, on scores from held-out regions."
    )
    return Page("Gene model", sections, method, [BURGE_1997])


def evaluation_page(levels: Mapping[str, Accuracy]) -> Page:
    rows = [
        (
            name.capitalize(),
            f"{level.sensitivity:.3f}",
            f"{level.found:,} of {level.annotated:,}",
            f"{level.precision:.3f}",
            f"{level.right:,} of {level.predicted:,}",
        )
        for name, level in levels.items()
    ]
    header = ("Level", "Sensitivity", "Found", "Precision", "Right")
    section = Section("Accuracy", "", plots.plot_accuracy(levels), header, rows)
    method = (
        "An exon is right if both ends are, and a gene if all its exons are. A stop is right if "
        "the strand and 3' end are. Bases and exons are sought in each gene's longest isoform, "
        "and a prediction is right if any isoform has it."
    )
    return Page("Gene accuracy", [section], method, [BURSET_1996])


def splice_page(model: SpliceModel, held_out: Sequence[HeldOut]) -> Page:
    caption = "The exon is left of the dotted line for donors, and right of it for acceptors."
    sections = [Section("Sequence logos", caption, plots.plot_logos(model))]
    if held_out:
        caption = f"Legends give the held-out decoys passing at {SENSITIVITY:.0%} sensitivity."
        sections.append(Section("Accuracy", caption, plots.plot_roc(held_out)))
    method = (
        "Each position's base is scored, given those just before it, by its log-odds in real sites "
        "against decoys: the other GT or AG on a gene's strand."
    )
    return Page("Splice sites", sections, method, [ZHANG_1993])
