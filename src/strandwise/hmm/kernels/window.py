"""All that the general recursion knows in one call, as structs.

A *tile* is a short stretch of one sequence. Each step of a tile waits for the step before, so
several tiles, one a *lane*, go side by side in a SIMD vector. A *row* is one lane's weights for all
states, padded to a multiple of the vector's width. A *bundle* is the rows of all lanes, stored
vector by vector: the first `width` states of every lane, then the next. *Gap* t lies between
positions t - 1 and t.
"""

from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Words

from .compiler.structs import Bytes, Int64s, words_of

NO_FLOATS, NO_INTEGERS, NO_BYTES = np.empty(0), np.empty(0, np.int64), np.empty(0, np.uint8)
COMPUTED, UNDERFLOWED = 1, 2  # a tile's flags


class Chain(NamedTuple):
    """The start, transitions and end, in a semiring's terms and laid out for a structure."""

    advance: int  # the routine
    n_states: int
    length: int  # of a row
    lanes: int
    width: int
    logarithmic: bool
    maximal: bool
    unit: float  # 1, unknown to the compiler
    places: Int64s  # of the first lane's states in a bundle
    forward_edges: Int64s
    backward_edges: Int64s
    # Transition i is tallied in `folds` cells, `fold_stride` apart, from `cells[i]`.
    n_transitions: int
    cells: Int64s
    folds: int
    fold_stride: int
    tally_size: int
    factors: Floats  # of each transition, which its tally leaves out
    probabilities: Floats  # that the weights were picked from
    lowest: Floats  # the logarithm of the least that a transition multiplies by
    start: Floats
    end: Floats
    forward: Floats
    backward: Floats
    gaps: Floats  # a row for each, if the transitions differ


class Lookup(NamedTuple):
    """Emissions in one table, with a row for each code and a copy for each label."""

    n_symbols: int
    order: int
    first_code: int  # of symbol 0
    n_codes: int
    table: Floats
    lowest: Floats  # its least logarithm above -inf
    shifted: bool
    shifts: Floats  # the logarithm of what was taken out of each code's row


class Factors(NamedTuple):
    """Emissions that are computed: see `emissions.pieces`."""

    n_columns: int
    n_factors: int
    plan: Int64s
    parameters: Floats


class Observed(NamedTuple):
    stage: int  # the routine that makes a tile's emissions ready
    to_rows: int  # another, or 0 if they are looked up
    values: Bytes
    first: int  # the position that `values` starts at
    labels: Bytes
    state_labels: Int64s


class Tiling(NamedTuple):
    n_tiles: int
    bounds: Int64s  # tile i is bounds[i] to bounds[i + 1]
    breaks: Bytes  # whether a sequence starts or ends at each bound


class Checkpoints(NamedTuple):
    """The weights between tiles, emission included, as logarithms with a maximum of zero.

    There is a row for each tile, and then spare ones that stay zero.
    """

    step: int  # 1 runs forward and -1 backward
    size: int
    entries: Floats
    exits: Floats  # zero, the guess, until computed
    gains: Floats  # the logarithm of what was taken out, with a sequence's total at its end
    flags: Bytes


class Lanes(NamedTuple):
    """Scratch space. Emissions are staged in *slots*: one for each lane, or for each tile."""

    stride: int  # positions in a slot
    slot_per_tile: bool
    # One integer a lane.
    tiles: Int64s
    cursors: Int64s
    lengths: Int64s
    slots: Int64s
    states: Int64s
    origins: Int64s  # the position at time 0, from the job's first
    firsts: Int64s  # and its index in `codes`
    # One a slot.
    shifts: Floats  # the logarithm of what was taken out of its emissions
    lowests: Floats
    codes: Words  # the row of each position's emissions
    table: Floats  # those rows, if they are computed
    # One vector each.
    gains: Floats  # the logarithm of what rescaling took out
    # The semiring's one for lanes that count, and its zero for those that repeat. A second is for a
    # first step backward, which from a sequence's end is no transition.
    active: Floats
    # One bundle each.
    predicted: Floats  # the weights before the latest emission
    current: Floats  # after it
    initial: Floats  # to replace `predicted` at a sequence's edge, and NaN elsewhere
    history: Floats  # `current` at every time, and then the posteriors
    work: Floats  # three bundles, or two rows
    tally: Floats
    # For a piece of one tile: see `emissions.pieces`.
    columns: Floats
    cells: Floats
    spare: Floats


class Job(NamedTuple):
    """What to do to each group of tiles, and where its results go. Positions count from `first`."""

    compute: int  # the routine, which calls the others
    enter: int = 0
    leave: int = 0
    fill: int = 0
    retreat: int = 0
    finish: int = 0
    to_columns: int = 0
    handing: bool = False  # it sets exits and gains
    counting: bool = False
    out: Bytes = NO_BYTES  # posteriors, sufficient statistics or predecessors
    path: Bytes = NO_BYTES
    numbers: Floats = NO_FLOATS  # expected starts, ends and transitions, or uniform variates
    n_groups: int = 0  # of states whose posteriors are summed, or doubles between lanes' sums
    groups: Int64s = NO_INTEGERS  # their bounds in this array and their members, or a plan


class Scope(NamedTuple):
    """Which tiles a job is done to."""

    first: int
    stop: int
    lanes: int
    queued: int
    queue: Int64s  # each once, from its entry as it stands; -1 - tile when done
    settling: bool  # and then those of longer sequences, until they are settled
    guessing: bool  # the exits beyond the scope are not to be read


class Window(NamedTuple):
    chain: Chain
    observed: Observed
    lookup: Lookup
    factors: Factors
    lanes: Lanes
    holders: Int64s  # one more than the tile that each slot holds
    tiling: Tiling
    forward: Checkpoints
    settled: Checkpoints  # those that the job settles
    job: Job
    scope: Scope


# Scratch space starts with room for the windows of a few passes: see `replay`.
WINDOW_WORDS, MAX_PASSES = words_of(Window), 4
