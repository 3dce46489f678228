"""The reports on topologies, on training and on accuracy."""

from collections.abc import Sequence

from strandwise.data.proteins import STRAND
from strandwise.report import references
from strandwise.report.page import Page, Section
from strandwise.report.palette import short

from . import charts
from .evaluation import MEASURES, MIN_OVERLAP, Accuracy
from .labels import BARREL, KINDS
from .prediction import Topology
from .proteome import Proteome

_KIND_NAMES = ("Globular", "Signal peptide only", "Helices only", "Both", "Beta barrel")
_METHOD = (
    "A hidden Markov model of loops, transmembrane helices and signal peptides, trained by "
    "conditional maximum likelihood, gave each residue's posteriors. The topology is the legal "
    "labelling that agrees best with them. Inside is the cytoplasm."
)
_WITHOUT_ESM = "Beta barrels are not modelled."
_WITH_ESM = (
    "The model has beta barrels too, whose loops are all labelled outside. Unless a protein was "
    "plainly soluble, a network corrected its emissions from the embeddings of the protein "
    "language model ESM-2 (esm2_t6_8M_UR50D)."
)
_CITATIONS = (references.KROGH_2001, references.KALL_2004)


def _protein(found: Topology) -> Section:
    facts = [f"{len(found.residues):,} residues"]
    if found.signal_length:
        facts.append(f"a signal peptide of {found.signal_length}")
    if count := found.n_helices:
        facts.append(f"{count} {'helix' if count == 1 else 'helices'}")
        facts.append(f"N-terminus {found.n_terminus}")
    elif strands := sum(label == STRAND for label, *_ in found.segments):
        facts.append(f"a beta barrel of {strands} strand(s)")
    else:
        facts.append("no helix")
    caption = f"{', '.join(facts)}. Confidence {found.confidence:.2f}."
    return Section(short(found.name, 70), caption, charts.protein(found))


def prediction_page(proteome: Proteome, by_esm: bool) -> Page:
    sections, total, plotted = [], len(proteome), len(proteome.plotted)
    if total > 1:
        rows = [
            (name, f"{proteome.kinds[kind]:,}", f"{proteome.kinds[kind] / total:.1%}")
            for name, kind in zip(_KIND_NAMES, (*KINDS, BARREL), strict=True)
            if by_esm or kind != BARREL
        ]
        caption = f"{plotted:,} are plotted, membrane proteins first." if plotted < total else ""
        header = ("Kind", "Proteins", "Proportion")
        sections.append(Section("The proteins", caption, None, header, rows))
    if proteome.helices.total() > 1:
        sections.append(Section("Membrane proteins", "", charts.helix_counts(proteome.helices)))
    sections += [_protein(proteome[index]) for index in proteome.plotted]
    citations = [*_CITATIONS, references.BERNHOFER_2022]
    if by_esm:
        citations.append(references.LIN_2023)
    method = f"{_METHOD} {_WITH_ESM if by_esm else _WITHOUT_ESM}"
    return Page("Membrane topology", sections, method, citations)


def training_page(log_likelihoods: Sequence[float]) -> Page:
    from . import plots

    caption = "The mean over recent batches of proteins."
    section = Section("Conditional training", caption, plots.plot_training(log_likelihoods))
    return Page("Topology model", [section], _METHOD, _CITATIONS)


def evaluation_page(accuracies: Sequence[Accuracy]) -> Page:
    from . import plots

    rows = [
        (MEASURES[name], f"{count:,} of {total:,}", f"{proportion:.1%}", f"{low:.1%} to {high:.1%}")
        for name, count, total, proportion, low, high in accuracies
        if total
    ]
    header = ("Measure", "Proteins", "Proportion", "95% interval")
    section = Section("Accuracy", "", plots.plot_accuracy(accuracies), header, rows)
    method = (
        "A topology is right if it has the labelled helices, each crossing the same way and "
        f"overlapping by {MIN_OVERLAP} residues. An extra helix in unresolved residues is ignored, "
        "as is a signal peptide there. Beta barrels count in their own measure alone. "
        "The intervals are Wilson's, and are too narrow if the proteins are related."
    )
    return Page("Topology accuracy", [section], method, _CITATIONS)
