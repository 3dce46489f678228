"""A model's observations from FASTA, 2bit or a table, and labels for them from BED."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from strandwise.arrays import Integers
from strandwise.data.alphabet import Alphabet
from strandwise.data.intervals import Annotation
from strandwise.data.sequences import listed
from strandwise.data.series import Series
from strandwise.errors import InputError
from strandwise.hmm import HMM, Categorical, Emission, Independent
from strandwise.hmm.batch import index_type

from ..files.reading import PathLike, open_source
from ..genome import SEQUENCE_KINDS, read_sequences


def column_alphabets(emission: Emission) -> list[Alphabet | None]:
    """For each column of an observation, its alphabet, or None if it is a number."""
    if isinstance(emission, Independent):
        return [alphabet for track in emission.tracks for alphabet in column_alphabets(track)]
    return [emission.alphabet if isinstance(emission, Categorical) else None] * emission.n_columns


def letter_alphabet(emission: Emission) -> Alphabet | None:
    """The alphabet, if the observations can be written as FASTA."""
    alphabet = emission.alphabet if isinstance(emission, Categorical) else None
    return alphabet if alphabet and alphabet.has_letters and ">" not in alphabet.symbols else None


def read_observations(
    path: PathLike,
    model: HMM,
    columns: Sequence[str] = (),
    places: Mapping[str, str | int] | None = None,
) -> Iterator[Series]:
    """`columns` names a table's columns of values, and `places` those that place them."""
    with open_source(path) as source:
        if source.kind not in SEQUENCE_KINDS:
            from ..tables.series import read_series_table

            yield from read_series_table(source, column_alphabets(model.emissions), columns, places)
            return
        alphabet = letter_alphabet(model.emissions)
        if alphabet is None:
            raise source.error(
                "it holds letters, and the model has no alphabet of them; give a table"
            )
        records = read_sequences(source, alphabet.letters)
        yield from map(lambda record: Series(record.name, alphabet.encode(record.letters)), records)  # noqa: C417


def site_labels(series: Series, annotation: Annotation, model: HMM, others: str | None) -> Integers:
    """The label of the interval in which each site starts, else `others`, else -1."""
    spans, known = annotation.on(series.name), {n: i for i, n in enumerate(model.label_names)}
    if spans.names is None:
        raise InputError("the labels need a fourth column, with a state or label of the model")
    for name in {*spans.names.tolist(), *([others] if others else [])} - set(known):
        raise InputError(f"the label {name!r} is not one of the model's: {listed(known, 12)}")
    bounds = np.array([spans.starts, spans.ends])
    if series.starts is not None:
        bounds = np.searchsorted(series.starts, bounds)
    elif bounds.max(initial=0) > len(series.values):
        raise InputError(
            f"a label ends at {bounds.max():,}, past the end of {series.name} "
            f"({len(series.values):,} sites)"
        )
    labels = np.full(len(series.values), -1, index_type(len(known)))
    for start, end, name in zip(*bounds.tolist(), spans.names, strict=True):
        clashes = np.flatnonzero((labels[start:end] >= 0) & (labels[start:end] != known[name]))
        if len(clashes):
            raise InputError(f"{series.place(start + int(clashes[0]))} has two different labels")
        labels[start:end] = known[name]
    if others:
        labels[labels < 0] = known[others]
    return labels
