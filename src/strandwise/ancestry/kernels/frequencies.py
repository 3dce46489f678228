"""Allele frequencies given the copies' origins, with the F model of Falush et al. (2003).

The prior's parameters are updated with the frequencies integrated out, and the frequencies drawn
afterwards. That mixes far better for rare alleles and small F.
"""

import math

from strandwise.hmm.kernels.jit import call, called, inlined
from strandwise.hmm.kernels.simd import pointer
from strandwise.hmm.kernels.special.cohort import MIN_EMISSION

from .state import Frequencies, PackedCalls
from .variates import (
    BitGenerator,
    accepts,
    accepts_and_tunes,
    draw_dirichlet,
    gamma_prior_ratio,
    log_rising,
    scaled,
    standard_uniform,
)

MIN_DRIFT = 1e-6
_MIN_ANCESTRAL = 1e-100
_MIN_SMOOTHING, _MAX_SMOOTHING = 1e-3, 10.0


@inlined
def _weight(drift: float) -> float:
    return (1.0 - drift) / drift


@inlined
def _shift_ancestral(
    random: BitGenerator, calls: PackedCalls, state: Frequencies, marker: int, one: int, two: int
) -> None:
    """Redistribute the ancestral frequency of two alleles."""
    old_one, old_two, effective = state.ancestral[one], state.ancestral[two], 0.0
    for cluster in range(len(state.drift)):
        weight, copies = _weight(state.drift[cluster]), state.totals[marker, cluster]
        effective += weight * copies / (weight + copies)
    rarity = 1.0 / calls.pooled[one] + 1.0 / calls.pooled[two]
    odds = scaled(random, old_one / old_two, 2.4 / math.sqrt(0.5 + effective / rarity))
    new_two = (old_one + old_two) / (1.0 + odds)
    new_one = new_two * odds
    if min(new_one, new_two) < _MIN_ANCESTRAL:
        return
    ratio = state.smoothing[0] * math.log(new_one / old_one * (new_two / old_two))
    for cluster in range(len(state.drift)):
        weight = _weight(state.drift[cluster])
        ones, twos = float(state.counts[one, cluster]), float(state.counts[two, cluster])
        ratio += log_rising(weight * new_one, ones) - log_rising(weight * old_one, ones)
        ratio += log_rising(weight * new_two, twos) - log_rising(weight * old_two, twos)
    if accepts(random, ratio):
        state.ancestral[one], state.ancestral[two] = new_one, new_two


@called
def _evidence(calls: PackedCalls, state: Frequencies, cluster: int, value: float) -> float:
    """The log probability of a cluster's counts, given its drift or else its smoothing."""
    total, weight = 0.0, _weight(value) if state.correlated else value
    for marker in range(len(calls.offsets) - 1):
        whole = 0.0
        for allele in range(calls.offsets[marker], calls.offsets[marker + 1]):
            part = weight * state.ancestral[allele] if state.correlated else weight
            total += log_rising(part, float(state.counts[allele, cluster]))
            whole += part
        total -= log_rising(whole, float(state.totals[marker, cluster]))
    return total


@inlined
def _ancestral_evidence(calls: PackedCalls, state: Frequencies, smoothing: float) -> float:
    total = -len(state.ancestral) * math.lgamma(smoothing)
    for marker in range(len(calls.offsets) - 1):
        total += math.lgamma(smoothing * (calls.offsets[marker + 1] - calls.offsets[marker]))
    for allele in range(len(state.ancestral)):
        total += smoothing * math.log(state.ancestral[allele])
    return total


@inlined
def _update_drift(
    random: BitGenerator, calls: PackedCalls, state: Frequencies, turn: int, tuning: float
) -> None:
    """The clusters take turns, since each costs a pass over the alleles."""
    clusters = len(state.drift)
    first = 0 if state.one_drift else turn % clusters
    last = clusters if state.one_drift else first + 1
    old = state.drift[first]
    new, ratio = scaled(random, old, state.steps[0, first]), -math.inf
    if MIN_DRIFT < new < 1.0:
        ratio = gamma_prior_ratio(new, old, state.drift_shape, state.drift_rate)
        for cluster in range(first, last):
            ratio += _evidence(calls, state, cluster, new) - _evidence(calls, state, cluster, old)
    if accepts_and_tunes(random, ratio, pointer(state.steps, first), tuning):
        for cluster in range(first, last):
            state.drift[cluster] = new


def update_smoothing(
    random: BitGenerator, calls: PackedCalls, state: Frequencies, turn: int, tuning: float
) -> int:
    clusters = len(state.drift)
    first = 0 if state.one_smoothing else turn % clusters
    last = clusters if state.one_smoothing else first + 1
    old = state.smoothing[first]
    new, ratio = scaled(random, old, state.steps[1, first]), -math.inf
    if _MIN_SMOOTHING < new < _MAX_SMOOTHING:
        ratio = math.log(new / old)
        if state.correlated:
            ratio += _ancestral_evidence(calls, state, new) - _ancestral_evidence(calls, state, old)
        for cluster in range(first, first if state.correlated else last):
            ratio += _evidence(calls, state, cluster, new) - _evidence(calls, state, cluster, old)
    if accepts_and_tunes(random, ratio, pointer(state.steps, clusters + first), tuning):
        for cluster in range(first, last):
            state.smoothing[cluster] = new
    return 0


@called
def update_frequencies(
    random: BitGenerator, calls: PackedCalls, state: Frequencies, turn: int, tuning: float
) -> None:
    clusters, offsets = len(state.drift), calls.offsets
    for marker in range(len(offsets) - 1):
        first, size = offsets[marker], offsets[marker + 1] - offsets[marker]
        for cluster in range(clusters):
            state.totals[marker, cluster] = 0
            for allele in range(first, first + size):
                state.totals[marker, cluster] += state.counts[allele, cluster]
        # A quarter of the alleles move at each sweep: ancestry hardly depends on them.
        for index in range(size if state.correlated else 0):
            if (first + index + turn) % 4 == 0:
                other = (index + 1 + int(standard_uniform(random) * (size - 1))) % size
                _shift_ancestral(random, calls, state, marker, first + index, first + other)
    if state.correlated:
        _update_drift(random, calls, state, turn, tuning)
    if state.update_smoothing:
        call(state.update_smoothing, random, calls, state, turn, tuning)
    for marker in range(len(offsets) - 1):
        first, size = offsets[marker], offsets[marker + 1] - offsets[marker]
        for cluster in range(clusters):
            for allele in range(first, first + size):
                prior = state.smoothing[cluster]
                if state.correlated:
                    prior = _weight(state.drift[cluster]) * state.ancestral[allele]
                state.values[allele, cluster] = prior + state.counts[allele, cluster]
            draw_dirichlet(
                random, pointer(state.values, first * clusters + cluster), size, clusters
            )
            for allele in range(first, first + size):
                value = max(state.values[allele, cluster], MIN_EMISSION)
                state.values[allele, cluster] = state.singles[allele, cluster] = value
