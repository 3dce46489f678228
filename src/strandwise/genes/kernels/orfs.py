"""Open reading frames (ORFs), and sums along them."""

from typing import Any

from numba import uintp  # an unsigned index needs no test for being negative

from strandwise.arrays import Booleans, Floats, Integers, Singles
from strandwise.hmm.kernels.jit import inlined, kernel
from strandwise.hmm.kernels.simd import (
    Shape,
    doubles,
    filled,
    load,
    pointer,
    prefetch,
    singles,
    store,
)

# A codon's role. Those below NO_START are the kinds of start codon.
NO_START, STOP, BREAK, SENSE = 3, 4, 5, 6
START_WINDOW, _MOTIF_WORDS, _AHEAD = 58, 4**6, 6
TRACK_COUNTS = 2, 16, 64
_TWO, _SIXTEEN, _SIXTY_FOUR = map(Shape, TRACK_COUNTS)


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


@inlined
def _codon_sums(
    tracks: Shape,
    words: Integers,
    table: Integers,
    firsts: Integers,
    lasts: Integers,
    unit: float,
    sums: Singles,
) -> None:
    """A span that lengthens the one before it goes on from that one's sums, which are exact."""
    rows, results, total = pointer(table, 0), pointer(sums, 0), filled(tracks, 0.0)
    for span in range(len(firsts)):
        last = lasts[span]
        if span > 0 and last == lasts[span - 1] and firsts[span] <= firsts[span - 1]:
            last = firsts[span - 1]
        else:
            total = filled(tracks, 0.0)
        for place in range(firsts[span] + 2, last, 3):
            total += doubles(load(tracks, rows, words[uintp(place)]))
        store(results, span, singles(total * unit))


@kernel
def codon_sums(
    words: Integers, table: Integers, firsts: Integers, lasts: Integers, unit: float, sums: Singles
) -> None:
    """`table` and `sums` have a column for each of so many tracks as `TRACK_COUNTS` allows."""
    if table.shape[1] == _TWO.lanes:
        _codon_sums(_TWO, words, table, firsts, lasts, unit, sums)
    elif table.shape[1] == _SIXTEEN.lanes:
        _codon_sums(_SIXTEEN, words, table, firsts, lasts, unit, sums)
    else:
        _codon_sums(_SIXTY_FOUR, words, table, firsts, lasts, unit, sums)


@kernel
def start_signals(
    words: Integers,
    firsts: Integers,
    contexts: Singles,
    motifs: Singles,
    places: Integers,
    weights: Singles,
    sums: Floats,
) -> None:
    """For each window, the sum of its `contexts`, and the weighted sum of its motifs' odds.

    A table's last column is for a word with unknown bases. `contexts` has a row for each of the
    window's last positions, and `places` a motif and a position for each weight.
    """
    for site in range(len(firsts)):
        window, context, mixture = pointer(words, firsts[site]), 0.0, 0.0
        ahead = firsts[min(site + _AHEAD, len(firsts) - 1)]
        prefetch(pointer(words, ahead), (0, 15, 30, 45, START_WINDOW - 1), 1)
        for term in range(len(weights)):
            word = window[places[term, 1]]
            mixture += weights[term] * motifs[uintp(places[term, 0]), _column(word, _MOTIF_WORDS)]
        for row in range(len(contexts)):
            word = window[START_WINDOW - len(contexts) + row]
            context += contexts[row, _column(word, 16)]
        sums[0, site], sums[1, site] = context, mixture


@inlined
def _column(word: int, endings: int) -> Any:
    return uintp(word & (endings - 1) | (word >> 16) * endings)


@kernel
def add_rows(groups: Integers, values: Singles, sums: Singles) -> None:
    for row in range(len(groups)):
        for column in range(values.shape[1]):
            sums[uintp(groups[row]), column] += values[row, column]
