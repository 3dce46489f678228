"""The least-squares linear estimate of fragments' middles from their depth: a Wiener filter."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from strandwise.arrays import Floats

from .footprint import Footprint
from .layout import REACH

_MIN_CELL, _PHASES, _QUANTILES = 10, 25, 60
# Enrichment varies slowly: its power over that of Poisson noise, and its scale in bases.
_ENRICHMENT, _SCALE = 5.0, 400
_RIDGE = 1e-3  # since a fixed length hides some frequencies altogether


class WienerFilter(NamedTuple):
    response: Floats  # middles before each base within REACH of a step up by one
    doubt: float  # bases by which fragments would be moved to make as great an error


def _lengths(footprint: Footprint, window: int) -> Floats:
    """Quantiles of a lognormal. Windows add one to the footprint, and some spread."""
    added = window * (window > 1)
    mean = max(footprint.mean - added, 1)
    variance = max(footprint.deviation**2 - added**2 / 6, 0)
    sigma = math.sqrt(math.log1p(variance / mean**2))
    normal = ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
    return np.asarray(mean * np.exp(sigma * normal - sigma**2 / 2))


def wiener_filter(footprint: Footprint, window: int, bin_size: int) -> WienerFilter:
    cell = window * math.ceil(_MIN_CELL / window)
    reach = max(REACH // cell, 1)
    edges = cell * np.arange(-reach, reach + 2)
    # The depth in each cell from fragments of each length whose middles are in cell 0.
    middles = cell * (np.arange(_PHASES)[:, None, None] + 0.5) / _PHASES
    halves = _lengths(footprint, window)[:, None] / 2
    starts, ends = np.floor((middles - halves) / window), np.ceil((middles + halves) / window)
    depths = np.diff(np.clip(edges, starts * window, ends * window)).reshape(-1, len(edges) - 1)
    spectra = np.fft.fft(np.fft.ifftshift(depths / cell, axes=1))
    transfer, power = spectra.mean(axis=0).real, np.mean(np.abs(spectra) ** 2, axis=0) + _RIDGE
    frequencies = np.fft.fftfreq(len(transfer), cell)
    prior = _ENRICHMENT * np.exp(-0.5 * (2 * np.pi * _SCALE * frequencies) ** 2)
    gains = transfer * (1 + prior) / (power + prior * transfer**2)
    # Tapered, so that the noise of a deep peak does not ring in bins far from it.
    taper = np.hanning(len(gains) + 2)[1:-1]
    taps = np.fft.fftshift(np.fft.ifft(gains).real) * taper
    taps += taper * (cell / footprint.mean - taps.sum()) / taper.sum()
    gains, density = np.fft.fft(np.fft.ifftshift(taps)).real, taps.cumsum()
    response = np.interp(np.arange(-REACH, REACH + 1), edges, np.append(0, density.cumsum()))
    # The error is made at a bin's edges, so it is the same in any wider one.
    width = max(min(bin_size, REACH // 4), cell)
    weights = (np.sinc(frequencies * width) / np.sinc(frequencies * cell)) ** 2
    error = np.average(1 - 2 * gains * transfer + gains**2 * power, weights=weights)
    return WienerFilter(response, float(error * width / 2))
