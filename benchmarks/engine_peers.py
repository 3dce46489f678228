"""The same models in hmmlearn and dynamax, each in its quickest form.

Neither takes missing values, so they are timed on complete data. A peer is a function of a model,
its sequences and a number of iterations, and gives a function for each task.
"""

import importlib.util
import logging
import os

import numpy as np
from hmmlearn import base, hmm
from scipy import stats

import strandwise as sw

logging.getLogger("hmmlearn").setLevel(logging.ERROR)
HAS_DYNAMAX = importlib.util.find_spec("dynamax") is not None


def is_full(emissions) -> bool:
    return isinstance(emissions, sw.MultivariateGaussian) and emissions.covariances.ndim == 3


def diagonal(emissions) -> tuple[np.ndarray, np.ndarray] | None:
    """The means and variances of independent normals, as (states, columns)."""
    if isinstance(emissions, sw.MultivariateGaussian):
        return None if is_full(emissions) else (emissions.means, emissions.covariances)
    tracks = getattr(emissions, "tracks", [emissions])
    if not isinstance(tracks[0], sw.Gaussian):
        return None
    return np.transpose([t.means for t in tracks]), np.transpose([t.sds for t in tracks]) ** 2


def log_densities(library, emissions, x):
    """For the kinds that hmmlearn lacks. `library` is SciPy's `stats` or JAX's."""
    match emissions:
        case sw.Poisson():
            return library.poisson.logpmf(x, emissions.means)
        case sw.NegativeBinomial():
            success = emissions.sizes / (emissions.sizes + emissions.means)
            return library.nbinom.logpmf(x, emissions.sizes, success)
        case sw.Gamma():
            return library.gamma.logpdf(x, emissions.shapes, scale=emissions.scales)
        case sw.Binomial():
            return library.binom.logpmf(x[:, :1], x[:, 1:], emissions.probabilities)
    on, off = np.log(emissions.probabilities).T, np.log1p(-emissions.probabilities).T
    return x @ (on - off) + off.sum(axis=0)


class OtherHMM(base.BaseHMM):
    """As hmmlearn's users add a kind. It learns only the chain, which is in its favour."""

    def _init(self, *_, **__):
        pass

    def _compute_log_likelihood(self, x):
        return log_densities(stats, self.emissions, x)


def hmmlearn_model(model: sw.HMM, implementation: str, iterations: int) -> base.BaseHMM:
    emissions = model.emissions
    options = {"implementation": implementation, "n_iter": iterations, "init_params": ""}
    options |= {"n_components": model.n_states, "tol": -np.inf}
    if isinstance(emissions, sw.Categorical):
        peer = hmm.CategoricalHMM(**options)
        peer.emissionprob_ = emissions.probabilities.copy()
    elif is_full(emissions) or diagonal(emissions):
        kind = "full" if is_full(emissions) else "diag"
        peer = hmm.GaussianHMM(covariance_type=kind, covars_prior=0, **options)
        means, covariances = diagonal(emissions) or (emissions.means, emissions.covariances)
        peer.means_, peer.covars_ = means.copy(), covariances.copy()
    elif isinstance(emissions, sw.GaussianMixture):
        peer = hmm.GMMHMM(n_mix=emissions.means.shape[1], **options)
        peer._init = lambda *_, **__: None  # it would run k-means, and then discard the result
        peer.weights_, peer.means_ = emissions.weights.copy(), emissions.means[..., None].copy()
        peer.covars_, peer.n_features = emissions.sds[..., None] ** 2, 1
    elif isinstance(emissions, sw.Poisson):
        peer = hmm.PoissonHMM(**options)
        peer.lambdas_ = emissions.means[:, None].copy()
    else:
        peer = OtherHMM(**options)
        peer.emissions = emissions
    peer.startprob_, peer.transmat_ = model.start.copy(), model.transitions.matrix
    return peer


def hmmlearn_tasks(model: sw.HMM, sequences: list, iterations: int) -> dict:
    x, lengths = np.concatenate(sequences), [len(sequence) for sequence in sequences]
    x, peer = x.reshape(len(x), -1), hmmlearn_model(model, "scaling", iterations)
    return {
        "likelihood": lambda: peer.score(x, lengths),
        "Viterbi": lambda: peer.decode(x, lengths)[0],
        "posterior": lambda: peer.predict_proba(x, lengths),
        "EM": lambda: hmmlearn_model(model, "scaling", iterations).fit(x, lengths).transmat_,
    }


def dynamax_tasks(model: sw.HMM, sequences: list, iterations: int) -> dict:
    """Jitted, in double precision, and mapped over sequences that are already on the device.

    Its EM is the E step, the emissions' moments and new transitions, without the emissions' update.
    """
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    import jax.numpy as jnp
    from dynamax.hidden_markov_model import hmm_filter, hmm_posterior_mode, hmm_smoother
    from jax.scipy import special
    from jax.scipy import stats as jax_stats

    emissions, start, matrix = model.emissions, jnp.asarray(model.start), model.transitions.matrix
    shortest = min(map(len, sequences))
    data = jnp.asarray([sequence[:shortest].reshape(shortest, -1) for sequence in sequences])
    matrix, normal = jnp.asarray(matrix), jax_stats.norm.logpdf

    def logs(x):
        if isinstance(emissions, sw.Categorical):
            return jnp.log(emissions.probabilities.T)[x[:, 0]]
        if is_full(emissions):
            each = jax.vmap(jax_stats.multivariate_normal.logpdf, (None, 0, 0), 1)
            return each(x, emissions.means, emissions.covariances)
        if parts := diagonal(emissions):
            return normal(x[:, None], parts[0], np.sqrt(parts[1])).sum(axis=2)
        if isinstance(emissions, sw.GaussianMixture):
            terms = normal(x[:, None], emissions.means, emissions.sds) + np.log(emissions.weights)
            return special.logsumexp(terms, axis=2)
        return log_densities(jax_stats, emissions, x)

    def expected(moves, x):
        posterior = hmm_smoother(start, moves, logs(x))
        return posterior.trans_probs, posterior.smoothed_probs.T @ jnp.hstack([x, x * x])

    @jax.jit
    def iteration(moves, data):
        counts, moments = jax.vmap(expected, (None, 0))(moves, data)
        return counts.sum(axis=0) / counts.sum(axis=(0, 2))[:, None], moments.sum(axis=0)

    def train():
        moves = matrix
        for _ in range(iterations):
            moves, _ = iteration(moves, data)
        return moves.block_until_ready()

    def mapped(function):
        one = len(sequences) == 1
        compiled, given = jax.jit(function if one else jax.vmap(function)), data[0] if one else data
        return lambda: compiled(given).block_until_ready()

    return {
        "likelihood": mapped(lambda x: hmm_filter(start, matrix, logs(x)).marginal_loglik),
        "Viterbi": mapped(lambda x: hmm_posterior_mode(start, matrix, logs(x))),
        "posterior": mapped(lambda x: hmm_smoother(start, matrix, logs(x)).smoothed_probs),
        "EM": train,
    }
