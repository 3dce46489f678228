"""A word is the 8 bases that end at a position, two bits each, the last base lowest."""

from numba import uintp  # an unsigned index needs no test for being negative

from strandwise.arrays import Booleans, Floats, Integers, Singles
from strandwise.hmm.kernels.jit import inlined, kernel
from strandwise.hmm.kernels.simd import arithmetic  # noqa: F401 (gives vectors their +)
from strandwise.hmm.kernels.simd.memory import load, pointer, store
from strandwise.hmm.kernels.simd.vectors import Shape

UNKNOWN, GAP = 4, 5  # bases
NO_WORD = 4**8
UNKNOWN_CODON, GAP_CODON = 64, 65
UNIT = 2**11  # of fixed-point scores
SUMMED_TRACKS = 8
_ROW = Shape(SUMMED_TRACKS)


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
def find_codons(codons: Integers, marks: Booleans, places: Integers) -> int:
    """Returns how many are marked. `places` has room for one more."""
    count = 0
    for place in range(len(codons)):
        places[uintp(count)] = place
        count += marks[codons[place]]
    return count


@kernel
def running_sums(words: Integers, table: Integers, stride: int, sums: Integers) -> None:
    """Rows have SUMMED_TRACKS columns. The first `stride` rows of `sums` are given."""
    rows, out = pointer(table, 0), pointer(sums, 0)
    for place in range(stride - 1, len(words)):
        store(out, place + 1, load(_ROW, out, place + 1 - stride) + load(_ROW, rows, words[place]))


@kernel
def count_words(
    words: Integers, starts: Integers, ends: Integers, weights: Floats, stride: int, counts: Floats
) -> None:
    for span in range(len(starts)):
        for place in range(starts[span] + stride - 1, ends[span], stride):
            counts[words[place]] += weights[span]


@inlined
def _entry(row: Singles, mask: int, word: int) -> float:
    return 0.0 if word == NO_WORD else float(row[uintp(word & mask)])


@kernel
def window_sums(words: Integers, firsts: Integers, table: Singles, sums: Floats) -> None:
    """A row of `table` for each position from the first, and a column for each word's ending."""
    mask, whole = table.shape[1] - 1, len(firsts) // 4 * 4
    # Four sites at once, since each sum must wait for its last term.
    for site in range(0, whole, 4):
        a = b = c = d = 0.0
        for offset in range(len(table)):
            row = table[offset]
            a += _entry(row, mask, words[uintp(firsts[site] + offset)])
            b += _entry(row, mask, words[uintp(firsts[site + 1] + offset)])
            c += _entry(row, mask, words[uintp(firsts[site + 2] + offset)])
            d += _entry(row, mask, words[uintp(firsts[site + 3] + offset)])
        sums[site], sums[site + 1], sums[site + 2], sums[site + 3] = a, b, c, d
    for site in range(whole, len(firsts)):
        sums[site] = 0.0
        for offset in range(len(table)):
            sums[site] += _entry(table[offset], mask, words[firsts[site] + offset])
