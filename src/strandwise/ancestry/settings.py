"""What can be chosen about the ancestry model and the length of a run."""

import math
from dataclasses import dataclass, field

from strandwise.errors import InputError

MODELS = ("admixture", "no-admixture", "linkage")
PRIORS = ("shared", "location", "relatives")
MAX_CLUSTERS = 64
MAX_GENERATIONS_BACK = 10
MAX_SWEEPS = 2 * 10**7


def check_range(name: str, value: float, least: float, most: float = math.inf) -> None:
    if not least <= value <= most or not math.isfinite(value):
        limits = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:,.10g}"
        raise InputError(f"{name} must be {limits}, not {value}")


def check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Hyperpriors:
    """The priors of the priors. Most defaults are those of STRUCTURE's extraparams."""

    alpha: float = 1.0  # the Dirichlet parameter of ancestry, or where it starts if learned
    learns_alpha: bool = True
    one_alpha: bool = False
    alpha_range: tuple[float, float] = (1e-4, 10.0)  # its prior is flat in this range,
    alpha_gamma: tuple[float, float] | None = None  # or gamma (shape, scale) above its least
    smoothing: float = 1.0  # lambda, the Dirichlet parameter of allele frequencies
    learns_smoothing: bool = False
    one_smoothing: bool = True
    drift_mean: float = 0.01  # of F's gamma prior
    drift_deviation: float = 0.05
    one_drift: bool = False
    location_strength: float = 1.0  # where Hubisz's r starts
    most_location_strength: float = 20.0
    rate: float = 0.1  # where the linkage model's r starts, per unit of distance
    rate_range: tuple[float, float] = (1e-4, 100.0)
    migration: float = 0.0  # the chance that a person of known origin has a migrant ancestor,
    generations_back: int = 0  # at most so far back

    def __post_init__(self) -> None:
        check_range("alpha", self.alpha, 1e-4, 1e6)
        check_range("the largest alpha", self.alpha_range[1], 1e-3, 1e6)
        check_range("the least alpha", self.alpha_range[0], 1e-4, self.alpha_range[1] / 4)
        for value in self.alpha_gamma or ():
            check_range("the shape and scale of alpha's prior", value, 1e-6, 1e6)
        check_range("lambda", self.smoothing, 1e-3, 1e6)
        check_range("the prior mean of F", self.drift_mean, 1e-5, 1)
        check_range("the prior deviation of F", self.drift_deviation, 1e-6, 1e3)
        check_range("the location prior's strength", self.location_strength, 1e-3, 1e6)
        check_range("the location prior's greatest strength", self.most_location_strength, 0.1, 1e6)
        check_range("the least rate", self.rate_range[0], 1e-100, self.rate_range[1])
        check_range("the starting rate", self.rate, *self.rate_range)
        check_range("the prior chance of migration", self.migration, 0, 1)
        check_range("the generations back", self.generations_back, 0, MAX_GENERATIONS_BACK)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The model and prior, as `ancestry infer` names them."""

    model: str = "admixture"
    prior: str = "shared"
    correlated: bool = True  # the clusters' allele frequencies drifted from one ancestor's
    point_estimates: bool = False  # maximum likelihood alone: no prior and no intervals
    relatives: int = 30
    thin: bool = True  # the linkage model leaves out markers in linkage disequilibrium
    max_sweeps: int | None = None  # by default, fewer for more data
    hyperpriors: Hyperpriors = field(default_factory=Hyperpriors)

    def __post_init__(self) -> None:
        check_choice("the model", self.model, MODELS)
        check_choice("the prior", self.prior, PRIORS)
        check_range("the number of relatives", self.relatives, 1, 1000)
        if self.max_sweeps is not None:
            check_range("the most sweeps", self.max_sweeps, 400, MAX_SWEEPS)
        if self.point_estimates and (self.model, self.prior) != ("admixture", "shared"):
            raise InputError("point estimates are for the admixture model, and use no prior")
        if self.prior == "relatives" and self.model == "no-admixture":
            raise InputError("the relatives prior needs the admixture or the linkage model")
