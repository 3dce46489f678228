"""Haplotype copying and swapping pairs, against their plain twins."""

import numpy as np
import pytest
from scipy.linalg import block_diag

from strandwise.data.genotypes import pack
from strandwise.hmm.special.copying import Copier, SwappingPair, redraw_probabilities

import genotype_twins as twins

SITES, LEAP, ERRORS = 40, 0.01, np.array([0.01, 1e-5])


def panels(seed, sizes, fraction=1.0):
    random = np.random.default_rng(seed)
    alleles = [random.integers(2, size=(SITES, size)) for size in sizes]
    landings = [fraction * random.dirichlet(np.ones(size)) for size in sizes]
    frequencies = random.random((SITES, 2)).astype(np.float32)
    moves = redraw_probabilities(random.choice([0, 0.01, 0.3], SITES - 1), np.array([1.0, 5.0]))
    copier = Copier(list(map(pack, alleles)), landings, frequencies, moves, ERRORS, LEAP)
    return copier, alleles, landings, frequencies, moves.astype(float), random


def probability_of_one(alleles, error):
    return alleles * (1 - error) + (1 - alleles) * error


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(("sizes", "fraction"), [((1, 32), 1.0), ((70, 33), 0.6)])
def test_haploid(sizes, fraction, step):
    copier, alleles, landings, frequencies, moves, random = panels(1, sizes, fraction)
    calls = random.integers(-1, 2, SITES)
    states = [
        np.column_stack([values, rest]) for values, rest in zip(alleles, frequencies.T, strict=True)
    ]
    ones = np.hstack(list(map(probability_of_one, states, ERRORS)))
    emitted = np.where(calls[:, None] < 0, 1, np.where(calls[:, None], ones, 1 - ones))[::step]
    landings = [np.append(values, 1 - fraction) for values in landings]
    anywhere, groups = np.concatenate(landings) / 2, np.repeat([0, 1], np.add(sizes, 1))
    steps = [
        (1 - LEAP) * block_diag(*map(twins.redrawing, landings, values)) + LEAP * anywhere
        for values in moves[::step]
    ]
    plain = twins.copying(anywhere, steps, emitted, groups)
    np.testing.assert_allclose(copier.haploid(calls, step)[::step], plain, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("sizes", [(3, 5), (2, 35)])
def test_diploid(sizes, step):
    copier, alleles, landings, _, moves, random = panels(2, sizes)
    doses = random.integers(-1, 3, SITES)
    ours = copier.diploid(doses, step)
    np.testing.assert_array_equal(ours[:, 0, 1], ours[:, 1, 0])
    for pair in ((0, 0), (0, 1)):
        one, two = (probability_of_one(alleles[panel], ERRORS[list(pair)].mean()) for panel in pair)
        one, two = one[:, :, None], two[:, None]
        by_dose = [(1 - one) * (1 - two), one + two - 2 * one * two, one * two, 1 + 0 * one * two]
        emitted = np.array([by_dose[dose][site].ravel() for site, dose in enumerate(doses)])[::step]
        steps = [
            np.kron(*(twins.redrawing(landings[p], values[p]) for p in pair))
            for values in moves[::step]
        ]
        anywhere = np.kron(*(landings[p] for p in pair))
        plain = twins.copying(anywhere, steps, emitted, np.zeros(len(anywhere), int))[:, 0]
        np.testing.assert_allclose(ours[::step, *pair], plain, rtol=1e-4)


def test_copying_never_underflows():
    moves = redraw_probabilities(np.zeros(4999), np.array([1.0]))
    panel = pack(np.tile([0, 1], (5000, 1)))
    copier = Copier([panel], [np.full(2, 0.5)], np.zeros((5000, 1), np.float32), moves, np.zeros(1))
    calls = np.repeat([0, 1], 2500)
    for probabilities in (copier.haploid(calls, 1)[:, 0], copier.diploid(2 * calls, 1)[:, 0, 0]):
        assert (probabilities > 0).all()
        assert probabilities[2510] > 0.99


@pytest.mark.parametrize("within", [[1.0], [0.9, 0.1]])
@pytest.mark.parametrize("groups", [[0.3, 0.7], [0.2, 0.5, 0.3]])
def test_swapping_pairs(groups, within):
    random, states = np.random.default_rng(3), len(groups) * len(within)
    emissions = np.exp(-random.exponential(8, (SITES, states, states, 32)).clip(0, 60)).astype(
        np.float32
    )
    distances, rates = (
        random.uniform(0.001, 1, SITES - 1),
        {"rate": 0.3, "inner_rate": 2.0, "swap_rate": 0.7},
    )
    pair = SwappingPair(np.array(groups), np.array(within), distances, **rates)
    totals, posteriors = pair.log_likelihoods(emissions), pair.posteriors(emissions)
    for lane in (0, 17, 31):
        total, plain = twins.swapping_pair(emissions[..., lane], groups, within, distances, **rates)
        assert totals[lane] == pytest.approx(total, rel=1e-11)
        np.testing.assert_allclose(posteriors[..., lane], plain, atol=1e-10)


@pytest.mark.parametrize("within", [[1.0], [1.0, 0.0]])
def test_a_swapping_pair_never_underflows(within):
    # With no distance to recombine in, each half rules out all but one pair of states.
    states = 2 * len(within)
    emissions = np.full((1000, states, states, 32), 1e-30, np.float32)
    emissions[:500, 0, 0] = emissions[500:, -1, -1] = 1
    rates = {"rate": 1.0, "inner_rate": 1.0, "swap_rate": 1.0}
    pair = SwappingPair(np.array([1.0, 0.0]), np.array(within), np.zeros(999), **rates)
    # Both chains take the least probable move, to the least probable state.
    assert pair.log_likelihoods(emissions) == pytest.approx(4 * np.log(1e-30), abs=5)
    posteriors = pair.posteriors(emissions)
    np.testing.assert_allclose(posteriors[:495, 0, 0], 1)
    np.testing.assert_allclose(posteriors[505:, -1, -1], 1)
