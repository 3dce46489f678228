"""What the network is told about a candidate exon."""

import numpy as np

from strandwise.arrays import Floats, Integers, Singles

from ..strands import Strand
from .content import N_CLASSES, ContentModel, class_weights, surrounding_gc
from .grammar import Lengths
from .pairing import Paired

N_FEATURES = 48  # their order is part of the model file's format


def exon_features(
    strand: Strand, content: ContentModel, lengths: Lengths, table: Paired, codon_sums: list[Floats]
) -> Singles:
    sums = {name: strand.running_sums(own) for name, own in content.base_tables.items()}
    starts, ends, kinds = table.starts, table.ends, table.kinds
    low, high = strand.bounds(starts)

    def means(first: Integers, last: Integers, *names: str) -> list[Floats]:
        first, last = np.clip(first, low, high), np.clip(last, low, high)
        known = sums["known"][last] - sums["known"][first] + 10
        return [(sums[name][last] - sums[name][first]) / known for name in names]

    gc = surrounding_gc(strand, sums["known"], sums["gc"], starts, ends)
    weights = class_weights(gc, content.centres)
    own, plain, antisense = codon_sums[:N_CLASSES], *codon_sums[N_CLASSES:]

    def coding(first: Integers, last: Integers) -> Floats:
        return np.asarray(sum(w * (s[last] - s[first]) for w, s in zip(weights, own, strict=True)))

    first, last = table.first, table.last
    score, size = coding(first, last), np.sqrt(last - first + 30.0)
    rival = np.maximum(coding(first - 1, last - 1), coding(first + 1, last + 1))
    mirror = np.max([table.coding(antisense, shift) for shift in (-1, 0, 1)], axis=0)
    reach = np.minimum(last - first, 45)
    has_start, has_stop = table.opener.is_codon, table.closer.is_codon
    log_lengths = np.log(ends - starts)
    columns = [
        score / 10,
        *(part * used for part in table.opener[1:3] for used in (has_start, 1 - has_start)),
        *(part * used for part in table.closer[1:3] for used in (has_stop, 1 - has_stop)),
        lengths.exon_scores(kinds, log_lengths),
        log_lengths,
        (ends - starts) / 300,
        *(kinds == kind for kind in range(4)),
        *(phases == phase for phases in (table.phases, table.end_phases) for phase in (1, 2)),
        np.arcsinh(score / 5),
        score / size,
        table.coding(plain) / size,
        rival / size,
        mirror / size,
        # Coding should begin at its boundaries, and not before or after.
        coding(first, first + reach),
        coding(last - reach, last),
        coding(first - 63, first - 3),
        coding(last + 3, last + 63),
        np.log(starts - table.pairs.barrier + 10),
        np.minimum(table.pairs.rank, 2) * has_start,
        gc,
        *means(starts, ends, "gc", "cpg", "repeats"),
        *means(starts - 150, starts, "gc", "repeats"),
        *means(ends, ends + 150, "gc", "repeats"),
        *means(starts - 600, ends + 600, "repeats"),
        *means(starts - 3000, starts, "skew"),
        *means(ends, ends + 3000, "skew"),
        # A promoter: a CpG island, or a TATA box.
        *np.sqrt(means(starts - 400, starts, "cpg") + means(ends, ends + 400, "cpg")),
        *np.sqrt(means(starts - 2000, starts - 400, "cpg")),
        (means(starts - 250, starts - 30, "tata")[0] > 0) * has_start,
        (means(ends, ends + 300, "poly_a")[0] > 0) * has_stop,
        (means(ends + 300, ends + 1200, "poly_a")[0] > 0) * has_stop,
    ]
    return np.array(columns, np.float32).T
