"""What an experiment's file holds: reads (BAM, CRAM, SAM, BED, BEDPE), peaks, or a signal."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from strandwise.data.intervals import Intervals, Scattered, on_axis

from ..bed import scattered_of, stranded_reader
from ..files.aligned_reads import ALIGNED
from ..files.reading import Source
from ..tables.reader import TableReader
from ..tables.schema import STRAND
from ..tables.table import Number, Table
from .aligned.fragments import read_fragments
from .bedpe import is_bedpe, read_pairs
from .bigwig.intervals import bigwig_parts
from .wig import wig_parts

READS, PEAKS, SIGNAL = "reads", "peaks", "a signal"
_PEAK_SUFFIXES = {".narrowpeak", ".broadpeak", ".gappedpeak"}


def _kind_of_table(reader: TableReader, table: Table, peaks: bool) -> str:
    """Reads lie on both strands or pile up. Peaks and bedGraph's intervals do not."""
    signs, column = STRAND.signs(table), reader.resolver.column
    narrow = reader.head.width == 10 and all(Number().holds(column(at)) for at in range(6, 10))
    if (stranded := signs.min() < 0 < signs.max()) and not narrow:
        return PEAKS if peaks else READS
    _, owners, starts, ends, _ = scattered_of(table, signs)
    covered, lengths = (
        Intervals(on_axis(owners, starts), on_axis(owners, ends)).merged(),
        ends - starts,
    )
    apart = covered.size / max(lengths.sum(), 1)
    if "value" in table and apart >= 0.999:
        abutting = len(table) > 1 and np.mean(starts[1:] == ends[:-1]) > 0.5
        numbered = len(table) > 2 and (np.diff(table["value"]) == 1).all()
        if abutting or not (peaks or numbered):
            return SIGNAL
    # Reads, and fragments that were extended from them, have one length.
    min_length = 100 if np.ptp(lengths) else 200
    wide = apart > 0.95 and np.median(lengths) >= (min_length if apart >= 0.999 else 1000)
    return PEAKS if peaks or wide or (narrow and not stranded) else READS


class Placed:
    """A file's intervals, in parts. Their values are a signal's, or strands: 1, -1 or 0.

    A proper pair is one fragment with no strand, also if the file keeps only one mate of each.
    Half of any other pair is a read.
    """

    def __init__(self, source: Source, peaks: bool = False, threads: int | None = 1) -> None:
        source.expect("a file of reads, peaks or signal", *ALIGNED, "bigWig", "WIG")
        self.flagged = 0
        self.lengths: dict[str, int] = {}  # of the sequences, if the file turns out to have them
        self._parts: Iterable[Scattered]
        if source.kind in ALIGNED:
            self.kind, self._parts = READS, self._counting(read_fragments(source, self.lengths))
        elif source.kind == "bigWig":
            self.kind, self._parts = SIGNAL, bigwig_parts(source, self.lengths)
        elif source.kind == "WIG":
            self.kind, self._parts = SIGNAL, map(self._parse, wig_parts(source))
        elif is_bedpe(source):
            self.kind, self._parts = READS, self._counting(read_pairs(source, threads))
        else:
            reader = stranded_reader(source)
            if reader.head.width == 4 and Number().holds(reader.resolver.column(3)):
                reader.reading["value"] = 3
            named = not _PEAK_SUFFIXES.isdisjoint(Path(source.name.lower()).suffixes)
            self.kind = _kind_of_table(reader, first := reader.next_part(), peaks or named)
            types = {
                role: replace(kind, categorical=role in ("chrom", "strand"))
                for role, kind in first.types.items()
            }
            rest = reader.parts(self._parse, threads, types=types)
            self._parts = itertools.chain([self._parse(first)], rest)

    def __iter__(self) -> Iterator[Scattered]:
        return iter(self._parts)

    def _parse(self, table: Table) -> Scattered:
        return scattered_of(table, table["value"] if self.kind == SIGNAL else STRAND.signs(table))

    def _counting(self, parts: Iterable[tuple[Scattered, int]]) -> Iterator[Scattered]:
        for part, flagged in parts:
            self.flagged += flagged
            yield part
