"""Each kind's M step against SciPy's optimiser or plain sums, and what bounds it."""

import numpy as np
import pytest
from scipy import optimize, stats

import strandwise as sw

from builders import EMISSION_KINDS, random_data, random_emission, random_model
from twins import Plain, log_emissions

STICKY = [[0.95, 0.05], [0.05, 0.95]]


def alone(emissions):
    return sw.HMM([1], [[1]], emissions)


def plain_moments(emissions, x, weights, state):
    """One state's new mean and covariance, with missing values imputed row by row."""
    mean, covariance = emissions.means[state], emissions.covariances[state]
    rows, unknown, used = x.copy(), np.zeros_like(covariance), ~np.isnan(x).all(axis=1)
    for row, weight in zip(rows, weights * used, strict=True):
        seen = ~np.isnan(row)
        slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen]).T
        row[~seen] = (mean + slopes @ (row - mean)[seen])[~seen]
        unknown += weight * (covariance - slopes @ covariance[seen])
    weights = weights * used
    centre = weights @ rows / weights.sum()
    return centre, ((rows - centre).T * weights @ (rows - centre) + unknown) / weights.sum()


@pytest.mark.parametrize("missing", [0, 0.002, 0.4])
@pytest.mark.parametrize("pseudocounts", [0, 1e-300])
def test_full_covariances_with_missing_coordinates(missing, pseudocounts, tiny_tiles):
    rng = np.random.default_rng(0)
    model = random_model(rng, 3, emission="full")
    x = random_data(rng, model, 1000, missing)[0]
    found = model.fit([x], max_iterations=1, pseudocounts=pseudocounts).model.emissions
    for state, weights in enumerate(Plain(model, x).posterior().T):
        mean, covariance = plain_moments(model.emissions, x, weights, state)
        np.testing.assert_allclose(found.means[state], mean, atol=1e-11)
        np.testing.assert_allclose(found.covariances[state], covariance, atol=1e-11)


def test_diagonal_covariances_are_independent_normals():
    rng = np.random.default_rng(1)
    model = random_model(rng, 2, emission="diagonal")
    means, variances = model.emissions.means, model.emissions.covariances
    tracks = model.replace(
        emissions=sw.Independent(list(map(sw.Gaussian, means.T, variances.T**0.5)))
    )
    x = random_data(rng, model, 400, 0.2)[0]
    ours, theirs = (m.fit([x], max_iterations=3) for m in (model, tracks))
    assert ours.log_likelihoods == pytest.approx(theirs.log_likelihoods)
    assert ours.n_parameters == theirs.n_parameters
    sds = np.transpose([track.sds for track in theirs.model.emissions.tracks])
    np.testing.assert_allclose(ours.model.emissions.covariances, sds**2)


@pytest.mark.parametrize("kind", ["gaussian", "full"])
def test_a_first_step_from_far_away_loses_no_digits(kind):
    x = 1e9 + np.random.default_rng(2).normal(size=(3000, 1 if kind == "gaussian" else 2))
    start = sw.Gaussian([0], [1e9])
    if kind == "full":
        start = sw.MultivariateGaussian([[0, 0]], [1e18 * np.eye(2)])
    found = alone(start).fit(x, max_iterations=1).model.emissions
    variance = found.sds[0] ** 2 if kind == "gaussian" else found.covariances[0, 0, 0]
    assert variance == pytest.approx((x[:, 0] - 1e9).var(), rel=1e-6)


@pytest.mark.parametrize("shape", [0.05, 1, 7, 4e4])
@pytest.mark.parametrize("frozen", [(), ("shapes",), ("scales",)])
def test_gamma_estimates_are_the_maximum(shape, frozen):
    x = np.random.default_rng(3).gamma(shape, 2.5, 500)
    start = sw.Gamma([1.3 * shape], [2.0])
    found = alone(start).fit([x], frozen=frozen, max_iterations=1).model.emissions
    fixed = {"shapes": {"fa": 1.3 * shape}, "scales": {"fscale": 2.0}}.get("".join(frozen), {})
    best, _, scale = stats.gamma.fit(x, floc=0, **fixed)
    assert (found.shapes[0], found.scales[0]) == pytest.approx((best, scale), rel=1e-6)


@pytest.mark.parametrize("scale", [1, 3000, 1e9])
def test_counts_of_any_size(scale):
    rng = np.random.default_rng(4)
    x = np.append(rng.negative_binomial(4, 4 / (4 + 5 * scale), 600), [0, 1, 2])
    fit = alone(sw.NegativeBinomial([scale], [1])).fit([x], max_iterations=1)
    best = optimize.minimize_scalar(
        lambda size: -np.log(stats.nbinom.pmf(x, size, size / (size + x.mean()))).sum(), (1, 2)
    )
    assert fit.model.emissions.sizes[0] == pytest.approx(best.x, rel=1e-4)
    assert fit.log_likelihoods[1] == pytest.approx(-best.fun)
    expected = stats.poisson.logpmf(x, 5 * scale).sum()
    assert alone(sw.Poisson([5 * scale])).log_likelihood(x) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("kind", EMISSION_KINDS[2:])
def test_a_subclass_is_asked_for_its_likelihoods(kind):
    rng = np.random.default_rng(5)
    model = random_model(rng, 2, emission=kind)
    x, halved = random_data(rng, model, 300)[0], random_emission(np.random.default_rng(5), kind, 2)

    class Halved(type(halved)):
        def log_likelihoods(self, stretch):
            return super().log_likelihoods(stretch) / 2

    halved.__class__ = Halved
    vars(halved).pop("built_in", None)
    given = model.replace(emissions=sw.LogLikelihoods(2))
    expected = given.log_likelihood(log_emissions(model.emissions, x) / 2)
    assert model.replace(emissions=halved).log_likelihood(x) == pytest.approx(expected)


def coverage(rng):
    return np.concatenate([rng.poisson(30, 500), np.zeros(200), rng.poisson(30, 500)])


@pytest.mark.parametrize("unit", [1, 0.037])
def test_a_normal_stops_at_the_resolution_of_coverage(unit):
    x, start = unit * coverage(np.random.default_rng(6)), sw.Gaussian([0, 20 * unit], [unit] * 2)
    with pytest.warns(sw.StrandwiseWarning, match="'0' has closed in on one value, near 0,"):
        fit = sw.HMM([0.5, 0.5], STICKY, start).fit([x])
    assert fit.model.emissions.sds[0] == pytest.approx(unit / np.sqrt(2 * np.pi))
    assert fit.converged


def test_zeros_among_finely_measured_values():
    rng = np.random.default_rng(7)
    x = coverage(rng) * rng.uniform(0.8, 1.2, 1200)
    with pytest.warns(sw.StrandwiseWarning, match="closed in"):
        fit = sw.HMM([0.5, 0.5], STICKY, sw.Gaussian([0, 20], [1, 5])).fit([x])
    assert 0.03 < fit.model.emissions.sds[0] < 0.1


def test_narrow_and_distant_states_are_left_alone():
    truth = sw.HMM([0.5, 0.5], [[0.5, 0.5], [0.1, 0.9]], sw.Gaussian([0, 1e7], [1e-5, 10]))
    fit = truth.fit([truth.sample(20_000, seed=1).observations])
    np.testing.assert_allclose(fit.model.emissions.sds, [1e-5, 10], rtol=0.05)


def test_a_state_of_two_points_in_three_columns_is_named():
    x = np.random.default_rng(8).normal(size=(300, 3))
    x[100:102] += 50
    start = sw.MultivariateGaussian([[0] * 3, [50] * 3], [np.eye(3)] * 2)
    with pytest.warns(sw.StrandwiseWarning, match="'1' has too few distinct observations"):
        trained = sw.HMM([0.5, 0.5], STICKY, start).fit(x).model.emissions
    sw.MultivariateGaussian(trained.means, trained.covariances)  # so it can be saved and read


@pytest.mark.parametrize(
    ("emissions", "columns", "message"),
    [
        (sw.Gaussian([0], [1]), lambda a, b: [0 * a + 7], "the track is constant, at 7"),
        (sw.Gamma([2], [1]), lambda a, b: [0 * a + 7], "constant"),
        (sw.Gamma([2], [1]), lambda a, b: [0 * a], "position 0.*no zeros"),
        (
            sw.MultivariateGaussian([[0, 0]], [[1, 1]]),
            lambda a, b: [a, 0 * a],
            "column 1.*constant",
        ),
        (sw.Independent([sw.Gaussian([0], [1])] * 2), lambda a, b: [a, 0 * a], "track 1.*constant"),
        (
            sw.MultivariateGaussian([[0] * 4], [np.eye(4)]),
            lambda a, b: [a, a * b, b, 1e6 * (a - 2 * b)],
            r"columns 0, 2, 3 \(counted from 0\) are linearly dependent",
        ),
    ],
)
def test_data_with_no_spread_to_learn(emissions, columns, message):
    with pytest.raises(sw.InputError, match=message):
        alone(emissions).fit(np.transpose(columns(*np.random.default_rng(9).normal(size=(2, 99)))))


def test_one_value_that_differs_among_many_is_found():
    x = np.zeros(100_000)
    x[77_777] = 1
    with pytest.warns(sw.StrandwiseWarning):
        assert alone(sw.Gaussian([0], [1])).fit([x]).converged


@pytest.mark.parametrize(
    ("covariance", "message"),
    [
        ([[1, 1], [1, 1]], "singular"),
        ([[1, 2], [2, 1]], "not positive definite"),
        ([[1, 0.5], [0, 1]], "not symmetric"),
        ([[1, 0], [0, 0]], "variances of state 0.*above 0"),
        ([[1, np.nan], [np.nan, 1]], "finite"),
        ([1, -1], "above 0"),
        ([1, 1, 1], r"shape \(1, 2, 2\)"),
    ],
)
def test_wrong_covariances(covariance, message):
    with pytest.raises(sw.InputError, match=message):
        sw.MultivariateGaussian([[0, 0]], [covariance])


@pytest.mark.parametrize("kind", ["gamma", "diagonal", "full", "tracks"])
def test_model_files_and_samples(kind, tmp_path):
    model = random_model(np.random.default_rng(10), 2, emission=kind)
    x = model.sample(30_000, seed=1).observations
    fit = model.fit([x], max_iterations=3)
    assert 0 < fit.log_likelihoods[-1] - fit.log_likelihoods[0] < fit.n_parameters + 10
    sw.write_model(fit.model, tmp_path / "model.json")
    assert sw.read_model(tmp_path / "model.json").log_likelihood(x) == fit.model.log_likelihood(x)


def test_a_negative_binomial_of_almost_only_zeros_is_trained():
    model = sw.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], sw.NegativeBinomial([1e-3, 90], [50, 50]))
    for count in range(40, 130, 10):
        fit = model.fit([[0] * 20 + [count, count + 9] * 10], max_iterations=1)
        assert fit.model.emissions.means[0] < 1e-30
