"""The phylogenetic hidden Markov model of Siepel et al. (2005), with coding states if wanted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm

from strandwise.arrays import Floats
from strandwise.data.alignments import UNKNOWN
from strandwise.data.trees import TreeModel
from strandwise.errors import InputError
from strandwise.evolution.likelihood import Pruning
from strandwise.hmm import HMM, Distinct, LogLikelihoods

from .store import Piece

LABELS = ("neutral", "conserved", "coding")
CODING_RATES = (0.25, 0.15, 0.9)  # of a codon's three positions, relative to neutral sites
_CODING_SHARE, _CODING_LENGTH = 0.25, 150.0  # of the conserved bases, and of an exon
_SLIP = 0.002  # the chance of staying at a codon position, or skipping one, as a frameshift needs


@dataclass(frozen=True)
class Settings:
    """phastCons's three, and the rates of a codon's positions if coding is wanted."""

    target_coverage: float = 0.3
    expected_length: float = 45.0
    rho: float = 0.3
    coding_rates: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if not (
            0 < self.target_coverage < 1
            and 1e-6 <= self.rho < 1
            and 1 < self.expected_length <= 1e9
        ):
            raise InputError(
                "the target coverage and rho must be between 0 and 1, and the expected "
                "length above 1"
            )
        if self.target_coverage / (1 - self.target_coverage) >= min(
            self.expected_length, _CODING_LENGTH if self.coding_rates else 1e9
        ):
            raise InputError(
                "elements of that expected length cannot cover so much; lower the target coverage"
            )
        rates = self.coding_rates
        if rates is not None and (
            len(rates) != 3 or not all(1e-6 <= rate <= 100 for rate in rates)
        ):
            raise InputError("the coding rates must be three numbers above 0")

    @property
    def rates(self) -> list[float]:
        """Of each state. The reverse strand's codons meet their positions in the other order."""
        coding = self.coding_rates or ()
        return [1.0, self.rho, *coding, *coding[::-1]]

    def chain(self) -> HMM:
        """It starts in its stationary distribution."""
        size, coverage = len(self.rates), self.target_coverage
        coding = _CODING_SHARE * bool(self.coding_rates)
        shares = np.array(
            [1 - coverage, coverage * (1 - coding), *[coverage * coding / 6] * (size - 2)]
        )
        leaving = np.array([0, 1 / self.expected_length, *[1 / _CODING_LENGTH] * (size - 2)])
        moves = np.zeros((size, size))
        moves[:, 0], moves[0] = leaving, shares * leaving / shares[0]
        moves[0, 0], moves[1, 1] = 1 - moves[0].sum(), 1 - leaving[1]
        cycle = _SLIP + (1 - 3 * _SLIP) * np.roll(np.eye(3), 1, axis=1)
        for first in range(2, size, 3):
            moves[first : first + 3, first : first + 3] = cycle * (1 - 1 / _CODING_LENGTH)
        labels = [LABELS[min(state, 2)] for state in range(size)]
        return HMM(shares, moves, LogLikelihoods(size), labels=labels)


class Columns:
    """A piece's distinct columns, whose likelihoods at the last few rates are remembered."""

    def __init__(self, piece: Piece, neutral: TreeModel, threads: int | None) -> None:
        self.piece, self._neutral, self._threads = piece, neutral, threads
        self._known: dict[float, Floats] = {}
        self.counts = piece.counts

    def log_likelihoods(self, rate: float) -> Floats:
        logs = self._known.pop(rate, None)
        if logs is None:
            tree, _, frequencies, rates = self._neutral
            # The rates are taken as given, as PHAST takes them. A .mod file's rounding then adds up
            # to the same few tenths in a log-likelihood.
            matrices = np.maximum(expm(rates * rate * tree.lengths[:, None, None]), 0.0)
            logs = Pruning(tree, frequencies, matrices).log_likelihoods(
                self.piece.codes, self._threads
            )
        self._known = dict([*self._known.items(), (rate, logs)][-7:])
        return logs


class Reading(NamedTuple):
    model: HMM  # which takes the piece's runs
    table: Floats  # (distinct columns, states), less each column's greatest
    constant: float  # what the runs' log-likelihoods lack of the piece's


def reading(columns: Columns, settings: Settings) -> Reading:
    piece, chain = columns.piece, settings.chain()
    table = np.column_stack([columns.log_likelihoods(rate) for rate in settings.rates])
    table[~piece.informative, 1:] = -np.inf
    greatest = table.max(axis=1)
    table -= greatest[:, None]
    # Across an unaligned stretch the chain stays neutral, and does not start afresh.
    staying = np.log(np.asarray(chain.transitions)[0, 0])
    joins = (piece.unaligned - piece.breaks) * staying - piece.breaks * np.log(chain.start[0])
    for blank in np.flatnonzero((piece.codes == UNKNOWN).all(axis=0))[:1]:
        joins += (piece.unaligned - 2 * piece.breaks) * columns.log_likelihoods(1.0)[blank]
    model = chain.replace(emissions=Distinct(chain.emissions, table))
    return Reading(model, table, float((greatest * columns.counts).sum() + joins))


def log_likelihood(piece: Piece, read: Reading, threads: int | None) -> float:
    """Of the piece's own columns, given those before them."""
    runs = np.split(piece.kinds[: piece.own.stop], piece.bounds[1:-1])
    context = read.model.log_likelihood(piece.kinds[: piece.own.start], threads=threads)
    return (
        read.constant + float(read.model.log_likelihood_each(runs, threads=threads).sum()) - context
    )
