"""Seeded random models and data."""

import functools
import gzip
import re
import struct
from pathlib import Path

import numpy as np

import strandwise as sw

EXAMPLES = Path(__file__).parent.parent / "examples"
EMISSION_KINDS = (
    "categorical",
    "order 2",
    "gaussian",
    "mixture",
    "poisson",
    "negative binomial",
    "binomial",
    "independent",
    "gamma",
    "diagonal",
    "full",
    "bernoulli",
    "tracks",
)


def random_emission(rng, kind, n_states):
    match kind:
        case "categorical":
            return sw.Categorical(rng.dirichlet(np.ones(4), n_states))
        case "order 2":
            return sw.Categorical(rng.dirichlet(np.ones(3), (n_states, 9)), order=2)
        case "gaussian":
            return sw.Gaussian(rng.normal(0, 2, n_states), rng.uniform(0.5, 2, n_states))
        case "mixture":
            shape = (n_states, 2)
            weights = rng.dirichlet([3, 3], n_states)
            return sw.GaussianMixture(weights, rng.normal(0, 3, shape), rng.uniform(0.5, 2, shape))
        case "poisson":
            return sw.Poisson(rng.uniform(0.5, 15, n_states))
        case "negative binomial":
            return sw.NegativeBinomial(rng.uniform(1, 30, n_states), rng.uniform(1, 6, n_states))
        case "binomial":
            return sw.Binomial(rng.uniform(0.05, 0.95, n_states))
        case "gamma":
            return sw.Gamma(rng.uniform(0.7, 9, n_states), rng.uniform(0.3, 3, n_states))
        case "bernoulli":
            return sw.Bernoulli(rng.uniform(0.05, 0.95, (n_states, 3)))
        case "diagonal" | "full":
            roots = rng.normal(size=(n_states, 3, 5))
            covariances = roots @ roots.transpose(0, 2, 1) / 5
            variances = covariances if kind == "full" else covariances.diagonal(0, 1, 2)
            return sw.MultivariateGaussian(rng.normal(0, 1, (n_states, 3)), variances)
        case "tracks":  # all of which the kernels compute
            kinds = ("categorical", "negative binomial", "full", "poisson", "mixture", "bernoulli")
            return sw.Independent([random_emission(rng, kind, n_states) for kind in kinds])
        case "two tracks":
            return sw.Independent(
                [random_emission(rng, k, n_states) for k in ("poisson", "diagonal")]
            )
        case "independent":
            kinds = ("order 2", "binomial", "gaussian")
            return sw.Independent([random_emission(rng, kind, n_states) for kind in kinds])


def random_model(rng, n_states, chain="dense", emission="categorical", ends=False):
    emissions = random_emission(rng, emission, n_states)
    start = rng.dirichlet(np.ones(n_states))
    if chain == "redraw":
        return sw.HMM(start, sw.StayOrRedraw(rng.dirichlet(np.ones(n_states)), rate=0.1), emissions)
    identity = np.eye(n_states)
    stay = identity * rng.uniform(1, 20, n_states)
    weights = {
        "dense": rng.dirichlet(np.ones(n_states), n_states) + stay,
        "jumpy": rng.dirichlet(np.ones(n_states), n_states),
        "ring": np.roll(identity, 1, axis=1) + stay,
        "left to right": np.eye(n_states, k=1) + stay,
        "cycle": np.roll(identity, 1, axis=1),
        "identity": identity,
    }[chain]
    end = rng.uniform(0.001, 0.2, n_states) if ends else None
    transitions = weights / weights.sum(axis=1, keepdims=True)
    if ends:
        transitions *= 1 - end[:, None]
    return sw.HMM(start, transitions, emissions, end=end)


def random_data(rng, model, length, missing=0.05):
    """A sequence with some missing values, and its distances if the model needs them."""
    distances = None
    if isinstance(model.transitions, sw.StayOrRedraw):
        distances = rng.choice([0, 0.1, 1, 5, np.inf], length - 1, p=[0.1, 0.4, 0.3, 0.19, 0.01])
    elif model.end is not None:
        matrix = model.transitions.matrix
        model = model.replace(transitions=matrix / matrix.sum(axis=1, keepdims=True), end=None)
    coverage = rng.integers(0, 12, length)
    x = model.sample(length, distances=distances, coverage=coverage, seed=rng).observations
    hidden = rng.random(x.shape) < missing
    if isinstance(model.emissions, sw.Categorical):
        return np.where(hidden, -1, x), distances
    x = np.where(hidden, np.nan, x)
    if isinstance(model.emissions, sw.Independent):
        x[:, 0] = np.nan_to_num(x[:, 0], nan=-1)
    return x, distances


def weather():
    return sw.HMM(
        np.full(3, 1 / 3),
        [[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.3, 0.3, 0.4]],
        sw.Categorical(
            [[0.7, 0.2, 0.1], [0.2, 0.3, 0.5], [0.1, 0.8, 0.1]], alphabet=["yellow", "blue", "grey"]
        ),
        states=["sunny", "cloudy", "rainy"],
    )


def two_state_islands():
    return sw.HMM(
        [0.5, 0.5],
        [[0.999, 0.001], [0.00001, 0.99999]],
        sw.Categorical([[0.2, 0.3, 0.3, 0.2], [0.3, 0.2, 0.2, 0.3]], alphabet="ACGT"),
        states=["island", "genome"],
    )


LECTURE_SEQUENCE = (
    "A" * 1000 + "C" * 80 + "T" * 1000 + "C" * 40 + "A" * 1000 + "G" * 60 + "T" * 1000
)


HUMAN = EXAMPLES / "human_chr20.fa.gz"


@functools.cache
def human_letters():
    return "".join(gzip.decompress(HUMAN.read_bytes()).decode().splitlines()[1:])


def random_dna(length, seed=0):
    return "".join(np.random.default_rng(seed).choice(list("ACGT"), length))


def fasta(records, width=60):
    return "".join(
        f">{name}\n" + "".join(text[i : i + width] + "\n" for i in range(0, len(text), width))
        for name, text in records.items()
    )


def twobit(records, order="<"):
    """Laid out as UCSC's format description says. `records` is a list of names and letters."""
    bodies = []
    for _, text in records:
        body = struct.pack(f"{order}I", len(text))
        for pattern in ("[Nn]+", "[a-z]+"):
            runs = [match.span() for match in re.finditer(pattern, text)]
            numbers = [len(runs), *(a for a, _ in runs), *(b - a for a, b in runs)]
            body += struct.pack(f"{order}{len(numbers)}I", *numbers)
        codes = [max("TCAG".find(base), 0) for base in text.upper() + "T" * (-len(text) % 4)]
        bodies.append(
            body + bytes(4) + bytes((np.reshape(codes, (-1, 4)) @ [64, 16, 4, 1]).tolist())
        )
    content = struct.pack(f"{order}4I", 0x1A412743, 0, len(records), 0)
    offset = len(content) + sum(len(name) + 5 for name, _ in records)
    for (name, _), body in zip(records, bodies, strict=True):
        content += bytes([len(name)]) + name.encode() + struct.pack(f"{order}I", offset)
        offset += len(body)
    return content + b"".join(bodies)
