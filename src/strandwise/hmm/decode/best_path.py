"""The Viterbi path through a batch, in one pass and bounded memory.

Predecessors are kept for one block at a time and followed at once, from a guess at its last
state. Only the few tiles by each seam are then swept and followed again.
"""

from typing import Any

import numpy as np

from strandwise.arrays import Integers
from strandwise.hmm.arithmetic import Arithmetic
from strandwise.hmm.kernels.compiler.structs import Bytes
from strandwise.hmm.kernels.traceback import LANES
from strandwise.hmm.kernels.window import NO_INTEGERS, Checkpoints, Job
from strandwise.hmm.parameters import ModelParameters

from .arguments import index_type
from .batch import SequenceBatch
from .lattice import Lattice
from .preparation.evidence import Evidence
from .settling import repair, unsettled


class ViterbiLattice(Lattice):
    """`states` is the path. With `scores` for emissions, every allowed transition is free."""

    def __init__(
        self,
        model: ModelParameters,
        batch: SequenceBatch,
        threads: int | None,
        scores: Evidence | None = None,
        recording: list[Any] | None = None,
    ) -> None:
        arithmetic = Arithmetic.MAX_PLUS if scores is None else Arithmetic.LEGAL
        super().__init__(model, batch, threads, scores, arithmetic, recording)
        self.states: Integers = np.empty(len(batch), index_type(model.n_states))
        self._handed = unsettled(-1, self.tiles.count, 1)
        self.sweep(self.forward, lone=True)
        self.require_possible()
        for block in reversed(self.blocks if len(self.blocks) > 1 else []):
            repair(self.tiles, self._handed, block, self._trace_back_again)
            lone = self.tiles.breaks[block] & self.tiles.breaks[1:][block]
            if len(stale := np.flatnonzero((self._handed.flags[block] == 0) & ~lone)):
                self._trace_back_again(slice(block.start, block.start + int(stale[-1]) + 1), False)

    def _sweep_to_predecessors(
        self, block: slice, queue: Integers, settling: bool, guessing: bool
    ) -> Bytes:
        start, stop = self.tiles.span(block)
        table = np.empty((stop - start) * self.routines.length * self.states.itemsize, np.uint8)
        job = Job(*self.routines.sweep[:3], handing=settling, out=table)
        self.run(lambda _: job, self.forward, block, queue, settling=settling, guessing=guessing)
        return table

    def sweep_block(self, settled: Checkpoints, lone: bool, block: slice, guessing: bool) -> None:
        if guessing:
            table = self._sweep_to_predecessors(
                block, self.tiles.queue(block, lone=True), True, True
            )
            self._trace_back(block, table, self.tiles.queue(block, lone=True), True)
        else:  # a seam is being repaired, which may change these tiles' predecessors
            self._sweep_to_predecessors(block, NO_INTEGERS, True, False)
            self._handed.flags[block] = 0

    def _trace_back_again(self, block: slice, guessing: bool) -> None:
        table = self._sweep_to_predecessors(
            block, self.tiles.queue(block, lone=False), False, False
        )
        self._trace_back(block, table, NO_INTEGERS, guessing)

    def _trace_back(self, block: slice, table: Bytes, queue: Integers, guessing: bool) -> None:
        path = self.states[slice(*self.tiles.span(block))].view(np.uint8)
        job = Job(self.routines.trace_back, out=table, path=path)
        self.run(
            lambda _: job, self._handed, block, queue, settling=True, guessing=guessing, lanes=LANES
        )
