"""ChromHMM's binarized files: a cell type and a chromosome, the marks, then a row for each bin.

A fragmented assembly's short scaffolds share files, in which such blocks follow one another.
"""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from strandwise.arrays import Integers
from strandwise.data.sequences import listed
from strandwise.errors import InputError
from strandwise.output.streams import open_output

from ..files.reading import PathLike, Source, loose_cells, open_source

MISSING = 2
MAX_MARKS = 1000
MAX_FILES = 500  # of a cell type, before scaffolds share them
_SHORT, _SHARED_BINS = 10_000, 2**18  # the bins of a scaffold that shares a file, and of the file
_SHARED = "_scaffolds"
_SEPARATORS = b' \t,;"'
_MAX_HEADER = 2**20
_is_value = re.compile(r"[-+]?\.?\d[\d.]*([eE][-+]?\d+)?").fullmatch


class Binarized(NamedTuple):
    path: Path
    cell: str
    chromosome: str
    marks: list[str]


class HeldBins(NamedTuple):
    """The same in memory. `path` names it in messages."""

    path: str
    cell: str
    chromosome: str
    marks: list[str]
    values: Integers


Bins = Binarized | HeldBins


class Batch(NamedTuple):
    """Chromosomes of one cell type, end to end."""

    cell: str
    chromosomes: list[str]
    bounds: Integers  # chromosome i has the bins from bounds[i] to bounds[i + 1]
    values: Integers  # (marks or states, bins)

    @classmethod
    def of_one(cls, cell: str, chromosome: str, values: Integers) -> "Batch":
        return cls(cell, [chromosome], np.array([0, values.shape[1]]), values)

    def split(self, values: Any) -> list[Any]:
        """Each chromosome's part of an array whose last axis is the bins."""
        return [values[..., first:stop] for first, stop in itertools.pairwise(self.bounds.tolist())]

    def part(self, chosen: slice) -> "Batch":
        bounds = self.bounds[chosen.start : chosen.stop + 1]
        values = self.values[:, bounds[0] : bounds[-1]]
        return Batch(self.cell, self.chromosomes[chosen], bounds - bounds[0], values)

    def file_name(self, kind: str = "binary", suffix: str = "") -> str:
        return file_name(self.cell + suffix, self.chromosomes[0], kind, len(self.chromosomes) > 1)


def file_groups(lengths: Integers, is_fragmented: bool) -> list[slice]:
    """The chromosomes of each file, from their numbers of bins."""
    alone = (lengths >= _SHORT) | (not is_fragmented)
    breaks = alone[1:] | alone[:-1] | (np.diff(np.cumsum(lengths) // _SHARED_BINS) > 0)
    bounds = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(lengths)]
    return list(itertools.starmap(slice, itertools.pairwise(bounds)))


class BinsHeader(NamedTuple):
    names: list[str]  # of the cell type and the chromosome
    marks: list[str]
    marks_line: str
    line: int  # of the first row
    first_row: str


def read_header(source: Source, text: TextIO) -> BinsHeader:
    """The two lines before the first row of numbers, which is read too."""
    lines: list[tuple[list[str], int, str]] = []
    for number in range(1, 100):
        line = text.readline(_MAX_HEADER)
        cells = loose_cells(line)
        if not line or (len(lines) >= 2 and any(map(_is_value, cells[:1]))):
            break
        if cells:
            lines.append((cells, number, line))
    naming = [row for row in lines[:-1] if len(row[0]) == 2 and " " not in row[0][1]]
    if not naming or naming != lines[-2:-1] or any(map(str.isdigit, lines[-1][0][1:])):
        raise source.error("expected a line of the cell type and the chromosome, then one of marks")
    (names, *_), (marks, last, marks_line) = lines[-2:]
    if len(marks) > MAX_MARKS or len({mark.upper() for mark in marks}) < len(marks):
        raise source.error(f"expected up to {MAX_MARKS:,} marks, each named once", last)
    return BinsHeader(names, marks, marks_line, number, line)


def _is_shared(path: Path) -> bool:
    return f"{_SHARED}_binary" in path.name


def _blocks(source: Source, header: BinsHeader, rest: str, shared: bool) -> dict[str, str]:
    """Each chromosome's rows, from all that follows the first row."""
    (cell, chromosome), blocks, body = header.names, {}, header.first_row + rest
    *pieces, last = f"\n{body}".split(f"\n{header.marks_line}") if shared else [body]
    for piece in pieces:
        blocks[chromosome], _, line = piece.rpartition("\n")
        names = line.split("\t") if line.startswith(f"{cell}\t") else loose_cells(line)
        if len(names) != 2 or names[0] != cell or (chromosome := names[1].strip()) in blocks:
            raise source.error(f"expected {cell} and a new scaffold above the marks, not {line!r}")
    return blocks | {chromosome: last}


def list_files(folder: PathLike, kind: str) -> list[Binarized]:
    """Those named *_KIND*, by cell type and chromosome. All have the same marks."""
    paths = sorted(Path(folder).glob(f"[!.]*_{kind}*"), key=lambda path: path.name)
    found: dict[tuple[str, str], Binarized] = {}
    for path in paths:
        with open_source(path) as source:
            header = read_header(source, text := source.text())
            (cell, *chromosomes), marks = header.names, header.marks
            if _is_shared(path):
                chromosomes = list(_blocks(source, header, text.read(), True))
        for name in chromosomes:
            earlier = found.setdefault((cell, name), Binarized(path, cell, name, marks))
            if earlier.path is not path:
                raise InputError(f"{earlier.path} and {path} both hold {name} of {cell}")
        if marks != (first := next(iter(found.values()))).marks:
            mark_order(marks, first.marks, str(path), str(first.path))
    return [found[key] for key in sorted(found)]


def list_binarized(folder: PathLike) -> list[Binarized]:
    """An entry for each cell type and chromosome of the files named *_binary*, in order."""
    if not (files := list_files(folder, "binary")):
        raise InputError(f"{folder} is not a folder with files such as CELL_chr1_binary.txt")
    return files


def mark_order(given: Sequence[str], wanted: Sequence[str], here: str, there: str) -> list[int]:
    """Where each wanted mark stands among those given."""
    ours, theirs = ([mark.upper() for mark in marks] for marks in (given, wanted))
    if sorted(ours) != sorted(theirs):
        raise InputError(
            f"{here} has the marks {listed(given, 50)}, and {there} has {listed(wanted, 50)}; "
            "give a mark that was not measured a column of 2"
        )
    return [ours.index(mark) for mark in theirs]


def _digits(rows: str) -> bytes:
    digits = rows.encode().translate(None, _SEPARATORS).strip(b"\n")
    if b"\n\n" in digits:
        digits = re.sub(b"\n+", b"\n", digits)
    return digits + b"\n" if digits else b""


def _first_wrong_row(source: Source, header: BinsHeader, blocks: dict[str, str]) -> InputError:
    width = len(header.marks)
    name, number = next(
        (name, number)
        for name, rows in blocks.items()
        for number, row in enumerate(rows.encode().translate(None, _SEPARATORS).split(b"\n"))
        if row and (len(row) != width or row.strip(b"012"))
    )
    message = f"expected {width} values of 0, 1 or 2 (missing)"
    if len(blocks) > 1:
        return source.error(f"{message} in each row of {name}")
    return source.error(message, header.line + number)


def _read_file(path: Path) -> Batch:
    with open_source(path) as source:
        header = read_header(source, text := source.text())
        blocks = _blocks(source, header, text.read(), _is_shared(path))
    digits, width = list(map(_digits, blocks.values())), len(header.marks) + 1
    bounds, odd = np.divmod([0, *itertools.accumulate(map(len, digits))], width)
    if not odd.any():
        cells = np.frombuffer(b"".join(digits), np.uint8).reshape(-1, width)
        columns = np.ascontiguousarray(cells.T)
        values = columns[:-1] - ord("0")
        if (columns[-1] == ord("\n")).all() and values.max(initial=0) <= MISSING:
            return Batch(header.names[0], list(blocks), bounds, values)
    raise _first_wrong_row(source, header, blocks)


@functools.lru_cache(maxsize=1)
def _scaffolds(path: Path, version: object) -> dict[str, Integers]:
    """Kept, since they are asked for in turn."""
    batch = _read_file(path)
    return dict(zip(batch.chromosomes, batch.split(batch.values), strict=True))


def read_bins(file: Bins, marks: Sequence[str]) -> Integers:
    """One of `list_binarized`'s entries as (marks, bins), with the marks in the order given."""
    order = mark_order(file.marks, marks, str(file.path), "the model")
    if isinstance(file, HeldBins):
        return file.values[order]
    if _is_shared(file.path):
        return _scaffolds(file.path, file.path.stat().st_mtime_ns)[file.chromosome][order]
    return _read_file(file.path).values[order]


def read_batch(entries: Sequence[Bins], marks: Sequence[str]) -> Batch:
    """Entries that have one path."""
    first, names = entries[0], [entry.chromosome for entry in entries]
    if isinstance(first, Binarized) and len(entries) > 1:
        order = mark_order(first.marks, marks, str(first.path), "the model")
        if (batch := _read_file(first.path)).chromosomes == names:
            return batch._replace(values=batch.values[order])
    return joined(
        [Batch.of_one(one.cell, one.chromosome, read_bins(one, marks)) for one in entries]
    )


def joined(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    names = [name for batch in batches for name in batch.chromosomes]
    lengths = np.concatenate([batch.bounds[1:] - batch.bounds[:-1] for batch in batches])
    values = np.concatenate([batch.values for batch in batches], axis=1)
    return Batch(batches[0].cell, names, np.append(0, np.cumsum(lengths)), values)


def in_large_batches(batches: Iterable[Batch]) -> Iterator[Batch]:
    """With neighbours that are short as one."""
    waiting: list[Batch] = []
    bins = 0
    for batch in batches:
        size = batch.values.shape[1]
        if waiting and (batch.cell != waiting[0].cell or bins + size > _SHARED_BINS):
            yield joined(waiting)
            waiting, bins = [], 0
        waiting.append(batch)
        bins += size
    if waiting:
        yield joined(waiting)


def write_blocks(path: Path, batch: Batch, columns: Sequence[str], rows: Iterable[bytes]) -> None:
    """`rows` is the text of the batch's bins: in one piece, unless it has one chromosome."""
    names = "\t".join(columns)
    headers = [f"{batch.cell}\t{name}\n{names}\n".encode() for name in batch.chromosomes]
    if len(headers) > 1:
        text = b"".join(rows)
        ends = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)
        spans = zip(headers, itertools.pairwise(ends[batch.bounds].tolist()), strict=True)
        headers, rows = [], [b"".join(header + text[start:end] for header, (start, end) in spans)]
    with open_output(path) as stream:
        stream.buffer.writelines(itertools.chain(headers, rows))


def write_batch(path: Path, batch: Batch, marks: Sequence[str]) -> None:
    cells = np.full((batch.values.shape[1], 2 * len(marks)), ord("\t"), np.uint8)
    cells[:, ::2], cells[:, -1] = batch.values.T + ord("0"), ord("\n")
    write_blocks(path, batch, marks, [cells.tobytes()])


def file_name(cell: str, chromosome: str, kind: str = "binary", shared: bool = False) -> str:
    return f"{file_stem(cell)}_{file_stem(chromosome)}{_SHARED if shared else ''}_{kind}.txt.gz"


def file_stem(name: str) -> str:
    """A cell type's or a chromosome's name, safe as part of a file's."""
    return re.sub(r"[^\w.+=-]|^\.", lambda odd: f"%{ord(odd[0]):02X}", name)
