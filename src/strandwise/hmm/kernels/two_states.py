"""A whole E-step of a two-state chain with normal-mixture emissions, in one call.

A row of `components` is (state, mean, 1 / sd, log of weight / sd), and `terms` has a row for each.
"""

import math

from strandwise.arrays import Floats

from .jit import inlined, kernel
from .vectors import (
    REGISTER,
    add,
    exponential,
    filled,
    first_of,
    lane_sum,
    load,
    maximum,
    multiply,
    pointer,
    shape_of,
    store,
)

STRIDE = 2 * REGISTER
_SHAPE = shape_of(1, STRIDE)
_SMALLEST_PRODUCT = 1e-150


@inlined
def _emit(values: Floats, components: Floats, terms: Floats, emitted: Floats, tops: Floats) -> None:
    """Each position's densities, as shares of its largest term, whose logarithm is in `tops`."""
    size = len(values)
    for at in range(0, size, STRIDE):
        observed, top = load(_SHAPE, pointer(values, 0), at), filled(_SHAPE, -math.inf)
        for part in range(len(components)):
            scaled = multiply(add(observed, -components[part, 1]), components[part, 2])
            logs = add(multiply(multiply(scaled, scaled), -0.5), components[part, 3])
            store(pointer(terms, part * size), at, logs)
            top = maximum(top, logs)
        store(pointer(tops, 0), at, top)
        for state in range(2):
            store(pointer(emitted, state * size), at, filled(_SHAPE, 0.0))
        for part in range(len(components)):
            own, sums = (
                pointer(terms, part * size),
                pointer(emitted, int(components[part, 0]) * size),
            )
            term = exponential(add(load(_SHAPE, own, at), multiply(top, -1.0)))
            store(own, at, term)
            store(sums, at, add(load(_SHAPE, sums, at), term))


@inlined
def _sweep(length: int, chain: Floats, emitted: Floats, before: Floats, after: Floats) -> float:
    """Both directions in one loop, so that each hides the other's latency.

    `before` gets each state's chance given the earlier positions, and `after` its weight from the
    later ones. Returns the log-likelihood, less the tops.
    """
    first, second = chain[2, 0], chain[2, 1]
    late_first, late_second = 1.0, 1.0
    product, logarithm = 1.0, 0.0
    for at in range(length):
        before[0, at], before[1, at] = first, second
        one, two = first * emitted[0, at], second * emitted[1, at]
        scale = 1.0 / (one + two)
        first = (one * chain[0, 0] + two * chain[1, 0]) * scale
        second = (one * chain[0, 1] + two * chain[1, 1]) * scale
        product *= one + two
        if not _SMALLEST_PRODUCT < product < 1.0 / _SMALLEST_PRODUCT:
            product, logarithm = 1.0, logarithm + math.log(product)
        back = length - 1 - at
        after[0, back], after[1, back] = late_first, late_second
        one, two = late_first * emitted[0, back], late_second * emitted[1, back]
        scale = 1.0 / (one + two)
        late_first = (one * chain[0, 0] + two * chain[0, 1]) * scale
        late_second = (one * chain[1, 0] + two * chain[1, 1]) * scale
    return logarithm + math.log(product)


@inlined
def _join(length: int, emitted: Floats, before: Floats, after: Floats, flows: Floats) -> None:
    """Turn `after` into the posterior for each unit of emission, and `before` into the posterior.

    `flows` gets the expected transitions, each divided by its probability.
    """
    stay_first = leave_first = leave_second = stay_second = one = two = 0.0
    for at in range(length):
        first, second = before[0, at] * emitted[0, at], before[1, at] * emitted[1, at]
        scale = 1.0 / (first * after[0, at] + second * after[1, at])
        late_first, late_second = after[0, at] * scale, after[1, at] * scale
        into_first, into_second = emitted[0, at] * late_first, emitted[1, at] * late_second
        stay_first, leave_first = stay_first + one * into_first, leave_first + one * into_second
        leave_second, stay_second = leave_second + two * into_first, stay_second + two * into_second
        scale = 1.0 / (first + second)
        one, two = first * scale, second * scale
        after[0, at], after[1, at] = before[0, at] * late_first, before[1, at] * late_second
        before[0, at], before[1, at] = first * late_first, second * late_second
    flows[0, 0], flows[0, 1], flows[1, 0], flows[1, 1] = (
        stay_first,
        leave_first,
        leave_second,
        stay_second,
    )


@kernel
def expect(
    length: int,
    values: Floats,
    chain: Floats,
    components: Floats,
    work: Floats,
    flows: Floats,
    moments: Floats,
) -> float:
    """Returns the log-likelihood, less that of the factors of 1 / sqrt(2 pi).

    `values` and the rows of `work`, which starts as zeros, are padded to a multiple of STRIDE.
    `chain` is the transitions and then the start. The first two rows of `work` get the posteriors,
    and `moments` each component's weight, and its sums of deviations and of their squares.
    """
    before, after, emitted, tops, terms = work[:2], work[2:4], work[4:6], work[6], work[7:]
    _emit(values, components, terms, emitted, tops)
    log_likelihood = _sweep(length, chain, emitted, before, after)
    _join(length, emitted, before, after, flows)
    for at in range(length, len(values)):
        tops[at] = 0.0
    total = filled(_SHAPE, 0.0)
    for at in range(0, len(values), STRIDE):
        total = add(total, load(_SHAPE, pointer(tops, 0), at))
    for part in range(len(components)):
        units = pointer(after, int(components[part, 0]) * len(values))
        weight = sums = squares = filled(_SHAPE, 0.0)
        for at in range(0, len(values), STRIDE):
            share = multiply(
                load(_SHAPE, units, at), load(_SHAPE, pointer(terms, part * len(values)), at)
            )
            deviation = add(load(_SHAPE, pointer(values, 0), at), -components[part, 1])
            weight, sums = add(weight, share), add(sums, multiply(share, deviation))
            squares = add(squares, multiply(multiply(share, deviation), deviation))
        moments[0, part], moments[1, part] = first_of(lane_sum(weight)), first_of(lane_sum(sums))
        moments[2, part] = first_of(lane_sum(squares))
    return log_likelihood + first_of(lane_sum(total))
