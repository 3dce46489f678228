"""What an experiment's file holds: reads (BAM, CRAM, SAM, BED), peaks, or a signal."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.intervals import Intervals
from strandwise.errors import InputError

from ..bed import by_sequence, spans_of, stranded_reader
from ..files.reading import open_source
from ..tables.schema import STRAND
from ..tables.table import Number, Table
from .wig import wig_parts

READS, PEAKS, SIGNAL, BIGWIG = "reads", "peaks", "a signal", "a bigWig signal"
_ALIGNED = ("BAM", "CRAM", "SAM")
_PEAK_SUFFIXES = {".narrowpeak", ".broadpeak", ".gappedpeak"}
_PAIRED = re.compile(r"(?m)^(\S+)(?:[ \t]+\d+){2}[ \t]+\1(?:[ \t]+\d+){2}\s")
_AT_ONCE = 2**18
# SAM specification, 1.4: unmapped, secondary, failing checks, duplicate and supplementary.
_UNWANTED = 0x4 | 0x100 | 0x200 | 0x400 | 0x800
_NO_BASES = b"required_fields=0x1ee"  # so that CRAM needs no reference genome


def kind_of(path: Path, *, peaks: bool = False) -> str:
    """Reads lie on both strands or pile up. Peaks and bedGraph's intervals do not."""
    with open_source(path) as source:
        source.expect("a file of reads, peaks or signal", *_ALIGNED, "bigWig", "WIG")
        if kind := {"bigWig": BIGWIG, "WIG": SIGNAL, **dict.fromkeys(_ALIGNED, READS)}.get(
            source.kind
        ):
            return kind
        if 2 * len(_PAIRED.findall(source.first_text)) > source.first_text.count("\n"):
            raise source.error("it is BEDPE; keep columns 1, 2 and 6, which span each fragment")
        table = next((reader := stranded_reader(source)).parts(lambda own: own))
    width, column = reader.head.width, reader.resolver.column
    (starts, ends), signs = spans_of(table), STRAND.signs(table)
    parts = [own for _, own in by_sequence(table, starts, ends)]
    covered = sum(int(np.sum(own.ends - own.starts)) for own in map(Intervals.merged, parts))
    apart = covered >= 0.999 * np.sum(ends - starts)
    abutting = np.mean(starts[1:] == ends[:-1]) > 0.5 if len(table) > 1 else False
    if width == 4 and Number().holds(column(3)) and apart and (abutting or not peaks):
        return SIGNAL
    narrow = width == 10 and all(Number().holds(column(place)) for place in range(6, 10))
    length = np.median(ends - starts) * (signs.min() * signs.max() >= 0)
    named = peaks or not _PEAK_SUFFIXES.isdisjoint(map(str.lower, path.suffixes))
    return PEAKS if named or narrow or length > 1000 or (apart and length >= 100) else READS


class Placed:
    """A file's intervals, in parts. Their names are a signal's values, or strands: 1, -1 or 0.

    A proper pair is one fragment with no strand, also if the file keeps only one mate of each.
    Half of any other pair is a read.
    """

    def __init__(self, path: Path, kind: str, threads: int | None = 1) -> None:
        self._path, self._kind, self._threads, self.flagged = path, kind, threads, 0

    def __iter__(self) -> Iterator[tuple[str, Intervals]]:
        with open_source(self._path) as source:
            if source.kind in _ALIGNED:
                yield from self._aligned(source.kind)
            elif source.kind == "WIG":
                yield from itertools.chain.from_iterable(map(self._parse, wig_parts(source)))
            else:
                reader = stranded_reader(source)
                if self._kind == SIGNAL:
                    reader.reading["value"] = 3
                yield from itertools.chain.from_iterable(reader.parts(self._parse, self._threads))

    def _parse(self, table: Table) -> list[tuple[str, Intervals]]:
        values = Number().read(table, "value") if "value" in table else STRAND.signs(table)
        return by_sequence(table, *spans_of(table), values)

    def _aligned(self, kind: str) -> Iterator[tuple[str, Intervals]]:
        import pysam

        pysam.set_verbosity(0)
        options: Any = {"format_options": [_NO_BASES]} if kind == "CRAM" else {}
        try:
            with pysam.AlignmentFile(str(self._path), check_sq=False, **options) as reads:
                rows, both = self._rows(reads), None
                while part := list(itertools.islice(rows, _AT_ONCE)):
                    references, *columns, lengths, firsts = np.array(part, np.int64).T
                    if both is None and lengths.any():
                        both = _has_both_mates(lengths, firsts)
                    counted = (lengths >= 0) | (not both)
                    for index in np.unique(references):
                        own = (column[counted & (references == index)] for column in columns)
                        yield reads.references[index], Intervals(*own)
        except (OSError, ValueError) as error:
            message = f"cannot read {self._path} as {kind} ({error}); is it truncated?"
            raise InputError(message) from None

    def _rows(self, reads: Any) -> Iterator[tuple[int, ...]]:
        """With a pair's template length, and whether the read is its first."""
        for read in reads:
            start = read.reference_start
            if read.flag & _UNWANTED or read.reference_end is None:
                self.flagged += 1
            elif not (read.is_proper_pair and (length := read.template_length)):
                yield read.reference_id, start, read.reference_end, 1 - 2 * read.is_reverse, 0, 0
            else:
                start = start if length > 0 else read.next_reference_start
                yield read.reference_id, start, start + abs(length), 0, length, read.is_read1


def _has_both_mates(lengths: Integers, firsts: Integers) -> bool:
    return all(0.25 < own[lengths != 0].mean() < 0.75 for own in (lengths > 0, firsts))


def bigwig_means(
    path: Path, bins_of: Any, size: int, levels: list[Floats]
) -> Iterator[tuple[str, int, Floats]]:
    """Each sequence's name, length, and means in `bins_of(name)` bins. No value counts as 0.

    `levels` gains values that the signal takes.
    """
    import pybigtools

    with open_source(path) as source, source.as_file(unpacked=True) as file, file.open("rb") as raw:
        try:
            signal = pybigtools.open(raw)
        except Exception as error:
            raise source.error(f"cannot read it as bigWig ({error})") from None
        for name, length in signal.chroms().items():
            means, step = np.zeros(bins_of(name)), max(2**24 // size, 1)
            for first in range(0, min(len(means), -(-length // size)), step):
                own = means[first : first + step]
                values = signal.values(name, first * size, (first + len(own)) * size, fillna=0)
                values[length - first * size :] = 0  # NaN past the end, despite `fillna`
                own[:] = values.reshape(-1, size).mean(axis=1)
                levels.append(np.unique(values[::size])[:100])
            yield name, length, means
