"""Extrinsic evidence of gene structure, as columns. Coordinates are 0-based and half-open."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers

from .chromosomes import Respeller
from .genes import Hint


class HintKind(IntEnum):
    INTRON = 0  # from RNA, so it may lie in an untranslated region
    CODING_INTRON = 1  # from a protein, or between CDS rows
    EXON = 2  # a whole transcribed exon, which may hold an untranslated region
    EXON_PART = 3  # transcribed, with no claim about its ends
    CDS = 4  # a whole coding exon, with its stop codon if the file shows where that is
    CDS_PART = 5  # coding, with no claim about its ends
    START = 6  # the codon's three bases
    STOP = 7  # likewise
    DONOR = 8  # an intron's first base, in the direction of transcription
    ACCEPTOR = 9  # its last base
    NONEXON = 10  # a repeat, or part of an intron or of intergenic DNA


class HintColumns(NamedTuple):
    """The hints of one sequence. Where parts overlap, a base's depth is their summed support."""

    starts: Integers
    ends: Integers
    signs: Integers  # 1, -1, or 0 for an unknown strand
    kinds: Integers  # of HintKind
    support: Floats  # reads or alignments, above 0

    def merged(self) -> "HintColumns":
        """In order of start and end, with identical hints as one that has all their support."""
        order = np.lexsort((self.kinds, self.signs, self.ends, self.starts))
        starts, ends, signs, kinds = keys = [column[order] for column in self[:4]]
        differs = np.any([key[1:] != key[:-1] for key in keys], axis=0)
        firsts = np.flatnonzero(np.append(len(order) > 0, differs))
        return HintColumns(
            starts[firsts].astype(np.int64),
            ends[firsts].astype(np.int64),
            signs[firsts].astype(np.int8),
            kinds[firsts].astype(np.int8),
            np.add.reduceat(self.support[order], firsts, dtype=np.float64),
        )


Evidence = dict[str, HintColumns]
"""By sequence, each merged and not empty."""

# A Hint's `kind` and `coding`.
_SPELLED = {
    HintKind.INTRON: ("intron", False),
    HintKind.CODING_INTRON: ("intron", True),
    HintKind.EXON: ("exon", False),
    HintKind.EXON_PART: ("part", False),
    HintKind.CDS: ("exon", True),
    HintKind.CDS_PART: ("part", True),
    HintKind.START: ("start", True),
    HintKind.STOP: ("stop", True),
    HintKind.DONOR: ("donor", False),
    HintKind.ACCEPTOR: ("acceptor", False),
    HintKind.NONEXON: ("nonexon", False),
}
_KINDS = {(name, coding): kind for kind, (name, _) in _SPELLED.items() for coding in (False, True)}
_KINDS |= {spelled: kind for kind, spelled in _SPELLED.items()}
_SIGNS = {"+": 1, "-": -1, ".": 0}
SITE_WIDTHS = {HintKind.START: 3, HintKind.STOP: 3, HintKind.DONOR: 1, HintKind.ACCEPTOR: 1}


def pooled(parts: Iterable[tuple[str, HintColumns]]) -> Evidence:
    """The spellings of one chromosome are one."""
    respelled = Respeller()
    by_name: dict[str, list[HintColumns]] = {}
    for name, hints in parts:
        if len(hints.starts):
            by_name.setdefault(respelled(name), []).append(hints)
    return {
        name: HintColumns(*map(np.concatenate, zip(*by_name.pop(name), strict=True))).merged()
        for name in list(by_name)
    }


def is_valid(hint: Hint) -> bool:
    try:
        kind, width = _KINDS[hint.kind, hint.coding], hint.end - hint.start
        placed = hint.start % 1 == hint.end % 1 == 0 <= hint.start < hint.end < 2**53
        named = isinstance(hint.sequence, str) and hint.strand in _SIGNS
        return (
            named and placed and 0 < hint.support < np.inf and SITE_WIDTHS.get(kind, width) == width
        )
    except (KeyError, TypeError):
        return False


def evidence_of(hints: Iterable[Hint]) -> Evidence:
    """From valid hints."""
    rows: dict[str, list[tuple[int, int, int, int, float]]] = {}
    for name, strand, start, end, kind, support, coding in hints:
        rows.setdefault(name, []).append(
            (start, end, _SIGNS[strand], _KINDS[kind, coding], support)
        )
    return pooled(
        (name, HintColumns(*map(np.array, zip(*found, strict=True))))
        for name, found in rows.items()
    )


def hints_of(evidence: Evidence) -> list[Hint]:
    return [
        Hint(name, ".+-"[sign], start, end, _SPELLED[kind][0], support, _SPELLED[kind][1])
        for name, columns in evidence.items()
        for start, end, sign, kind, support in zip(*(c.tolist() for c in columns), strict=True)
    ]
