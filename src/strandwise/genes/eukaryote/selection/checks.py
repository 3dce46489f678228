"""Refusing a genetic code, or a named model, that does not fit a genome."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from strandwise.arrays import Floats
from strandwise.data.genes import Gene
from strandwise.data.sequences import SequenceRecord, in_groups
from strandwise.errors import InputError
from strandwise.messages import warn

from ...genetic_codes import STANDARD
from ..finder import eukaryote_genes
from ..model import GENERIC, EukaryoteModel
from .trials import (
    AT_HOME,
    DECISIVE,
    FITS,
    SHORT_CONTIG,
    STEP,
    Called,
    exon_posteriors,
    is_sure,
    length_of,
    race,
    shipped_models,
    shuffled_pieces,
    telling,
    yield_of,
)

_CHECKED = 5_000_000  # leading bases whose calls are checked
_MIN_DENSITY, _BARREN = 50e-6, 10e-6  # exons a base: most may be missed, and nearly all
_MIN_MEAN, _MANY = 0.68, 200  # a mean posterior that is too low, over so many exons
_CERTAIN, _CREDIBLE = 0.9, 0.65  # an exon's posterior, and a rival's mean
_SPLICED = 1.5  # exons a gene
_CHANCE = 0.43  # a mean posterior above that of what is called in random DNA
_LONG = 250_000  # bases that nearly always hold a gene
_MANY_SHORT = 0.1  # of the genes
_END = 300  # bases of a gene's ends
# A code to try, the stops that it frees, the sense codons to weigh them against, and who has it.
_VARIANTS = (
    (6, (b"TAA", b"TAG"), (b"CAA", b"CAG"), "6 for most ciliates"),
    (10, (b"TGA",), (b"TGT", b"TGC"), "10 for Euplotes"),
)


def other_code(pieces: Sequence[SequenceRecord], model: EukaryoteModel, threads: int | None) -> str:
    """What to say of a genome whose genes read through the standard code's stops."""
    sample = next(in_groups(pieces, length_of, 2 * STEP), ())
    for code, freed, rivals, owners in _VARIANTS:
        counts: Counter[bytes] = Counter()
        called = list(eukaryote_genes(sample, model.recoded(code), threads))
        for record, genes in called:
            for gene in genes:
                bases = gene.bases(record.letters)[gene.phase : -3]
                # Without its ends, which may have run on past a true stop or start.
                counts.update(bases[at : at + 3] for at in range(_END, len(bases) - _END, 3))
        read, usual = (sum(map(counts.__getitem__, codons)) for codons in (freed, rivals))
        if read > 0.45 * usual + 3 * usual**0.5 + 10 and is_sure(exon_posteriors(called), _CHANCE):
            return (
                f"its genes seem to read through {b' and '.join(freed).decode()}. Give NCBI's "
                f"translation table as `code`, such as {owners}"
            )
    return ""


def _outdoes(rival: Floats, given: Floats) -> bool:
    """Many doubtful exons, as `generic` calls in satellites and transposons, do not count."""
    theirs, ours = (int((one > _CERTAIN).sum()) for one in (rival, given))
    if ours < min(0.6 * theirs, theirs - DECISIVE):
        return True
    best = yield_of(rival)
    return is_sure(rival, _CREDIBLE) and yield_of(given) < min(FITS * best, best - DECISIVE)


def _misfit(head: Sequence[Called], model: EukaryoteModel, threads: int | None) -> str:
    posteriors, records = exon_posteriors(head), [record for record, _ in head]
    density = posteriors.sum() / max(sum(map(length_of, records)), 1)
    # A model that calls only long reading frames is sure of those in any genome.
    spliced = len(posteriors) > _SPLICED * sum(len(genes) for _, genes in head)
    if spliced and density >= _MIN_DENSITY and is_sure(posteriors, AT_HOME):
        return ""
    # Between them these two call most genes of most genomes.
    rivals = shipped_models(model.sensors.code, (GENERIC, "mammal"))
    pieces = shuffled_pieces(records)
    trials = race(pieces, {"given": model, **rivals}, threads, kept="given")
    given = trials["given"]
    if any(_outdoes(rival, given) for rival in trials.values()):
        return "others find many more exons"
    if (
        density < _BARREN
        and model.sensors.code == STANDARD
        and (why := other_code(pieces, rivals[GENERIC], threads))
    ):
        return why
    # Only a model that was fitted to one species' annotation is known to be sure of it.
    supervised = model.rescoring and "exons" in model.trained_on
    if supervised and len(posteriors) >= _MANY and not is_sure(posteriors, _MIN_MEAN):
        return f"its exons have a mean posterior of only {posteriors.mean():.2f}"
    return ""


def fit_checked(
    called: Iterator[Called], model: EukaryoteModel, force: bool, threads: int | None
) -> Iterator[Called]:
    """The same calls, unless the first of them show that the model does not fit."""
    head = next(in_groups(called, lambda pair: length_of(pair[0]), _CHECKED), ())
    long = {record.name for record in telling([record for record, _ in head])}
    if head and not long:
        warn("The contigs are too short to show whether the model fits this genome.")
    elif why := _misfit([pair for pair in head if pair[0].name in long], model, threads):
        if not force:
            raise InputError(
                f"the model does not fit this genome: {why}. Leave out `model` to have one chosen "
                "or trained, or give `force=True`"
            )
        warn(f"The model does not fit this genome: {why}.")
    return itertools.chain(head, called)


def warn_of_odd_calls(genes: Sequence[Gene], lengths: Mapping[str, int]) -> None:
    """`lengths` are of the sequences."""
    bases, short = sum(lengths.values()), sum(lengths[g.sequence] < SHORT_CONTIG for g in genes)
    if short > _MANY_SHORT * max(len(genes), _MANY):
        warn(
            f"{short:,} of the {len(genes):,} genes are on contigs of under {SHORT_CONTIG:,} "
            "bases, where more calls are false: a third or more, in a genome like a mammal's."
        )
    if bases >= _LONG and len(genes) < bases / _LONG / 2:
        warn("Next to no genes were found. Unless this is a gene desert, the model does not fit.")
    spliced, coding = sum(len(gene.exons) > 1 for gene in genes), sum(gene.length for gene in genes)
    if len(genes) >= _MANY and spliced < 0.02 * len(genes) and coding > 0.78 * bases:
        warn(
            "The genes are packed closely and have no introns. If this is a bacterium or an "
            "archaeon, use `genes.find_prokaryote_genes`."
        )
