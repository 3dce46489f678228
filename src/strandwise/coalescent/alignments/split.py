"""When two species split, and how large their ancestor was."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from strandwise.arrays import Floats
from strandwise.data.alignments import Alignment
from strandwise.data.runs import COMMON, DIFFERENT

from ..contiguity import Contiguity
from ..estimates import Scale
from ..fitting.bootstrap import FitSettings, Fitted
from ..fitting.optimiser import TOLERANCE, Objective
from ..models.heterogeneity import Heterogeneous
from ..models.pair import Isolation, Migration
from ..models.site_patterns import CHANGES
from .design import Design, Masked, finished
from .fit import AlignmentFit, fit_alignment, warn_of_misfit
from .intervals import with_intervals
from .observations import Observations
from .selection import MISFIT, SAMPLE, Candidate
from .sites import sites_of

MAIN = ("split_generations", "ancestral_ne")
# A smaller gain may come of noise, or of what both models leave out.
_CLEAR_AIC = 10
_TERMS = ("patches", "regional", "hotspots")
CONTIGUITY = Contiguity(differences=80, enough=25_000, fraction=1 / 3)


@dataclass(eq=False)
class SplitFit(AlignmentFit):
    differences: int
    migration: Fitted | None
    migration_is_supported: bool


def _isolation(scale: Scale, parameters: Floats) -> Mapping[str, float]:
    split, size, _ = np.exp(parameters)
    return {
        **scale.time("split", split),
        "ancestral_ne": scale.ne(size),
        **scale.time("divergence", split + size),
    }


def _migration(scale: Scale, parameters: Floats) -> Mapping[str, float]:
    stopped, size, _, duration, migrations = np.exp(parameters)
    return {
        **scale.time("migration_split", stopped + duration),
        **scale.time("migration_end", stopped),
        "migration_ne": scale.ne(size),
        "migration_rate": migrations / duration * scale.mutation_rate,
    }


def _with_migration(
    isolation: AlignmentFit, plain: Migration, observed: Observations, threads: int | None
) -> Candidate:
    """With the same terms, so that only gene flow tells the two apart."""
    size = len(isolation.parameters)
    start = np.insert(isolation.fitted.optimum.parameters, size, plain.start[size:])
    start[0] -= np.log(2)
    model = Heterogeneous(plain, observed.clusters, isolation.model.terms)
    return Candidate.of(Objective(model, observed.steps, threads, model.held).sample(SAMPLE), start)


def _is_clearly_better(migration: Fitted, isolation: AlignmentFit) -> bool:
    """The few slowest regions look like gene flow, and what that gains grows with the data."""
    ours, theirs = migration.optimum, isolation.fitted.optimum
    gain = ours.log_likelihood - theirs.log_likelihood
    if isolation.model.terms.regional:
        gain -= MISFIT * theirs.counts.emissions[DIFFERENT:].sum()
    return bool(2 * (gain - len(ours.parameters) + len(theirs.parameters)) > _CLEAR_AIC)


def fit_split(alignment: Alignment, mask: int, migration: bool, settings: FitSettings) -> SplitFit:
    data, pair = Masked.of(sites_of(alignment, 2), mask), (0, 1)
    data.check_contiguity(CONTIGUITY, *pair)
    divergence, total = data.divergence_time(*pair), data.substitutions.summed()
    symbols = np.where(CHANGES[:, 1], DIFFERENT, COMMON)
    without_cpg = total.cpg_is_hypermutable(*pair)
    typical = total.outside_cpg().divergence(*pair).item() if without_cpg else divergence
    design = Design(Isolation(typical), _TERMS, symbols, 1, pair, without_cpg)
    found, observed = fit_alignment(design, data, _isolation, settings)
    warn_of_misfit(found, divergence, MAIN)
    gene_flow, is_supported = None, False
    if migration:
        rough = _with_migration(found, plain := Migration(typical), observed, settings.threads)
        gene_flow = finished(rough, observed, TOLERANCE, prefix := "With migration: ")
        # Without gene flow the likelihood is flat in its parameters, and they have no intervals.
        if is_supported := _is_clearly_better(gene_flow, found):
            gene_flow = with_intervals(gene_flow, observed, data.sites, settings, prefix)
        rescaled = design._replace(plain=plain).rescaled(gene_flow, data)
        found.estimates |= rescaled.estimates(functools.partial(_migration, settings.scale))
    differences = int(total.between(*pair).sum())
    return SplitFit(
        **vars(found),
        differences=differences,
        migration=gene_flow,
        migration_is_supported=is_supported,
    )
