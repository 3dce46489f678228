"""Fitting the model to labelled proteins: by likelihood, and then to tell the labels apart."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Floats
from strandwise.data.proteins import STRAND, Protein
from strandwise.data.sequences import listed
from strandwise.errors import InputError
from strandwise.hmm import HMM
from strandwise.hmm.train.rules import rules_for
from strandwise.messages import collecting, warn
from strandwise.progress import status
from strandwise.topology.architecture import blueprint
from strandwise.topology.labels import KINDS, kind_of, partial_labels
from strandwise.topology.records import labelled

from . import chimeras

MIN_MEMBRANE_PROTEINS = 10
_COUNTING_SLACK, SLACK = 2, 5  # residues that a helix's border may move, in the two stages
# Proteins of each kind without a helix, for each membrane protein in an epoch. So the model's
# readiness to call a helix does not depend on how many of them the file happens to hold.
_SOLUBLE = {"globular": 0.8, "SP": 1.5}


class Schedule(NamedTuple):
    epochs: int = 20
    dropout: float = 0.3  # of the residues, so that no call rests on a few of them
    stiffness: float = 4
    anchored: float = 0.2  # chimeras of that sort, for each membrane protein in an epoch
    cleaved: float = 0.2


class Fitted(NamedTuple):
    model: HMM
    counts: dict[str, int]  # of the proteins used, by kind
    log_likelihoods: list[float]  # of each conditional step


def _without_barrels(proteins: list[Protein]) -> list[Protein]:
    if barrels := [name for name, _, labels in proteins if STRAND in (labels or "")]:
        warn(f"Left out {len(barrels):,} beta barrel(s): {listed(barrels, 3)}.")
    return [protein for protein in proteins if STRAND not in (protein.labels or "")]


def has_a_path(model: HMM, proteins: Sequence[Protein], threads: int | None) -> Booleans:
    sequences, possible = [protein.residues for protein in proteins], np.ones(len(proteins), bool)
    for slack in (_COUNTING_SLACK, SLACK):
        labels = [partial_labels(protein.labels or "", slack) for protein in proteins]
        possible &= model.log_likelihood_each(sequences, labels=labels, threads=threads) > -np.inf
    return possible


def _with_a_path(model: HMM, proteins: Sequence[Protein], threads: int | None) -> list[Protein]:
    possible = has_a_path(model, proteins, threads)
    if misfits := [proteins[index].name for index in np.flatnonzero(~possible).tolist()]:
        warn(
            f"Left out {len(misfits):,} protein(s) whose labels no path fits, as when a signal "
            "peptide is under 12 or over 63 residues, or a helix does not cross: "
            f"{listed(misfits, 3)}."
        )
    return list(itertools.compress(proteins, possible))


def _require_enough(counts: Counter[str], reasons: Sequence[str]) -> None:
    if (membrane := counts["TM"] + counts["SP+TM"]) < MIN_MEMBRANE_PROTEINS:
        need = f"training needs {MIN_MEMBRANE_PROTEINS} proteins with a helix"
        raise InputError(" ".join([f"{need}, and {membrane} can be used.", *reasons]))
    for kind in _SOLUBLE:
        if counts[kind] < MIN_MEMBRANE_PROTEINS:
            warn(
                f"With only {counts[kind]} {kind} protein(s), the model will not tell them from "
                "membrane proteins well."
            )


def _inclusion(kinds: Sequence[str]) -> Floats:
    """Each protein's probability of being in an epoch."""
    counts = Counter(kinds)
    membrane = counts["TM"] + counts["SP+TM"]
    rates = [_SOLUBLE[kind] * membrane / counts[kind] if kind in _SOLUBLE else 1 for kind in kinds]
    return np.minimum(rates, 1.0)


def fit_model(
    proteins: Iterable[Protein],
    schedule: Schedule,
    seed: int,
    threads: int | None,
    barrels: bool = False,
) -> Fitted:
    plan, rng = blueprint(barrels), np.random.default_rng(seed)
    model = plan.model()
    with collecting() as left_out:
        given = sorted(labelled(proteins), key=lambda protein: len(protein.residues))
        given = _with_a_path(model, given if barrels else _without_barrels(given), threads)
    kinds = [kind_of(protein.labels or "") for protein in given]
    _require_enough(counts := Counter(kinds), left_out.warnings)
    # There is a new chimera for each use, on average.
    epochs, dropout, stiffness, anchored, cleaved = schedule
    uses = (counts["TM"] + counts["SP+TM"]) * epochs
    spliced = [
        *chimeras.anchored(given, int(anchored * uses), rng),
        *chimeras.cleaved(given, int(cleaved * uses), rng),
    ]
    given += itertools.compress(spliced, has_a_path(model, spliced, threads))
    inclusion = np.append(_inclusion(kinds), np.full(len(given) - len(kinds), 1 / epochs))
    coded = [model.emissions.observations(protein.residues) for protein in given]
    labels = [protein.labels or "" for protein in given]
    ties: dict[str, Any] = {
        "tied_emissions": plan.tied_emissions(),
        "tied_transitions": plan.tied_transitions,
    }
    drawn = np.flatnonzero(rng.random(len(given)) < inclusion)
    status("Baum-Welch")
    model = model.fit(
        [coded[index] for index in drawn],
        labels=[partial_labels(labels[index], _COUNTING_SLACK) for index in drawn],
        pseudocounts=0.5,
        max_iterations=5,
        threads=threads,
        **ties,
    ).model
    from strandwise.hmm.train.conditional import ConditionalTrainer  # it loads Numba

    trainer = ConditionalTrainer(
        epochs, batch_size=48, rate=0.025, stiffness=stiffness, threads=threads
    )
    partial = [partial_labels(known, SLACK) for known in labels]
    rules = rules_for(model, **ties)
    model, history = trainer.fit(model, rules, coded, partial, inclusion, seed, dropout)
    return Fitted(model, dict.fromkeys(KINDS, 0) | counts, history)
