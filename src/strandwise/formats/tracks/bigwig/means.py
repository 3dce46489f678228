"""A bigWig's means in bins, through pybigtools, which holds only a stretch at a time."""

import importlib.util
from collections.abc import Iterator
from typing import Any

import numpy as np

from strandwise.arrays import Floats
from strandwise.errors import InputError

from ...files.reading import Source


def bigwig_means(
    source: Source, bins_of: Any, size: int, levels: list[Floats]
) -> Iterator[tuple[str, int, Floats]]:
    """Each sequence's name, length, and means in `bins_of(name)` bins. No value counts as 0.

    `levels` gains values that the signal takes.
    """
    if importlib.util.find_spec("pybigtools") is None:
        raise InputError(
            "binarizing bigWig needs pybigtools, which is installed with Strandwise only on Python "
            "3.11 to 3.13; use one of those, or bedGraph files"
        )
    import pybigtools

    with source.as_file(unpacked=True) as file, file.open("rb") as raw:
        try:
            signal = pybigtools.open(raw)
        except Exception as error:
            raise source.error(f"cannot read it as bigWig ({error})") from None
        for name, length in signal.chroms().items():
            means, step = np.zeros(bins_of(name)), max(2**24 // size, 1)
            for first in range(0, min(len(means), -(-length // size)), step):
                part = means[first : first + step]
                values = signal.values(name, first * size, (first + len(part)) * size, fillna=0)
                values[length - first * size :] = 0  # NaN past the end, despite `fillna`
                part[:] = values.reshape(-1, size).mean(axis=1)
                levels.append(np.unique(values[::size])[:100])
            yield name, length, means
