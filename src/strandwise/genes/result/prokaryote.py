"""What the prokaryote gene finder returns."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from strandwise.data.genes import Gene
from strandwise.formats.annotation.writing import Extent
from strandwise.output.spool import DiskList

from ..genetic_codes import BACTERIAL
from ..metagenome.model import MetagenomeModel
from ..prokaryote.finder import CalledBatch
from ..prokaryote.model import ProkaryoteModel
from .predictions import GenePart, Predictions

if TYPE_CHECKING:
    from strandwise.results.types import Axes, DataFrame, Figure, Page

_SHOWN_BATCHES, _NAMED_EMPTY = 16, 5


def _extents(batch: CalledBatch) -> list[Extent]:
    return list(map(Extent, batch.names, batch.lengths.tolist(), batch.circular))


class ProkaryotePredictions(Predictions):
    """`Predictions` of a bacterium, an archaeon or a mixture.

    They wait in `TMPDIR`, and `save` reads a few at a time. `genes`, `coding`, `sequences`,
    `proteins`, `codes` and the frames bring them all into memory.

    Attributes:
        model: The model that was used, whether self-trained, shipped or given.
        code: In a mixture, the translation table of the most bases. `codes` has each gene's.
        totals: The numbers of `sequences`, `bases` and `genes`, and of `partial` genes.
        code_counts: The first three of those, by translation table.
    """

    analysis = "genes prokaryote"
    model: ProkaryoteModel | MetagenomeModel

    def __init__(
        self, model: ProkaryoteModel | MetagenomeModel, code: int | None, locus_tag: str | None
    ) -> None:
        self.model, self.locus_tag, self.code = model, locus_tag, code or BACTERIAL
        self.totals, self.empty = Counter[str](), list[str]()
        self.code_counts: dict[str, Counter[int]] = defaultdict(Counter)
        self._batches = DiskList[CalledBatch]()
        self._index: dict[int, tuple[int, int, int]] = {}  # place, genes and longest sequence

    def add_batch(self, number: int, batch: CalledBatch) -> None:
        """Batches are numbered from 0, and may come in any order."""
        lengths, genes = batch.lengths, batch.genes
        self._index[number] = len(self._batches), len(genes.starts), int(lengths.max())
        self._batches.append(batch, len(batch.coding) + 100 * (len(lengths) + len(genes.starts)))
        amounts = np.ones_like(lengths), lengths, np.bincount(genes.sequences, None, len(lengths))
        for kind, amount in zip(("sequences", "bases", "genes"), amounts, strict=True):
            self.totals[kind] += int(amount.sum())
            for code in set(batch.codes.tolist()):
                self.code_counts[kind][code] += int(amount[batch.codes == code].sum())
        self.code = max(
            sorted(self.code_counts["bases"]), key=self.code_counts["bases"].__getitem__
        )
        empty = [batch.names[index] for index in np.flatnonzero(lengths == 0)]
        self.empty += empty[: _NAMED_EMPTY - len(self.empty)]
        self.totals.update(
            empty=len(empty), partial=int((genes.lacks_start | genes.lacks_stop).sum())
        )

    @property
    def meta(self) -> bool:
        return isinstance(self.model, MetagenomeModel)

    def _part(self, batch: CalledBatch, first: int) -> GenePart:
        columns, names, genes = batch.genes, batch.names, []
        rows = enumerate(zip(*(column.tolist() for column in columns), strict=True), start=first)
        for number, (index, start, end, forward, lacks_start, lacks_stop, posterior) in rows:
            place = names[index], "+" if forward else "-", ((start, end),)
            genes.append(
                Gene(*place, *self._names(number), 0, lacks_start, lacks_stop, (posterior,))
            )
        bounds = [0, *np.cumsum(columns.ends - columns.starts).tolist()]
        coding = list(map(batch.coding.__getitem__, map(slice, bounds, bounds[1:])))
        return GenePart(genes, coding, batch.codes[columns.sequences].tolist())

    def _in_order(self, numbers: set[int] | None = None) -> Iterator[tuple[CalledBatch, int]]:
        """Each with the number of its first gene."""
        first = 1
        for number, (place, count, _) in sorted(self._index.items()):
            if numbers is None or number in numbers:
                yield self._batches[place], first
            first += count

    def _stored_parts(self) -> Iterator[GenePart]:
        return (self._part(*entry) for entry in self._in_order())

    # Once a list is in memory it is what counts, since its owner may have filtered it.
    def _parts(self) -> Iterator[GenePart]:
        if "genes" not in vars(self):
            return self._stored_parts()
        tables: dict[str, int] = {}
        for batch, _ in self._in_order():
            tables.update(zip(batch.names, batch.codes.tolist(), strict=True))
        codes = [tables.get(gene.sequence, self.code) for gene in self.genes]
        return iter([GenePart(self.genes, self.coding, codes)])

    def _extents(self) -> Iterator[Extent]:
        stored = (extent for batch, _ in self._in_order() for extent in _extents(batch))
        return iter(self.sequences) if "sequences" in vars(self) else stored

    def _totals(self) -> tuple[int, ...]:
        if "genes" in vars(self):
            return super()._totals()
        return tuple(self.totals[kind] for kind in ("genes", "partial", "bases", "sequences"))

    @functools.cached_property
    def sequences(self) -> list[Extent]:  # type: ignore[override]
        """The name and length of each, and whether it is circular."""
        return list(self._extents())

    @functools.cached_property
    def genes(self) -> list[Gene]:  # type: ignore[override]
        """By sequence and position."""
        return [gene for part in self._stored_parts() for gene in part.genes]

    @functools.cached_property
    def coding(self) -> list[bytes]:  # type: ignore[override]
        """Each gene's bases."""
        return [bases for part in self._stored_parts() for bases in part.coding]

    @property
    def codes(self) -> list[int]:
        """Each gene's translation table."""
        return [code for part in self._parts() for code in part.codes]

    def _sample(self) -> list[tuple[CalledBatch, int]]:
        """Batches from all through a large input, with that of the longest sequence."""
        numbers = set(range(0, len(self._index), len(self._index) // _SHOWN_BATCHES + 1))
        numbers.add(max(sorted(self._index), key=lambda n: self._index[n][2], default=0))
        return list(self._in_order(numbers))

    def _shown(self) -> tuple[list[Extent], GenePart]:
        sample = self._sample()
        parts = zip(*(self._part(*entry) for entry in sample), strict=True)
        columns = [[item for part in column for item in part] for column in parts]
        extents = [extent for batch, _ in sample for extent in _extents(batch)]
        return extents, GenePart(*(columns or ([], [], [])))

    def plot_codes(self, ax: "Axes | None" = None) -> "Figure":
        """The GC content of genes, by translation table."""
        from .. import plots

        return plots.plot_codes(*self._shown()[1][1:], ax)

    def _preview(self) -> "DataFrame":
        return self._frame([self._shown()[1]])

    def _page(self) -> "Page":
        from ..prokaryote_report import genome_page, mixture_page

        sequences, part = self._shown()
        if len(sequences) == (count := self.totals["sequences"]):
            sample = ""
        else:
            sample = f"What follows is of {len(sequences):,} of the {count:,} sequences."
        if isinstance(self.model, MetagenomeModel):
            return mixture_page(sequences, *part, self.code_counts, sample)
        return genome_page(sequences, part.genes, part.coding, self.model, sample)
