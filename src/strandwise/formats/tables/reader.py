"""The one reader of text tables, whatever their separator. Every cell is read as text."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from strandwise.errors import InputError
from strandwise.parallel import ordered_map

from ..files.reading import PathLike, Source, open_source
from .table import Table, is_number

Part = TypeVar("Part")

MAX_COLUMNS = 50_000
_CHUNK = 2**22
_SAMPLE = 200  # lines from which the separator and the width are worked out
SPACES = " "
_COMMENT = r"^\s*(#|(track|browser)\s+(\w+=|position|hide|pack|dense|full|squish))|^track$"
_SPREADSHEET_ERROR = r"^#(N/A|NA\b|DIV/0!|VALUE!|REF!|NUM!|NAME\?)"


class NoRowsError(InputError):
    """A file has only comments and blank lines."""


def _single_spaced(lines: pl.Series) -> pl.Series:
    """As bytes, which is ten times as fast as a regular expression on padded columns."""
    text = np.frombuffer(lines.str.join("\n").cast(pl.Binary).item(), np.uint8)
    filled = text != ord(" ")
    filled[1:] |= filled[:-1].copy()
    return pl.Series([text[filled].tobytes().decode()]).str.split("\n").explode()


def _split(lines: pl.Series, separator: str) -> pl.Series:
    if separator == SPACES:
        if lines.str.contains('"', literal=True).any():
            return lines.str.extract_all(r'"(?:[^"]|"")*"|\S+')
        if lines.str.contains(r"[^\S ]").any():
            lines = lines.str.replace_all(r"[^\S ]", " ")
        if lines.str.contains("  ", literal=True).any():
            lines = _single_spaced(lines)
        return lines.str.strip_chars(" ").str.split(" ")
    if not lines.str.contains(f'(^|[{separator}]) *"').any():
        return lines.str.split(separator)
    cell = f'( *"(?:[^"]|"")*" *|[^{separator}]*)[{separator}]'
    cells = (lines + separator).str.extract_all(cell)
    return cells.list.eval(pl.element().str.strip_suffix(separator))


def _cleaned(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    quoted = cells.str.starts_with('"') & cells.str.ends_with('"')
    if not quoted.any():
        return cells
    inner = cells.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"')
    return inner.str.strip_chars().zip_with(quoted, cells)


def _separator(sample: pl.Series) -> str:
    if (
        not re.search("[\t;|,]", sample[0])
        and sample[1:].str.contains(r"^\s*(-?\d+(,\d+)?|NA)\s*$").all()
    ):
        return SPACES  # one column, with decimal commas
    for separator in ("\t", ";", "|", ","):
        inside = sample.str.strip_chars().str.contains(separator, literal=True)
        # With decimal commas and spaces between columns, the header has no comma.
        spaced = separator == "," and not inside[0] and sample.str.contains(r"[^,\s] +[^,\s]").all()
        if 2 * inside.sum() >= len(sample) and not spaced:
            return separator
    return SPACES


def _title_rows(sample: pl.Series, width: int) -> int:
    """Leading rows that are narrower or wider than the table, or fill only their first cell."""
    for count, cells in enumerate(sample.to_list()):
        filled = sum(bool(cell.strip()) for cell in cells)
        if len(cells) == width and (filled > 1 or width == 1 or is_number(cells[0])):
            return count
        # A ragged first row, or a header above row names, is no title.
        if filled > 1 and (is_number(cells[1].strip()) or filled == width - 1):
            return count
    return 0


class _Chunk(NamedTuple):
    first_line: int
    text: str

    def lines(self) -> pl.DataFrame:
        """Each line's number and text, and whether it is a comment, or filled with anything."""
        lines = pl.Series("text", [self.text.removesuffix("\n")]).str.split("\n").explode()
        comments = lines.str.contains(_COMMENT) & ~lines.str.contains(_SPREADSHEET_ERROR)
        marks = {"comment": comments, "filled": lines.str.contains(r"[^\s,;|]")}
        return lines.to_frame().with_row_index("line", self.first_line).with_columns(**marks)


def _chunks(source: Source, stop_at: str | None) -> Iterator[_Chunk]:
    text, first = source.text(), 1
    while chunk := (text.read(_CHUNK) + text.readline()).replace("\ufeff", ""):
        if "\0" in chunk:
            raise source.error("it is not a text table; save it as tab- or comma-separated UTF-8")
        if stop_at and (stop := f"\n{chunk}".find(f"\n{stop_at}")) >= 0:
            yield _Chunk(first, chunk[:stop])
            return
        yield _Chunk(first, chunk)
        first += chunk.count("\n")


def _rows_of(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.filter(~pl.col("comment") & pl.col("filled"))


def _layout(lines: pl.Series, separator: str, leading: int | None) -> tuple[int, int]:
    """The number of columns and the number of title rows."""
    sample = _split(lines, separator)
    if leading is not None:
        sample = sample.list.head(leading)
    width = Counter(reversed(sample.list.len().to_list())).most_common(1)[0][0]
    return width, _title_rows(sample, width)


class TableReader:
    """Works out the layout from the first lines, and then gives the rows a chunk at a time.

    With `leading`, only so many columns are kept, and rows may differ in what follows them.
    """

    def __init__(
        self,
        source: Source,
        *,
        leading: int | None = None,
        stop_at: str | None = None,
        separator: str | None = None,
    ) -> None:
        self.source, self._leading = source, leading
        chunks = _chunks(source, stop_at)
        for chunk in chunks:
            if len(rows := _rows_of(lines := chunk.lines())):
                break
        else:
            raise NoRowsError(str(source.error("it has no rows")))
        self._chunks = itertools.chain([chunk], chunks)
        self._separator = separator or _separator(rows["text"][:_SAMPLE])
        self.width, titles = _layout(rows["text"][:_SAMPLE], self._separator, leading)
        if self.width > MAX_COLUMNS:
            raise source.error(f"it has {self.width:,} columns, and the limit is {MAX_COLUMNS:,}")
        self.first_line: int = rows["line"][titles]
        self.first_row = self._cells(rows["text"][titles:][:1])
        above = lines.filter(pl.col("comment") & (pl.col("line") < self.first_line))["text"][-1:]
        self.comment = self._cells(above.str.strip_chars_start("# ")) if len(above) else []

    def _cells(self, line: pl.Series) -> list[str]:
        return _cleaned(_split(line, self._separator)[0]).to_list()

    def take_header(self) -> list[str]:
        """The columns' names, from the first row or a '#' line above it. The rows then lack it."""
        if len(self.comment) == self.width and any(map(is_number, self.first_row)):
            return self.comment
        if len(self.first_row) not in (self.width, self.width - 1):
            message = f"it has {len(self.first_row)} columns, and most lines have {self.width}"
            raise self.source.error(message, self.first_line)
        self.first_line += 1
        return [""] * (self.width - len(self.first_row)) + self.first_row  # R's row names have none

    def _table(self, chunk: _Chunk, wanted: Sequence[int]) -> Table:
        lines = chunk.lines().filter(pl.col("line") >= self.first_line)
        rows, blank = _rows_of(lines), lines.filter(~pl.col("filled"))
        cells = _split(rows["text"], self._separator)
        widths = cells.list.len().clip(upper_bound=self._leading or MAX_COLUMNS + 1)
        for row in (widths != self.width).arg_true()[:1]:
            message = f"it has {widths[row]} columns, and most lines have {self.width}"
            raise self.source.error(message, rows["line"][row])
        columns = [cells.list.get(index).alias(str(index)) for index in wanted]
        marks = set('" \t\v\f') - {self._separator}
        if not chunk.text.isascii() or any(mark in chunk.text for mark in marks):
            columns = list(map(_cleaned, columns))
        separators = pl.col("text").str.strip_chars(" ").str.len_chars()
        hollow = blank.filter(separators >= max(self.width - 1, 1))
        skipped = blank["line"].to_list(), hollow["line"].to_list()
        return Table(self.source, columns, rows["line"].to_numpy(), self.comment, *skipped)

    def parts(
        self, wanted: Sequence[int], parse: Callable[[Table], Part], threads: int | None
    ) -> Iterator[Part]:
        """What `parse` makes of each chunk's table of the wanted columns."""
        return ordered_map(lambda chunk: parse(self._table(chunk, wanted)), self._chunks, threads)

    def whole(self) -> Table:
        parts = list(self.parts(range(self.width), lambda table: table, 1))
        frames = [pl.DataFrame(part.columns) for part in parts]
        columns = pl.concat(frames, rechunk=True).get_columns()
        while len(columns) > 1 and (columns[-1] == "").all():  # a separator that ends every line
            columns.pop()
        lines = np.concatenate([part.lines for part in parts])
        last = int(lines.max(initial=0))
        blank = [line for part in parts for line in part.blank_lines if line < last]
        hollow = [line for part in parts for line in part.hollow_lines if line < last]
        return Table(self.source, columns, lines, self.comment, blank, hollow)


def read_table_file(path: PathLike) -> Table:
    with open_source(path) as source:
        return read_table(source)


def read_table(source: Source, *, leading: int | None = None, stop_at: str | None = None) -> Table:
    return TableReader(source, leading=leading, stop_at=stop_at).whole()
