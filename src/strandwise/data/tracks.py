"""A signal on intervals, as bigWig, WIG and bedGraph hold it."""

from dataclasses import dataclass, field
from pathlib import PurePath

from strandwise.arrays import Floats

from .intervals import Intervals


@dataclass(frozen=True, eq=False)
class Track:
    """An interval may be one bin, or a run of bins with equal values."""

    origin: str  # as messages name it
    # In order of their starts. The names are (intervals, columns) values, or codes of symbols.
    intervals: dict[str, Intervals]
    columns: tuple[str, ...]  # the names of the values
    lengths: dict[str, int] = field(default_factory=dict)  # of sequences, if the file has them


def track_name(path: str) -> str:
    """H3K4me3 for data/H3K4me3.wig.gz."""
    return PurePath(path.removesuffix(".gz")).stem


def values_of(spans: Intervals) -> Floats:
    assert spans.names is not None
    return spans.names
