"""Reading BED intervals, and transcription starts from BED, GFF3 or GTF."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from strandwise.arrays import Booleans, Integers
from strandwise.data.intervals import Annotation, Intervals
from strandwise.data.sequences import listed

from .files.reading import PathLike, Source, open_source
from .tables.reader import TableReader, read_table
from .tables.table import Table, is_number

STRANDS = ["+", "-", ".", "?", ""]
_TRANSCRIBED = r"(?i)(gene|transcript|rna)$|^tss$|^transcription_start_site$"
_NOT_BED = "expected BED: a sequence name, a start and an end"
_NO_ROWS = "it has a header but no rows"


def _is_header(row: list[str], column: int) -> bool:
    return not any(character.isdigit() for character in "".join(row[column : column + 2]))


def _starts_and_ends(table: Table, column: int, first: int) -> tuple[Integers, Integers]:
    """0-based, from columns whose starts count from `first`."""
    starts, ends = table.coordinates(column, first) - first, table.coordinates(column + 1)
    table.refuse(pl.Series(ends < starts), column + 1, "an end that is not before the start")
    return starts, ends


def _spans(table: Table, column: int, first: int) -> tuple[Table, Integers, Integers]:
    if len(table.columns) < column + 2:
        raise table.error(_NOT_BED, 0)
    if _is_header(table.row(0), column):
        table = table.without_header()
    if len(table) == 0:
        raise table.source.error(_NO_ROWS)
    return table, *_starts_and_ends(table, column, first)


def _by_sequence(table: Table, starts: Integers, ends: Integers) -> dict[str, Intervals]:
    names = table.columns[3].to_numpy() if len(table.columns) > 3 else None
    return {
        name: Intervals(starts[rows], ends[rows], None if names is None else names[rows])
        for name, rows in table.groups(0)
    }


def _bed_reader(source: Source, leading: int) -> TableReader:
    reader = TableReader(source, leading=leading)
    if reader.width < 3:
        raise source.error(_NOT_BED, reader.first_line)
    if _is_header(reader.first_row, 1):
        reader.take_header()
    return reader


def read_bed(path: PathLike) -> Annotation:
    """Intervals, with their names if there is a fourth column. A mask may have millions."""
    parts = defaultdict(list)
    with open_source(path) as source:
        reader = _bed_reader(source, 4)
        for part in reader.parts(
            range(reader.width),
            lambda table: _by_sequence(table, *_starts_and_ends(table, 1, 0)),
            1,
        ):
            for name, intervals in part.items():
                parts[name].append(intervals)
    if not parts:
        raise source.error(_NO_ROWS)
    joined = {name: Intervals.joined(own) for name, own in parts.items()}
    if not any(own.names is None or any(own.names) for own in joined.values()):
        joined = {name: own._replace(names=None) for name, own in joined.items()}
    return Annotation(joined)


def _is_gff(table: Table) -> bool:
    last = table.row(len(table) - 1)
    return len(last) == 7 and not is_number(last[2].replace(",", ""))


def _five_prime_ends(path: PathLike) -> tuple[Table, Integers, Integers, Booleans]:
    """The table, each row's 5' base, and whether it is on the reverse strand."""
    with open_source(path) as source:
        table = read_table(source, leading=7, stop_at="##FASTA")
    if _is_gff(table):
        transcribed = table.columns[2].str.contains(_TRANSCRIBED).arg_true().to_numpy()
        if len(transcribed) == 0:
            kinds = listed(table.columns[2].unique(maintain_order=True))
            raise source.error(f"it has no gene, transcript or TSS features, only {kinds}")
        (table, starts, ends), column = _spans(table.rows(transcribed), 3, 1), 6
    elif len(table.columns) == 3 and table.columns[2][-1] in ("+", "-"):  # ChromHMM's anchors
        table = table if table.row(0)[2] in STRANDS else table.without_header()
        starts, column = table.coordinates(1), 2
        ends = starts
    else:
        table, starts, ends = _spans(table, 1, 0)
        column = strand_column(table)
    ends, reverse = np.maximum(ends, starts + 1), np.zeros(len(table), bool)
    if len(table.columns) > column:
        strands = table.columns[column]
        table.refuse(~strands.is_in(STRANDS), column, "a strand (+, - or .)")
        reverse = (strands == "-").to_numpy()
        starts = np.where(reverse, ends - 1, starts)
        ends = np.where(strands == "+", starts + 1, ends)
    return table, starts, ends, reverse


def read_transcription_starts(path: PathLike) -> Annotation:
    """The 5' base of each BED interval, or of each gene and transcript in GFF3 or GTF.

    An interval with no strand is kept whole.
    """
    return Annotation(_by_sequence(*_five_prime_ends(path)[:3]))


def read_anchors(path: PathLike) -> Annotation:
    """The same as single bases, named by their strands. One with no strand is its middle."""
    table, starts, ends, reverse = _five_prime_ends(path)
    places, strands = (starts + ends - 1) // 2, np.where(reverse, "-", "+")
    return Annotation(
        {
            name: Intervals(places[rows], places[rows] + 1, strands[rows])
            for name, rows in table.groups(0)
        }
    )


def strand_column(table: Table) -> int:
    """Short lists often put the strand fourth."""
    return 3 if len(table.columns) == 4 and table.columns[3].is_in(STRANDS).all() else 5


def read_stranded(path: PathLike, threads: int | None = 1) -> Iterator[tuple[str, Intervals]]:
    """BED in parts, for any number of reads. Names are strands: 1, -1, or 0 for none."""

    def parse(table: Table) -> list[tuple[str, Intervals]]:
        (starts, ends), column = _starts_and_ends(table, 1, 0), strand_column(table)
        signs = np.zeros(len(table), np.int8)
        if len(table.columns) > column:
            strands = table.columns[column]
            table.refuse(~strands.is_in(STRANDS), column, "a strand (+, - or .)")
            signs = (strands == "+").to_numpy().astype(np.int8) - (strands == "-").to_numpy()
        return [
            (name, Intervals(starts[rows], ends[rows], signs[rows]))
            for name, rows in table.groups(0)
        ]

    with open_source(path) as source:
        reader = _bed_reader(source, 6)
        for part in reader.parts(range(reader.width), parse, threads):
            yield from part
