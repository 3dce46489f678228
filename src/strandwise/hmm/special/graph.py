"""The likely part of a candidate lattice as a directed acyclic graph, for lattice rescoring.

A lattice's links are implicit, and weigh only a gap's length. Here each likely link is an edge,
as each likely candidate is, so that a second model can give either any score.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers, ranges, run_bounds

from .candidates import EDGE, CandidateLattice, Link

_EXIT, _ENTRY = range(2)


class Boundaries(NamedTuple):
    """The nodes: each sequence's two edges, and the candidates' ends, by sequence and place."""

    sequences: Integers
    places: Integers
    classes: Integers


class SegmentGraph(NamedTuple):
    """Edges in order of their sources. A path crosses each sequence from edge to edge."""

    nodes: Boundaries
    sources: Integers
    targets: Integers
    candidates: Integers  # each edge's index in the lattice, or -1 for a link
    scores: Floats  # the lattice's

    def _sweep(self, scores: Floats, backward: bool, best: bool) -> tuple[Floats, Integers]:
        from strandwise.hmm.kernels.special.graph import sweep_edges

        assert scores.shape == self.sources.shape
        bounds = run_bounds(self.nodes.sequences)
        weights = np.full(len(self.nodes.places), -np.inf)
        weights[bounds[1:] - 1 if backward else bounds[:-1]] = 0
        previous = np.full(len(weights), -1, np.int64)
        sources, targets = (self.sources, self.targets)[:: -1 if backward else 1]
        sweep_edges(
            sources, targets, np.asarray(scores, np.float64), backward, best, weights, previous
        )
        return weights, previous

    def posteriors(self, scores: Floats) -> Floats:
        """Each edge's probability of being on the path, by forward-backward."""
        before, after = (self._sweep(scores, backward, False)[0] for backward in (False, True))
        totals = after[run_bounds(self.nodes.sequences)[:-1]][self.nodes.sequences]
        through = (before - totals)[self.sources] + scores + after[self.targets]
        return np.asarray(np.exp(np.minimum(through, 0.0)))

    def viterbi(self, scores: Floats) -> Integers:
        """The edges of the best path, in order."""
        from strandwise.hmm.kernels.special.candidates import trace

        edges = self._sweep(scores, False, True)[1]
        on_path = np.zeros(len(edges), bool)
        previous = np.where(edges < 0, -1, self.sources[edges]).astype(np.int32)
        trace(run_bounds(self.nodes.sequences), previous, on_path)
        return np.asarray(edges[on_path & (edges >= 0)])

    def expected_sums(
        self, posteriors: Floats, values: Floats, restarts: Booleans
    ) -> tuple[Floats, Floats]:
        """Given that the path meets a node, the sums of (edges, k) `values` to its left and right.

        Each sum goes as far as the nearest edge of `restarts`.
        """
        from strandwise.hmm.kernels.special.graph import carry_sums

        assert len(values) == len(posteriors) == len(restarts) == len(self.sources)
        sums = np.zeros((2, len(self.nodes.places), values.shape[1]))
        for backward in (False, True):
            sources, targets = (self.sources, self.targets)[:: -1 if backward else 1]
            given = posteriors / (np.bincount(targets, posteriors)[targets] + 1e-300) * ~restarts
            carry_sums(sources, targets, given, values, backward, sums[int(backward)])
        return sums[0], sums[1]


def link_weights(links: Sequence[Link], gaps: Integers) -> Floats:
    """The log-weight of each gap under a mixture of links."""
    weights = np.full(len(gaps), -np.inf)
    for _, _, table, shortest, log_tail in links:
        beyond = gaps - shortest - len(table) + 1
        logs = table[np.clip(gaps - shortest, 0, len(table) - 1)]
        logs[beyond > 0] += log_tail * beyond[beyond > 0]
        weights = np.logaddexp(weights, np.where(gaps < shortest, -np.inf, logs))
    return weights


def _reachable(
    links: Sequence[Link], nodes: Boundaries, weights: Floats, exits: Integers, entries: Integers
) -> tuple[Integers, Integers]:
    """All pairs whose two `weights` and link may add up to more than 0."""
    sequences, places, _ = nodes
    keys = sequences * 2**41 + places
    firsts = np.searchsorted(keys[entries], keys[exits])
    listed = max(link.shortest + len(link.log_weights) for link in links)
    stops = np.searchsorted(keys[entries], keys[exits] + listed)
    if (slope := max(link.log_tail for link in links)) > -np.inf:
        # Past its table no weight lies above this line, so the best entry still to come bounds it.
        height = link_weights(links, np.array([listed]))[0] - slope * listed
        ahead = weights[entries] + slope * places[entries]
        needed = slope * places[exits] - weights[exits] - height
        span = np.ptp(np.append(ahead, needed)) + 1  # keeps sequences apart
        best = np.maximum.accumulate((ahead - span * sequences[entries])[::-1])[::-1]
        stops = np.maximum(stops, np.searchsorted(-best, span * sequences[exits] - needed))
    owners, paired = ranges(firsts, np.maximum(stops, firsts))
    return exits[owners], entries[paired]


def _nodes(lattice: CandidateLattice) -> tuple[Boundaries, Booleans, Integers, Integers]:
    """With which are exits, and the entry and exit of each candidate and then of each sequence."""
    sequences, starts, ends, entries, exits = lattice.candidates
    lengths, edges = lattice.lengths, np.full(len(lattice.lengths), EDGE)
    owners = np.tile(np.append(sequences, np.arange(len(lengths))), 2)
    places = np.concatenate([starts, lengths, ends, edges])
    classes = np.concatenate([entries, edges, exits, edges])
    sides = np.repeat([_ENTRY, _EXIT], len(owners) // 2)
    origins = np.cumsum(lengths + 1) - lengths - 1
    keys = ((origins[owners] + places) * 2 + sides) * (classes.max() + 1) + classes
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    nodes = Boundaries(owners[firsts], places[firsts], classes[firsts])
    entries, exits = numbers.reshape(2, -1)
    return nodes, sides[firsts] == _EXIT, entries, exits


def _likely_links(
    links: Sequence[Link], nodes: Boundaries, is_exit: Booleans, weights: Floats, wanted: Integers
) -> Iterator[tuple[Integers, Integers, Floats]]:
    """Sources, targets and log-weights. `wanted` holds pairs of nodes to keep in any case."""
    ordered = sorted(links, key=lambda link: link[:2])
    for (source, target), group in itertools.groupby(ordered, lambda link: link[:2]):
        exits = np.flatnonzero((nodes.classes == source) & is_exit & (weights > -np.inf))
        entries = np.flatnonzero((nodes.classes == target) & ~is_exit & (weights > -np.inf))
        if not (len(exits) and len(entries)):
            continue
        mixture = list(group)
        lefts, rights = nodes.classes[wanted]
        forced = wanted[:, (lefts == source) & (rights == target)]
        pairs = np.hstack([forced, _reachable(mixture, nodes, weights, exits, entries)])
        scores = link_weights(mixture, nodes.places[pairs[1]] - nodes.places[pairs[0]])
        kept = weights[pairs[0]] + scores + weights[pairs[1]] > 0
        kept[: forced.shape[1]] = scores[: forced.shape[1]] > -np.inf
        yield pairs[0, kept], pairs[1, kept], scores[kept]


def likely_graph(
    lattice: CandidateLattice, scores: Floats, threshold: float, gaps: Integers | None = None
) -> SegmentGraph:
    """Of all candidates, the best chain's links, and the links whose posterior passes `threshold`.

    Links across `gaps`, which are columns of (sequence, start, end), are kept too. No link may be
    an overlap, none's weight may rise in its tail, and each sequence must have a chain.
    """
    assert all(link.shortest >= 0 and link.log_tail <= 0 for link in lattice.links)
    nodes, is_exit, entries, exits = _nodes(lattice)
    before, after, totals = lattice.forward_backward(scores)
    count = len(scores)
    # A link's log posterior less log(threshold) is the sum of its weight and its two nodes'.
    weights = np.full(len(is_exit), -np.inf)
    np.logaddexp.at(weights, exits, np.append(before + scores, np.zeros(len(totals))))
    np.logaddexp.at(weights, entries, np.append(scores + after, np.zeros(len(totals))))
    weights[is_exit] -= totals[nodes.sequences[is_exit]] + np.log(threshold)
    on_chain = np.append(lattice.viterbi(scores).chosen, np.arange(count, len(exits)))
    wanted = np.sort([exits[on_chain], entries[on_chain]])
    if gaps is not None:
        wanted = np.hstack([wanted, _across(nodes, is_exit, gaps)])
    links = _likely_links(lattice.links, nodes, is_exit, weights, wanted)
    parts = zip((entries[:count], exits[:count], scores), *links, strict=True)
    sources, targets, all_scores = map(np.concatenate, parts)
    # Candidates that share both nodes stay apart, and a link that was found twice is kept once.
    candidates = np.append(np.arange(count), np.full(len(sources) - count, -1))
    keys = sources * (len(is_exit) + count) + np.where(candidates < 0, targets, candidates)
    order = np.unique(keys, return_index=True)[1]
    return SegmentGraph(nodes, sources[order], targets[order], candidates[order], all_scores[order])


def _across(nodes: Boundaries, is_exit: Booleans, gaps: Integers) -> Integers:
    """Each exit at a gap's start, with each entry at its end."""
    keys = (nodes.sequences * 2**41 + nodes.places) * 2 + np.where(is_exit, _EXIT, _ENTRY)

    def at(wanted: Integers) -> tuple[Integers, Integers]:
        return ranges(np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, "right"))

    starts, ends = (gaps[0] * 2**41 + gaps[1:]) * 2
    owners, exits = at(starts + _EXIT)
    pairs, entries = at(ends[owners] + _ENTRY)
    return np.array([exits[pairs], entries])
