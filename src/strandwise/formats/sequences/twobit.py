"""UCSC's 2bit genomes."""

import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any

from strandwise.data.sequences import SequenceRecord

from ..files.reading import Source

_SIGNATURES = {b"\x43\x27\x41\x1a": "little", b"\x1a\x41\x27\x43": "big"}


def looks_like_twobit(head: bytes) -> bool:
    return head[:4] in _SIGNATURES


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
    order: Any = _SIGNATURES[header[:4]]
    count = int.from_bytes(header[8:12], order)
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
    # Biopython needs a real file, which compressed or piped input is not.
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(source.stream, copy)
        copy.seek(0)
        try:
            yield from _records(_WholeReads(io.FileIO(copy.fileno(), closefd=False)), wanted)
        except (ValueError, RuntimeError) as error:
            raise source.error(f"cannot read it as 2bit: {error}; is it truncated?") from None
