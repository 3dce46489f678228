"""An alignment as the models see it: which reference sites are called, and which are not alike."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, ranges, run_bounds, true_run_bounds
from strandwise.data.alignments import GAP, UNKNOWN, Alignment, Block, Codes
from strandwise.data.intervals import STRIDE, Intervals, on_axis
from strandwise.data.runs import Runs
from strandwise.data.sequences import in_groups, listed
from strandwise.errors import InputError
from strandwise.hmm.special.skipping import ReversibleChain
from strandwise.messages import note

from .observations import Encoding
from .substitutions import column_symbols, cpg_context, starts_cpg

MASK = 10  # bases either side of a gap
WINDOW = 100
_EXCERPT_WINDOWS = 600
_COLUMNS_AT_ONCE, _COLUMNS_IN_CACHE, _BASES_AT_ONCE = 2**22, 2**17, 2**22


class AlignedChromosome(NamedTuple):
    name: str
    size: int


class Windows(NamedTuple):
    chromosome: AlignedChromosome
    starts: Integers
    ends: Integers
    values: Floats


class TrackPart(NamedTuple):
    """The windows of one chromosome, or of many short ones."""

    chromosomes: Sequence[AlignedChromosome]
    bounds: Integers  # of each one's rows
    starts: Integers
    ends: Integers
    values: Floats

    def on(self, number: int) -> Windows:
        rows = slice(*self.bounds[number : number + 2].tolist())
        chromosome = self.chromosomes[number]
        return Windows(chromosome, self.starts[rows], self.ends[rows], self.values[rows])

    def by_chromosome(self) -> Iterator[Windows]:
        return map(self.on, range(len(self.chromosomes)))


class TrackExcerpt(NamedTuple):
    """What a report shows of a track: its best-covered stretch, and its mean."""

    windows: Windows
    mean: Floats


def excerpt_of(track: Iterable[TrackPart]) -> TrackExcerpt:
    longest, sums, bases = None, [], 0
    for part in track:
        widths, windows = part.ends - part.starts, part.on(int(np.diff(part.bounds).argmax()))
        sums.append(widths @ part.values)
        bases += widths.sum()
        if longest is None or len(windows.starts) > len(longest.starts):
            longest = windows
    assert longest is not None
    chromosome, starts, ends, values = longest
    count = min(_EXCERPT_WINDOWS, len(starts))
    first = np.argmin(ends[count - 1 :] - starts[: len(starts) - count + 1])
    shown = first + np.arange(count)  # copies, so that the rest can be freed
    excerpt = Windows(chromosome, starts[shown], ends[shown], values[shown])
    return TrackExcerpt(excerpt, np.sum(sums, axis=0) / bases)


@dataclass(frozen=True, eq=False, repr=False)
class AlignedSites:
    """Places are `on_axis`, by the chromosomes' numbers."""

    species: Sequence[str]
    chromosomes: Sequence[AlignedChromosome]
    aligned: Intervals
    gaps: Intervals  # and unknown bases. A gap in the reference has no length.
    positions: Integers  # where the species differ, in order
    symbols: Integers
    cpg_fraction: float  # of the called columns, those at which any species has CpG

    def __repr__(self) -> str:
        return f"<{len(self.positions):,} differences on {len(self.chromosomes):,} chromosome(s)>"

    @property
    def has_gaps(self) -> bool:
        return len(self.gaps.starts) > 0

    @property
    def called(self) -> Intervals:
        """With no mask."""
        return self.aligned.without(self.gaps)

    def _groups(self, mask: int) -> Iterator[tuple[Intervals, Runs]]:
        """The called sites and their runs, for a chromosome or several short ones at a time."""
        (starts, ends, _), reach = self.gaps, min(mask, STRIDE // 2)
        extents = self.aligned.extents()
        sizes = extents.ends - extents.starts
        bounds = run_bounds((np.cumsum(sizes) - sizes) // _BASES_AT_ONCE)
        for low, high in zip(
            extents.starts[bounds[:-1]], extents.ends[bounds[1:] - 1], strict=True
        ):
            near, inside = (
                slice(*np.searchsorted(places, [low, high + 1]))
                for places in (starts, self.positions)
            )
            masked = Intervals(starts[near] - reach, ends[near] + reach)
            called = self.aligned.between(low, high).without(masked)
            rare = self.positions[inside], self.symbols[inside]
            yield called, Runs.of_spans(called, *rare, called.extents())

    def runs(self, mask: int) -> Runs:
        """A sequence for each chromosome, from its first called site to its last."""
        nothing = Runs(np.empty(0, np.uint8), np.empty(0, np.int32))
        return Runs.joined([nothing, *(runs for _, runs in self._groups(mask))])

    def windows(
        self,
        chain: ReversibleChain,
        encoding: Encoding,
        mask: int,
        width: int,
        values: Floats,
        threads: int | None,
    ) -> Iterator[TrackPart]:
        """The posterior means of `values` at the middle of each window that has a called site."""
        passed, width = 0, min(width, STRIDE)
        for called, runs in self._groups(mask):
            if len(called.starts):
                numbers, firsts = np.divmod((extents := called.extents()).starts, STRIDE)
                origins, lasts = numbers * STRIDE, extents.ends % STRIDE
                owners, steps = ranges(firsts // width, -(-lasts // width))
                starts = np.maximum(steps * width, firsts[owners])
                ends = np.minimum((steps + 1) * width, lasts[owners])
                kept = called.overlap(origins[owners] + starts, origins[owners] + ends)
                owners, starts, ends = owners[kept], starts[kept], ends[kept]
                middles = extents.ranks(origins[owners] + (starts + ends) // 2)
                encoded, sites = encoding.with_sites(runs, passed, middles)
                means = chain.posteriors(encoded, sites, values, threads)
                passed += runs.called
                chromosomes = [self.chromosomes[number] for number in numbers.tolist()]
                yield TrackPart(chromosomes, run_bounds(owners), starts, ends, means)


class _Piece(NamedTuple):
    number: int  # of its chromosome
    start: int
    codes: Codes


class _Gatherer:
    """Blocks may be millions, and in any order, so many at a time add to a few flat arrays."""

    def __init__(self) -> None:
        self._arrays = [array("q") for _ in range(5)]
        self._symbols = array("B")
        self._called = self._in_cpg = 0

    def add(self, pieces: Sequence[_Piece]) -> None:
        numbers, starts, blocks = zip(*pieces, strict=True)
        # A column of gaps after each has no length, and parts its bases from the next one's.
        spacer = np.full((len(blocks[0]), 1), GAP, np.uint8)
        codes = np.concatenate([part for block in blocks for part in (block, spacer)], axis=1)
        spacers = np.cumsum([block.shape[1] + 1 for block in blocks]) - 1
        uncalled, inserted = codes.max(axis=0) >= UNKNOWN, np.flatnonzero(codes[0] == GAP)
        differing = np.flatnonzero((codes[1:] != codes[0]).any(axis=0) & ~uncalled)
        firsts = np.append(0, spacers[:-1] + 1)
        shifts = on_axis(numbers, starts) - firsts + np.searchsorted(inserted, firsts)
        in_cpg = cpg_context(codes)
        # A CpG may lie across two blocks that abut.
        joins = spacers[:-1][np.diff(shifts) == 0, None] + [-1, 1]
        in_cpg[joins[starts_cpg(codes[:, joins[:, 0]], codes[:, joins[:, 1]])]] = True
        symbols = column_symbols(codes[:, differing], in_cpg[differing])
        self._symbols.frombytes(symbols.astype(np.uint8).tobytes())
        self._called += len(uncalled) - int(np.count_nonzero(uncalled))
        self._in_cpg += int(np.count_nonzero(in_cpg > uncalled))
        uncalled[spacers] = False
        columns = firsts, spacers, *true_run_bounds(uncalled), differing
        for store, at in zip(self._arrays, columns, strict=True):
            places = shifts[np.searchsorted(spacers, at)] + at - np.searchsorted(inserted, at)
            store.frombytes(places.astype(np.int64).tobytes())

    def sites(self, species: Sequence[str], chromosomes: list[AlignedChromosome]) -> AlignedSites:
        """With the chromosomes in the order of their names."""
        order = sorted(range(len(chromosomes)), key=chromosomes.__getitem__)
        moves = STRIDE * (np.argsort(order) - np.arange(len(order)))
        starts, ends, gap_starts, gap_ends, positions = found = [
            np.frombuffer(store, np.int64) for store in self._arrays
        ]
        for places in found:
            places += moves[places // STRIDE]
        symbols = np.frombuffer(self._symbols, np.uint8)
        for places, others in (gap_starts, gap_ends), (positions, symbols):
            others[:] = others[np.argsort(places, kind="stable")]
            places.sort(kind="stable")
        spans = Intervals(starts, ends).merged(), Intervals(gap_starts, gap_ends)
        in_order, in_cpg = sorted(chromosomes), self._in_cpg / max(self._called, 1)
        return AlignedSites(species, in_order, *spans, positions, symbols, in_cpg)


def _complete_blocks(alignment: Alignment, count: int) -> Iterator[Block]:
    if len(alignment.species) not in (0, count):
        raise InputError(f"`species` must name {count} species, not {len(alignment.species)}")
    for block in alignment:
        if not alignment.species and len(alignment.seen) > count:
            break
        if len(block.species) < count:
            alignment.left_out["lack one of the species"] += 1
        else:
            yield block
    if not alignment.species and len(alignment.seen) != count:
        raise InputError(
            f"the alignment has the species {listed(alignment.seen, 40)}, and {count} are needed; "
            "choose them with `species`"
        )


def sites_of(alignment: Alignment, count: int) -> AlignedSites:
    numbers, chromosomes, gatherer = dict[str, int](), list[AlignedChromosome](), _Gatherer()

    def pieces() -> Iterator[_Piece]:
        for block in _complete_blocks(alignment, count):
            if (number := numbers.setdefault(block.chromosome, len(numbers))) == len(chromosomes):
                chromosomes.append(AlignedChromosome(block.chromosome, block.chromosome_size))
            start = block.start
            for at in range(0, block.codes.shape[1], _COLUMNS_AT_ONCE):
                if at:
                    start += int(
                        np.count_nonzero(block.codes[0, at - _COLUMNS_AT_ONCE : at] != GAP)
                    )
                yield _Piece(number, start, block.codes[:, at : at + _COLUMNS_AT_ONCE])

    for group in in_groups(pieces(), lambda piece: piece.codes.shape[1], _COLUMNS_IN_CACHE):
        gatherer.add(group)
    left_out = alignment.notes
    if not chromosomes:
        cause = "no block of the alignment has all the species, once each."
        raise InputError(" ".join([cause, *left_out]))
    species = list(alignment.species or alignment.seen)
    note(f"Positions are those of {species[0]}.")
    return gatherer.sites(species, chromosomes)
