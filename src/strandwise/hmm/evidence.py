"""Emission weights for a range of positions, as the kernels take them."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Floats, aligned_empty, aligned_full, log_of

from .arithmetic import Arithmetic, lowest_finite
from .batch import Batch
from .emissions.base import Emission, TabulatedEmission

_LARGEST_LABELLED_TABLE = 2**24


class Rows(NamedTuple):
    table: Floats
    log_table: Floats
    codes: NDArray[np.uint32]
    lowest_log: float
    shifts: Floats | None  # what was taken out of each position's logarithms


class Evidence(Protocol):
    cells_per_block: int  # positions times states that one job should take

    def rows(self, start: int, stop: int, arithmetic: Arithmetic, length: int) -> Rows: ...


def _table_of(log_table: Floats, arithmetic: Arithmetic) -> Floats:
    if arithmetic is Arithmetic.SCALED:
        return np.exp(log_table, out=aligned_empty(*log_table.shape))
    return log_table


class ComputedEvidence:
    """A row for each position, from a function of the range."""

    cells_per_block = 2**19

    def __init__(self, log_likelihoods: Callable[[int, int], Floats]) -> None:
        self._log_likelihoods = log_likelihoods

    def rows(self, start: int, stop: int, arithmetic: Arithmetic, length: int) -> Rows:
        from .kernels.tables import shift_rows

        logs = np.require(self._log_likelihoods(start, stop), np.float64, ["C", "W"])
        if logs.ndim != 2 or len(logs) != stop - start or logs.shape[1] > length:
            raise ValueError(f"log-likelihoods of shape {logs.shape} do not fit the model")
        shifted, shifts = aligned_empty(len(logs), length), np.empty(len(logs))
        lowest = shift_rows(logs, shifted, shifts)
        codes = np.arange(len(logs), dtype=np.uint32)
        return Rows(_table_of(shifted, arithmetic), shifted, codes, lowest, shifts)


class TabulatedEvidence:
    """One table for all positions. With labels, it has a copy for each."""

    cells_per_block = 2**24

    def __init__(self, emission: TabulatedEmission, batch: Batch, log_masks: Floats) -> None:
        self._emission, self._batch = emission, batch
        self._log_table = (log_masks[:, None] + emission.log_table).reshape(-1, emission.n_states)
        self._lowest = lowest_finite(emission.log_table)
        self._tables: dict[Arithmetic, tuple[Floats, Floats]] = {}

    def rows(self, start: int, stop: int, arithmetic: Arithmetic, length: int) -> Rows:
        if arithmetic not in self._tables:
            padded = aligned_full(-np.inf, len(self._log_table), length)
            padded[:, : self._emission.n_states] = self._log_table
            self._tables[arithmetic] = _table_of(padded, arithmetic), padded
        codes = self._emission.codes(self._batch.stretch(start, stop))
        if self._batch.labels is not None:
            copies = (self._batch.labels[start:stop] + 1).astype(np.uint32)
            codes += copies * np.uint32(len(self._emission.log_table))
        if codes.shape != (stop - start,) or codes.max() >= len(self._log_table):
            raise ValueError("the emission's codes do not fit its table")
        return Rows(*self._tables[arithmetic], codes, self._lowest, None)


def evidence_of(emission: Emission, batch: Batch, allowed: Booleans | None) -> Evidence:
    """`allowed` is (labels, states): the states that each of the batch's labels permits."""
    log_masks = np.zeros((1, emission.n_states))  # row 0 is for unlabelled positions
    if allowed is not None:
        log_masks = np.concatenate([log_masks, log_of(allowed.astype(np.float64))])
    if isinstance(emission, TabulatedEmission) and (
        allowed is None or len(log_masks) * emission.log_table.size <= _LARGEST_LABELLED_TABLE
    ):
        return TabulatedEvidence(emission, batch, log_masks)

    def log_likelihoods(start: int, stop: int) -> Floats:
        logs = emission.log_likelihoods(batch.stretch(start, stop))
        return logs if batch.labels is None else logs + log_masks[batch.labels[start:stop] + 1]

    return ComputedEvidence(log_likelihoods)


def emission_statistics(
    emission: Emission, evidence: Evidence, batch: Batch, start: int, stop: int, weights: Floats
) -> Any:
    """`weights` holds the posteriors summed over each row of the evidence's table."""
    if isinstance(evidence, TabulatedEvidence):
        assert isinstance(emission, TabulatedEmission)
        return weights.reshape(-1, *emission.log_table.shape).sum(axis=0)
    return emission.statistics(batch.stretch(start, stop), weights)
