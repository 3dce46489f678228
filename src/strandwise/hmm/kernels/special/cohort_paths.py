"""Backward sampling of a cohort's paths, from the forward weights that `cohort` leaves."""

import numpy as np

from strandwise.arrays import Floats, Words
from strandwise.hmm.kernels.compiler.structs import Int64s
from strandwise.hmm.kernels.jit import inlined
from strandwise.hmm.kernels.simd import (
    COHORT,
    LANES,
    Bits,
    Pointer,
    Vector,
    bit_count,
    bits,
    doubles,
    filled,
    load,
    pointer,
    retyped,
    store,
    uniform,
    where,
)

from .cohort import (
    FIRST,
    PART,
    SECOND,
    SPARE,
    CohortChains,
    CohortKind,
    CohortModel,
    CohortSpan,
    area,
    chains_of,
    history_at,
    tabulate_symbols,
)

_NO_LANES = np.uint32(0)


@inlined
def _lanes_in(chains: CohortChains, chain: int) -> Pointer:
    """For each state, the lanes in which a chain is in it. Chain 2 is the one being drawn."""
    return pointer(retyped(area(chains, SPARE + 3, 0), np.uint32), chain * chains.states)


@inlined
def _pick(weights: Pointer, states: int, random: Pointer, picked: Pointer) -> None:
    total = load(COHORT, weights, 0)
    for state in range(1, states):
        total += load(COHORT, weights, state)
    target, running, taken = doubles(uniform(random)) * total, filled(COHORT, 0.0), _NO_LANES
    for state in range(states - 1):
        running += load(COHORT, weights, state)
        below = bits(target < running)
        picked[state] = below & ~taken
        taken |= below
    picked[states - 1] = ~taken


@inlined
def _picked_value(values: Pointer, stride: int, states: int, picked: Pointer) -> Vector:
    value = load(COHORT, values, 0)
    for state in range(1, states):
        value = where(picked[state], load(COHORT, values, state * stride), value)
    return value


@inlined
def _count_landings(states: int, kept: Bits, picked: Pointer, landings: Pointer) -> None:
    for state in range(states):
        count = load(COHORT, landings, state)
        store(landings, state, where(picked[state] & ~kept, count + 1.0, count))


@inlined
def _draw_chain(
    chains: CohortChains,
    position: int,
    chain: int,
    weights: Pointer,
    landing: Vector,
    random: Pointer,
    landings: Pointer,
) -> None:
    """Draw one chain's state by `weights`, and whether it was redrawn on the way to the next."""
    states, picked, fresh = chains.states, _lanes_in(chains, chain), _lanes_in(chains, 2)
    _pick(weights, states, random, fresh)
    if position + 1 < chains.span.stop:
        same, stay = _NO_LANES, chains.model.stay[position + 1]
        for state in range(states):
            same |= fresh[state] & picked[state]
        kept = same & bits(doubles(uniform(random)) * (landing + stay) < stay)
        _count_landings(states, kept, picked, landings)
    for state in range(states):
        picked[state] = fresh[state]


@inlined
def _onward(chains: CohortChains, position: int, chain: int, out: Pointer) -> Vector:
    """P(the state drawn next | each state). Returns the part due to a redraw."""
    model, states = chains.model, chains.states
    picked, stay, landing = _lanes_in(chains, chain), 0.0, filled(COHORT, 1.0)
    if position + 1 < chains.span.stop:
        stay = model.stay[position + 1]
        landing = _picked_value(model.redraw, 1, states, picked) * model.move[position + 1]
    for state in range(states):
        store(out, state, where(picked[state], landing + stay, landing))
    return landing


@inlined
def _crossed_lanes(chains: CohortChains, position: int, random: Pointer) -> Bits:
    """Draw the lanes in which the second chain emitted the first symbol."""
    states, first, second = chains.states, area(chains, FIRST, 0), area(chains, SECOND, 0)
    one, two = _lanes_in(chains, 0), _lanes_in(chains, 1)
    for lane in range(0, LANES, PART.lanes):
        tabulate_symbols(chains, position, lane)
    straight = _picked_value(first, 1, states, one) * _picked_value(second, 1, states, two)
    crossed = _picked_value(second, 1, states, one) * _picked_value(first, 1, states, two)
    return chains.span.unordered & bits(doubles(uniform(random)) * (straight + crossed) < crossed)


@inlined
def _draw_states(chains: CohortChains, position: int, random: Pointer, landings: Pointer) -> None:
    states, width, forward = chains.states, chains.width, history_at(chains, position, 0)
    onward, partner = area(chains, SPARE, 0), area(chains, SPARE + 1, 0)
    weights = area(chains, SPARE + 2, 0)
    landing = other_landing = _onward(chains, position, 0, onward)
    if chains.paired:
        other_landing = _onward(chains, position, 1, partner)
    for i in range(states):
        weight = load(COHORT, forward, i * width)
        if chains.paired:
            weight *= load(COHORT, partner, 0)
            for j in range(1, width):
                weight += load(COHORT, forward, i * width + j) * load(COHORT, partner, j)
        store(weights, i, weight * load(COHORT, onward, i))
    _draw_chain(chains, position, 0, weights, landing, random, landings)
    if chains.paired:
        for j in range(width):
            column = _picked_value(pointer(forward, j * LANES), width, states, _lanes_in(chains, 0))
            store(weights, j, column * load(COHORT, partner, j))
        _draw_chain(chains, position, 1, weights, other_landing, random, landings)


@inlined
def _count_symbols(
    chains: CohortChains, position: int, random: Pointer, counted: Bits, counts: Pointer
) -> None:
    states, seen, offsets = chains.states, chains.span.seen, chains.model.offsets
    one, two = _lanes_in(chains, 0), _lanes_in(chains, 1)
    crossed = _crossed_lanes(chains, position, random) if chains.paired else _NO_LANES
    for symbol in range(offsets[position], offsets[position + 1]):
        first = seen[2 * symbol + chains.span.side] & counted
        second = seen[2 * symbol + 1] & counted if chains.paired else _NO_LANES
        exchanged = (first ^ second) & crossed
        for state in range(states):
            by_first = bit_count((first ^ exchanged) & one[state])
            by_second = bit_count((second ^ exchanged) & two[state])
            counts[symbol * states + state] += by_first + by_second


def draw_paths(
    kind: CohortKind,
    model: CohortModel,
    span: CohortSpan,
    random: Words,
    counted: int,
    counts: Int64s,
    landings: Floats,
) -> int:
    """Draw paths from the posterior, for emissions by symbols.

    Adds each lane's redraws to `landings`, by state, and the symbols that the `counted` lanes
    emitted to `counts`, which is laid out like the table.
    """
    chains = chains_of(kind, model, span)
    for position in range(span.stop - 1, span.start - 1, -1):
        _draw_states(chains, position, random, landings)
        _count_symbols(chains, position, random, counted, counts)
    for chain in range(1 + kind.paired):
        _count_landings(chains.states, _NO_LANES, _lanes_in(chains, chain), landings)
    return 0
