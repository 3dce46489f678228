import dataclasses

import numpy as np
import pytest

import strandwise as sw
from strandwise.hmm.decode.batch import batches
from strandwise.hmm.emissions.scored import Scored
from strandwise.hmm.train.conditional import ConditionalTrainer, _ParameterVector
from strandwise.hmm.train.rules import rules_for
from strandwise.hmm.train.training import expectation

from builders import random_data, random_model
from twins import Plain, log_emissions


def conditional(model, sequences, labels):
    return (
        model.log_likelihood_each(sequences, labels=labels) - model.log_likelihood_each(sequences)
    ).sum()


def test_a_labelled_likelihood_sums_the_paths_that_fit():
    rng = np.random.default_rng(0)
    model = random_model(rng, 3)
    (x, _), labels = random_data(rng, model, 6), np.array([0, -1, -1, 2, 2, -1])
    paths, scores = Plain(model, x).every_path()
    fitting = ((paths == labels) | (labels < 0)).all(axis=1)
    assert model.log_likelihood_each([x], labels=[labels]) == pytest.approx(
        np.logaddexp.reduce(scores[fitting])
    )


@pytest.mark.parametrize(("emission", "ends"), [("categorical", True), ("order 2", False)])
def test_the_gradient_is_that_of_the_conditional_likelihood(emission, ends):
    rng = np.random.default_rng(1)
    model = random_model(rng, 3, emission=emission, ends=ends)
    sequences = [random_data(rng, model, 30)[0] for _ in range(3)]
    labels = [rng.integers(-1, 3, 30) for _ in sequences]
    parameters = _ParameterVector(model, rules_for(model))
    (batch,) = batches(model, sequences, None, 1, labels)
    counts = [
        expectation(model, [values], 1)[1]
        for values in (batch, dataclasses.replace(batch, labels=None))
    ]
    with np.errstate(divide="ignore"):
        logs = np.log(parameters.of(model))
    step = rng.normal(size=len(logs)) * 1e-5
    up, down = (
        conditional(parameters.model(logs + sign * step), sequences, labels) for sign in (1, -1)
    )
    assert parameters.gradient(*counts, parameters.of(model)) @ step == pytest.approx(
        (up - down) / 2, rel=1e-5
    )


def test_it_tells_labels_apart_better_and_keeps_the_rules():
    # Each symbol is said three times, so a model fitted by likelihood is too sure of itself.
    truth = sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], sw.Categorical([[0.7, 0.3], [0.3, 0.7]]))
    drawn = [truth.sample(40, seed=seed) for seed in range(60)]
    sequences, labels = ([np.repeat(values[part], 3) for values in drawn] for part in (0, 1))
    labels = [np.where(np.arange(120) % 12 == 0, values, -1) for values in labels]
    rules = {"frozen": ["start"], "tied_transitions": [[("0", "1"), ("1", "0")]]}
    before = truth.fit(sequences, labels=labels, max_iterations=10, **rules).model
    after = before.fit_conditional(sequences, labels, batch_size=20, rate=0.1, threads=2, **rules)
    assert conditional(after, sequences, labels) > conditional(before, sequences, labels) + 10
    assert after.start.tolist() == [0.5, 0.5]
    assert after.transitions.matrix[0, 1] == pytest.approx(after.transitions.matrix[1, 0])
    with pytest.raises(sw.InputError, match="categorical emissions"):
        truth.replace(emissions=sw.Poisson([1, 2])).fit_conditional(sequences, labels)


@pytest.mark.parametrize("chain", ["ring", "redraw"])
def test_posteriors_summed_in_the_kernel(chain, tiny_tiles):
    rng = np.random.default_rng(0)
    model = random_model(rng, 40, chain).replace(
        labels=[str(state % 3) + "s" for state in range(40)]
    )
    assert model.transitions.structure != "dense"
    x, distances = random_data(rng, model, 300)
    blocks = model.posterior_blocks(
        [x], of=["1s", "7", "0s"], distances=None if distances is None else [distances]
    )
    whole = Plain(model, x, distances).posterior()
    expected = np.column_stack([whole[:, 1::3].sum(axis=1), whole[:, 7], whole[:, ::3].sum(axis=1)])
    np.testing.assert_allclose(
        np.concatenate([values.probabilities for values in blocks]), expected, atol=1e-10
    )


def test_symbols_that_dropout_hides_teach_the_emissions_nothing():
    model = random_model(rng := np.random.default_rng(0), 3)
    sequences, labels = ([rng.integers(2, size=30) for _ in range(4)] for _ in range(2))
    trainer = ConditionalTrainer(2, 4, 0.1, 0, 1)
    for dropout in (0.5, 1):
        after = trainer.fit(model, rules_for(model), sequences, labels, None, 0, dropout)[0]
        same = np.allclose(after.emissions.probabilities, model.emissions.probabilities)
        assert same == (dropout == 1)
        assert not np.allclose(after.transitions.matrix, model.transitions.matrix)


def scored_model(rng):
    model = random_model(rng, 3)
    return model.replace(emissions=Scored(model.emissions, np.array([[1.0, 0, 0], [0, 1, 1]])))


def test_scores_multiply_the_emissions_and_count_as_posteriors(tiny_tiles):
    rng = np.random.default_rng(0)
    model = scored_model(rng)
    base, groups = model.emissions.base, model.emissions.groups
    symbols = [rng.integers(-1, base.n_symbols, length) for length in (5, 900, 700, 1)]
    scores = [rng.normal(size=(len(x), 2)) for x in symbols]
    data = list(batches(model, list(map(model.emissions.joined_with, symbols, scores)), None, 2))
    total, counts = expectation(model, data, 2)
    given = model.replace(emissions=sw.LogLikelihoods(3))
    twins = [
        Plain(given, log_emissions(base, x) + more @ groups)
        for x, more in zip(symbols, scores, strict=True)
    ]
    assert total == pytest.approx(sum(twin.log_likelihood() for twin in twins))
    expected = np.concatenate([twin.posterior() for twin in twins]) @ groups.T
    np.testing.assert_allclose(np.concatenate(counts.emissions), expected, atol=1e-9)


def test_a_network_learns_what_the_symbols_do_not_tell():
    rng = np.random.default_rng(0)
    model = scored_model(rng)
    labels = [rng.integers(3, size=20) for _ in range(30)]
    features = [np.column_stack([known == 0, rng.normal(size=20)]) for known in labels]

    def linear(weights, chosen):
        def backpropagate(gradients):
            pairs = zip(chosen, gradients, strict=True)
            return sum(features[index].T @ gradient for index, gradient in pairs).ravel()

        return [features[index] @ weights.reshape(2, 2) for index in chosen], backpropagate

    weights, history = ConditionalTrainer(8, 10, 0.2, 0.1, 1).fit_network(
        model, linear, np.zeros(4), [np.full(20, -1)] * 30, labels, np.ones(30), seed=0
    )
    assert np.mean(history[-3:]) > np.mean(history[:3])
    assert weights[0] - weights[1] > 3 and np.abs(weights[2:]).max() < 0.4
