"""What the search needs to know of each kind of emission."""

from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arguments import checked_scalar, require_range
from strandwise.arrays import Floats
from strandwise.data.alphabet import Alphabet
from strandwise.errors import InputError
from strandwise.hmm.checks import MAX_SHAPE
from strandwise.hmm.emissions.base import Emission
from strandwise.hmm.emissions.bernoulli import Bernoulli
from strandwise.hmm.emissions.categorical import Categorical
from strandwise.hmm.emissions.counts import SIZE_RANGE, Binomial, NegativeBinomial, Poisson
from strandwise.hmm.emissions.gamma import Gamma
from strandwise.hmm.emissions.gaussian import Gaussian, GaussianMixture
from strandwise.hmm.emissions.multivariate import MultivariateGaussian

Parameters = dict[str, Floats]  # an emission's, by name; the first axis is the state

MIN_PROBABILITY = 1e-12
MAX_COMPONENTS = 20
_MAX_INDICATORS = 32
_FEW = 6  # observations, which are too few to give a state a width


def normalised(rows: Floats, floor: float = MIN_PROBABILITY) -> Floats:
    rows = rows + 1e-300
    rows = np.maximum(rows / rows.sum(axis=-1, keepdims=True), floor)
    return np.asarray(rows / rows.sum(axis=-1, keepdims=True))


class Widths(NamedTuple):
    """Of each state, or each component of one."""

    weights: Floats  # the expected observations
    sds: Floats  # with a column for each direction


class Family:
    """`encode` maps parameters to numbers near 1 in size, and `decode` any numbers back."""

    kind: ClassVar[Any]
    n_columns: int | None = 1  # None until the data say
    min_weight = 0.5  # a state with fewer observations is empty, or has closed in on them
    is_costly = False  # so that it pays to compute each distinct observation once
    refits = 1  # the M steps that fit one state to a set of observations

    def blank(self, n_states: int) -> Emission:
        emission: Emission = self.kind(*np.ones((len(self.kind.parameter_names), n_states)))
        return emission

    def adapt(self, values: NDArray[Any]) -> None:
        """Take the scale of checked observations, none of them wholly missing."""

    def searched(self, values: NDArray[Any]) -> NDArray[Any]:
        """The observations as the search sees them."""
        return values

    def guess(self, values: NDArray[Any], rng: np.random.Generator) -> Parameters:
        """Of one state, for the M step to start from."""
        return {}

    def features(self, values: NDArray[Any]) -> Floats:
        """(positions, features) whose means differ between states; NaN if missing."""
        return values.reshape(len(values), -1)

    def encode(self, parameters: Parameters) -> list[Floats]:
        return [np.log(values) for values in parameters.values()]

    def decode(self, *parts: Floats) -> list[Floats]:
        return [_bounded_exp(part) for part in parts]

    def widths(self, emission: Any, weights: Floats) -> Widths | None:
        """None if a state cannot raise the likelihood by narrowing."""
        return None

    def means(self, parameters: Parameters) -> Floats:
        """(states,) by which they are ordered."""
        return parameters["means"]

    def canonical(self, parameters: Parameters) -> Parameters:
        return parameters


def _bounded_exp(logs: Floats) -> Floats:
    return np.exp(np.minimum(np.maximum(logs, -300), 300))


class GaussianFamily(Family):
    kind: ClassVar[Any] = Gaussian
    min_weight: float = _FEW

    def adapt(self, values: NDArray[Any]) -> None:
        self.centre = np.nanmedian(values, axis=0)
        spread = np.nanquantile(np.abs(values - self.centre), 0.75, axis=0)
        spread = np.where(spread > 0, spread, np.nanstd(values, axis=0))
        self.scale = np.where(spread > 0, spread, 1.0)

    def encode(self, parameters: Parameters) -> list[Floats]:
        return [(parameters["means"] - self.centre) / self.scale, np.log(parameters["sds"])]

    def decode(self, *parts: Floats) -> list[Floats]:
        return [parts[0] * self.scale + self.centre, _bounded_exp(parts[1])]

    def widths(self, emission: Any, weights: Floats) -> Widths:
        return Widths(weights, emission.sds[:, None])


class MixtureFamily(GaussianFamily):
    kind, refits = GaussianMixture, 4

    def __init__(self, components: int) -> None:
        self.components = components

    def blank(self, n_states: int) -> Emission:
        ones = np.ones((n_states, self.components))
        return GaussianMixture(ones / self.components, ones, ones)

    def guess(self, values: NDArray[Any], rng: np.random.Generator) -> Parameters:
        size, sd = self.components, max(values.std(), 0.01 * float(self.scale))
        if rng.random() < 0.3:  # tails, and not modes
            means, sds = np.full(size, np.median(values)), np.geomspace(0.5, 2, size)
        else:
            places = (np.arange(size) + rng.random(size)) / size
            means, sds = np.quantile(values, places), np.full(size, 0.5)
        return {"means": means[None], "sds": sd * sds[None]}

    def encode(self, parameters: Parameters) -> list[Floats]:
        return [np.sqrt(parameters["weights"]), *super().encode(parameters)]

    def decode(self, *parts: Floats) -> list[Floats]:
        return [normalised(parts[0] ** 2), *super().decode(*parts[1:])]

    def widths(self, emission: Any, weights: Floats) -> Widths:
        return Widths((weights[:, None] * emission.weights).ravel(), emission.sds.reshape(-1, 1))

    def means(self, parameters: Parameters) -> Floats:
        return np.asarray((parameters["weights"] * parameters["means"]).sum(axis=1))

    def canonical(self, parameters: Parameters) -> Parameters:
        order = parameters["means"].argsort(axis=1)
        return {name: np.take_along_axis(rows, order, 1) for name, rows in parameters.items()}


class DiagonalFamily(GaussianFamily):
    kind, n_columns = MultivariateGaussian, None

    def blank(self, n_states: int) -> Emission:
        return MultivariateGaussian(*np.ones((2, n_states, self.n_columns or 1)))

    def adapt(self, values: NDArray[Any]) -> None:
        super().adapt(values.reshape(len(values), -1))

    def guess(self, values: NDArray[Any], rng: np.random.Generator) -> Parameters:
        return {"means": self.centre[None].copy(), "covariances": self.scale[None] ** 2}

    def encode(self, parameters: Parameters) -> list[Floats]:
        sds = np.sqrt(parameters["covariances"])
        return super().encode({"means": parameters["means"], "sds": sds})

    def decode(self, *parts: Floats) -> list[Floats]:
        means, sds = super().decode(*parts)
        return [means, sds**2]

    def widths(self, emission: Any, weights: Floats) -> Widths:
        return Widths(weights, np.sqrt(emission.covariances))

    def means(self, parameters: Parameters) -> Floats:
        return parameters["means"][:, 0]


class FullFamily(DiagonalFamily):
    def blank(self, n_states: int) -> Emission:
        size = self.n_columns or 1
        return MultivariateGaussian(np.ones((n_states, size)), [np.eye(size)] * n_states)

    def adapt(self, values: NDArray[Any]) -> None:
        super().adapt(values)
        self.min_weight = _FEW + 2 * (len(self.scale) - 1)
        self.refits = 3 if np.isnan(values).any() else 1

    def guess(self, values: NDArray[Any], rng: np.random.Generator) -> Parameters:
        return {"means": self.centre[None].copy(), "covariances": np.diag(self.scale**2)[None]}

    def encode(self, parameters: Parameters) -> list[Floats]:
        roots = np.linalg.cholesky(parameters["covariances"]) / self.scale[:, None]
        return [(parameters["means"] - self.centre) / self.scale, roots]

    def decode(self, *parts: Floats) -> list[Floats]:
        roots = parts[1] * self.scale[:, None]
        return [parts[0] * self.scale + self.centre, roots @ roots.transpose(0, 2, 1)]

    def widths(self, emission: Any, weights: Floats) -> Widths:
        return Widths(weights, np.linalg.cholesky(emission.covariances).diagonal(0, 1, 2))


class GammaFamily(Family):
    kind, min_weight = Gamma, _FEW

    def features(self, values: NDArray[Any]) -> Floats:
        return np.asarray(np.log(values))[:, None]

    def decode(self, *parts: Floats) -> list[Floats]:
        shapes, scales = super().decode(*parts)
        return [np.minimum(shapes, MAX_SHAPE), scales]

    def widths(self, emission: Any, weights: Floats) -> Widths:
        return Widths(weights, emission.shapes[:, None] ** -0.5)  # relative to the mean

    def means(self, parameters: Parameters) -> Floats:
        return parameters["shapes"] * parameters["scales"]


class PoissonFamily(Family):
    kind: ClassVar[Any] = Poisson

    def adapt(self, values: NDArray[Any]) -> None:
        self.scale = float(np.median(values)) + 1

    def features(self, values: NDArray[Any]) -> Floats:
        return np.sqrt(np.where(values >= 0, values, np.nan))[:, None]

    def encode(self, parameters: Parameters) -> list[Floats]:
        return [np.sqrt(parameters["means"] / self.scale)]

    def decode(self, *parts: Floats) -> list[Floats]:
        return [np.maximum(parts[0] ** 2 * self.scale, MIN_PROBABILITY)]


class NegativeBinomialFamily(PoissonFamily):
    kind, min_weight, is_costly = NegativeBinomial, _FEW, True

    def searched(self, values: NDArray[Any]) -> NDArray[Any]:
        """Time goes by the distinct counts, so round them to a third of a Poisson's deviation."""
        roots = np.sqrt(np.fmax(values, 0))
        return np.where(values > 100, np.round((np.round(6 * roots) / 6) ** 2), values)

    def encode(self, parameters: Parameters) -> list[Floats]:
        return [*super().encode(parameters), np.log1p(1 / np.sqrt(parameters["sizes"]))]

    def decode(self, *parts: Floats) -> list[Floats]:
        dispersions = np.expm1(np.minimum(np.abs(parts[1]), 20)) ** 2
        return [*super().decode(parts[0]), np.clip(1 / (dispersions + 1e-300), *SIZE_RANGE)]


class BernoulliFamily(Family):
    kind: ClassVar[Any] = Bernoulli
    n_columns: int | None = None

    def blank(self, n_states: int) -> Emission:
        return Bernoulli(np.full((n_states, self.n_columns or 1), 0.5))

    def encode(self, parameters: Parameters) -> list[Floats]:
        return [np.arcsin(np.sqrt(parameters["probabilities"]))]

    def decode(self, *parts: Floats) -> list[Floats]:
        return [np.clip(np.sin(parts[0]) ** 2, MIN_PROBABILITY, 1 - MIN_PROBABILITY)]

    def means(self, parameters: Parameters) -> Floats:
        rows = parameters["probabilities"]
        return np.asarray(rows.reshape(len(rows), -1).mean(axis=1))


class BinomialFamily(BernoulliFamily):
    kind, n_columns = Binomial, 2

    def blank(self, n_states: int) -> Emission:
        return Binomial(np.full(n_states, 0.5))

    def features(self, values: NDArray[Any]) -> Floats:
        successes, trials = np.where(values >= 0, values, np.nan).T
        return np.asarray(successes / np.where(trials > 0, trials, np.nan))[:, None]


class CategoricalFamily(Family):
    kind = Categorical
    alphabet: Alphabet | None = None
    counts: Floats  # of each symbol. One that is never seen has probability zero.

    def blank(self, n_states: int) -> Emission:
        row = (self.counts > 0) / np.count_nonzero(self.counts)
        return Categorical(np.tile(row, (n_states, 1)), alphabet=self.alphabet)

    def features(self, values: NDArray[Any]) -> Floats:
        commonest = np.argsort(-self.counts, kind="stable")[:_MAX_INDICATORS]
        return np.where(values[:, None] >= 0, values[:, None] == commonest, np.nan)

    def encode(self, parameters: Parameters) -> list[Floats]:
        return [np.sqrt(parameters["probabilities"])]

    def decode(self, *parts: Floats) -> list[Floats]:
        return [normalised(normalised(parts[0] ** 2) * (self.counts > 0), 0) * (self.counts > 0)]

    def means(self, parameters: Parameters) -> Floats:
        return parameters["probabilities"] @ np.arange(len(self.counts))


_FAMILIES: dict[str, Any] = {
    "categorical": CategoricalFamily,
    "gaussian": GaussianFamily,
    "gaussian-mixture": MixtureFamily,
    "multivariate-gaussian": FullFamily,
    "gamma": GammaFamily,
    "poisson": PoissonFamily,
    "negative-binomial": NegativeBinomialFamily,
    "bernoulli": BernoulliFamily,
    "binomial": BinomialFamily,
}
_UNLEARNABLE = {
    "independent": "it does not say what each track is; for several tracks use "
    "'multivariate-gaussian' or 'bernoulli', or write the model and train it",
    "log-likelihoods": "the caller computes them, so they have no parameters; write the model "
    "and train its transitions",
}


def family_named(emissions: str, covariance: str | None, components: int | None) -> Family:
    name = checked_scalar("emissions", emissions, str).lower()
    if name in _UNLEARNABLE:
        raise InputError(f"`emissions` of type {name!r} cannot be learned: {_UNLEARNABLE[name]}")
    if (family := _FAMILIES.get(name)) is None:
        raise InputError(f"`emissions` must be one of {', '.join(_FAMILIES)}, not {emissions!r}")
    checked_scalar("covariance", covariance, Literal["full", "diagonal"] | None)
    components = checked_scalar("components", components, int | None)
    require_range("components", components, 1, MAX_COMPONENTS)
    if covariance and family is not FullFamily:
        raise InputError("`covariance` is for `emissions='multivariate-gaussian'`")
    if components and family is not MixtureFamily:
        raise InputError("`components` is for `emissions='gaussian-mixture'`")
    if family is MixtureFamily:
        return MixtureFamily(components or 2)
    return DiagonalFamily() if covariance == "diagonal" else family()
