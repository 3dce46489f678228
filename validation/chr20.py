"""The split of human chromosome 20 into a training part and a test part, and its files."""

from pathlib import Path

import numpy as np

from strandwise.data.intervals import Intervals
from strandwise.data.sequences import SequenceRecord
from strandwise.formats.bed import read_bed
from strandwise.formats.genome import read_genome

STRIPE = 1_000_000


def is_test(positions):
    """Every third megabase, from the second, is never trained or tuned on."""
    return np.asarray(positions) // STRIPE % 3 == 1


def sequence(data: Path) -> SequenceRecord:
    (record,) = read_genome(data / "cpg" / "hg19.chr20.fa.gz")
    return record


def intervals(data: Path, kind: str) -> Intervals:
    return read_bed(data / "cpg" / f"hg19.chr20.{kind}.bed.gz").on("chr20")


def masked(record: SequenceRecord, stripes) -> SequenceRecord:
    """The chromosome with N in place of all but these stripes."""
    letters = bytearray(b"N" * len(record.letters))
    for stripe in stripes:
        part = slice(stripe * STRIPE, (stripe + 1) * STRIPE)
        letters[part] = record.letters[part]
    return SequenceRecord(record.name, bytes(letters))


def training_stripes(record: SequenceRecord) -> list[int]:
    starts = np.arange(0, len(record.letters), STRIPE)
    return np.flatnonzero(~is_test(starts)).tolist()
