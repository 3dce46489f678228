"""Aligned reads as intervals: a proper pair is one fragment, and any other read has a strand."""

import itertools
from collections.abc import Iterator

import numpy as np

from strandwise.data.intervals import Scattered
from strandwise.formats.files.aligned_reads import REVERSE, UNWANTED_FLAGS
from strandwise.formats.files.reading import Source

from .records import Records, read_records

_UNWANTED, _PROPER, _FIRST_MATE = sum(UNWANTED_FLAGS), 0x2, 0x40
_FIRST_READS = 2**13


def _has_both_mates(records: Records) -> bool:
    flags, lengths = records.flags[:_FIRST_READS], records.template_lengths[:_FIRST_READS]
    sides = np.array([lengths > 0, flags & _FIRST_MATE > 0])[:, flags & _PROPER > 0]
    return not sides.size or all(0.1 < fraction < 0.9 for fraction in sides.mean(axis=1))


def read_fragments(source: Source, lengths: dict[str, int]) -> Iterator[tuple[Scattered, int]]:
    """Parts, each with the number of reads that their flags left out. It fills `lengths`."""
    parts = read_records(source, sequences := list[tuple[str, int]]())
    if (first := next(parts, None)) is None:
        return
    lengths.update(sequences)
    names, both_mates = [name for name, _ in sequences], _has_both_mates(first)
    for owners, starts, spans, flags, mate_starts, templates in itertools.chain([first], parts):
        wanted = (flags & _UNWANTED == 0) & (spans > 0) & (owners >= 0)
        paired = (flags & _PROPER > 0) & (templates != 0)
        is_later = paired & (templates < 0)
        starts = np.where(is_later, mate_starts, starts)
        ends = starts + np.where(paired, np.abs(templates), spans)
        signs = np.where(flags & REVERSE, -1, 1) * ~paired
        kept = wanted & ~is_later if both_mates else wanted
        part = Scattered(names, owners[kept], starts[kept], ends[kept], signs[kept])
        yield part, int(np.count_nonzero(~wanted))
