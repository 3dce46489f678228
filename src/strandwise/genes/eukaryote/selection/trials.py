"""Trying models on a sample of a genome.

A model of another species calls fewer exons, and is less sure of them. So models are compared by
their yield on a sample: the sum of the cubed posteriors of the exons that they call.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from strandwise.arrays import Floats
from strandwise.data.genes import Gene
from strandwise.data.sequences import SequenceRecord, in_groups
from strandwise.parallel import ordered_map

from ..finder import eukaryote_genes
from ..model import GENERIC, SPECIES, EukaryoteModel, load_eukaryote_model

Called = tuple[SequenceRecord, list[Gene]]

STEP, MAX_SAMPLE = 200_000, 8_000_000  # bases
FITS = 0.8  # of the best yield
DECISIVE = 15.0  # a difference in yield that is not chance
AT_HOME = 0.8  # the least mean posterior of a model in its own species
_ENOUGH = 500.0  # a yield that tells close rivals apart
_PIECES, _MIN_PIECE, _MAX_PIECE = 40, 20_000, 200_000
# On shorter contigs, the models of compact genomes yield most in any DNA: an open frame that runs
# off both ends is a gene to them. Each length comes with the bases that are enough of such contigs.
SHORT_CONTIG = 2000
_TELLING = (5000, 4_000_000), (SHORT_CONTIG, 200_000)


def length_of(record: SequenceRecord) -> int:
    return len(record.letters)


def telling(records: Sequence[SequenceRecord]) -> list[SequenceRecord]:
    """Those long enough to compare models on, or none if they are too few."""
    total = sum(map(length_of, records))
    for least, enough in _TELLING:
        long = [record for record in records if length_of(record) >= min(least, total)]
        if sum(map(length_of, long)) >= min(enough, total / 2):
            return long
    return []


def shuffled_pieces(records: Sequence[SequenceRecord]) -> list[SequenceRecord]:
    """In an order that is random, and the same in every run."""
    size = int(np.clip(sum(map(length_of, records)) // _PIECES, _MIN_PIECE, _MAX_PIECE))
    pieces = [
        SequenceRecord(name, letters[start : start + size])
        for name, letters, _ in records
        for start in range(0, len(letters), size)
    ]
    return [pieces[index] for index in np.random.default_rng(0).permutation(len(pieces))]


def exon_posteriors(called: Iterable[Called]) -> Floats:
    return np.array([value for _, genes in called for gene in genes for value in gene.posteriors])


def trial(pieces: Iterable[SequenceRecord], model: EukaryoteModel, threads: int | None) -> Floats:
    return exon_posteriors(eukaryote_genes(pieces, model, threads))


def yield_of(posteriors: Floats) -> float:
    return float(np.sum(posteriors**3))


def is_sure(posteriors: Floats, mean: float) -> bool:
    """By a margin that matters only to an exon or two, which chance can give."""
    return bool(posteriors.sum() > mean * len(posteriors) + 0.15)


def race(
    pieces: Sequence[SequenceRecord],
    models: Mapping[str, EukaryoteModel],
    threads: int | None,
    kept: str = "",
) -> dict[str, Floats]:
    """Each model's posteriors, the best first. One far behind drops out, unless it is `kept`."""
    trials, bases = dict.fromkeys(models, np.zeros(0)), 0
    for group in in_groups(pieces, length_of, STEP):
        jobs = [(group, models[name]) for name in trials]
        more = zip(
            trials.items(), ordered_map(lambda job: trial(*job, 1), jobs, threads), strict=True
        )
        trials = {name: np.append(so_far, new) for (name, so_far), new in more}
        best, bases = max(map(yield_of, trials.values())), bases + sum(map(length_of, group))
        least = 0.7 * best - DECISIVE
        trials = {
            name: one for name, one in trials.items() if yield_of(one) > least or name == kept
        }
        if best > (_ENOUGH if len(trials) > 1 else _ENOUGH / 5) or bases >= MAX_SAMPLE:
            break
    return dict(sorted(trials.items(), key=lambda entry: -yield_of(entry[1])))


def shipped_models(
    code: int | None, names: Iterable[str] = (*SPECIES, GENERIC)
) -> dict[str, EukaryoteModel]:
    return {name: load_eukaryote_model(name).recoded(code) for name in names}
