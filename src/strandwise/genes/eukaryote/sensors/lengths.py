"""How long exons, introns and intergenic DNA are, and the links that they make."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from strandwise.arrays import Floats, Integers, Singles
from strandwise.hmm import Link
from strandwise.hmm.special.candidates import EDGE

from ...kernels.exons import CODON, CUT, SPLICE
from ...structures import MIN_INTRON
from ..grammar import CUT_CLASS, INITIAL, INTERGENIC, INTERNAL, SINGLE, TERMINAL, joins

MAX_EXON = 30_000
LISTED_INTRONS = 200  # longer ones follow a mixture of geometric lengths
N_COMPONENTS = 3
LENGTH_KNOTS = np.geomspace(3, MAX_EXON, 80)
# Users give a gene finder stretches that hold genes, so an empty one weighs no more than this.
_GENELESS = 2000.0
# The odds of an intron at a sequence's edge: near 1 in a broken assembly, and 0 in a cut-out locus.
_PARTIAL = 0.1
_USUAL_KINDS = np.array([0.7, 0.7, 0.3, 0.3])  # of what follows an intron, or begins a gene


def _log_density(lengths: Integers, knots: Floats, width: float) -> Floats:
    """A kernel estimate on the scale of logarithms, with a broad part for what was not seen."""
    (distinct, counts), places = np.unique(lengths, return_counts=True), np.log(knots)
    near = np.exp(-0.5 * ((places[:, None] - np.log(distinct)) / width) ** 2) @ counts / width
    broad = 3 * np.exp(-0.5 * ((places - np.log(200)) / 1.5) ** 2) / 1.5
    return np.asarray(np.log((near + broad) / (len(lengths) + 3) / np.sqrt(2 * np.pi)) - places)


def _geometric_mixture(lengths: Integers, typical: float) -> Floats:
    """(components, 2) of weights and means, by EM, with pseudo-observations round `typical`."""
    seen = np.append(lengths, typical * np.geomspace(0.1, 10, 9)) + 1.0
    weights, means = np.full(N_COMPONENTS, 1 / N_COMPONENTS), np.quantile(seen, [0.3, 0.8, 0.98])
    for _ in range(100):
        logs = np.log(weights / means) - seen[:, None] / means
        posteriors = np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)) + 1e-9
        weights, means = posteriors.mean(axis=0), seen @ posteriors / posteriors.sum(axis=0)
    return np.column_stack([weights, means + 1])


@dataclass(frozen=True, eq=False)
class Lengths:
    exons: Floats  # (kinds, LENGTH_KNOTS): log-probabilities, plus how common the kind is
    short_introns: Floats  # log-probabilities from MIN_INTRON to LISTED_INTRONS
    long_introns: Floats  # (components, 2): the proportion of all introns, and the mean excess
    intergenic: Floats  # likewise

    @classmethod
    def fitted(
        cls, exons: Sequence[Integers], introns: Integers, gaps: Integers, span: float
    ) -> "Lengths":
        """`span` is a typical gene's, which stands in for gaps where genes come one a record."""
        densities = [_log_density(one, LENGTH_KNOTS, 0.9 * (len(one) + 1) ** -0.2) for one in exons]
        short = _log_density(introns, np.arange(MIN_INTRON, LISTED_INTRONS + 1.0), 0.05)
        long = introns[introns > LISTED_INTRONS] - LISTED_INTRONS
        mixture = _geometric_mixture(long, float(np.median(long)) if len(long) else 200.0)
        mixture[:, 0] *= (len(long) + 1) / (len(introns) + 2)
        counts = np.array([len(one) + 1 for one in exons])
        rivals = counts[[TERMINAL, SINGLE, INTERNAL, INITIAL]]
        common = np.log(counts / (counts + rivals) / _USUAL_KINDS)
        return cls(
            np.array(densities) + common[:, None], short, mixture, _geometric_mixture(gaps, span)
        )

    def _exon_rows(self) -> Floats:
        return self.exons

    @functools.cached_property
    def exon_scores(self) -> Singles:
        """By the sorts of an exon's two ends, and its length. A cut one is at least so long."""
        logs = np.log(np.maximum(np.arange(MAX_EXON + 1), 1))
        whole = np.array([np.interp(logs, np.log(LENGTH_KNOTS), row) for row in self._exon_rows()])
        longer = np.cumsum(np.exp(whole[:, ::-1]), axis=1)[:, ::-1] / 200
        scores = np.empty((3, 3, MAX_EXON + 1), np.float32)
        for ends in itertools.product(range(3), repeat=2):
            sorts = ([SPLICE, CODON] if sort == CUT else [sort] for sort in ends)
            kinds = [INITIAL * head + TERMINAL * tail for head, tail in itertools.product(*sorts)]
            scores[ends] = np.log(longer[kinds].sum(axis=0)) if CUT in ends else whole[kinds[0]]
        return scores

    def links(self, stops: Sequence[str], cuts: bool) -> list[Link]:
        """With `cuts`, an edge may also cut an exon or a short intron."""
        links = [Link(EDGE, CUT_CLASS, [0.0]), Link(CUT_CLASS, EDGE, [0.0])]
        for weight, mean in self.intergenic:
            links.append(Link(INTERGENIC, INTERGENIC, [np.log(weight / mean)], 0, -1 / mean))
            links.append(Link(EDGE, EDGE, [np.log(weight * min(mean, _GENELESS))], 0, -1 / mean))
            links += _to_edges(INTERGENIC, weight, mean)
        for pair in joins(stops):
            links.append(Link(*pair, self.short_introns, MIN_INTRON))
            links += [
                Link(*pair, [np.log(weight / mean)], LISTED_INTRONS + 1, -1 / mean)
                for weight, mean in self.long_introns
            ]
        longer = np.logaddexp.accumulate(self.short_introns[::-1])[::-1] + np.log(_PARTIAL)
        longer = np.pad(longer, (MIN_INTRON, 0), "edge")
        for state in range(INTERGENIC + 1, CUT_CLASS):
            for weight, mean in self.long_introns:
                links += _to_edges(state, weight * _PARTIAL, mean)
            if cuts:
                links += [Link(EDGE, state, longer), Link(state, EDGE, longer)]
        return links


def _to_edges(state: int, weight: float, mean: float) -> list[Link]:
    """A stretch that an edge cuts has the probability of lasting at least so long."""
    scores = [np.log(weight)]
    return [Link(EDGE, state, scores, 0, -1 / mean), Link(state, EDGE, scores, 0, -1 / mean)]
