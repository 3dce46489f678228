"""Sequences in which nearly every site has one common symbol or is missing, as runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Integers, run_bounds
from strandwise.errors import InputError

from .intervals import Intervals, on_axis

MAX_RUN = 2**31 - 1
COMMON, MISSING = 0, 1
BREAK = 2  # starts a sequence, and has no length
FIRST_RARE = 3
_BETWEEN = 255  # sequences
DIFFERENT = FIRST_RARE  # the only rare symbol, where two sequences are compared


def _starts_run(symbols: Any) -> Booleans:
    is_first = np.ones(len(symbols), bool)
    is_first[1:] = (symbols[1:] != symbols[:-1]) | (symbols[1:] == BREAK)
    return is_first


class Runs(NamedTuple):
    """One or more sequences, end to end.

    Attributes:
        symbols: Of each run: 0 common, 1 missing, 2 the start of a sequence, and from 3 rare.
        lengths: The sites in each run.
    """

    symbols: NDArray[np.uint8]
    lengths: NDArray[np.int32]

    def __repr__(self) -> str:
        return f"<Runs: {self.called:,} called sites in {len(self.lengths):,} runs>"

    @classmethod
    def of_sites(cls, symbols: Any) -> "Runs":
        """From the symbol at each site. BREAK starts another sequence."""
        starts = np.flatnonzero(_starts_run(symbols))
        lengths = np.diff(starts, append=len(symbols)) * (symbols[starts] != BREAK)
        return cls.of_runs(symbols[starts], lengths)

    @classmethod
    def of_runs(cls, symbols: Any, lengths: Any) -> "Runs":
        """Empty runs go, and neighbours of one symbol merge."""
        return cls.merged(np.append(BREAK, symbols), np.append(0, lengths))

    @classmethod
    def merged(cls, symbols: Any, lengths: Any) -> "Runs":
        """Likewise, where the first sequence has its break too."""
        kept = (lengths > 0) | (symbols == BREAK)
        symbols, lengths = symbols[kept].astype(np.uint8), lengths[kept]
        is_first = _starts_run(symbols)
        lengths = np.add.reduceat(lengths, np.flatnonzero(is_first), dtype=np.int64)
        if lengths.max(initial=0) > MAX_RUN:
            raise InputError(
                f"{lengths.max():,} sites in a row are alike, and the limit is {MAX_RUN:,}"
            )
        return cls(symbols[is_first], lengths.astype(np.int32))

    @classmethod
    def of_spans(
        cls, called: Intervals, positions: Integers, symbols: Any, sequences: Intervals
    ) -> "Runs":
        """From merged intervals within those of the sequences, and the places of rare symbols."""
        inside = called.overlap(positions, positions + 1)
        positions, symbols = positions[inside], np.broadcast_to(symbols, len(inside))[inside]
        # Where changes coincide, the later one here holds.
        changes = (
            (positions + 1, COMMON),
            (called.ends, MISSING),
            (sequences.ends, _BETWEEN),
            (sequences.starts, BREAK),
            (sequences.starts[sequences.ends > sequences.starts], MISSING),
            (called.starts, COMMON),
            (positions, symbols),
        )
        places = np.concatenate([at for at, _ in changes])
        marks = np.concatenate([np.full(len(at), mark, np.uint8) for at, mark in changes])
        order = np.argsort(places, kind="stable")
        marks, lengths = marks[order], np.diff(places[order], append=places.max(initial=0))
        return cls.merged(marks, lengths * ((marks != _BETWEEN) & (marks != BREAK)))

    @classmethod
    def joined(cls, parts: Sequence["Runs"]) -> "Runs":
        """The sequences of all the parts."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def renamed(self, symbols: Any) -> "Runs":
        """With `symbols[s]` for each s. Neighbours of one symbol merge."""
        renamed = symbols[self.symbols]
        starts = run_bounds(renamed)[:-1]
        return Runs(renamed[starts], np.add.reduceat(self.lengths, starts, dtype=np.int32))

    def counts(self, n_symbols: int) -> Integers:
        """The sites of each symbol."""
        return np.bincount(self.symbols, self.lengths, n_symbols).astype(np.int64)

    @property
    def called(self) -> int:
        """The sites that are not missing."""
        return int(self.lengths.sum(where=self.symbols != MISSING))

    def spans(self) -> Intervals:
        """Of each run, `on_axis`."""
        is_break, ends = self.symbols == BREAK, np.cumsum(self.lengths, dtype=np.int64)
        numbers = np.cumsum(is_break) - 1
        ends += on_axis(numbers, -ends[is_break][numbers])
        return Intervals(ends - self.lengths, ends)

    def blocks(self, size: float) -> list["Runs"]:
        """Stretches with equal numbers of sites that are not missing, as near `size` as may be.

        Runs are cut, since blocks that began where runs do would begin with rare symbols.
        """
        passed = np.cumsum(self.lengths * (self.symbols != MISSING))
        count = max(round(passed[-1] / max(size, 1)), 1)
        cuts = np.arange(1, count) * passed[-1] // count
        owners = np.searchsorted(passed, cuts)
        ends = np.cumsum(self.lengths)
        ends = np.insert(ends, owners, ends[owners] - (passed[owners] - cuts))
        symbols = np.insert(self.symbols, owners, self.symbols[owners])
        lengths = np.diff(ends, prepend=0).astype(np.int32)
        return [
            Runs(np.insert(symbols[start:stop], 0, BREAK), np.insert(lengths[start:stop], 0, 0))
            for start, stop in pairwise([0, *(owners + np.arange(1, count)), len(symbols)])
        ]


@dataclass(frozen=True, eq=False)
class Diploid:
    """Where one genome is heterozygous.

    Attributes:
        runs: Their rare symbol, 3, marks a site or bin that is.
        bin_size: The bases in each site of the runs.
        notes: What was read as what.
        warnings: What was left out.
    """

    runs: Runs
    bin_size: int = 1
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
