"""A model's observations from FASTA, 2bit, a track or a table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from strandwise.data.alphabet import Alphabet
from strandwise.data.intervals import Track
from strandwise.data.series import Series
from strandwise.hmm import HMM, Categorical, Emission, Independent, StayOrRedraw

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


class ObservationKind(NamedTuple):
    """What reading needs to know of a model. By default, any number of columns of numbers."""

    alphabets: Sequence[Alphabet | None] | None = None  # of each column; None for numbers
    letters: Alphabet | None = None  # if the observations may be FASTA
    by_distance: bool = False  # whether transitions depend on the distances between sites

    @classmethod
    def of(cls, model: HMM) -> "ObservationKind":
        by_distance = isinstance(model.transitions, StayOrRedraw)
        return cls(column_alphabets(model.emissions), letter_alphabet(model.emissions), by_distance)

    @property
    def n_columns(self) -> int | None:
        return None if self.alphabets is None else len(self.alphabets)


def read_observations(
    path: PathLike,
    kind: ObservationKind,
    columns: Sequence[str] = (),
    places: Mapping[str, str | int] | None = None,
    *,
    as_track: bool = False,
    first_column: int = 0,
) -> Iterator[Series | Track]:
    """A series for each sequence, or one track, whose bins are still to be settled.

    `columns` names a table's columns of values, and `places` those that place them. A table is a
    track if it is bedGraph, or with `as_track`. Earlier tracks have `first_column` columns in all.
    """
    with open_source(path) as source:
        if source.kind not in SEQUENCE_KINDS:
            from strandwise.formats.schemas.series import read_sites

            yield from read_sites(source, kind.alphabets, columns, places, as_track, first_column)
            return
        alphabet = kind.letters
        if alphabet is None:
            raise source.error(
                "it holds letters, and the model has no alphabet of them; give a table"
            )
        records = read_sequences(source, alphabet.letters)
        yield from map(lambda record: Series(record.name, alphabet.encode(record.letters)), records)  # noqa: C417
