"""How often `HMM.from_data` finds the best mode, on simulated data, beside hmmlearn.

The best mode is the highest of every seed's fit and of a fit that starts from the truth. The search
was tuned on draws below 200.

    python validation/learning_accuracy.py [FIRST_DRAW [DRAWS [SEEDS [CASE...]]]]
"""

import logging
import sys
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

import strandwise as sw

SAME_MODE = 0.5  # in log-likelihood


def chain(rng, emissions, stay=0.95, rarity=1.0):
    size = emissions.n_states
    moves = rng.dirichlet(np.ones(size), size) + 0.02
    np.fill_diagonal(moves, 0)
    leaving = np.minimum((1 - stay) * rng.uniform(0.5, 1.5, (size, 1)), 1)
    moves *= leaving / moves.sum(axis=1, keepdims=True)
    moves[:, -1] *= rarity
    return sw.HMM(np.ones(size) / size, moves + np.diag(abs(1 - moves.sum(axis=1))), emissions)


def normals(rng, size, gap):
    return sw.Gaussian(np.cumsum(gap * rng.uniform(0.6, 1.4, size)), rng.uniform(0.6, 1.4, size))


def correlated(rng, size, columns, spread, scales=1.0):
    roots = rng.normal(size=(size, columns, columns + 1)) / np.sqrt(columns)
    covariances = roots @ roots.transpose(0, 2, 1) + 0.1 * np.eye(columns)
    scales = np.broadcast_to(scales, columns)
    means = spread * rng.normal(size=(size, columns))
    return sw.MultivariateGaussian(means * scales, covariances * np.outer(scales, scales))


def symbols(rng, size, count, concentration):
    return sw.Categorical(rng.dirichlet(np.full(count, concentration), size))


def levels(rng, size, ratio):
    return np.cumprod(ratio * rng.uniform(0.9, 1.2, size))


def mixtures(rng):
    return sw.GaussianMixture(
        rng.dirichlet([5, 5], 3), rng.normal(0, 3, (3, 2)), rng.uniform(0.5, 1, (3, 2))
    )


def diagonal(rng):
    return sw.MultivariateGaussian(rng.normal(size=(6, 7)), rng.uniform(0.5, 2, (6, 7)))


def overdispersed(rng):
    return sw.NegativeBinomial(10 * levels(rng, 4, 1.7), rng.uniform(5, 30, 4))


def gammas(rng):
    shapes = rng.uniform(2, 12, 4)
    return sw.Gamma(shapes, levels(rng, 4, 1.8) / shapes)


FULL = "multivariate-gaussian"
# The emissions' name, the true model, the sequences' length, and their number.
CASES = {
    "correlated": (FULL, lambda r: chain(r, correlated(r, 5, 3, 1.0)), 5000, 1),
    "correlation-only": (FULL, lambda r: chain(r, correlated(r, 4, 3, 0.0), 0.98), 6000, 1),
    "scales": (FULL, lambda r: chain(r, correlated(r, 5, 3, 1.0, [1e-4, 1, 1e5])), 4000, 1),
    "missing": (FULL, lambda r: chain(r, correlated(r, 4, 4, 1.0)), 3000, 1),
    "twelve-states": (FULL, lambda r: chain(r, correlated(r, 12, 4, 1.5)), 10_000, 1),
    "many-short": (FULL, lambda r: chain(r, correlated(r, 5, 2, 1.5), 0.9), 12, 500),
    "diagonal": (FULL, lambda r: chain(r, diagonal(r), 0.9, 0.1), 5000, 1),
    "small": ("gaussian", lambda r: chain(r, normals(r, 3, 2.0), 0.9), 500, 1),
    "overlapping": ("gaussian", lambda r: chain(r, normals(r, 5, 1.0), 0.97), 10_000, 1),
    "ten-levels": ("gaussian", lambda r: chain(r, normals(r, 10, 2.5)), 10_000, 1),
    "fast-chain": ("gaussian", lambda r: chain(r, normals(r, 4, 2.5), 0.2), 5000, 1),
    "rare": ("gaussian", lambda r: chain(r, normals(r, 4, 2.0), 0.95, 0.02), 20_000, 1),
    "variance-only": (
        "gaussian",
        lambda r: chain(r, sw.Gaussian(np.zeros(4), levels(r, 4, 1.8)), 0.98),
        8000,
        1,
    ),
    "outliers": ("gaussian", lambda r: chain(r, normals(r, 4, 2.5)), 5000, 1),
    "long-rare": ("gaussian", lambda r: chain(r, normals(r, 4, 2.0), 0.98, 0.001), 10**6, 1),
    "mixture": ("gaussian-mixture", lambda r: chain(r, mixtures(r), 0.97), 5000, 1),
    "gamma": ("gamma", lambda r: chain(r, gammas(r)), 5000, 1),
    "poisson": ("poisson", lambda r: chain(r, sw.Poisson(levels(r, 6, 1.8)), 0.96), 8000, 1),
    "overdispersed": ("negative-binomial", lambda r: chain(r, overdispersed(r), 0.97), 5000, 1),
    "binomial": ("binomial", lambda r: chain(r, sw.Binomial([0.03, 0.3, 0.6, 0.9])), 4000, 1),
    "marks": ("bernoulli", lambda r: chain(r, sw.Bernoulli(r.beta(0.4, 1, (7, 8)))), 8000, 1),
    "symbols": ("categorical", lambda r: chain(r, symbols(r, 5, 8, 1.0), 0.93), 10_000, 1),
    "weak-symbols": ("categorical", lambda r: chain(r, symbols(r, 3, 4, 15), 0.997), 60_000, 1),
    "fast-symbols": ("categorical", lambda r: chain(r, symbols(r, 4, 10, 0.3), 0.2), 8000, 1),
    "crowded": (FULL, lambda r: chain(r, correlated(r, 8, 2, 0.6), 0.9), 3000, 1),
    "memoryless": (FULL, lambda r: chain(r, correlated(r, 5, 2, 1.0), 0.25), 2000, 1),
    "little-data": (FULL, lambda r: chain(r, correlated(r, 5, 4, 0.7), 0.9), 500, 1),
    "twenty-columns": (FULL, lambda r: chain(r, correlated(r, 5, 20, 0.2)), 5000, 1),
    "rare-within": (FULL, lambda r: chain(r, correlated(r, 5, 3, 0.4), 0.9, 0.02), 50_000, 1),
    "faint": ("gaussian", lambda r: chain(r, normals(r, 6, 0.7), 0.9), 3000, 1),
    "few-symbols": ("categorical", lambda r: chain(r, symbols(r, 6, 4, 1.0), 0.9), 5000, 1),
    "one-too-many": (FULL, lambda r: chain(r, correlated(r, 4, 3, 1.0)), 3000, 1),
    "too-few": (FULL, lambda r: chain(r, correlated(r, 9, 3, 1.5)), 5000, 1),
}
MISCOUNTED = {"one-too-many": 5, "too-few": 4}  # the states that are asked for


def simulate(case, draw):
    _, model_from, length, count = CASES[case]
    rng = np.random.default_rng([draw, *case.encode()])
    truth = model_from(rng)
    coverage = 8 if case == "binomial" else None
    data = [truth.sample(length, coverage=coverage, seed=rng).observations for _ in range(count)]
    if case == "missing":
        data[0][rng.random(data[0].shape) < 0.2] = np.nan
    if case == "outliers":
        data[0][rng.integers(length, size=25)] += 15 * rng.standard_t(3, 25)
    return truth, data


def hmmlearn_fit(case, data, n_states, seed):
    """Its log-likelihood and CPU time, from one start, stopping at its default tolerance."""
    from hmmlearn import hmm

    options = {"n_iter": 500, "random_state": seed, "implementation": "scaling"}
    kind = "diag" if case == "diagonal" else "full"
    peer = {
        FULL: hmm.GaussianHMM(n_states, kind, **options),
        "gaussian": hmm.GaussianHMM(n_states, **options),
        "poisson": hmm.PoissonHMM(n_states, **options),
        "categorical": hmm.CategoricalHMM(n_states, **options),
    }.get(CASES[case][0])
    if peer is None or case == "missing":
        return None
    rows, lengths = np.concatenate(data), list(map(len, data))
    rows, began = rows.reshape(len(rows), -1), time.process_time()
    try:
        with threadpool_limits(1):
            total = peer.fit(rows, lengths).monitor_.history[-1]
    except ValueError:
        total = -np.inf
    return total, time.process_time() - began


def main(first=200, draws=2, seeds=4, *cases, with_peer=True):
    warnings.simplefilter("ignore")
    logging.disable()
    print(
        "| Case | Found | Worst shortfall | CPU s | hmmlearn found | CPU s |\n" + "|---" * 6 + "|"
    )
    found = []
    for case in cases or CASES:
        ours, theirs = [], []
        options = {"covariance": "diagonal"} if case == "diagonal" else {}
        for draw in range(int(first), int(first) + int(draws)):
            truth, data = simulate(case, draw)
            n_states, best, fits = MISCOUNTED.get(case, truth.n_states), -np.inf, []
            if n_states == truth.n_states:
                best = truth.fit(data, max_iterations=1000, threads=1).log_likelihoods[-1]
            for seed in range(int(seeds)):
                began = time.process_time()
                fit = sw.HMM.from_data(
                    data, n_states, CASES[case][0], seed=seed, threads=1, **options
                )
                fits.append((fit.log_likelihoods[-1], time.process_time() - began))
            best = max(best, *(total for total, _ in fits))
            ours += [(best - total, seconds) for total, seconds in fits]
            if with_peer and (peer := hmmlearn_fit(case, data, n_states, draw)):
                theirs.append((best - peer[0], peer[1]))
        found += [gap < SAME_MODE for gap, _ in ours]
        cells = [case, *summary(ours), *summary(theirs)[::2]]
        print("| " + " | ".join(cells) + " |", flush=True)
    print(f"\nFound in {sum(found)} of {len(found)} runs.")


def summary(runs):
    if not runs:
        return "", "", ""
    gaps, seconds = np.transpose(runs)
    return f"{sum(gaps < SAME_MODE)}/{len(gaps)}", f"{gaps.max():.2f}", f"{np.median(seconds):.2f}"


if __name__ == "__main__":
    main(*sys.argv[1:])
