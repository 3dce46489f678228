"""Tracks, as other programs write them."""

import itertools
import shutil
from pathlib import Path

import pybigtools


def write_bigwig(path, sizes, rows):
    """Rows of name, start, end and value, in order."""
    draft = Path(f"{path}.draft.bw")  # the library goes by the suffix
    pybigtools.open(str(draft), "w").write(sizes, ((*row[:3], float(row[3])) for row in rows))
    shutil.move(draft, path)


def merged(rows):
    """With equal neighbours that touch as one row."""
    runs = []
    for name, start, end, value in rows:
        if runs and (runs[-1][0], *runs[-1][2:]) == (name, start, value):
            start = runs.pop()[1]
        runs.append((name, start, end, value))
    return runs


def bedgraph(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def wig(rows, size, *, fixed):
    lines = []
    for name, group in itertools.groupby(rows, lambda row: row[0]):
        reached = None
        for _, start, end, value in group:
            if fixed and start != reached:
                lines.append(f"fixedStep chrom={name} start={start + 1} step={size} span={size}")
            elif reached is None:
                lines.append(f"variableStep chrom={name} span={size}")
            lines.append(f"{value}" if fixed else f"{start + 1} {value}")
            reached = end
    return "track type=wiggle_0\n" + "\n".join(lines) + "\n"
