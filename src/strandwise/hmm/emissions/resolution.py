"""How narrow training may make a density, given the data.

A density that closes in on one value has a likelihood without bound. But values that are recorded
to a resolution r have probabilities of r times the density, which must not pass 1. So a normal's
standard deviation stops at r / √(2π), where r is the least difference between two values.

Where one value is common among finely measured others, as zero is in normalised coverage, r says
nothing. It then stops at a hundredth of the usual change from one position to the next.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats
from strandwise.errors import InputError
from strandwise.hmm.estimation import Rules

MIN_SD = 1e-50
_SAMPLED_PAIRS = 2048
_COMMON_FRACTION, _MIN_REPEATS = 0.01, 3
_FRACTION_OF_CHANGE = 0.01


def sample_of(data: list[NDArray[Any]]) -> Floats:
    """(positions, columns): pairs of neighbours, spread evenly over the batches."""
    rows = [values.reshape(len(values), -1) for values in data]
    step = max(sum(map(len, rows)) // _SAMPLED_PAIRS, 2) | 1
    if step > 3:
        rows = [
            np.hstack((values[:-1:step], values[1::step])).reshape(-1, values.shape[1])
            for values in rows
        ]
    return rows[0] if len(rows) == 1 else np.concatenate(rows)


def _min_sd(values: Floats) -> float | None:
    """None if they are all the same."""
    ordered = np.sort(values)
    ordered = ordered[: ordered.searchsorted(np.inf)]  # NaN sorts last
    gaps = ordered[1:] - ordered[:-1]
    if len(gaps) and (least := gaps.item(gaps.argmin())) > 0:
        return least / math.sqrt(2 * math.pi)
    if not len(places := gaps.nonzero()[0]):
        return None
    # Differences in the last digits come from arithmetic, and not from measurement.
    distinct = gaps[places]
    real = distinct[distinct > 1e-13 * np.abs(ordered[places])]
    floor = (real if len(real) else distinct).min() / math.sqrt(2 * math.pi)
    repeats = np.diff(places, prepend=-1, append=len(gaps)).max()
    if repeats >= max(_MIN_REPEATS, _COMMON_FRACTION * len(ordered)):
        changes = np.abs(np.diff(values[~np.isnan(values)]))
        floor = max(floor, _FRACTION_OF_CHANGE * np.median(changes[changes > 0]))
    return float(floor)


def _varied(data: list[NDArray[Any]], column: int) -> Floats:
    """A few of a column's values, among which are two that differ if any do."""
    columns = [values.reshape(len(values), -1)[:, column] for values in data]
    present = np.concatenate([values[~np.isnan(values)] for values in columns])
    return np.append(present[:1], present[present != present[:1]][: 2 * _SAMPLED_PAIRS])


def with_min_sds(rules: Rules, data: list[NDArray[Any]], spread: str) -> Rules:
    """`spread` is the name of the parameter that sets the width."""
    if rules.is_frozen(spread) and not rules.free("emissions", spread).any():
        return rules
    sample, floors = sample_of(data), []
    for column in range(n_columns := sample.shape[1]):
        if (floor := _min_sd(sample[:, column])) is None:
            floor = _min_sd(values := _varied(data, column))
            if floor is None and len(values):
                place = f"column {column} (counted from 0)" if n_columns > 1 else "the track"
                raise InputError(
                    f"{place} is constant, at {values[0]:g}, so it has no variance to learn; "
                    f'leave it out, or give `frozen=["{spread}"]`'
                )
        floors.append(max(floor or 0.0, MIN_SD))
    return rules.with_bounds(min_sds=np.array(floors))


def narrow_states(
    rules: Rules, spread: str, means: Floats, sds: Floats
) -> Iterator[tuple[int, str]]:
    """`Emission.held_at_bounds`. The first axis is the state, and the last fits the columns."""
    if not np.count_nonzero(held := sds <= rules.min_sds * (1 + 1e-9)):
        return
    rows = (values.reshape(len(values), -1) for values in (held, means, sds))
    for state, (flags, centres, widths) in enumerate(zip(*rows, strict=True)):
        if flags.any() and rules.free("emissions", spread)[state]:
            at = int(flags.argmax())
            place = f" in column {at} (counted from 0)" if np.size(rules.min_sds) > 1 else ""
            value = round(centres[at], -math.ceil(math.log10(widths[at]))) + 0.0
            yield (
                state,
                f"has closed in on one value{place}, near {value:g}, so its standard deviation is "
                f"held at {widths[at]:.3g}, the least that the data can show; use fewer states or "
                "emissions for counts, or make that value NaN",
            )
