"""How one transition is applied to a bundle, for each kind of transition matrix.

Each structure has a `shape`, is `whole` if one vector holds the rows, and has these methods:

- `carry`: the weights after one transition, forward or `back`, with each one's predecessor noted in
  Viterbi. Padding repeats state 0's weight, so that it moves neither a row's minimum nor its
  maximum. Lane i crosses the gap `origins[i] + gap`.
- `tally`: add one position's expected transitions to the lanes' tally, folded as by `add_folded`.
- `weigh`: each state's weight in a plain row as the predecessor of one state, for sampling.
"""

import math
from dataclasses import dataclass
from typing import Any

from .compiler.constants import Constant
from .jit import compiled_methods, inlined
from .semirings import Semiring
from .simd import (
    REGISTER,
    Indices,
    Pointer,
    Shape,
    Vector,
    add_folded,
    filled,
    gather,
    indices_at,
    load,
    load_for_all,
    maximum,
    minimum,
    pointer,
    retyped,
    scatter_marks,
    spread,
    store,
    transposed,
)

Structure = Any
Window = Any


@compiled_methods
@dataclass(frozen=True)
class Dense(Constant):
    """A full matrix, as (vectors of a row, sources, width)."""

    shape: Shape
    sources: int  # the number of states if one vector holds them, and otherwise 0

    @property
    def whole(self) -> bool:
        return self.sources > 0

    @property
    def folded(self) -> int:
        return max(self.shape.width, REGISTER)

    def carry(
        self,
        semiring: Semiring,
        window: Window,
        back: bool,
        source: Pointer,
        target: Pointer,
        origins: Indices,
        gap: int,
    ) -> None:
        chain, shape, width = window.chain, self.shape, self.shape.width
        length, sources = (width, self.sources) if self.whole else (chain.length, chain.n_states)
        matrix = chain.backward if back else chain.forward
        for chunk in range(length // width):
            panel = pointer(matrix, chunk * sources * width)
            total = semiring.times(spread(shape, source, 0), load_for_all(shape, panel, 0))
            second = semiring.begin(total, 0)
            for state in range(1, sources):
                place = state & (width - 1)
                weights = spread(shape, pointer(source, (state - place) * shape.lanes), place)
                if semiring.maximal and REGISTER == 8 and not self.whole:
                    # A multiply-add by one is exact, and leaves AMD's adders free to compare.
                    weights *= chain.unit
                arriving = semiring.times(weights, load_for_all(shape, panel, state))
                total, second = semiring.merge(total, second, arriving, state)
            store(target, chunk, total)
            if semiring.maximal:
                predecessors = retyped(window.job.out, semiring.index_type)
                rows = pointer(predecessors, gap * length + chunk * width)
                scatter_marks(rows, origins, length, second)

    def tally(
        self,
        semiring: Semiring,
        window: Window,
        before: Pointer,
        normaliser: Vector,
        origins: Indices,
        gap: int,
    ) -> None:
        """Laid out like the matrix, and without its factor."""
        chain, shape, width = window.chain, self.shape, self.shape.width
        length, sources = (width, self.sources) if self.whole else (chain.length, chain.n_states)
        for chunk in range(length // width):
            arrivals = load(shape, window.lanes.current, chunk) * normaliser
            for state in range(sources):
                place = state & (width - 1)
                weights = spread(shape, pointer(before, (state - place) * shape.lanes), place)
                cells = pointer(window.lanes.tally, (chunk * sources + state) * self.folded)
                add_folded(cells, weights * arrivals)

    def weigh(
        self, semiring: Semiring, chain: Any, row: Pointer, target: int, gap: int, out: Pointer
    ) -> None:
        sources, shape = chain.n_states, self.shape.row
        for chunk in range(chain.length // shape.width):
            arrivals = load(shape, chain.backward, chunk * sources + target)
            store(out, chunk, load(shape, row, chunk) * arrivals)


@compiled_methods
@dataclass(frozen=True)
class Slices(Constant):
    """One lane's allowed transitions, for sums. A *slice* has one into each of a vector's states.

    The edges' array holds each vector's bounds among the slices, and then each weight's source.
    """

    shape: Shape
    whole = False

    @property
    def folded(self) -> int:
        return self.shape.width

    def arriving(
        self, semiring: Semiring, chain: Any, back: bool, source: Pointer, index: int
    ) -> Vector:
        edges, width = chain.backward_edges if back else chain.forward_edges, self.shape.width
        rows = indices_at(
            self.shape.turned, pointer(edges, chain.length // width + 1 + index * width)
        )
        weights = load(self.shape, chain.backward if back else chain.forward, index)
        return semiring.times(transposed(gather(self.shape.turned, source, rows, 1)), weights)

    def carry(
        self,
        semiring: Semiring,
        window: Window,
        back: bool,
        source: Pointer,
        target: Pointer,
        origins: Indices,
        gap: int,
    ) -> None:
        chain = window.chain
        offsets = chain.backward_edges if back else chain.forward_edges
        for chunk in range(chain.length // self.shape.width):
            total = self.arriving(semiring, chain, back, source, offsets[chunk])
            second = semiring.begin(total, 0)
            for index in range(offsets[chunk] + 1, offsets[chunk + 1]):
                arriving = self.arriving(semiring, chain, back, source, index)
                total, second = semiring.merge(total, second, arriving, 0)
            store(target, chunk, semiring.finish(total, second))

    def tally(
        self,
        semiring: Semiring,
        window: Window,
        before: Pointer,
        normaliser: Vector,
        origins: Indices,
        gap: int,
    ) -> None:
        chain, lanes = window.chain, window.lanes
        for chunk in range(chain.length // self.shape.width):
            arrivals = semiring.times(load(self.shape, lanes.current, chunk), normaliser)
            for index in range(chain.forward_edges[chunk], chain.forward_edges[chunk + 1]):
                joint = semiring.times(
                    self.arriving(semiring, chain, False, before, index), arrivals
                )
                add_folded(pointer(lanes.tally, index * self.folded), semiring.probabilities(joint))

    def weigh(
        self, semiring: Semiring, chain: Any, row: Pointer, target: int, gap: int, out: Pointer
    ) -> None:
        width = self.shape.width
        offsets, sources = (
            chain.forward_edges,
            pointer(chain.forward_edges, chain.length // width + 1),
        )
        for state in range(chain.n_states):
            out[state] = semiring.zero
        for index in range(offsets[target // width], offsets[target // width + 1]):
            edge = index * width + target % width
            if chain.forward[edge] > semiring.zero:  # or else it is padding
                out[sources[edge]] = semiring.times(row[sources[edge]], chain.forward[edge])


@inlined
def _turn(shape: Shape, source: Pointer, target: Pointer, chunks: int) -> None:
    for chunk in range(chunks):
        store(target, chunk, transposed(load(shape, source, chunk)))


@dataclass(frozen=True)
class _ByState(Constant):
    """Structures that work on *columns*: vectors of one state in every lane."""

    shape: Shape
    whole = False

    @property
    def folded(self) -> int:
        return min(self.shape.lanes, REGISTER)

    def carry(
        self: Any,
        semiring: Semiring,
        window: Window,
        back: bool,
        source: Pointer,
        target: Pointer,
        origins: Indices,
        gap: int,
    ) -> None:
        chain, shape = window.chain, self.shape
        columns, chunks = window.lanes.work, chain.length // shape.width
        totals = pointer(columns, chunks * shape.size)
        seconds = pointer(totals, chunks * shape.size)
        _turn(shape, source, columns, chunks)
        self.carry_columns(semiring, chain, back, columns, totals, seconds, origins, gap)
        for state in range(chain.n_states, chain.length):
            store(totals, state, load(shape.column, totals, 0))
        _turn(shape.turned, totals, target, chunks)
        for chunk in range(chunks if semiring.maximal else 0):
            predecessors = retyped(window.job.out, semiring.index_type)
            rows = pointer(predecessors, gap * chain.length + chunk * shape.width)
            best = transposed(load(shape.turned, seconds, chunk))
            scatter_marks(rows, origins, chain.length, best)

    def tally(
        self: Any,
        semiring: Semiring,
        window: Window,
        before: Pointer,
        normaliser: Vector,
        origins: Indices,
        gap: int,
    ) -> None:
        shape, chunks = self.shape, window.chain.length // self.shape.width
        departures = window.lanes.work
        arrivals = pointer(departures, chunks * shape.size)
        _turn(shape, before, departures, chunks)
        for chunk in range(chunks):
            after = semiring.times(load(shape, window.lanes.current, chunk), normaliser)
            store(arrivals, chunk, transposed(after))
        self.tally_columns(semiring, window, departures, arrivals, origins, gap)


@compiled_methods
@dataclass(frozen=True)
class Edges(_ByState):
    """The allowed transitions alone, grouped by target.

    The edges' array holds each target's bounds among the weights, and then each weight's source.
    """

    def carry_columns(
        self,
        semiring: Semiring,
        chain: Any,
        back: bool,
        columns: Pointer,
        totals: Pointer,
        seconds: Pointer,
        origins: Indices,
        gap: int,
    ) -> None:
        offsets = chain.backward_edges if back else chain.forward_edges
        weights, column = chain.backward if back else chain.forward, self.shape.column
        sources = pointer(offsets, chain.n_states + 1)
        for state in range(chain.n_states):
            edge, total, origin = offsets[state], filled(column, semiring.zero), 0
            if edge < offsets[state + 1]:
                origin = sources[edge]
                total = semiring.times(load(column, columns, origin), weights[edge])
            second = semiring.begin(total, origin)
            while edge + 1 < offsets[state + 1]:
                edge += 1
                arriving = semiring.times(load(column, columns, sources[edge]), weights[edge])
                total, second = semiring.merge(total, second, arriving, sources[edge])
            store(totals, state, semiring.finish(total, second))
            if semiring.maximal:
                store(seconds, state, second)

    def tally_columns(
        self,
        semiring: Semiring,
        window: Window,
        departures: Pointer,
        arrivals: Pointer,
        origins: Indices,
        gap: int,
    ) -> None:
        chain, column = window.chain, self.shape.column
        offsets, sources = chain.forward_edges, pointer(chain.forward_edges, chain.n_states + 1)
        for state in range(chain.n_states):
            arrival = load(column, arrivals, state)
            for edge in range(offsets[state], offsets[state + 1]):
                leaving = semiring.times(
                    load(column, departures, sources[edge]), chain.forward[edge]
                )
                expected = semiring.probabilities(semiring.times(leaving, arrival))
                add_folded(pointer(window.lanes.tally, edge * self.folded), expected)

    def weigh(
        self, semiring: Semiring, chain: Any, row: Pointer, target: int, gap: int, out: Pointer
    ) -> None:
        offsets, sources = chain.forward_edges, pointer(chain.forward_edges, chain.n_states + 1)
        for state in range(chain.n_states):
            out[state] = semiring.zero
        for edge in range(offsets[target], offsets[target + 1]):
            out[sources[edge]] = semiring.times(row[sources[edge]], chain.forward[edge])


MOVE, EVENTS, STAY = range(3)


@compiled_methods
@dataclass(frozen=True)
class Redraw(_ByState):
    """Stay, or else leave state i with one weight and land on j with another.

    The weights are those of leaving and then those of landing. A gap's row has the weight of a
    redraw, the expected redraws given at least one, and the weight of staying. For Viterbi, staying
    and redrawing the same state are one transition, whose weight the row gives for every state.
    """

    def departures(self, semiring: Semiring, chain: Any, leave: Pointer, columns: Pointer) -> Any:
        total = semiring.times(load(self.shape.column, columns, 0), leave[0])
        second = semiring.begin(total, 0)
        for state in range(1, chain.n_states):
            leaving = semiring.times(load(self.shape.column, columns, state), leave[state])
            total, second = semiring.merge(total, second, leaving, state)
        return total, second

    def carry_columns(
        self,
        semiring: Semiring,
        chain: Any,
        back: bool,
        columns: Pointer,
        totals: Pointer,
        seconds: Pointer,
        origins: Indices,
        gap: int,
    ) -> None:
        leave, column = chain.backward if back else chain.forward, self.shape.column
        size = STAY + (chain.n_states if semiring.maximal else 1)
        row = pointer(chain.gaps, gap * size)
        moving, mover = self.departures(semiring, chain, leave, columns)
        moving = semiring.times(moving, gather(column, pointer(row, MOVE), origins, size))
        stay = gather(column, pointer(row, STAY), origins, size)
        for state in range(chain.n_states):
            if semiring.maximal:
                stay = gather(column, pointer(row, STAY + state), origins, size)
            landing = semiring.times(moving, leave[chain.n_states + state])
            staying = semiring.times(load(column, columns, state), stay)
            total, second = semiring.merge(landing, mover, staying, state)
            store(totals, state, semiring.finish(total, second))
            if semiring.maximal:
                store(seconds, state, second)

    def tally_columns(
        self,
        semiring: Semiring,
        window: Window,
        departures: Pointer,
        arrivals: Pointer,
        origins: Indices,
        gap: int,
    ) -> None:
        """Redraws that land on each state, then the number of redraw events."""
        chain, column, tally = window.chain, self.shape.column, window.lanes.tally
        row, redrawn = pointer(chain.gaps, gap * (STAY + 1)), filled(column, 0.0)
        total, second = self.departures(semiring, chain, chain.forward, departures)
        move = gather(column, pointer(row, MOVE), origins, STAY + 1)
        moving = semiring.times(semiring.finish(total, second), move)
        for state in range(chain.n_states):
            landing = semiring.times(load(column, arrivals, state), chain.backward[state])
            expected = semiring.probabilities(semiring.times(moving, landing))
            add_folded(pointer(tally, state * self.folded), expected)
            redrawn += expected
        events = gather(column, pointer(row, EVENTS), origins, STAY + 1)
        add_folded(pointer(tally, chain.n_states * self.folded), redrawn * events)

    def weigh(
        self, semiring: Semiring, chain: Any, row: Pointer, target: int, gap: int, out: Pointer
    ) -> None:
        moving = semiring.times(chain.gaps[gap * (STAY + 1) + MOVE], chain.backward[target])
        stay = chain.gaps[gap * (STAY + 1) + STAY]
        for state in range(chain.n_states):
            out[state] = semiring.times(row[state], moving)
        either = stay + moving
        if semiring.logarithmic:
            either = maximum(stay, moving)
            either += math.log1p(math.exp(minimum(stay, moving) - maximum(either, -1e300)))
        out[target] = semiring.times(row[target], either)
