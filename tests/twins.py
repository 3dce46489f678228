"""Slow, plain twins of the engine, written from the textbook in logarithms."""

import itertools

import numpy as np
from scipy import stats
from scipy.special import logsumexp

import strandwise as sw


def log(values):
    with np.errstate(divide="ignore"):
        return np.log(values)


def log_emissions(emission, x):
    """(positions, states)."""
    x = np.asarray(x)
    match emission:
        case sw.Categorical():
            return np.array([_log_symbol(emission, x.astype(int), t) for t in range(len(x))])
        case sw.Independent():
            edges = np.cumsum([0] + [track.n_columns for track in emission.tracks])
            return sum(
                log_emissions(track, x[:, a] if b == a + 1 else x[:, a:b])
                for track, a, b in zip(emission.tracks, edges, edges[1:], strict=False)
            )
        case sw.MultivariateGaussian():
            return np.array([_log_normals(emission, row) for row in x.reshape(len(x), -1)])
        case sw.Bernoulli():
            logs = stats.bernoulli.logpmf(x.reshape(len(x), 1, -1), emission.probabilities)
            return np.where(np.isnan(logs), 0.0, logs).sum(axis=2)
        case sw.Gamma():
            logs = stats.gamma.logpdf(x[:, None], emission.shapes, scale=emission.scales)
        case sw.Gaussian():
            logs = stats.norm.logpdf(x[:, None], emission.means, emission.sds)
        case sw.GaussianMixture():
            parts = stats.norm.logpdf(x[:, None, None], emission.means, emission.sds)
            logs = logsumexp(parts + log(emission.weights), axis=2)
        case sw.Poisson():
            logs = stats.poisson.logpmf(x[:, None], emission.means)
        case sw.NegativeBinomial():
            success = emission.sizes / (emission.sizes + emission.means)
            logs = stats.nbinom.logpmf(x[:, None], emission.sizes, success)
        case sw.Binomial():
            logs = stats.binom.logpmf(x[:, :1], x[:, 1:], emission.probabilities)
        case sw.LogLikelihoods():
            logs = x.astype(float)
    logs[np.isnan(x).reshape(len(x), -1).any(axis=1)] = 0.0
    return logs


def full_covariances(emission):
    given = emission.covariances
    return given if given.ndim == 3 else given[:, None] * np.eye(emission.n_columns)


def _log_normals(emission, row):
    seen = ~np.isnan(row)
    deviations = row[seen] - emission.means[:, seen]
    covariances = full_covariances(emission)[:, seen][:, :, seen]
    squares = (deviations * np.linalg.solve(covariances, deviations[..., None])[..., 0]).sum(1)
    return -(squares + np.linalg.slogdet(2 * np.pi * covariances)[1]) / 2


def _log_symbol(emission, x, t):
    context = x[max(t - emission.order, 0) : t]
    if x[t] < 0:
        return np.zeros(emission.n_states)
    if len(context) < emission.order or (context < 0).any():
        return np.full(emission.n_states, -np.log(emission.n_symbols))
    number = 0
    for symbol in context:
        number = number * emission.n_symbols + symbol
    table = emission.probabilities.reshape(emission.n_states, -1, emission.n_symbols)
    return log(table[:, number, x[t]])


def log_steps(model, length, distances):
    """The matrix between each position and the next."""
    if distances is None:
        return [log(model.transitions.matrix)] * (length - 1)
    matrices = []
    for distance in distances:
        hazard = np.inf if np.isinf(distance) else model.transitions.rate * distance
        stay = np.where(np.eye(model.n_states, dtype=bool), -hazard, -np.inf)
        matrices.append(np.logaddexp(stay, log(-np.expm1(-hazard) * model.transitions.redraw)))
    return matrices


class Plain:
    """One sequence under a model. `allowed` is (positions, states)."""

    def __init__(self, model, x, distances=None, allowed=True):
        self.emissions = log_emissions(model.emissions, x) + log(np.asarray(allowed, float))
        self.steps = log_steps(model, len(x), distances)
        self.start = log(model.start)
        self.end = np.zeros(model.n_states) if model.end is None else log(model.end)

    def forward(self, combine=np.logaddexp):
        rows = [self.start + self.emissions[0]]
        for step, emission in zip(self.steps, self.emissions[1:], strict=True):
            rows.append(combine.reduce(rows[-1][:, None] + step, axis=0) + emission)
        return np.array(rows)

    def backward(self):
        rows = [self.end]
        for step, emission in zip(self.steps[::-1], self.emissions[:0:-1], strict=True):
            rows.append(np.logaddexp.reduce(step + emission + rows[-1], axis=1))
        return np.array(rows[::-1])

    def log_likelihood(self):
        return np.logaddexp.reduce(self.forward()[-1] + self.end)

    def best_score(self):
        return (self.forward(np.maximum)[-1] + self.end).max()

    def posterior(self):
        joint = self.forward() + self.backward()
        return np.exp(joint - logsumexp(joint, axis=1, keepdims=True))

    def pair_posteriors(self):
        """(positions - 1, source, target)."""
        after = (self.backward() + self.emissions)[1:, None, :]
        steps = np.reshape(self.steps, (-1, len(self.start), len(self.start)))
        return np.exp(self.forward()[:-1, :, None] + steps + after - self.log_likelihood())

    def path_score(self, path):
        score = self.start[path[0]] + self.end[path[-1]]
        score += sum(self.emissions[t, state] for t, state in enumerate(path))
        return score + sum(
            step[a, b] for step, a, b in zip(self.steps, path, path[1:], strict=False)
        )

    def every_path(self):
        """All paths, as rows, and their scores."""
        paths = np.array(
            list(itertools.product(range(len(self.start)), repeat=len(self.emissions)))
        )
        return paths, np.array([self.path_score(path) for path in paths])
