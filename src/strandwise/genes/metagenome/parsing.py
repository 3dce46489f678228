"""The genes of contigs under one genetic code."""

import numpy as np

from strandwise.arrays import Floats, Integers

from ..chains import joined, rows_of
from ..prokaryote.frames import MAX_LENGTH, PIECE, best_by_stop
from ..prokaryote.parsing import GeneColumns, OrfParse, ScoredOrfs, in_layout
from ..strands import GenomeLayout, Strand
from .codon_pairs import gc_classes
from .features import FullEvidence, OrfEvidence, StrandEvidence
from .model import MetagenomeModel
from .neighbours import Usage, shared_features

# A candidate must gain this much, and be this near to the best with its stop. The links on its
# two sides cost about 7, and each of its bases saves what one between genes would cost.
_MIN_GAIN, _BEAM, _SAVED = 3.5, 5.0, 1 / 200
_MIN_POSTERIOR = 0.47  # half of the F1 that can be had, which is where F1 is greatest
_START_WEIGHT = 0.3


def screened(
    layout: GenomeLayout, classes: Integers, model: MetagenomeModel, code: int
) -> tuple[OrfParse, FullEvidence, Usage]:
    """The candidates that the screen passes, with its scores, and what is known of them."""

    def score(strand: Strand) -> tuple[ScoredOrfs, FullEvidence]:
        known = StrandEvidence(strand, classes, model.table, code)
        orfs, features = known.cheap()
        scores = model.screen.scores(features)
        gains = scores + _SAVED * (orfs.ends - orfs.starts)
        kept = np.flatnonzero(gains > np.maximum(best_by_stop(orfs, gains) - _BEAM, _MIN_GAIN))
        passed = OrfEvidence(rows_of(orfs, kept), features.take(kept, axis=1))
        return in_layout(strand, passed.orfs, scores[kept]), known.whole(passed)

    parts, known = zip(*layout.map_strands(score, PIECE, MAX_LENGTH, 1), strict=True)
    parse, evidence = OrfParse(layout, parts, model.spacing), joined(known)
    owners = parse.lattice.candidates.sequences
    return parse, evidence, Usage(owners, parse.stops(), parse.posteriors(), *evidence[2:])


class ContigParse:
    def __init__(self, layout: GenomeLayout, model: MetagenomeModel, code: int) -> None:
        classes = gc_classes(layout)
        self._parse, evidence, usage = screened(layout, classes, model, code)
        features = np.vstack([evidence.features.T, shared_features(usage, len(layout.lengths))])
        scores = model.scorer.scores(features)
        self._posteriors, self._log_totals = self._parse.lattice.posterior(scores)
        self._tallies, self._lengths = evidence.tallies.T, layout.lengths
        self.gc_classes = classes[layout.origins + layout.lengths // 2]

    def genes(self) -> GeneColumns:
        """The chain with the most stops expected to be right, each with its likeliest start."""
        stops = self._parse.stop_posteriors(self._posteriors)
        gains = stops - _MIN_POSTERIOR + _START_WEIGHT * self._posteriors
        gains[stops < _MIN_POSTERIOR] = -np.inf
        return self._parse.genes(self._parse.lattice.viterbi(gains, link_scale=0).chosen, stops)

    def tallies(self, lengths: Integers) -> Floats:
        """(sequences, tallies): expected sums over genes, the log of the parses' sum, kb and 1.

        They are scaled to the sequences' own `lengths`, since a circle is read more than once.
        """
        owners, count = self._parse.lattice.candidates.sequences, len(lengths)
        sums = [np.bincount(owners, row * self._posteriors, count) for row in self._tallies]
        scaled = np.array([*sums, self._log_totals / 10]) * lengths / np.maximum(self._lengths, 1)
        return np.column_stack([*scaled, lengths / 1000, np.ones(count)])
