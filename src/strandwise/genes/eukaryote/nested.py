"""Genes within other genes' introns. A parse cannot hold both, so hints say where to look."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from strandwise.data.evidence import HintColumns
from strandwise.data.genes import Gene
from strandwise.data.sequences import SequenceRecord

from ..chains import rows_of
from ..structures import introns
from .hints import INTRON_KINDS, within

_MIN_SUPPORT, _MIN_POSTERIOR = 2.0, 0.5


def _junctions(hints: HintColumns) -> HintColumns:
    return rows_of(hints, np.isin(hints.kinds, INTRON_KINDS) & (hints.support >= _MIN_SUPPORT))


def host_introns(
    record: SequenceRecord, hints: HintColumns, genes: Sequence[Gene]
) -> Iterator[tuple[SequenceRecord, HintColumns]]:
    """The called introns that have a hinted one well inside. Each is named by its start."""
    junctions = _junctions(hints)
    for start, end in (span for gene in genes for span in introns(gene)):
        if len(within(junctions, start + 1, end - 1).starts):
            inner = within(hints, start + 1, end - 1)
            yield SequenceRecord(str(start + 1), record.letters[start + 1 : end - 1]), inner


def nested_genes(
    name: str, host: SequenceRecord, hints: HintColumns, found: Sequence[Gene]
) -> Iterator[Gene]:
    """Those that are whole, likely, and have a hinted intron, in the sequence's coordinates."""
    junctions, shift = _junctions(hints), int(host.name)
    hinted = set(zip(junctions.starts.tolist(), junctions.ends.tolist(), strict=True))
    for gene in found:
        if (
            not gene.partial
            and hinted & {*introns(gene)}
            and fmean(gene.posteriors) > _MIN_POSTERIOR
        ):
            yield gene.moved(shift)._replace(sequence=name)
