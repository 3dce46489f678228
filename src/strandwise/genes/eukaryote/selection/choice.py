"""The choice between the shipped models and self-training."""

from collections.abc import Mapping, Sequence

import numpy as np

from strandwise.data.sequences import SequenceRecord, bases_in_words, in_groups
from strandwise.errors import InputError
from strandwise.messages import note
from strandwise.progress import status

from ..learning.self_training import SelfTraining
from ..model import GENERIC, EukaryoteModel
from .checks import other_code
from .trials import (
    AT_HOME,
    FITS,
    MAX_SAMPLE,
    SHORT_CONTIG,
    is_sure,
    length_of,
    race,
    shuffled_pieces,
    telling,
    trial,
    yield_of,
)

HEAD = 200_000_000  # leading bases that are sampled
_TRAINED, _USABLE = 0.6, 0.7  # the least mean posterior of a self-trained model, and a shipped one
_MIN_GENES = 60  # that the last round counts, of the 150 or so that it takes
_MIN_YIELD = 1.5  # one exon does not tell a species
_FIRST_ROUNDS, _PROMISING, _BETTER = 3, 0.97, 1.03  # a self-trained yield, over a shipped one


def _self_trained(
    pieces: Sequence[SequenceRecord],
    rival: EukaryoteModel | None,
    generic: EukaryoteModel,
    threads: int | None,
) -> EukaryoteModel | None:
    """If it can be trained, and does better than the rival."""
    # A model yields too well on the DNA that it was counted from, so some is held out.
    size = min(sum(map(length_of, pieces)) // 6 + 1, MAX_SAMPLE // 4)
    held_out = next(in_groups(pieces, length_of, size), ())
    theirs = trial(held_out, rival, threads) if rival else np.zeros(0)
    needed, so_far, training = yield_of(theirs), 0.0, None
    # A start from a species with few introns never finds any, so the generic one comes first.
    for start in (generic, rival):
        if start and (training is None or so_far < FITS * needed):
            attempt = SelfTraining(pieces[len(held_out) :], start, generic, threads)
            if attempt.advance(_FIRST_ROUNDS):
                reached = yield_of(trial(held_out, attempt.model, threads))
                so_far, training = (reached, attempt) if reached >= so_far else (so_far, training)
    if not training or (is_sure(theirs, AT_HOME) and so_far < _PROMISING * needed):
        return None
    if not training.advance():
        return None
    ours = trial(held_out, training.model, threads)
    better = yield_of(ours) > _BETTER * needed + needed**0.5
    enough = training.model.trained_on["genes"] >= _MIN_GENES
    return training.model if better and enough and is_sure(ours, _TRAINED) else None


def chosen_model(
    head: Sequence[SequenceRecord],
    models: Mapping[str, EukaryoteModel],
    code_is_known: bool,
    threads: int | None,
) -> EukaryoteModel:
    """The shipped model that fits best, or a self-trained one if that does better."""
    status("Choosing a model")
    if not (long := telling(head)) and head:
        raise InputError(
            f"too little of this DNA is in contigs of {SHORT_CONTIG:,} bases or more to choose or "
            "train a model: on shorter ones, a wrong model seems to fit. Name the `model` of a "
            "related species"
        )
    pieces = shuffled_pieces(long)
    trials = race(pieces, models, threads)
    least = max(FITS * max(map(yield_of, trials.values())), _MIN_YIELD)
    fitting = (
        name for name, one in trials.items() if yield_of(one) >= least and is_sure(one, _USABLE)
    )
    species = next((name for name in fitting if name != GENERIC), None)
    shipped = models[species] if species else None
    trained = _self_trained(pieces, shipped, models[GENERIC], threads)
    best = trained or shipped or models[GENERIC]
    if not code_is_known and (why := other_code(pieces, best, threads)):
        raise InputError(f"this genome does not have the standard genetic code: {why}")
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
        size = bases_in_words(sum(map(length_of, long)))
        size += " in long contigs" if len(long) < len(head) else ""
        raise InputError(
            f"no shipped model fits this DNA, and its {size} are too small to train on, which "
            "takes some 150 genes that stand out clearly. Give more of the genome, or name a "
            "`model`"
        )
    note(f"Used the shipped model {species}, which fits this genome best.")
    return models[species]
