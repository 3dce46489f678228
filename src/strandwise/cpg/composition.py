"""Base counts and gaps of DNA, coded 0 to 3 for A, C, G, T and -1 for anything else."""

from dataclasses import dataclass

import numpy as np

from strandwise.arrays import Integers

C, G = 1, 2
_PIECE = 2**18  # stays in the cache


@dataclass(frozen=True)
class Composition:
    known: int = 0  # bases that are A, C, G or T
    c: int = 0
    g: int = 0
    cpg: int = 0

    @classmethod
    def of(cls, bases: Integers) -> "Composition":
        total = cls()
        for start in range(0, len(bases), _PIECE):
            piece, after = bases[start : start + _PIECE], bases[start + 1 : start + _PIECE + 1]
            is_c = piece == C
            marks = (piece >= 0, is_c, piece == G, is_c[: len(after)] & (after == G))
            total += cls(*(int(np.count_nonzero(mark)) for mark in marks))
        return total

    def __add__(self, other: "Composition") -> "Composition":
        return Composition(
            self.known + other.known, self.c + other.c, self.g + other.g, self.cpg + other.cpg
        )

    @property
    def gc_share(self) -> float:
        return (self.c + self.g) / max(self.known, 1)

    @property
    def cpg_ratio(self) -> float:
        """Observed over expected CpG (Gardiner-Garden and Frommer 1987)."""
        return self.cpg * self.known / max(self.c * self.g, 1)


def stretches_between_gaps(letters: bytes) -> list[tuple[int, int]]:
    """What lies between runs of two or more N. X, which some maskers write, counts as N."""
    codes = np.frombuffer(letters, np.uint8)
    edges, in_gap = [0], False
    for start in range(0, len(codes), _PIECE):
        before = min(start, 1)
        lower = codes[start - before : start + _PIECE + 1] | 0x20
        unknown = (lower == ord("n")) | (lower == ord("x"))
        if in_gap or unknown.any():
            pairs = unknown[1:] & unknown[:-1]
            gap = (np.append(pairs, False) | np.append(False, pairs))[before : before + _PIECE]
            edges += (start + np.flatnonzero(gap != np.append(in_gap, gap[:-1]))).tolist()
            in_gap = bool(gap[-1])
    pairs_of_edges = zip(edges[::2], [*edges[1::2], len(codes)], strict=False)
    return [(start, end) for start, end in pairs_of_edges if end > start]
