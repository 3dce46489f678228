"""Computing emissions for a piece of a tile, in the first-level cache.

An emission is a product of *factors*, each of some family and of some of the columns. A family has
one routine that adds its log-likelihoods to the cells, and one that takes the cells as posteriors
and adds to its sufficient statistics. Their vectors are *runs* of consecutive positions.
"""

import math
from typing import Any, NamedTuple

from strandwise.arrays import Floats
from strandwise.hmm.kernels.compiler.structs import Doubles, Int64s, new_struct
from strandwise.hmm.kernels.jit import call, called, kernel
from strandwise.hmm.kernels.simd import (
    REGISTER,
    Pointer,
    Shape,
    consecutive,
    gather,
    minimum,
    pointer,
    scatter,
    transposed,
)
from strandwise.hmm.kernels.window import Factors

RUN = Shape(16)
RUNS = 9  # in a piece; odd, so that its rows do not compete for the same cache sets
PIECE = RUNS * RUN.size
_BLOCK = Shape(REGISTER, 4)  # of positions by columns
SPARE_COLUMNS = _BLOCK.width - 1
HALF_LOG_TAU = math.log(2 * math.pi) / 2


class PlannedFactor(NamedTuple):
    """A row of a plan."""

    routine: int
    size: int
    column: int  # its first, and likewise:
    parameter: int
    statistic: int


PLAN_FIELDS = len(PlannedFactor._fields)


class Piece(NamedTuple):
    """What a family's routines get."""

    n_states: int
    runs: int
    size: int  # of the factor: its columns, components or distinct values
    parameters: Doubles
    columns: Doubles  # (columns, PIECE); NaN to the end of the last run
    cells: Doubles  # (states, PIECE); anything at all where the columns are padded
    sums: Doubles
    spare: Doubles


@called
def apply_factors(
    factors: Factors,
    plan: Pointer,
    n_states: int,
    values: Pointer,
    length: int,
    scratch: tuple[Pointer, Pointer, Pointer],
    sums: Pointer,
) -> None:
    columns, cells, spare = scratch
    n_columns, runs = factors.n_columns, (length + RUN.size - 1) // RUN.size
    # Blocks reach into the next row, so the last is not among them.
    blocked = (length - 1) // _BLOCK.lanes * _BLOCK.lanes if n_columns > 2 else 0
    for column in range(0, n_columns, _BLOCK.width):
        for time in range(0, blocked, _BLOCK.lanes):
            block = gather(
                _BLOCK, pointer(values, time * n_columns + column), consecutive(_BLOCK), n_columns
            )
            scatter(
                pointer(columns, column * PIECE + time),
                consecutive(_BLOCK.turned),
                PIECE,
                transposed(block),
            )
    for column in range(n_columns):
        target = pointer(columns, column * PIECE)
        for time in range(blocked, length):
            target[time] = values[time * n_columns + column]
        for time in range(length, runs * RUN.size):
            target[time] = math.nan
    for index in range(factors.n_factors):
        row = pointer(plan, index * PLAN_FIELDS)
        parameters, observed = pointer(factors.parameters, row[3]), pointer(columns, row[2] * PIECE)
        fields = n_states, runs, row[1], parameters, observed, cells, pointer(sums, row[4]), spare
        call(row[0], new_struct(Piece, fields))


@kernel
def apply_to_rows(
    n_factors: int,
    plan: Int64s,
    parameters: Floats,
    values: Floats,
    rows: Floats,
    sums: Floats,
    scratch: tuple[Any, ...],
) -> None:
    """Apply a plan with `rows`, which are (positions, states), as the cells."""
    n_states, factors = rows.shape[1], Factors(values.shape[1], n_factors, plan, parameters)
    pointers = pointer(scratch[0], 0), pointer(scratch[1], 0), pointer(scratch[2], 0)
    cells = pointers[1]
    for first in range(0, len(rows), PIECE):
        length, given = minimum(PIECE, len(rows) - first), pointer(rows, first * n_states)
        for state in range(n_states):
            for time in range(length):
                cells[state * PIECE + time] = given[time * n_states + state]
        observed = pointer(values, first * values.shape[1])
        apply_factors(
            factors, pointer(plan, 0), n_states, observed, length, pointers, pointer(sums, 0)
        )
        for state in range(0 if len(sums) else n_states):
            for time in range(length):
                given[time * n_states + state] = cells[state * PIECE + time]
