"""A population's sizes through time, seen through two of its sequences.

With one base between the sites, the two-locus chain is the SMC' (Wilton et al. 2015). The
parameters are the logarithms of the steps' sizes, and then the nuisances.
"""

from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, mean_wait
from strandwise.data.runs import COMMON, DIFFERENT
from strandwise.hmm.special.skipping import EVEN_PACE, Paces

from ..fitting.optimiser import RECOMBINATION, CoalescentModel, Penalty
from .genealogies import FOR_EVER, intervals_after, joint_of
from .paces import lognormal_paces
from .two_locus import sampled

N_SYMBOLS = DIFFERENT + 1
# The places of the nuisances: log r / mu; the hotspots' share of recombination in a genealogy of
# the mean age; wrong differences, in _ERROR_UNITs; and the log of the regional log rates' spread.
RECOMBINATION_AT, HOTSPOTS_AT, ERROR_AT, SPREAD_AT = range(-4, 0)
SIZES_AT = slice(RECOMBINATION_AT)
_NUISANCES = RECOMBINATION, (0.2, 0.0, 0.95), (0.0, 0.0, 5.0), np.log([0.15, 0.02, 0.6])
_ERROR_UNIT = 0.05  # of the heterozygosity
_ERROR_COST = 2.0  # of a unit, over that of a change of size by a factor of e
_HEAT = 3.0  # a hotspot's mean recombinations in a genealogy of the mean age
_MIN_STAY = 1e-200  # so that a state too old to be reached is no division by zero
_MIN_INTERVALS, _MIN_MAX_TIME, _MAX_IN_BIN = 16, 3.0, 0.6  # the last in differences, on average
_INBRED = 0.02  # of the first interval
_SMALL_RISE = 0.1  # below it the penalty is rounded off
# The standard deviations of changes that the penalty may have flattened or moved: one at any step,
# a trend through them all, and a fraction of the largest that is fitted at a step or next to it.
_UNSEEN_RISE, _UNSEEN_TREND, _MOVED_RISE = 0.11, 0.17, 0.6


class TimeGrid(NamedTuple):
    size: float  # 2 Ne mu, for a constant population of the same heterozygosity
    starts: Floats  # of the intervals, in units of `size`
    steps: Integers  # the step of each

    def of_states(self) -> "TimeGrid":
        """With an interval for the last few generations. Without it, inbreeding's long homozygous
        runs would pass for regions of little mutation."""
        starts = np.insert(self.starts, 1, _INBRED * self.starts[1])
        return TimeGrid(self.size, starts, np.append(0, self.steps))


class Sites(NamedTuple):
    """How the sites of the runs stand to the genome's bases."""

    bin_size: int = 1
    skipped: int = 0  # those that are cut out after each difference, with any cluster in them
    primary: float = 1.0  # the fraction of differences that are alone or first in a cluster


class Sizes(CoalescentModel):
    """`smoothing` is the log-likelihood that a change of size by a factor of e must earn. Rates are
    drawn anew every `region` sites on average, or with none are even."""

    def __init__(self, grid: TimeGrid, sites: Sites, smoothing: float, region: float = 0) -> None:
        self.grid, self.sites, self.smoothing, self.region = grid, sites, smoothing, region
        sizes = np.tile(np.log(grid.size * np.array([1, 1e-3, 1e3])), (grid.steps[-1] + 1, 1))
        self.start, self.low, self.high = np.vstack([sizes, *_NUISANCES]).T
        if not self.is_fine:
            self.high[ERROR_AT] = 0
        self._rises = np.diff(np.eye(len(self.start))[SIZES_AT], axis=0)

    @property
    def is_fine(self) -> bool:
        """If not, the spread of times in an interval or bin passes for uneven rates and errors."""
        size, starts, steps = self.grid
        is_sparse = 2 * size * self.sites.bin_size <= _MAX_IN_BIN
        return is_sparse and len(steps) >= _MIN_INTERVALS and starts[-1] >= _MIN_MAX_TIME

    def with_regions(self, region: float) -> "Sizes":
        return Sizes(self.grid, self.sites, self.smoothing, region)

    def error(self, parameters: Floats) -> Floats:
        """The wrong differences in a base of a pair."""
        return parameters[..., ERROR_AT] * _ERROR_UNIT * 2 * self.grid.size

    def _with_hotspots(self, joints: Floats, parameters: Floats) -> Floats:
        """A hotspot runs the chain on for an exponential time, which needs no more states."""
        identity = np.eye(joints.shape[1])
        joints = joints + _MIN_STAY * identity
        stationary = joints.sum(axis=2, keepdims=True)
        rate, share = parameters[:, [RECOMBINATION_AT, HOTSPOTS_AT]].T[:, :, None, None]
        even = joints / stationary - identity
        burst = _HEAT / (2 * self.grid.size * self.sites.bin_size * np.exp(rate)) + 1 + _HEAT
        hot = (1 + _HEAT) * np.linalg.solve(identity - burst * even, even)
        joints = stationary * (identity + (1 - share) * even + share * hot)
        return np.asarray(np.abs(joints + joints.mT) / 2)

    def chains(self, parameters: Floats) -> tuple[Floats, Floats]:
        (size, starts, steps), (bin_size, skipped, primary) = self.grid.of_states(), self.sites
        sizes, rate = np.exp(parameters[:, steps]), np.exp(parameters[:, [RECOMBINATION_AT]])
        lengths = np.column_stack(
            [np.tile(size * np.diff(starts), (len(sizes), 1)), FOR_EVER * sizes[:, -1]]
        )
        (space, start), hazards = sampled(0, 0), lengths / sizes
        intervals = intervals_after(space.ancestor, hazards, lengths * rate * bin_size)
        joints = joint_of(np.tile(start, (len(sizes), 1)), space, intervals)[1]
        joints = self._with_hotspots(joints, parameters)
        times = np.cumsum(lengths, axis=1) - lengths * (1 - mean_wait(hazards))
        events = bin_size * (2 * primary * times + self.error(parameters)[:, None])
        emissions = np.ones((len(sizes), N_SYMBOLS, len(steps)))
        emissions[:, DIFFERENT] = -np.expm1(-np.minimum(events, 20))
        emissions[:, COMMON] -= emissions[:, DIFFERENT]
        # Cutting sites out shortens the stays in a state, and leaves the moves between states.
        stationary, states = joints.sum(axis=2), np.arange(len(steps))
        stays, cut = joints[:, states, states], -np.expm1(-skipped * events) * stationary
        joints[:, states, states] = stays - np.minimum(cut, 0.9 * stays)
        return joints / joints.sum(axis=(1, 2), keepdims=True), emissions

    def paces(self, parameters: Floats) -> Paces:
        if not self.region:
            return EVEN_PACE
        return lognormal_paces(np.exp(parameters[SPREAD_AT]), self.region)

    def penalty(
        self, parameters: Floats, expected: Floats | float = 0.0
    ) -> tuple[float, Floats, Floats]:
        """The total variation of log size, which damps noise but lets a real change stay sharp."""
        rises = self._rises @ parameters - expected
        sizes, errors = np.hypot(rises, _SMALL_RISE), np.eye(len(parameters))[ERROR_AT]
        value = float(sizes.sum() + _ERROR_COST * parameters[ERROR_AT])
        gradient = (rises / sizes) @ self._rises + _ERROR_COST * errors
        curvature = self._rises.T / sizes @ self._rises
        return self.smoothing * value, self.smoothing * gradient, self.smoothing * curvature

    def resampled_penalty(self, parameters: Floats, rng: np.random.Generator) -> Penalty:
        rises = np.pad(np.abs(self._rises @ parameters), 1)
        nearby = np.max([rises[:-2], rises[1:-1], rises[2:]], axis=0)
        expected = rng.normal(rng.normal(0, _UNSEEN_TREND), _UNSEEN_RISE + _MOVED_RISE * nearby)
        return lambda moved: self.penalty(moved, expected)
