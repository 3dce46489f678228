"""The part of a genome that an experiment covers, since the rest is no part of its background."""

from typing import NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Integers, Singles
from strandwise.data.sequences import listed
from strandwise.errors import InputError
from strandwise.formats.tracks.binarized import MISSING
from strandwise.messages import warn

from .layout import BinLayout
from .poisson import enriched

_GAP, _MIN_GAP, _SHORT, _LONG = 100_000, 10_000, 50_000, 1_000_000  # bases
_MIN_FILLED, _MAX_REGIONS = 25, 200
_MAX_DOMAINS = 1000  # more stretches than this are enriched ones, throughout a genome
_MAX_WEIGHT = 50  # reads of one bin, so that no organelle or artefact outweighs the genome
_NEARLY_ALL = 0.9
_EMPTY = 0.05  # of a genome: more than a Y chromosome
_REMEDY = "If the whole genome was measured, give `whole_genome=True`"


class _Regions(NamedTuple):
    """Stretches with data throughout, along the chosen bins end to end."""

    starts: Integers
    ends: Integers
    share: float  # of the reads

    def before(self, places: Integers) -> Integers:
        """How many of their bins lie before each place."""
        edges = np.column_stack([self.starts, self.ends]).ravel()
        sums = np.repeat(np.append(0, np.cumsum(self.ends - self.starts)), 2)[1:-1]
        return np.asarray(np.interp(places, edges, sums), np.int64)


def _filled(values: Singles) -> Booleans:
    """Where there are no reads, a fold change or a p-value is flat, and need not be 0."""
    changes = np.append(True, values[1:] != values[:-1])
    return np.asarray((values > 0) & changes)


def _regions(filled: Integers, values: Singles, gap: int) -> _Regions:
    """Cut at each `gap`. In a region, unlike among stray reads or peaks, the steps are far less."""
    steps = np.diff(filled, prepend=-gap - 1)
    firsts = np.flatnonzero(steps > gap)
    steps[firsts], counts = 0, np.diff(firsts, append=len(filled))
    starts, ends = filled[firsts], filled[firsts + counts - 1] + 1
    loose = np.add.reduceat(steps * (10 * steps > gap), firsts)
    kept = (counts >= _MIN_FILLED) & (2 * loose < ends - starts)
    weights = np.add.reduceat(np.minimum(values[filled], _MAX_WEIGHT), firsts, dtype=np.float64)
    return _Regions(starts[kept], ends[kept], float(weights[kept].sum() / weights.sum()))


def _trimmed(filled: Integers) -> slice:
    """A region without the stray reads beside it."""
    spacing = (filled[-1] - filled[0]) / len(filled)
    close = np.flatnonzero(filled[5:] - filled[:-5] <= 50 * spacing)
    return slice(filled[close[0]], filled[close[-1] + 5] + 1)


def _is_ordinary(blank: int, total: int, bin_size: int) -> bool:
    """Gaps, centromeres and short arms are a third of human chr22, and a tenth of the genome."""
    return blank <= min(0.4 * total, 0.2 * total + 25e6 / bin_size)


def _search(name: str, filled: Integers, values: Singles, bin_size: int) -> _Regions | None:
    """At the finest scale at which they hold the reads. None for data that are scattered."""
    gap, doubt = max(min(_GAP // bin_size, len(values) // 50), _MIN_GAP // bin_size, 20), ""
    while 2 * gap < len(values):
        found, gap = _regions(filled, values, gap), 10 * gap
        if found.share < 0.5:
            continue
        lengths, hold_all = found.ends - found.starts, found.share >= _NEARLY_ALL
        bins, count = int(lengths.sum()), len(lengths)
        are_long = 2 * lengths[lengths * bin_size >= _SHORT].sum() > bins
        said = (
            f"{name} has {found.share:.0%} of its data in {count:,} region(s) of "
            f"{bins * bin_size:,} bases in all"
        )
        if hold_all and _is_ordinary(len(values) - bins, len(values), bin_size):
            if not doubt:
                return found
            break
        if hold_all and are_long:
            if count <= _MAX_REGIONS or bins * bin_size >= count * _LONG:
                return found
            doubt = f"{said}, which may be its domains" if count <= _MAX_DOMAINS else doubt
            break
        if count <= _MAX_REGIONS and 20 * bins < len(values) and (are_long or hold_all):
            why = "and the rest are scattered" if are_long else "which is too little"
            doubt = doubt or f"{said}, {why}"
    if doubt:
        raise InputError(
            f"{doubt}, so its background is unknown. Give peaks, or only the data of up to "
            f"{_MAX_REGIONS} regions of over {_SHORT:,} bases. {_REMEDY}"
        )
    return None


def extent_of(name: str, counts: Singles, inside: Booleans, layout: BinLayout) -> Booleans:
    """The slots that the counts cover: `inside` itself, unless they lack more than genomes do."""
    values, size = counts[inside], layout.bin_size
    filled = np.flatnonzero(_filled(values))
    if len(filled) < _MIN_FILLED or not (found := _search(name, filled, values, size)):
        return inside
    lengths = np.add.reduceat(inside, layout.firsts, dtype=np.int64)
    bounds = np.append(0, np.cumsum(lengths))
    held, is_empty = np.diff(found.before(bounds)), np.diff(filled.searchsorted(bounds)) == 0
    # Unplaced scaffolds are often blank.
    placed = lengths * (lengths >= min(_LONG / size, lengths.max() / 20))

    def are_whole(chosen: Integers) -> bool:
        return _is_ordinary(int((chosen - held).clip(0).sum()), int(chosen.sum()), size)

    if are_whole(placed) and placed[is_empty & (held == 0)].sum() <= _EMPTY * placed.sum():
        return inside
    if are_whole(placed * (held > 0)):
        return inside & layout.inside(held > 0)
    covered, extent = np.zeros(len(values), bool), np.zeros_like(inside)
    for first, stop in filled.searchsorted(np.column_stack([found.starts, found.ends])):
        covered[_trimmed(filled[first:stop])] = True
    extent[inside] = covered
    return extent


def require_covers(name: str, extent: Booleans, other: str, counts: Singles) -> None:
    """Refuse a control or a replicate that lacks a part of what it goes with."""
    filled = _filled(counts)
    weights = np.minimum(counts[filled], _MAX_WEIGHT)
    if (lost := weights[~extent[filled]].sum()) > (1 - _NEARLY_ALL) * weights.sum():
        raise InputError(
            f"{name} covers only part of the genome, and {lost / weights.sum():.0%} of the data of "
            f"{other} lie elsewhere; cut them to the same regions. {_REMEDY}"
        )


def joint_extent(
    name: str,
    counts: Singles,
    control_name: str,
    control: Singles | None,
    inside: Booleans,
    layout: BinLayout,
) -> Booleans:
    """The slots where both a mark and any control have data."""
    extent = extent_of(name, counts, inside, layout)
    if control is None or (its := extent_of(control_name, control, inside, layout)) is inside:
        return extent
    require_covers(control_name, its, name, counts * inside)
    return extent & its


def calls_within(
    name: str,
    counts: Singles,
    control: Singles | None,
    extent: Booleans,
    inside: Booleans,
    layout: BinLayout,
    p_value: float,
) -> Integers:
    """The Poisson test within the extent. The other bins are missing."""
    calls = enriched(counts, extent, p_value, control).view(np.uint8)
    if (lost := inside & ~extent).any():
        edges = (np.flatnonzero(np.diff(extent)).reshape(-1, 2) + 1) * layout.bin_size
        places = [
            f"{layout.place(start)}-{layout.place(end - 1).rpartition(':')[2]}"
            for start, end in edges.tolist()
        ]
        warn(
            f"{name} covers only {extent.sum():,} of {inside.sum():,} bins: {listed(places, 3)}. "
            "Its background is that of those bins, and the others are missing."
        )
        calls[lost] = MISSING
    return calls
