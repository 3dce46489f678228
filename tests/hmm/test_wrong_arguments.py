"""Kernels check no index, so every public call must refuse what would send one astray.

Under `validation/guard_pages.py`, a stray access crashes.
"""

import os

import numpy as np
import pytest

import strandwise as sw
from strandwise.hmm import CandidateLattice, Candidates, Distinct, Link

from builders import random_data, random_model

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
STRAYS = [-(2**63), -129, -2, -1, 3, 4, 127, 128, 255, 256, 2**15, 2**31, 2**32, 2**63 - 1]


def spoiled(values, rng):
    """Of another length, type, layout or shape, or with a stray value."""
    values = np.array(values)
    way = rng.integers(8)
    if way < 3 and values.size:
        values = values.astype(float if way == 0 else np.result_type(values, np.int64))
        strays = [np.nan, np.inf, -np.inf, 1e308, 2.5] if way == 0 else STRAYS
        values.flat[rng.integers(values.size)] = strays[rng.integers(len(strays))]
        return values
    with np.errstate(invalid="ignore"):
        retyped = values.astype(rng.choice(["u1", "i1", ">i4", "u8", "?", "f4", "O"]))
    return [values[1:], values[:0], np.repeat(values, 2, 0)[::2], values[None], retyped][way % 5]


def answers(call, *arguments, **options):
    """Whether it ran. Anything but a result or a refusal fails the test."""
    try:
        with np.errstate(all="ignore"):
            result = call(*arguments, **options)
            return bool([*result] if hasattr(result, "__next__") else True)
    except sw.InputError:
        return False


@pytest.mark.parametrize(
    ("chain", "emission"),
    [("dense", "categorical"), ("dense", "order 2"), ("redraw", "gaussian"), ("ring", "distinct")],
)
def test_models(chain, emission):
    rng, ran = np.random.default_rng(0), []
    model = random_model(rng, 3, chain, "categorical" if emission == "distinct" else emission)
    if emission == "distinct":
        model, x = model.replace(emissions=Distinct(model.emissions, [0, 1, 2])), np.arange(30) % 3
        distances = None
    else:
        x, distances = random_data(rng, model, 30)
    sound = [x, model.viterbi(x, distances=distances).states, distances]
    for _ in range(ROUNDS):
        given, index = list(sound), rng.integers(2 + (distances is not None))
        given[index] = spoiled(given[index], rng)
        x, path, gaps = given
        each = {"distances": None if gaps is None else [gaps]}
        for call in (model.log_likelihood, model.viterbi, model.posterior, model.sample_posterior):
            ran.append(answers(call, x, distances=gaps))
        ran += [
            answers(model.posterior_decode, x, legal=True, distances=gaps),
            answers(model.path_log_probability, x, path, distances=gaps),
            answers(model.posterior_blocks, [x], of=["1"], **each),
            answers(model.fit, [x], labels=[path], max_iterations=1, **each),
        ]
    assert 0.1 < np.mean(ran) < 0.9


def test_parameters():
    rng, ran = np.random.default_rng(1), []
    sound = [[1, 0, 0], [0, 1, 2], [1, 2, 0], [1, 1, 1], np.eye(3), [0, 1]]

    def use(start, sources, targets, chances, table, lengths):
        transitions = sw.Transitions.from_edges(3, sources, targets, chances)
        durations = {"1": sw.Duration(lengths)}
        model = sw.HMM(start, transitions, sw.Categorical(table), durations=durations)
        model.posterior(model.sample(20, seed=0).observations)

    for index in rng.integers(len(sound), size=5 * ROUNDS):
        ran.append(answers(use, *sound[:index], spoiled(sound[index], rng), *sound[index + 1 :]))
    assert 0.1 < np.mean(ran) < 0.9


def test_candidates():
    rng, ran = np.random.default_rng(2), []
    sound = [
        [0, 0, 1],
        [1, 9, 2],
        [7, 20, 5],
        [1, 1, 1],
        [1, 1, 1],
        [30, 9],
        [1, 2, 3],
        [0, -1],
        [1, 1, -3],
    ]

    def use(sequences, starts, ends, entries, exits, lengths, scores, weights, numbers):
        links = [Link(0, 1, weights, 0, -0.1), Link(1, 0, weights, 0, -0.1)]
        if np.shape(numbers) == (3,):
            links.append(Link(numbers[0], numbers[1], np.zeros(9), numbers[2], -0.1))
        lattice = CandidateLattice(
            Candidates(sequences, starts, ends, entries, exits), links, lengths
        )
        return lattice.viterbi(scores), lattice.posterior(scores)

    for index in rng.integers(len(sound), size=10 * ROUNDS):
        ran.append(answers(use, *sound[:index], spoiled(sound[index], rng), *sound[index + 1 :]))
    assert 0.1 < np.mean(ran) < 0.9
