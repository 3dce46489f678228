"""Opening BAM, CRAM and SAM with htslib."""

import contextlib
from collections.abc import Iterator
from typing import Any

from strandwise.errors import InputError

from .reading import Source

ALIGNED = ("BAM", "CRAM", "SAM")
# SAM specification, 1.4: the flags of reads that are not counted.
UNWANTED_FLAGS = {
    0x4: "unmapped",
    0x100: "secondary",
    0x800: "supplementary",
    0x200: "failing quality checks",
    0x400: "marked as duplicates",
}
REVERSE = 0x10
_PLACES, _TAGS = 0x1EE, 0x800  # of htslib's sam_fields


@contextlib.contextmanager
def aligned_reads(source: Source, *, tags: bool = False) -> Iterator[Any]:
    """A CRAM's bases are not decoded, so that htslib never looks for its reference genome."""
    import pysam

    pysam.set_verbosity(0)
    fields = f"required_fields={_PLACES | (_TAGS if tags else 0)}".encode()
    options: Any = {"format_options": [fields, b"decode_md=0"]} if source.kind == "CRAM" else {}
    with source.as_file() as path:
        try:
            with pysam.AlignmentFile(str(path), check_sq=False, **options) as reads:
                yield reads
        except (OSError, ValueError) as error:
            message = f"cannot read {source.name} as {source.kind} ({error}); is it truncated?"
            raise InputError(message) from None
