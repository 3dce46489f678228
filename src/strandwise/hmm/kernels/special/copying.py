"""Haplotype copying (Li and Stephens 2003): how well each panel predicts a sequence, site by site.

The sequence copies one haplotype of the panel, with rare errors, and switches by recombination.
Thirty-two of the panel's haplotypes are the lanes of a vector, in single precision.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Integers, Singles, Words
from strandwise.hmm.kernels.jit import inlined, kernel
from strandwise.hmm.kernels.simd import (
    COHORT,
    LANES,
    Vector,
    filled,
    load,
    pointer,
    singles,
    store,
    sum_of,
    where,
)


class Panels(NamedTuple):
    """Panel p is the words from `bounds[p]` up to `bounds[p + 1]`.

    What `landings` leave of 1 goes to one more state, which stands for haplotypes that were left
    out and emits by `frequencies`.
    """

    alleles: Words  # (sites, words): a bit for each haplotype
    bounds: Integers
    landings: Singles  # (words, LANES): where a redraw lands, by haplotype
    frequencies: Singles  # (sites, panels)
    moves: Singles  # (sites + 1, panels): P(a redraw just before each site); above 0
    errors: Singles  # (panels,) above 0
    leaps: Singles  # (sites + 1,) the probability of drawing a panel anew; above 0


@inlined
def _zeros() -> Vector:
    return singles(filled(COHORT, 0.0))


@inlined
def _rest(panels: Panels, panel: int) -> np.float32:
    total = _zeros()
    for word in range(panels.bounds[panel], panels.bounds[panel + 1]):
        total += load(COHORT, pointer(panels.landings, 0), word)
    return np.float32(max(1.0 - sum_of(total), 0.0))


@kernel
def predict_haploid(
    panels: Panels, calls: NDArray[np.int8], step: int, work: Singles, state: Singles, out: Singles
) -> None:
    """Each call's probability given those before it, or if `step` is -1 those after it.

    That is for each panel, given that the sequence copies it there. A call of -1 is missing.
    `work` is shaped like the landings, `state` is (4, panels), and `out` is (sites, panels).
    """
    sites, count = out.shape
    weights, landings, one = pointer(work, 0), pointer(panels.landings, 0), np.float32(1.0)
    scales, others, rests, proportions = state[0], state[1], state[2], state[3]
    for word in range(len(work)):
        store(weights, word, load(COHORT, landings, word))
    for panel in range(count):
        scales[panel], proportions[panel] = one, one / count
        others[panel] = rests[panel] = _rest(panels, panel)
    for site in range(0 if step > 0 else sites - 1, sites if step > 0 else -1, step):
        call, row = calls[site], pointer(panels.alleles, site * len(work))
        leap, whole = panels.leaps[site + (step < 0)], np.float32(0.0)
        for panel in range(count):
            # Of the sequences in this panel now, some have only just leapt into it.
            stayed, entered = proportions[panel] * (one - leap), leap / np.float32(count)
            proportions[panel], move = stayed + entered, panels.moves[site + (step < 0), panel]
            move += (one - move) * entered / proportions[panel]
            stay, error = (one - move) * scales[panel], panels.errors[panel]
            frequency = panels.frequencies[site, panel]
            if_set = one if call < 0 else one - error if call > 0 else error
            if_clear = one if call < 0 else one - if_set
            total, emitted = _zeros(), filled(_zeros(), if_set)
            for word in range(panels.bounds[panel], panels.bounds[panel + 1]):
                weight = load(COHORT, weights, word) * stay + load(COHORT, landings, word) * move
                weight *= where(row[word], emitted, if_clear)
                store(weights, word, weight)
                total += weight
            other = others[panel] * stay + rests[panel] * move
            others[panel] = other * (frequency * if_set + (one - frequency) * if_clear)
            out[site, panel] = sum_of(total) + others[panel]
            scales[panel] = one / out[site, panel]
            proportions[panel] *= out[site, panel]
            whole += proportions[panel]
        for panel in range(count):
            proportions[panel] /= whole


@kernel
def predict_diploid(
    panels: Panels,
    first: int,
    second: int,
    doses: NDArray[np.int8],
    step: int,
    work: Singles,
    out: Singles,
) -> None:
    """The same for sums of two sequences, which copy two panels. Their landings must sum to 1.

    With n and m words in the two, `work` has room for 32 n (m + 1) + n + m + 2 vectors.
    """
    sites, words, one = len(doses), panels.alleles.shape[1], np.float32(1.0)
    top, left = panels.bounds[first], panels.bounds[second]
    height, width = (panels.bounds[first + 1] - top) * LANES, panels.bounds[second + 1] - left
    weights = pointer(work, 0)  # (width, height, LANES)
    row_parts = pointer(weights, height * width * LANES)  # each row's sum, lane by lane
    row_sums = pointer(row_parts, height * LANES)
    column_sums = pointer(row_sums, height)
    emissions = pointer(column_sums, width * LANES)  # by the row's allele
    downs, acrosses = pointer(panels.landings, top * LANES), pointer(panels.landings, left * LANES)
    for row in range(height):
        row_sums[row] = downs[row]
        for word in range(width):
            store(weights, word * height + row, load(COHORT, acrosses, word) * downs[row])
    for word in range(width):
        store(column_sums, word, load(COHORT, acrosses, word))
    scale, error = one, (panels.errors[first] + panels.errors[second]) / np.float32(2.0)
    for site in range(0 if step > 0 else sites - 1, sites if step > 0 else -1, step):
        dose, alleles = doses[site], pointer(panels.alleles, site * words)
        down, across = (
            panels.moves[site + (step < 0), first],
            panels.moves[site + (step < 0), second],
        )
        # The probability of the dose, if the two copied alleles sum to 0, 1 or 2.
        sure, slip = (one - error) * (one - error), error * (one - error)
        if dose < 0:
            probabilities = (one, one, one)
        elif dose == 1:
            probabilities = (slip + slip, sure + error * error, slip + slip)
        else:
            probabilities = (
                (sure, slip, error * error) if dose == 0 else (error * error, slip, sure)
            )
        stay, ours = scale * (one - down) * (one - across), pointer(alleles, top)
        for word in range(width):
            theirs, landing = alleles[left + word], load(COHORT, acrosses, word)
            middle = filled(landing, probabilities[1])
            store(emissions, 0, where(theirs, middle, probabilities[0]))
            store(emissions, 1, where(theirs, probabilities[2], middle))
            carried = load(COHORT, column_sums, word) * (scale * (one - across))
            by_first = (carried + landing * across) * down  # the redraws of the first, or of both
            by_second = landing * (scale * (one - down) * across)
            cells, column = pointer(weights, word * height * LANES), _zeros()
            for row in range(height):
                weight = load(COHORT, cells, row) * stay + by_first * downs[row]
                weight += by_second * row_sums[row]
                weight *= load(COHORT, emissions, (ours[row >> 5] >> (row & 31)) & 1)
                store(cells, row, weight)
                store(row_parts, row, load(COHORT, row_parts, row) + weight if word else weight)
                column += weight
            store(column_sums, word, column)
        total = np.float32(0.0)
        for row in range(height):
            row_sums[row] = sum_of(load(COHORT, row_parts, row))
            total += row_sums[row]
        out[site], scale = total, one / total
