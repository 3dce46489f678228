"""Evidence from a file of any kind, told by its content."""

from collections import Counter

from strandwise.data.evidence import Evidence, pooled
from strandwise.data.sequences import listed
from strandwise.messages import note, warn

from ...files.reading import PathLike, open_source
from ...tables.reader import NoRowsError, TableReader
from .gff import HINT_ROWS, gff_hints


def read_evidence(path: PathLike) -> Evidence:
    """What is not used is counted by its reason, in a warning."""
    unused = Counter[str]()
    with open_source(path) as source:
        try:
            what, parts = "GFF or GTF", gff_hints(TableReader(source, HINT_ROWS), unused)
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
