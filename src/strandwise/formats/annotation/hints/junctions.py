"""STAR's SJ.out.tab, as its manual describes it under "Splice junctions"."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from strandwise.data.evidence import HintColumns, HintKind

from ...tables.reader import TableReader
from ...tables.schema import CHROMOSOME, Schema
from ...tables.table import Whole
from ..gff import feature_spans

JUNCTIONS = Schema(
    "STAR's SJ.out.tab",
    {
        "chrom": CHROMOSOME,
        "start": Whole("(intron)?(start|first)(base)?"),
        "end": Whole("(intron)?(end|stop|last)(base)?"),
        "strand": Whole("strand", fits=re.compile("[012]").fullmatch),
        "motif": Whole("(intron)?motif", fits=re.compile("[0-6]").fullmatch),
        "annotated": Whole("annotated|annotation", fits=re.compile("[01]").fullmatch),
        "unique": Whole("n?(uniq|unique|uniquely)(map|mapped|mapping)?(reads)?"),
        "multiple": Whole("n?multi(map|mapped|mapping)?(reads)?"),
        "overhang": Whole("(max|maximum)?overhang"),
    },
    required="chrom start end strand motif unique",
    layouts=["chrom start end strand motif annotated unique multiple overhang"],
    ordered=True,
    standard=True,
)
_SIGNS = np.array([0, 1, -1], np.int8)


def junction_hints(reader: TableReader, unused: Counter[str]) -> Iterator[tuple[str, HintColumns]]:
    """A row has an intron's first and last base, counted from 1."""
    for table in reader.parts(lambda table: table):
        strands, reads = table["strand"], table["unique"]
        table.refuse(strands > 2, "strand", "a strand of 0, 1 or 2")
        kinds = np.full(len(table), HintKind.INTRON, np.int8)
        columns = *feature_spans(table), _SIGNS[strands], kinds, reads
        unused["junction(s) with no uniquely mapped read"] += int(np.sum(reads == 0))
        for name, rows in table.groups("chrom") if len(table) else ():
            yield name, HintColumns(*(column[rows[reads[rows] > 0]] for column in columns))
