"""A model of species on an alignment: its fit under a mask, and its scale of time."""

from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.runs import FIRST_RARE, Runs
from strandwise.errors import InputError

from ..contiguity import Contiguity
from ..fitting.bootstrap import Fitted, blocks_of, sandwich_of, without_intervals
from ..fitting.optimiser import Objective
from ..models.heterogeneity import Heterogeneous, Terms
from ..models.species import SpeciesModel
from .observations import Encoding, Observations
from .outgroup_rates import outgroup_rates
from .selection import SAMPLE, Candidate, model_of, selected
from .sites import AlignedSites
from .substitutions import Substitutions, by_column

MIN_BLOCK = 20_000  # sites
_NUDGE = 1e-4
_MEASURED_FROM = 3  # samples' worth of data, whose passes cost more than measuring the curvature


class Masked(NamedTuple):
    """The columns that a mask leaves."""

    columns: AlignedSites
    mask: int
    blocks: list[Runs]
    substitutions: Substitutions  # of each block

    @classmethod
    def of(cls, columns: AlignedSites, mask: int) -> "Masked":
        if (runs := columns.runs(mask)).called == 0:
            raise InputError(
                f"no site is left once gaps, N and {mask} bases either side are masked; see `mask`"
            )
        blocks = blocks_of(runs, MIN_BLOCK)
        return cls(columns, mask, blocks, Substitutions.of(*blocks))

    @property
    def sites(self) -> int:
        return int(self.substitutions.sites.sum())

    def divergence_time(self, one: int, other: int) -> float:
        """In substitutions a site, along one lineage."""
        total, names = self.substitutions.summed(), self.columns.species
        pair, differences = f"{names[one]} and {names[other]}", total.between(one, other).sum()
        if differences == 0:
            raise InputError(
                f"{pair} differ at none of {self.sites:,} sites, so nothing can be dated"
            )
        if differences > self.sites / 2:
            raise InputError(
                f"{pair} differ at {differences / self.sites:.0%} of sites; are they aligned?"
            )
        return float(total.divergence(one, other))

    def check_contiguity(self, needed: Contiguity, one: int, other: int) -> None:
        """Fewer sites than a block's are warned of, whatever their layout."""
        if self.sites >= MIN_BLOCK:
            called, density = self.columns.called, 2 * self.divergence_time(one, other)
            cause = "the alignment is too fragmented to tell a split from its ancestor's size"
            needed.check([called], called.size, density, 1, cause)


def finished(
    rough: Candidate, observed: Observations, tolerance: float, prefix: str = ""
) -> Fitted:
    """From a fit to a sample, that to all the data. `prefix` starts a warning."""
    sample, (parameters, _, curvature, _) = rough
    whole = Objective(sample.model, observed.steps, sample.threads, sample.held).sample()
    if sample.weight > _MEASURED_FROM:
        curvature = sandwich_of(sample, parameters).curvature
    return without_intervals(whole, whole.maximise(parameters, curvature, tolerance), prefix)


class Design(NamedTuple):
    """What is fitted, whatever the mask."""

    plain: SpeciesModel
    terms: tuple[str, ...]  # that are tried, in order
    symbols: Integers  # the model's, for each row of CHANGES
    kinds: int  # of its rare symbols, those that may be clustered
    pair: tuple[int, int]  # the species whose divergence sets the scale of time
    without_cpg: bool  # whether differences there are taken for common sites
    outgroup: Floats | None = None  # for each row, the fraction of the others that it differs from

    def encoding(self, data: Masked) -> Encoding:
        symbols, rates = by_column(self.symbols, not self.without_cpg).astype(np.uint8), None
        symbols[:FIRST_RARE] = range(FIRST_RARE)
        if self.outgroup is not None:
            outgroup = by_column(self.outgroup, not self.without_cpg)
            rates = outgroup_rates(data.blocks, outgroup, (symbols >= FIRST_RARE).astype(float))
        return Encoding(symbols, self.kinds, rates)

    def chosen(
        self, observed: Observations, threads: int | None, earlier: Fitted | None = None
    ) -> Candidate:
        """The terms that the sample shows, besides those of an earlier fit to start from."""
        terms, start = Terms(), None
        if earlier is not None:
            terms, start = model_of(earlier).terms, earlier.optimum.parameters
        model = Heterogeneous(self.plain, observed.clusters, terms)
        objective = Objective(model, observed.steps, threads, model.held).sample(SAMPLE)
        return selected(Candidate.of(objective, start), self.terms)

    def _divergence(self, data: Masked, weights: Integers | None = None) -> Floats:
        hypermutable = data.columns.cpg_fraction if self.without_cpg else 0.0
        return data.substitutions.summed(weights).divergence(*self.pair, hypermutable)

    def rescaled(self, fitted: Fitted, data: Masked) -> Fitted:
        """The plain model's parameters, with times such that the mean divergence is that observed.

        A mutation rate counts every changed base, but the model's times leave out those at CpG and
        the later ones of a cluster. Patches are not counted. Each replicate is held to its own
        blocks' divergence.
        """
        counted = 1 - model_of(fitted).excess_in_patches(fitted.optimum.counts)
        plain, size = self.plain, len(self.plain.start)
        centre, is_time = fitted.optimum.parameters[:size], np.isin(range(size), plain.times_at)
        means = np.log(plain.divergence(centre + _NUDGE * np.eye(size + 1, size, -1)))
        optimum = centre + is_time * (np.log(counted * self._divergence(data)) - means[0])
        if len(replicates := fitted.replicates):
            shifts, observed = replicates[:, :size] - centre, self._divergence(data, fitted.weights)
            expected = shifts @ (means[1:] - means[0]) / _NUDGE
            excess = observed / self._divergence(data) - 1 - expected
            replicates = optimum + shifts + np.outer(excess, is_time)
        return fitted._replace(
            optimum=fitted.optimum._replace(parameters=optimum), replicates=replicates
        )
