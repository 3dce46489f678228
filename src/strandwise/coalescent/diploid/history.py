"""Populations' sizes through time, from pairs of haplotypes (Li and Durbin 2011), and their
relative cross-coalescence rates (Schiffels and Durbin 2014)."""

import re
from collections.abc import Mapping, MutableMapping, Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, run_bounds
from strandwise.data.runs import Runs
from strandwise.errors import InputError
from strandwise.messages import beside, note, warn
from strandwise.progress import status

from ..contiguity import Contiguity
from ..estimates import Scale
from ..fitting import bootstrap as resampling
from ..fitting.bootstrap import Bootstrap, Fitted, Sandwich
from ..fitting.optimiser import ChainOptimum, Objective
from ..models.sizes import (
    ERROR_AT,
    RECOMBINATION_AT,
    SIZES_AT,
    SPREAD_AT,
    Sizes,
    TimeGrid,
)
from .cross_coalescence import CrossCurve, cross_curve, falls_again
from .differences import LONG_RUN, Differences, sites_of
from .search import Regional, Search, regional_rates, sample_size

__all__ = ["MAX_TIME", "CrossCurve", "HistoryCurves", "HistoryFitter", "SizeCurve"]

# About psmc's usual steps. With the model's own first interval, they fill the engine's vectors.
PATTERN, _MANY_PAIRS_PATTERN, MAX_TIME = "2+24*1+2+3", "26*1+2+3", 15.0
MAX_INTERVALS = 128
_MIN_BLOCK = 1_000_000  # bases
_SMOOTHING, _USUAL_HETEROZYGOUS = 2.0, 60_000  # the best in simulations of 100 Mb
_RECENT_SPACING, _MIN_RECENT_SPACING = 0.1, 0.03  # psmc's alpha, and ours with many pairs
CONTIGUITY = Contiguity(differences=20, enough=250_000, fraction=1 / 6)
_MIN_CHECKED = 2000  # differences of a pair
_MAX_HETEROZYGOSITY, _MIN_HETEROZYGOUS = 0.1, 10_000
_CURVATURE_STEPS = 500_000
_NOTABLE_ERROR, _MAX_ERROR, _MAX_CLUSTERED = 0.01, 0.15, 0.25  # fractions of the differences
_AT_BOUND = 1e-6

Names = tuple[str, str]  # of a fit's populations; within one, its name twice


class SizeCurve(NamedTuple):
    generations: Floats
    ne: Floats
    low: Floats
    high: Floats
    size: float
    starts: Floats
    steps: Integers
    fitted: Fitted
    recombination: float
    pairs: int
    called: int
    heterozygous: int
    sequences: int


class HistoryCurves(NamedTuple):
    sizes: dict[str, SizeCurve]
    crosses: dict[tuple[str, str], CrossCurve]
    pattern: str


def steps_of_pattern(pattern: str) -> Integers:
    """psmc's notation: 4+25*2 is a step of four intervals, and then 25 steps of two."""
    spans: list[int] = []
    for term in pattern.split("+"):
        found = re.fullmatch(r"(?:([1-9]\d{0,3})\*)?([1-9]\d{0,3})", term)
        if found is None:
            raise InputError(f"`pattern`: {pattern[:60]!r} is not a pattern such as {PATTERN}")
        spans += [int(found[2])] * int(found[1] or 1)
        if sum(spans) > MAX_INTERVALS:
            break
    if not 2 <= sum(spans) <= MAX_INTERVALS:
        raise InputError(f"`pattern` must have from 2 to {MAX_INTERVALS} intervals")
    return np.repeat(np.arange(len(spans)), spans)


def _heterozygosity(called: int, heterozygous: int, bin_size: int, prefix: str = "") -> float:
    """Per base."""
    if heterozygous == 0:
        raise InputError(
            f"{prefix}none of {called * bin_size:,} called bases is heterozygous, so there is no "
            "history to read"
        )
    fraction = heterozygous / called
    if fraction > (limit := _MAX_HETEROZYGOSITY if bin_size == 1 else 0.9):
        remedy = "are the called sites right?" if bin_size == 1 else "use smaller bins"
        raise InputError(
            f"{prefix}{beside(fraction, '.0%', limit)} of the called sites are heterozygous, "
            f"which is too many; {remedy}"
        )
    return float(-np.log1p(-fraction) / bin_size)


def _smoothing(heterozygous: int) -> float:
    """The noise that makes sizes zigzag grows as the root of the data, and the model's misfit in
    proportion to them. The penalty grows at a pace between the two."""
    return float(_SMOOTHING * max(heterozygous / _USUAL_HETEROZYGOUS, 1) ** (2 / 3))


def _check_contiguity(found: Differences, density: float, bin_size: int, prefix: str) -> None:
    """Few differences are warned of whatever their layout, and the regions cut them short."""
    if found.heterozygous >= _MIN_CHECKED * found.pairs:
        cause = f"{prefix}the genome is too fragmented, and its history would be too flat"
        CONTIGUITY.check(found.spans(), found.called // found.pairs, density, bin_size, cause)


def _warn_of_bias(found: Differences, prefix: str) -> None:
    if (count := found.heterozygous) < _MIN_HETEROZYGOUS:
        warn(f"{prefix}With only {count:,} heterozygous sites, the history is rough and too flat.")
    if sum(found.long_runs) >= LONG_RUN * found.pairs:
        warn(
            f"{prefix}The longest homozygous run has {max(found.long_runs) / 1e6:.0f} Mb. If it "
            "comes of inbreeding or relatives, or of a mask that covers what was not called, the "
            "recent sizes are too small."
        )


def _remark_on(model: Sizes, parameters: Floats, prefix: str) -> None:
    if (error := model.error(parameters) / 2) >= _NOTABLE_ERROR * model.grid.size:
        note(f"{prefix}Sequencing errors are fitted at {error:.1g} a base.")
    below, above = np.abs(model.room(parameters, ())) < _AT_BOUND
    if (
        (below | above)[SIZES_AT].any()
        or above[RECOMBINATION_AT]
        or error > _MAX_ERROR * model.grid.size
    ):
        warn(
            f"{prefix}The model does not suit these data, so the history and its intervals may be "
            "far out. Are the calls and the called sites right?"
        )


def _prefix(names: Names) -> str:
    return f"{' and '.join(dict.fromkeys(names))}: " if names[0] else ""


class HistoryFitter:
    """`regions` has each fit's regions, and in each every pair's sequence. The fits within
    populations come first. Finished steps are kept in `store`, and not repeated."""

    def __init__(
        self,
        regions: Mapping[Names, Sequence[list[Runs]]],
        bin_size: int,
        pattern: str | None,
        max_time: float,
        scale: Scale,
        threads: int | None,
        store: MutableMapping[str, Floats] | None,
    ) -> None:
        self._scale, self._store = scale, {} if store is None else store
        self._data = dict[Names, Differences]()
        for names, lazy in regions.items():
            if len(regions) > 1:
                status(f"{_prefix(names)}Comparing haplotypes")
            self._data[names] = found = Differences.of(lazy, bin_size)
            density = _heterozygosity(found.called, found.heterozygous, bin_size, _prefix(names))
            if names[0] == names[1]:
                _check_contiguity(found, density, bin_size, _prefix(names))
                _warn_of_bias(found, _prefix(names))
        fits = list(self._data.values())
        called, heterozygous = np.sum([(one.called, one.heterozygous) for one in fits], axis=0)
        heterozygosity = _heterozygosity(called, heterozygous, bin_size)
        self._sites = sites_of(fits, heterozygosity, bin_size)
        pairs = min(one.pairs for one in fits)
        self._pattern = pattern or (PATTERN if pairs == 1 else _MANY_PAIRS_PATTERN)
        steps = steps_of_pattern(self._pattern)
        spacing = max(_RECENT_SPACING / pairs**0.5, _MIN_RECENT_SPACING)
        starts = spacing * np.expm1(np.linspace(0, np.log1p(max_time / spacing), len(steps)))
        self._grid = TimeGrid(heterozygosity / 2, starts, steps)
        self._models = {
            names: Sizes(self._grid, self._sites, _smoothing(one.heterozygous))
            for names, one in self._data.items()
        }
        self._objectives = {
            names: Objective(self._models[names], one.into_steps(self._sites.skipped), threads)
            for names, one in self._data.items()
        }
        self._searches, self._fits = dict[Names, Search](), dict[Names, Fitted]()

    def _within(self, names: Names) -> list[Fitted]:
        return [self._fits[name, name] for name in names]

    def _search(self, names: Names) -> Search:
        """Across populations, errors cannot be told from an older split, so theirs are taken."""
        objective, start = self._objectives[names], self._models[names].start.copy()
        if names[0] != names[1]:
            start[ERROR_AT] = np.mean([x.optimum.parameters[ERROR_AT] for x in self._within(names)])
            return Search(objective._replace(held=[ERROR_AT]), start)
        if names not in self._searches:
            self._searches[names] = Search(objective)
        return self._searches[names]

    def _regional(self) -> Regional:
        if "rates" not in self._store:
            searches = [self._search(names) for names in self._data if names[0] == names[1]]
            found = regional_rates(searches, next(iter(self._models.values())))
            self._store["rates"] = np.array(found)
        return Regional(*self._store["rates"].tolist())

    def _fit(self, key: str, names: Names, regional: Regional) -> None:
        model = self._models[names].with_regions(regional.length)
        objective = self._objectives[names]._replace(model=model)
        if key in self._store:
            point, converged = objective.sample().at(self._store[key][1:]), self._store[key][0] > 0
            found = ChainOptimum(point.parameters, point.counts, point.initial_curvature, converged)
        else:
            found = self._search(names).finish(regional)
            self._store[key] = np.append(found.converged, found.parameters)
        # The intervals allow for the error of the rates' spread, if there is one.
        self._objectives[names] = objective._replace(held=() if regional.length else [SPREAD_AT])
        fitted = resampling.without_intervals(self._objectives[names], found, _prefix(names))
        if names[0] != names[1]:
            fitted = fitted._replace(held=[*fitted.held, ERROR_AT])
        else:
            _remark_on(model, found.parameters, _prefix(names))
        self._fits[names] = fitted

    def estimate(self) -> HistoryCurves:
        if self._sites.skipped:
            note(
                f"Clusters add {1 / self._sites.primary - 1:.1%} to the differences, so the "
                f"{self._sites.skipped} sites after each are left out, and the rate is corrected."
            )
        if 1 - self._sites.primary > _MAX_CLUSTERED:
            warn("So many clusters suggest wrongly mapped reads. Is the mask right?")
        if (regional := self._regional()).length:
            note(f"The mutation rate is fitted to vary by {regional.spread:.0%} between regions.")
        for number, names in enumerate(self._data):
            self._fit(f"optimum-{number}", names, regional)
        curves = self._curves()
        for names, cross in curves.crosses.items():
            if np.isnan(cross.split.value):
                warn(f"{' and '.join(names)} have no split time: their rate never crosses 1/2.")
            elif falls_again(cross.generations, cross.rate):
                warn(
                    f"{' and '.join(names)} have no clear split time: their rate is below 1/2 "
                    "again much earlier, as gene flow or uncalled regions can make it."
                )
        return curves

    def _resample(self, key: str, names: Names, bootstrap: Bootstrap) -> None:
        fitted, objective, shifts = self._fits[names], self._objectives[names], None
        centre = fitted.optimum.parameters
        if key not in self._store:
            limit = sample_size(objective, _CURVATURE_STEPS)
            found = resampling.sandwich_of(objective, centre, bootstrap.workers, limit)
            self._store[key] = np.vstack(found)
        sandwich = Sandwich(*np.split(self._store[key], [len(objective.steps)]))
        if names[0] != names[1]:
            errors = np.mean([one.replicates[:, ERROR_AT] for one in self._within(names)], axis=0)
            shifts = np.outer(errors - centre[ERROR_AT], np.eye(len(centre))[ERROR_AT])
        self._fits[names] = resampling.resampled(fitted, sandwich, bootstrap, shifts)

    def with_intervals(self, bootstrap: Bootstrap) -> HistoryCurves:
        blocks = min(sum(map(bool, one.steps)) for one in self._objectives.values())
        sites = min(one.called / one.pairs for one in self._data.values())
        if resampling.can_resample(blocks, sites, _MIN_BLOCK / self._sites.bin_size):
            for number, names in enumerate(self._fits):
                self._resample(f"sandwich-{number}", names, bootstrap)
        return self._curves()

    def _curves(self) -> HistoryCurves:
        curves, (size, starts, steps) = HistoryCurves({}, {}, self._pattern), self._grid
        generations = size * starts[run_bounds(steps)[:-1]] / self._scale.mutation_rate
        for names, fitted in self._fits.items():
            if names[0] != names[1]:
                curves.crosses[names] = cross_curve(generations, fitted, *self._within(names))
                continue
            values, data = np.exp(fitted.optimum.parameters), self._data[names]
            ne = self._scale.ne(values[SIZES_AT])
            factors = np.exp(fitted.spread(lambda parameters: parameters[SIZES_AT]))
            counts = data.pairs, data.called, data.heterozygous, data.sequences
            curve = generations, ne, ne / factors, ne * factors, size, starts, steps
            curves.sizes[names[0]] = SizeCurve(*curve, fitted, values[RECOMBINATION_AT], *counts)
        return curves
