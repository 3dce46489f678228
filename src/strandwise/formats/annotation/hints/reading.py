"""Evidence from a file of any kind, told by its content."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator

from strandwise.data.evidence import Evidence, HintColumns, pooled
from strandwise.data.sequences import listed
from strandwise.errors import InputError
from strandwise.messages import note, warn

from ...files.aligned_reads import ALIGNED
from ...files.reading import PathLike, Source, open_source
from ...tables.lines import Chunk, chunks_of
from ...tables.reader import NoRowsError, TableReader
from .gff import HINT_ROWS, gff_hints
from .junctions import JUNCTIONS, junction_hints
from .spliced import spliced_hints


def _parts(source: Source, unused: Counter[str]) -> tuple[str, Iterator[tuple[str, HintColumns]]]:
    """What the file is, and its hints."""
    if source.kind in ALIGNED:
        return "RNA-seq reads", spliced_hints(source, unused)
    source.expect(HINT_ROWS.what, *HINT_ROWS.kinds)
    rest = chunks_of(source)
    first = [next(rest, Chunk(1, ""))]
    schema = HINT_ROWS
    with contextlib.suppress(InputError):
        TableReader(source, JUNCTIONS, chunks=first)
        schema = JUNCTIONS
    reader = TableReader(source, schema, chunks=itertools.chain(first, rest))
    if schema is JUNCTIONS:
        return schema.what, junction_hints(reader, unused)
    return "GFF or GTF", gff_hints(reader, unused)


def read_evidence(path: PathLike) -> Evidence:
    """What is not used is counted by its reason, in a warning."""
    unused = Counter[str]()
    with open_source(path) as source:
        try:
            what, parts = _parts(source, unused)
        except NoRowsError:
            if source.kind != "GFF":
                raise
            warn(f"{source.name} has no rows, so it gives no hints.")  # an aligner found nothing
            return {}
        evidence = pooled(parts)
    reasons = listed((f"{count:,} {reason}" for reason, count in (+unused).most_common()), 12)
    if not evidence:
        raise source.error(f"it has no usable hints; left out: {reasons}")
    if unused.total():
        warn(f"{source.name}: left out {reasons}.")
    total = sum(len(hints.starts) for hints in evidence.values())
    note(f"Read {source.name} as {what}: {total:,} distinct hint(s).")
    return evidence
