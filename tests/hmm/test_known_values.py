import math

import numpy as np
import pytest
from hmmlearn import hmm as hmmlearn

import strandwise as sw
from strandwise.hmm import estimate_probabilities

from builders import LECTURE_SEQUENCE, random_model, two_state_islands, weather


def test_weather():
    path = weather().viterbi(["yellow", "yellow", "grey"])
    assert path.names == ["sunny", "sunny", "cloudy"]
    assert path.segments() == [(0, 2, "sunny"), (2, 3, "cloudy")]
    assert math.exp(path.log_probability) == pytest.approx(0.7 / 3 * 0.6 * 0.7 * 0.3 * 0.5)
    assert weather().viterbi("Yellow yellow GREY").names == path.names


def test_five_bases_in_one_state():
    uniform = sw.Categorical(np.full((2, 4), 0.25), alphabet="ACGT")
    model = sw.HMM([0.5, 0.5], [[0.95, 0.05], [0.05, 0.95]], uniform)
    joint = math.exp(model.path_log_probability("ACGTA", [0] * 5))
    assert joint == pytest.approx(3.977e-4, rel=1e-4)


@pytest.mark.parametrize(
    ("pseudocounts", "added"),
    [
        (1, [1] * 4),
        ("sqrt", [10**0.5 / 4] * 4),
        (np.array([4, 3, 2, 1]), [4, 3, 2, 1]),
        (0, [0] * 4),
    ],
)
def test_pseudocounts(pseudocounts, added):
    expected = np.add([8, 1, 1, 0], added) / (10 + sum(added))
    assert estimate_probabilities([8, 1, 1, 0], pseudocounts) == pytest.approx(expected)
    model = sw.HMM([1], [[1]], sw.Categorical([[0.25] * 4], alphabet="ACGT"))
    counted = model.count(
        ["AAAAAAAACG"], [[0] * 10], pseudocounts=sw.Pseudocounts(emissions=pseudocounts)
    )
    assert counted.emissions.probabilities[0] == pytest.approx(expected)


def test_add_one():
    assert estimate_probabilities([8, 1, 1, 0], 1) == pytest.approx(
        [9 / 14, 2 / 14, 2 / 14, 1 / 14]
    )


@pytest.mark.parametrize(
    ("sequence", "islands", "best", "total"),
    [
        ("ACGT" * 10000, [], -56269.307474, -56268.160976),
        (LECTURE_SEQUENCE, [(1000, 1080), (3120, 3180)], -5086.537874, -5078.800515),
    ],
    ids=["repeat", "runs"],
)
def test_lecture_exercises(sequence, islands, best, total):
    model = two_state_islands()
    path = model.viterbi(sequence)
    assert [(s.start, s.end) for s in path.segments() if s.state == "island"] == islands
    assert path.log_probability == pytest.approx(best, abs=1e-6)
    assert model.log_likelihood(sequence) == pytest.approx(total, abs=1e-6)


def test_a_run_off_the_best_path_can_have_a_high_posterior():
    assert two_state_islands().posterior(LECTURE_SEQUENCE)[2100, 0] == pytest.approx(
        0.7265, abs=5e-5
    )


@pytest.mark.parametrize(("n_states", "length"), [(2, 2_200_000), (8, 100_000), (32, 20_000)])
def test_categorical_against_hmmlearn(n_states, length):
    model = random_model(np.random.default_rng(n_states), n_states)
    x = model.sample(length, seed=1).observations
    peer = hmmlearn.CategoricalHMM(n_states, implementation="scaling", n_iter=1, init_params="")
    peer.startprob_, peer.transmat_ = model.start.copy(), model.transitions.matrix
    peer.emissionprob_ = model.emissions.probabilities.copy()
    column = x[:, None]
    assert model.log_likelihood(x) == pytest.approx(peer.score(column), rel=1e-11)
    assert model.viterbi(x).log_probability == pytest.approx(peer.decode(column)[0], rel=1e-10)
    assert np.abs(model.posterior(x) - peer.predict_proba(column)).max() < 1e-10
    stepped = model.fit([x], max_iterations=1).model
    peer.fit(column)
    np.testing.assert_allclose(stepped.start, peer.startprob_, atol=1e-10)
    np.testing.assert_allclose(stepped.transitions.matrix, peer.transmat_, atol=1e-10)
    np.testing.assert_allclose(stepped.emissions.probabilities, peer.emissionprob_, atol=1e-10)


def test_gaussian_training_against_hmmlearn():
    model = random_model(np.random.default_rng(3), 3, emission="gaussian")
    sequences = [model.sample(length, seed=length).observations for length in (3000, 500, 40)]
    peer = hmmlearn.GaussianHMM(3, n_iter=5, tol=0, init_params="", covars_prior=0, min_covar=0)
    peer.startprob_, peer.transmat_ = model.start.copy(), model.transitions.matrix
    peer.means_, peer.covars_ = model.emissions.means[:, None], model.emissions.sds[:, None] ** 2
    peer.fit(np.concatenate(sequences)[:, None], [len(x) for x in sequences])
    fit = model.fit(sequences, max_iterations=5, tolerance=0)
    np.testing.assert_allclose(fit.log_likelihoods[:5], list(peer.monitor_.history), rtol=1e-10)
    np.testing.assert_allclose(fit.model.emissions.means, peer.means_[:, 0], rtol=1e-8)
    np.testing.assert_allclose(fit.model.emissions.sds**2, peer.covars_.ravel(), rtol=1e-8)
