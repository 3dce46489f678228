"""Writing bigWig.

pybigtools takes a Python tuple for each interval. For a chromosome's posteriors at every base that
costs 6.6 CPU seconds, and whole sections from NumPy cost 0.9.
"""

import struct
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from strandwise.arrays import Integers, Singles
from strandwise.errors import InputError
from strandwise.parallel import ordered_map

from ..runs import Stretch, refuse_overlaps
from .indexes import MAX_BLOCK_BYTES, Block, BlockIndex, compressed, write_name_index
from .layout import BEDGRAPH, FIXED_STEP, HEADER, ITEMS, MAGIC, SECTION
from .zooms import MAX_LEVELS, Summaries, Zooms, summaries_of_bases, summaries_of_runs

_VERSION = 4
_MAX_LENGTH = 2**32 - 1
_HEADER = struct.Struct("<" + HEADER)
_SUMMARY_OFFSET = _HEADER.size + 24 * MAX_LEVELS  # after the zoom levels' headers
_NAMES_OFFSET = _SUMMARY_OFFSET + 40
_SECTION = struct.Struct("<" + SECTION)
_RUNS_IN_A_SECTION = 1024
_BASES_IN_A_SECTION = (MAX_BLOCK_BYTES - _SECTION.size) // 4
_MIN_MEAN_RUN = 32  # bases; shorter runs are smaller and quicker as a value for each base


class _Encoded(NamedTuple):
    name: str
    sections: list[Block]
    summaries: Summaries


def _section(chrom: int, start: int, end: int, kind: int, items: np.ndarray) -> Block:
    step = span = int(kind == FIXED_STEP)
    header = _SECTION.pack(chrom, start, end, step, span, kind, 0, len(items))
    return (chrom, start, chrom, end), compressed(header + items.tobytes())


def _sections_of_bases(chrom: int, start: int, values: Singles) -> Iterator[Block]:
    for first in range(0, len(values), _BASES_IN_A_SECTION):
        part = values[first : first + _BASES_IN_A_SECTION]
        yield _section(chrom, start + first, start + first + len(part), FIXED_STEP, part)


def _sections_of_runs(
    chrom: int, starts: Integers, ends: Integers, values: np.ndarray
) -> Iterator[Block]:
    runs = np.empty(len(values), ITEMS[BEDGRAPH])
    runs["start"], runs["end"], runs["value"] = starts, ends, values
    for first in range(0, len(runs), _RUNS_IN_A_SECTION):
        part = runs[first : first + _RUNS_IN_A_SECTION]
        yield _section(chrom, int(part["start"][0]), int(part["end"][-1]), BEDGRAPH, part)


def _encoded(stretch: Stretch, chrom: int, decimals: int, window: int) -> _Encoded:
    name, start = stretch.name, stretch.starts
    values = np.round(stretch.values, decimals).astype("<f4")
    changes = np.count_nonzero(values[1:] != values[:-1])
    if not isinstance(start, np.ndarray) and changes * _MIN_MEAN_RUN > len(values):
        sections = _sections_of_bases(chrom, start, values)
        return _Encoded(name, list(sections), summaries_of_bases(chrom, start, values, window))
    starts, ends, _ = runs = stretch._replace(values=values).runs()
    refuse_overlaps(name, starts[1:], ends[:-1])
    sections = _sections_of_runs(chrom, *runs)
    return _Encoded(name, list(sections), summaries_of_runs(chrom, *runs, window))


def _write(
    stream: BinaryIO, sizes: Mapping[str, int], parts: Iterable[_Encoded], zooms: Zooms
) -> None:
    stream.seek(_NAMES_OFFSET)
    write_name_index(stream, sizes)
    data_offset, index, reached = stream.tell(), BlockIndex(), ("", 0)
    stream.write(bytes(8))
    for name, sections, summaries in parts:
        if name == reached[0]:
            refuse_overlaps(name, summaries["start"][:1], reached[1])
        reached = name, summaries["end"][-1]
        for bounds, block in sections:
            index.add(bounds, stream.write(block))
        zooms.add(summaries)
    offsets = _NAMES_OFFSET, data_offset, stream.tell()
    index.write(stream)
    levels, summary = zooms.write(stream, len(sizes))
    stream.write(struct.pack("<I", MAGIC))
    stream.seek(data_offset)
    stream.write(struct.pack("<Q", len(index)))
    fields = MAGIC, _VERSION, len(levels), *offsets, 0, 0, 0, _SUMMARY_OFFSET, MAX_BLOCK_BYTES, 0
    stream.seek(0)
    stream.write(b"".join([_HEADER.pack(*fields), *levels]).ljust(_SUMMARY_OFFSET, b"\0") + summary)


def write_bigwig(
    path: Path,
    sizes: Mapping[str, int],
    stretches: Iterable[Stretch],
    *,
    decimals: int,
    mean_width: float,
    threads: int | None = 1,
) -> None:
    """Stretches come in the order of `sizes` and of position, and none is empty.

    `mean_width` is that of their sites, in bases, and sets the zoom levels.
    """
    if not sizes:
        raise InputError("there is no site to write, and a bigWig file cannot be empty")
    if (longest := max(sizes.values())) > _MAX_LENGTH:
        raise InputError("bigWig holds positions below 2^32 only; write bedGraph instead")
    zooms, numbers = Zooms(mean_width, longest), {name: n for n, name in enumerate(sizes)}
    parts = ordered_map(
        lambda stretch: _encoded(stretch, numbers[stretch.name], decimals, zooms.window),
        stretches,
        threads,
    )
    with path.open("wb", buffering=2**20) as stream:
        _write(stream, sizes, parts, zooms)
