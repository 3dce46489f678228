"""The recorded passes of short data, against the same calls without them."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import strandwise as sw
from strandwise.hmm.train import fast_forward, training

from builders import EMISSION_KINDS, random_data, random_model, weather

pytestmark = pytest.mark.filterwarnings("ignore::strandwise.StrandwiseWarning")


def assert_same_fits(model, sequences, monkeypatch, **options):
    quick = model.fit(sequences, **options)
    with monkeypatch.context() as patch:
        patch.setattr(training, "is_plain", lambda *_: False)
        plain = model.fit(sequences, **options)
    assert quick.converged == plain.converged
    np.testing.assert_allclose(quick.log_likelihoods, plain.log_likelihoods, rtol=1e-9)
    np.testing.assert_allclose(quick.model.transitions, plain.model.transitions, atol=1e-7)
    total = quick.model.log_likelihood_each(sequences).sum()
    assert total == pytest.approx(quick.log_likelihoods[-1], rel=1e-11)
    return quick


@pytest.mark.parametrize("emission", [*EMISSION_KINDS, "two tracks"])
@pytest.mark.parametrize("lengths", [(200,), (5000,), (40, 1, 700, 90)])
def test_iterations_in_the_kernel_are_those_in_python(emission, lengths, monkeypatch):
    rng = np.random.default_rng(len(lengths))
    truth, model = (random_model(rng, 3, emission=emission) for _ in range(2))
    sequences = [random_data(rng, truth, length)[0] for length in lengths]
    before = model.log_likelihood_each(sequences)
    assert_same_fits(model, sequences, monkeypatch, max_iterations=6)
    frozen = ["start", ("transitions", "1"), ("emissions", "0")]
    assert_same_fits(model, sequences, monkeypatch, max_iterations=3, frozen=frozen)
    assert model.log_likelihood_each(sequences).tolist() == before.tolist()


@pytest.mark.parametrize("at_once", [1, 2, 3, 128])
@pytest.mark.parametrize("max_iterations", [0, 1, 2, 300])
def test_stopping(at_once, max_iterations, monkeypatch):
    monkeypatch.setattr(fast_forward, "_ITERATIONS_AT_ONCE", at_once)
    x, lines = weather().sample(150, seed=0).observations, []
    options = {"max_iterations": max_iterations, "tolerance": 0.01, "progress": lines.append}
    fit = assert_same_fits(weather(), [x], monkeypatch, **options)
    assert fit.converged == (max_iterations == 300)
    assert lines[: len(lines) // 2] == lines[len(lines) // 2 :]


@pytest.mark.parametrize("seed", range(12))
def test_states_that_empty_or_collapse_on_the_way(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    emission = ["gaussian", "order 2", "full", "mixture"][seed % 4]
    truth, model = (random_model(rng, 4, ["dense", "ring"][seed % 2], emission) for _ in range(2))
    x = random_data(rng, truth, 30, missing=0)[0]
    fit = model.fit([x], max_iterations=200, tolerance=0)
    assert fit.model.log_likelihood(x) == pytest.approx(fit.log_likelihoods[-1], rel=1e-6)
    assert np.diff(fit.log_likelihoods)[1:].min() > -1e-4


@pytest.mark.parametrize("emission", ["gaussian", "categorical"])
def test_iterations_in_logarithms(emission, monkeypatch):
    size = 11
    moves = np.eye(size) * 5 + np.eye(size, k=1) + np.eye(size, k=-1)
    levels = sw.Gaussian(40.0 * np.arange(size), np.ones(size))
    if emission == "categorical":
        levels = sw.Categorical(np.eye(size) + 1e-150)
    model = sw.HMM(np.eye(size)[0], moves / moves.sum(1, keepdims=True), levels)
    x = model.sample(400, seed=1).observations
    assert_same_fits(model, [x], monkeypatch, max_iterations=3)
    drawn = model.sample_posterior(x, seed=1)[0]
    assert drawn.tolist() == model.viterbi(x).states.tolist()


def test_a_forbidden_transition_stays_forbidden_in_the_kernel(monkeypatch):
    model = sw.HMM([1, 0], [[0.9, 0.1], [0, 1]], sw.Categorical([[0.9, 0.1], [0.001, 0.999]]))
    x = np.repeat([0, 1, 0], [5, 150, 40])
    assert_same_fits(model, [x], monkeypatch, max_iterations=4, frozen=["emissions"])


def test_results_outlast_later_calls_and_threads_do_not_share():
    model = random_model(np.random.default_rng(0), 3, emission="gaussian")
    sequences = [model.sample(n, seed=n).observations for n in range(900, 1, -7)]
    expected = model.posterior_each(sequences)
    with ThreadPoolExecutor(4) as pool:
        found, paths = pool.map(model.posterior, sequences), pool.map(model.viterbi, sequences)
    np.testing.assert_allclose(np.vstack(list(found)), np.vstack(expected), atol=1e-12)
    for ours, theirs in zip(paths, model.viterbi_each(sequences), strict=True):
        assert ours.states.tolist() == theirs.states.tolist()


def test_a_pickle_holds_no_address_of_this_process():
    model = weather()
    size = len(pickle.dumps(model))
    expected = model.posterior([0, 1, 2])
    assert len(pickle.dumps(model)) < size + 100
    assert pickle.loads(pickle.dumps(model)).posterior([0, 1, 2]).tolist() == expected.tolist()


def test_a_fault_among_like_sequences_is_placed_in_its_own():
    sequences = [np.zeros(5), np.zeros(0), np.array([1.0, 2.0, 0.5])]
    model = sw.HMM([1], [[1]], sw.Poisson([2]))
    with pytest.raises(sw.InputError, match="sequence 2, position 2"):
        model.viterbi_each(sequences)
    sequences[2][2] = 3
    assert [len(p) for p in model.posterior_each(sequences)] == [5, 0, 3]
