"""UCSC's 2bit genomes."""

import io
from collections.abc import Callable, Iterator
from typing import IO

from strandwise.data.sequences import SequenceRecord

from ..files.reading import Source


class _WholeReads(io.BufferedReader):
    """Biopython takes a number that the file is too short to hold as zero."""

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if size is not None and len(data) < size:
            raise ValueError("it ends early")
        return data


def _records(stream: IO[bytes], wanted: Callable[[str], bool] | None) -> Iterator[SequenceRecord]:
    from Bio.SeqIO.TwoBitIO import TwoBitIterator

    header = stream.read(16)
    count = int.from_bytes(header[8:12], "big" if header[0] == 0x1A else "little")
    stream.seek(0)
    genome = TwoBitIterator(stream)
    if len(genome) != count:
        raise ValueError("two of its sequences have the same name")
    for record in genome:
        if wanted is None or wanted(record.id):
            yield SequenceRecord(record.id, bytes(record.seq))


def read_twobit(
    source: Source, wanted: Callable[[str], bool] | None = None
) -> Iterator[SequenceRecord]:
    with source.as_file(unpacked=True) as path, _WholeReads(io.FileIO(path)) as stream:
        try:
            yield from _records(stream, wanted)
        except (ValueError, RuntimeError) as error:
            raise source.error(f"cannot read it as 2bit: {error}; is it truncated?") from None
