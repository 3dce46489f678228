"""The genes of bacteria and archaea."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Integers
from strandwise.data.genes import reverse_complement
from strandwise.data.sequences import SequenceRecord

from ..chains import rows_of
from ..strands import GenomeLayout, Strand
from .frames import MAX_LENGTH, PIECE, reading_frames
from .model import ProkaryoteModel, Scoring
from .parsing import GeneColumns, OrfParse, ScoredOrfs, scored_frames
from .training import self_trained

_WRAP = 100_000  # bases of a circle that are read again past each end
_CAPITALS = bytes(range(256)).upper().replace(b"U", b"T")


class CalledBatch(NamedTuple):
    """Sequences and their genes, in a form that is small and quick to store or send."""

    names: list[str]
    lengths: Integers
    circular: list[bool]
    codes: Integers
    genes: GeneColumns  # by sequence and start
    coding: bytes  # all the genes' bases, end to end


def _wrap(record: SequenceRecord) -> int:
    return min(len(record.letters), _WRAP) if record.circular else 0


def _unrolled(record: SequenceRecord) -> SequenceRecord:
    letters, wrap = record.letters, _wrap(record)
    return record._replace(letters=letters[-wrap:] + letters + letters[:wrap]) if wrap else record


def unrolled_layout(records: Sequence[SequenceRecord]) -> GenomeLayout:
    return GenomeLayout(list(map(_unrolled, records)))


def viterbi_genes(
    records: Sequence[SequenceRecord], scoring: Scoring, threads: int | None
) -> GeneColumns:
    """On the `unrolled_layout`."""
    layout = unrolled_layout(records)

    def score(strand: Strand) -> ScoredOrfs:
        return scored_frames(strand, reading_frames(strand, scoring.code), scoring)

    parse = OrfParse(layout, layout.map_strands(score, PIECE, MAX_LENGTH, threads), scoring.spacing)
    return parse.viterbi_genes()


def self_trained_genes(
    records: Sequence[SequenceRecord], code: int | None, threads: int | None
) -> tuple[ProkaryoteModel, GeneColumns] | None:
    """None if there is too little to learn from. Training's strands are reused if they can be."""
    if (trained := self_trained(records, code, threads)) is None:
        return None
    model, sample = trained
    if sample.is_whole and not any(record.circular for record in records):
        return model, sample.parse(model.scoring(), exact=True).viterbi_genes()
    del trained, sample
    return model, viterbi_genes(records, model.scoring(), threads)


def called_batch(
    records: Sequence[SequenceRecord], codes: Integers, genes: GeneColumns
) -> CalledBatch:
    """From the genes on their `unrolled_layout`, in any order."""
    names, texts, circular = map(list, zip(*records, strict=True))
    lengths = np.array(list(map(len, texts)))
    wraps = np.array(list(map(_wrap, records)))[genes.sequences]
    genes = genes._replace(starts=genes.starts - wraps, ends=genes.ends - wraps)
    room = lengths[genes.sequences]
    once = (genes.starts >= 0) & (genes.starts < room) & (genes.ends - genes.starts <= room)
    order = np.lexsort((genes.starts, genes.sequences))
    genes, parts = rows_of(genes, order[once[order]]), []
    for index, start, end, forward in zip(*(c.tolist() for c in genes[:4]), strict=True):
        bases = (text := texts[index])[start:end]
        if end > len(text):
            bases += text[: end - len(text)]
        parts.append(bases if forward else reverse_complement(bases))
    return CalledBatch(names, lengths, circular, codes, genes, b"".join(parts).translate(_CAPITALS))


def genome_batch(
    records: Sequence[SequenceRecord], scoring: Scoring, threads: int | None
) -> CalledBatch:
    codes = np.full(len(records), scoring.code)
    return called_batch(records, codes, viterbi_genes(records, scoring, threads))
