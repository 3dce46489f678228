"""What needs the forward weights at every position: posteriors, expected counts, sampled paths."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats, Integers
from strandwise.hmm.kernels.compiler.structs import Bytes
from strandwise.hmm.kernels.jit import routine
from strandwise.hmm.kernels.posteriors import write_sums
from strandwise.hmm.kernels.window import NO_BYTES, NO_INTEGERS, Checkpoints, Job
from strandwise.hmm.parameters import ModelParameters

from .batch import SequenceBatch, index_type
from .lattice import Lattice
from .routines import Routines
from .settling import settle_batch, unsettled


class BlockCounts(NamedTuple):
    """Expected counts over a block."""

    first: Floats  # (states,) at the first positions of sequences
    last: Floats
    transitions: Floats
    emissions: Any


def as_bytes(array: NDArray[Any]) -> Bytes:
    return array.ravel().view(np.uint8)


class SmoothingLattice(Lattice):
    """The forward weights are settled at once, and with `backward` those too.

    A lone tile has its likelihood only once it has been smoothed.
    """

    keeps_history = True

    def __init__(
        self, model: ModelParameters, batch: SequenceBatch, threads: int | None, *, backward: bool
    ) -> None:
        super().__init__(model, batch, threads)
        self._backward = unsettled(-1, self.tiles.count, model.n_states)
        if self.tiles.n_lone < self.tiles.count:
            self.sweep(self.forward, lone=False)
            self.require_possible()
            if backward:
                self.sweep(self._backward, lone=False)

    def _settle(self, settled: Checkpoints, job_for: Any) -> None:
        """`job_for` takes a range of positions, and then the routines."""

        def settler(block: slice, guessing: bool) -> None:
            queue = self.tiles.queue(block, lone=True) if guessing else NO_INTEGERS
            job = job_for(*self.tiles.span(block))
            self.run(job, settled, block, queue, settling=True, guessing=guessing)

        settle_batch(self.tiles, self.blocks, settled, settler, self.threads)
        self.require_possible()

    def all_posteriors(self) -> Floats:
        """Needs no backward weights: they are settled as it goes, which saves a pass."""
        out = np.empty((len(self.batch), self.model.n_states))

        def job_for(start: int, stop: int) -> Callable[[Routines], Job]:
            rows = as_bytes(out[start:stop])
            return lambda routines: Job(*routines.smooth, routines.write_rows, 0, True, False, rows)

        self._settle(self._backward, job_for)
        return out

    def drawn_path(self, seed: np.random.SeedSequence) -> Integers:
        path = np.empty(len(self.batch), index_type(self.model.n_states))

        def job_for(start: int, stop: int) -> Callable[[Routines], Job]:
            uniforms = np.random.Generator(np.random.PCG64(seed).advance(start)).random(
                stop - start
            )
            states = as_bytes(path[start:stop])
            return lambda routines: Job(*routines.draw, path=states, numbers=uniforms)

        self._settle(unsettled(-1, self.tiles.count, 1), job_for)
        return path

    def _smooth(self, block: slice, job_for: Callable[[Routines], Job]) -> None:
        self.run(
            job_for, self._backward, block, self.tiles.queue(block, lone=False), settling=False
        )
        self.require_possible(block)

    def posteriors(self, block: slice, groups: Sequence[Integers] | None = None) -> Floats:
        """With a column for each state, or for each group of states."""
        start, stop = self.tiles.span(block)
        out = np.empty((stop - start, self.model.n_states if groups is None else len(groups)))

        def job_for(routines: Routines) -> Job:
            if groups is None:
                return Job(*routines.smooth, routines.write_rows, out=as_bytes(out))
            bounds = np.cumsum([len(groups) + 1, *map(len, groups)])
            listed = np.concatenate([bounds, *groups]).astype(np.int64)
            writing = routine(write_sums), routines.to_columns
            return Job(
                *routines.smooth, *writing, out=as_bytes(out), n_groups=len(groups), groups=listed
            )

        self._smooth(block, job_for)
        return out

    def counts(self, block: slice) -> BlockCounts:
        n_states = self.model.n_states
        counts = np.zeros(2 * n_states + self.model.transitions.n_counts)
        tally = self.evidence.tally(self.routines, *self.tiles.span(block))
        gathering: Any = (
            tally.finish,
            tally.to_columns,
            False,
            True,
            as_bytes(tally.out),
            NO_BYTES,
        )
        gathering += counts, tally.n_groups, tally.groups
        self._smooth(block, lambda routines: Job._make(routines.smooth + gathering))
        first, last = counts[:n_states], counts[n_states : 2 * n_states]
        return BlockCounts(first, last, counts[2 * n_states :], tally.statistics())
