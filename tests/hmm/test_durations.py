"""Semi-Markov states, against the list of all paths scored a stretch at a time."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

import strandwise as sw

from builders import random_data, random_emission
from twins import log, log_emissions


def timed_model(rng, emission="categorical", ends=False):
    moves = rng.dirichlet(np.ones(4), 3) * [[0, 1, 1, ends], [1, 0, 1, ends], [1, 1, 1, ends]]
    moves /= moves.sum(axis=1, keepdims=True)
    return sw.HMM(
        rng.dirichlet(np.ones(3)),
        moves[:, :3],
        random_emission(rng, emission, 3),
        states="abc",
        end=moves[:, 3] if ends else None,
        durations={
            "a": sw.Duration([0, 0.3, 0.7]),
            "b": sw.Duration(rng.dirichlet([2, 2]), tail=0.4),
        },
    )


def chance_of_length(duration, length):
    listed, tail = duration.probabilities, duration.tail
    if length < len(listed):
        return listed[length - 1]
    return listed[-1] * (1 - tail) * tail ** (length - len(listed))


def path_score(model, emitted, path):
    matrix = model.transitions.matrix
    runs = [(state, len(list(run))) for state, run in itertools.groupby(path)]
    chance = model.start[path[0]] * (1 if model.end is None else model.end[path[-1]])
    for number, (state, length) in enumerate(runs, start=1):
        duration = model.durations.get(model.states[state])
        if duration is None:
            chance *= matrix[state, state] ** (length - 1)
        elif number == len(runs) and model.end is None:
            chance *= sum(chance_of_length(duration, n) for n in range(length, 60))
        else:
            chance *= chance_of_length(duration, length)
        if number < len(runs):
            chance *= matrix[state, runs[number][0]]
    return log(chance) + emitted[np.arange(len(path)), path].sum()


def every_path(model, x):
    paths = np.array(list(itertools.product(range(3), repeat=len(x))))
    emitted = log_emissions(model.emissions, x)
    return paths, np.array([path_score(model, emitted, path) for path in paths])


@pytest.mark.parametrize("emission", ["categorical", "order 2", "gaussian"])
@pytest.mark.parametrize("ends", [False, True])
@pytest.mark.parametrize("length", [1, 6])
def test_every_path(emission, ends, length):
    rng = np.random.default_rng(length)
    model = timed_model(rng, emission, ends)
    x, _ = (
        random_data(rng, model, length)
        if not ends
        else random_data(rng, timed_model(rng, emission), length)
    )
    paths, scores = every_path(model, x)
    total = logsumexp(scores)
    posterior = np.einsum("p,pts->ts", np.exp(scores - total), np.eye(3)[paths])

    assert model.log_likelihood(x) == pytest.approx(total)
    np.testing.assert_allclose(model.posterior(x), posterior, atol=1e-12)
    (block,) = model.posterior_blocks([x], of=["b"])
    np.testing.assert_allclose(block.probabilities[:, 0], posterior[:, 1], atol=1e-12)
    best = model.viterbi(x)
    assert best.log_probability == pytest.approx(scores.max())
    assert scores[(paths == best.states).all(axis=1)] == pytest.approx(scores.max())
    for index in rng.integers(len(paths), size=12):
        assert model.path_log_probability(x, paths[index]) == pytest.approx(scores[index])
    accuracy = posterior[np.arange(length), paths].sum(axis=1)
    for legal, candidates in ((False, accuracy), (True, accuracy[scores > -np.inf])):
        decoded = model.posterior_decode(x, legal=legal)
        index = (paths == decoded.states).all(axis=1).argmax()
        assert accuracy[index] == pytest.approx(candidates.max())
        assert decoded.log_probability == pytest.approx(scores[index])
    drawn = model.sample_posterior(x, 5, seed=0)
    assert all(scores[(paths == path).all(axis=1)] > -np.inf for path in drawn)


def test_one_training_step_is_the_expected_counts():
    rng = np.random.default_rng(2)
    model, x = timed_model(rng, ends=True), [0, 1, 2, 1, 0, 2]
    paths, scores = every_path(model, x)
    lengths, moves = np.zeros((3, 7)), np.zeros((3, 4))
    for path, weight in zip(paths, np.exp(scores - logsumexp(scores)), strict=True):
        for state, run in itertools.groupby(path):
            lengths[state, len(list(run))] += weight
        for here, there in itertools.pairwise([*path, 3]):
            moves[here, there] += weight * (here != there or here == 2)
    fitted = model.fit([x], max_iterations=1).model
    moves /= moves.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(fitted.transitions.matrix, moves[:, :3])
    np.testing.assert_allclose(fitted.end, moves[:, 3])
    np.testing.assert_allclose(
        fitted.durations["a"].probabilities, lengths[0, 1:4] / lengths[0].sum()
    )
    assert fitted.durations["b"].probabilities[0] == pytest.approx(lengths[1, 1] / lengths[1].sum())
    beyond = lengths[1, 2:] @ np.arange(5)
    assert fitted.durations["b"].tail == pytest.approx(beyond / (beyond + lengths[1, 2:].sum()))


@pytest.mark.parametrize(
    "emissions", [sw.Categorical(np.eye(3) * 0.94 + 0.02), sw.Gaussian([0, 3, 6], [1, 1, 1])]
)
def test_training_climbs_to_the_true_durations(emissions):
    truth = timed_model(np.random.default_rng(1)).replace(emissions=emissions)
    x, path = truth.sample(20_000, seed=1)
    flat = {"a": sw.Duration([0, 0.5, 0.5]), "b": sw.Duration([0.5, 0.5], tail=0.7)}
    start = truth.replace(durations=flat)
    fit = start.fit([x], max_iterations=40)
    assert np.diff(fit.log_likelihoods).min() > -1e-7
    for model in (fit.model, start.count([x], [path])):
        for name, duration in truth.durations.items():
            np.testing.assert_allclose(
                model.durations[name].probabilities, duration.probabilities, atol=0.05
            )
            assert model.durations[name].tail == pytest.approx(duration.tail, abs=0.05)
    kept = start.fit([x], max_iterations=2, frozen=[("durations", "b")], restarts=1, pseudocounts=1)
    assert kept.model.durations["b"] is flat["b"]
    assert kept.model.durations["a"].probabilities[0] == 0
    assert kept.n_parameters == fit.n_parameters - 2


def test_a_model_file_keeps_durations(tmp_path):
    model = timed_model(np.random.default_rng(0))
    sw.write_model(model, tmp_path / "m.json")
    x = model.sample(50, seed=0).observations
    assert sw.read_model(tmp_path / "m.json").log_likelihood(x) == model.log_likelihood(x)


@pytest.mark.parametrize(
    ("durations", "message"),
    [
        (lambda: {"c": sw.Duration([1])}, "cannot also go to itself"),
        (lambda: {"z": sw.Duration([1])}, "see 'z'"),
        (lambda: {"a": sw.Duration([0.5, 0.4])}, "sum to 0.9"),
        (lambda: {"a": sw.Duration([1.5, -0.5])}, "length 2"),
        (lambda: {"a": sw.Duration([1], tail=1)}, "below 1"),
        (lambda: {"a": sw.Duration(np.full(25_000, 1 / 25_000))}, "end the lists sooner"),
    ],
)
def test_wrong_durations_are_refused(durations, message):
    with pytest.raises(sw.InputError, match=message):
        timed_model(np.random.default_rng(0)).replace(durations=durations())
