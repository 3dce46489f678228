"""The inner loops: the only routines that are compiled for each semiring and structure.

Forward, backward and Viterbi are one recursion: a transition, then an emission. `unchecked` is the
steps between checks for underflow: 0, 1, 3, 7 or 15, or -1 if even one step may underflow to zero.
Each routine returns 0 if an underflow may matter.
"""

from .jit import inlined
from .semirings import FLOOR, Semiring
from .simd import (
    Indices,
    Pointer,
    Shape,
    Vector,
    any_of,
    filled,
    gather,
    indices_at,
    lane_max,
    load,
    look_up,
    maximum,
    on_stack,
    pointer,
    prefetch,
    store,
    where,
)
from .structures import Structure
from .window import Window


@inlined
def _may_underflow(shape: Shape, bundle: Pointer, chunks: int, unchecked: int) -> bool:
    found, ignored = False, 0.0 if unchecked >= 0 else -1.0
    for chunk in range(chunks):
        weights = load(shape, bundle, chunk)
        found |= any_of((weights < FLOOR) & (weights != ignored))
    return found


@inlined
def _restart(shape: Shape, initial: Pointer, bundle: Pointer, chunks: int) -> None:
    for chunk in range(chunks):
        weights = load(shape, initial, chunk)
        store(bundle, chunk, where(weights == weights, weights, load(shape, bundle, chunk)))


@inlined
def _rescale(semiring: Semiring, shape: Shape, bundle: Pointer, chunks: int) -> Vector:
    """Bring each lane's largest weight near one. Returns the logarithm of what was taken out."""
    top = load(shape, bundle, 0)
    for chunk in range(1, chunks):
        top = maximum(top, load(shape, bundle, chunk))
    factor, gain = semiring.rescaling(lane_max(top))
    for chunk in range(chunks):
        store(bundle, chunk, semiring.times(load(shape, bundle, chunk), factor))
    return gain


@inlined
def _emit(
    semiring: Semiring,
    shape: Shape,
    window: Window,
    codes: Indices,
    predicted: Pointer,
    out: Pointer,
    chunks: int,
) -> None:
    table = window.lanes.table if window.observed.to_rows else window.lookup.table
    for chunk in range(chunks):
        emissions = gather(shape, pointer(table, chunk * shape.width), codes, chunks * shape.width)
        store(out, chunk, semiring.times(load(shape, predicted, chunk), emissions))


def advance(
    semiring: Semiring,
    structure: Structure,
    window: Window,
    step: int,
    time: int,
    stop: int,
    unchecked: int,
    keep: bool,
) -> int:
    """Take the lanes from `time` to `stop`, and with `keep` leave the weights in `history`.

    If the last emission may have underflowed, one more transition checks it.
    """
    lanes, shape, back = window.lanes, structure.shape, step < 0
    chunks = 1 if structure.whole else window.chain.length // shape.width
    origins, firsts = indices_at(shape, lanes.origins), indices_at(shape, lanes.firsts)
    predicted = on_stack(shape) if structure.whole else lanes.predicted
    latest, skipped = lanes.current, maximum(unchecked, 0)
    kept, stride = (lanes.history, chunks * shape.size) if keep else (latest, 0)
    while time < stop + (unchecked < 0):
        structure.carry(semiring, window, back, latest, predicted, origins, step * time + back)
        if not semiring.logarithmic and time & skipped == 0:
            if _may_underflow(shape, predicted, chunks, unchecked):
                return 0
            if time == stop:
                break
        if time & (semiring.interval - 1) == 0:
            if time == 0:
                _restart(shape, lanes.initial, predicted, chunks)
            gain = _rescale(semiring, shape, predicted, chunks)
            store(lanes.gains, 0, load(shape, lanes.gains, 0) + gain)
        latest = pointer(kept, time * stride)
        codes = look_up(pointer(lanes.codes, step * time), firsts)
        _emit(semiring, shape, window, codes, predicted, latest, chunks)
        time += 1
    for chunk in range(chunks):
        store(lanes.current, chunk, load(shape, latest, chunk))
    return 1


def retreat(
    semiring: Semiring, structure: Structure, window: Window, stop: int, start: int, unchecked: int
) -> int:
    """Run backward over the history from `stop` to `start`, and turn it into posteriors."""
    lanes, shape, period = window.lanes, structure.shape, semiring.interval - 1
    chunks = 1 if structure.whole else window.chain.length // shape.width
    origins, firsts = indices_at(shape, lanes.origins), indices_at(shape, lanes.firsts)
    predicted = on_stack(shape) if structure.whole else lanes.predicted
    current, skipped = lanes.current, maximum(unchecked, 0)
    normaliser, time = filled(shape, semiring.one), stop
    while time > start:
        time -= 1
        before, first = pointer(lanes.history, time * chunks * shape.size), time == stop - 1
        structure.carry(semiring, window, True, current, predicted, origins, time + 1)
        checked = not semiring.logarithmic and (first or time & skipped == 0)
        if checked and _may_underflow(shape, predicted, chunks, unchecked):
            return 0
        # Forward times backward weights have the same sum until either is rescaled.
        if first or time & period == period:
            if first:
                _restart(shape, lanes.initial, predicted, chunks)
            total = semiring.times(load(shape, before, 0), load(shape, predicted, 0))
            second = semiring.begin(total, 0)
            for chunk in range(1, chunks):
                joint = semiring.times(load(shape, before, chunk), load(shape, predicted, chunk))
                total, second = semiring.merge(total, second, joint, 0)
            normaliser = semiring.normaliser(total, second)
            if not semiring.logarithmic and any_of(normaliser > 1 / FLOOR):
                return 0
            normaliser = semiring.times(normaliser, load(shape, lanes.active, 0))
        if window.job.counting:
            counted = (
                semiring.times(normaliser, load(shape, lanes.active, 1)) if first else normaliser
            )
            structure.tally(semiring, window, before, counted, origins, time + 1)
        elif not window.job.n_groups:  # the posteriors' places, while there is other work to do
            row = 8 * window.chain.n_states
            prefetch(pointer(window.job.out, time * row), origins, row)
        for chunk in range(chunks):
            joint = semiring.times(load(shape, before, chunk), load(shape, predicted, chunk))
            store(before, chunk, semiring.probabilities(semiring.times(joint, normaliser)))
        if time & period == 0:
            _rescale(semiring, shape, predicted, chunks)
        _emit(
            semiring,
            shape,
            window,
            look_up(pointer(lanes.codes, time), firsts),
            predicted,
            current,
            chunks,
        )
    return 1
