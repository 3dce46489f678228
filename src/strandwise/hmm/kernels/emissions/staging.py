"""Making a tile's emissions ready in a slot: a code for each position, and the rows they pick."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Words
from strandwise.hmm.kernels.compiler.constants import Constant
from strandwise.hmm.kernels.jit import call, inlined, kernel
from strandwise.hmm.kernels.simd import (
    Pointer,
    Shape,
    any_of,
    consecutive,
    exponential,
    filled,
    gather,
    load,
    maximum,
    min_of,
    minimum,
    pointer,
    retyped,
    scatter,
    store,
    sum_of,
    transposed,
    where,
)
from strandwise.hmm.kernels.window import Window

from .pieces import PIECE, RUN, RUNS, apply_factors

_CACHED_SYMBOLS = 2048


@dataclass(frozen=True)
class Storage(Constant):
    symbol_type: Any
    label_type: Any
    labelled: bool


@inlined
def _context_codes(
    symbols: Pointer,
    length: int,
    known: int,
    n_symbols: int,
    order: int,
    first: int,
    codes: Pointer,
) -> None:
    """Each symbol with the `order` before it, as `first` plus their number in base `n_symbols`.

    `known` symbols before the first belong to its sequence. With a `first` of 2, a missing symbol
    (-1) has code 1, and one with an incomplete context has code 0.
    """
    for time in range(length):
        codes[time] = symbols[time] + first
    lacking, power, gaps, run = minimum(order - known, length), 1, False, 0
    for lag in range(1, order + 1):
        power *= n_symbols
        for time in range(lacking, length):
            codes[time] += symbols[time - lag] * power
    for time in range(-known, length if order else 0):
        gaps |= symbols[time] < 0
    for time in range(-known, length if gaps else lacking):
        run = run + 1 if symbols[time] >= 0 else 0
        if time >= 0 and run <= order:
            codes[time] = run == 0


@kernel
def context_codes(symbols: NDArray[Any], n_symbols: int, order: int, codes: Words) -> None:
    """`symbols` starts up to `order` places before `codes`."""
    before = len(symbols) - len(codes)
    for first in range(0, len(codes), _CACHED_SYMBOLS):
        length, known = minimum(_CACHED_SYMBOLS, len(codes) - first), minimum(before + first, order)
        source, target = pointer(symbols, before + first), pointer(codes, first)
        _context_codes(source, length, known, n_symbols, order, 2, target)


def stage_codes(storage: Storage, window: Window, tile: int, slot: int) -> int:
    lookup, lanes, bounds = window.lookup, window.lanes, window.tiling.bounds
    start, length, earliest = bounds[tile], bounds[tile + 1] - bounds[tile], tile
    while start - bounds[earliest] < lookup.order and not window.tiling.breaks[earliest]:
        earliest -= 1
    symbols = pointer(retyped(window.observed.values, storage.symbol_type), start)
    codes, shift = pointer(lanes.codes, slot * lanes.stride), 0.0
    known = minimum(start - bounds[earliest], lookup.order)
    _context_codes(symbols, length, known, lookup.n_symbols, lookup.order, lookup.first_code, codes)
    for time in range(length if lookup.shifted else 0):
        shift += lookup.shifts[codes[time]]
    labels = pointer(retyped(window.observed.labels, storage.label_type), start)
    for time in range(length if storage.labelled else 0):
        codes[time] += (labels[time] + 1) * lookup.n_codes
    lanes.shifts[slot], lanes.lowests[slot] = shift, lookup.lowest[0]
    return 1


def to_rows(shape: Shape, window: Window, row: int, runs: int) -> int:
    """Copy the cells to the lanes' table, from `row` on. `shape` is of positions by states."""
    length, cells = window.chain.length, window.lanes.cells
    for piece in range(length // shape.width):
        for index in range(runs * RUN.size // shape.lanes):
            source = pointer(cells, piece * shape.width * PIECE + index * shape.lanes)
            block = transposed(gather(shape.turned, source, consecutive(shape.turned), PIECE))
            target = pointer(window.lanes.table, (row + index * shape.lanes) * length)
            if length == shape.width:
                store(target, 0, block)
            else:
                scatter(pointer(target, piece * shape.width), consecutive(shape), length, block)
    return 1


def stage_factors(storage: Storage, window: Window, tile: int, slot: int) -> int:
    """Each position's largest log-likelihood is taken out, so that nothing can overflow."""
    chain, lanes, observed, factors = window.chain, window.lanes, window.observed, window.factors
    start, stop = window.tiling.bounds[tile], window.tiling.bounds[tile + 1]
    cells, scratch = lanes.cells, (lanes.columns, lanes.cells, lanes.spare)
    shifts = lowest = filled(RUN, 0.0)
    nothing = filled(RUN, -math.inf if chain.logarithmic else 0.0)
    for index in range(chain.n_states * RUNS, chain.length * RUNS):
        store(cells, index, nothing)
    for first in range(start, stop, PIECE):
        length, row = minimum(PIECE, stop - first), slot * lanes.stride + first - start
        runs = (length + RUN.size - 1) // RUN.size
        for index in range(chain.n_states * RUNS):
            store(cells, index, filled(RUN, 0.0))
        values = retyped(observed.values, np.float64)
        values = pointer(values, (first - observed.first) * factors.n_columns)
        apply_factors(factors, factors.plan, chain.n_states, values, length, scratch, cells)
        labels = pointer(retyped(observed.labels, storage.label_type), first)
        for state in range(chain.n_states if storage.labelled else 0):
            masked, label = pointer(cells, state * PIECE), observed.state_labels[state]
            for time in range(length):
                masked[time] = -math.inf if 0 <= labels[time] != label else masked[time]
        for run in range(runs):
            top = bottom = load(RUN, cells, run)
            for state in range(1, chain.n_states):
                logs = load(RUN, cells, state * RUNS + run)
                top, bottom = maximum(top, logs), minimum(bottom, logs)
            top = where(top > -math.inf, top, 0.0)
            if not chain.logarithmic and any_of(bottom == -math.inf):
                bottom = top
                for state in range(chain.n_states):
                    logs = load(RUN, cells, state * RUNS + run)
                    bottom = where(logs > -math.inf, minimum(bottom, logs), bottom)
            store(lanes.columns, run, top)
            shifts, lowest = shifts + top, minimum(lowest, bottom - top)
        for state in range(chain.n_states):
            for run in range(runs):
                logs = load(RUN, cells, state * RUNS + run) - load(RUN, lanes.columns, run)
                store(cells, state * RUNS + run, logs if chain.logarithmic else exponential(logs))
        call(observed.to_rows, window, row, runs)
    for row in range(slot * lanes.stride, slot * lanes.stride + stop - start):
        lanes.codes[row] = row
    lanes.shifts[slot], lanes.lowests[slot] = sum_of(shifts), min_of(lowest)
    return 1
