"""Checking observations, in one pass."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats
from strandwise.hmm.kernels.jit import kernel
from strandwise.hmm.kernels.simd import minimum, pointer


@kernel
def narrow_symbols(symbols: NDArray[Any], n_symbols: int, narrow: NDArray[Any]) -> bool:
    """Copy symbols to a smaller type. False if one is not from -1 to `n_symbols` - 1."""
    source, target = pointer(symbols, 0), pointer(narrow, 0)
    outside = False
    for index in range(len(symbols)):
        outside |= (source[index] < -1) | (source[index] >= n_symbols)
        target[index] = source[index]
    return not outside


@kernel
def all_within(values: Floats, bounds: Floats) -> bool:
    """Whether all but NaN are allowed. The columns of `bounds` repeat along the values.

    Its rows are the least value, the greatest, and the largest fractional part.
    """
    period, outside = bounds.shape[1], False
    lows, highs, fractions = (
        pointer(bounds, 0),
        pointer(bounds, period),
        pointer(bounds, 2 * period),
    )
    for first in range(0, len(values), period):
        source = pointer(values, first)
        for index in range(minimum(period, len(values) - first)):
            value = source[index]
            outside |= (value < lows[index]) | (value > highs[index])
            outside |= value - np.floor(value) > fractions[index]
    return not outside
