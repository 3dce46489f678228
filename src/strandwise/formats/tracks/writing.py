"""Writing a value for each site, as bedGraph or bigWig. Equal neighbours become one interval."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Integers
from strandwise.output.spool import ScratchFile
from strandwise.output.streams import open_output

from .bigwig.writer import write_bigwig
from .runs import Stretch, refuse_overlaps

_RUN = np.dtype([("start", np.int64), ("end", np.int64), ("value", np.float64)])
_RUNS_AT_ONCE = 2**16


def is_bigwig_name(path: Path) -> bool:
    return path.suffix.lower() in (".bw", ".bigwig")


def is_bedgraph_name(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".bedgraph", ".bg", ".bdg"))


class TrackWriter:
    """Collects runs on disk, since bigWig wants its sequences named and sized before the first.

    Each sequence's pieces must be added in order, and one sequence after another.
    """

    def __init__(self, decimals: int) -> None:
        self._decimals = decimals
        self._spool = ScratchFile()
        self._extents: dict[str, list[int]] = {}  # each sequence's first run, and one past its last
        self._sizes: dict[str, int] = {}
        self._last = np.empty(0, _RUN)
        self._count = self._covered = 0  # runs, and their bases

    def add(
        self,
        name: str,
        size: int,
        values: NDArray[np.floating[Any]],
        starts: Integers | int,
        ends: Integers | None = None,
    ) -> None:
        """Sites at `starts` to `ends`, or one a base from the single position `starts`."""
        if len(values) == 0:
            return
        columns = Stretch(name, np.round(values, self._decimals), starts, ends).runs()
        runs = np.empty(len(columns[0]), _RUN)
        runs["start"], runs["end"], runs["value"] = columns
        self._covered += int(np.sum(runs["end"] - runs["start"]))
        if name in self._extents:
            last = self._last[0]
            if last["end"] == runs[0]["start"] and last["value"] == runs[0]["value"]:
                runs["start"][0] = last["start"]
                self._count -= 1
        extent = self._extents.setdefault(name, [self._count, self._count])
        self._spool.write(runs.tobytes(), self._count * _RUN.itemsize)
        extent[1] = self._count = self._count + len(runs)
        self._sizes[name], self._last = size, runs[-1:]

    def _runs(self, first: int, stop: int) -> NDArray[Any]:
        return np.frombuffer(self._spool.read(first * _RUN.itemsize, stop * _RUN.itemsize), _RUN)

    def _stretches(self) -> Iterator[Stretch]:
        for name, (first, stop) in self._extents.items():
            reached = 0
            for at in range(first, stop, _RUNS_AT_ONCE):
                runs = self._runs(at, min(at + _RUNS_AT_ONCE, stop))
                refuse_overlaps(name, runs["start"], np.append(reached, runs["end"][:-1]))
                reached = runs["end"][-1]
                yield Stretch(name, runs["value"], runs["start"], runs["end"])

    def columns(self) -> dict[str, Any]:
        """Every run's chrom, start, end and value."""
        runs = self._runs(0, self._count)
        counts = [stop - first for first, stop in self._extents.values()]
        names = np.repeat(np.array(list(self._extents), object), counts).tolist()
        return {"chrom": names, **{field: runs[field] for field in ("start", "end", "value")}}

    def write(self, path: Path) -> None:
        (self.write_bedgraph if is_bedgraph_name(path) else self.write_bigwig)(path)

    def write_bedgraph(self, path: Path) -> None:
        with open_output(path) as stream:
            for name, *columns in self._stretches():
                rows = zip(*(np.asarray(column).tolist() for column in columns), strict=True)
                stream.writelines(f"{name}\t{start}\t{end}\t{x:g}\n" for x, start, end in rows)

    def write_bigwig(self, path: Path) -> None:
        width = self._covered / max(self._count, 1)
        write_bigwig(
            path, self._sizes, self._stretches(), decimals=self._decimals, mean_width=width
        )
