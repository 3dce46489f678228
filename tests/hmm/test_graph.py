"""A lattice's likely part as a graph, against the lattice and against the list of all paths."""

import itertools

import numpy as np
import pytest

from strandwise.hmm import CandidateLattice, Candidates, Link
from strandwise.hmm.special.graph import likely_graph


def random_lattice(rng, lengths, count):
    lengths = np.array(lengths)
    sequences = rng.choice(np.flatnonzero(lengths), count)
    starts = rng.integers(lengths[sequences])
    ends = np.minimum(starts + rng.integers(1, 7, count), lengths[sequences])
    candidates = Candidates(sequences, starts, ends, *rng.integers(1, 3, (2, count)))
    links = [Link(0, 0, [0.0], 0, -0.3)]
    for pair in [*itertools.product(range(3), repeat=2), (1, 2), (2, 2)]:
        tail = rng.choice([-0.05, -0.5, -np.inf])
        links.append(Link(*pair, rng.normal(size=rng.integers(1, 8)), rng.integers(3), tail))
    return CandidateLattice(candidates, links, lengths), rng.normal(1, 2, count)


def paths_from(graph, node, last):
    if node == last:
        yield []
    for edge in np.flatnonzero(graph.sources == node):
        yield from ([edge, *rest] for rest in paths_from(graph, graph.targets[edge], last))


def links_of(graph):
    marks = graph.candidates < 0
    return list(zip(graph.sources[marks], graph.targets[marks], strict=True))


@pytest.mark.parametrize("seed", range(10))
def test_exactly_the_likely_links_and_the_best_chain_are_kept(seed):
    lattice, scores = random_lattice(np.random.default_rng(seed), [150, 0, 90], 70)
    whole, pruned = (likely_graph(lattice, scores, threshold) for threshold in (1e-200, 0.02))
    posteriors, candidates = whole.posteriors(whole.scores), whole.candidates >= 0
    expected = lattice.posterior(scores).posteriors[whole.candidates[candidates]]
    assert posteriors[candidates] == pytest.approx(expected, abs=1e-9)
    likely = set(itertools.compress(links_of(whole), posteriors[~candidates] > 0.02))
    extra = set(links_of(pruned)) - likely
    assert likely <= set(links_of(pruned))
    assert len(extra) <= len(lattice.viterbi(scores).chosen) + 3
    assert np.isfinite(pruned.posteriors(pruned.scores)).all()


def test_links_across_given_gaps_are_kept():
    candidates = Candidates([0, 0, 0], [0, 20, 40], [10, 30, 50], [1] * 3, [1] * 3)
    links = [Link(*pair, [0.0], 0, -0.1) for pair in itertools.product(range(2), repeat=2)]
    lattice, scores = CandidateLattice(candidates, links, [50]), np.full(3, 30.0)
    plain = likely_graph(lattice, scores, 0.01)
    more = likely_graph(lattice, scores, 0.01, np.array([[0, 0], [10, 11], [40, 40]]))
    ((source, target),) = set(links_of(more)) - set(links_of(plain))
    assert more.nodes.places[[source, target]].tolist() == [10, 40]


@pytest.mark.parametrize("seed", range(10))
def test_every_path(seed):
    rng = np.random.default_rng(seed)
    graph = likely_graph(*random_lattice(rng, [25, 14], 11), 1e-3)
    scores, values = rng.normal(size=len(graph.sources)), rng.normal(size=(len(graph.sources), 2))
    restarts, best = rng.random(len(scores)) < 0.3, []
    expected, met = np.zeros(len(scores)), np.zeros(len(graph.nodes.places))
    sums = np.zeros((2, len(met), 2))
    for sequence in range(2):
        nodes = np.flatnonzero(graph.nodes.sequences == sequence)
        paths = list(paths_from(graph, nodes[0], nodes[-1]))
        weights = np.exp([scores[path].sum() for path in paths])
        best += paths[weights.argmax()]
        for path, weight in zip(paths, weights / weights.sum(), strict=True):
            expected[path] += weight
            met[[nodes[0], *graph.targets[path]]] += weight
            for side, (edges, ends) in enumerate(
                [(path, graph.targets), (path[::-1], graph.sources)]
            ):
                total = np.zeros(2)
                for edge in edges:
                    total = (total + values[edge]) * ~restarts[edge]
                    sums[side, ends[edge]] += weight * total
    assert graph.posteriors(scores) == pytest.approx(expected, abs=1e-12)
    assert graph.viterbi(scores).tolist() == best
    found = np.array(graph.expected_sums(expected, values, restarts))
    assert found * met[:, None] == pytest.approx(sums, abs=1e-12)
