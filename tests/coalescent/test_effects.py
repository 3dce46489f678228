"""What real genomes add to the models of species, against plain calculations and simulations."""

import itertools

import coalescent_simulations as simulations
import numpy as np
import pytest
from coalescent_mutations import HUMAN, MUTATION_RATE, Effects
from scipy.linalg import expm

from strandwise import InputError, StrandwiseWarning, coalescent
from strandwise.coalescent import Alignment, Runs
from strandwise.coalescent.alignments.design import Masked
from strandwise.coalescent.alignments.observations import Encoding
from strandwise.coalescent.alignments.outgroup_rates import RegionalRates, outgroup_rates
from strandwise.coalescent.alignments.sites import sites_of
from strandwise.coalescent.alignments.split import CONTIGUITY
from strandwise.coalescent.fitting.optimiser import Objective
from strandwise.coalescent.models.clusters import REACHES, classified
from strandwise.coalescent.models.heterogeneity import Heterogeneous, Terms
from strandwise.coalescent.models.pair import Isolation
from strandwise.coalescent.models.quartet import Grid
from strandwise.coalescent.models.site_patterns import BRANCHES, pattern_emissions, pattern_symbols
from strandwise.data.alignments import Block
from strandwise.data.runs import BREAK, COMMON, DIFFERENT, FIRST_RARE, MISSING
from strandwise.hmm.special.skipping import Paces


@pytest.mark.parametrize(("inner", "variance"), [(4, 0.0), (5, 1.0), (6, 1.0)])
def test_site_patterns_against_pruning(inner, variance):
    lengths = np.random.default_rng(inner).uniform(0.01, 0.05, 7) * np.isin(
        range(7), [0, 1, 2, 3, inner]
    )
    generator = np.array([-6, 1, 4, 1])[np.arange(4) ^ np.arange(4)[:, None]] / 6
    columns, expected = np.array(list(itertools.product(range(4), repeat=4))), 0
    # Rates of variance 1 are exponential.
    for rate, weight in zip(*np.polynomial.laguerre.laggauss(8 if variance else 1), strict=True):
        steps = [expm(rate * length * generator) for length in lengths]
        tips = np.array([steps[tip][columns[:, tip]] for tip in range(4)])
        below, above = (tips[BRANCHES[inner] == side].prod(axis=0) for side in (1, 0))
        probabilities = (below @ steps[inner] * above).mean(axis=1)
        expected = expected + weight * np.bincount(pattern_symbols(columns), probabilities)
    found = pattern_emissions(lengths[None, None], 4.0, np.array([variance]))[0, :, 0]
    np.testing.assert_allclose(np.delete(found, [1, 2]), np.delete(expected, [1, 2]), rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_classes_of_distance_against_a_walk(seed):
    rng, exposures = np.random.default_rng(seed), np.zeros(len(REACHES) + 1, int)
    sites = rng.choice(6, 2000, p=[0.83, 0.05, 0.01, 0.02, 0.08, 0.01])
    sites[1000:1100] = MISSING
    expected, since, width = sites.copy(), {3: 10**6, 4: 10**6}, len(REACHES) + 1
    for at, symbol in enumerate(sites):
        step = 10**6 if symbol == BREAK or at == 1000 else symbol != MISSING
        since = {kind: passed + step for kind, passed in since.items()}
        np.add.at(exposures, np.searchsorted(REACHES, list(since.values())), symbol != MISSING)
        if symbol in since:
            expected[at] = 3 + (symbol - 3) * width + sum(since[symbol] > r for r in REACHES)
            since[symbol] = 0
    expected[sites == 5] = 3 + 2 * width
    runs, tallies = classified(Runs.of_sites(sites), 2)
    assert np.repeat(*runs).tolist() == expected[sites != BREAK].tolist()
    assert tallies[:, 1:].sum(axis=0).tolist() == exposures[:-1].tolist()


@pytest.mark.parametrize("spread", [0, 0.5])
def test_independent_mutations_show_no_clusters(spread):
    """Stretched by their true rates, too. An exposure that is 1% out would date splits 3% late."""
    rng = np.random.default_rng(0)
    rates = (1 + spread * np.tile([1, -1], 20)).repeat(50)
    runs = Runs.of_sites(DIFFERENT * (rng.random(2_000_000) < 0.05 * rates.repeat(1000)))
    classes, tallies = classified(runs)
    clusters = Encoding(np.arange(4, dtype=np.uint8), 1, RegionalRates(rates)).of_blocks([runs])[1]
    counts = classes.counts(0)[FIRST_RARE:]
    assert counts.tolist() == tallies[:, 0].tolist()
    assert 0.05 * (counts @ clusters.exposures)[:3].sum() == pytest.approx(
        counts[:3].sum(), rel=0.03
    )


def test_every_term_keeps_a_distribution_and_its_gradient():
    rng = np.random.default_rng(0)
    runs = Runs.of_sites(DIFFERENT * (rng.random(20_000) < 0.02))
    steps, clusters, _ = Encoding(np.arange(4, dtype=np.uint8), 1, None).of_blocks([runs])
    model = Heterogeneous(Isolation(0.006, 3), clusters, Terms(7, True, True, True, True))
    (joint,), (emissions,) = model.chains(model.start[None])
    assert joint.sum() == pytest.approx(1) and np.allclose(joint, joint.T, rtol=1e-9, atol=0)
    np.testing.assert_allclose(emissions[COMMON] + emissions[-1], 1)
    times = model.by_state(model.plain.times(model.start[:3])[:, None], model.start)
    assert joint.sum(axis=1) @ times == pytest.approx(0.006)
    parameters, objective = (
        model.start + rng.uniform(0, 0.2, len(model.start)),
        Objective(model, steps, 1),
    )
    direction = 1e-4 * rng.normal(size=len(parameters))
    ahead, behind = (objective.at(parameters + sign * direction).cost for sign in (1, -1))
    assert objective.at(parameters).gradient @ direction == pytest.approx(
        (ahead - behind) / 2, rel=1e-3
    )


def test_a_fast_pace_with_a_slow_chain_gains_nothing_from_clusters():
    rng = np.random.default_rng(0)
    runs = Runs.of_sites(DIFFERENT * (rng.random(200_000) < 0.005))
    steps, clusters, _ = Encoding(np.arange(4, dtype=np.uint8), 1, None).of_blocks([runs])

    def log_likelihood(pace):
        model = Heterogeneous(Isolation(0.0025 / pace, 3), clusters, Terms(7))
        model.paces = lambda parameters: Paces(np.array([pace]), np.ones(1), 1.0)
        model.start[model.places["hazards"]], model.start[2] = 1, model.low[2]
        return Objective(model, steps, 1).at(model.start).counts.log_likelihood

    assert log_likelihood(3.0) == pytest.approx(log_likelihood(1.0), abs=2)


def test_rates_follow_the_outgroup_only_where_the_ingroup_does():
    rng, weights = np.random.default_rng(0), np.eye(5)[3:]
    true = rng.gamma(10, 0.1, 40).repeat(50)
    for ingroup, expected in ((true, true / true.mean()), (1 + 0 * true, 1)):
        chances = rng.random((2000, 1000))
        sites = 3 * (chances < 0.03 * true[:, None]) + 4 * (chances > 1 - 0.01 * ingroup[:, None])
        blocks = (runs := Runs.of_sites(sites.ravel())).blocks(300_000)
        found = outgroup_rates(blocks, *weights)
        assert np.sqrt(np.mean((found.rates - expected) ** 2)) < 0.02 + 0.4 * np.std(expected)
        stretched = found.stretched(runs, 0)
        assert stretched.called == pytest.approx(runs.called, rel=1e-3)
        assert stretched.counts(5)[3:].tolist() == runs.counts(5)[3:].tolist()


def test_substitutions_are_told_by_kind_and_by_context():
    rows = "AACGTTAACATTGGATCGAA", "AATGTCAACGTAGGATCTAA"
    codes = np.array([["ACGT".index(base) for base in row] for row in rows], np.uint8)
    data = Masked.of(sites_of(Alignment.of("ab", codes), 2), 0)
    assert data.substitutions.summed().between(0, 1).tolist() == [[1, 1], [1, 2]]
    assert data.columns.cpg_fraction == 6 / 20
    for gap, fraction in ((0, 6 / 20), (1, 0)):
        blocks = [Block("ab", codes[:, [at]], "1", at * (1 + gap), 99) for at in range(20)]
        assert sites_of(Alignment(blocks, "ab"), 2).cpg_fraction == fraction


def test_a_split_holds_under_human_effects_and_misaligned_patches():
    """With none allowed for, it comes out under half as old."""
    effects, rng = HUMAN._replace(regional=0.4, clustered=0.06), np.random.default_rng(0)
    pieces = [
        simulations.pair(seed, 272_000, 112_000, length=250_000, effects=effects).bases
        for seed in range(1, 9)
    ]
    for piece in pieces:
        at = rng.integers(249_000, size=(4, 1)) + np.arange(100)
        piece[1, at] = rng.integers(4, size=at.shape)
    split = coalescent.estimate_split(Alignment.of("AB", *pieces), mutation_rate=MUTATION_RATE)
    value, low, high = split.estimates["split_generations"]
    assert low < 272_000 < high and value == pytest.approx(272_000, rel=0.15)
    assert {name.split()[0] for name in split.effects} >= {
        "CpG",
        "clustered",
        "regional",
        "patches",
    }
    value, low, high = split.estimates["divergence_generations"]
    assert value == pytest.approx(496_000, rel=0.05)
    assert low < split.times_frame()["generations"].mean() < high


def test_sorting_holds_on_short_scaffolds_with_uneven_rates():
    """With the outgroup's rates alone, the older ancestor comes out 70% too large."""
    splits, sizes, effects = (296_000, 476_000, 1_280_000), (100_000, 55_000), Effects(0.5, 2500)
    pieces = [
        simulations.quartet(seed, splits, sizes, length=50_000, effects=effects).bases
        for seed in range(1, 11)
    ]
    scaffolds = Alignment.of("ABCO", *np.hsplit(np.hstack(pieces), 200))
    found = coalescent.estimate_sorting(
        scaffolds, mutation_rate=MUTATION_RATE, bootstrap=0, grid=Grid(1, (0.5, 1.5)), threads=1
    )
    assert found.estimates["older_ancestor_ne"].value == pytest.approx(55_000, rel=0.25)


@pytest.mark.parametrize(("count", "needed"), [(2, r"7,9\d\d"), (4, r"2,4\d\d")])
def test_short_scaffolds_and_blocks_that_lie_far_apart_are_refused(count, needed):
    codes, species = np.zeros((count, 1000), np.uint8), "ABCO"[:count]
    for row in range(1, count):
        codes[row, row :: 100 // row] = 1
    fit = coalescent.estimate_split if count == 2 else coalescent.estimate_sorting
    apart = [Block(species, codes, "1", 20_000 * number, 10**6) for number in range(30)]
    for alignment in (Alignment.of(species, *[codes] * 30), Alignment(apart, species)):
        with pytest.raises(InputError, match=f"site has 1,000 called .* {needed} are needed"):
            fit(alignment, mutation_rate=MUTATION_RATE)


def test_one_short_sequence_is_not_fragmented():
    codes = np.array([np.zeros(21_000), np.arange(21_000) % 1000 == 0], np.uint8)
    Masked.of(sites_of(Alignment.of("ab", codes), 2), 0).check_contiguity(CONTIGUITY, 0, 1)


def test_one_population_has_no_split_and_distant_species_are_refused():
    rng = np.random.default_rng(0)
    rates = np.repeat(rng.gamma(0.3, 0.02, 300), 500)
    codes = np.array([0 * rates, rng.random(len(rates)) < rates], np.uint8)
    with pytest.warns(StrandwiseWarning):
        split = coalescent.estimate_split(Alignment.of("ab", codes), mutation_rate=MUTATION_RATE)
    assert "show no split" in split.summary and np.isnan(split.estimates["split_generations"].high)
    codes[1] = rng.random(len(rates)) < np.where(np.arange(len(rates)) % 500 < 15, 0.75, 0.1)
    with pytest.raises(InputError, match="13% apart"):
        coalescent.estimate_split(
            Alignment.of("ab", codes[:, :50_000]), mutation_rate=MUTATION_RATE
        )


def test_two_pairs_of_species_have_no_outgroup():
    codes = np.zeros((4, 1000), np.uint8)
    codes[2:, :100] = codes[0, 100:110] = codes[2, 110:130] = 1
    with pytest.raises(InputError, match="no outgroup"):
        coalescent.estimate_sorting(Alignment.of("abcd", codes), mutation_rate=MUTATION_RATE)
