"""Passes over all calls when each allele copy has an independent origin, 32 samples at a time.

Products are in single precision; whatever is summed over many markers is in double.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats, Singles, Words
from strandwise.hmm.kernels.compiler.structs import Int64s, TwoD
from strandwise.hmm.kernels.jit import called, inlined, kernel
from strandwise.hmm.kernels.simd import (
    COHORT,
    LANES,
    Pointer,
    Vector,
    bit_count,
    bits,
    doubles,
    filled,
    load,
    logarithm,
    pointer,
    singles,
    split_binary,
    store,
    sum_of,
    uniform,
    where,
)
from strandwise.hmm.kernels.special.cohort import MIN_REDRAW

from .state import PackedCalls

GRADIENT_BLOCK = 64  # alleles, whose sums stay in the first-level cache
_EXACT_BLOCK = 2**14  # alleles, over which single precision holds whole-number sums exactly


class Unlinked(NamedTuple):
    calls: PackedCalls
    random: Words
    table: TwoD[Singles]  # the chain's frequencies
    work: Singles  # (2 K, LANES)


@called
def to_lanes(ancestry: Pointer, clusters: int, tile: int, out: Pointer) -> None:
    for cluster in range(clusters):
        for lane in range(LANES):
            proportion = ancestry[(tile * LANES + lane) * clusters + cluster]
            out[cluster * LANES + lane] = proportion if proportion >= MIN_REDRAW else 0.0


@inlined
def _singles_of(value: float) -> Vector:
    return singles(filled(COHORT, value))


@inlined
def _log_of(product: Vector, power: Vector) -> Vector:
    """Of a product that `split_binary` kept."""
    return logarithm(doubles(product)) + doubles(power) * math.log(2.0)


@inlined
def _seen_by(calls: PackedCalls, tile: int, pair: int) -> Pointer:
    return pointer(calls.seen, (tile * calls.seen.shape[1] + pair) * calls.seen.shape[2] * 2)


@inlined
def _mixed(proportions: Pointer, frequencies: Pointer, clusters: int) -> Vector:
    """Each sample's probability that a copy is this allele."""
    probability = load(COHORT, proportions, 0) * frequencies[0]
    for cluster in range(1, clusters):
        probability += load(COHORT, proportions, cluster) * frequencies[cluster]
    return probability


@called
def score_unlinked(unlinked: Unlinked, ancestry: Floats, rate: float, out: Floats) -> int:
    calls, table, proportions = unlinked.calls, unlinked.table, unlinked.work
    alleles, clusters = table.shape
    for tile in range(calls.seen.shape[0]):
        to_lanes(ancestry, clusters, tile, proportions)
        logs = filled(COHORT, 0.0)
        for pair in range(calls.seen.shape[1]):
            seen = _seen_by(calls, tile, pair)
            for start in range(0, alleles, _EXACT_BLOCK):
                product, power = _singles_of(1.0), _singles_of(0.0)
                for allele in range(start, min(start + _EXACT_BLOCK, alleles)):
                    probability = _mixed(proportions, pointer(table, allele * clusters), clusters)
                    factor = where(seen[2 * allele], probability, 1.0)
                    factor = where(seen[2 * allele + 1], factor * probability, factor)
                    product, gained = split_binary(product * factor)
                    power += gained
                logs += _log_of(product, power)
        store(out, tile, logs)
    return 0


@inlined
def _tile_origins(
    unlinked: Unlinked, tile: int, pair: int, first: int, last: int, counts: Pointer, up_to: Pointer
) -> None:
    """`up_to` gains each sample's copies from each cluster or an earlier one."""
    calls, table, proportions = unlinked.calls, unlinked.table, unlinked.work
    clusters, offsets, random = table.shape[1], pointer(calls.offsets, 0), unlinked.random
    seen, counted = _seen_by(calls, tile, pair), calls.counted[tile]
    for marker in range(first, last):
        one, two = uniform(random), uniform(random)
        for allele in range(offsets[marker], offsets[marker + 1]):
            row, tally = pointer(table, allele * clusters), pointer(counts, allele * clusters)
            has_one, has_two = seen[2 * allele], seen[2 * allele + 1]
            probability = _mixed(proportions, row, clusters)
            target_one, target_two = one * probability, two * probability
            running, before = _singles_of(0.0), 0
            for cluster in range(clusters):
                from_one, from_two = has_one, has_two
                if cluster + 1 < clusters:
                    running += load(COHORT, proportions, cluster) * row[cluster]
                    from_one = has_one & bits(target_one < running)
                    from_two = has_two & bits(target_two < running)
                sofar = load(COHORT, up_to, cluster)
                sofar = where(from_one, sofar + 1.0, sofar)
                store(up_to, cluster, where(from_two, sofar + 1.0, sofar))
                copies = bit_count(from_one & counted) + bit_count(from_two & counted)
                tally[cluster] += copies - before
                before = copies


def draw_unlinked(
    unlinked: Unlinked, ancestry: Floats, rate: float, counts: Int64s, out: Floats
) -> int:
    calls, clusters = unlinked.calls, unlinked.table.shape[1]
    markers, up_to = len(calls.offsets) - 1, pointer(unlinked.work, clusters * LANES)
    for tile in range(calls.seen.shape[0]):
        to_lanes(ancestry, clusters, tile, unlinked.work)
        for pair in range(calls.seen.shape[1]):
            for first in range(0, markers, _EXACT_BLOCK):
                for cluster in range(clusters):
                    store(up_to, cluster, _singles_of(0.0))
                last = min(first + _EXACT_BLOCK, markers)
                _tile_origins(unlinked, tile, pair, first, last, counts, up_to)
                for lane in range(LANES):
                    before = 0.0
                    for cluster in range(clusters):
                        copies = up_to[cluster * LANES + lane]
                        out[(tile * LANES + lane) * clusters + cluster] += copies - before
                        before = copies
    return 0


@called
def score_two_parents(unlinked: Unlinked, mothers: Pointer, fathers: Pointer, out: Pointer) -> None:
    """Log-likelihoods when one copy of each marker comes from each of two ancestries."""
    calls, table, clusters = unlinked.calls, unlinked.table, unlinked.table.shape[1]
    mother, father = unlinked.work, pointer(unlinked.work, clusters * LANES)
    markers = len(calls.offsets) - 1
    for tile in range(calls.seen.shape[0]):
        to_lanes(mothers, clusters, tile, mother)
        to_lanes(fathers, clusters, tile, father)
        seen, logs = _seen_by(calls, tile, 0), filled(COHORT, 0.0)
        for first in range(0, markers, _EXACT_BLOCK):
            product, power = _singles_of(1.0), _singles_of(0.0)
            for marker in range(first, min(first + _EXACT_BLOCK, markers)):
                mother_one = mother_two = father_one = father_two = _singles_of(1.0)
                for allele in range(calls.offsets[marker], calls.offsets[marker + 1]):
                    row = pointer(table, allele * clusters)
                    hers, his = _mixed(mother, row, clusters), _mixed(father, row, clusters)
                    mother_one = where(seen[2 * allele], hers, mother_one)
                    father_one = where(seen[2 * allele], his, father_one)
                    mother_two = where(seen[2 * allele + 1], hers, mother_two)
                    father_two = where(seen[2 * allele + 1], his, father_two)
                either = (mother_one * father_two + father_one * mother_two) * 0.5
                product, gained = split_binary(product * either)
                power += gained
            logs += _log_of(product, power)
        store(out, tile, logs)


@kernel
def gradients(
    seen: Words,
    table: Singles,
    proportions: Singles,
    start: int,
    stop: int,
    room: Singles,
    logs: Floats,
    by_sample: Floats,
    by_allele: NDArray[np.float64],
) -> None:
    """The log-likelihood of the alleles from `start` to `stop`, and its derivatives.

    `proportions` and `by_sample` are (tiles, K, LANES). `logs` is (tiles, 2, LANES): a running
    product and its power of two. `room` holds GRADIENT_BLOCK * (K + 1) vectors.
    """
    tiles, pairs, alleles, _ = seen.shape
    clusters = table.shape[1]
    weights, sums = pointer(room, 0), pointer(room, GRADIENT_BLOCK * LANES)
    for first in range(start, stop, GRADIENT_BLOCK):
        size, rows = min(GRADIENT_BLOCK, stop - first), pointer(table, first * clusters)
        for index in range(size * clusters):
            store(sums, index, _singles_of(0.0))
        for part in range(tiles * pairs):
            tile, has = part // pairs, pointer(seen, (part * alleles + first) * 2)
            tile_ancestry = pointer(proportions, tile * clusters * LANES)
            product, power = _singles_of(1.0), _singles_of(0.0)
            for allele in range(size):
                probability = _mixed(tile_ancestry, pointer(rows, allele * clusters), clusters)
                one, two, inverse = has[2 * allele], has[2 * allele + 1], 1.0 / probability
                weight, factor = where(one, inverse, 0.0), where(one, probability, 1.0)
                store(weights, allele, where(two, weight + inverse, weight))
                product, gained = split_binary(product * where(two, factor * probability, factor))
                power += gained
            running = pointer(logs, tile * 2 * LANES)
            whole, carried = split_binary(load(COHORT, running, 0) * doubles(product))
            store(running, 0, whole)
            store(running, 1, load(COHORT, running, 1) + carried + doubles(power))
            gradient = pointer(by_sample, tile * clusters * LANES)
            for cluster in range(clusters):
                proportion, derivative = load(COHORT, tile_ancestry, cluster), _singles_of(0.0)
                for allele in range(size):
                    weight, at = load(COHORT, weights, allele), allele * clusters + cluster
                    derivative += weight * rows[at]
                    store(sums, at, load(COHORT, sums, at) + weight * proportion)
                store(gradient, cluster, load(COHORT, gradient, cluster) + doubles(derivative))
        out = pointer(by_allele, first * clusters)
        for index in range(size * clusters):
            out[index] = sum_of(doubles(load(COHORT, sums, index)))
