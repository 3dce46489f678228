"""Reading data for a model that does not exist yet."""

from typing import Any

from strandwise.data.alphabet import Alphabet
from strandwise.data.series import Series
from strandwise.formats.models.observations import ObservationKind
from strandwise.hmm import HMM, Categorical
from strandwise.hmm.learn.families import CategoricalFamily, Family
from strandwise.messages import note

from .reader import SeriesReader
from .symbols import SymbolReader


def read_unmodelled(
    data: Any, family: Family, options: tuple[Any, ...]
) -> tuple[SeriesReader, list[Series], Alphabet | None]:
    """`options` are those of `SeriesReader` after its kind."""
    if isinstance(family, CategoricalFamily):
        symbols = SymbolReader(data, *options)
        group, alphabet = symbols.with_alphabet()
        note(f"The alphabet is {alphabet}.")
        return symbols, group, alphabet
    kind = ObservationKind([None] * family.n_columns if family.n_columns else None)
    reader = SeriesReader(data, kind, *options)
    return reader, reader.all_series(), None


def with_alphabet(model: HMM, alphabet: Alphabet | None) -> HMM:
    if not isinstance(model.emissions, Categorical):
        return model
    return model.replace(emissions=Categorical(model.emissions.probabilities, alphabet=alphabet))
