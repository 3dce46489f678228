"""A STRUCTURE file as a table of words, apart from the rows that describe markers or phase."""

import csv
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers
from strandwise.data.alphabet import MISSING_WORDS

from ..files.reading import Source
from ..tables.table import is_number

_SAMPLE = 20  # lines from which the separator is worked out
_WHOLE = re.compile(r"[-+]?[0-9]{1,15}(\.0*)?")


class Line(NamedTuple):
    number: int
    cells: Integers  # places in the vocabulary, without any empty cells at the end
    width: int  # with them


@dataclass(frozen=True, eq=False)
class Words:
    """Each distinct word is kept once, so a large file stays small."""

    source: Source
    vocabulary: list[str]  # the first is the empty word
    lines: list[Line]

    def of(self, cells: Integers) -> list[str]:
        return [self.vocabulary[cell] for cell in cells.tolist()]

    @cached_property
    def numbers(self) -> Floats:
        """Each word's value, or NaN."""
        words = self.vocabulary
        return np.array([float(w.replace(",", ".")) if is_number(w) else np.nan for w in words])

    @cached_property
    def whole(self) -> Booleans:
        return np.array([_WHOLE.fullmatch(word) is not None for word in self.vocabulary])

    @cached_property
    def blank(self) -> Booleans:
        return np.array([word.upper() in MISSING_WORDS for word in self.vocabulary])

    def table(self, lines: list[Line]) -> Integers:
        """Refuses a ragged row. Columns that are empty throughout are left out."""
        width = usual_width(lines)
        table = np.zeros((len(lines), width), np.int32)
        for row, line in zip(table, lines, strict=True):
            if not len(line.cells) <= width <= line.width:
                message = f"it has {len(line.cells):,} columns, and most rows have {width:,}"
                raise self.source.error(message, line.number)
            row[: len(line.cells)] = line.cells
        filled = table.any(axis=0)
        return table if filled.all() else table[:, filled]


def usual_width(lines: list[Line]) -> int:
    return Counter(len(line.cells) for line in reversed(lines)).most_common(1)[0][0]


def _splitter(sample: list[str]) -> Callable[[str], list[str]]:
    """Any white space, unless another separator plainly marks the cells."""
    rows = sample[len(sample) // 2 :]  # clear of any title
    for separator in "\t;,":
        cells = [next(csv.reader([row[:2000]], delimiter=separator)) for row in rows]
        # Only a label or a population has spaces within it.
        if all(len(row) > 2 and not any(" " in cell.strip() for cell in row[2:]) for row in cells):
            return lambda line: _cells(line, separator)
    return lambda line: (
        [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
        if '"' in line
        else line.split()
    )


def _cells(line: str, separator: str) -> list[str]:
    if separator not in line:
        return line.split()
    cells = next(csv.reader([line], delimiter=separator)) if '"' in line else line.split(separator)
    return list(map(str.strip, cells))


def _filled_lines(source: Source) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(source.text(), 1):
        # fastStructure's ignored columns often hold #.
        if re.search(r"[^\s,;]", line) and not re.match(r"\s*#(\s|#|$)(?!\s*#\s.*\d\s*$)", line):
            yield number, line.rstrip("\n").replace("\N{MINUS SIGN}", "-")


def read_words(source: Source) -> Words:
    source.expect("VCF, PLINK, Genepop or STRUCTURE")
    lines = _filled_lines(source)
    first = list(itertools.islice(lines, _SAMPLE))
    split = _splitter([line for _, line in first])
    places: defaultdict[str, int] = defaultdict(itertools.count(1).__next__, {"": 0})
    coded = []
    for number, line in itertools.chain(first, lines):
        words = split(line)
        cells = np.fromiter(map(places.__getitem__, words), np.int32, len(words))
        if cells.any():
            coded.append(Line(number, cells[: np.flatnonzero(cells)[-1] + 1], len(cells)))
    if not coded:
        raise source.error("it has no rows")
    return Words(source, list(places), coded)
