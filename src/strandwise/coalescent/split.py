"""When two species split, and how large their ancestor was."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from strandwise.arrays import Floats
from strandwise.data.alignments import Alignment
from strandwise.data.runs import DIFFERENT

from .alignment_fit import (
    SHORTEST_BLOCK,
    WINDOW,
    AlignmentFit,
    divergence_time,
    doubts,
    masked_runs,
    sensitivity,
)
from .columns import MASK, Windows, columns_of
from .estimates import USUAL_BOOTSTRAP, Bootstrap, Fitted, Scale, Watch, fit
from .fitting import Optimum
from .pair_models import N_SYMBOLS, Isolation, Migration

# Genealogies are not quite Markov along a genome, and so a fit puts this share of the split where
# the ancestor's size should be. `scripts/calibrate_split.py` measures it.
_EXCESS = 0.0135
MAIN = ("split_generations", "ancestral_ne")


@dataclass(frozen=True, eq=False)
class Split(AlignmentFit):
    """The fit of `estimate_split`. Its `estimates` are named as in estimates.tsv."""

    differences: int
    migration: Fitted | None

    @property
    def optima(self) -> dict[str, Optimum]:
        """Of each model that was fitted."""
        fits = {"isolation": self.fitted, "migration": self.migration}
        return {name: own.optimum for name, own in fits.items() if own}

    @property
    def aic(self) -> dict[str, float]:
        """Akaike's criterion for each model; lower is better."""
        return {
            name: 2 * (len(own.parameters) - own.log_likelihood)
            for name, own in self.optima.items()
        }

    def times(self, width: int = WINDOW, *, threads: int | None = None) -> Iterator[Windows]:
        """The posterior mean generations since the two sequences' ancestor, under isolation."""
        assert isinstance(self.fitted.model, Isolation)
        times = self.fitted.model.times(self.fitted.optimum.parameters) / self.scale.mutation_rate
        return self._windows(times[:, None], width, threads)


def _isolation(scale: Scale, parameters: Floats) -> Mapping[str, float]:
    split, size, _ = np.exp(parameters)
    split, size = split * (1 - _EXCESS), size + split * _EXCESS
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


def estimate_split(
    alignment: Alignment,
    scale: Scale,
    *,
    mask: int = MASK,
    migration: bool = False,
    bootstrap: Bootstrap = USUAL_BOOTSTRAP,
    threads: int | None = None,
    watch: Watch = lambda text: None,
) -> Split:
    """The isolation model of Mailund et al. (2011), and if asked, that with migration too."""
    columns = columns_of(alignment, 2, lambda codes: np.full(codes.shape[1], DIFFERENT))
    runs = masked_runs(columns, mask)
    differences = int(runs.counts(N_SYMBOLS)[DIFFERENT])
    divergence = divergence_time(columns.species[0], columns.species[1], differences, runs.called)
    quantities = functools.partial(_isolation, scale)
    fitted = fit(Isolation(divergence), runs, SHORTEST_BLOCK, bootstrap, threads, watch)
    by_mask = sensitivity(columns, mask, fitted, quantities, threads)
    estimates, flowing = fitted.estimates(quantities), None
    warnings = list(doubts(fitted, divergence, by_mask, mask, MAIN))
    if migration:
        flowing = fit(Migration(divergence), runs, SHORTEST_BLOCK, bootstrap, threads, watch)
        estimates |= flowing.estimates(functools.partial(_migration, scale))
        warnings += [f"With migration: {text}" for text in flowing.warnings]
    return Split(
        columns,
        scale,
        mask,
        runs.called,
        fitted,
        estimates,
        by_mask,
        warnings,
        differences,
        flowing,
    )
