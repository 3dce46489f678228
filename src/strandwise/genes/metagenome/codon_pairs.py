"""Log-odds of each codon given the one before, as smooth functions of GC content.

Codon usage follows GC content closely enough to stand in for a genome's own.
"""

import numpy as np

from strandwise.arrays import Floats, Integers

from ..genetic_codes import CODONS, stop_codons
from ..kernels.scanning import UNKNOWN_CODON
from ..strands import GenomeLayout, Strand

# Genes of bacteria and of archaea, and a gene's five other frames, each against noncoding DNA;
# amino acids against noncoding DNA, all other frames, and the frame opposite; genes against all.
N_TRACKS = 11
BACTERIA, ARCHAEA, SHADOWS, ACIDS, OVERALL = 0, 1, slice(2, 7), 7, 10
DEGREE = 2  # of the polynomials
GC_CLASSES = np.linspace(0.22, 0.76, 19)
GC_SCALED = ((GC_CLASSES - 0.5) / 0.2).astype(np.float32)
N_CODONS = UNKNOWN_CODON + 1
N_PAIRS = N_CODONS**2
UNIT = 1024
# A stop that a code reassigns is scored as a codon of its usual new amino acid.
STAND_INS = {"TGA": "TGG", "TAG": "CAG", "TAA": "CAA"}
_LANES = 16  # a whole number of SIMD registers
_MAX_LOG_ODDS = 6
_ZONE = 4000  # the most bases that have one GC content
_IS_GC, _IS_KNOWN = (
    bytes(byte in letters for byte in range(256)) for letters in (b"GCgc", b"ACGTUacgtu")
)


def pair_table(polynomials: Floats) -> Integers:
    """(words, lanes) in fixed point, from (tracks, powers, codon before, codon)."""
    padded = np.zeros((DEGREE + 1, N_CODONS, N_CODONS, _LANES), np.float32)
    padded[:, :, :UNKNOWN_CODON, :N_TRACKS] = np.moveaxis(polynomials, 0, -1) * UNIT
    values = np.vander(GC_SCALED, DEGREE + 1, True) @ padded.reshape(DEGREE + 1, -1)
    np.clip(values, -_MAX_LOG_ODDS * UNIT, _MAX_LOG_ODDS * UNIT, out=values)
    return np.asarray(values.astype(np.int16).reshape(-1, _LANES))


def gc_classes(layout: GenomeLayout) -> Integers:
    """Each place's. A long sequence is cut into equal zones."""
    counts = np.maximum(-(-layout.lengths // _ZONE), 1)
    owners = np.repeat(np.arange(len(counts)), counts)
    ranks = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    firsts = layout.origins[owners] + layout.lengths[owners] * ranks // counts[owners]
    firsts[0] = 0
    gc, known = (
        np.add.reduceat(
            np.frombuffer(layout.letters.translate(marks), np.uint8), firsts, dtype="u2"
        )
        for marks in (_IS_GC, _IS_KNOWN)
    )
    classes = np.searchsorted((GC_CLASSES[1:] + GC_CLASSES[:-1]) / 2, (gc + 1) / (known + 2))
    return np.repeat(classes.astype(np.uint8), np.diff(firsts, append=len(layout.letters)))


def pair_words(strand: Strand, classes: Integers, code: int) -> Integers:
    """For each place, the row of `pair_table` for the codon that ends there."""
    read_as = np.minimum(np.arange(256), UNKNOWN_CODON).astype(np.uint8)
    for stop in STAND_INS.keys() - stop_codons(code):
        read_as[CODONS.index(stop)] = CODONS.index(STAND_INS[stop])
    codons = np.frombuffer(strand.codons.tobytes().translate(read_as.tobytes()), np.uint8)
    pairs = np.full(len(strand), N_PAIRS - 1, np.uint16)
    np.multiply(codons[:-5], np.uint16(N_CODONS), out=pairs[5:])
    pairs[5:] += codons[3:-2]
    low, high = sorted(strand.to_layout(np.array([0, len(strand)])))
    words = np.ascontiguousarray(classes[low:high][:: strand.sign]) * np.int32(N_PAIRS)
    words += pairs
    return np.asarray(words)
