"""Where sequencing reads lie, from BAM or BED, and how high a bigWig signal is."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from strandwise.arrays import Floats
from strandwise.data.intervals import Intervals
from strandwise.errors import InputError

from ..files.reading import open_source

_BIGWIG = (b"\x26\xfc\x8f\x88", b"\x88\x8f\xfc\x26")
_AT_ONCE = 2**18
# SAM specification, 1.4: unmapped, secondary, failing checks, duplicate and supplementary.
_UNWANTED = 0x4 | 0x100 | 0x200 | 0x400 | 0x800


def kind_of_reads(path: Path) -> str:
    with open_source(path) as source:
        magic = source.head[:4]
    return "bigwig" if magic in _BIGWIG else "bam" if magic == b"BAM\1" else "bed"


class BamReads:
    """As `read_stranded`. A proper pair is one fragment with no strand; half of any other is a
    read.
    """

    def __init__(self, path: Path) -> None:
        self._path, self.flagged = path, 0

    def __iter__(self) -> Iterator[tuple[str, Intervals]]:
        import pysam

        pysam.set_verbosity(0)
        try:
            with pysam.AlignmentFile(str(self._path), check_sq=False) as reads:
                rows = self._rows(reads)
                while part := list(itertools.islice(rows, _AT_ONCE)):
                    references, *columns = np.array(part, np.int64).T
                    for index in np.unique(references):
                        own = references == index
                        yield (
                            reads.references[index],
                            Intervals(*(column[own] for column in columns)),
                        )
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot read {self._path} as BAM ({error}); is it truncated?"
            ) from None

    def _rows(self, reads: Any) -> Iterator[tuple[int, int, int, int]]:
        for read in reads:
            start = read.reference_start
            if read.flag & _UNWANTED or read.reference_end is None:
                self.flagged += 1
            elif not (read.is_proper_pair and read.template_length):
                yield read.reference_id, start, read.reference_end, -1 if read.is_reverse else 1
            elif read.template_length > 0:
                yield read.reference_id, start, start + read.template_length, 0


def bigwig_sizes(path: Path) -> dict[str, int]:
    import pybigtools

    try:
        with path.open("rb") as stream:
            return dict(pybigtools.open(stream).chroms())
    except Exception as error:
        raise InputError(f"cannot read {path} as bigWig ({error})") from None


def bigwig_means(path: Path, name: str, bins: int, size: int) -> Floats:
    """In each of a sequence's first bins. Bases with no value count as 0."""
    import pybigtools

    step, means = max(2**24 // size, 1), []
    with path.open("rb") as stream:
        signal = pybigtools.open(stream)
        for first in range(0, bins, step):
            values = signal.values(name, first * size, min(first + step, bins) * size, fillna=0)
            means.append(values.reshape(-1, size).mean(axis=1))
    return np.concatenate([np.empty(0), *means])
