"""An alignment read once, kept on disk, and given back in order along its reference."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Integers, distinct_columns
from strandwise.data.alignments import GAP, UNKNOWN, Alignment, Codes
from strandwise.data.sequences import listed
from strandwise.errors import InputError

PIECE = 2**21  # columns; a piece ends at the first unaligned base after so many


class _Entry(NamedTuple):
    start: int
    end: int
    offset: int  # in the spool, in columns
    columns: int


class Piece(NamedTuple):
    """Runs of adjacent blocks, each with a blank column for an unaligned base on either side.

    A blank column cannot be conserved, so the runs are independent of one another.
    """

    chromosome: str
    codes: Codes  # (species, distinct columns); a gap is unknown
    informative: Booleans  # for each of those: whether it has two rows or more
    kinds: Integers  # of every column
    in_reference: Booleans  # of every column: whether it has a reference base
    bounds: Integers  # run i is columns bounds[i] to bounds[i + 1]
    starts: Integers  # where each run's first reference base is
    breaks: int  # unaligned stretches before its runs
    unaligned: int  # bases in them

    @property
    def counts(self) -> Integers:
        return np.bincount(self.kinds, minlength=len(self.informative))

    def positions(self) -> Integers:
        """In the reference, of each column's base or else of the next."""
        before: Integers = np.cumsum(self.in_reference) - self.in_reference
        return before + np.repeat(self.starts - before[self.bounds[:-1]], np.diff(self.bounds))


class Store:
    def __init__(
        self, alignment: Alignment, species: Sequence[str], reference: str | None, spool: IO[bytes]
    ) -> None:
        self.species, self.reference, self._spool = list(species), reference or "", spool
        self.sizes: dict[str, int] = {}
        self._entries: dict[str, list[_Entry]] = {}
        self.columns = 0
        for block in alignment:
            self.reference = self.reference or block.species[0]
            if self.reference not in self.species:
                self._refuse(alignment, f"the tree lacks the reference, {self.reference}")
            if block.species[0] != self.reference:
                alignment.left_out[f"lack the reference, {self.reference}"] += 1
                continue
            rows, bases = block.rows(self.species), int(np.count_nonzero(block.codes[0] != GAP))
            entry = _Entry(block.start, block.start + bases, self.columns, rows.shape[1])
            self._entries.setdefault(block.chromosome, []).append(entry)
            self.sizes[block.chromosome] = max(
                self.sizes.get(block.chromosome, 0), block.chromosome_size
            )
            spool.write(rows.T.tobytes())
            self.columns += rows.shape[1]
        self.absent = [name for name in self.species if name not in alignment.seen]
        unplaced = [name for name in alignment.seen if name not in self.species]
        if (
            (self.absent and unplaced)
            or len(self.species) - len(self.absent) < 2
            or not self.columns
        ):
            self._refuse(alignment, "the names of the species do not match")
        self.notes = list(alignment.notes)
        self.notes += [f"Left out, since the tree lacks them: {listed(unplaced, 10)}."] * bool(
            unplaced
        )
        self.notes += [f"In the tree, but not in the alignment: {listed(self.absent, 10)}."] * bool(
            self.absent
        )

    def _refuse(self, alignment: Alignment, cause: str) -> None:
        raise InputError(
            f"{cause}: the tree has {listed(self.species, 40)}, and the alignment "
            f"{listed(alignment.seen, 40)}"
        )

    def _runs(self, chromosome: str) -> Iterator[list[_Entry]]:
        run: list[_Entry] = []
        for entry in sorted(self._entries[chromosome]):
            if run and entry.start > run[-1].end:
                yield run
                run = []
            if run and entry.start < run[-1].end:  # a block with no reference base, within another
                entry = entry._replace(start=run[-1].end, end=run[-1].end)
            run.append(entry)
        yield run

    def _piece(
        self, chromosome: str, runs: list[list[_Entry]], before: int | None, last: bool
    ) -> Piece:
        """`before` is where the run before these ended."""
        leads = [before is not None] + [True] * (len(runs) - 1)
        trails = [True] * (len(runs) - 1) + [not last]
        sizes = [
            lead + sum(own.columns for own in run) + trail
            for lead, run, trail in zip(leads, runs, trails, strict=True)
        ]
        bounds, width = np.cumsum([0, *sizes]), len(self.species)
        columns = np.full((bounds[-1], width), UNKNOWN, np.uint8)
        for at, run in zip((bounds[:-1] + leads).tolist(), runs, strict=True):
            for entry in run:
                self._spool.seek(entry.offset * width)
                own = np.frombuffer(self._spool.read(entry.columns * width), np.uint8)
                columns[at : at + entry.columns] = own.reshape(-1, width)
                at += entry.columns
        rows = np.ascontiguousarray(columns.T)
        del columns
        # As in phastCons, a gap counts as a row that is there.
        informative: Any = sum((row != UNKNOWN).astype(np.int16) for row in rows) >= 2
        in_reference = rows[self.species.index(self.reference)] != GAP
        np.minimum(rows, UNKNOWN, out=rows)
        examples, kinds = distinct_columns(itertools.chain(rows, [informative]), UNKNOWN + 1)
        ends = [before, *(run[-1].end for run in runs)]
        gaps = [run[0].start - end for run, end in zip(runs, ends, strict=False) if end is not None]
        starts = np.array([run[0].start for run in runs]) - leads
        return Piece(
            chromosome,
            rows[:, examples],
            informative[examples],
            kinds.astype(np.uint32),
            in_reference,
            bounds,
            starts,
            len(gaps),
            sum(gaps),
        )

    def pieces(self, share: float = 1.0) -> Iterator[Piece]:
        """All of them, or an evenly spread share."""
        credit = 0.0
        for chromosome in self._entries:
            runs, before, first, size = list(self._runs(chromosome)), None, 0, 0
            for stop, run in enumerate(runs, start=1):
                size += sum(entry.columns for entry in run)
                if size >= PIECE * min(1, 10 * share) or stop == len(runs):
                    if (credit := credit + share * size) > 0:
                        credit -= size
                        yield self._piece(chromosome, runs[first:stop], before, stop == len(runs))
                    before, first, size = run[-1].end, stop, 0


@contextlib.contextmanager
def stored(
    alignment: Alignment, species: Sequence[str], reference: str | None = None
) -> Iterator[Store]:
    """The reference is by default the first block's first species. It must place the blocks."""
    with tempfile.TemporaryFile() as spool:
        yield Store(alignment, species, reference, spool)
