"""The regions in which samples could be called, and the scaffolds that only the masks have."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from strandwise.arrays import Booleans, Integers
from strandwise.data.chromosomes import loose_key, name_key
from strandwise.data.intervals import Annotation, Intervals, numbers_at
from strandwise.data.sequences import listed, no_shared_names
from strandwise.errors import InputError
from strandwise.formats.files.reading import Source
from strandwise.messages import beside, note, warn

from ..contigs import Contig, Haplotype, unpacked
from .ends import UnseenEnds

_MAX_OUTSIDE_MASK = 0.6  # of the heterozygous calls
_NO_COVERAGE = r"^(0(\.0*)?|0:\d+|NO_COVERAGE)$"
NOWHERE = Intervals(np.empty(0, np.int64), np.empty(0, np.int64))
# A scaffold may lack variants by chance if fewer than so many are expected on it, and if the bases
# of all such scaffolds are at most so many times what chance gives.
_MAX_EXPECTED, _MAX_EXCESS = 30, 1.5
# Bottlenecks and inbreeding leave more. That is believed if this fraction of those bases lie among
# the scaffolds with records, in order and in size, as they do not in a file of a genome's part.
_AMONG, _MAX_EXCESS_AMONG = 0.9, 4
_NEGLIGIBLE = 0.02  # of the called bases


def mask_rows(mask: Annotation, label: str, *, keeping: bool) -> Annotation:
    """Of a file that classes all sites, as CallableLoci's and mosdepth's do, the rows meant."""
    starts, ends, names = Intervals.joined(list(mask.by_name.values()))
    if names is None:
        return mask
    if "CALLABLE" in names:
        chosen = {}
        for name, spans in mask.by_name.items():
            rows = (spans.names == "CALLABLE") == keeping
            chosen[name] = Intervals(spans.starts[rows], spans.ends[rows])
        return Annotation(chosen)
    unread = pl.Series(names, dtype=pl.String).str.contains(_NO_COVERAGE).to_numpy()
    if unread.sum() > 1 and ((starts[1:] == ends[:-1]) & (unread[1:] != unread[:-1])).any():
        raise InputError(
            f"{label} has rows both with coverage and without, so it is no mask; keep only those "
            f"{'with enough' if keeping else 'to leave out'}"
        )
    return mask


class Mask(NamedTuple):
    """Of some chromosomes, `on_axis`."""

    has: Booleans  # the others are left out, since no mask has them
    barred: Intervals  # merged
    outsides: list[Intervals]  # what each file leaves out of the chromosomes that it has

    def count_outside(self, places: Integers) -> int:
        outside = (places[spans.overlap(places, places + 1)] for spans in self.outsides)
        counts = [np.bincount(numbers_at(some), minlength=len(self.has)) for some in outside]
        return int(np.max(counts, axis=0).sum()) if counts else 0


@dataclass
class Listing:
    """What the masked files of variants have of one sample."""

    keys: set[str] = field(default_factory=set)  # of the chromosomes with a record
    haplotypes: set[int] = field(default_factory=set)
    variants: int = 0
    sizes: list[Integers] = field(default_factory=list)  # the chromosomes' callable bases

    def lack_by_chance(self, sizes: Integers, between: Booleans) -> Booleans:
        """Which scaffolds with no record, of these sizes, were called and had no variant. `between`
        marks those that the masks have between two with records.

        None, if they are more than chance gives: then the files are of part of the genome. Without
        recombination, a scaffold with x variants expected has none with probability 1 / (1 + x).
        """
        listed_sizes = np.concatenate(self.sizes)
        longest = _MAX_EXPECTED * listed_sizes.sum() / max(self.variants, 1)
        is_short = (sizes > 0) & (sizes < longest)
        rate = self.variants / max(listed_sizes.sum() + sizes[is_short].sum(), 1)
        short = np.append(listed_sizes[listed_sizes < longest], sizes[is_short])
        by_chance, lacking = np.sum(short / (1 + rate * short)), sizes[is_short].sum()
        is_among = is_short & between & (sizes >= listed_sizes[listed_sizes > 0].min(initial=2**62))
        if sizes[is_among].sum() <= _AMONG * lacking:
            return np.asarray(is_short & (lacking <= _MAX_EXCESS * by_chance))
        if lacking > max(_MAX_EXCESS_AMONG * by_chance, _NEGLIGIBLE * listed_sizes.sum()):
            raise InputError(
                f"{is_short.sum():,} short scaffolds of the mask have no record, which is more "
                "than chance gives, and they may be homozygous or uncalled. Cut the mask to the "
                "scaffolds that were called, or give a gVCF"
            )
        return np.asarray(is_short & (lacking <= _MAX_EXCESS_AMONG * by_chance))


@dataclass
class Masks:
    """A site may be called if every mask of its chromosome has it, and it is not excluded."""

    kept: Sequence[Annotation]
    excluded: Sequence[Annotation]
    listings: dict[str, Listing] = field(default_factory=dict)  # by sample
    ends: UnseenEnds = field(default_factory=UnseenEnds)
    _asked: dict[str, bool] = field(default_factory=dict)  # whether each chromosome has a mask
    _invariant: set[str] = field(default_factory=set)

    def _mask_of(self, names: Sequence[str]) -> Mask:
        has, outsides = np.full(len(names), not self.kept), []
        for mask in self.kept:
            spans = Intervals.placed(list(map(mask.on, names)))
            has[numbers := np.unique(numbers_at(spans.starts))] = True
            outsides.append(Intervals.rooms(numbers).without(spans))
        excluded = [Intervals.placed(list(map(mask.on, names))) for mask in self.excluded]
        unmasked = Intervals.rooms(np.flatnonzero(~has))
        return Mask(has, Intervals.joined([unmasked, *outsides, *excluded]).merged(), outsides)

    def on(self, names: Sequence[str]) -> Mask:
        mask = self._mask_of(names)
        self._asked.update(zip(names, mask.has.tolist(), strict=True))
        return mask

    def invariant_contigs(self) -> list[list[Contig]]:
        """Each sample's short scaffolds that have no record since they have no variant.

        To leave them out would make the genome too heterozygous, and its recent sizes too large.
        """
        masked = {loose_key(name): name for mask in self.kept for name in mask.by_name}

        @functools.lru_cache(1)  # the samples of one file lack the same scaffolds
        def alike_on(names: tuple[str, ...]) -> tuple[Integers, list[Haplotype]]:
            rooms = Intervals.rooms(np.arange(len(names)))
            called = rooms.without(self._mask_of(names).barred)
            parts = unpacked({0: Haplotype.of(called, NOWHERE.starts, 0, 0, 0)}, len(names))
            return called.sizes_in(rooms), [part[0] for part in parts]

        found = []
        for listing in self.listings.values():
            names = tuple(name for key, name in masked.items() if key not in listing.keys)
            if names and listing.haplotypes:
                sizes, haplotypes = alike_on(names)
                passed = np.cumsum(is_listed := np.array([key in listing.keys for key in masked]))
                between = ((passed > 0) & (passed < passed[-1]))[~is_listed]
                chosen, numbers = listing.lack_by_chance(sizes, between), sorted(listing.haplotypes)
                copies = (dict.fromkeys(numbers, one) for one in haplotypes)
                found.append(list(compress(map(Contig, names, copies), chosen)))
                self._invariant.update(compress(names, chosen))
        if count := len(self._invariant):
            note(
                f"{count:,} short scaffold(s) of the mask have no record, and count as homozygous."
            )
        return found

    def in_order(self, contigs: list[Contig]) -> list[Contig]:
        """With the invariant ones at their places in the masks, and not in one homozygous run."""
        if not self._invariant:
            return contigs
        names = (name for mask in self.kept for name in mask.by_name)
        places = {key: place for place, key in enumerate(dict.fromkeys(map(loose_key, names)))}
        return sorted(contigs, key=lambda contig: places.get(loose_key(contig.name), -1))

    def check_outside(self, source: Source, fraction: float, what: str) -> None:
        if fraction > _MAX_OUTSIDE_MASK:
            raise source.error(
                f"{beside(fraction, '.0%', _MAX_OUTSIDE_MASK, 1)} of its {what} lie outside the "
                "mask. If that lists regions to leave out, as SMC++'s does, give it as `exclude`; "
                "if not, cut the file to it first"
            )
        if fraction:
            note(f"{beside(fraction, '.1%', 0)} of the {what} lie outside the mask.")

    def check_names(self) -> None:
        """Once all the chromosomes are read."""
        masked = [name for mask in self.kept for name in mask.by_name]
        if self.kept and not any(self._asked.values()):
            raise no_shared_names("mask", masked, self._asked)
        if self.kept and (unmasked := [name for name, found in self._asked.items() if not found]):
            warn(f"Left out, since no mask has them: {listed(unmasked)}.")
        for mask in self.excluded:
            mask.count_elsewhere(self._asked, "excluded regions")
        keys = set(map(name_key, [*self._asked, *self._invariant]))
        if idle := {name: 0 for name in masked if name_key(name) not in keys}:
            warn(f"Left out, since the input has no record on them: {listed(idle)}.")
