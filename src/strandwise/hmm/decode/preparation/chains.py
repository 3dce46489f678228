"""A model's start, transitions and end, laid out for the kernels."""

import math
from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, aligned_empty, log_of, ranges
from strandwise.hmm.arithmetic import Arithmetic, lowest_finite
from strandwise.hmm.kernels.structures import EVENTS, MOVE, STAY, Dense, Slices
from strandwise.hmm.kernels.window import NO_FLOATS, NO_INTEGERS
from strandwise.hmm.parameters import ModelParameters
from strandwise.hmm.transitions import StayOrRedraw, Transitions

from .routines import Routines

_ONE, _ZERO = np.ones(1), np.zeros(1)


class _Layout(NamedTuple):
    """What does not change in training. Its weights are picked from 1, the transitions'
    probabilities, the start's, the end's, and 0."""

    fields: tuple[Any, ...]  # of a `Chain`, from `n_states` to `tally_size`
    factors: Floats | None  # None if they are the probabilities
    picks: Integers
    parts: list[slice]  # of the picks: the start, end, forward and backward weights


def _padded(rows: Integers, length: int) -> Integers:
    """Lengthen the last axis by repeating state 0, as the kernels' padding must."""
    columns = np.arange(length)
    return rows.take(np.where(columns < rows.shape[-1], columns, 0), axis=-1)


def _panels(picks: Integers, routines: Routines) -> Integers:
    padded = _padded(picks, routines.length)
    return padded.reshape(len(picks), -1, routines.width).transpose(1, 0, 2).ravel()


def _by_target(sources: Integers, targets: Integers, n_states: int) -> tuple[Integers, Integers]:
    order = np.argsort(targets, kind="stable")
    offsets = np.searchsorted(targets[order], np.arange(n_states + 1))
    return order, np.concatenate([offsets, sources[order]]).astype(np.int64)


def _sliced(
    sources: Integers, targets: Integers, n_states: int, routines: Routines
) -> tuple[Integers, Integers]:
    """The edges' array of `Slices`, and the transition in each of its places, or -1."""
    order, edges = _by_target(sources, targets, n_states)
    states = _padded(np.arange(n_states), routines.length).reshape(-1, routines.width)
    firsts, degrees = edges[states], edges[states + 1] - edges[states]
    depths = np.maximum(degrees.max(axis=1), 1)
    chunks, ranks = ranges(0 * depths, depths)
    places = np.where(ranks[:, None] < degrees[chunks], firsts[chunks] + ranks[:, None], -1)
    listed = np.append(order, -1)[places.ravel()]
    return np.concatenate([[0], np.cumsum(depths), np.append(sources, 0)[listed]]), listed


class _Arrangement(NamedTuple):
    """The part of a `_Layout` that depends on the structure."""

    picks: list[Any]  # forward and backward
    edges: list[Any]
    cells: Integers
    folds: tuple[int, int]
    tally_size: int


def _laid_out(transitions: Any, routines: Routines, zero: int) -> _Arrangement:
    n_states, width, folded = transitions.n_states, routines.width, routines.structure.folded
    if isinstance(transitions, StayOrRedraw):
        anywhere, landing = np.zeros(n_states, np.int64), np.arange(1, n_states + 1)
        picks = [np.append(anywhere, landing), np.append(landing, anywhere)]
        cells = np.arange(n_states + 1) * folded
        return _Arrangement(picks, [NO_INTEGERS] * 2, cells, (folded, 1), len(cells) * folded)
    sources, targets = transitions.sources, transitions.targets
    if isinstance(routines.structure, Dense):
        matrix = np.full((n_states, n_states), zero, np.int32)
        matrix[sources, targets] = np.arange(1, len(sources) + 1)
        panels = [_panels(matrix, routines), _panels(matrix.T, routines)]
        cells = (targets // width * n_states + sources) * folded + targets % width
        folds = min(folded, routines.lanes * width) // width, width
        return _Arrangement(
            panels, [NO_INTEGERS] * 2, cells, folds, len(panels[0]) // width * folded
        )
    ways = (sources, targets), (targets, sources)
    if isinstance(routines.structure, Slices):
        edges, listed = zip(*(_sliced(*way, n_states, routines) for way in ways), strict=True)
        found, cells = np.unique(listed[0], return_index=True)  # padding's copies come later
        sliced = [np.where(places < 0, zero, places + 1) for places in listed]
        return _Arrangement(sliced, list(edges), cells[found >= 0], (1, 1), len(listed[0]))
    orders, edges = zip(*(_by_target(*way, n_states) for way in ways), strict=True)
    cells = np.argsort(orders[0]) * folded
    by_target = [order + 1 for order in orders]
    return _Arrangement(by_target, list(edges), cells, (folded, 1), len(cells) * folded)


def _layout(model: ModelParameters, routines: Routines) -> _Layout:
    transitions, n_states, width = model.transitions, model.n_states, routines.width
    first = 1 + (transitions.n_counts if isinstance(transitions, Transitions) else n_states)
    zero = first + n_states * (1 if model.end is None else 2)
    picks, edges, cells, folds, tally_size = _laid_out(transitions, routines, zero)
    start, padded = (
        _padded(first + np.arange(n_states), max(routines.length, 8)),
        np.arange(routines.length),
    )
    parts = [start, 0 * start if model.end is None else start + n_states, *picks]
    cuts = np.cumsum([0, *map(len, parts)]).tolist()
    fields = (
        *(n_states, routines.length, routines.lanes, width),
        *(routines.semiring.logarithmic, routines.semiring.maximal, 1.0),
        padded // width * width * routines.lanes + padded % width,
        *(*edges, len(cells), cells, *folds, tally_size),
    )
    factors = None if isinstance(routines.structure, Dense) else np.ones(len(cells))
    return _Layout(
        fields, factors, np.concatenate(parts, dtype=np.int64), list(map(slice, cuts, cuts[1:]))
    )


def _gap_rows(
    redrawing: StayOrRedraw, arithmetic: Arithmetic, gaps: Floats
) -> tuple[Floats, float]:
    """The rows of `structures.Redraw`, and the least logarithm of a step."""
    hazards = redrawing.hazards(gaps)
    moving = -np.expm1(-hazards)
    stay, move, land = -hazards[:, None], log_of(moving), log_of(redrawing.redraw)
    lowest = min(lowest_finite(stay), lowest_finite(move) + lowest_finite(land))
    if not arithmetic.sums:
        stay = np.logaddexp(stay, move[:, None] + land)
    rows = np.zeros((len(gaps), STAY + stay.shape[1]))
    rows[:, MOVE], rows[:, STAY:] = arithmetic.from_logs(move), arithmetic.from_logs(stay)
    np.divide(hazards, moving, out=rows[:, EVENTS], where=(hazards > 0) & (hazards < np.inf))
    return rows.ravel(), lowest


def picks_of(model: ModelParameters, routines: Routines) -> Any:
    """Where each weight of its `Chain` is among the probabilities."""
    return model.transitions.layouts[routines, model.end is None].picks


def chain_of(model: ModelParameters, routines: Routines, gaps: Floats | None) -> tuple[Any, ...]:
    """The fields of a `Chain`. `gaps` are those before each position and after the last."""
    if (chain := model.prepared.get(routines)) is not None:
        return chain  # type: ignore[no-any-return]
    transitions, key = model.transitions, (routines, model.end is None)
    if (layout := transitions.layouts.get(key)) is None:
        layout = transitions.layouts[key] = _layout(model, routines)
    fixed = isinstance(transitions, Transitions)
    moves = (
        transitions.probabilities if isinstance(transitions, Transitions) else transitions.redraw
    )
    ends = _ZERO[:0] if model.end is None else model.end
    probabilities = np.concatenate((_ONE, moves, model.start, ends, _ZERO))
    weights = aligned_empty(len(layout.picks))
    routines.arithmetic.from_probabilities(probabilities).take(layout.picks, None, weights, "clip")
    if isinstance(transitions, StayOrRedraw):
        assert gaps is not None
        rows, lowest = _gap_rows(transitions, routines.arithmetic, gaps)
    else:
        rows, lowest = NO_FLOATS, math.log(probabilities[probabilities[: len(moves) + 1].argmin()])
    factors = probabilities[1:] if layout.factors is None else layout.factors
    parts = map(weights.__getitem__, layout.parts)
    chain = (
        routines.advance,
        *layout.fields,
        factors,
        probabilities,
        np.array([lowest]),
        *parts,
        rows,
    )
    if fixed:
        model.prepared[routines] = chain
    return chain
