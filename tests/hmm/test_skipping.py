"""Run skipping against a plain forward-backward, site by site."""

import itertools

import numpy as np
import pytest
from scipy.linalg import expm, logm

from strandwise.data.runs import BREAK, COMMON, FIRST_RARE, MISSING, Runs
from strandwise.hmm.special import skipping_steps
from strandwise.hmm.special.skipping import Paces, ReversibleChain
from strandwise.hmm.special.skipping_steps import steps_of


def chain_of(rng, size, alike=False):
    stationary, flows = rng.dirichlet([2] * size), rng.random((size, size))
    emissions = rng.dirichlet([60, 1, 1], size).T
    if alike:  # which makes eigenvalues equal
        stationary[:], flows[:], emissions[:] = 1 / size, 0.5, emissions[:, :1]
    rates = 0.02 * (flows + flows.T) * stationary
    joint = stationary[:, None] * expm(rates - np.diag(rates.sum(axis=1)))
    return (joint + joint.T) / 2, np.vstack([emissions[0], np.ones((2, size)), emissions[1:]])


def sites_of(rng, runs):
    symbols = rng.choice([COMMON, MISSING, FIRST_RARE, FIRST_RARE + 1], runs)
    return symbols.repeat(np.where(symbols < BREAK, rng.geometric(0.05, runs), 1))


def plain(joint, emissions, sites):
    """Posteriors start one step before the first site."""
    stationary = joint.sum(axis=1)
    matrices = joint / stationary[:, None] * emissions[:, None]
    forward, total = [stationary], 0.0
    for symbol in sites:
        weights = forward[-1] @ matrices[symbol]
        forward.append(weights / weights.sum())
        total += np.log(weights.sum())
    later, flows, posteriors = np.ones(len(joint)), np.zeros_like(matrices), [forward[-1]]
    for symbol, weights in zip(sites[::-1], forward[-2::-1], strict=True):
        later = later / (weights @ matrices[symbol] @ later)
        flows[symbol] += weights[:, None] * matrices[symbol] * later
        later = matrices[symbol] @ later
        posteriors.append(weights * later)
    return total, flows, np.array(posteriors[::-1])


@pytest.mark.parametrize(
    ("size", "alike"), [(1, False), (3, False), (20, False), (33, False), (4, True)]
)
def test_against_the_plain_twin(size, alike, monkeypatch):
    monkeypatch.setattr(skipping_steps, "CHUNK", 16)
    monkeypatch.setattr(skipping_steps, "_JOB", 50)
    rng = np.random.default_rng(size)
    joint, emissions = chain_of(rng, size, alike)
    sequences = [sites_of(rng, runs) for runs in (1, 120, 2, 3, 1, 60)]
    totals, flows, posteriors = zip(*(plain(joint, emissions, s) for s in sequences), strict=True)
    chain, runs = (
        ReversibleChain(joint, emissions),
        Runs.joined(list(map(Runs.of_sites, sequences))),
    )
    counts, tolerance = chain.counts(steps_of(runs), 2), 1e-3 if alike else 1e-8
    assert counts.log_likelihood == pytest.approx(sum(totals), rel=1e-11)
    assert counts.log_likelihood == chain.counts(steps_of(runs), 1).log_likelihood
    np.testing.assert_allclose(counts.starts, sum(values[0] for values in posteriors), atol=1e-9)
    np.testing.assert_allclose(
        counts.transitions, sum(flows).sum(axis=0), rtol=tolerance, atol=1e-8
    )
    np.testing.assert_allclose(counts.emissions, sum(flows).sum(axis=1), rtol=tolerance, atol=1e-8)
    expected = np.concatenate([values[1:] for values in posteriors])
    for sites in (np.arange(len(expected)), np.arange(3, len(expected), 37)):
        np.testing.assert_allclose(
            chain.posteriors(runs, sites, np.eye(size)), expected[sites], atol=1e-9
        )


def test_a_run_of_a_billion_sites():
    joint, emissions = chain_of(np.random.default_rng(0), 5)
    matrices = joint / joint.sum(axis=1, keepdims=True) * emissions[:, None]
    chain, totals = ReversibleChain(joint, emissions), []
    for length in (10**4, 10**9):
        runs = Runs.of_runs(np.array([FIRST_RARE, COMMON, FIRST_RARE]), np.array([1, length, 1]))
        counts = chain.counts(steps_of(runs))
        assert counts.emissions.sum() == pytest.approx(length + 2, rel=1e-9)
        totals.append(counts.log_likelihood)
    rate = np.log(np.linalg.eigvals(matrices[COMMON]).real.max())
    assert totals[1] - totals[0] == pytest.approx(rate * (10**9 - 10**4), rel=1e-9)


def integral(generator, time):
    """Of the matrix's exponential, from 0 to `time`."""
    size = len(generator)
    return expm(time * np.block([[generator, np.eye(size)], [np.zeros((size, 2 * size))]]))[
        :size, size:
    ]


def plain_with_paces(joint, emissions, paces, factors, runs):
    """The log-likelihood, with a matrix power for each run at each pace."""
    stationary, (rates, weights, length) = joint.sum(axis=1), paces
    matrices = joint / stationary[:, None] * emissions[:, None]
    matrices[BREAK] = stationary
    logs, steps = [logm(matrix).real for matrix in matrices[:BREAK]], []
    for symbol, sites in zip(*runs, strict=True):
        if symbol >= BREAK:
            steps += [(symbol, COMMON, 0)] * max(sites, 1)
        elif steps[-1][2]:
            steps.append((None, symbol, sites))
        else:
            steps[-1] = (steps[-1][0], symbol, sites)
    state, total, earlier, last = np.outer(weights, stationary), 0.0, 0, COMMON
    for opening, symbol, sites in steps:
        if opening not in (None, BREAK):
            state = state * factors[:, None]
            for row, rate in zip(state, rates, strict=True):
                row[:] = row @ integral(logs[last], rate) @ np.linalg.inv(integral(logs[last], 1))
        if opening is not None:
            state = state @ matrices[opening]
        redrawn = 1 if opening == BREAK else (earlier + 1) / (earlier + 1 + length)
        state = (1 - redrawn) * state + redrawn * np.outer(weights, state.sum(axis=0))
        for row, rate in zip(state, rates, strict=True):
            row[:] = row @ expm(sites * rate * logs[symbol])
        state, total = state / state.sum(), total + np.log(state.sum())
        earlier, last = sites, symbol
    return total


@pytest.mark.parametrize(("size", "count"), [(3, 2), (18, 3)])
def test_paces_against_the_plain_twin(size, count, monkeypatch):
    monkeypatch.setattr(skipping_steps, "CHUNK", 16)
    rng = np.random.default_rng(size)
    joint, emissions = chain_of(rng, size)
    paces = Paces(np.sort(rng.uniform(0.4, 2, count)), rng.dirichlet([3] * count), 60.0)
    runs = Runs.joined([Runs.of_sites(sites_of(rng, runs)) for runs in (50, 1, 20)])
    factors, by_factor = rng.uniform(0.8, 1.2, (2, count))
    counts = ReversibleChain(joint, emissions, paces, factors).counts(steps_of(runs))
    expected = plain_with_paces(joint, emissions, paces, factors, runs)
    assert counts.log_likelihood == pytest.approx(expected, rel=1e-10)

    by_joint, by_emission, by_rate = (
        rng.normal(size=a.shape) for a in (joint, emissions, paces[0])
    )
    by_emission[MISSING:FIRST_RARE] = 0

    def nudged(step):
        moved = joint * np.exp(step * (by_joint + by_joint.T) * (1 - np.eye(size)))
        moved, rates = moved / moved.sum(), paces.rates * np.exp(step * by_rate)
        emitted, stationary = emissions * np.exp(step * by_emission), moved.sum(axis=1)
        scaled = factors * np.exp(step * by_factor)
        tables = stationary, moved / stationary[:, None], emitted, rates, scaled
        chain = ReversibleChain(moved, emitted, paces._replace(rates=rates), scaled)
        complete = sum(
            (n * np.log(table)).sum() for n, table in zip(counts[1:], tables, strict=True)
        )
        return np.array([chain.counts(steps_of(runs)).log_likelihood, complete])

    observed, complete = nudged(1e-5) - nudged(-1e-5)
    assert observed == pytest.approx(complete, rel=1e-5)


def test_probabilities_sum_to_one_at_any_pace():
    """Even where the rare symbol is all but certain, or a fit would run off to such a state."""
    joint, _ = chain_of(np.random.default_rng(0), 3)
    rare = np.array([0.01, 0.5, 0.9999])
    paces = Paces(np.array([0.2, 1, 4]), np.array([0.3, 0.5, 0.2]), 2.0)
    chain = ReversibleChain(joint, np.vstack([1 - rare, np.ones((2, 3)), rare]), paces)
    every = map(np.array, itertools.product([COMMON, FIRST_RARE], repeat=5))
    logs = [chain.counts(steps_of(Runs.of_sites(sites))).log_likelihood for sites in every]
    assert np.exp(logs).sum() == pytest.approx(1, rel=1e-9)
