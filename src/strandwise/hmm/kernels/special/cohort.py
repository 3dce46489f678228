"""Forward-backward for stay-or-redraw chains of 32 samples side by side.

A sample has one chain, or two independent ones whose state is their ordered pair. Work is linear
in the states. Each sample has redraw probabilities of its own; the positions are shared.

Emissions come from a table by the sample's symbols, of which it has two a position: one chain
emits one of them, and a pair emits both. Or a pair's emissions are given. Its states may then come
in groups, within which each chain also redraws, and its chains may swap by phase switch errors.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Singles, Words
from strandwise.hmm.kernels.compiler.constants import Constant
from strandwise.hmm.kernels.compiler.structs import Int64s, Packed
from strandwise.hmm.kernels.jit import call, inlined, kernel
from strandwise.hmm.kernels.simd import (
    COHORT,
    LANES,
    REGISTER,
    Pointer,
    Shape,
    Vector,
    binary_scale,
    doubles,
    filled,
    load,
    logarithm,
    pointer,
    store,
    where,
)

# With these minima no weight underflows, so there is no need of logarithms.
MIN_MOVE = 1e-30  # also the least of given emissions, and of their chains' redraw probabilities
MIN_REDRAW = 1e-20  # or exactly 0
MIN_EMISSION = 1e-9

# The areas of `work`, each a vector for every state of one chain. The last is four or more.
FIRST, SECOND, _COLUMNS, _EXPONENTS, SPARE = range(5)
# The lanes that take a step together. Thirty-two doubles would fill half of AVX2's registers.
PART = COHORT if REGISTER == 8 else Shape(8)
_NONE = np.empty(0)


@dataclass(frozen=True)
class CohortKind(Constant):
    """What a recursion is compiled for."""

    paired: bool
    given: bool = False  # emissions
    states: int = 0  # of one chain, to unroll the loops over them; 0 for any number


class CohortModel(NamedTuple):
    states: int  # of one chain
    redraw: Floats  # (states, LANES): where a redraw lands
    stay: Floats  # the probability of no redraw on the way to each position; 0 at a span's start
    move: Floats  # 1 - stay
    history: Floats  # (positions of a span, all states, LANES)
    log_likelihoods: Floats  # (LANES,)
    work: Floats  # (work_vectors, LANES)
    # For symbols:
    offsets: Int64s = np.empty(
        0, np.int64
    )  # position t has those from offsets[t] to offsets[t + 1]
    table: Floats = _NONE  # (symbols, states)
    # For given emissions:
    emissions: Singles = np.empty(0, np.float32)  # (positions, states, states, LANES)
    switch: Floats = _NONE  # the probability of a swap on the way to each position
    group: int = 1  # consecutive states
    inner_redraw: Floats = _NONE  # (group, LANES)
    inner_move: Floats = _NONE


class CohortSpan(NamedTuple):
    """Thirty-two samples over the positions from `start` to `stop`."""

    start: int
    stop: int
    keeps_history: bool  # or else only the last position's weights
    seen: Words = np.empty(0, np.uint32)  # (symbols, 2) the lanes with each first, and second
    side: int = 0  # which of the two symbols a lone chain emits
    unordered: int = 0  # the lanes in which either chain may have emitted the first symbol


class CohortChains(NamedTuple):
    """A kind as plain values, so that Numba types each function once. Inlining makes them fixed."""

    model: CohortModel
    span: CohortSpan
    states: int
    width: int  # the states of the second chain; 1 if there is none
    paired: bool
    given: bool


def work_vectors(states: int) -> int:
    return (SPARE + max(states, 4)) * states


@inlined
def chains_of(kind: CohortKind, model: CohortModel, span: CohortSpan) -> CohortChains:
    states = kind.states or model.states
    return CohortChains(model, span, states, states if kind.paired else 1, kind.paired, kind.given)


@inlined
def area(chains: CohortChains, index: int, lane: int) -> Pointer:
    return pointer(chains.model.work, index * chains.states * LANES + lane)


@inlined
def history_at(chains: CohortChains, position: int, lane: int) -> Pointer:
    earlier = (position - chains.span.start) * chains.span.keeps_history
    return pointer(chains.model.history, earlier * chains.states * chains.width * LANES + lane)


@inlined
def _get(source: Pointer, index: int) -> Vector:
    return load(PART, pointer(source, index * LANES), 0)


@inlined
def _put(target: Pointer, index: int, values: Vector) -> None:
    store(pointer(target, index * LANES), 0, values)


@inlined
def _emit_symbol(chains: CohortChains, position: int, lane: int, side: int, out: Pointer) -> None:
    """Multiply one chain's weights by the probability of a symbol, which is 1 if it is missing."""
    states, table, seen = chains.states, chains.model.table, pointer(chains.span.seen, side)
    symbol, last = chains.model.offsets[position], chains.model.offsets[position + 1] - 1
    while symbol <= last:  # two at a time, as most positions have
        other = symbol + (symbol < last)
        has_symbol, has_other = seen[2 * symbol] >> lane, seen[2 * other] >> lane
        for state in range(states):
            emitted = where(has_other, table[other * states + state], filled(PART, 1.0))
            emitted = where(has_symbol, table[symbol * states + state], emitted)
            _put(out, state, _get(out, state) * emitted)
        symbol += 2


@inlined
def tabulate_symbols(chains: CohortChains, position: int, lane: int) -> None:
    """Leave each state's probability of the two symbols in the areas FIRST and SECOND."""
    for side in range(2):
        emitted = area(chains, FIRST + side, lane)
        for state in range(chains.states):
            _put(emitted, state, filled(PART, 1.0))
        _emit_symbol(chains, position, lane, side, emitted)


@inlined
def _emit(chains: CohortChains, position: int, lane: int, weights: Pointer) -> None:
    states = chains.states
    if chains.given:
        emitted = pointer(chains.model.emissions, position * states * states * LANES + lane)
        for state in range(states * states):
            _put(weights, state, _get(weights, state) * doubles(_get(emitted, state)))
    elif chains.paired:
        tabulate_symbols(chains, position, lane)
        first, second = area(chains, FIRST, lane), area(chains, SECOND, lane)
        swapped = where(chains.span.unordered >> lane, filled(PART, 0.5), 0.0)
        for i in range(states):
            straight, crossed = _get(first, i) * (1.0 - swapped), _get(second, i) * swapped
            for j in range(states):
                both = straight * _get(second, j) + crossed * _get(first, j)
                _put(weights, i * states + j, _get(weights, i * states + j) * both)
    else:
        _emit_symbol(chains, position, lane, chains.span.side, weights)


class _Redraw(NamedTuple):
    """Forward, a redraw sums the weights and deals them out by `landing`; backward, the reverse."""

    states: int
    landing: Pointer
    stay: float
    move: float
    backward: bool


@inlined
def _summed(redraw: _Redraw, weights: Pointer, stride: int) -> Vector:
    total = _get(weights, 0) * _get(redraw.landing, 0) if redraw.backward else _get(weights, 0)
    for state in range(1, redraw.states):
        weight = _get(weights, state * stride)
        total += weight * _get(redraw.landing, state) if redraw.backward else weight
    return total


@inlined
def _dealt(redraw: _Redraw, state: int) -> Vector:
    return filled(PART, 1.0) if redraw.backward else _get(redraw.landing, state)


@inlined
def _redraw_one(redraw: _Redraw, old: Pointer, new: Pointer) -> Vector:
    """Also scales the weights by a power of two, which rounds nothing. Returns the exponent."""
    total = _summed(redraw, old, 1)
    scale, exponent = binary_scale(total)
    kept, moved = scale * redraw.stay, total * redraw.move * scale
    for state in range(redraw.states):
        _put(new, state, _get(old, state) * kept + _dealt(redraw, state) * moved)
    return exponent


@inlined
def _redraw_both(
    redraw: _Redraw, old: Pointer, new: Pointer, width: int, columns: Pointer, scales: bool
) -> Vector:
    """Likewise for a square of pairs, whose rows lie `width` apart."""
    states, stay, move = redraw.states, redraw.stay, redraw.move
    for j in range(states):
        _put(columns, j, _summed(redraw, pointer(old, j * LANES), width))
    total = _summed(redraw, columns, 1)
    scale, exponent = binary_scale(total if scales else filled(PART, 1.0))
    neither, one, both = scale * (stay * stay), scale * (stay * move), total * (move * move) * scale
    for j in range(states):  # the first chain redraws
        _put(columns, j, _get(columns, j) * one + _dealt(redraw, j) * both)
    for i in range(states):
        row, dealt = _summed(redraw, pointer(old, i * width * LANES), 1) * one, _dealt(redraw, i)
        for j in range(states):
            weight = _get(old, i * width + j) * neither + row * _dealt(redraw, j)
            _put(new, i * width + j, weight + dealt * _get(columns, j))
    return exponent


@inlined
def _swap(weights: Pointer, states: int, probability: float) -> None:
    for i in range(states):
        for j in range(i):
            one, two = _get(weights, i * states + j), _get(weights, j * states + i)
            _put(weights, i * states + j, one * (1.0 - probability) + two * probability)
            _put(weights, j * states + i, two * (1.0 - probability) + one * probability)


@inlined
def _carry(
    chains: CohortChains, position: int, lane: int, old: Pointer, new: Pointer, backward: bool
) -> Vector:
    """The transition to `position`. Its parts commute, so their order is the same both ways."""
    model, states, columns = chains.model, chains.states, area(chains, _COLUMNS, lane)
    stay, move, group = model.stay[position], model.move[position], model.group
    redraw = _Redraw(states, pointer(model.redraw, lane), stay, move, backward)
    if not chains.paired:
        return _redraw_one(redraw, old, new)
    exponent = _redraw_both(redraw, old, new, states, columns, True)
    if chains.given and group > 1:
        move = model.inner_move[position]
        inner = _Redraw(group, pointer(model.inner_redraw, lane), 1.0 - move, move, backward)
        for i in range(0, states, group):
            for j in range(0, states, group):
                square = pointer(new, (i * states + j) * LANES)
                _redraw_both(inner, square, square, states, columns, False)
    if chains.given and model.switch[position] > 0.0:
        _swap(new, states, model.switch[position])
    return exponent


def filter_forward(kind: CohortKind, model: CohortModel, span: CohortSpan) -> int:
    """Add to the log-likelihoods. The history gets the forward weights, each up to a factor."""
    chains = chains_of(kind, model, span)
    size, total = chains.states * chains.width, filled(COHORT, 0.0)
    store(area(chains, _EXPONENTS, 0), 0, total)
    weights = model.history
    for state in range(size):
        store(weights, state, filled(COHORT, 1.0 / size))
    for position in range(span.start, span.stop):
        for lane in range(0, LANES, PART.lanes):
            new, exponents = history_at(chains, position, lane), area(chains, _EXPONENTS, lane)
            exponent = _carry(chains, position, lane, pointer(weights, lane), new, False)
            _put(exponents, 0, _get(exponents, 0) + exponent)
            _emit(chains, position, lane, new)
        weights = history_at(chains, position, 0)
    for state in range(size):
        total += load(COHORT, weights, state)
    logs = logarithm(total) + load(COHORT, area(chains, _EXPONENTS, 0), 0) * math.log(2.0)
    store(model.log_likelihoods, 0, load(COHORT, model.log_likelihoods, 0) + logs)
    return 0


def smooth_backward(kind: CohortKind, model: CohortModel, span: CohortSpan) -> int:
    """Turn the history's forward weights into posteriors."""
    chains = chains_of(kind, model, span)
    size = chains.states * chains.width
    for state in range(size):
        store(area(chains, SPARE, 0), state, filled(COHORT, 1.0))
    for position in range(span.stop - 1, span.start - 1, -1):
        for lane in range(0, LANES, PART.lanes):
            forward, backward = history_at(chains, position, lane), area(chains, SPARE, lane)
            total = filled(PART, 0.0)
            for state in range(size):
                total += _get(forward, state) * _get(backward, state)
            scale = 1.0 / total
            for state in range(size):
                alpha, beta = _get(forward, state), _get(backward, state)
                _put(forward, state, alpha * beta * scale)
                # A state that cannot be reached must not outgrow the others.
                _put(backward, state, where(alpha > 0.0, beta, 0.0))
            _emit(chains, position, lane, backward)
            _carry(chains, position, lane, backward, backward, True)
    return 0


@kernel
def run_recursion(address: int, model: Packed, span: Packed) -> None:
    """Lets Python call the routine of either."""
    call(address, model, span)
