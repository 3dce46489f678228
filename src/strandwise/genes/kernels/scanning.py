"""A word is the 8 bases that end at a position, two bits each, the last base lowest."""

from numba import uintp  # an unsigned index needs no test for being negative

from strandwise.arrays import Floats, Integers, Singles
from strandwise.hmm.kernels.jit import kernel

UNKNOWN, GAP = 4, 5  # bases
NO_WORD = 4**8
UNKNOWN_CODON, GAP_CODON = 64, 65


@kernel
def encode(bases: Integers, words: Integers, codons: Integers) -> None:
    """Codons go by their first base; the last two are left as they are."""
    word, known, since_gap = 0, 0, 0
    for place in range(len(bases)):
        base = bases[place]
        word = (word << 2 | base & 3) & (NO_WORD - 1)
        known = known + 1 if base < UNKNOWN else 0
        since_gap = since_gap + 1 if base != GAP else 0
        words[place] = word if known >= 8 else NO_WORD
        if place >= 2:
            unread = GAP_CODON if since_gap < 3 else UNKNOWN_CODON
            codons[place - 2] = word & 63 if known >= 3 else unread


@kernel
def running_sums(
    words: Integers, table: Integers, tracks: tuple[int, ...], stride: int, sums: Integers
) -> None:
    """The first `stride` rows of `sums` are given. As a tuple, `tracks` has a constant length."""
    width = uintp(len(tracks))
    back = uintp(stride) * width
    for place in range(stride - 1, len(words)):
        row, here = uintp(words[place]) * width, uintp(place + 1) * width
        for track in range(len(tracks)):
            at = here + uintp(track)
            sums[at] = sums[at - back] + table[row + uintp(track)]


@kernel
def count_words(
    words: Integers, starts: Integers, ends: Integers, weights: Floats, stride: int, counts: Floats
) -> None:
    for span in range(len(starts)):
        for place in range(starts[span] + stride - 1, ends[span], stride):
            counts[words[place]] += weights[span]


@kernel
def window_sums(words: Integers, firsts: Integers, table: Singles, sums: Floats) -> None:
    """A row of `table` for each position from the first, and a column for each word's ending."""
    mask = table.shape[1] - 1
    for site in range(len(firsts)):
        total, first = 0.0, firsts[site]
        for offset in range(len(table)):
            word = words[uintp(first + offset)]
            if word != NO_WORD:
                total += table[offset, uintp(word & mask)]
        sums[site] = total
