"""Many iterations of Baum-Welch in one call, where Python would be most of the work.

The kernel knows only the plain M step, of models without ties or pseudocounts. It hands back
counts, so the model that comes of them is made as in any other iteration.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import Floats
from strandwise.hmm.arithmetic import Arithmetic
from strandwise.hmm.decode.batch import SequenceBatch
from strandwise.hmm.decode.preparation.chains import picks_of
from strandwise.hmm.decode.preparation.evidence import evidence_of, is_reusable
from strandwise.hmm.decode.smoothing import ExpectedCounts, SmoothingLattice
from strandwise.hmm.decode.tiling import lone_length
from strandwise.hmm.emissions.base import TabulatedEmission
from strandwise.hmm.emissions.categorical import Categorical
from strandwise.hmm.estimation import Rules, is_zero
from strandwise.hmm.kernels.iterate import iterate
from strandwise.hmm.parameters import ModelParameters

_ITERATIONS_AT_ONCE = 128  # between which Ctrl-C is heard
_MAX_CELLS = 2**17  # positions times states
_WHOLE_PARTS = frozenset(["start", "transitions", "emissions"])


class Advance(NamedTuple):
    counts: ExpectedCounts | None  # from which the latest model comes, unless it is the first
    log_likelihoods: list[float]  # of each model before the latest, and of that if it is `final`
    final: bool


def is_plain(model: ModelParameters, batches: Sequence[SequenceBatch], rules: Rules) -> bool:
    emissions, (batch, *others) = model.emissions, batches
    return (
        not (others or model.durations or rules.followers or rules.tied_transitions)
        and len(batch) * model.n_states <= _MAX_CELLS
        and batch.labels is None
        and batch.gaps is None
        and model.end is None
        and rules.frozen.keys() <= _WHOLE_PARTS
        and all(map(is_zero, vars(rules.pseudocounts).values()))
        and is_reusable(emissions)
        and (type(emissions) is Categorical or not isinstance(emissions, TabulatedEmission))
    )


def _floors(rules: Rules, emissions: Any) -> Floats:
    if rules.tracks:
        return np.concatenate(list(map(_floors, rules.tracks, emissions.tracks)))
    floors = np.empty(emissions.n_columns)
    floors[:] = rules.min_sds
    return floors


def _advance(
    model: ModelParameters,
    batch: SequenceBatch,
    rules: Rules,
    arithmetic: Arithmetic,
    limits: tuple[int, float, float],
) -> Advance | None:
    iterations, tolerance, min_move = limits
    private, passes = model._trained(), list[Any]()  # what it prepares is written over
    evidence = evidence_of(private, batch)
    if (plan := evidence.own_estimates()) is None:
        return None
    lattice = SmoothingLattice(private, batch, 1, evidence, arithmetic, passes).settled(
        backward=True
    )
    counts, tally = lattice.count(lattice.blocks[0])
    lattice.sweep(lattice.forward, lone=True)
    size, sums = model.n_states, tally.out.reshape(-1, *(1, 1, *tally.out.shape)[-2:])
    free = np.ones(2 * size + 1)
    if rules.frozen:
        free[:] = *rules.free("emissions"), *rules.free("transitions"), "start" not in rules.frozen
    history, kept = (
        np.empty(min(iterations + 1, _ITERATIONS_AT_ONCE)),
        np.empty((2, len(counts) + sums.size)),
    )
    transitions: Any = model.transitions
    done, final = iterate(
        lattice.recorded(),
        (transitions.sources, picks_of(model, lattice.routines)),
        *(plan, (_floors(rules, model.emissions), free), counts, sums, kept, history),
        *(float(tolerance), min_move, len(history) == iterations + 1),
    )
    latest = kept[1 - done % 2]
    counts[:], sums.ravel()[:] = latest[: len(counts)], latest[len(counts) :]
    found = ExpectedCounts.of(counts, size, tally) if done else None
    return Advance(found, history[: done + final].tolist(), final) if done or final else None


def fast_forward(
    model: ModelParameters,
    batch: SequenceBatch,
    rules: Rules,
    iterations: int,
    tolerance: float,
    min_move: float = 0.0,
) -> Advance | None:
    """Up to so many iterations. None if the kernel cannot do even one, or it would be
    smaller than `min_move`: see `iterate`."""
    limits = iterations, tolerance, min_move
    found = _advance(model, batch, rules, Arithmetic.SCALED, limits)
    if found or min_move or len(batch) > lone_length(model.n_states):
        return found
    return _advance(model, batch, rules, Arithmetic.LOG_SUM, limits)  # it may have underflowed
