"""Symbols and their integer codes."""

import functools
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from strandwise.arrays import Integers
from strandwise.errors import InputError, ObservationError

from .sequences import listed

MISSING = -1
MAX_SYMBOLS = 100_000  # of an alphabet that is found from data
_INVALID = -2
_CACHED_LETTERS = 2**18
MISSING_WORDS = ("", ".", "?", "NA", "N/A", "#N/A", "#NA", "<NA>", "NAN", "NULL", "NONE")
MISSING_CODES = (-9, -99, -999, -9999)
AMBIGUOUS_BASES = "NRYSWKMBDHVX"
_UNKNOWN_LETTERS = {
    frozenset("ACGT"): AMBIGUOUS_BASES,
    frozenset("ACGU"): AMBIGUOUS_BASES,
    frozenset("ACDEFGHIKLMNPQRSTVWY"): "XBZJUO*",
}


class Alphabet:
    """Letters or words, coded by their order. Case matters only if two differ by it alone.

    The bases and the amino acids read their IUPAC ambiguity codes as missing, and the bases read
    T and U alike. `missing` names further symbols to read as missing.
    """

    def __init__(self, symbols: Iterable[str], missing: Iterable[str] = ()) -> None:
        self.symbols = tuple(str(symbol) for symbol in symbols)
        self.missing = tuple(str(symbol) for symbol in missing)
        named = self.symbols + self.missing
        if len(set(named)) < len(named) or not all(s and s == s.strip() for s in named):
            raise InputError(f"the alphabet ({self}) has a repeated, empty or padded symbol")
        self._folds_case = len({symbol.upper() for symbol in named}) == len(named)
        keys = [self._key(symbol) for symbol in self.symbols]
        unknown = [*MISSING_WORDS, *_UNKNOWN_LETTERS.get(frozenset(keys), ""), *self.missing]
        self._codes = {self._key(symbol): MISSING for symbol in unknown}
        self._codes |= {key: code for code, key in enumerate(keys)}
        if set(keys) in ({*"ACGT"}, {*"ACGU"}):
            either = keys.index("T" if "T" in keys else "U")
            self._codes = {"T": either, "U": either} | self._codes
        self.has_letters = all(len(symbol) == 1 and symbol.isascii() for symbol in self.symbols)

    def _key(self, symbol: str) -> str:
        return symbol.upper() if self._folds_case else symbol

    def __len__(self) -> int:
        return len(self.symbols)

    def __str__(self) -> str:
        return listed(self.symbols, 25)

    def __repr__(self) -> str:
        return f"<Alphabet: {self}>"

    def code(self, symbol: Any) -> int:
        """A symbol's code: -1 if missing, lower if unknown."""
        word = str(symbol).strip()
        otherwise = MISSING if word.upper() in MISSING_WORDS else _INVALID
        return self._codes.get(self._key(word), otherwise)

    @functools.cached_property
    def letters(self) -> bytes:
        """Every single character that `encode` takes."""
        return bytes(byte for byte in range(33, 127) if self.code(chr(byte)) >= MISSING)

    def contexts(self, order: int) -> list[str]:
        """Every run of `order` symbols, the first changing slowest."""
        between = "" if self.has_letters else " "
        return [between.join(run) for run in itertools.product(self.symbols, repeat=order)]

    def encode(self, text: str | bytes | Iterable[Any]) -> Integers:
        """Codes for a string of letters, a string of words with spaces, or a list of symbols."""
        if isinstance(text, str | bytes) and self.has_letters:
            return self._encode_letters(text)
        if isinstance(text, bytes):
            text = text.decode()
        words = text.split() if isinstance(text, str) else list(text)
        known = {word: self.code(word) for word in set(words)}
        codes = np.fromiter((known[word] for word in words), np.int32, len(words))
        if len(codes) and codes.min() == _INVALID:
            position = int(codes.argmin())
            raise self._unknown(str(words[position]), position)
        return codes

    @functools.cached_property
    def _letter_codes(self) -> bytes:
        codes = (self.code(chr(byte)) if byte in self.letters else _INVALID for byte in range(256))
        return bytes(code % 256 for code in codes)

    def _encode_letters(self, text: str | bytes) -> Integers:
        letters, table = text.encode() if isinstance(text, str) else text, self._letter_codes
        codes = np.empty(len(letters), np.int8)
        for start in range(0, len(letters), _CACHED_LETTERS):
            piece = bytearray(letters[start : start + _CACHED_LETTERS])
            codes[start : start + len(piece)] = np.frombuffer(piece.translate(table), np.int8)
        if len(codes) and codes.min() == _INVALID:
            position = int(codes.argmin())  # all before it is ASCII, so it indexes `text` too
            symbol = text[position] if isinstance(text, str) else chr(text[position])
            raise self._unknown(symbol, position)
        return codes

    def _unknown(self, symbol: str, position: int) -> ObservationError:
        return ObservationError(position, f"{symbol!r} is not in the model's alphabet ({self})")

    def decode(self, codes: Integers) -> str:
        """The text that `encode` turns into `codes`."""
        if self.has_letters:
            letters = np.frombuffer("".join([*self.symbols, "?"]).encode(), np.uint8)
            return letters[codes].tobytes().decode()
        return " ".join(np.array([*self.symbols, "?"], object)[codes])


class OpenAlphabet(Alphabet):
    """For unknown symbols: every printable character, and then each word as it is met."""

    def __init__(self) -> None:
        super().__init__(map(chr, range(33, 127)))
        self.words = {symbol: code for code, symbol in enumerate(self.symbols)}

    def code(self, symbol: Any) -> int:
        if super().code(symbol) == MISSING:
            return MISSING
        if len(self.words) > MAX_SYMBOLS:
            raise InputError(f"there are over {MAX_SYMBOLS:,} symbols; choose other `emissions`")
        return self.words.setdefault(str(symbol).strip(), len(self.words))


def alphabet_of(counts: Mapping[str, int]) -> Alphabet:
    """That of data with so many of each symbol. Bases and amino acids are known in either case."""
    seen = {word.strip() for word in counts if word.strip().upper() not in MISSING_WORDS}
    letters = {word.upper() for word in seen}
    for usual, unknown in _UNKNOWN_LETTERS.items():
        # Any letter but N that is common is a symbol, as those of a protein are.
        odd = sum(n for word, n in counts.items() if word.upper() in {*unknown} - {"N", "X"})
        if usual <= letters <= {*usual, *unknown} and 20 * odd < sum(counts.values()):
            return Alphabet(sorted(usual))
    return Alphabet(sorted(seen, key=lambda word: (len(word) * word.isdigit(), word)))


DNA = Alphabet("ACGT")
