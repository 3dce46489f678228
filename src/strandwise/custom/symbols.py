"""Reading symbols before their alphabet is known."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strandwise.data.alphabet import MISSING, Alphabet, OpenAlphabet, alphabet_of
from strandwise.data.series import Series
from strandwise.formats.models.observations import ObservationKind
from strandwise.hmm.learn.inputs import as_symbols
from strandwise.hmm.observations import as_sequence

from .reader import SeriesReader


class SymbolReader(SeriesReader):
    def __init__(self, data: Any, *options: Any) -> None:
        self._open = OpenAlphabet()
        super().__init__(data, ObservationKind([self._open], self._open), *options)
        self._numerals = False  # with no model, numbers can only be symbols

    def _as_values(self, values: Any) -> NDArray[Any]:
        if not isinstance(symbols := as_symbols(as_sequence(values, "data")), str):
            is_number = symbols.dtype.kind != "U"
            symbols = [f"{cell:.15g}" if is_number else cell for cell in symbols.ravel().tolist()]
            symbols = ["" if is_number and cell == "-1" else cell for cell in symbols]
        return self._open.encode(symbols)

    def with_alphabet(self) -> tuple[list[Series], Alphabet]:
        """All the sequences, coded in the alphabet that they show."""
        group = self.all_series()
        words = list(self._open.words)
        codes = [_whole(series.values) for series in group]
        counts = sum(np.bincount(part + 1, minlength=len(words) + 1)[1:] for part in codes)
        alphabet = alphabet_of(
            {w: int(n) for w, n in zip(words, np.array(counts), strict=True) if n}
        )
        table = np.array(
            [*map(alphabet.code, words), MISSING], np.int8 if len(words) < 128 else np.int32
        )
        pairs = zip(group, codes, strict=True)
        return [replace(series, values=table[part]) for series, part in pairs], alphabet


def _whole(codes: NDArray[Any]) -> NDArray[Any]:
    return codes.ravel().astype(np.int32) if codes.dtype.kind == "f" else codes
