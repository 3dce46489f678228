"""The terms in which probabilities are handed to the kernels."""

import enum

import numpy as np

from strandwise.arrays import Floats, log_of


class Arithmetic(enum.IntEnum):
    SCALED = enum.auto()  # sums of rescaled probabilities
    LOG_SUM = enum.auto()  # the same sums, in logarithms
    MAX_PLUS = enum.auto()  # Viterbi, in logarithms
    LEGAL = enum.auto()  # Viterbi, when every allowed transition is free

    @property
    def sums(self) -> bool:
        return self in (Arithmetic.SCALED, Arithmetic.LOG_SUM)

    def from_logs(self, logs: Floats) -> Floats:
        if self is Arithmetic.SCALED:
            return np.exp(logs)
        return np.where(logs > -np.inf, 0.0, -np.inf) if self is Arithmetic.LEGAL else logs

    def from_probabilities(self, probabilities: Floats) -> Floats:
        return probabilities if self is Arithmetic.SCALED else self.from_logs(log_of(probabilities))


def lowest_finite(logarithms: Floats) -> float:
    return float(np.min(logarithms, where=logarithms > -np.inf, initial=0.0))
