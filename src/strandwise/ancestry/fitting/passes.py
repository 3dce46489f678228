"""The kernels' view of a panel, and the per-marker posteriors that it gives."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from strandwise.ancestry.kernels.linked import Linked, smooth_piece
from strandwise.ancestry.kernels.state import PackedCalls
from strandwise.ancestry.preparing.panel import Panel
from strandwise.ancestry.preparing.problem import Linkage
from strandwise.arrays import Floats, Integers, Words, aligned_empty, aligned_full
from strandwise.data.genotypes import WORD
from strandwise.errors import InputError
from strandwise.hmm.kernels.compiler.structs import Packed
from strandwise.hmm.kernels.jit import routine
from strandwise.hmm.kernels.simd import RANDOM_WORDS
from strandwise.hmm.kernels.special import cohort
from strandwise.parallel import ordered_map

from .batches import Snapshot

MAX_HISTORY_BYTES = 2**32
_MIN_PIECE = 256  # markers: shorter scaffolds are joined
_UNROLLED = range(
    2, 5
)  # each K here is compiled apart, in half a second, and runs a quarter faster
_ALL_LANES = 2**WORD - 1


def random_words(random: np.random.Generator) -> Words:
    words = aligned_empty(RANDOM_WORDS // 2).view(np.uint32)
    words[:] = random.integers(1, 2**32, RANDOM_WORDS)
    return words


def calls_of(panel: Panel) -> PackedCalls:
    all_lanes = np.full(len(panel.seen), _ALL_LANES, np.uint32)
    seen, offsets = np.ascontiguousarray(panel.seen), np.ascontiguousarray(panel.offsets, np.int64)
    return PackedCalls(seen, offsets, panel.pooled, all_lanes, panel.ploidy)


def _pieces(calls: PackedCalls, linkage: Linkage) -> tuple[Integers, Words]:
    """Runs of whole chromosomes, and in each the lanes whose phase is unknown.

    A sample that has no second copy anywhere on a chromosome is haploid there.
    """
    starts = np.flatnonzero(np.isinf(linkage.distances))
    diploid = np.bitwise_or.reduceat(calls.seen[:, 0, :, 1], calls.offsets[starts], axis=1)
    called = np.bitwise_or.reduceat(calls.seen[:, 0, :, 0], calls.offsets[starts], axis=1)
    unordered = (diploid | ~called) * np.uint32(linkage.paired)
    firsts = [0]
    for chromosome in range(1, len(starts)):
        alike = np.array_equal(unordered[:, chromosome], unordered[:, firsts[-1]])
        if not alike or starts[chromosome] - starts[firsts[-1]] >= _MIN_PIECE:
            firsts.append(chromosome)
    bounds = np.append(starts[firsts], len(linkage.distances))
    return bounds, np.ascontiguousarray(unordered[:, firsts])


def linked_chains(
    calls: PackedCalls,
    linkage: Linkage,
    frequencies: Floats,
    backward: Callable[..., int],
    random: np.random.Generator,
) -> Linked:
    """`backward` is the engine's recursion that follows the filter."""
    markers, clusters = len(linkage.distances), frequencies.shape[1]
    pieces, unordered = _pieces(calls, linkage)
    longest, states = int(np.diff(pieces).max()), clusters ** (1 + linkage.paired)
    if 8 * WORD * longest * states > MAX_HISTORY_BYTES:
        raise InputError(
            f"the linkage model with K = {clusters} and {longest:,} markers on one chromosome "
            f"needs over {MAX_HISTORY_BYTES / 2**30:.0f} GB a thread; use fewer markers"
        )
    kind = cohort.CohortKind(bool(linkage.paired), states=clusters if clusters in _UNROLLED else 0)
    model = cohort.CohortModel(
        states=clusters,
        redraw=aligned_empty(clusters, WORD),
        stay=np.zeros(markers),
        move=np.ones(markers),
        history=aligned_empty(longest * states, WORD),
        log_likelihoods=aligned_full(0.0, WORD),
        work=aligned_full(0.0, cohort.work_vectors(clusters), WORD),
        offsets=calls.offsets,
        table=frequencies,
    )
    return Linked(
        calls=calls,
        random=random_words(random),
        model=model,
        distances=np.ascontiguousarray(linkage.distances, np.float64),
        pieces=pieces.astype(np.int64),
        unordered=unordered,
        copies=1 if linkage.paired else calls.ploidy,
        landings=aligned_empty(clusters, WORD),
        forward=routine(cohort.filter_forward, kind),
        backward=routine(backward, kind),
    )


def origin_posteriors(
    panel: Panel, linkage: Linkage, snapshots: Sequence[Snapshot], threads: int | None
) -> Iterator[Floats]:
    """For 32 samples at a time, averaged over the snapshots.

    As (samples, markers, copies, K), or if the phase is unknown (samples, markers, K, K).
    """
    calls, clusters = calls_of(panel), snapshots[0].ancestry.shape[1]
    copies = 1 if linkage.paired else panel.ploidy

    def tile_mean(tile: int) -> Floats:
        table = np.empty(snapshots[0].frequencies.shape)
        linked = linked_chains(
            calls, linkage, table, cohort.smooth_backward, np.random.default_rng(0)
        )
        states, bounds = clusters ** (1 + linkage.paired), linked.pieces.tolist()
        packed = Packed(linked)
        total = np.zeros((len(panel.markers), copies, states, WORD))
        for ancestry, table[:], rate in snapshots:
            ancestry = np.ascontiguousarray(ancestry)
            for piece, (start, stop) in enumerate(pairwise(bounds)):
                for copy in range(copies):
                    smooth_piece(packed, ancestry, rate, tile, copy, piece)
                    smoothed = linked.model.history[: (stop - start) * states]
                    total[start:stop, copy] += smoothed.reshape(-1, states, WORD)
        means = np.moveaxis(total / len(snapshots), -1, 0)[: panel.samples - tile * WORD]
        return means.reshape(len(means), len(panel.markers), -1, clusters)

    return ordered_map(tile_mean, range(len(panel.seen)), threads)
