"""Introns and exonic coverage from RNA-seq reads in BAM, CRAM or SAM, in any order."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import Integers, ranges, run_bounds
from strandwise.data.evidence import HintColumns, HintKind
from strandwise.messages import warn

from ...files.aligned_reads import REVERSE, UNWANTED_FLAGS, aligned_reads
from ...files.reading import Source
from .chains import MIN_INTRON

MIN_QUALITY = 10  # STAR, HISAT2 and TopHat give 3 or less to a read with several places
MIN_OVERHANG = 8  # aligned bases on each side of a junction
BIN = 10  # bases
_AT_ONCE = 2**16  # reads
_SHIFT = 32  # a key is a sequence's number above a place on it
_MAX_PLACE = 2**_SHIFT - 1
_OPERATION = re.compile(r"(\d+)([MDN=X])")
_SIGNS = {"+": 1, "-": -1}
_UNWANTED = sum(UNWANTED_FLAGS)


class _Sums:
    """A sum for each distinct key, in memory that grows with the keys and not with the terms."""

    def __init__(self, width: int) -> None:
        self._parts = [np.empty((width + 1, 0), np.int64)]
        self._pending = 0

    def add(self, *keys_and_terms: Integers) -> None:
        self._parts.append(part := self._summed(np.array(keys_and_terms, np.int64)))
        self._pending += part.shape[1]
        if self._pending > max(self._parts[0].shape[1], _AT_ONCE):
            self.totals()

    def totals(self) -> Integers:
        """(keys and the sum, distinct keys), in order of the keys."""
        table, self._parts = np.concatenate(self._parts, axis=1), []
        self._parts, self._pending = [self._summed(table)], 0
        return self._parts[0]

    @staticmethod
    def _summed(table: Any) -> Any:
        table = table.take(np.lexsort(table[-2::-1]), axis=1)
        differs = (table[:-1, 1:] != table[:-1, :-1]).any(axis=0)
        firsts = np.flatnonzero(np.append(table.size > 0, differs))
        summed = table.take(firsts, axis=1)
        summed[-1] = np.add.reduceat(table[-1], firsts)
        return summed


def _blocks(cigar: str) -> list[tuple[int, int, bool]]:
    """The aligned stretches from a read's start, and whether each follows a credible junction."""
    spans, start, end = [], 0, 0
    for digits, operation in _OPERATION.findall(cigar):
        if operation == "N" and int(digits) >= MIN_INTRON:
            spans.append((start, end))
            start = end + int(digits)
        end += int(digits)
    spans.append((start, end))
    lengths = [end - start for start, end in spans]
    befores, total = itertools.accumulate(lengths, initial=0), sum(lengths)
    return [
        (*span, MIN_OVERHANG <= before <= total - MIN_OVERHANG)
        for span, before in zip(spans, befores, strict=False)
    ]


def _transcript_sign(read: Any) -> int:
    """XS is the strand of the genome, and minimap2's ts is relative to the read."""
    if read.has_tag("XS") and (sign := _SIGNS.get(str(read.get_tag("XS")))):
        return sign
    sign = _SIGNS.get(str(read.get_tag("ts")), 0) if read.has_tag("ts") else 0
    return -sign if read.flag & REVERSE else sign


class _Batch(NamedTuple):
    """Reads as columns, since a tuple for each costs as much as decoding it."""

    keys: list[int]
    cigars: list[str]
    signs: list[int]


def _batches(reads: Iterable[Any], unused: Counter[str]) -> Iterator[_Batch]:
    flags, poor = Counter[int](), 0
    keys, cigars, signs = batch = _Batch([], [], [])
    for read in reads:
        if (flag := read.flag) & _UNWANTED or not (cigar := read.cigarstring):
            flags[flag] += 1
        elif read.mapping_quality < MIN_QUALITY:
            poor += 1
        elif (key := read.reference_id << _SHIFT | read.reference_start) < 0:  # no place
            flags[0] += 1
        else:
            if len(keys) == _AT_ONCE:
                yield batch
                keys, cigars, signs = batch = _Batch([], [], [])
            keys.append(key)
            cigars.append(cigar)
            signs.append(_transcript_sign(read) if "N" in cigar else 0)
    if keys:
        yield batch
    unused[f"read(s) with a mapping quality under {MIN_QUALITY}"] += poor
    for flag, count in flags.items():
        why = next((why for bit, why in UNWANTED_FLAGS.items() if flag & bit), "unmapped")
        unused[f"read(s) that are {why}"] += count


def _count(batch: _Batch, introns: _Sums, steps: _Sums) -> int:
    """Returns the junctions left out. Most reads share a few CIGARs, so each is parsed once."""
    keys, cigars, signs = batch
    numbers = dict(zip(dict.fromkeys(cigars), itertools.count()))
    shapes = list(map(_blocks, numbers))
    bounds = np.cumsum([0, *map(len, shapes)])
    shape_of = np.fromiter(map(numbers.__getitem__, cigars), np.int64, len(keys))
    reads, blocks = ranges(bounds[shape_of], bounds[shape_of + 1])
    starts, ends, spliced = np.array([*itertools.chain(*shapes)], np.int64).T.take(blocks, axis=1)
    origins = np.array(keys)[reads]
    sequences, places = origins & ~_MAX_PLACE, origins & _MAX_PLACE
    starts, ends = starts + places, ends + places
    if ends.max() > _MAX_PLACE:
        raise ValueError(f"a read ends past base {_MAX_PLACE:,}")
    after = np.flatnonzero(spliced)
    strands = np.array(signs)[reads[after]]
    introns.add(sequences[after] | ends[after - 1], starts[after], strands, np.ones_like(after))
    # A read counts only in the bins that it fills, so that coverage never spills into an intron.
    firsts, stops = sequences | -(-starts // BIN), sequences | ends // BIN
    fills = firsts < stops
    steps.add(np.append(firsts[fills], stops[fills]), np.repeat([1, -1], fills.sum()))
    return len(blocks) - len(keys) - len(after)


def _stretches(keys: Integers, steps: Integers) -> tuple[Integers, HintColumns]:
    """Runs of bins whose depths lie between the same powers of 2, and their sequences."""
    depths = np.cumsum(steps)
    bounds = run_bounds(np.frexp(depths)[1])  # each sequence ends at depth 0
    areas = np.append(0, np.cumsum(depths[:-1] * np.diff(keys)))
    covered = np.flatnonzero(depths[bounds[:-1]])
    firsts, stops = bounds[covered], bounds[covered + 1]
    starts, ends = keys[firsts] & _MAX_PLACE, keys[stops] & _MAX_PLACE
    means = (areas[stops] - areas[firsts]) / (ends - starts)
    signs, kinds = np.zeros(len(means), np.int8), np.full(len(means), HintKind.EXON_PART, np.int8)
    return keys[firsts] >> _SHIFT, HintColumns(BIN * starts, BIN * ends, signs, kinds, means)


def spliced_hints(source: Source, unused: Counter[str]) -> Iterator[tuple[str, HintColumns]]:
    introns, steps = _Sums(3), _Sums(1)
    with aligned_reads(source, tags=True) as reads:
        names = reads.references
        short = sum(_count(batch, introns, steps) for batch in _batches(reads, unused))
    unused[f"junction(s) of reads with an overhang under {MIN_OVERHANG} bases"] += short
    keys, ends, signs, counts = introns.totals()
    if not len(keys):
        warn(f"{source.name} has no spliced reads. Are they RNA-seq, from a spliced aligner?")
    kinds = np.full(len(keys), HintKind.INTRON, np.int8)
    junctions = keys >> _SHIFT, HintColumns(keys & _MAX_PLACE, ends, signs, kinds, counts * 1.0)
    for sequences, hints in (junctions, _stretches(*steps.totals())):
        for first, stop in itertools.pairwise(run_bounds(sequences).tolist()):
            yield names[sequences[first]], HintColumns._make(column[first:stop] for column in hints)
