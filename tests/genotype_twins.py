"""Slow, plain twins of the ancestry kernels, for one person.

`calls` is (markers, copies), and `frequencies` is (..., markers, alleles, K). Leading axes are
alternative parameters.
"""

import numpy as np
from scipy.linalg import block_diag

from twins import log

logsumexp = np.logaddexp.reduce  # SciPy's takes a hundred times as long on a small array


def emitted(calls, frequencies):
    """(..., markers, copies, K); a missing call emits 1."""
    chances = frequencies[..., np.arange(len(calls))[:, None], calls, :]
    return np.where(calls[..., None] < 0, 1.0, chances)


def admixture(calls, frequencies, shares):
    chances = (emitted(calls, frequencies) * shares[..., None, None, :]).sum(axis=-1)
    return log(chances).sum(axis=(-1, -2))


def two_parents(calls, frequencies, mother, father):
    hers, his = (emitted(calls, frequencies) @ parent for parent in (mother, father))
    return log((hers[:, 0] * his[:, 1] + hers[:, 1] * his[:, 0]) / 2).sum()


def _steps(distances, shares, rate):
    stay = np.exp(-np.multiply.outer(rate, distances))[..., None, None]
    return stay * np.eye(shares.shape[-1]) + (1 - stay) * shares[..., None, None, :]


def _forward_backward(steps, emissions):
    """On full matrices in logarithms. The first step's rows are all the starting distribution."""
    steps, emissions, length = log(steps), log(emissions), emissions.shape[-2]
    forward = [steps[..., 0, 0, :] + emissions[..., 0, :]]
    for t in range(1, length):
        carried = logsumexp(forward[-1][..., :, None] + steps[..., t, :, :], axis=-2)
        forward.append(carried + emissions[..., t, :])
    total = logsumexp(forward[-1], axis=-1)
    if total.ndim:
        return total, None
    backward = [np.zeros(emissions.shape[-1])]
    for t in range(length - 1, 0, -1):
        backward.append(logsumexp(steps[t] + emissions[t] + backward[-1], axis=-1))
    return total, np.exp(np.array(forward) + backward[::-1] - total)


def linkage(calls, frequencies, shares, distances, rate, *, paired):
    """The log-likelihood, and posteriors as (markers, copies, K) or (markers, K, K)."""
    steps, chances, clusters = (
        _steps(distances, shares, rate),
        emitted(calls, frequencies),
        shares.shape[-1],
    )
    if not paired:
        totals, posteriors = zip(
            *(_forward_backward(steps, own) for own in np.moveaxis(chances, -2, 0)), strict=True
        )
        return sum(totals), None if posteriors[0] is None else np.stack(posteriors, axis=1)
    both = np.einsum("...ab,...cd->...acbd", steps, steps)
    ordered = chances[..., 0, :, None] * chances[..., 1, None, :]
    either = (ordered + np.swapaxes(ordered, -1, -2)) / 2
    total, posterior = _forward_backward(
        both.reshape(*both.shape[:-4], clusters**2, -1), either.reshape(*either.shape[:-2], -1)
    )
    return total, None if posterior is None else posterior.reshape(-1, clusters, clusters)


def xoshiro(words):
    """The next number of xoshiro128+, and the state after it."""
    a, b, c, d = words
    value, shifted = (a + d) % 2**32, (b << 9) % 2**32
    c, d = c ^ a, d ^ b
    b, a = b ^ c, a ^ d
    return value, [a, b, c ^ shifted, ((d << 11) | (d >> 21)) % 2**32]


def copying(landings, steps, emissions, groups):
    """Each site's chance given the earlier ones and the group of its state, on the full matrix."""
    weights, chances = np.array(landings), []
    for step, emitted in zip(steps, emissions, strict=False):
        weights = weights @ step
        chances.append(np.bincount(groups, weights * emitted) / np.bincount(groups, weights))
        weights = weights * emitted / (weights @ emitted)
    return np.array(chances)


def redrawing(landings, chance):
    return (1 - chance) * np.eye(len(landings)) + chance * np.asarray(landings)


def nested_pair(emissions, distances, rates, weights, shares, shown):
    """The log-likelihood, and posteriors as (sites, labels, labels)."""
    layers = len(weights)
    landings, steps = (weights[..., None] * shares) / weights.sum(), []
    size, layer = landings.size**2, np.eye(shares.size)
    swap = np.eye(size)[np.arange(size).reshape(landings.size, -1).T.ravel()]
    for distance in (np.inf, *distances):
        outer, middle, inner, odd = 1 - np.exp(-distance * rates * [1, 1, 1, 2])
        second = redrawing(landings[-1].ravel() / landings[-1].sum(), middle)
        one = redrawing(landings.ravel(), outer) @ block_diag(*[layer, second][:layers])
        one = one @ block_diag(*[redrawing(row, inner) for row in shares] * layers)
        steps.append(((1 - odd / 2) * np.eye(size) + odd / 2 * swap) @ np.kron(one, one))
    shown = np.tile(shown.ravel(), layers)
    emitted = emissions[:, shown][:, :, shown].reshape(-1, size).astype(float)
    total, posteriors = _forward_backward(np.array(steps), emitted)
    by_state = posteriors.reshape(-1, *landings.shape, *landings.shape)
    return total, by_state.sum(axis=(1, 3, 4, 6))
