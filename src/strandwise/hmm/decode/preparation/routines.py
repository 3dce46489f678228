"""Choosing the structure and the vectors' shape for a model, and compiling what they need."""

import functools
from typing import Any

from strandwise.hmm.arithmetic import Arithmetic
from strandwise.hmm.decode.arguments import index_type
from strandwise.hmm.kernels import posteriors, recursion, tiles
from strandwise.hmm.kernels.draw import draw
from strandwise.hmm.kernels.emissions.staging import to_rows
from strandwise.hmm.kernels.jit import routine
from strandwise.hmm.kernels.semirings import LogSum, MaxPlus, Scaled
from strandwise.hmm.kernels.simd import REGISTER, Shape
from strandwise.hmm.kernels.smooth import smooth
from strandwise.hmm.kernels.structures import Dense, Edges, Redraw, Slices
from strandwise.hmm.kernels.traceback import trace_back
from strandwise.hmm.kernels.window import Job

# A dense row's pieces as (most states, lanes, width), by the doubles in a register and whether
# paths are summed. A vector must be enough work to hide a step's latency, and fit the registers.
_DENSE_SHAPES = {
    (8, True): [(2, 8, 2), (4, 8, 4), (8, 8, 8), (16, 4, 16), (24, 8, 8), (96, 4, 16), (0, 8, 16)],
    (8, False): [(2, 8, 2), (4, 8, 4), (8, 8, 8), (16, 4, 16), (24, 8, 8), (0, 4, 16)],
    (4, True): [(2, 8, 2), (4, 8, 4), (8, 4, 8), (12, 8, 4), (0, 4, 8)],
    (4, False): [(2, 8, 2), (4, 4, 4), (8, 2, 8), (12, 4, 4), (0, 2, 8)],
}
MAX_LANES = 8
_MAX_STATES_IN_LANES = 1024  # beyond this, several tiles' history would take too much memory


def _dense(n_states: int, sums: bool, lone: bool) -> Dense:
    if lone:  # the lanes would all do the same
        width = min(max(2, 1 << (n_states - 1).bit_length()), REGISTER * (8 if sums else 4))
        return Dense(Shape(1, width), n_states if n_states <= 8 else 0)
    shapes = _DENSE_SHAPES[REGISTER, sums]
    _, lanes, width = next((shape for shape in shapes if shape[0] >= n_states), shapes[-1])
    return Dense(Shape(lanes, width), n_states if n_states <= width <= 8 else 0)


class Routines:
    """The addresses of routines for one kind of model. Each is compiled when first asked for."""

    def __init__(self, kind: str, n_states: int, arithmetic: Arithmetic, lone: bool) -> None:
        self.arithmetic, self._path = arithmetic, MaxPlus(index_type(n_states))
        summing = {Arithmetic.SCALED: Scaled(), Arithmetic.LOG_SUM: LogSum()}
        self.semiring: Any = summing.get(arithmetic, self._path)
        self.structure: Any = _dense(n_states, arithmetic.sums, lone)
        if kind != "dense" or arithmetic is Arithmetic.LOG_SUM:
            shape = Shape(MAX_LANES if n_states <= _MAX_STATES_IN_LANES else 1, REGISTER)
            self.structure = Redraw(shape) if kind == "redraw" else Edges(shape)
            if kind != "redraw" and arithmetic is Arithmetic.LOG_SUM and (lone or shape.lanes == 1):
                self.structure = Slices(Shape(1, REGISTER))  # exponentials are the work
        self.lanes, self.width = self.structure.shape.lanes, self.structure.shape.width
        self.length = -(-n_states // self.width) * self.width
        self.piece = min(max(2, 1 << (n_states - 1).bit_length()), REGISTER)  # of a plain row
        self.advance = routine(recursion.advance, self.semiring, self.structure)
        self.sweep = Job(
            routine(tiles.fill), routine(tiles.enter), routine(tiles.leave), handing=True
        )

    @functools.cached_property
    def smooth(self) -> tuple[int, int, int, int, int]:
        """The first fields of a `Job`."""
        fill, enter, leave = self.sweep[:3]
        retreat = routine(recursion.retreat, self.semiring, self.structure)
        return routine(smooth), enter, leave, fill, retreat

    @functools.cached_property
    def draw(self) -> tuple[int, int, int, int]:
        fill, enter, leave = self.sweep[:3]
        return routine(draw, self.semiring, self.structure, self._path), enter, leave, fill

    @functools.cached_property
    def trace_back(self) -> int:
        return routine(trace_back, self.semiring)

    @functools.cached_property
    def write_rows(self) -> int:
        return routine(posteriors.write_rows, Shape(1, self.piece))

    @functools.cached_property
    def count_codes(self) -> int:
        return routine(posteriors.count_codes, Shape(self.lanes, self.piece))

    @functools.cached_property
    def to_columns(self) -> int:
        return routine(posteriors.to_columns, Shape(REGISTER, self.piece))

    @functools.cached_property
    def to_rows(self) -> int:
        return routine(to_rows, Shape(REGISTER, self.piece))


routines_for = functools.lru_cache(1024)(Routines)
