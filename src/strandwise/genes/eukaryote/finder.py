"""Spliced genes."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.chromosomes import Spellings
from strandwise.data.genes import Gene, Hint
from strandwise.data.sequences import SequenceRecord, in_groups, no_shared_names, not_used_up
from strandwise.parallel import ordered_map

from ..chains import joined, lattice_on, rows_of
from ..genetic_codes import STANDARD
from ..results import Predictions
from ..strands import Layout, Piece, Strand
from .exons import MARGIN, PIECE, Exons, candidate_exons
from .grammar import INITIAL, INTERGENIC, TERMINAL
from .hints import Placed, StrandHints
from .model import EukaryoteModel

_WEAKEST = -1.0  # exons that score less hold 0.03% of all the posterior, in human and in fly
# An exon is worth calling at this posterior. The model's own weight, scaled down, then decides
# between chains of the same worth, such as one gene or two.
THRESHOLD, WEIGHT = 0.25, 0.05


def _is_soft_masked(letters: bytes) -> bool:
    """A sequence with no capital base is merely written in lower case."""
    return any(base in letters for base in b"acgt") and any(base in letters for base in b"ACGT")


def _scored_exons(
    layout: Layout, hints: Placed, masked: Integers, model: EukaryoteModel, threads: int | None
) -> Exons:
    def score(job: tuple[Piece, int]) -> Exons:
        strand = Strand(layout, *job)
        exons, features = candidate_exons(strand, model.sensors, StrandHints(strand, hints, masked))
        exons = exons._replace(scores=exons.scores + model.network.scores(features))
        return rows_of(exons, np.flatnonzero(exons.scores > _WEAKEST))

    jobs = [(piece, sign) for piece in layout.pieces(PIECE, MARGIN) for sign in (1, -1)]
    return joined(ordered_map(score, jobs, threads))


def _assembled(name: str, exons: Exons, posteriors: Floats) -> Iterator[Gene]:
    """The genes of one sequence's chain."""
    firsts = {0, len(posteriors), *np.flatnonzero(exons.entries == INTERGENIC).tolist()}
    for first, stop in itertools.pairwise(sorted(firsts)):
        forward = exons.signs[first] > 0
        head, tail = (first, stop - 1) if forward else (stop - 1, first)
        yield Gene(
            name,
            "+" if forward else "-",
            tuple(
                zip(exons.starts[first:stop].tolist(), exons.ends[first:stop].tolist(), strict=True)
            ),
            phase=-int(exons.phases[head]) % 3,
            lacks_start=not exons.kinds[head] & INITIAL,
            lacks_stop=not exons.kinds[tail] & TERMINAL,
            posteriors=tuple(posteriors[first:stop].tolist()),
        )


def _genes(
    records: Sequence[SequenceRecord],
    hints: Sequence[Sequence[Hint]],
    model: EukaryoteModel,
    threads: int | None,
) -> Iterator[list[Gene]]:
    layout = Layout(records)
    masked = np.array([_is_soft_masked(record.letters) for record in records])
    exons = _scored_exons(layout, Placed.of(layout, hints), masked, model, threads)
    del layout.letters  # a copy of a chromosome, whose room the lattice needs
    links = model.sensors.lengths.links()
    posteriors = lattice_on(layout, exons[:2], exons[2:4], links).posterior(exons.scores).posteriors
    likely = np.flatnonzero(posteriors > 1e-4)
    exons, posteriors = rows_of(exons, likely), posteriors[likely]
    lattice = lattice_on(layout, exons[:2], exons[2:4], links)
    chosen = lattice.viterbi(
        posteriors - THRESHOLD + WEIGHT * exons.scores, link_scale=WEIGHT
    ).chosen
    sequences, starts, ends, *_ = lattice.candidates
    exons = exons._replace(starts=starts, ends=ends)
    parts = np.split(chosen, np.searchsorted(sequences[chosen], np.arange(1, len(records))))
    for record, own in zip(records, parts, strict=True):
        yield list(_assembled(record.name, rows_of(exons, own), posteriors[own]))


def find_eukaryote_genes(
    records: Iterable[SequenceRecord],
    model: EukaryoteModel,
    *,
    hints: Iterable[Hint] = (),
    threads: int | None = None,
) -> Predictions:
    """One transcript for each gene. Lower case among capitals marks repeats."""
    by_name: dict[str, list[Hint]] = {}
    for hint in not_used_up(hints, "hints"):
        by_name.setdefault(hint.sequence, []).append(hint)
    predictions, spellings, used = Predictions(STANDARD), Spellings(by_name), 0
    for group in map(
        list, in_groups(not_used_up(records, "records"), lambda record: len(record.letters))
    ):
        placed = [
            [
                hint
                for hint in by_name.get(spellings.find(name) or "", ())
                if hint.end <= len(letters)
            ]
            for name, letters, _ in group
        ]
        used += sum(map(len, placed))
        for record, genes in zip(group, _genes(group, placed, model, threads), strict=True):
            predictions.add(record._replace(circular=False), genes)
    names = [sequence.name for sequence in predictions.sequences]
    if by_name and not any(map(spellings.find, names)):
        raise no_shared_names("hints", by_name, names)
    if (unused := sum(map(len, by_name.values())) - used) > 0:
        predictions.notes.append(
            f"{unused:,} hint(s) are on other sequences or past the end of theirs, and "
            "were not used."
        )
    return predictions
