"""Splice sites, starts and stops: the log-odds that one with the right consensus is real."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers
from strandwise.parallel import one_blas_thread

from ...genetic_codes import STANDARD, codons_with, stop_codons
from ...kernels.scanning import NO_WORD
from ...markov import widened
from ...stored import rounded
from ...strands import Strand

_RIDGES = {1: 1.0, 2: 30.0, 3: 120.0, 4: 400.0}  # by word length; 4 is the zones'
_ZONE_PAIR_RIDGE = 100.0


class Signal(NamedTuple):
    """Its place is the exon's boundary, and offsets count from there."""

    consensus: list[str]  # the codon that starts at `offset`
    offset: int
    core: range  # where each position has separate weights
    zones: tuple[int, ...]  # the bounds of stretches whose words count wherever they are

    @property
    def window(self) -> range:
        return range(self.zones[0], self.zones[-1])

    def places(self, strand: Strand) -> Integers:
        return strand.places_of(self.consensus, self.offset)


def signals_of(code: int = STANDARD) -> dict[str, Signal]:
    return {
        "acceptor": Signal(codons_with("AG"), -2, range(-24, 4), (-90, -42, -16, -3, 3, 40)),
        "donor": Signal(codons_with("GT", "GC"), 0, range(-4, 9), (-36, -3, 8, 30, 80)),
        "start": Signal(["ATG"], 0, range(-9, 9), (-100, -9, 6, 60)),
        "stop": Signal(stop_codons(code), -3, range(-6, 4), (-40, -3, 3, 100)),
    }


@dataclass(frozen=True, eq=False)
class SignalModel:
    signal: Signal
    core: Floats  # (positions, 64), for the three bases that end at each
    zones: Floats  # (zones, 256)

    def core_scores(self, strand: Strand, places: Integers) -> Floats:
        return strand.window_sums(places + self.signal.core.start, self.core)

    def zone_scores(self, strand: Strand, places: Integers) -> Floats:
        table = np.repeat(self.zones, np.diff(self.signal.zones), axis=0)
        return strand.window_sums(places + self.signal.window.start, table)


class SignalExamples:
    """Sites as rows of a sparse matrix, with a column for each entry of a model's tables."""

    def __init__(self, signal: Signal, words: Integers, real: Booleans, weights: Floats) -> None:
        """A decoy's weight is how many it stands for."""
        from scipy import sparse

        self.signal, self.real, self._weights = signal, real, weights
        core, n_zones = signal.core, len(signal.zones) - 1
        self._split = 64 * len(core)
        zones = np.repeat(np.arange(n_zones), np.diff(signal.zones))
        inner = words[:, core.start - signal.window.start :][:, : len(core)]
        columns = np.hstack(
            [(inner & 63) + 64 * np.arange(len(core)), (words & 255) + 256 * zones + self._split]
        )
        known = np.hstack([inner, words]) != NO_WORD
        indices = columns[known].astype(np.int32)
        bounds = np.append(0, np.cumsum(known.sum(axis=1))).astype(np.int32)
        shape = len(words), self._split + 256 * n_zones
        self._design = sparse.csr_array((np.ones(len(indices), np.float32), indices, bounds), shape)

        # A table's entry is the sum of weights for its last base, last two, and so on, each with
        # a separate prior, so that long words matter only where the data insist.
        def tying(size: int, ridges: dict[int, float]) -> Floats:
            return np.hstack(
                [widened(np.eye(4**k), size).T / ridge**0.5 for k, ridge in ridges.items()]
            )

        in_core = tying(64, {k: _RIDGES[k] for k in (1, 2, 3)})
        in_zone = tying(256, {2: _ZONE_PAIR_RIDGE, 3: _RIDGES[4], 4: _RIDGES[4]})
        blocks = [in_core] * len(core) + [in_zone] * n_zones
        self._tying = sparse.block_diag(list(map(sparse.csr_array, blocks)), format="csr")

    def fitted(self, chosen: Integers, prior: SignalModel | None) -> SignalModel:
        """By ridge logistic regression, which shrinks towards `prior`."""
        from scipy.optimize import minimize
        from scipy.special import expit

        design, real = self._design[chosen], self.real[chosen]
        counts = self._weights[chosen]
        centre = counts @ design / max(counts.sum(), 1)
        prior_odds = np.log((real.sum() + 1) / (counts[~real].sum() + 1))
        usual = np.append(prior.core, prior.zones) if prior else np.zeros(len(centre))

        def tables(weights: Floats) -> tuple[Floats, float]:
            entries = usual + self._tying @ weights[1:]
            return entries, weights[0] - centre @ entries

        def loss(weights: Floats) -> tuple[float, Floats]:
            entries, constant = tables(weights)
            odds = (design @ entries.astype(np.float32)).astype(np.float64) + constant + prior_odds
            errors = (expit(odds) - real) * counts
            gradient = design.T @ errors.astype(np.float32) - centre * errors.sum()
            value = (
                np.logaddexp(0, odds) @ counts - odds[real].sum() + weights[1:] @ weights[1:] / 2
            )
            return value, np.append(errors.sum(), self._tying.T @ gradient + weights[1:])

        start = np.zeros(self._tying.shape[1] + 1)
        start[0] = centre @ usual
        limits = {"maxiter": 60, "ftol": 1e-5}
        with one_blas_thread():  # SciPy's may only just have been loaded
            best = minimize(loss, start, jac=True, method="L-BFGS-B", options=limits)
        entries, constant = tables(best.x)
        core = entries[: self._split].reshape(-1, 64)
        zones = entries[self._split :].reshape(-1, 256)
        # The zones score nothing on average, so that the core alone can rule a site out.
        mean = centre[self._split :] @ entries[self._split :] / np.ptp(self.signal.zones)
        core[-self.signal.core.start] += constant + mean * np.ptp(self.signal.zones)
        return SignalModel(self.signal, rounded(core), rounded(zones - mean, 4))
