"""`HMM.from_data`."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import strandwise as sw
from strandwise import HMM, InputError, StrandwiseWarning
from strandwise.hmm.learn.selection import closing_pseudocounts

FULL = "multivariate-gaussian"


def sticky(emissions, stay=0.93):
    size = emissions.n_states
    return HMM(np.ones(size) / size, stay * np.eye(size) + (1 - stay) / size, emissions)


def draw(emissions, length=1500, stay=0.93):
    return sticky(emissions, stay).sample(length, coverage=9, seed=1).observations


def correlated(size, spread):
    rng = np.random.default_rng(3)
    roots = rng.normal(size=(size, 3, 4))
    means = spread * rng.normal(size=(size, 3))
    return sw.MultivariateGaussian(means, roots @ roots.transpose(0, 2, 1) / 3)


LEVELS = sw.Gaussian([0, 3, 6], [1, 1, 1])
KINDS = [
    ("gaussian", LEVELS),
    ("gaussian", sw.Gaussian([0, 0, 0], [1, 3, 9])),
    ("gaussian-mixture", sw.GaussianMixture([[0.5] * 2] * 2, [[0, 6], [3, 9]], np.ones((2, 2)))),
    (FULL, correlated(5, 1)),
    (FULL, correlated(3, 0)),
    ("gamma", sw.Gamma([2, 9, 9], [1, 1, 3])),
    ("poisson", sw.Poisson([0.2, 3, 9])),
    ("negative-binomial", sw.NegativeBinomial([300, 900, 2000], [9, 20, 20])),
    ("binomial", sw.Binomial([0.05, 0.5, 0.9])),
    ("bernoulli", sw.Bernoulli([[0.1, 0.1, 0.1], [0.9, 0.1, 0.8], [0.9, 0.9, 0.5]])),
    ("categorical", sw.Categorical([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]])),
]


@pytest.mark.parametrize(("name", "emissions"), KINDS)
def test_every_seed_does_as_well_as_a_start_from_the_truth(name, emissions):
    x = draw(emissions)
    prior = closing_pseudocounts(emissions.n_states)
    best = sticky(emissions).fit([x], max_iterations=1000, pseudocounts=prior)
    fits = [HMM.from_data(x, emissions.n_states, name, seed=seed) for seed in (1, 2)]
    for fit in fits:
        assert fit.converged and fit.log_likelihoods[-1] > best.log_likelihoods[-1] - 0.01
        assert fit.log_likelihoods[-1] == pytest.approx(fit.model.log_likelihood(x))
        assert fit.n_parameters == best.n_parameters == fit.state_counts[0].n_parameters
    assert np.allclose(*(fit.model.transitions.matrix for fit in fits), atol=0.005)


def test_bic_chooses_and_every_count_is_listed():
    fit = HMM.from_data(draw(LEVELS), range(1, 5))
    assert np.allclose(fit.model.emissions.means, [0, 3, 6], atol=0.2)
    assert [row.n_states for row in fit.state_counts] == [1, 2, 3, 4]
    assert min(row.bic for row in fit.state_counts) == fit.bic
    with pytest.warns(StrandwiseWarning, match="the most that were tried"):
        HMM.from_data(draw(LEVELS), [1, 2])
    with pytest.warns(StrandwiseWarning, match="BIC is lower with 3"):
        HMM.from_data(draw(LEVELS), 4)


def test_long_data_have_a_rare_state_found_at_any_thread_count():
    x = draw(sw.Gaussian([0, 3], [1, 1]), 150_000)
    x[70_000:70_040] += 12
    one, two = (HMM.from_data(x, 3, threads=threads) for threads in (1, 2))
    assert one.log_likelihoods == two.log_likelihoods
    assert one.model.emissions.means[2] > 11


def test_the_units_of_columns_do_not_matter():
    x, scales = draw(correlated(3, 1)), np.array([1e-6, 1, 1e6])
    plain, scaled = (HMM.from_data(data, 3, FULL) for data in (x, x * scales + 50 * scales))
    assert scaled.log_likelihoods[-1] == pytest.approx(plain.log_likelihoods[-1], abs=0.01)


def test_data_in_hand():
    x = draw(LEVELS, 400)
    x[::9] = np.nan
    holes = [None if value != value else value for value in x.tolist()]
    forms = [x, holes, [x], x[:, None], pd.Series(x), pl.Series(holes), pl.DataFrame({"a": x})]
    assert len({HMM.from_data(form, 3).log_likelihoods[-1] for form in forms}) == 1
    rows = draw(correlated(2, 2), 400)
    rows[::7, 1] = np.nan
    forms = [rows, rows.tolist(), [rows], rows[None], pd.DataFrame(rows)]
    assert len({HMM.from_data(form, 2, FULL).log_likelihoods[-1] for form in forms}) == 1
    diagonal = HMM.from_data(np.split(rows, 40), 2, FULL, covariance="diagonal")
    assert diagonal.model.emissions.covariances.shape == (2, 3)


def test_the_alphabet_comes_from_the_data():
    codes = draw(sw.Categorical([[0.45, 0.05, 0.05, 0.45], [0.05, 0.45, 0.45, 0.05]]), 600)
    text = "".join(np.array([*"ACGT"])[codes])
    words = np.array(["a1", "b2", "c3", "d4"])[codes]
    forms = [
        codes,
        codes + 1,
        text,
        "NN" + text[:99].lower() + text[99:],
        [*text],
        words,
        [[*words]],
    ]
    fits = [HMM.from_data(form, 2, "categorical") for form in forms]
    assert np.ptp([fit.bic for fit in fits]) < 0.5
    assert fits[3].model.emissions.alphabet.symbols == tuple("ACGT")
    assert fits[1].model.log_likelihood(codes + 1) == pytest.approx(fits[1].log_likelihoods[-1])
    with pytest.raises(InputError, match="one sequence of words or many of letters"):
        HMM.from_data(words.tolist(), 2, "categorical")


def test_a_few_equal_values_do_not_get_a_state():
    x = draw(sw.Gaussian([0, 3], [1, 1]), 400)
    x[100:103] = 1.5
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        fit = HMM.from_data(x, 3)
    assert fit.model.posterior(x).sum(axis=0).min() > 5
    assert not any("closed in" in str(warning.message) for warning in said)


def test_unsupported_counts_are_left_out():
    with pytest.warns(StrandwiseWarning, match="Left out 12 states.*too few"):
        fit = HMM.from_data(draw(LEVELS, 150), [2, 3, 12])
    assert fit.model.n_states == 3 and np.isnan(fit.state_counts[-1].bic)


NOISE = np.random.default_rng(1).normal(size=(200, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones(99), 2), "constant"),
        ((np.zeros(99), 2, "poisson"), "constant"),
        (("A" * 99, 2, "categorical"), "constant"),
        ((NOISE * [1, 0], 2, FULL), r"column 1 \(counted from 0\) is constant"),
        ((NOISE * [1, np.nan], 2, FULL), "column 1 .* no values"),
        ((np.c_[NOISE, NOISE.sum(axis=1)], 2, FULL), "singular"),
        ((NOISE[:20, 0], 6), "20 observations are too few for 47 parameters"),
        ((np.sign(NOISE[:, 0]), 3), "only 2 distinct values"),
        (([], 2), "nothing to learn"),
        (([np.nan] * 50, 2), "nothing to learn"),
        ((NOISE, 2), "has 2 columns"),
        ((NOISE[:, :1].tolist(), 2), "each sequence has one observation"),
        (("ACGT" * 30, 2), "needs `emissions='categorical'`"),
        ((NOISE[:, 0], 2, "poisson"), "whole number"),
        ((NOISE[:, 0], 2, "categorical"), "a symbol from 0"),
        ((NOISE[:, 0], 2, "independent"), "what each track is"),
        ((NOISE[:, 0], 2, "normal"), "one of categorical, gaussian"),
        ((NOISE[:, 0], 0), "from 1 to 50"),
        ((NOISE[:, 0], range(10**12)), "from 1 to 50"),
        ((NOISE[:, 0], 2.5), "whole number"),
        ((NOISE[:, 0], []), "empty"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        HMM.from_data(*arguments)
