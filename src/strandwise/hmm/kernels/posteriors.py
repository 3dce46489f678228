"""What becomes of the posteriors in the lanes' history. A shape's width is a piece of a row."""

import numpy as np

from .emissions.pieces import PIECE, RUN, RUNS, apply_factors
from .jit import call, compact
from .simd import (
    Shape,
    consecutive,
    filled,
    gather,
    indices_at,
    load,
    look_up,
    maximum,
    minimum,
    pointer,
    retyped,
    scatter,
    scatter_add,
    store,
    transposed,
)
from .window import Window


def write_rows(shape: Shape, window: Window, count: int) -> int:
    chain, lanes = window.chain, window.lanes
    n_states, size = chain.n_states, chain.lanes * chain.length
    # A row's padding spills into the rows after it, which are written later.
    spilling = (-n_states % shape.width + n_states - 1) // n_states
    for lane in range(count):
        out = pointer(retyped(window.job.out, np.float64), lanes.origins[lane] * n_states)
        row = pointer(lanes.history, lane * chain.width)
        for time in range(lanes.lengths[lane]):
            state = 0
            if time + spilling < lanes.lengths[lane]:
                store(out, 0, load(shape, row, 0))
                state = shape.width
                while state < n_states:
                    store(pointer(out, state), 0, load(shape, pointer(row, chain.places[state]), 0))
                    state += shape.width
            while state < n_states:
                out[state] = row[chain.places[state]]
                state += 1
            out, row = pointer(out, n_states), pointer(row, size)
    return 1


def count_codes(shape: Shape, window: Window, count: int) -> int:
    """Sum the posteriors by code. Lanes have a table each if it is small, so that none waits."""
    chain, lanes, longest = window.chain, window.lanes, 0
    pieces, size = (chain.n_states + shape.width - 1) // shape.width, shape.lanes * chain.length
    for lane in range(count):
        longest = maximum(longest, lanes.lengths[lane])
    for lane in range(count):  # past its end a lane's posteriors are 0, but need a place to go
        for time in range(lanes.lengths[lane], longest):
            lanes.codes[lanes.firsts[lane] + time] = 0
    firsts = indices_at(shape, lanes.firsts)
    for piece in range(pieces):
        rows = pointer(lanes.history, chain.places[piece * shape.width])
        sums = pointer(retyped(window.job.out, np.float64), piece * shape.width)
        for time in range(longest):
            codes = look_up(pointer(lanes.codes, time), firsts)
            found = gather(shape, pointer(rows, time * size), consecutive(shape), chain.width)
            scatter_add(sums, codes, pieces * shape.width, window.job.n_groups, found)
    return 1


def to_columns(shape: Shape, window: Window, lane: int, first: int, length: int) -> int:
    """Put a piece's posteriors in `cells`. Here `shape` is of several positions."""
    chain, lanes, size = window.chain, window.lanes, window.chain.lanes * window.chain.length
    for piece in range((chain.n_states + shape.width - 1) // shape.width):
        rows = pointer(lanes.history, chain.places[piece * shape.width] + lane * chain.width)
        for index in range((length + shape.lanes - 1) // shape.lanes):
            time = index * shape.lanes
            block = gather(shape, pointer(rows, (first + time) * size), consecutive(shape), size)
            cells = pointer(lanes.cells, piece * shape.width * PIECE + time)
            scatter(cells, consecutive(shape.turned), PIECE, transposed(block))
    return 1


@compact
def write_sums(window: Window, count: int) -> int:
    """Write a column for each group of states."""
    lanes, job = window.lanes, window.job
    for lane in range(count):
        for first in range(0, lanes.lengths[lane], PIECE):
            length = minimum(PIECE, lanes.lengths[lane] - first)
            call(job.to_columns, window, lane, first, length)
            out = pointer(
                retyped(job.out, np.float64), (lanes.origins[lane] + first) * job.n_groups
            )
            for group in range(job.n_groups):
                for run in range((length + RUN.size - 1) // RUN.size):
                    total = filled(RUN, 0.0)
                    for member in range(job.groups[group], job.groups[group + 1]):
                        total += load(RUN, lanes.cells, job.groups[member] * RUNS + run)
                    store(lanes.columns, run, total)
                for time in range(length):
                    out[time * job.n_groups + group] = lanes.columns[time]
    return 1


@compact
def add_statistics(window: Window, count: int) -> int:
    """Add the sufficient statistics of emissions that are computed."""
    lanes, factors, job = window.lanes, window.factors, window.job
    values, sums = retyped(window.observed.values, np.float64), retyped(job.out, np.float64)
    for lane in range(count):
        start = window.tiling.bounds[lanes.tiles[lane]]
        for first in range(0, lanes.lengths[lane], PIECE):
            length = minimum(PIECE, lanes.lengths[lane] - first)
            call(job.to_columns, window, lane, first, length)
            rows = pointer(values, (start + first) * factors.n_columns)
            scratch = lanes.columns, lanes.cells, lanes.spare
            apply_factors(factors, job.groups, window.chain.n_states, rows, length, scratch, sums)
    return 1
