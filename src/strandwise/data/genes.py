"""Protein-coding transcripts. Coordinates are 0-based and half-open."""

from collections.abc import Iterable
from typing import NamedTuple

Span = tuple[int, int]

_COMPLEMENTS = bytes.maketrans(b"ACGTURYKMBDHVacgturykmbdhv", b"TGCAAYRMKVHDBtgcaayrmkvhdb")


def reverse_complement(letters: bytes) -> bytes:
    return letters.translate(_COMPLEMENTS)[::-1]


class Gene(NamedTuple):
    """The coding part of one transcript. Across a circle's origin, it ends past the length."""

    sequence: str
    strand: str  # "+" or "-"
    exons: tuple[Span, ...]  # from left to right
    name: str = ""
    locus: str = ""  # common to its isoforms
    phase: int = 0  # bases before its first whole codon
    lacks_start: bool = False
    lacks_stop: bool = False
    posteriors: tuple[float, ...] = ()  # of a prediction's exons
    fault: str = ""  # why an annotated gene cannot be read as a protein, such as "pseudogene"
    joined: bool = False  # a gene's record holds it with its isoforms, even if they do not overlap

    @property
    def start(self) -> int:
        return self.exons[0][0]

    @property
    def end(self) -> int:
        return self.exons[-1][1]

    @property
    def length(self) -> int:
        """In coding bases."""
        return sum(end - start for start, end in self.exons)

    @property
    def partial(self) -> bool:
        return self.lacks_start or self.lacks_stop

    @property
    def three_prime(self) -> int:
        return self.end if self.strand == "+" else self.start

    def phases(self) -> list[int]:
        """For each exon from left to right, the bases before its first whole codon."""
        step = 1 if self.strand == "+" else -1
        phases, phase = [], self.phase
        for start, end in self.exons[::step]:
            phases.append(phase)
            phase = (phase - (end - start)) % 3
        return phases[::step]

    def moved(self, shift: int) -> "Gene":
        return self._replace(exons=tuple((start + shift, end + shift) for start, end in self.exons))

    def extended(self, bases: int) -> "Gene":
        """With so many more at its 3' end."""
        exons = list(self.exons)
        if self.strand == "+":
            exons[-1] = exons[-1][0], self.end + bases
        else:
            exons[0] = self.start - bases, exons[0][1]
        return self._replace(exons=tuple(exons))

    def bases(self, letters: bytes) -> bytes:
        """Its coding sequence, in capitals."""
        joined = b"".join(
            letters[start:end] + letters[: max(end - len(letters), 0)] for start, end in self.exons
        )
        joined = joined.upper().replace(b"U", b"T")
        return joined if self.strand == "+" else reverse_complement(joined)


def by_locus(genes: Iterable[Gene]) -> list[list[Gene]]:
    """Each gene's isoforms, the longest first. Copies that share only a name are separate genes."""
    named: dict[tuple[str, str, str | int], list[tuple[int, Gene]]] = {}
    for number, gene in enumerate(genes):
        key = gene.sequence, gene.strand, gene.locus or number
        named.setdefault(key, []).append((number, gene))
    loci: list[list[tuple[int, int, Gene]]] = []
    for namesakes in named.values():
        reach = None
        for number, gene in sorted(namesakes, key=lambda entry: entry[1].start):
            if reach is None or (gene.start >= reach and not gene.joined):
                loci.append([])
            loci[-1].append((-gene.length, number, gene))
            reach = max(reach or 0, gene.end)
    return [[gene for *_, gene in sorted(isoforms)] for isoforms in loci]


class Hint(NamedTuple):
    """One piece of extrinsic evidence. A part is of an exon, with no claim about its ends."""

    sequence: str
    strand: str  # "+", "-" or "."
    start: int
    end: int
    kind: str  # "exon", "part", "intron", "start", "stop", "donor", "acceptor" or "nonexon"
    support: float = 1.0  # reads or alignments
    coding: bool = True  # not so for an exon, part or intron that is only known to be transcribed
