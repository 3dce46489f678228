"""Fitting the signals, the Markov chains and the lengths to annotated regions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers, ranges
from strandwise.data.intervals import Intervals
from strandwise.parallel import ordered_map

from ...chains import joined
from ...strands import Strand, word_table
from ...structures import Annotated, introns
from ..grammar import INITIAL, TERMINAL
from ..sensors import Sensors
from ..sensors.content import (
    COMPOSITION,
    N_CLASSES,
    ContentModel,
    WordCounts,
    class_weights,
    surrounding_gc,
)
from ..sensors.lengths import Lengths
from ..sensors.proteins import NO_PROTEINS
from ..sensors.signals import Signal, SignalExamples, SignalModel, signals_of
from .regions import KnownExons, RegionBatch

FOLDS = 5
_DECOYS = 60_000  # of each signal
_EASY = 0.1  # the fraction that is kept of those which a prior model rules out
_BATCH = 2_000_000  # bases
_GENE_FLANK = 250
_TILE = 500  # noncoding bases that share a GC class


def _real_places(name: str, exons: KnownExons) -> Integers:
    opening = name in ("acceptor", "start")
    has_codon = exons.kinds & (INITIAL if opening else TERMINAL) > 0
    places = exons.starts if opening else exons.ends
    return np.asarray(places[has_codon == (name in ("start", "stop"))])


def _local_gc(strand: Strand, starts: Integers, ends: Integers) -> Floats:
    return surrounding_gc(strand, strand.running_sums(word_table(*COMPOSITION)), starts, ends)


def _gc_quantiles(batches: Sequence[RegionBatch]) -> tuple[float, Floats]:
    """Of the DNA round exons: nearly the lowest, and the classes' centres."""
    gc = [_local_gc(s, *batch.exons.on(s)[:2]) for batch in batches for s in batch.strands()]
    lowest, *centres = np.quantile(np.concatenate(gc), [0.02, 0.1, 0.5, 0.9])
    return lowest - 0.01, centres + np.array([-1e-3, 0, 1e-3])


def _noncoding_parts(exons: KnownExons) -> list[tuple[Integers, Integers]]:
    """Introns without their signals, upstream and downstream flanks, and branch point regions."""
    starts, stops = (_real_places(name, exons) for name in ("start", "stop"))
    acceptors = exons.intron_ends[exons.intron_ends > exons.ends]
    return [
        (exons.ends + 10, exons.intron_ends - 20),
        (starts - _GENE_FLANK, starts),
        (stops + 4, stops + _GENE_FLANK),
        (acceptors - 45, acceptors - 8),
    ]


def _word_counts(batch: RegionBatch, lowest_gc: float, centres: Floats) -> Floats:
    """The rows of `WordCounts`, stacked so that batches add."""
    layout, counts = batch.layout, []
    sequences = Intervals(layout.origins, layout.origins + layout.lengths)
    lows, highs, _ = sequences.without(batch.coding)
    owners, tiles = ranges(np.zeros_like(lows), (highs - lows + _TILE - 1) // _TILE)
    lows = lows[owners] + tiles * _TILE
    for strand in batch.strands():
        exons = batch.exons.on(strand)
        tiled = strand.spans_from_layout(lows, np.minimum(lows + _TILE, highs[owners]))
        firsts = exons.starts + -exons.phases % 3 + 3
        lasts = exons.ends - 3 * (exons.kinds & TERMINAL > 0)
        in_exons = class_weights(_local_gc(strand, *exons[:2]), centres)
        # Beside AT-rich repeats, as in fungi, any other DNA would look like coding.
        gc = _local_gc(strand, *tiled)
        around = class_weights(gc, centres) * (gc > lowest_gc)
        counts.append(
            [strand.word_counts(firsts, lasts, weights, 3) for weights in in_exons]
            + [strand.word_counts(*tiled, weights) for weights in around]
            + [strand.word_counts(*spans) for spans in _noncoding_parts(exons)]
        )
    return np.asarray(np.sum(counts, axis=0))


class _SiteWindows(NamedTuple):
    words: Integers
    real: Booleans
    weights: Floats
    folds: Integers


def _windows(
    name: str, signal: Signal, prior: SignalModel | None, batches: Sequence[RegionBatch], seed: int
) -> _SiteWindows:
    parts, rng = [], np.random.default_rng(seed)
    total = sum(len(batch.layout.letters) for batch in batches)
    for number, batch in enumerate(batches):
        for strand in batch.strands():
            places = signal.places(strand)
            real = places[np.isin(places, _real_places(name, batch.exons.on(strand)), kind="table")]
            count = min(len(places), _DECOYS * len(strand) // (2 * total) + 1)
            annotated = np.append(real, _real_places(name, batch.others.on(strand)))
            decoys = np.sort(rng.choice(places, count, replace=False))
            decoys = decoys[~np.isin(decoys, annotated, kind="table")]
            odds = np.exp(prior.core_scores(strand, decoys)) if prior else np.ones(len(decoys))
            probabilities = np.clip(3 * odds, _EASY, 1)
            kept = rng.random(len(decoys)) < probabilities
            chosen = np.append(real, decoys[kept])
            words = strand.windows(chosen + signal.window.start, len(signal.window))
            weights = np.append(np.ones(len(real)), 1 / probabilities[kept])
            folds = np.full(len(chosen), number % FOLDS)
            parts.append(_SiteWindows(words, np.arange(len(chosen)) < len(real), weights, folds))
    return joined(parts)


def _lengths(batches: Sequence[RegionBatch], gaps: Integers) -> Lengths:
    exons = joined(batch.exons for batch in batches)
    genes = [gene for batch in batches for region in batch.regions for gene in region.genes]
    return Lengths.fitted(
        [(exons.ends - exons.starts)[exons.kinds == kind] for kind in range(4)],
        np.array([end - start for gene in genes for start, end in introns(gene)], np.int64),
        gaps,
        float(np.median([gene.end - gene.start for gene in genes])),
    )


def fitted_sensors(
    regions: Sequence[Annotated],
    gaps: Integers,
    code: int,
    prior: Sensors | None,
    *,
    cross_fitted: bool,
    seed: int,
    threads: int | None,
) -> list[Sensors]:
    """If `cross_fitted`, those fitted without each fold in turn; and last those fitted on all.

    A Markov chain scores its training exons too well, so the networks learn how far to trust it
    from exons that it has not seen. Region i is in fold i % FOLDS.
    """
    count = FOLDS * (1 + sum(len(region.record.letters) for region in regions) // (FOLDS * _BATCH))
    batches = [RegionBatch(regions[first::count]) for first in range(min(count, len(regions)))]
    folds, gc = range(0 if cross_fitted else FOLDS, FOLDS + 1), _gc_quantiles(batches)
    signals = signals_of(code)

    def signal_models(name: str) -> list[SignalModel]:
        usual = prior.signals[name] if prior else None
        words, real, weights, in_fold = _windows(name, signals[name], usual, batches, seed)
        examples = SignalExamples(signals[name], words, real, weights)
        return [examples.fitted(np.flatnonzero(in_fold != fold), usual) for fold in folds]

    by_fold = zip(*ordered_map(signal_models, signals, threads), strict=True)
    counts = list(ordered_map(lambda batch: _word_counts(batch, *gc), batches, threads))
    sensors, proteins = [], prior.proteins if prior else NO_PROTEINS
    for fold, models in zip(folds, by_fold, strict=True):
        rest = [index for index in range(len(batches)) if index % FOLDS != fold]
        rows = np.sum([counts[index] for index in rest], axis=0)
        kept = WordCounts(rows[:N_CLASSES], rows[N_CLASSES : 2 * N_CLASSES], *rows[2 * N_CLASSES :])
        content = ContentModel.fitted(kept, gc[1])
        lengths = _lengths([batches[index] for index in rest], gaps)
        sensors.append(
            Sensors(dict(zip(signals, models, strict=True)), content, lengths, proteins, code)
        )
    return sensors
