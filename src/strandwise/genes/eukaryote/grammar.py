"""The states of the generalized (semi-Markov) HMM.

An exon's classes say how it cuts a codon, so that no intron joins two halves of a stop codon.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from strandwise.arrays import Integers

from ..genetic_codes import STANDARD_STOPS
from ..kernels.exons import CODON, CUT

INTERNAL, INITIAL, TERMINAL, SINGLE = range(4)  # bit 0: has the start codon; bit 1: has the stop
INTERGENIC = 1
# By the bases of a cut codon that lie before an intron, and by those after it.
_TAILS = WHOLE, ONE, ONE_T, TWO, TWO_TA, TWO_TG = range(2, 8)
_HEADS = _, _, THEN_STOP, _, THEN_A, THEN_G = _TAILS
_BY_PHASE = np.array([WHOLE, ONE, TWO])
_CUT_STOPS = (TWO_TA, THEN_A), (TWO_TA, THEN_G), (TWO_TG, THEN_A)
_BASES = "ACGT"
_A, _G, _T = map(_BASES.index, "AGT")

CUT_CLASS = 2 + 2 * len(_TAILS)  # where a sequence's edge cuts an exon


def joins(stops: Sequence[str]) -> list[tuple[int, int]]:
    """The classes on the left and on the right of each kind of intron, on both strands."""
    barred = {(ONE_T, THEN_STOP)}
    for stop, pair in zip(STANDARD_STOPS, _CUT_STOPS, strict=True):
        barred |= {pair} if stop in stops else set()
    pairs = [(WHOLE, WHOLE), *itertools.product((ONE, ONE_T), (ONE, THEN_STOP))]
    pairs += itertools.product((TWO, TWO_TA, TWO_TG), (TWO, THEN_A, THEN_G))
    forward = [pair for pair in pairs if pair not in barred]
    return forward + [(head + len(_TAILS), tail + len(_TAILS)) for tail, head in forward]


def intron_signs(classes: Integers) -> Integers:
    """The strand of the intron that each class borders, or 0 if it borders none."""
    return np.repeat([0, 1, -1, 0], [2, len(_TAILS), len(_TAILS), 1])[classes]


def tail_classes(bases: Integers, ends: Integers, phases: Integers) -> Integers:
    last, before = bases[ends - 1], bases[ends - 2]
    classes = _BY_PHASE[phases]
    classes[(phases == 1) & (last == _T)] = ONE_T
    classes[(phases == 2) & (before == _T) & (last == _A)] = TWO_TA
    classes[(phases == 2) & (before == _T) & (last == _G)] = TWO_TG
    return classes


def head_classes(
    bases: Integers, starts: Integers, phases: Integers, stops: Sequence[str]
) -> Integers:
    first, second = bases[starts], bases[starts + 1]
    endings = [8 * _BASES.index(stop[1]) + _BASES.index(stop[2]) for stop in stops]
    stopping = np.isin(first * 8 + second, endings)
    classes = _BY_PHASE[phases]
    classes[(phases == 1) & stopping] = THEN_STOP
    classes[(phases == 2) & (first == _A)] = THEN_A
    classes[(phases == 2) & (first == _G)] = THEN_G
    return classes


def lattice_classes(classes: Integers, sorts: Integers, sign: int) -> Integers:
    """From those of heads or of tails. The reverse strand has separate classes."""
    spliced = classes + (0 if sign > 0 else len(_TAILS))
    return np.select([sorts == CODON, sorts == CUT], [INTERGENIC, CUT_CLASS], spliced).astype(
        np.int8
    )
