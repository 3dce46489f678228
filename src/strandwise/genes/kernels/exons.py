"""Candidate exons: pairs of sites with an open reading frame between, and their features."""

import math
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, Singles
from strandwise.hmm.kernels.jit import inlined, kernel
from strandwise.hmm.kernels.simd.memory import pointer

from .scanning import SUMMED_TRACKS, UNIT

SPLICE, CODON, CUT = range(3)  # what ends an exon: a splice site, a start or stop, or an edge
N_FEATURES = 54  # their order is part of the model file's format
# The columns that the second pass reads.
CODING, OPENER, CLOSER, LOG_LENGTH, LENGTH = 0, 1, 5, 10, 11
DAMPED_CODING, LOCAL_GC, MASKED = 20, 31, 48
KNOWN, GC, CPG, TATA, POLY_A, REPEATS, SKEW = range(7)  # the tracks of bases
LOW_ORDER, MIRROR = 3, 4  # those of codons, after the three GC classes'
GC_REACH = 3000  # bases on each side of an exon that decide its class
MIN_SINGLE_EXON = 90
CUT_SCORE = 4.0  # in the rough score, an edge is as good as a usual site


class SignalSites(NamedTuple):
    places: Integers
    core: Floats
    zones: Floats
    sorts: Integers
    bonuses: Floats  # from hints and masks; an exon gets its two sites'


class FramePairs(NamedTuple):
    """In one frame: each closer, with a range of the openers."""

    frame: int  # of the codons' first bases
    openers: Integers
    codons_before: Integers  # how many of the openers before each are start codons
    closers: Integers
    barriers: Integers  # where the open frame begins
    frame_firsts: Integers  # its first opener
    firsts: Integers
    stops: Integers


class StrandSums(NamedTuple):
    """Running sums in fixed point, which may wrap round."""

    codons: Integers  # (places, SUMMED_TRACKS)
    bases: Integers
    masked: Integers  # (places,) in whole bases
    lows: Integers  # the bounds of each opener's sequence
    highs: Integers


@inlined
def _between(sums: Integers, track: int, first: int, last: int) -> float:
    rows = pointer(sums, 0)
    return float(
        np.int32(rows[last * SUMMED_TRACKS + track] - rows[first * SUMMED_TRACKS + track])
    ) * (1 / UNIT)


@inlined
def _mean(sums: Integers, track: int, first: int, last: int, low: int, high: int) -> float:
    first, last = min(max(first, low), high), min(max(last, low), high)
    return _between(sums, track, first, last) / (_between(sums, KNOWN, first, last) + 10)


@inlined
def _coding(sums: Integers, lower: float, upper: float, first: int, last: int) -> float:
    """Between two GC classes' centres an exon takes some of each."""
    low, middle = _between(sums, 0, first, last), _between(sums, 1, first, last)
    return middle + lower * (low - middle) + upper * (_between(sums, 2, first, last) - middle)


@inlined
def _masked(masked: Integers, first: int, last: int, low: int, high: int) -> float:
    return float(masked[min(last, high)] - masked[max(first, low)])


@inlined
def _describe_frame(
    codons: Integers, centres: Floats, gc: float, first: int, last: int, row: Singles
) -> None:
    """`first` and `last` bound its whole codons, but for a start or a stop."""
    lower = min(max((centres[1] - gc) / (centres[1] - centres[0]), 0.0), 1.0)
    upper = min(max((gc - centres[1]) / (centres[2] - centres[1]), 0.0), 1.0)
    score, size = _coding(codons, lower, upper, first, last), math.sqrt(last - first + 30.0)
    rival, mirror = -math.inf, _between(codons, MIRROR, first, last)
    for shift in range(-1, 2, 2):
        rival = max(rival, _coding(codons, lower, upper, first + shift, last + shift))
        mirror = max(mirror, _between(codons, MIRROR, first + shift, last + shift))
    row[0], row[20], row[21] = score / 10, math.asinh(score / 5), score / size
    row[22] = _between(codons, LOW_ORDER, first, last) / size
    row[23], row[24] = rival / size, mirror / size
    # Coding should begin at its boundaries, and not before or after.
    reach = min(last - first, 45)
    row[25] = _coding(codons, lower, upper, first, first + reach)
    row[26] = _coding(codons, lower, upper, last - reach, last)
    row[27] = _coding(codons, lower, upper, first - 63, first - 3)
    row[28] = _coding(codons, lower, upper, last + 3, last + 63)


@inlined
def _describe_bases(
    bases: Integers, masked: Integers, start: int, end: int, low: int, high: int, row: Singles
) -> None:
    """The row already says which ends are codons."""
    first, last = max(start - GC_REACH, low), min(end + GC_REACH, high)
    row[LOCAL_GC] = (_between(bases, GC, first, last) + 1) / (
        _between(bases, KNOWN, first, last) + 2
    )
    row[32] = _mean(bases, GC, start, end, low, high)
    row[33] = _mean(bases, CPG, start, end, low, high)
    row[34] = _mean(bases, REPEATS, start, end, low, high)
    row[35] = _mean(bases, GC, start - 150, start, low, high)
    row[36] = _mean(bases, REPEATS, start - 150, start, low, high)
    row[37] = _mean(bases, GC, end, end + 150, low, high)
    row[38] = _mean(bases, REPEATS, end, end + 150, low, high)
    row[39] = _mean(bases, REPEATS, start - 600, end + 600, low, high)
    row[40] = _mean(bases, SKEW, start - 3000, start, low, high)
    row[41] = _mean(bases, SKEW, end, end + 3000, low, high)
    # A promoter: a CpG island, or a TATA box.
    row[42] = math.sqrt(_mean(bases, CPG, start - 400, start, low, high))
    row[43] = math.sqrt(_mean(bases, CPG, end, end + 400, low, high))
    row[44] = math.sqrt(_mean(bases, CPG, start - 2000, start - 400, low, high))
    has_start, has_stop = row[13] + row[15] > 0, row[14] + row[15] > 0
    row[45] = has_start and _mean(bases, TATA, start - 250, start - 30, low, high) > 0
    row[46] = has_stop and _mean(bases, POLY_A, end, end + 300, low, high) > 0
    row[47] = has_stop and _mean(bases, POLY_A, end + 300, end + 1200, low, high) > 0
    inside = _masked(masked, start, end, low, high)
    row[48], row[49] = inside / (end - start), math.sqrt(inside) / 10
    row[50] = (_masked(masked, start - 150, end + 150, low, high) - inside) / 300
    row[51] = _masked(masked, first, last, low, high) / (last - first)


@inlined
def _describe_site(sites: SignalSites, site: int, column: int, row: Singles) -> None:
    is_codon = sites.sorts[site] == CODON
    row[column + is_codon] = row[column + 2 + is_codon] = 0
    row[column + 1 - is_codon], row[column + 3 - is_codon] = sites.core[site], sites.zones[site]


@inlined
def _site_score(sites: SignalSites, site: int) -> float:
    cut = CUT_SCORE if sites.sorts[site] == CUT else 0.0
    return float(sites.core[site] + sites.zones[site] + sites.bonuses[site]) + cut


@kernel
def describe_pairs(
    openers: SignalSites,
    closers: SignalSites,
    pairs: FramePairs,
    sums: StrandSums,
    centres: Floats,
    lengths: Singles,
    min_rough_score: float,
    count: int,
    found: Integers,
    features: Singles,
) -> int:
    """From row `count` on, each likely pair's opener, closer and frame, and its features.

    `lengths` is by the two sites' sorts, and length. Returns the new count.
    """
    for index in range(len(pairs.closers)):
        closer = pairs.closers[index]
        end, closing = closers.places[closer], closers.sorts[closer]
        end_phase = (end - pairs.frame) % 3
        for paired in range(pairs.firsts[index], pairs.stops[index]):
            opener = pairs.openers[paired]
            start, opening = openers.places[opener], openers.sorts[opener]
            has_start, has_stop = opening == CODON, closing == CODON
            length, phase = end - start, (start - pairs.frame) % 3
            first = start + (3 - phase) % 3 + 3 * has_start
            last = max(end - end_phase - 3 * has_stop, first)
            coding = -math.inf
            for track in range(3):
                coding = max(coding, _between(sums.codons, track, first, last))
            rough = _site_score(openers, opener) + _site_score(closers, closer) + 0.7 * coding
            rough += lengths[opening, closing, length] + length / 60
            if rough <= min_rough_score or (has_start and has_stop and length < MIN_SINGLE_EXON):
                continue
            found[count, 0], found[count, 1], found[count, 2] = opener, closer, pairs.frame
            row = features[count]
            count += 1
            _describe_site(openers, opener, OPENER, row)
            _describe_site(closers, closer, CLOSER, row)
            row[9], row[10] = lengths[opening, closing, length], math.log(length)
            row[11] = length / 300
            for kind in range(4):
                row[12 + kind] = kind == has_start + 2 * has_stop
            row[16], row[17] = phase == 1, phase == 2
            row[18], row[19] = end_phase == 1, end_phase == 2
            row[29] = math.log(start - pairs.barriers[index] + 10)
            rank = pairs.codons_before[paired] - pairs.codons_before[pairs.frame_firsts[index]]
            row[30] = min(rank, 2) * has_start
            low, high = sums.lows[opener], sums.highs[opener]
            _describe_bases(sums.bases, sums.masked, start, end, low, high, row)
            _describe_frame(sums.codons, centres, float(row[LOCAL_GC]), first, last, row)
            row[52], row[53] = opening == CUT, closing == CUT
    return count
