"""A batch under a model: running the kernels over it, in logarithms where that is needed.

Only checkpoints at tile edges are kept for the whole batch, so memory stays bounded.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.errors import ImpossibleSequenceError
from strandwise.hmm.arithmetic import Arithmetic
from strandwise.hmm.kernels.jit import routine
from strandwise.hmm.kernels.replay import run_again
from strandwise.hmm.kernels.settle import run, settle
from strandwise.hmm.kernels.window import NO_INTEGERS, Chain, Checkpoints, Job
from strandwise.hmm.parameters import ModelParameters

from .batch import SequenceBatch
from .preparation.chains import chain_of
from .preparation.evidence import Evidence, evidence_of
from .preparation.routines import Routines, routines_for
from .preparation.scratch import scratch_layout, slot_stride
from .settling import rows_of, settle_batch, unsettled
from .tiling import Tiles

_KEPT_CELLS = 2**18  # of a batch whose scratch space, with its emissions, lasts from pass to pass
_TALLY_SIZE = Chain._fields.index("tally_size")
_SCALED, _LOG_SUM = Arithmetic.SCALED, Arithmetic.LOG_SUM

JobFor = Callable[[Routines], Job]


class Lattice:
    """The forward algorithm. `blocks` are what threads share.

    With a `recording`, passes are not run. They stay in its scratch space for `kernels.replay`, and
    the list keeps what they point to.
    """

    keeps_history = False

    def __init__(
        self,
        model: ModelParameters,
        batch: SequenceBatch,
        threads: int | None,
        evidence: Evidence | None = None,
        arithmetic: Arithmetic = _SCALED,
        recording: list[Any] | None = None,
        tiles: Tiles | None = None,
    ) -> None:
        self.model, self.batch, self.threads, self.arithmetic = model, batch, threads, arithmetic
        self.evidence = evidence = evidence or evidence_of(model, batch)
        whole = recording is not None or tiles is not None
        self.tiles = tiles = tiles or batch.tiles(model.n_states, evidence.n_columns > 0)
        n_states = model.n_states
        self._cycles = model.transitions.cycles + evidence.cycles * n_states
        self._recording, self.blocks = recording, [slice(0, tiles.count)]
        if not whole and tiles.count > 1:
            self.blocks = self.blocks_of(evidence.cells_per_block)
        self.forward = unsettled(1, tiles.count, n_states)
        self.routines = self._routines(arithmetic)
        cells = tiles.count * tiles.longest * self.routines.length
        self.is_small = cells <= _KEPT_CELLS or recording is not None
        self._prepared: dict[Routines, tuple[tuple[Any, ...], Floats]] = {}

    def _routines(self, arithmetic: Arithmetic) -> Routines:
        kind, lone = self.model.transitions.structure, self.tiles.count == 1
        return routines_for(kind, self.model.n_states, arithmetic, lone)

    def recorded(self) -> tuple[int, int, Floats, int]:
        """The first arguments of `kernels.replay`'s kernels."""
        memory = self._prepared[self.routines][1]
        return routine(run_again), routine(settle), memory, len(self._recording or ())

    def blocks_of(self, cells: int) -> list[slice]:
        return self.tiles.blocks(self.model.n_states, cells, self._cycles)

    def _prepare(self, routines: Routines, block: slice) -> tuple[tuple[Any, ...], Floats]:
        """The fields of a `Window` up to its checkpoints, and its scratch space."""
        tiles, evidence, gaps = self.tiles, self.evidence, self.batch.gaps
        whole = self.is_small and block.stop - block.start == tiles.count
        if whole and routines in self._prepared:
            return self._prepared[routines]
        start, stop = tiles.span(block)
        chain = chain_of(self.model, routines, None if gaps is None else gaps[start : stop + 1])
        per_tile = whole and self.keeps_history and tiles.n_lone < tiles.count
        stride, slots = slot_stride(tiles.longest), tiles.count if per_tile else routines.lanes
        tally = chain[_TALLY_SIZE] if self.keeps_history else None
        offsets, size = scratch_layout(
            routines, stride, slots, tally, evidence.n_columns, evidence.spare
        )
        fields = (
            *chain,
            *evidence.fields(routines, start, stop),
            *(stride, per_tile, *offsets, np.zeros(slots, np.int64)),
            *(tiles.count, tiles.bounds, tiles.breaks.view(np.uint8), *self.forward),
        )
        prepared = fields, np.empty(size)
        if whole:
            self._prepared[routines] = prepared
        return prepared

    def run(
        self,
        job_for: JobFor,
        settled: Checkpoints,
        block: slice,
        queue: Integers,
        *,
        settling: bool,
        guessing: bool = False,
        lanes: int = 0,
    ) -> None:
        """Do a job to a `Scope`, and then in logarithms to those tiles that underflowed."""
        routines = self.routines
        while True:
            fields, memory = self._prepare(routines, block)
            scope = block.start, block.stop, lanes or routines.lanes, len(queue), queue
            fields = (*fields, *settled, *job_for(routines), *scope, settling, guessing)
            if self._recording is not None:
                run(0, fields, memory, len(self._recording))
                self._recording.append(fields)
                return
            if not run(routine(settle), fields, memory, 0):
                return
            routines = self._routines(_LOG_SUM)

    def sweep_block(self, settled: Checkpoints, lone: bool, block: slice, guessing: bool) -> None:
        queue = self.tiles.queue(block, lone=True) if lone and guessing else NO_INTEGERS
        self.run(_sweeping, settled, block, queue, settling=True, guessing=guessing)

    def sweep(self, settled: Checkpoints, *, lone: bool) -> None:
        """Settle one direction's checkpoints. Lone tiles have none, but have their likelihood."""
        if lone or self.tiles.n_lone < self.tiles.count:
            settler = functools.partial(self.sweep_block, settled, lone)
            settle_batch(self.tiles, self.blocks, settled, settler, self.threads)

    def log_totals(self) -> Floats:
        """Each sequence's log-likelihood, or its Viterbi path's score."""
        if self.tiles.n_lone == self.tiles.count:
            return self.forward.gains
        return np.add.reduceat(self.forward.gains, self.tiles.breaks[:-1].nonzero()[0])

    def require_possible(self, block: slice = slice(None)) -> None:
        """Raise for the batch's first position that no path can reach, if the block has any."""
        gains = self.forward.gains[block]
        if gains[gains.argmin()] > -np.inf:
            return
        fresh = Lattice(self.model, self.batch, 1, self.evidence)
        fresh.sweep(fresh.forward, lone=True)
        raise fresh._impossibility()

    def _impossibility(self) -> ImpossibleSequenceError:
        """Go over the first impossible tile again, with a tile for each position."""
        tile, offsets = int(np.argmax(self.forward.gains == -np.inf)), self.batch.offsets
        start, stop = self.tiles.span(slice(tile, tile + 1))
        member = int(np.searchsorted(offsets, start, side="right")) - 1
        bounds = np.append(offsets[member], np.arange(start, stop + 1))
        tiles = Tiles(bounds, bounds == offsets[member], 1, 0)
        steps = Lattice(self.model, self.batch, 1, self.evidence, tiles=tiles)
        steps.forward.exits[: self.model.n_states] = rows_of(self.forward, self.forward.entries)[
            tile
        ]
        steps.sweep_block(steps.forward, False, slice(1, tiles.count), False)
        position, cause = stop - 1, "no state that the model can be in here may end a sequence"
        if (stuck := steps.forward.gains == -np.inf).any():
            position, fitting = bounds[stuck.argmax()], ""
            if self.batch.labels is not None:
                fitting = " and fits the labels"
            cause = f"no state that the model can be in here emits this observation{fitting}"
        return ImpossibleSequenceError(
            int(position - offsets[member]),
            f"the sequence is impossible: {cause}",
            int(self.batch.members[member]),
        )


def _sweeping(routines: Routines) -> Job:
    return routines.sweep
