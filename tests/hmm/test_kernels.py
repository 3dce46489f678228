"""Each compiled structure against its plain twin, across tiles, blocks, batches and threads."""

import numpy as np
import pytest
import scipy.sparse

import strandwise as sw
from strandwise.hmm import Distinct
from strandwise.hmm.decode import burn_in

from builders import EMISSION_KINDS, random_data, random_model
from twins import Plain, log_emissions

pytestmark = pytest.mark.usefixtures("tiny_tiles")

# Every width of the dense kernel, with and without padding; listed edges; chains that never forget.
MODELS = [
    *[(n_states, "dense") for n_states in (1, 2, 3, 4, 7, 8, 11, 19, 35)],
    (5, "jumpy"),
    (4, "ring"),
    (40, "ring"),
    (2, "left to right"),
    (30, "left to right"),
    (3, "cycle"),
    (2, "identity"),
    (2, "redraw"),
    (6, "redraw"),
]
LENGTHS = [1300, 1, 22, 2, 21, 64, 3, 5, 130, 17, 42, 43, 700]


def check_against_twin(model, sequences, distances=None, atol=1e-10):
    twins = [
        Plain(model, x, None if distances is None else distances[number])
        for number, x in enumerate(sequences)
    ]
    totals = model.log_likelihood_each(sequences, distances=distances)
    np.testing.assert_allclose(totals, [twin.log_likelihood() for twin in twins], 1e-12, 1e-12)
    for path, twin in zip(model.viterbi_each(sequences, distances=distances), twins, strict=True):
        assert path.log_probability == pytest.approx(twin.best_score(), rel=1e-12)
        assert twin.path_score(path.states) == pytest.approx(twin.best_score(), rel=1e-12)
    expected = [twin.posterior() for twin in twins]
    blocks = list(model.posterior_blocks(sequences, distances=distances))
    found = np.concatenate([block.probabilities for block in blocks])
    np.testing.assert_allclose(found, np.concatenate(expected), atol=atol)
    for number, start, probabilities in blocks:
        np.testing.assert_allclose(probabilities[0], expected[number][start], atol=atol)
    each = model.posterior_each(sequences, distances=distances)
    np.testing.assert_allclose(np.concatenate(each), np.concatenate(expected), atol=atol)
    for number, x in enumerate(sequences[:4]):  # alone, a short one takes another way
        alone = {"distances": distances and distances[number]}
        np.testing.assert_allclose(model.posterior(x, **alone), expected[number], atol=atol)
        assert model.log_likelihood(x, **alone) == pytest.approx(totals[number], rel=1e-12)
        best = twins[number].path_score(model.viterbi(x, **alone).states)
        assert best == pytest.approx(twins[number].best_score(), rel=1e-12)
    return twins


@pytest.mark.parametrize(("n_states", "chain"), MODELS)
@pytest.mark.parametrize("emission", ["order 2", "gaussian"])
def test_inference_and_counts(n_states, chain, emission):
    rng = np.random.default_rng(n_states)
    ends = emission == "gaussian" and chain != "redraw"
    model = random_model(rng, n_states, chain, emission, ends)
    sequences, distances = zip(*(random_data(rng, model, n) for n in LENGTHS), strict=True)
    distances = distances if chain == "redraw" else None
    twins = check_against_twin(model, sequences, distances)

    stepped = model.fit(sequences, distances=distances, max_iterations=1).model
    posteriors = [twin.posterior() for twin in twins]
    np.testing.assert_allclose(stepped.start, np.mean([p[0] for p in posteriors], 0), atol=1e-10)
    pairs = np.concatenate([twin.pair_posteriors() for twin in twins])
    if chain == "redraw":
        gaps = np.concatenate(distances)
        moved = -np.expm1(-0.1 * gaps)[:, None, None] * model.transitions.redraw
        whole = moved + np.exp(-0.1 * gaps)[:, None, None] * np.eye(n_states)
        redraws = (pairs * moved / np.where(whole > 0, whole, 1)).sum(axis=1)
        np.testing.assert_allclose(stepped.transitions.redraw, redraws.sum(0) / redraws.sum())
        inside = (gaps > 0) & np.isfinite(gaps)
        events = redraws.sum(1)[inside] * 0.1 * gaps[inside] / -np.expm1(-0.1 * gaps[inside])
        assert stepped.transitions.rate == pytest.approx(events.sum() / gaps[inside].sum())
    else:
        counts, last = pairs.sum(axis=0), sum(p[-1] for p in posteriors) * ends
        totals = counts.sum(axis=1) + last
        seen = totals > 1e-100
        expected = counts[seen] / totals[seen, None]
        np.testing.assert_allclose(stepped.transitions.matrix[seen], expected, atol=1e-9)
        if ends:
            np.testing.assert_allclose(stepped.end[seen], last[seen] / totals[seen], atol=1e-9)
    x, weights = np.concatenate(sequences), np.concatenate(posteriors)
    if emission == "gaussian":
        weights, x = weights[~np.isnan(x)], x[~np.isnan(x)]
        seen = weights.sum(axis=0) > 1e-100
        means = x @ weights[:, seen] / weights[:, seen].sum(axis=0)
        np.testing.assert_allclose(stepped.emissions.means[seen], means, atol=1e-8)
    else:
        # Occurrences of symbol 2 after 0, 1, within one sequence.
        after = np.concatenate(
            [np.r_[False, False, (s[:-2] == 0) & (s[1:-1] == 1)][: len(s)] for s in sequences]
        )
        totals = weights[after & (x >= 0)].sum(axis=0)
        seen = totals > 1e-100
        fractions = weights[after & (x == 2)].sum(axis=0)[seen] / totals[seen]
        np.testing.assert_allclose(
            stepped.emissions.probabilities[seen, 1, 2], fractions, atol=1e-9
        )


@pytest.mark.parametrize(("n_states", "chain"), [(3, "dense"), (40, "ring"), (2, "redraw")])
def test_threads_change_no_bit(n_states, chain):
    rng = np.random.default_rng(0)
    model = random_model(rng, n_states, chain, "mixture")
    x, distances = random_data(rng, model, 5000)

    def results(threads):
        options = {"distances": distances, "threads": threads}
        each = None if distances is None else [distances]
        fit = model.fit([x], distances=each, threads=threads, max_iterations=2, restarts=1)
        return [
            model.log_likelihood(x, **options),
            model.viterbi(x, **options).states,
            model.posterior(x, **options),
            model.posterior_decode(x, legal=True, **options).states,
            model.sample_posterior(x, 2, seed=3, **options),
            fit.model.emissions.sds,
            fit.restart_log_likelihoods,
        ]

    for alone, shared in zip(results(1), results(5), strict=True):
        np.testing.assert_array_equal(alone, shared)


@pytest.mark.parametrize(("n_states", "chain"), [(3, "dense"), (40, "ring"), (2, "identity")])
def test_posterior_samples_do_not_depend_on_the_tiles(n_states, chain, monkeypatch):
    rng = np.random.default_rng(1)
    model = random_model(rng, n_states, chain)
    x, _ = random_data(rng, model, 3000)
    tiled = model.sample_posterior(x, 3, seed=7)
    monkeypatch.setattr("strandwise.hmm.decode.tiling.TILE", 3000)
    np.testing.assert_array_equal(tiled, model.sample_posterior(x, 3, seed=7))
    assert all(model.path_log_probability(x, path) > -np.inf for path in tiled)


@pytest.mark.parametrize("emission", EMISSION_KINDS)
def test_every_emission_across_pieces(emission, monkeypatch):
    monkeypatch.setattr("strandwise.hmm.decode.tiling.TILE", 432)
    rng = np.random.default_rng(5)
    model = random_model(rng, 3, emission=emission)
    check_against_twin(model, [random_data(rng, model, n, 0.01)[0] for n in (430, 145, 17, 700)])


@pytest.mark.parametrize(("stay", "guessed"), [(0.9, True), (0.99999, False)])
def test_entries_from_a_burn_in_are_checked_and_mended(stay, guessed, monkeypatch):
    """Across missing values the chain forgets nothing, so the guesses there are wrong."""
    monkeypatch.undo()
    monkeypatch.setattr("strandwise.hmm.decode.tiling._FEW_TILES", 1)
    monkeypatch.setattr("strandwise.hmm.decode.tiling._BLOCK_POSITIONS", 4000)
    monkeypatch.setattr("strandwise.hmm.decode.lattice._KEPT_CELLS", 0)
    monkeypatch.setattr("strandwise.hmm.train.fast_forward._MAX_CELLS", 0)
    monkeypatch.setattr(burn_in, "_MIN_TILES", 8)
    monkeypatch.setattr(burn_in, "_PLACES", 8)
    lengths = []
    monkeypatch.setattr(
        "strandwise.hmm.decode.smoothing.burn_in_length",
        lambda lattice: lengths.append(burn_in.burn_in_length(lattice)) or lengths[-1],
    )
    emissions = sw.Gaussian([0, 3 if guessed else 0.1], [1, 1])
    model = sw.HMM([0.5, 0.5], [[stay, 1 - stay], [1 - stay, stay]], emissions)
    sequences = [model.sample(n, seed=n).observations for n in (7500, 300, 870, 1700)]
    sequences[3][400:900] = sequences[2][420:] = np.nan
    sequences[3][390:400] = 3
    twins = check_against_twin(model, sequences)
    counts = sum(twin.pair_posteriors().sum(axis=0) for twin in twins)
    fit = model.fit(sequences, max_iterations=1)
    assert fit.log_likelihoods[0] == pytest.approx(sum(t.log_likelihood() for t in twins), 1e-13)
    np.testing.assert_allclose(fit.model.transitions.matrix, counts / counts.sum(1)[:, None], 1e-9)
    assert bool(lengths[-1]) == guessed


def test_a_ladder_of_distant_levels():
    """Most states underflow at every position, and the outlier's way needs them all."""
    size = 24
    moves = np.eye(size) * 20 + np.eye(size, k=1) + np.eye(size, k=-1)
    levels = sw.Gaussian(6.0 * np.arange(size), np.ones(size))
    model = sw.HMM(np.eye(size)[0], moves / moves.sum(1, keepdims=True), levels)
    sequences = [model.sample(n, seed=n).observations for n in (600, 20, 50, 9)]
    sequences[0][300:340] = 130
    counts = check_against_twin(model, sequences, atol=1e-8)[1].pair_posteriors().sum(axis=0)
    stepped, seen = model.fit(sequences[1:2], max_iterations=1).model, counts.sum(1) > 1e-9
    expected = counts[seen] / counts[seen].sum(1)[:, None]
    np.testing.assert_allclose(stepped.transitions.matrix[seen], expected, atol=1e-9)


def test_legal_decoding_of_a_long_sequence():
    rng = np.random.default_rng(2)
    model = random_model(rng, 4, "ring")
    x, _ = random_data(rng, model, 2000)
    twin = Plain(model, x)
    twin.emissions, twin.start = twin.posterior(), np.zeros(4)
    twin.steps = [np.where(step > -np.inf, 0, -np.inf) for step in twin.steps]
    decoded = model.posterior_decode(x, legal=True)
    assert twin.path_score(decoded.states) == pytest.approx(twin.best_score(), rel=1e-12)


def test_a_large_dense_matrix():
    rng = np.random.default_rng(6)
    model = random_model(rng, 99)
    sequences = [random_data(rng, model, n)[0] for n in (70, 9)]
    counts = sum(t.pair_posteriors().sum(axis=0) for t in check_against_twin(model, sequences))
    stepped = model.fit(sequences, max_iterations=1).model
    np.testing.assert_allclose(stepped.transitions, counts / counts.sum(1)[:, None], atol=1e-12)


def test_many_states_from_a_sparse_matrix():
    rng = np.random.default_rng(3)
    dense = random_model(rng, 1030, "ring")
    model = dense.replace(transitions=scipy.sparse.csr_array(dense.transitions.matrix))
    check_against_twin(model, [random_data(rng, model, 25)[0]])


def test_a_state_that_falls_far_behind_can_still_win():
    """Scaled arithmetic alone loses the first state for good during the run of 1s."""
    emissions = sw.Categorical([[0.9, 0.1], [0.1, 0.9]])
    model = sw.HMM([1, 0], [[0.99, 0.01], [0, 1]], emissions)
    x = np.repeat([1, 0], [500, 2000])
    check_against_twin(model, [x])
    assert model.posterior(x)[400, 0] == pytest.approx(1)


@pytest.mark.parametrize("chain", ["dense", "ring", "left to right", "identity", "redraw"])
@pytest.mark.parametrize("spread", [30, 300, 3000])
def test_extreme_likelihoods_and_zeros(chain, spread):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        model = random_model(rng, 3, chain, ends=seed == 0 and chain != "redraw")
        _, distances = random_data(rng, model, 600)
        path = model.replace(emissions=sw.Categorical(np.eye(3)))
        path, distances = random_data(rng, path, 600, missing=0)
        logs = -rng.exponential(1, (600, 3))
        logs -= spread * rng.random((600, 3)) * (rng.random((600, 1)) < 0.1)
        logs[(rng.random((600, 3)) < 0.02 * seed) & (np.arange(3) != path[:, None])] = -np.inf
        model = model.replace(emissions=sw.LogLikelihoods(3))
        each = None if distances is None else [distances]
        check_against_twin(model, [logs], each, atol=1e-8)
        drawn = model.sample_posterior(logs, seed=0, distances=distances)[0]
        assert Plain(model, logs, distances).posterior()[np.arange(600), drawn].min() > 1e-7


@pytest.mark.parametrize("tiny", [1e-60, 1e-150, 1e-250, 1e-310])
def test_tiny_transitions_that_the_data_force(tiny):
    emissions = sw.Categorical([[1, 0, 0], [0, 1 - 1e-120, 1e-120], [0, 0, 1]])
    model = sw.HMM([1, 0, 0], [[1, tiny, 0], [0, 1, tiny], [tiny, 0, 1]], emissions)
    x = np.repeat([0, 1, 2, 0, 1, 2, 1], [30, 1, 1, 50, 7, 3, 60])
    check_against_twin(model, [x])
    assert np.isfinite(model.fit([x], max_iterations=3).log_likelihoods).all()


@pytest.mark.parametrize("rare", [1e-6, 1e-12, 1e-24, 1e-49, 1e-99])
@pytest.mark.parametrize("lengths", [(40, 90), (9, 12)])
def test_no_underflow_slips_between_two_looks(rare, lengths):
    """The lengths are those of a sequence of several tiles, and of one."""
    emissions = sw.Categorical([[1 - rare, rare], [rare, 1 - rare]])
    model = sw.HMM([1, 0], [[0.9, 0.1], [0, 1]], emissions)
    x = np.repeat([1, 0], lengths)
    for sequence in (x, 1 - x[::-1]):
        (twin,) = check_against_twin(model, [sequence])
        counts = twin.pair_posteriors().sum(axis=0)[0]
        stepped = model.fit([sequence], max_iterations=1).model
        np.testing.assert_allclose(stepped.transitions.matrix[0], counts / counts.sum(), atol=1e-9)


def test_distinct_observations_with_huge_densities():
    model = sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], sw.LogLikelihoods(2))
    rows, kinds = np.array([[300.0, 301.0], [90.0, 88.0]]), np.arange(200) // 7 % 2
    listed = model.replace(emissions=Distinct(model.emissions, rows))
    np.testing.assert_allclose(listed.posterior(kinds), Plain(model, rows[kinds]).posterior())


@pytest.mark.parametrize("chain", ["dense", "left to right"])
def test_far_outliers(chain):
    rng = np.random.default_rng(4)
    model = random_model(rng, 2, chain, "gaussian")
    x, _ = random_data(rng, model, 500)
    x[[0, 100, 101, 499]] = [40, -3000, 500, 2000]
    check_against_twin(model, [x], atol=1e-7)
    x[250] = 1e50
    assert np.isfinite(model.log_likelihood(x))
    np.testing.assert_allclose(model.posterior(x).sum(axis=1), 1)
    assert np.isfinite(model.fit([x], max_iterations=3).log_likelihoods).all()


@pytest.mark.parametrize("order", range(9))
def test_contexts_of_every_order(order):
    rng = np.random.default_rng(order)
    shape = (2, 3**order) if order else (2,)
    emissions = sw.Categorical(rng.dirichlet(np.ones(3), shape), order=order)
    model = sw.HMM([1, 0], np.eye(2), emissions)
    sequences = [random_data(rng, model, n, missing=0.02)[0] for n in (1000, 3, 1, 12, 2500)]
    expected = [log_emissions(emissions, x)[:, 0].sum() for x in sequences]
    np.testing.assert_allclose(model.log_likelihood_each(sequences), expected, rtol=1e-12)


def test_sampling_against_a_plain_walk():
    model = random_model(np.random.default_rng(0), 5, "ring", "order 2")
    rng = np.random.default_rng(1)
    path, symbols = [rng.choice(5, p=model.start)], []
    for uniform in rng.random(1999):
        path.append(np.searchsorted(model.transitions.matrix[path[-1]].cumsum(), uniform))
    for state, uniform in zip(path, rng.random(2000), strict=True):
        row = np.full(3, 1 / 3)
        if len(symbols) >= 2:
            row = model.emissions.probabilities[state, 3 * symbols[-2] + symbols[-1]]
        symbols.append(np.searchsorted(row.cumsum(), uniform))
    drawn = model.sample(2000, seed=1)
    assert (drawn.states.tolist(), drawn.observations.tolist()) == (path, symbols)
