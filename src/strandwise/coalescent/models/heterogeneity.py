"""What real genomes add to a model of species: hotspots, patches, regional rates and clusters."""

from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats
from strandwise.data.runs import COMMON, FIRST_RARE
from strandwise.hmm.special.skipping import EVEN_PACE, Paces, RunCounts

from ..fitting.optimiser import CoalescentModel
from .clusters import WIDTHS, Clusters
from .paces import lognormal_paces
from .species import SpeciesModel

Chains = tuple[Floats, Floats]  # joints and emissions, as `CoalescentModel.chains` gives them

# Five values and their probabilities, nearest to a standard normal in mean square. With four, what
# is left of the regional rates' variance passes for a larger ancestor.
_NODES = np.array([-1.797, -0.797, 0, 0.797, 1.797])
_WEIGHTS = np.array([0.107, 0.244, 0.298, 0.244, 0.107])
# Each parameter's start and bounds. A length is the mean number of sites between draws of a class.
_BOUNDS = {
    # Recombination in hot stretches over that in cold, their odds, and the length.
    "hotspots": [[10, 1, 30], [0.5, 0.02, 4], [8e3, 1e3, 1e6]],
    # Their fraction of the sites, their length, and their rate of differences over the mean.
    "patches": [[5e-4, 1e-6, 0.03], [30, 5, 1e4], [15, 5, 200]],
    # The standard deviation of the logarithm of mutation rates, the length, and the skew.
    "regional": [[0.2, 0.01, 1], [5e4, 1e4, 1e6], [1, 0.5, 2]],
    # That standard deviation, for a model with too many states to have them in every class.
    "paces": [[0.2, 0.01, 1]],
}
_PACE_LENGTH = 2e4
# Recombination in hot stretches times the divergence. Any faster, it would pass for clusters.
_HOT, _MAX_HOT = 0.004, 0.01


class Terms(NamedTuple):
    """Those in a model."""

    cluster_classes: int = 0  # of distance, from the nearest
    hotspots: bool = False
    patches: bool = False
    regional: bool = False
    paces: bool = False


def _switching(joints: Floats, weights: Floats, lengths: Floats) -> Floats:
    """The joint of a class and a state, from (batch, classes, states, states).

    All the classes have one stationary distribution.
    """
    count, classes, size, _ = joints.shape
    stationary = joints[:, 0].sum(axis=2)[:, :, None] * np.eye(size)
    both = np.einsum("bc,bd,bij->bcidj", weights / lengths, weights, stationary)
    for at in range(classes):
        both[:, at, :, at] += (weights * (1 - 1 / lengths))[:, at, None, None] * joints[:, at]
    return np.asarray(both.reshape(count, classes * size, -1))


def _at_rates(emissions: Floats, rates: Floats) -> Floats:
    """Those of each state at the first of (batch, rates), then at the second, and so on."""
    before = emissions[:, COMMON, None]
    common = before ** rates[:, :, None]
    scaled = emissions[:, :, None] * ((1 - common) / (1 - before))[:, None]
    scaled[:, :FIRST_RARE] = 1
    scaled[:, COMMON] = common
    return np.asarray(scaled.reshape(*emissions.shape[:2], -1))


def _with_patches(joints: Floats, emissions: Floats, parameters: Floats) -> Chains:
    """One more state, the last, for short stretches that are misaligned or hypermutated."""
    fraction, length, rate = np.exp(parameters).T[:, :, None]
    stationary = joints.sum(axis=2)
    joints = np.pad(joints * (1 - fraction[:, None]), [(0, 0), (0, 1), (0, 1)])
    joints[:, -1, :-1] = joints[:, :-1, -1] = flows = fraction / length * stationary
    diagonal = np.arange(joints.shape[1])
    joints[:, diagonal, diagonal] += np.hstack([-flows, fraction * (1 - 1 / length)])
    return joints, np.dstack([emissions, _at_rates(emissions @ stationary[:, :, None], rate)])


def _regional_rates(parameters: Floats) -> Floats:
    """With a skew of 1 they are near lognormal."""
    deviation, _, skew = np.exp(parameters).T[:, :, None]
    rates = np.exp(deviation * _NODES * skew**_NODES)
    return np.asarray(rates / (rates @ _WEIGHTS[:, None]))


def _with_regional_rates(joints: Floats, emissions: Floats, parameters: Floats) -> Chains:
    rates, length = _regional_rates(parameters), np.exp(parameters[:, 1:2])
    weights = np.broadcast_to(_WEIGHTS, rates.shape)
    joints = _switching(joints[:, None].repeat(len(_NODES), axis=1), weights, length)
    return joints, _at_rates(emissions, rates)


class Heterogeneous(CoalescentModel):
    """The plain model's parameters come first. Those of terms that it lacks are held."""

    def __init__(self, plain: SpeciesModel, clusters: Clusters, terms: Terms) -> None:
        self.plain, self.clusters, self.terms = plain, clusters, terms
        # A class's information grows with its width, so these units make them alike.
        self._hazard_units = plain.typical_time / np.sqrt(WIDTHS)
        parts = {
            "plain": np.column_stack([plain.start, plain.low, plain.high]),
            "hazards": np.outer(0.5 / WIDTHS / self._hazard_units, [0, 0, 1]),
            **{term: np.log(np.array(bounds)) for term, bounds in _BOUNDS.items()},
        }
        self.start, self.low, self.high = np.vstack(list(parts.values())).T
        owners = np.repeat(list(parts), [len(part) for part in parts.values()])
        self.places = {name: np.flatnonzero(owners == name) for name in parts}
        if terms.hotspots:
            at = plain.recombination_at
            self.start[at], self.high[at] = np.log(np.divide([_HOT, _MAX_HOT], plain.typical_time))

    def with_terms(self, terms: Terms) -> "Heterogeneous":
        return Heterogeneous(self.plain, self.clusters, terms)

    @property
    def held(self) -> list[int]:
        absent = [self.places[term] for term in _BOUNDS if not getattr(self.terms, term)]
        return list(np.hstack([self.places["hazards"][self.terms.cluster_classes :], *absent]))

    def regional_variation(self, parameters: Floats) -> float:
        """The coefficient of variation of the mutation rate."""
        rates = _regional_rates(parameters[None, self.places["regional"]])[0]
        return float(np.sqrt(_WEIGHTS @ (rates - 1) ** 2))

    def paces(self, parameters: Floats) -> Paces:
        if not self.terms.paces:
            return EVEN_PACE
        return lognormal_paces(np.exp(parameters[self.places["paces"]]).item(), _PACE_LENGTH)

    def pace_factors(self, parameters: Floats) -> Floats:
        """A pace multiplies the hazards too, so they must be survived at that pace. Otherwise a fit
        would gain by running the whole genome fast."""
        survived = self.hazards(parameters) @ self.clusters.mean_exposures
        return np.asarray(np.exp((1 - self.paces(parameters).rates) * survived))

    def excess_in_patches(self, counts: RunCounts) -> float:
        """The fraction of the differences that is beyond what the patches' length accounts for."""
        if not self.terms.patches:
            return 0.0
        rates = len(_NODES) if self.terms.regional else 1
        by_state = counts.emissions.reshape(len(counts.emissions), rates, -1).sum(axis=1)
        differences, sites = by_state[FIRST_RARE:].sum(axis=0), by_state[COMMON]
        return float(differences[-1] / differences.sum() - sites[-1] / sites.sum())

    def hazards(self, parameters: Floats) -> Floats:
        return np.asarray(parameters[..., self.places["hazards"]] * self._hazard_units)

    def by_state(self, values: Floats, parameters: Floats) -> Floats:
        """From a row for each of the plain model's states. A patch has their prior mean."""
        prior = self.plain.chains(parameters[None, self.places["plain"]])[0][0].sum(axis=1)
        rows = [values] * (1 + self.terms.hotspots)
        if self.terms.patches:
            rows.append(prior[None] @ values)
        return np.vstack(rows * (len(_NODES) if self.terms.regional else 1))

    def _plain_chains(self, parameters: Floats) -> Chains:
        distinct, owners = np.unique(parameters, axis=0, return_inverse=True)
        joints, emissions = self.plain.chains(distinct)
        return joints[owners], emissions[owners]

    def _with_hotspots(self, plain: Floats, parameters: Floats) -> Chains:
        """The plain states where recombination is cold, and then where it is as `plain` says."""
        ratio, odds, length = np.exp(parameters).T[:, :, None]
        weights, both = odds ** np.arange(2) / (1 + odds), plain[:, None].repeat(2, axis=1)
        both[:, :1, self.plain.recombination_at] -= np.log(ratio)
        joints, emissions = self._plain_chains(both.reshape(-1, plain.shape[1]))
        joints = _switching(joints.reshape(-1, 2, *joints.shape[1:]), weights, length)
        return joints, np.tile(emissions[::2], 2)

    def chains(self, parameters: Floats) -> Chains:
        terms, given = self.terms, {name: parameters[:, at] for name, at in self.places.items()}
        if terms.hotspots:
            chains = self._with_hotspots(given["plain"], given["hotspots"])
        else:
            chains = self._plain_chains(given["plain"])
        if terms.patches:
            chains = _with_patches(*chains, given["patches"])
        if terms.regional:
            chains = _with_regional_rates(*chains, given["regional"])
        return chains[0], self.clusters.emissions(chains[1], self.hazards(parameters))
