"""Choosing the number of states by BIC, among those that the data can support."""

import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arguments import checked_scalar, require_range
from strandwise.errors import InputError
from strandwise.hmm.decode.batch import batches
from strandwise.hmm.estimation import Pseudocounts
from strandwise.hmm.observations import as_list
from strandwise.hmm.results import StateCount
from strandwise.messages import note, warn
from strandwise.parallel import one_blas_thread

from .families import BinomialFamily, Family, GammaFamily, GaussianFamily
from .inputs import sequences_for
from .search import Found, Search
from .space import Climb, Data, Model, ModelSpace

MAX_STATES = 50
PSEUDOCOUNT = 1e-12  # so that the model calls no other sequence impossible
_START_WEIGHT = 0.1  # in sequences: one says next to nothing of where another starts
_NO_GAIN = 0.01  # in log-likelihood
_SCALED_ROWS = 2**16


class Selection(NamedTuple):
    model: Model
    sequences: list[Any]
    state_counts: list[StateCount]


def closing_pseudocounts(n_states: int) -> Pseudocounts:
    return Pseudocounts(_START_WEIGHT / n_states, *[PSEUDOCOUNT] * 4)


def checked_counts(given: Any, name: str) -> list[int]:
    wanted = "a whole number, or a range or list of them"
    if isinstance(given, range) and given:
        require_range(name, max(given[0], given[-1]), 1, MAX_STATES)
    listed = [given] if isinstance(given, numbers.Real | str) else as_list(given, name, wanted)
    if not (counts := sorted({checked_scalar(name, count, int) for count in listed})):
        raise InputError(f"`{name}` is empty; it must be {wanted}")
    for count in counts:
        require_range(name, count, 1, MAX_STATES)
    return counts


def _joined(space: ModelSpace, sequences: list[Any], threads: int | None) -> Data:
    parts = list(batches(space.size(1).blank, sequences, None, threads))
    if not parts:
        raise InputError("there is nothing to learn from: every sequence is empty or missing")
    lengths = np.concatenate([np.diff(part.offsets) for part in parts])
    if lengths.max() == 1 < len(lengths):
        raise InputError(
            "each sequence has one observation, so no transition can be learned; give one "
            "sequence as an array"
        )
    values = parts[0].values if len(parts) == 1 else np.concatenate([p.values for p in parts])
    return Data(values, np.append(0, np.cumsum(lengths)))


def _require_varied(values: NDArray[Any], family: Family) -> None:
    if not len(values):
        raise InputError("there is nothing to learn from: every sequence is empty or missing")
    columns = (family.features(values) if type(family) is BinomialFamily else values).T
    columns = columns.reshape(-1, len(values))
    lows, highs = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
    for column in np.flatnonzero(np.isnan(lows)):
        raise InputError(f"column {column} (counted from 0) has no values; leave it out")
    if len(columns) == 1 and lows == highs:
        raise InputError("the track is constant, so there are no states to tell apart")
    for column in np.flatnonzero(lows == highs):
        text = f"column {column} (counted from 0) is constant, at {lows[column]:g}"
        if isinstance(family, GaussianFamily) or (lows == highs).all():
            raise InputError(f"{text}, so there is nothing to learn from it; leave it out")
        warn(f"The data's {text}, so it tells no states apart.")


class _Judge:
    """Says why the data cannot support a number of states."""

    def __init__(self, space: ModelSpace, observed: NDArray[Any]) -> None:
        self._space, self.n_observations = space, len(observed)
        self._n_numbers = (
            observed.size if isinstance(space.family, GaussianFamily) else len(observed)
        )
        self._n_distinct = math.inf
        is_continuous = isinstance(space.family, GaussianFamily | GammaFamily)
        if is_continuous and len(np.unique(observed[:1000], axis=0)) <= MAX_STATES:
            self._n_distinct = len(np.unique(observed, axis=0 if observed.ndim > 1 else None))

    def beforehand(self, n_states: int) -> str:
        needed, least = self._space.n_parameters(n_states), self._space.family.min_weight
        if needed >= self._n_numbers or n_states * least > self.n_observations:
            return f"{self.n_observations:,} observations are too few for {needed:,} parameters"
        if n_states > self._n_distinct:
            return f"there are only {self._n_distinct} distinct values"
        return ""

    def afterwards(self, found: Found) -> str:
        best, family = found.best, self._space.family
        if best.is_degenerate and (weight := best.weights.min()) < 0.5:
            return "a state is left empty"
        if best.is_degenerate and weight >= family.min_weight:
            return "a mixture's component closes in on a few observations"
        if best.is_degenerate:
            mean = family.means(best.guess.emissions)[best.weights.argmin()]
            return (
                f"a state closes in on {weight:.0f} observation(s), near "
                f"{mean:.4g}, which may be outliers to mark as missing"
            )
        return (
            "one state fewer fits as well" if best.log_likelihood < found.fewer + _NO_GAIN else ""
        )

    def bic(self, n_states: int, log_likelihood: float) -> float:
        size = self._space.n_parameters(n_states)
        return size * math.log(self.n_observations) - 2 * log_likelihood


def _in_order(build: Callable[..., Model], family: Family, climb: Climb) -> Model:
    order = np.argsort(family.means(climb.guess.emissions), kind="stable")
    transitions, emissions = climb.guess.of_states(order)
    options = {"alphabet": family.alphabet} if hasattr(family, "alphabet") else {}
    emission = family.kind(*family.canonical(emissions).values(), **options)
    return build(climb.model.start[order], transitions, emission)


def _chosen(rows: list[StateCount], fair_bics: dict[int, float]) -> StateCount:
    """`fair_bics` give no credit for closing in on a few points. So a count with that problem wins
    only if they are such outliers that no other model describes the rest."""
    if not (fitted := [row for row in rows if math.isfinite(row.bic)]):
        raise InputError(
            f"the data cannot support {rows[0].n_states} state(s): {rows[0].problem}; use fewer "
            "states, or more data"
        )
    chosen = min(fitted, key=lambda row: fair_bics[row.n_states] if row.problem else row.bic)
    if chosen.problem:
        warn(f"The data do not support {chosen.n_states} states: {chosen.problem}.")
    if others := [row for row in rows if row.problem and row is not chosen]:
        counts = ", ".join(str(row.n_states) for row in others)
        say = note if all(row.bic > chosen.bic for row in others) else warn
        say(
            f"Left out {counts} states, which the data cannot support; with "
            f"{others[0].n_states}, {others[0].problem}."
        )
    if chosen is rows[-1] and len(rows) > 1:
        warn(
            f"BIC is lowest at {chosen.n_states} states, the most that were tried, so more may fit "
            "better. It also keeps falling if the data drift, as coverage does with GC content, or "
            "the emissions do not suit them; some states then describe only that."
        )
    return chosen


def select(
    build: Callable[..., Model],
    given: Any,
    n_states: Any,
    family: Family,
    seed: int,
    threads: int | None,
) -> Selection:
    """`build` is `HMM`."""
    counts, sequences = checked_counts(n_states, "n_states"), sequences_for(given, family)
    space = ModelSpace(build, family)
    data = _joined(space, sequences, threads)
    present = space.size(1).blank.emissions.present(data.values)
    observed = data.values if present.all() else data.values[present]
    _require_varied(observed, family)
    judge, rows, found = _Judge(space, observed), list[StateCount](), dict[int, Found]()
    with one_blas_thread():
        space.bound(data.values)
        family.adapt(observed[:: len(observed) // _SCALED_ROWS + 1])
        search = Search(space, data, seed, threads)
        for count in counts:
            total = math.nan
            if not (problem := judge.beforehand(count)):
                lowest = min((row.bic for row in rows if not row.problem), default=math.inf)
                found[count] = search.best(count, (judge.bic(count, 0) - lowest) / 2)
                total, problem = found[count].best.log_likelihood, judge.afterwards(found[count])
            size = space.n_parameters(count)
            rows.append(StateCount(count, total, size, judge.bic(count, total), problem))
    fair_bics = {count: judge.bic(count, one.best.score) for count, one in found.items()}
    count, _, _, bic, problem = chosen = _chosen(rows, fair_bics)
    # The search's likelihoods are a little below the maxima, so this errs towards silence.
    if chosen is rows[0] and not problem and judge.bic(count - 1, found[count].fewer) < bic:
        warn(f"The data may not support {count} states: BIC is lower with {count - 1}.")
    return Selection(_in_order(build, family, found[count].best), sequences, rows)
