"""Genotypes of any ploidy and any number of alleles, at one bit for each allele and copy."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Floats, Integers, Words
from strandwise.errors import InputError

from .sequences import listed

WORD = 32  # samples
NO_CALL = -1
MAX_PLOIDY = 64
MAX_ALLELES = 1000  # at one marker
_BLOCK_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Markers:
    """Marker m has the alleles from `offsets[m]` up to `offsets[m + 1]`; REF comes first."""

    names: Sequence[str]
    alleles: Sequence[str]
    offsets: Integers
    chromosomes: Sequence[str] | None = None
    positions: Integers | None = None  # from 0
    centimorgans: Floats | None = None

    def __len__(self) -> int:
        return len(self.names)

    @property
    def owners(self) -> Integers:
        """The marker of each allele."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))


def blocks(length: int, width: int) -> Iterator[slice]:
    """Runs of rows, each of a few million cells."""
    step = max(1, _BLOCK_CELLS // max(width, 1))
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def pack(marks: NDArray[Any]) -> Words:
    """The last axis, of samples, as the bits of words."""
    packed = np.packbits(marks, axis=-1, bitorder="little")
    words = np.zeros((*marks.shape[:-1], -(-marks.shape[-1] // WORD) * 4), np.uint8)
    words[..., : packed.shape[-1]] = packed
    return words.view("<u4")


def unpack(words: Words, samples: int) -> NDArray[np.uint8]:
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=samples, bitorder="little")


def carriers_of(calls: Integers, sizes: Integers) -> Words:
    """From allele numbers, as (markers, copies, samples), and each marker's number of alleles."""
    starts = np.cumsum(sizes) - sizes
    carriers = np.empty((int(sizes.sum()), calls.shape[1], -(-calls.shape[2] // WORD)), np.uint32)
    for allele in range(int(sizes.max(initial=0))):
        has = sizes > allele
        carriers[starts[has] + allele] = pack((calls if has.all() else calls[has]) == allele)
    return carriers


def numbered_alleles(values: Iterable[Floats], names: Sequence[str]) -> tuple[Integers, Markers]:
    """Calls and markers, from each locus's (samples, copies) of allele values or NaN."""
    calls, alleles = [], []
    for name, own in zip(names, values, strict=True):
        if len(distinct := np.unique(own[~np.isnan(own)])) > MAX_ALLELES:
            raise InputError(
                f"locus {name} has {len(distinct):,} alleles, and the limit is {MAX_ALLELES:,}"
            )
        calls.append(np.where(np.isnan(own), NO_CALL, distinct.searchsorted(own)).astype(np.int16))
        alleles.append([f"{value:.0f}" for value in distinct.tolist()] or ["."])
    offsets = np.cumsum([0, *map(len, alleles)])
    return np.array(calls), Markers(names, [one for own in alleles for one in own], offsets)


def refuse_duplicates(samples: Sequence[str], place: str = "") -> None:
    repeated = [name for name, times in Counter(samples).items() if times > 1]
    if repeated:
        raise InputError(
            f"{place}{len(samples):,} samples have only {len(set(samples)):,} names "
            f"(repeated: {listed(repeated)}); give each its own"
        )


@dataclass(frozen=True, eq=False)
class Genotypes:
    """Samples by markers. `from_calls` makes them from an array."""

    samples: Sequence[str]
    markers: Markers
    carriers: Words  # (alleles, copies, words): bit s is set if that copy of sample s is the allele
    phased: bool = False
    populations: Sequence[str] | None = None  # where each was sampled; "" if not known
    notes: Sequence[str] = ()  # what the reader assumed or left out

    def __post_init__(self) -> None:
        refuse_duplicates(self.samples)
        offsets, (alleles, copies, words) = self.markers.offsets, self.carriers.shape
        if not 1 <= copies <= MAX_PLOIDY:
            raise InputError(f"the ploidy is {copies}, and must be from 1 to {MAX_PLOIDY}")
        fits = len(offsets) == len(self.markers) + 1 and (offsets[0], offsets[-1]) == (0, alleles)
        if not fits or (np.diff(offsets) < 1).any() or words != -(-len(self.samples) // WORD):
            raise InputError("the genotypes do not have the size of their samples and markers")
        if self.populations is not None and len(self.populations) != len(self.samples):
            raise InputError(
                f"there are {len(self.populations)} populations for {len(self.samples)} samples"
            )

    @classmethod
    def from_calls(
        cls,
        calls: Any,
        *,
        samples: Sequence[str] | None = None,
        markers: Markers | None = None,
        phased: bool = False,
        populations: Sequence[str] | None = None,
    ) -> "Genotypes":
        """From allele numbers, as (markers, samples, copies). A negative number is no call."""
        calls = np.asarray(calls)
        if calls.ndim != 3 or calls.dtype.kind not in "iub" or calls.size == 0:
            raise InputError("calls must be whole numbers, as (markers, samples, copies)")
        sizes = np.maximum(calls.max(axis=(1, 2)).astype(np.int64) + 1, 2)
        if sizes.max() > MAX_ALLELES:
            raise InputError(f"alleles must be numbered from 0 to at most {MAX_ALLELES - 1}")
        if markers is None:
            names = [str(marker + 1) for marker in range(len(calls))]
            alleles = [str(allele) for size in sizes.tolist() for allele in range(size)]
            markers = Markers(names, alleles, np.concatenate(([0], np.cumsum(sizes))))
        stated = np.diff(markers.offsets)
        if len(stated) != len(calls) or (calls.max(axis=(1, 2)) >= stated).any():
            raise InputError("the calls have other markers or more alleles than `markers`")
        if samples is None:
            samples = [str(sample + 1) for sample in range(calls.shape[1])]
        if len(samples) != calls.shape[1]:
            raise InputError(f"there are {len(samples)} names for {calls.shape[1]} samples")
        parts = [
            carriers_of(np.ascontiguousarray(calls[part].transpose(0, 2, 1)), stated[part])
            for part in blocks(len(calls), calls[0].size)
        ]
        return cls(samples, markers, np.concatenate(parts), phased, populations)

    @property
    def ploidy(self) -> int:
        return int(self.carriers.shape[1])

    def calls(self, part: slice = slice(None)) -> NDArray[np.int16]:
        """Allele numbers at a run of markers, as (markers, samples, copies); -1 is no call."""
        starts, sizes = self.markers.offsets[:-1][part], np.diff(self.markers.offsets)[part]
        calls = np.full((len(starts), self.ploidy, len(self.samples)), NO_CALL, np.int16)
        for allele in range(int(sizes.max(initial=0))):
            has = sizes > allele
            marks = unpack(self.carriers[starts[has] + allele], len(self.samples))
            calls[has] += marks * np.int16(allele + 1)
        return calls.transpose(0, 2, 1)

    @cached_property
    def allele_counts(self) -> Integers:
        parts = blocks(len(self.carriers), self.carriers[0].size)
        counts = [np.bitwise_count(self.carriers[part]).sum((1, 2), np.int64) for part in parts]
        return np.concatenate(counts)

    def at(self, chosen: Booleans) -> "Genotypes":
        """With only the markers that `chosen` marks."""
        old, alleles = self.markers, chosen[self.markers.owners]
        markers = Markers(
            list(itertools.compress(old.names, chosen)),
            list(itertools.compress(old.alleles, alleles)),
            np.append(0, np.cumsum(np.diff(old.offsets)[chosen])),
            old.chromosomes and list(itertools.compress(old.chromosomes, chosen)),
            None if old.positions is None else old.positions[chosen],
            None if old.centimorgans is None else old.centimorgans[chosen],
        )
        return replace(self, markers=markers, carriers=self.carriers[alleles])

    def noting(self, *notes: str) -> "Genotypes":
        return replace(self, notes=(*self.notes, *notes))
