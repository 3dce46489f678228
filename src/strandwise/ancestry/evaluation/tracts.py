"""Painted tracts against true ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from strandwise.arrays import Floats, Integers, run_bounds
from strandwise.data.intervals import numbers_at, on_axis
from strandwise.data.sequences import listed
from strandwise.errors import InputError
from strandwise.formats.schemas.ancestry import TractTable
from strandwise.messages import beside, warn

_MIN_COVERED = 0.95  # painting stops at the outermost markers


@dataclass(frozen=True, eq=False)
class TractScore:
    """The record behind a `TractAccuracy`, which describes its fields."""

    ancestries: Sequence[str]
    confusion: Floats
    dosage_accuracy: float
    by_sample: Floats
    switches: tuple[int, int]

    @property
    def accuracy(self) -> float:
        """The fraction of haplotypes' bases that have the right ancestry."""
        return float(self.confusion.trace() / self.confusion.sum())


def _haplotypes(rows: Integers, chromosomes: Integers) -> list[Integers]:
    """A sample's two, as sorted rows of start, end and ancestry, `on_axis` by these numbers."""
    copies, numbers, starts, ends, ancestries = rows.T
    places = on_axis(chromosomes[numbers], np.array([starts, ends]))
    order = np.argsort(places[0], kind="stable")
    tracts = np.column_stack([*places, ancestries])[order]
    return [tracts[copies[order] == copy] for copy in (0, 1)]


def _at(tracts: Integers, places: Integers) -> Integers:
    """The ancestry at each place, or -1."""
    starts, ends, ancestries = np.vstack([[-1, -1, -1], tracts]).T
    found = np.searchsorted(starts, places, side="right") - 1
    return np.where(places < ends[found], ancestries[found], -1)


def score_tracts(painted: TractTable, true: TractTable) -> TractScore:
    spelled = {name.lower(): name for name in true.ancestries}
    respelled = [spelled.get(name.lower(), name) for name in painted.ancestries]
    names = list(dict.fromkeys([*true.ancestries, *respelled]))
    if len(names) == len(true.ancestries) + len(painted.ancestries):
        raise InputError(
            f"the painted ancestries ({listed(painted.ancestries)}) and the true ones "
            f"({listed(true.ancestries)}) share no name"
        )
    renumbered = np.array([*map(names.index, respelled), -1])
    confusion, right_copies, switches = np.zeros((len(names), len(names))), 0.0, np.zeros(2, int)
    tallies: dict[str, Floats] = {}
    keys = {key: number for number, key in enumerate(true.chromosomes)}
    numbers = np.array([keys.setdefault(key, len(keys)) for key in painted.chromosomes], np.int64)
    in_truth = np.arange(len(true.chromosomes))
    for sample in (sample for sample in painted.tracts if sample in true.tracts):
        ours = _haplotypes(painted.tracts[sample], numbers)
        theirs = _haplotypes(true.tracts[sample], in_truth)
        edges = np.sort(np.concatenate([one[:, :2].ravel() for one in ours + theirs]))
        edges = edges[run_bounds(edges)[:-1]]
        calls, truths = (
            np.array([_at(one, edges[:-1]) for one in pair]) for pair in (ours, theirs)
        )
        calls, lengths = renumbered[calls], np.diff(edges) * ((calls >= 0) & (truths >= 0))
        if not lengths.any():
            continue
        np.add.at(confusion, (truths, calls), lengths.astype(float))
        straight, crossed = (
            ((order == truths) * lengths).sum(axis=0) for order in (calls, calls[::-1])
        )
        right_copies += np.maximum(straight, crossed).sum()
        tallies[sample] = np.array([straight.sum(), lengths.sum()], float)
        for copy, both in enumerate(lengths > 0):
            linked = np.diff(numbers_at(edges[:-1][both])) == 0
            switches += [np.count_nonzero(np.diff(x[copy, both])[linked]) for x in (calls, truths)]
    if not tallies:
        raise InputError("the painted tracts and the true ones share no sample and chromosome")
    for table, what in (
        (painted, "painted samples have no true tracts"),
        (true, "samples of the truth were not painted"),
    ):
        if count := len(table.tracts) - len(tallies):
            warn(f"{count:,} {what}, and were left out.")
    spans = (true.tracts[sample][:, 2:] for sample in tallies)
    covered = confusion.sum() / sum(int((one[:, 1] - one[:, 0]).sum()) for one in spans)
    if covered < _MIN_COVERED:
        fraction = beside(covered, ".1%", 0, _MIN_COVERED)
        warn(f"Only {fraction} of these samples' true bases were painted, and so scored.")
    if strangers := names[len(true.ancestries) :]:
        warn(f"The truth has no ancestry named {listed(strangers)}, so that counts as wrong.")
    by_sample = np.array([right / total for right, total in tallies.values()])
    accuracy = right_copies / confusion.sum()
    return TractScore(names, confusion, accuracy, by_sample, (int(switches[0]), int(switches[1])))
