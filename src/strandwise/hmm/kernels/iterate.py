"""Baum-Welch on recorded passes, with the plain M step between them: see `replay`."""

import math

from strandwise.arrays import Floats

from .compiler.structs import Int64s, new_struct, struct_at
from .emissions.estimates import Estimate
from .emissions.pieces import PLAN_FIELDS
from .jit import call, called, compact, kernel
from .simd import Pointer, maximum, minimum, pointer
from .window import WINDOW_WORDS, Window


@called
@compact
def _update_chain(
    window: Window, sources: Int64s, picks: Int64s, free: Floats, move: Pointer
) -> int:
    """Returns a checksum of the states that had no counts."""
    chain, counts, totals = window.chain, window.job.numbers, window.lanes.work
    moves, start = pointer(chain.probabilities, 1), pointer(chain.probabilities, 1 + len(sources))
    flows, total, least, unseen = pointer(counts, 2 * chain.n_states), 0.0, 1.0, 0
    for state in range(chain.n_states):
        total, totals[state] = total + counts[state], 0.0
    for edge in range(len(sources)):
        totals[sources[edge]] += flows[edge]
    for state in range(chain.n_states):
        start[state] = counts[state] / total if free[2 * chain.n_states] else start[state]
        unseen += 0 if totals[state] > 0.0 else state + 1
    for edge in range(len(sources)):
        if totals[sources[edge]] > 0.0 and free[chain.n_states + sources[edge]]:
            old, moves[edge] = moves[edge], flows[edge] / totals[sources[edge]]
            move[0] = maximum(move[0], maximum(moves[edge] - old, old - moves[edge]))
        least = minimum(least, moves[edge] if moves[edge] > 0.0 else 1.0)
    for index in range(len(picks)):  # from the start's weights to the backward ones
        weight = chain.probabilities[picks[index]]
        chain.start[index] = math.log(weight) if chain.logarithmic else weight
    chain.lowest[0] = math.log(least)
    return unseen


@called
@compact
def _update_lookup(window: Window, sums: Floats, free: Floats) -> int:
    """`sums` is (tables, codes, padded states). Returns a checksum of the contexts not seen."""
    lookup, length = window.lookup, window.chain.length
    least, unseen = 1.0 / lookup.n_symbols, 0
    for first in range(lookup.first_code, lookup.n_codes, lookup.n_symbols):
        for state in range(window.chain.n_states):
            total = 0.0
            for code in range(first, first + lookup.n_symbols):
                for table in range(1, len(sums)):
                    sums[0, code, state] += sums[table, code, state]
                total += sums[0, code, state]
            unseen += 0 if total > 0.0 else first * length + state
            for code in range(first, first + lookup.n_symbols):
                cell = pointer(lookup.table, code * length + state)
                if total > 0.0 and free[state]:
                    weight = sums[0, code, state] / total
                    cell[0] = math.log(weight) if window.chain.logarithmic else weight
                least = minimum(least, cell[0] if cell[0] > 0.0 else 1.0)
    lookup.lowest[0] = math.log(least)
    return unseen


@kernel
@compact
def iterate(
    passes: tuple[int, int, Floats, int],
    chain: tuple[Int64s, Int64s],
    plan: Int64s,
    bounds: tuple[Floats, Floats],
    counts: Floats,
    sums: Floats,
    kept: Floats,
    history: Floats,
    tolerance: float,
    min_move: float,
    last: bool,
) -> tuple[int, bool]:
    """Baum-Welch. Returns the number of updates that stand, and whether training is over.

    The last pass finds only the likelihood, and serves for the last of `history` if that is `last`
    in training too. The two rows of `kept` get each update's counts and sums in
    turn. It stops early if the parameters are no longer all decided by those counts, or before
    an update that moves no transition, and no normal's mean or sd, by `min_move`.
    """
    (again, settle, memory, n_passes), (sources, picks), (floors, free) = passes, chain, bounds
    window = struct_at(Window, pointer(memory, (n_passes - 2) * WINDOW_WORDS))
    statistics, move, first_unseen = pointer(sums, 0), window.lanes.gains, 0
    for done in range(len(history)):
        for index in range(len(counts)):
            counts[index] = 0.0
        for index in range(sums.size):
            statistics[index] = 0.0
        ending = last and done == len(history) - 1
        first, stop = (n_passes - 1, n_passes) if ending else (0, n_passes - 1)
        if not call(again, settle, pointer(memory, 0), first, stop):
            return done, False
        total = 0.0
        for tile in range(window.tiling.n_tiles):
            total += window.forward.gains[tile]
        history[done] = total
        if not total > -math.inf:
            return done, False
        if ending or (done and -tolerance < total - history[done - 1] < tolerance):
            return done, True
        row = pointer(kept, done % 2 * (len(counts) + sums.size))
        for index in range(len(counts)):
            row[index] = counts[index]
        for index in range(sums.size):
            row[len(counts) + index] = statistics[index]
        move[0] = 0.0
        unseen = _update_chain(window, sources, picks, free, move)
        if not len(plan):
            unseen += _update_lookup(window, sums, free)
        for index in range(0, len(plan), PLAN_FIELDS):
            factor = pointer(plan, index)
            parameters = pointer(window.factors.parameters, factor[3])
            its_sums, its_floors = pointer(statistics, factor[4]), pointer(floors, factor[2])
            fields = (
                window.chain.n_states,
                factor[1],
                parameters,
                its_sums,
                its_floors,
                pointer(free, 0),
                move,
            )
            found = call(factor[0], new_struct(Estimate, fields))
            if found < 0:
                return done + 1, False
            unseen += found * (index + 1)
        first_unseen = first_unseen if done else unseen
        if unseen != first_unseen or move[0] < min_move:
            return done, False
    return len(history), False
