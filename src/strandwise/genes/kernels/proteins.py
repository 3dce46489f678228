"""The amino acids of candidate exons: their composition, and scores of their pairs and triples."""

from strandwise.arrays import Integers, Singles
from strandwise.hmm.kernels.jit import kernel
from strandwise.hmm.kernels.simd.arithmetic import filled
from strandwise.hmm.kernels.simd.memory import load, pointer, store
from strandwise.hmm.kernels.simd.vectors import Shape

SYMBOLS = 21  # the last is a stop or an unknown codon, and scores nothing
MAX_DISTANCE, N_SCORES = 11, 8
_ROW = Shape(N_SCORES)


@kernel
def describe_proteins(
    acids: Integers,
    firsts: Integers,
    ends: Integers,
    pairs: Singles,
    triples: Singles,
    counts: Singles,
    scores: Singles,
) -> None:
    """`acids` has the symbol of the codon that starts at each base. `counts` starts at zero.

    `pairs` is (distances, earlier, later, N_SCORES), and `triples` has three symbols for its axes.
    """
    by_pair, by_triple, out = pointer(pairs, 0), pointer(triples, 0), pointer(scores, 0)
    for exon in range(len(firsts)):
        total, word, seen = filled(load(_ROW, by_pair, 0), 0.0), SYMBOLS**3 - 1, 0
        for place in range(firsts[exon], ends[exon] - 2, 3):
            acid = acids[place]
            counts[exon, acid] += 1
            word = word % SYMBOLS**2 * SYMBOLS + acid
            part = load(_ROW, by_triple, word)
            for back in range(min(seen, MAX_DISTANCE)):
                earlier = acids[place - 3 * back - 3]
                part = part + load(_ROW, by_pair, (back * SYMBOLS + earlier) * SYMBOLS + acid)
            total, seen = total + part, seen + 1
        store(out, exon, total)
