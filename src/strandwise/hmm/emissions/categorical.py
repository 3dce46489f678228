"""Symbols from a finite alphabet, each depending on up to eight before it."""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Floats, Integers, log_of
from strandwise.data.alphabet import MISSING, Alphabet
from strandwise.errors import InputError
from strandwise.hmm import checks
from strandwise.hmm.estimation import Rules, estimate_probabilities, is_zero
from strandwise.hmm.observations import as_array

from .base import DistinctCounts, Factor, Stretch, TabulatedEmission
from .compiled import emission_kernels, holds_throughout

MAX_ORDER = 8
MAX_PROBABILITIES = 2**26
_SYMBOLS_AT_ONCE = 2**19
_SPECIAL_CODES = 2  # a symbol with an incomplete context, and a missing one


def context_count(n_states: int, n_symbols: int, order: Any) -> int:
    """How many contexts each state has, if the table is within the limits."""
    if not isinstance(order, int | np.integer) or not 0 <= order <= MAX_ORDER:
        raise InputError(f"the order must be a whole number from 0 to {MAX_ORDER}, not {order!r}")
    n_contexts: int = n_symbols ** int(order)
    if n_states * n_contexts * n_symbols > MAX_PROBABILITIES:
        raise InputError(
            f"{n_states} states of order {order} over {n_symbols} symbols need more than "
            f"{MAX_PROBABILITIES:,} probabilities; lower the order"
        )
    return n_contexts


class Categorical(TabulatedEmission):
    """Symbols, each of which may depend on a few before it (Durbin et al. 1998).

    A sequence is (positions,) integers from 0, with -1 or NaN for missing; or text, given an
    `alphabet`. Integers are always indices, even if the alphabet is of digits.

    Args:
        probabilities: (states, symbols), or (states, contexts, symbols) for a higher order.
        order: How many symbols before make the context, up to 8. Contexts are numbered with the
            earliest symbol as the leading digit: AA, AC, AG, AT, CA and so on. Where one is
            incomplete (at the start, and after a missing symbol) all symbols are equally probable.
        alphabet: The symbols: a string of letters, or a list of words.

    Example:
        ```python
        coins = sw.Categorical([[0.5, 0.5], [0.9, 0.1]], alphabet="HT")
        sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], coins).posterior("HTTHHHHH")
        ```
    """

    parameter_names = ("probabilities",)

    def __init__(
        self,
        probabilities: Any,
        *,
        order: int = 0,
        alphabet: Iterable[str] | Alphabet | None = None,
    ) -> None:
        what = "emission probabilities"
        table = checks.numbers(probabilities, what, *[None] * (2 if order == 0 else 3))
        self.n_states, self.n_symbols = table.shape[0], table.shape[-1]
        n_contexts = context_count(self.n_states, self.n_symbols, order)
        if order > 0 and table.shape[1] != n_contexts:
            raise InputError(f"order {order} needs {n_contexts} contexts, not {table.shape[1]}")
        self.order = int(order)
        self.probabilities = checks.distributions(table, what)
        if alphabet is not None and not isinstance(alphabet, Alphabet):
            alphabet = Alphabet(alphabet)
        if alphabet is not None and len(alphabet) != self.n_symbols:
            raise InputError(
                f"the alphabet has {len(alphabet)} symbols, "
                f"but each row of {what} has {self.n_symbols}"
            )
        self.alphabet = alphabet
        self.coding = self.n_symbols, self.order, _SPECIAL_CODES
        self.n_codes = _SPECIAL_CODES + n_contexts * self.n_symbols
        self._symbol_type: Any = np.int8 if self.n_symbols <= 128 else np.int32
        self._special_rows = np.repeat([[1 / self.n_symbols], [1.0]], self.n_states, axis=1)

    def _shown(self) -> dict[str, Any]:
        return super()._shown() | {"order": self.order, "alphabet": self.alphabet}

    def observations(self, sequence: Any, threads: int | None = 1) -> Integers:
        if (
            type(sequence) is np.ndarray
            and (narrow := self._narrowed(sequence, threads)) is not None
        ):
            return narrow
        symbols: Any = sequence if isinstance(sequence, str | bytes) else as_array(sequence)
        if isinstance(symbols, str | bytes) or symbols.dtype.kind in "OUS":
            if self.alphabet is None:
                raise InputError("the model has no alphabet, so give symbols as integers")
            if isinstance(symbols, np.ndarray):
                if symbols.shape[1:] not in ((), (1,)):
                    raise InputError(f"expected one symbol for each position, not {symbols.shape}")
                symbols = symbols.astype(str).ravel().tolist()
            return self.alphabet.encode(symbols).astype(self._symbol_type, copy=False)
        if symbols.ndim == 2 and symbols.shape[1] == 1:
            symbols = symbols[:, 0]
        if type(symbols) is np.ndarray and (narrow := self._narrowed(symbols, threads)) is not None:
            return narrow
        values = checks.observed_numbers(symbols, 1)
        values = np.where(np.isnan(values), MISSING, values)
        valid = (values >= MISSING) & (values < self.n_symbols) & (values == np.floor(values))
        expected = f"a symbol from 0 to {self.n_symbols - 1}, or -1 for missing"
        checks.require_observed(valid, values, expected)
        return values.astype(self._symbol_type)

    def _narrowed(self, symbols: Integers, threads: int | None) -> Integers | None:
        """None unless they are a row of integers, all in range."""
        if symbols.ndim != 1 or symbols.dtype.kind not in "iu":
            return None
        if symbols.dtype == self._symbol_type and len(symbols):
            valid = (
                symbols[symbols.argmin()] >= MISSING
                and symbols.item(symbols.argmax()) < self.n_symbols
            )
            return np.ascontiguousarray(symbols) if valid else None
        narrow, copy = np.empty(len(symbols), self._symbol_type), emission_kernels().narrow_symbols
        source = np.ascontiguousarray(symbols, None if symbols.dtype.isnative else np.int64)
        fits = holds_throughout(
            lambda at: copy(source[at], self.n_symbols, narrow[at]), len(source), threads
        )
        return narrow if fits else None

    def present(self, values: NDArray[Any]) -> Booleans:
        return values >= 0

    def _rows(self) -> Floats:
        return np.concatenate((self._special_rows, self.probabilities.reshape(self.n_states, -1).T))

    @property
    def log_table(self) -> Floats:
        if "logs" not in self.prepared:
            self.prepared["logs"] = checks.read_only(log_of(self._rows()))
        return self.prepared["logs"]  # type: ignore[no-any-return]

    def table(self, logarithmic: bool) -> tuple[Floats, float, None]:
        rows = self._rows()
        least = rows.item(rows.argmin()) or rows.min(where=rows > 0, initial=1.0)
        return self.log_table if logarithmic else rows, math.log(least), None

    def factors(self, distinct: DistinctCounts, column: int) -> list[Factor] | None:
        if self.order > 0:
            return None
        symbols, logs = np.arange(float(self.n_symbols)), self.log_table[_SPECIAL_CODES:]
        return [
            Factor.table(symbols, logs, lambda sums: np.append(0 * self._special_rows, sums, 0))
        ]

    def codes(self, stretch: Stretch) -> Integers:
        values, offsets, start, stop = stretch
        order, codes = self.order, np.empty(stop - start, np.uint32)
        symbols = np.require(values[max(start - order, 0) : stop], self._symbol_type, ["C", "W"])
        emission_kernels().context_codes(symbols, self.n_symbols, order, codes)
        if order > 0:  # no context reaches into the sequence before
            firsts = offsets[slice(*np.searchsorted(offsets, [start - order + 1, stop]))] - start
            early = (firsts[:, None] + np.arange(order)).ravel()
            early = early[(early >= 0) & (early < len(codes))]
            codes[early] = codes[early] == 1
        return codes

    def updated(self, statistics: Floats, rules: Rules) -> Self:
        old = self.probabilities
        counts = rules.pool(statistics[_SPECIAL_CODES:].T).reshape(old.shape)
        new = estimate_probabilities(counts, rules.pseudocounts.emissions, previous=old)
        if not is_zero(rules.pseudocounts.emissions):
            unvisited = ~counts.reshape(self.n_states, -1).any(axis=1)
            new[unvisited] = old[unvisited]
        new = np.ascontiguousarray(rules.choose("probabilities", new, old))
        if self.built_in:
            return self._trained(probabilities=new)
        return type(self)(new, order=self.order, alphabet=self.alphabet)

    def n_parameters(self, rules: Rules) -> int:
        if np.count_nonzero(self.probabilities) == self.probabilities.size:
            return rules.count("probabilities", (self.n_symbols - 1) * self.n_symbols**self.order)
        free = (self.probabilities > 0).sum(axis=-1) - 1
        return rules.count("probabilities", free.reshape(self.n_states, -1).sum(axis=1))

    def sample(self, path: Integers, rng: np.random.Generator, coverage: Any) -> Integers:
        from strandwise.hmm.kernels.walk import draw_symbols

        symbols = np.empty(len(path), np.int64)
        table = self.probabilities.reshape(self.n_states, -1, self.n_symbols)
        for first in range(0, len(path), _SYMBOLS_AT_ONCE):
            uniforms = rng.random(min(_SYMBOLS_AT_ONCE, len(path) - first))
            draw_symbols(table, self.order, path, first, uniforms, symbols)
        return symbols
