"""The genes of contigs under one genetic code."""

import numpy as np

from strandwise.arrays import Floats, Integers, Singles

from ..chains import rows_of
from ..prokaryote.frames import MAX_LENGTH, PIECE, best_by_stop
from ..prokaryote.parsing import GeneColumns, OrfParse, ScoredOrfs, in_layout
from ..strands import GenomeLayout, Strand
from .codon_pairs import gc_classes
from .features import OrfEvidence, StrandEvidence
from .model import MetagenomeModel
from .network import Perceptrons

# A candidate must score this much, and be this near to the best with its stop. The links on its
# two sides cost about 7, and each of its bases saves what one between genes would cost.
SCREENING, _SCORING, _SAVED = (3.5, 5.0), (2.5, 6.0), 1 / 200
_MIN_POSTERIOR = 0.47  # half of the F1 that can be had, which is where F1 is greatest
_START_WEIGHT = 0.3


def favoured(
    evidence: OrfEvidence, network: Perceptrons, limits: tuple[float, float]
) -> tuple[Integers, Floats]:
    """The candidates that pass, and their scores."""
    scores = network.scores(evidence.features)
    gains = scores + _SAVED * (evidence.orfs.ends - evidence.orfs.starts)
    kept = np.flatnonzero(
        gains > np.maximum(best_by_stop(evidence.orfs, gains) - limits[1], limits[0])
    )
    return kept, scores[kept]


class ContigParse:
    def __init__(self, layout: GenomeLayout, model: MetagenomeModel, code: int) -> None:
        classes = gc_classes(layout)

        def score(strand: Strand) -> tuple[ScoredOrfs, Singles]:
            known = StrandEvidence(strand, classes, model.table, code)
            cheap = known.cheap()
            whole, tallies = known.whole(cheap.chosen(favoured(cheap, model.screen, SCREENING)[0]))
            kept, scores = favoured(whole, model.scorer, _SCORING)
            return in_layout(strand, rows_of(whole.orfs, kept), scores), tallies[:, kept]

        parts, tallies = zip(*layout.map_strands(score, PIECE, MAX_LENGTH, 1), strict=True)
        self._parse, self._tallies = OrfParse(layout, parts, model.spacing), np.hstack(tallies)
        self._posteriors, self._log_totals = self._parse.lattice.posterior(self._parse.found.scores)
        self._lengths = layout.lengths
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
