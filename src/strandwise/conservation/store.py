"""An alignment read once, kept on disk, and given back in order along its reference."""

import contextlib
import itertools
import tempfile
from array import array
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from strandwise.arrays import Integers, distinct_columns, ranges, run_bounds
from strandwise.data.alignments import GAP, UNKNOWN, Alignment, Block, Codes
from strandwise.data.sequences import listed
from strandwise.errors import InputError
from strandwise.messages import warn

from .piece import AlignmentPiece

PIECE = 2**20  # columns
# Columns read on each side of a cut where no base is unaligned. Whatever they hold, a chain with
# elements of up to 500 bases that cover 5% or more forgets all beyond them, to 1e-12.
CONTEXT = 2**16
_ENTRY = 2**13  # columns of a block; a piece may end between two entries


class _Layout(NamedTuple):
    """The entries in order along the reference, and the runs of those that adjoin."""

    offsets: Integers  # of each entry in the spool, in columns
    edges: Integers  # the columns before each entry, and after the last
    starts: Integers  # of each entry in the reference
    run_firsts: Integers  # run i is entries run_firsts[i] to run_firsts[i + 1]
    run_chromosomes: Integers
    unaligned: Integers  # bases before each run, and after the last; 0 at a chromosome's edge

    @classmethod
    def of(cls, entries: Integers) -> "_Layout":
        """From rows of chromosome, start, end, offset and columns."""
        chromosomes, starts, ends, offsets, widths = entries[np.lexsort(entries.T[2::-1])].T
        opens = np.append(True, chromosomes[1:] != chromosomes[:-1])
        # A block with no reference base may lie within another.
        latest = np.maximum.accumulate(np.where(opens | (starts < ends), np.arange(len(ends)), 0))
        reached = np.roll(np.maximum(ends, ends[latest]), 1)
        starts = np.where(opens, starts, np.maximum(starts, reached))
        gaps = np.where(opens, 0, starts - reached)
        firsts = np.flatnonzero(opens | (gaps > 0))
        return cls(
            offsets,
            np.append(0, np.cumsum(widths)),
            starts,
            np.append(firsts, len(ends)),
            chromosomes[firsts],
            np.append(gaps[firsts], 0),
        )


class _Plan(NamedTuple):
    """Ranges of entries."""

    read: slice
    core: slice


def _parts_of(edges: Integers, first: int, stop: int, size: int) -> Iterator[_Plan]:
    """Of one run."""
    length = edges[stop] - edges[first]
    count = max(1, length // max(size, 2 * CONTEXT))
    cuts = np.unique(np.searchsorted(edges, edges[first] + np.arange(count + 1) * length // count))
    for begin, end in itertools.pairwise(cuts):
        low, high = np.searchsorted(edges, [edges[begin] - CONTEXT, edges[end] + CONTEXT])
        yield _Plan(slice(max(low, first), min(high, stop)), slice(begin, end))


def _plans(layout: _Layout, size: int) -> Iterator[_Plan]:
    """Short runs share a piece, whatever their chromosomes."""
    firsts, run = layout.run_firsts, 0
    edges = layout.edges[firsts]
    while run < len(firsts) - 1:
        stop = min(int(np.searchsorted(edges, edges[run] + size)), len(firsts) - 1)
        if stop > run + 1 and edges[stop] - edges[stop - 1] >= size:
            stop -= 1
        if stop == run + 1:
            yield from _parts_of(layout.edges, firsts[run], firsts[stop], size)
        else:
            yield _Plan(whole := slice(firsts[run], firsts[stop]), whole)
        run = stop


class _SpoolWriter:
    """Writes a column after another. Blocks are gathered first, since most are short."""

    def __init__(self, spool: IO[bytes], species: Sequence[str]) -> None:
        self.chromosomes: dict[str, int] = {}  # their numbers
        self.entries, self.columns = array("q"), 0
        self._spool, self._places = spool, {name: place for place, name in enumerate(species)}
        # The last row takes the species that are not wanted. Rows a power of two apart would
        # evict each other from the cache in transposing.
        self._held, self._filled = np.full((len(species) + 1, _ENTRY + 64), UNKNOWN, np.uint8), 0

    def add(self, block: Block) -> None:
        rows = list(map(self._places.get, block.species, itertools.repeat(-1)))
        number = self.chromosomes.setdefault(block.chromosome, len(self.chromosomes))
        start = block.start
        for first in range(0, block.codes.shape[1], _ENTRY):
            part = block.codes[:, first : first + _ENTRY]
            if self._filled + (width := part.shape[1]) > _ENTRY:
                self.flush()
            self._held[rows, self._filled : self._filled + width] = part
            end = start + int(np.count_nonzero(part[0] != GAP))
            self.entries.extend((number, start, end, self.columns, width))
            start, self.columns, self._filled = end, self.columns + width, self._filled + width

    def flush(self) -> None:
        self._spool.write(self._held[:-1, : self._filled].T.copy().data)
        self._held[:, : self._filled], self._filled = UNKNOWN, 0


class Store:
    """An alignment on disk, from `stored`.

    Attributes:
        species (list[str]): In the order of the rows.
        reference (str): The species that places the blocks.
        sizes (dict[str, int]): Of its chromosomes.
        columns (int): How many are stored.
    """

    def __init__(
        self, alignment: Alignment, species: Sequence[str], reference: str | None, spool: IO[bytes]
    ) -> None:
        self.species, self.reference, self._spool = list(species), reference or "", spool
        self.sizes: dict[str, int] = {}
        writer = _SpoolWriter(spool, self.species)
        for block in alignment:
            self.reference = self.reference or block.species[0]
            if self.reference not in self.species:
                self._refuse(alignment, f"the tree lacks the reference, {self.reference}")
            if block.species[0] != self.reference:
                alignment.left_out[f"lack the reference, {self.reference}"] += 1
                continue
            writer.add(block)
            size = self.sizes.get(block.chromosome, 0)
            self.sizes[block.chromosome] = max(size, block.chromosome_size)
        writer.flush()
        self.columns = writer.columns
        absent = [name for name in self.species if name not in alignment.seen]
        unplaced = [name for name in alignment.seen if name not in self.species]
        if (absent and unplaced) or len(self.species) - len(absent) < 2 or not self.columns:
            self._refuse(alignment, "the names of the species do not match")
        if unplaced:
            warn(f"Left out, since the tree lacks them: {listed(unplaced, 10)}.")
        if absent:
            warn(f"In the tree, but not in the alignment: {listed(absent, 10)}.")
        self._absent, self._width = set(absent), len(self.species)
        self._rows: slice | list[int] = slice(None)
        self._names = list(writer.chromosomes)
        self._layout = _Layout.of(np.reshape(writer.entries, (-1, 5)))

    def _drop_absent(self) -> None:
        """Leave out the rows of the species that the alignment lacks."""
        if self._absent:
            self._rows = [row for row, name in enumerate(self.species) if name not in self._absent]
            self.species = [self.species[row] for row in self._rows]

    def _refuse(self, alignment: Alignment, cause: str) -> None:
        raise InputError(
            f"{cause}: the tree has {listed(self.species, 40)}, and the alignment "
            f"{listed(alignment.seen, 40)}"
        )

    def _read(self, entries: slice) -> Codes:
        """As (columns, species). Entries that were stored in turn are read together."""
        offsets, width = self._layout.offsets[entries], self._width
        edges = self._layout.edges[entries.start : entries.stop + 1]
        bounds, parts = run_bounds(offsets - edges[:-1]), []
        for offset, count in zip(offsets[bounds[:-1]], np.diff(edges[bounds]), strict=True):
            self._spool.seek(offset * width)
            parts.append(self._spool.read(count * width))
        return np.frombuffer(b"".join(parts), np.uint8).reshape(-1, width)[:, self._rows]

    def _piece(self, plan: _Plan) -> AlignmentPiece:
        layout, (read, core) = self._layout, plan
        first = int(np.searchsorted(layout.run_firsts, read.start, "right")) - 1
        stop = int(np.searchsorted(layout.run_firsts, read.stop))
        firsts = layout.run_firsts[first : stop + 1]
        # The unaligned bases beside a run belong to the piece whose core has that end of it.
        gaps = layout.unaligned[first : stop + 1] * ((core.start <= firsts) & (firsts <= core.stop))
        firsts, leads, trails = firsts.clip(read.start, read.stop), gaps[:-1] > 0, gaps[1:] > 0
        bounds = np.append(0, np.cumsum(np.diff(layout.edges[firsts]) + leads + trails))
        columns = self._read(read)
        if gaps.any():
            blanks = np.full((bounds[-1], len(self.species)), UNKNOWN, np.uint8)
            blanks[ranges(bounds[:-1] + leads, bounds[1:] - trails)[1]] = columns
            columns = blanks
        rows = np.array(columns.T, order="C")
        del columns
        # As in phastCons, a gap counts as a row that is there.
        informative: Any = sum((row != UNKNOWN).astype(np.int16) for row in rows) >= 2
        in_reference = rows[reference := self.species.index(self.reference)] != GAP
        bases = np.minimum(rows, UNKNOWN, out=rows)
        # Two rows to a byte halve the passes over the keys.
        pairs = itertools.zip_longest(
            bases[::2], [*bases[1::2], informative], fillvalue=np.uint8(0)
        )
        packed: Any = (one * np.uint8(UNKNOWN + 1) + other for one, other in pairs)
        examples, kinds = distinct_columns(packed, (UNKNOWN + 1) ** 2)
        numbers = layout.run_chromosomes[first:stop]
        first_runs = run_bounds(numbers)
        left, right = layout.edges[[core.start, read.stop]] - layout.edges[[read.start, core.stop]]
        return AlignmentPiece(
            chromosomes=[self._names[number] for number in numbers[first_runs[:-1]].tolist()],
            chromosome_bounds=bounds[first_runs],
            codes=bases.take(examples, axis=1),
            reference=reference,
            informative=informative[examples],
            kinds=kinds.astype(np.uint32),
            in_reference=in_reference,
            bounds=bounds,
            starts=layout.starts[firsts[:-1]] - leads,
            unaligned=gaps[:-1],
            core=slice(int(left), len(kinds) - int(right)),
        )

    def pieces(self, share: float = 1.0) -> Iterator[AlignmentPiece]:
        """All of them, or an evenly spread fraction."""
        credit, edges = 0.0, self._layout.edges
        for plan in _plans(self._layout, max(1, int(PIECE * min(1, 10 * share)))):
            size = edges[plan.read.stop] - edges[plan.read.start]
            if (credit := credit + share * size) > 0:
                credit -= size
                yield self._piece(plan)


@contextlib.contextmanager
def stored(
    alignment: Alignment, species: Sequence[str], reference: str | None = None
) -> Iterator[Store]:
    """Hold an alignment in a scratch file, for running the steps of `conserve` one by one.

    Args:
        alignment: From `evolution.read_alignment`.
        species: The tree's, in its order.
        reference: By default the first block's first species. It must place the blocks.

    Returns:
        A context manager that gives the `Store`.

    Example:
        ```python
        alignment = sw.evolution.read_alignment("examples/apes.maf.gz")
        tree = sw.evolution.read_tree("((human,chimp),gorilla,orangutan);")
        with sw.conservation.stored(alignment, tree.species) as store:
            neutral = sw.conservation.fit_neutral(store, tree).model
            parts = list(sw.conservation.score(store, neutral, sw.conservation.Settings()))
        ```
    """
    with tempfile.TemporaryFile() as spool:
        yield Store(alignment, species, reference, spool)
