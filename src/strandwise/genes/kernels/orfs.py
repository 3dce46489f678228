"""Open reading frames (ORFs), and sums along them."""

from numba import uintp  # an unsigned index needs no test for being negative

from strandwise.arrays import Booleans, Integers
from strandwise.hmm.kernels.jit import kernel

# A codon's role. Those below NO_START are the kinds of start codon.
NO_START, STOP, BREAK, SENSE = 3, 4, 5, 6


@kernel
def list_orfs(
    codons: Integers,
    roles: Integers,
    limits: tuple[int, int, int],
    starts: Integers,
    ends: Integers,
    kinds: Integers,
    stopped: Booleans,
) -> int:
    """Each frame is read backwards, and must end in a break. Returns how many there are."""
    min_whole, min_partial, max_length = limits
    count = 0
    for frame in range(3):
        end, has_stop = 0, False
        for place in range(len(codons) - 1 - frame, -1, -3):
            role = roles[codons[uintp(place)]]
            if role == SENSE:
                continue
            if role != STOP:
                start = place + 3 if role == BREAK else place
                shortest = min_whole if has_stop and role != BREAK else min_partial
                starts[count], ends[count] = start, end
                kinds[count], stopped[count] = min(role, NO_START), has_stop
                count += shortest <= end - start <= max_length
            if role >= STOP:
                has_stop = role == STOP
                end = place + 3 * has_stop
    return count


@kernel
def codon_sums(
    words: Integers,
    table: Integers,
    tracks: tuple[int, ...],
    firsts: Integers,
    lasts: Integers,
    sums: Integers,
) -> None:
    """A span that lengthens the one before it goes on from that one's sums."""
    width = uintp(len(tracks))
    for span in range(len(firsts)):
        here, first, last = uintp(span) * width, firsts[span], lasts[span]
        goes_on = span > 0 and last == lasts[span - 1] and first <= firsts[span - 1]
        for track in range(len(tracks)):
            sums[here + uintp(track)] = sums[here - width + uintp(track)] if goes_on else 0
        for place in range(first + 2, firsts[span - 1] if goes_on else last, 3):
            row = uintp(words[uintp(place)]) * width
            for track in range(len(tracks)):
                sums[here + uintp(track)] += table[row + uintp(track)]
