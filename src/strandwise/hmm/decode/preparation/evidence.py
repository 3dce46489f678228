"""A batch's emissions, as the kernels take them: looked up, computed there, or given."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats, aligned_empty
from strandwise.hmm.decode.arguments import UNLABELLED
from strandwise.hmm.decode.batch import SequenceBatch
from strandwise.hmm.emissions.base import Emission, Factor, TabulatedEmission
from strandwise.hmm.kernels.compiler.structs import Bytes, Int64s
from strandwise.hmm.kernels.emissions.plans import can_estimate, plan_of
from strandwise.hmm.kernels.emissions.staging import Storage, stage_codes, stage_factors
from strandwise.hmm.kernels.jit import routine
from strandwise.hmm.kernels.posteriors import add_statistics
from strandwise.hmm.kernels.window import NO_FLOATS, NO_INTEGERS, Factors, Lookup
from strandwise.hmm.parameters import ModelParameters

from .routines import MAX_LANES, Routines

_MAX_LABELLED_TABLE = 2**24
_PRIVATE_COUNTS = 2**12  # cells of a table small enough for each lane to count in a copy
_NO_LOOKUP = Lookup(0, 0, 0, 0, NO_FLOATS, NO_FLOATS, False, NO_FLOATS)
_NO_FACTORS = Factors(0, 0, NO_INTEGERS, NO_FLOATS)


def _readable(array: NDArray[Any]) -> Bytes:
    """One type for every array, so that the kernel's entry is compiled once."""
    data = array.ravel().view(np.uint8)
    data.setflags(write=False)
    return data


_NO_LABELS = _readable(NO_FLOATS), NO_INTEGERS


class Tally(NamedTuple):
    """How a job gathers the emissions' sufficient statistics."""

    statistics: Callable[[], Any]  # afterwards
    finish: Callable[[Routines], tuple[int, int]]  # the job's `finish` and `to_columns`
    out: Floats
    n_groups: int = 0
    groups: Int64s = NO_INTEGERS


def _by_code(routines: Routines) -> tuple[int, int]:
    return routines.count_codes, 0


def _by_factor(routines: Routines) -> tuple[int, int]:
    return routine(add_statistics), routines.to_columns


def _by_position(routines: Routines) -> tuple[int, int]:
    return routines.write_rows, 0


class Evidence(Protocol):
    cells_per_block: int  # positions times states that one job may take
    cycles: float  # about, for a position and state
    n_columns: int  # that are staged, or 0 if emissions are looked up
    n_sums: int  # sufficient statistics
    spare: int

    def fields(self, routines: Routines, start: int, stop: int) -> tuple[Any, ...]:
        """Those of `Observed`, `Lookup` and `Factors`."""

    def tally(self, routines: Routines, start: int, stop: int) -> Tally: ...

    def own_estimates(self) -> Int64s | None:
        """Let a kernel write over the parameters, by the plan returned. None if it cannot."""


@functools.cache
def _stage(function: Any, symbols: Any, labels: Any) -> int:
    label_type = np.int8 if labels is None else labels.type
    return routine(function, Storage(symbols.type, label_type, labels is not None))


def _labels(model: ModelParameters, batch: SequenceBatch) -> tuple[Any, tuple[Bytes, Int64s]]:
    if batch.labels is None:
        return None, _NO_LABELS
    return batch.labels.dtype, (_readable(batch.labels), model.label_indices.astype(np.int64))


class TabulatedEvidence:
    """One table for all positions. With labels, it has a copy for each."""

    cells_per_block, cycles, n_columns, spare = 2**24, 0.3, 0, 0

    def __init__(self, model: ModelParameters, batch: SequenceBatch) -> None:
        self._model, self._batch = model, batch
        self._emission = cast(TabulatedEmission, model.emissions)
        self._copies = 1 if batch.labels is None else len(model.label_names) + 1
        self.n_sums: int = self._emission.n_codes * model.n_states
        self._lookups: dict[Any, Any] = self._emission.prepared if batch.labels is None else {}

    def _lookup(self, logarithmic: bool, length: int) -> tuple[Any, ...]:
        rows, lowest, shifts = self._emission.table(logarithmic)
        (n_codes, n_states), zero = rows.shape, -np.inf if logarithmic else 0.0
        table = aligned_empty(self._copies, n_codes, length)
        table.fill(zero)
        table[:, :, :n_states] = rows
        if self._copies > 1:
            labels = np.arange(UNLABELLED + 1, self._copies - 1)[:, None, None]
            ruled_out = labels != self._model.label_indices
            np.copyto(table[1:, :, :n_states], zero, where=ruled_out)
        shifting = shifts is not None, NO_FLOATS if shifts is None else shifts
        return (
            *self._emission.coding,
            n_codes,
            table.ravel(),
            np.array([lowest]),
            *shifting,
            *_NO_FACTORS,
        )

    def fields(self, routines: Routines, start: int, stop: int) -> tuple[Any, ...]:
        key = routines.semiring.logarithmic, routines.length
        if (lookup := self._lookups.get(key)) is None:
            lookup = self._lookups[key] = self._lookup(*key)
        values, (label_type, labels) = self._batch.values, _labels(self._model, self._batch)
        stage = _stage(stage_codes, values.dtype, label_type)
        return (stage, 0, _readable(values), 0, *labels, *lookup)

    def tally(self, routines: Routines, start: int, stop: int) -> Tally:
        n_states, n_codes = self._model.n_states, self._emission.n_codes
        pieces, rows = -(-n_states // routines.piece), self._copies * n_codes
        cells = rows * pieces * routines.piece
        tables = MAX_LANES if cells <= _PRIVATE_COUNTS <= stop - start else 1
        sums = aligned_empty(tables * self._copies, n_codes, pieces * routines.piece)
        sums.fill(0.0)

        def statistics() -> Any:
            counts = sums[0] if len(sums) == 1 else sums.sum(axis=0)
            return self._emission.tallied(counts[:, :n_states])

        return Tally(statistics, _by_code, sums, cells if tables > 1 else 0)

    def own_estimates(self) -> Int64s:
        self._lookups = {}
        return NO_INTEGERS


class ComputedEvidence:
    """The kernels compute each factor, as they go."""

    cells_per_block = 2**24

    def __init__(self, model: ModelParameters, batch: SequenceBatch, factors: list[Factor]) -> None:
        self._model, self._batch, self._factors = model, batch, factors
        self._layouts, parameters, _ = zip(*factors, strict=True)
        self._plan = plan = plan_of(self._layouts, "logs")
        self.n_sums = plan.sums[-1].stop
        self._parameters = parameters[0] if len(factors) == 1 else np.concatenate(parameters)
        self.n_columns, self.spare, self.cycles = (
            plan.n_columns,
            plan.spare,
            1.5 + plan.n_columns / 3,
        )

    def _fields(self, routines: Routines, values: Floats, first: int) -> tuple[Any, ...]:
        label_type, labels = _labels(self._model, self._batch)
        stage = _stage(stage_factors, values.dtype, label_type)
        factors = self.n_columns, len(self._factors), self._plan.rows, self._parameters
        return (stage, routines.to_rows, _readable(values), first, *labels, *_NO_LOOKUP, *factors)

    def fields(self, routines: Routines, start: int, stop: int) -> tuple[Any, ...]:
        return self._fields(routines, self._batch.values, 0)

    def tally(self, routines: Routines, start: int, stop: int) -> Tally:
        plan = plan_of(self._layouts, "statistics")
        sums = np.zeros(self.n_sums)

        def statistics() -> Any:
            pairs = zip(self._factors, plan.sums, strict=True)
            return self._model.emissions.joined(
                [factor.statistics(sums[at]) for factor, at in pairs]
            )

        return Tally(statistics, _by_factor, sums, 0, plan.rows)

    def own_estimates(self) -> Int64s | None:
        if not all(can_estimate(layout[0]) for layout in self._layouts):
            return None
        self._parameters = self._parameters.copy()
        return plan_of(self._layouts, "estimate").rows


class GivenEvidence(ComputedEvidence):
    """Log-likelihoods from a Python function of a range of positions."""

    cells_per_block = 2**19

    def __init__(
        self, model: ModelParameters, batch: SequenceBatch, logs: Callable[[int, int], Floats]
    ) -> None:
        super().__init__(model, batch, [Factor.given(model.n_states)])
        self._logs = logs

    def fields(self, routines: Routines, start: int, stop: int) -> tuple[Any, ...]:
        logs = np.ascontiguousarray(self._logs(start, stop), np.float64)
        if logs.shape != (stop - start, self._model.n_states):
            raise ValueError(f"log-likelihoods of shape {logs.shape} do not fit the model")
        return self._fields(routines, logs, start)

    def tally(self, routines: Routines, start: int, stop: int) -> Tally:
        emission, posteriors = self._model.emissions, np.empty((stop - start, self._model.n_states))
        statistics = functools.partial(
            emission.statistics, self._batch.stretch(start, stop), posteriors
        )
        return Tally(statistics, _by_position, posteriors)


def _depends_on_data(column: int) -> Floats:
    raise LookupError


def is_reusable(emission: Emission) -> bool:
    """Whether what the kernels get of it serves for any observations."""
    try:
        tabulated = isinstance(emission, TabulatedEmission)
        return tabulated or (emission.built_in and bool(emission.factors(_depends_on_data, 0)))
    except LookupError:
        return False


def evidence_of(model: ModelParameters, batch: SequenceBatch) -> Evidence:
    emission: Emission = model.emissions
    if isinstance(emission, TabulatedEmission):
        copies = 0 if batch.labels is None else len(model.label_names) + 1
        if copies * emission.n_codes * model.n_states <= _MAX_LABELLED_TABLE:
            return TabulatedEvidence(model, batch)
    elif emission.built_in and (factors := emission.factors(batch.distinct_counts, 0)):
        return ComputedEvidence(model, batch, factors)
    return GivenEvidence(
        model, batch, lambda start, stop: emission.log_likelihoods(batch.stretch(start, stop))
    )
