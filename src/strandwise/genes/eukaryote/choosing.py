"""Which model fits a genome, with no annotation to tell.

A model of another species calls fewer exons, and is less sure of them. So models are compared by
their yield on a sample: the sum of the cubed posteriors of the exons that they call.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from strandwise.arrays import Floats
from strandwise.data.genes import Gene
from strandwise.data.sequences import SequenceRecord, bases_in_words, in_groups
from strandwise.errors import InputError
from strandwise.messages import note, warn
from strandwise.parallel import ordered_map
from strandwise.progress import status

from .finder import eukaryote_genes
from .learning.self_training import SelfTraining
from .model import GENERIC, SPECIES, EukaryoteModel, load_eukaryote_model

Called = tuple[SequenceRecord, list[Gene]]

HEAD, CHECKED_HEAD = 200_000_000, 5_000_000  # leading bases that a choice, or a check, samples
_PIECES, _MIN_PIECE, _MAX_PIECE = 40, 20_000, 200_000
_STEP, _MAX_SAMPLE = 200_000, 8_000_000  # bases
_ENOUGH, _DECISIVE = 500.0, 15.0  # a sample's yield, and a difference that is not chance
_FITS = 0.8  # of the best yield
# The least mean posterior of a self-trained model, of a shipped one, and of one that is at home.
_TRAINED, _USABLE, _AT_HOME = 0.6, 0.7, 0.8
_MIN_DENSITY = 50e-6  # exons a base, below which a model may have missed most
_FIRST_ROUNDS, _PROMISING, _BETTER = 2, 0.97, 1.03  # a self-trained yield, over a shipped one
_END = 300  # bases
# A code to try, the stops that it frees, the sense codons to weigh them against, and who has it.
_VARIANTS = (
    (6, (b"TAA", b"TAG"), (b"CAA", b"CAG"), "6 for most ciliates"),
    (10, (b"TGA",), (b"TGT", b"TGC"), "10 for Euplotes"),
)


def _length(record: SequenceRecord) -> int:
    return len(record.letters)


def shuffled_pieces(records: Sequence[SequenceRecord]) -> list[SequenceRecord]:
    """In an order that is random, and the same in every run."""
    size = int(np.clip(sum(map(_length, records)) // _PIECES, _MIN_PIECE, _MAX_PIECE))
    pieces = [
        SequenceRecord(name, letters[start : start + size])
        for name, letters, _ in records
        for start in range(0, len(letters), size)
    ]
    return [pieces[index] for index in np.random.default_rng(0).permutation(len(pieces))]


def _posteriors(called: Iterable[Called]) -> Floats:
    return np.array([value for _, genes in called for gene in genes for value in gene.posteriors])


def _trial(pieces: Iterable[SequenceRecord], model: EukaryoteModel, threads: int | None) -> Floats:
    return _posteriors(eukaryote_genes(pieces, model, threads))


def _yield(posteriors: Floats) -> float:
    return float(np.sum(posteriors**3))


def _is_sure(posteriors: Floats, mean: float) -> bool:
    """By a margin that matters only to an exon or two, which chance can give."""
    return bool(posteriors.sum() > mean * len(posteriors) + 0.15)


def _race(
    pieces: Sequence[SequenceRecord], models: Mapping[str, EukaryoteModel], threads: int | None
) -> dict[str, Floats]:
    """The posteriors of the models that last, the best first. One far behind drops out."""
    trials, bases = dict.fromkeys(models, np.zeros(0)), 0
    for group in in_groups(pieces, _length, _STEP):
        jobs = [(group, models[name]) for name in trials]
        more = zip(
            trials.items(), ordered_map(lambda job: _trial(*job, 1), jobs, threads), strict=True
        )
        trials = {name: np.append(so_far, new) for (name, so_far), new in more}
        best, bases = max(map(_yield, trials.values())), bases + sum(map(_length, group))
        trials = {name: one for name, one in trials.items() if _yield(one) > 0.7 * best - _DECISIVE}
        if best > (_ENOUGH if len(trials) > 1 else _ENOUGH / 5) or bases >= _MAX_SAMPLE:
            break
    return dict(sorted(trials.items(), key=lambda entry: -_yield(entry[1])))


def shipped_models(
    code: int | None, names: Iterable[str] = (*SPECIES, GENERIC)
) -> dict[str, EukaryoteModel]:
    return {name: load_eukaryote_model(name).recoded(code) for name in names}


def _check_stops(
    pieces: Sequence[SequenceRecord], model: EukaryoteModel, threads: int | None
) -> None:
    """Refuse a genome whose genes read through the standard code's stops."""
    sample = next(in_groups(pieces, _length, 2 * _STEP), ())
    for code, freed, rivals, owners in _VARIANTS:
        counts: Counter[bytes] = Counter()
        for record, genes in eukaryote_genes(sample, model.recoded(code), threads):
            for gene in genes:
                bases = gene.bases(record.letters)[gene.phase : -3]
                # Without its ends, which may have run on past a true stop or start.
                counts.update(bases[at : at + 3] for at in range(_END, len(bases) - _END, 3))
        read, usual = (sum(map(counts.__getitem__, codons)) for codons in (freed, rivals))
        if read > 0.45 * usual + 3 * usual**0.5 + 10:
            raise InputError(
                f"this genome's genes seem to read through {b' and '.join(freed).decode()}, so its "
                "genetic code is not the standard one. Give NCBI's table as `code`, such as "
                + owners
            )


def _self_trained(
    pieces: Sequence[SequenceRecord],
    rival: EukaryoteModel | None,
    generic: EukaryoteModel,
    threads: int | None,
) -> EukaryoteModel | None:
    """If it can be trained, and does better than the rival, from which it starts."""
    # A model yields too well on the DNA that it was counted from, so some is held out.
    size = min(sum(map(_length, pieces)) // 6 + 1, _MAX_SAMPLE // 4)
    held_out = next(in_groups(pieces, _length, size), ())
    training = SelfTraining(pieces[len(held_out) :], rival or generic, generic, threads)
    if not training.advance(_FIRST_ROUNDS):
        return None
    theirs = _trial(held_out, rival, threads) if rival else np.zeros(0)
    if _is_sure(theirs, _AT_HOME) and _yield(
        _trial(held_out, training.model, threads)
    ) < _PROMISING * _yield(theirs):
        return None
    if not training.advance():
        return None
    ours, needed = _trial(held_out, training.model, threads), _yield(theirs)
    return (
        training.model
        if _is_sure(ours, _TRAINED) and _yield(ours) > _BETTER * needed + needed**0.5
        else None
    )


def chosen_model(
    head: Sequence[SequenceRecord],
    models: Mapping[str, EukaryoteModel],
    code_is_known: bool,
    threads: int | None,
) -> EukaryoteModel:
    """The shipped model that fits best, or a self-trained one if that does better."""
    status("Choosing a model")
    pieces = shuffled_pieces(head)
    trials = _race(pieces, models, threads)
    least = _FITS * max(map(_yield, trials.values()))
    fitting = (
        name for name, one in trials.items() if _yield(one) >= least and _is_sure(one, _USABLE)
    )
    species = next((name for name in fitting if name != GENERIC), None)
    shipped = models[species] if species else None
    trained = _self_trained(pieces, shipped, models[GENERIC], threads)
    if not code_is_known:
        _check_stops(pieces, trained or shipped or models[GENERIC], threads)
    if trained:
        why = (
            f"that did better than {species}, the best shipped model"
            if species
            else "no shipped model fits it"
        )
        genes = trained.trained_on["genes"]
        note(f"Trained a model on {genes:,} genes of the genome itself, since {why}.")
        return trained
    if not species:
        size = bases_in_words(sum(map(_length, head)))
        raise InputError(
            f"no shipped model fits this DNA, and its {size} are too small to train on, which "
            "takes some 150 clear genes. Give more of the genome, or a `model` saved from it; "
            f'`model="{GENERIC}"` gives rough calls'
        )
    note(f"Used the shipped model {species}, which fits this genome best.")
    return models[species]


def fit_checked(
    called: Iterator[Called], model: EukaryoteModel, force: bool, threads: int | None
) -> Iterator[Called]:
    """The same calls, unless the first show that a shipped model does far better."""
    head = next(in_groups(called, lambda pair: _length(pair[0]), CHECKED_HEAD), ())
    posteriors, records = _posteriors(head), [record for record, _ in head]
    sparse = posteriors.sum() < _MIN_DENSITY * sum(map(_length, records))
    if sparse or not _is_sure(posteriors, _AT_HOME):
        # Between them these two call most genes of any genome.
        rivals = shipped_models(model.sensors.code, (GENERIC, "mammal"))
        trials = _race(shuffled_pieces(records), {"given": model, **rivals}, threads)
        best = max(map(_yield, trials.values()))
        if _yield(trials.get("given", np.zeros(0))) < min(_FITS * best, best - _DECISIVE):
            message = "the model does not fit this genome, where others find many more exons"
            if not force:
                raise InputError(
                    f"{message}. Leave out `model` to have one chosen or trained, "
                    "or give `force=True`"
                )
            warn(f"{message.capitalize()}.")
    return itertools.chain(head, called)
