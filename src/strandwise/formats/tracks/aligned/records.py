"""The fields that place each read, in parts.

BAM has a parser of our own, since pysam makes an object of each read and takes over twice as long.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Integers
from strandwise.errors import InputError
from strandwise.formats.files.aligned_reads import aligned_reads
from strandwise.formats.files.reading import Source

_READS_AT_ONCE, _BYTES_AT_ONCE = 2**16, 2**22
_MIN_RECORD, _MAX_RECORD = 36, 2**28  # bytes


class Records(NamedTuple):
    owners: Integers  # -1 for none
    starts: Integers
    spans: Integers  # on the reference; 0 with no CIGAR
    flags: Integers
    mate_starts: Integers
    template_lengths: Integers


def _damaged(source: Source) -> InputError:
    return InputError(f"cannot read {source.name} as BAM; is it truncated?")


def _bam_field(source: Source, size: int) -> bytes:
    if size > _MAX_RECORD or len(content := source.stream.read(size)) < size:
        raise _damaged(source)
    return content


def _bam_number(source: Source) -> int:
    return int.from_bytes(_bam_field(source, 4), "little")


def _of_bam(source: Source, sequences: list[tuple[str, int]]) -> Iterator[Records]:
    from .kernels import scan_records

    _bam_field(source, 4)
    _bam_field(source, _bam_number(source))  # the header's text
    for _ in range(_bam_number(source)):
        name = _bam_field(source, _bam_number(source))[:-1].decode()
        sequences.append((name, _bam_number(source)))
    content = b""
    while block := source.stream.read(max(_BYTES_AT_ONCE, len(content))):
        content += block
        columns = np.empty((len(Records._fields), len(content) // _MIN_RECORD), np.int64)
        count, used = scan_records(np.frombuffer(content, np.uint8), columns)
        records, content = Records(*columns[:, :count]), content[used:]
        if count < 0 or len(content) > _MAX_RECORD or (records.owners >= len(sequences)).any():
            raise _damaged(source)
        if count:
            yield records
    if content:
        raise _damaged(source)


def _by_htslib(source: Source, sequences: list[tuple[str, int]]) -> Iterator[Records]:
    with aligned_reads(source) as reads:
        sequences += zip(reads.references, reads.lengths, strict=True)
        cells = itertools.chain.from_iterable(
            (
                read.reference_id,
                read.reference_start,
                read.reference_length or 0,
                read.flag,
                read.next_reference_start,
                read.template_length,
            )
            for read in reads
        )
        width = len(Records._fields)
        while len(part := np.fromiter(itertools.islice(cells, width * _READS_AT_ONCE), np.int64)):
            yield Records(*part.reshape(-1, width).T)


def read_records(source: Source, sequences: list[tuple[str, int]]) -> Iterator[Records]:
    """`sequences` gains the header's names and lengths before the first part."""
    return (_of_bam if source.kind == "BAM" else _by_htslib)(source, sequences)
