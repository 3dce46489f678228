"""Sixteen scores of each hexamer at once, summed along a strand."""

from strandwise.arrays import Floats, Integers
from strandwise.hmm.kernels.jit import kernel
from strandwise.hmm.kernels.simd.arithmetic import filled, maximum
from strandwise.hmm.kernels.simd.memory import load, pointer, store
from strandwise.hmm.kernels.simd.vectors import Shape

from .scanning import NO_WORD

N_TRACKS, HEXAMERS = 16, 4**6
MEMORY, PEAK = 128, 3.0
_ROW = Shape(N_TRACKS)


@kernel
def track_sums(words: Integers, table: Floats, places: Integers, sums: Floats) -> None:
    """`sums` is (sorted places, 2, tracks): each track's total so far, and that of its peaks.

    A peak is the excess over PEAK of a sum that forgets with a time constant of MEMORY bases.
    """
    rows, out, passed = pointer(table, 0), pointer(sums, 0), 0
    total = peaks = level = filled(_ROW, 0.0)
    for index in range(len(places)):
        for place in range(passed, places[index]):
            word = words[place]
            if word == NO_WORD:
                level = filled(_ROW, 0.0)
                continue
            row = load(_ROW, rows, word & (HEXAMERS - 1))
            level = level * (1 - 1 / MEMORY) + row
            total = total + row
            peaks = peaks + maximum(level - PEAK, 0.0)
        passed = places[index]
        store(out, 2 * index, total)
        store(out, 2 * index + 1, peaks)
