"""The sampler's passes for the linkage model, on the engine's stay-or-redraw chains."""

import math
from typing import Any, NamedTuple

from strandwise.arrays import Floats, Words
from strandwise.hmm.kernels.compiler.structs import Int64s, OneD, TwoD, new_struct
from strandwise.hmm.kernels.jit import call, called, inlined, kernel
from strandwise.hmm.kernels.simd import COHORT, LANES, filled, load, pointer, store
from strandwise.hmm.kernels.special.cohort import MIN_MOVE, CohortModel, CohortSpan

from .state import PackedCalls
from .unlinked import to_lanes


class Linked(NamedTuple):
    calls: PackedCalls
    random: Words
    model: CohortModel  # its table is the chain's frequencies
    distances: OneD[Floats]  # to each marker from the one before; infinite at a chromosome's start
    pieces: OneD[Int64s]  # bounds, in markers, of runs of whole chromosomes
    unordered: TwoD[Words]  # (tiles, pieces) the lanes whose phase is unknown
    copies: int  # that have a chain each; 1 for a pair of chains
    landings: Floats  # (K, LANES), for work
    forward: int  # the routine that filters,
    backward: int  # and the one that draws paths or else smooths


@called
def _set_rate(linked: Linked, rate: float, start: int, stop: int) -> None:
    for marker in range(start, stop):
        hazard = rate * linked.distances[marker]
        linked.model.stay[marker] = math.exp(-hazard)
        linked.model.move[marker] = max(-math.expm1(-hazard), MIN_MOVE)


@inlined
def _span(linked: Linked, tile: int, copy: int, piece: int, keeps_history: bool) -> Any:
    """The fields of a `CohortSpan`."""
    start, stop = linked.pieces[piece], linked.pieces[piece + 1]
    seen, unordered = linked.calls.seen[tile, copy // 2], linked.unordered[tile, piece]
    return start, stop, keeps_history, seen, copy % 2, unordered


def score_linked(linked: Linked, ancestry: Floats, rate: float, out: Floats) -> int:
    model = linked.model
    _set_rate(linked, rate, 0, len(linked.distances))
    for tile in range(len(linked.unordered)):
        to_lanes(ancestry, model.states, tile, model.redraw)
        store(model.log_likelihoods, 0, filled(COHORT, 0.0))
        for copy in range(linked.copies):
            for piece in range(len(linked.pieces) - 1):
                span = new_struct(CohortSpan, _span(linked, tile, copy, piece, False))
                call(linked.forward, model, span)
        store(out, tile, load(COHORT, model.log_likelihoods, 0))
    return 0


def draw_linked(linked: Linked, ancestry: Floats, rate: float, counts: Int64s, out: Floats) -> int:
    model, landings, clusters = linked.model, linked.landings, linked.model.states
    _set_rate(linked, rate, 0, len(linked.distances))
    for tile in range(len(linked.unordered)):
        to_lanes(ancestry, clusters, tile, model.redraw)
        counted = linked.calls.counted[tile]
        for cluster in range(clusters):
            store(landings, cluster, filled(COHORT, 0.0))
        for copy in range(linked.copies):
            for piece in range(len(linked.pieces) - 1):
                span = new_struct(CohortSpan, _span(linked, tile, copy, piece, True))
                call(linked.forward, model, span)
                call(linked.backward, model, span, linked.random, counted, counts, landings)
        for lane in range(LANES):
            for cluster in range(clusters):
                out[(tile * LANES + lane) * clusters + cluster] = landings[cluster * LANES + lane]
    return 0


@kernel
def smooth_piece(
    linked: Any, ancestry: Floats, rate: float, tile: int, copy: int, piece: int
) -> None:
    """Leave the posteriors of one tile's origins in the history. `linked` is packed."""
    _set_rate(linked, rate, linked.pieces[piece], linked.pieces[piece + 1])
    to_lanes(pointer(ancestry, 0), linked.model.states, tile, linked.model.redraw)
    span = new_struct(CohortSpan, _span(linked, tile, copy, piece, True))
    call(linked.forward, linked.model, span)
    call(linked.backward, linked.model, span)
