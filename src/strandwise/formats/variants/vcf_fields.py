"""One sample's fields, from a VCF that is read as a table."""

from collections.abc import Iterable, Sequence

import polars as pl

from strandwise.data.sequences import listed
from strandwise.errors import InputError

from .vcf import FORMAT


def sample_column(header: Sequence[str], name: str | None, kind: str) -> int:
    """`kind` is what the option that names one is called. The only one needs no name."""
    names = list(header[FORMAT + 1 :])
    if name not in names and (name is not None or len(names) != 1):
        raise InputError(f"choose one of its {kind} columns ({listed(names, 10)}) with --{kind}")
    return FORMAT + 1 + (0 if name is None else names.index(name))


def fields_of(formats: pl.Series, cells: pl.Series, keys: Iterable[str]) -> dict[str, pl.Series]:
    """Each of the keys that any row has; "." in the rows that lack it."""
    layouts = {text: text.upper().split(":") for text in formats.unique()}
    fields, found = cells.str.split(":"), {}
    for key in keys:
        if places := {text: own.index(key) for text, own in layouts.items() if key in own}:
            indices = formats.replace_strict(places, default=None, return_dtype=pl.Int64)
            found[key] = fields.list.get(indices, null_on_oob=True).fill_null(".")
    return found
