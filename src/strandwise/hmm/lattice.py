"""Running the kernels over a batch: on threads, in bounded memory, in logarithms where needed.

Only checkpoints at tile edges are kept for the whole batch. Threads settle blocks of tiles from
a guess (see `kernels.sweep`), and then the seams between blocks are mended in order.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, aligned_empty, aligned_full, log_of
from strandwise.errors import ImpossibleSequenceError
from strandwise.parallel import ordered_map

from .arithmetic import Arithmetic
from .batch import Batch, index_type
from .evidence import Evidence
from .kernels.semirings import SMALLEST_SAFE_STEP
from .kernels.smooth import Counts, smooth
from .kernels.sweep import Checkpoints, Sweep, settle
from .kernels.tiles import Lanes, Window
from .kernels.trace import Trace
from .tiling import Tiles
from .transitions import Operator, pad_with_first

if TYPE_CHECKING:
    from .model import HMM

_FIRST_MENDING = 4  # tiles after a seam; doubled until the mending stops short of the last
_PRIVATE_COUNTS = 2**12  # cells of a table small enough for each lane to count in its own


class _Prepared(NamedTuple):
    window: Window
    operator: Operator
    lanes: Lanes
    shifts: Floats | None


class BlockCounts(NamedTuple):
    """Expected counts over a block."""

    first: Floats  # (states,) at the first positions of sequences
    last: Floats
    transitions: Floats
    weights: Floats  # (rows of the evidence's table, states)


JobFor = Callable[[_Prepared, slice, int], Any]


def _unsettled(step: int, n_tiles: int, size: int) -> Checkpoints:
    entries, exits = np.full((n_tiles, size), np.nan), np.zeros((n_tiles, size))
    return Checkpoints(
        step, np.zeros(size), entries, exits, np.zeros(n_tiles), np.zeros(n_tiles, bool)
    )


def _part(whole: Checkpoints, block: slice, *, guessing: bool) -> Checkpoints:
    neighbour = block.start - 1 if whole.step > 0 else block.stop
    known = not guessing and 0 <= neighbour < len(whole.exits)
    incoming = whole.exits[neighbour] if known else whole.incoming
    rows = whole.entries[block], whole.exits[block], whole.gains[block], whole.delicate[block]
    return Checkpoints(whole.step, incoming, *rows)


def _lanes(operator: Operator, tile_length: int) -> Lanes:
    count = len(operator.forward.shape[0])
    size = count * operator.row_length
    bundles = aligned_empty(4 + tile_length, size)
    finals = np.empty((count, operator.row_length + 1))
    return Lanes._make([*np.zeros((5, count), np.int64), *bundles[:4], finals, bundles[4:]])


def _sweep(prepared: _Prepared, block: slice, step: int) -> Sweep:
    return Sweep(prepared.window.forward if step > 0 else prepared.window.backward)


class Lattice:
    """A batch under a model, with the forward weights settled and, if asked, the backward."""

    def __init__(
        self,
        model: "HMM",
        batch: Batch,
        evidence: Evidence,
        arithmetic: Arithmetic,
        threads: int | None,
        *,
        backward: bool = False,
    ) -> None:
        self.model, self.batch, self.evidence = model, batch, evidence
        self.arithmetic, self.threads = arithmetic, threads
        self.tiles = Tiles.of(batch.offsets, model.n_states)
        self._log_start = log_of(model.start)
        self._log_end = np.zeros(model.n_states) if model.end is None else log_of(model.end)
        self._edge_weights: dict[Arithmetic, list[Floats]] = {}
        n_tiles = len(self.tiles.bounds) - 1
        self._shifts = np.zeros(n_tiles)
        steps = (1, -1) if backward else (1,)
        self._sweeps = [_unsettled(step, n_tiles, model.n_states) for step in steps]
        self._settle_all(self._sweeps, _sweep)

    def blocks(self, cells: int | None = None) -> list[slice]:
        return self.tiles.blocks(self.model.n_states, cells or self.evidence.cells_per_block)

    def span(self, block: slice) -> tuple[int, int]:
        return int(self.tiles.bounds[block.start]), int(self.tiles.bounds[block.stop])

    def _prepare(self, tiles: Tiles, arithmetic: Arithmetic) -> _Prepared:
        start, stop = int(tiles.bounds[0]), int(tiles.bounds[-1])
        gaps = None if self.batch.gaps is None else self.batch.gaps[start : stop + 1]
        operator = self.model.transitions.operator(arithmetic, gaps)
        rows = self.evidence.rows(start, stop, arithmetic, operator.row_length)
        if arithmetic not in self._edge_weights:
            self._edge_weights[arithmetic] = [
                pad_with_first(arithmetic.weights(logs), operator.row_length)
                for logs in (self._log_start, self._log_end)
            ]
        first, last = self._edge_weights[arithmetic]
        safe = operator.lowest_log_step + rows.lowest_log >= math.log(SMALLEST_SAFE_STEP)
        bounds = tiles.bounds - start
        window = Window(
            semiring=arithmetic.semiring,
            forward=operator.forward,
            backward=operator.backward,
            start=first,
            end=last,
            table=rows.table,
            log_table=rows.log_table,
            codes=rows.codes,
            trusted=0.0 if safe else -1.0,
            bounds=bounds,
            breaks=tiles.breaks,
        )
        lanes = _lanes(operator, int((bounds[1:] - bounds[:-1]).max()))
        return _Prepared(window, operator, lanes, rows.shifts)

    def _settle(
        self, tiles: Tiles, block: slice, parts: list[Checkpoints], job_for: JobFor
    ) -> _Prepared:
        for arithmetic in (self.arithmetic, Arithmetic.LOG_SUM):
            prepared = self._prepare(tiles, arithmetic)
            for part in parts:
                settle(job_for(prepared, block, part.step), prepared.window, part, prepared.lanes)
            parts = [part for part in parts if part.delicate.any()]
            if not parts:
                break
        return prepared

    def _settle_all(self, wholes: list[Checkpoints], job_for: JobFor) -> None:
        def guess(block: slice) -> None:
            parts = [_part(whole, block, guessing=True) for whole in wholes]
            prepared = self._settle(self.tiles.between(block), block, parts, job_for)
            if prepared.shifts is not None:
                self._shifts[block] = np.add.reduceat(prepared.shifts, prepared.window.bounds[:-1])

        blocks = self.blocks()
        for _ in ordered_map(guess, blocks, self.threads):
            pass
        for whole in wholes:
            for block in blocks[:: whole.step]:
                self._mend(whole, block, job_for)

    def _mend(self, whole: Checkpoints, block: slice, job_for: JobFor) -> None:
        """Compute a block again from its true entry, as far as that changes anything."""
        low, high, size = block.start, block.stop, _FIRST_MENDING
        while low < high and not self.tiles.breaks[low if whole.step > 0 else high]:
            if whole.step > 0:
                part = slice(low, min(low + size, high))
                low, far = part.stop, part.stop - 1
            else:
                part = slice(max(high - size, low), high)
                high = far = part.start
            before = whole.exits[far].copy()
            checkpoints = _part(whole, part, guessing=False)
            self._settle(self.tiles.between(part), part, [checkpoints], job_for)
            if np.array_equal(before, whole.exits[far]):
                return
            size *= 2

    def log_totals(self) -> Floats:
        """Each sequence's log-likelihood, or its best path's score."""
        forward, edges = self._sweeps[0], np.flatnonzero(self.tiles.breaks)
        endings = forward.exits[edges[1:] - 1] + self._log_end
        combine = np.logaddexp if self.arithmetic.sums else np.maximum
        gains = np.add.reduceat(forward.gains + self._shifts, edges[:-1])
        return np.asarray(gains + combine.reduce(endings, axis=1))

    def require_possible(self) -> None:
        """Raise for the first position that no path can reach."""
        impossible = np.flatnonzero(self.log_totals() == -np.inf)
        if len(impossible) == 0:
            return
        forward = self._sweeps[0]
        offset, end = self.batch.offsets[impossible[0] : impossible[0] + 2]
        tile = int(np.argmax(forward.gains == -np.inf))
        position, cause = end - 1, "no state that the model can be in here may end a sequence"
        if forward.gains[tile] == -np.inf and self.tiles.bounds[tile] < end:
            bounds = np.arange(self.tiles.bounds[tile], self.tiles.bounds[tile + 1] + 1)
            steps = _unsettled(1, len(bounds) - 1, self.model.n_states)
            steps.incoming[:] = forward.entries[tile]
            self._settle(Tiles(bounds, bounds == offset), slice(0), [steps], _sweep)
            position = bounds[np.argmax(steps.gains == -np.inf)]
            fitting = "" if self.batch.labels is None else " and fits the labels"
            cause = f"no state that the model can be in here emits this observation{fitting}"
        sequence = int(self.batch.members[impossible[0]])
        raise ImpossibleSequenceError(
            int(position - offset), f"the sequence is impossible: {cause}", sequence
        )

    def trace(self, seed: np.random.SeedSequence | None = None) -> Integers:
        """The best path or, if the arithmetic sums, one drawn with `seed`."""
        path = np.empty(len(self.batch), index_type(self.model.n_states))

        def job_for(prepared: _Prepared, block: slice, step: int) -> Trace:
            start, stop = self.span(block)
            uniforms = np.empty(0)
            if self.arithmetic.sums:  # each position has its own number, however often it is read
                uniforms = np.random.Generator(np.random.PCG64(seed).advance(start)).random(
                    stop - start
                )
            return Trace(self._sweeps[0].entries[block], uniforms, path[start:stop])

        self._settle_all([_unsettled(-1, len(self._shifts), 1)], job_for)
        return path

    def posteriors(self, block: slice, out: Floats | None = None) -> Floats:
        start, stop = self.span(block)
        out = np.empty((stop - start, self.model.n_states)) if out is None else out
        self._smooth(block, out)
        return out

    def counts(self, block: slice) -> BlockCounts:
        n_states, parts = self.model.n_states, []
        for operator, counts in self._smooth(block, None):
            first, last = counts.edges[:, :n_states]
            tally = counts.transitions.reshape(operator.tally_shape).sum(axis=1)
            transitions = self.model.transitions.counts(tally)
            weights = counts.emissions[..., :n_states]
            weights = weights[0] if len(weights) == 1 else weights.sum(axis=0)
            parts.append(BlockCounts(first, last, transitions, weights))
        return parts[0] if len(parts) == 1 else BlockCounts(*map(np.add, *parts))

    def _smooth(self, block: slice, out: Floats | None) -> list[tuple[Operator, Counts]]:
        forward, backward = self._sweeps
        delicate = forward.delicate[block] | backward.delicate[block]
        results = []
        for arithmetic in (Arithmetic.SCALED, Arithmetic.LOG_SUM):
            chosen = np.flatnonzero(delicate == (arithmetic is Arithmetic.LOG_SUM))
            if len(chosen) == 0:
                continue
            window, operator, lanes, *_ = self._prepare(self.tiles.between(block), arithmetic)
            n_codes = len(window.table) if out is None else 0
            copies = len(lanes.tiles) if window.table.size <= _PRIVATE_COUNTS else 1
            counts = Counts(
                aligned_full(0.0, copies, n_codes, operator.row_length),
                aligned_full(0.0, *operator.tally_shape).ravel() if out is None else np.empty(0),
                np.zeros((2, operator.row_length)),
            )
            entries = forward.entries[block], backward.entries[block]
            target = np.empty((0, 0)) if out is None else out
            if smooth(window, chosen, *entries, lanes, target, counts):
                results.append((operator, counts))
            else:
                delicate[:] = True
        return results
