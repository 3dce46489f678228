"""UCSC's genePred tables, with or without their first column of bins."""

import re
from collections.abc import Iterator

from strandwise.data.genes import Gene

from ..files.reading import Source

# The name, chromosome, strand, the transcript's and the CDS's bounds, and the lists of exons.
_ROW = re.compile(
    r"(?:\d+\s+)?(\S+)\s+(\S+)\s+([-+])(?:\s+\d+){2}\s+(\d{1,15})\s+(\d{1,15})\s+\d+\s+\"?([\d,]+)\"?\s+\"?([\d,]+)\"?(?:\s+-?\d+\s+(\S+))?(?:\s|$)"
)


def looks_like_gene_table(head: bytes) -> bool:
    return any(
        map(_ROW.match, head.decode("latin-1").removeprefix("\xef\xbb\xbf").splitlines()[:20])
    )


def read_gene_table(source: Source) -> Iterator[Gene]:
    """Transcripts with no CDS are passed over."""
    begun = False
    for number, line in enumerate(map(str.strip, source.text()), start=1):
        if not (row := _ROW.match(line)):
            # Before the first row may stand a title or a header, which have no strand.
            if (
                (begun or re.search(r"\s[-+](\s+\S+){7}", line))
                and line
                and not line.startswith("#")
            ):
                raise source.error("expected a row of genePred", number)
            continue
        begun, low, high = True, int(row[4]), int(row[5])
        starts, ends = (
            [int(place[:18]) for place in own.split(",") if place] for own in (row[6], row[7])
        )
        if len(starts) != len(ends):
            raise source.error(f"it has {len(starts)} exon starts and {len(ends)} ends", number)
        clipped = sorted(
            (max(start, low), min(end, high)) for start, end in zip(starts, ends, strict=True)
        )
        if exons := tuple((start, end) for start, end in clipped if start < end):
            yield Gene(row[2], row[3], exons, row[1], row[8] or row[1])
