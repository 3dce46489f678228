"""The Multiple Alignment Format of the UCSC Genome Browser."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..files.reading import Source

_OTHER_LINES = ("i", "e", "q", "track", "browser")
_is_count = re.compile("[0-9]{1,15}").fullmatch


class Row(NamedTuple):
    species: str
    chromosome: str
    start: int  # on the forward strand
    size: int
    forward: bool
    chromosome_size: int
    text: str
    line: int


def looks_like_maf(head: bytes) -> bool:
    return re.search(rb"(?im)##maf\b|^\s*s(\s+\S+){3}\s+[-+]\s", head) is not None


def _row(source: Source, fields: list[str], line: int) -> Row:
    numbers = fields[2:4] + fields[5:6]
    if len(fields) != 7 or fields[4] not in ("+", "-") or not all(map(_is_count, numbers)):
        raise source.error("expected: s, name, start, size, + or -, sequence size and bases", line)
    (start, size, whole), text = map(int, numbers), fields[6]
    if (bases := len(text) - text.count("-")) != size:
        raise source.error(f"the row has {bases:,} bases, but its size says {size:,}", line)
    if start + size > whole:
        raise source.error(f"the row ends at {start + size:,}, past its sequence's {whole:,}", line)
    species, _, chromosome = fields[1].partition(".")
    forward = fields[4] == "+"
    return Row(
        species,
        chromosome or species,
        start if forward else whole - start - size,
        size,
        forward,
        whole,
        text,
        line,
    )


def read_maf(source: Source) -> Iterator[list[Row]]:
    """Each block's rows. A name such as hg38.chr1 is a species and a chromosome."""
    rows: list[Row] = []
    begun = False
    for number, line in enumerate(source.text(), 1):
        fields = line.lstrip("\ufeff").split()
        kind = fields[0].lower() if fields else "#"
        if kind == "s":
            rows.append(_row(source, fields, number))
            if len(rows[-1].text) != len(rows[0].text):
                message = (
                    f"the row has {len(rows[-1].text):,} columns, and its block's first has "
                    f"{len(rows[0].text):,}"
                )
                raise source.error(message, number)
        elif kind == "a":
            if rows:
                yield rows
            rows, begun = [], True
        elif begun and not kind.startswith("#") and kind not in _OTHER_LINES:
            raise source.error(
                f"a line of MAF starts with a, s, i, e or q, not {fields[0][:20]!r}", number
            )
    if rows:
        yield rows
