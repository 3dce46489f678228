"""How much more often than by chance each state lies in an annotation, or near an anchor."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.intervals import Annotation, Intervals
from strandwise.data.sequences import listed
from strandwise.errors import InputError
from strandwise.formats.tables.writing import text_cells
from strandwise.messages import warn

from .model import MAX_STATES
from .segmentation import Segments

OFFSETS = np.arange(-2000, 2001, 200)  # bases downstream of an anchor


def _covered_before(spans: Intervals, places: Integers) -> Integers:
    starts, ends, _ = spans.merged()
    after = np.searchsorted(starts, places)
    beyond = np.maximum(np.append(0, ends)[after] - places, 0)
    return np.asarray(np.append(0, np.cumsum(ends - starts))[after] - beyond)


class Enrichment:
    """Sums over any number of chromosomes and cell types. Only segmented bases count."""

    def __init__(
        self,
        states: Sequence[str],
        annotations: Mapping[str, Annotation],
        anchors: Annotation | None = None,
    ) -> None:
        self.states, self.annotations, self.anchors = list(states), annotations, anchors
        self._bases = np.zeros(len(states))
        self._overlaps = np.zeros((len(states), len(annotations)))
        self._near = np.zeros((len(states), len(OFFSETS)))
        self._chromosomes: dict[str, None] = {}

    def add(self, found: Segments) -> None:
        name, starts, ends, states = found
        size, self._chromosomes[name] = len(self.states), None
        self._bases += np.bincount(states, ends - starts, size)
        for column, annotation in zip(self._overlaps.T, self.annotations.values(), strict=True):
            spans = annotation.on(name)
            column += np.bincount(
                states, _covered_before(spans, ends) - _covered_before(spans, starts), size
            )
        if self.anchors is not None and len(starts):
            anchors = self.anchors.on(name)
            signs = np.where(anchors.names == "-", -1, 1)
            for column, offset in zip(self._near.T, OFFSETS, strict=True):
                places = anchors.starts + signs * offset
                holders = np.searchsorted(starts, places, "right") - 1
                column += np.bincount(
                    states[holders[(holders >= 0) & (places < ends[holders])]], minlength=size
                )

    @property
    def shares(self) -> Floats:
        return np.asarray(self._bases / max(self._bases.sum(), 1))

    def _folds(self, counts: Floats) -> Floats:
        """NaN for a state or an annotation that has no base."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.asarray(counts / counts.sum(axis=0) / self.shares[:, None])

    @property
    def overlap_folds(self) -> Floats:
        return self._folds(self._overlaps)

    @property
    def anchor_folds(self) -> Floats:
        return self._folds(self._near)

    def overlap_columns(self) -> dict[str, Any]:
        folds = zip(text_cells(self.annotations), self.overlap_folds.T, strict=True)
        return {
            "state": text_cells(self.states),
            "genome_percent": 100 * self.shares,
            **dict(folds),
        }

    def anchor_columns(self) -> dict[str, Any]:
        return {
            "state": text_cells(self.states),
            **dict(zip(map(str, OFFSETS), self.anchor_folds.T, strict=True)),
        }

    def check_names(self, chromosomes: Iterable[str]) -> dict[str, int]:
        """How many of each annotation's intervals are elsewhere. An error if all of one's are."""
        named = dict(self.annotations) | (
            {"transcription starts": self.anchors} if self.anchors else {}
        )
        ours = list(dict.fromkeys(chromosomes))
        return {name: own.count_elsewhere(ours, name) for name, own in named.items()}

    def notes(self) -> list[str]:
        elsewhere = self.check_names(self._chromosomes).items()
        counts = listed((f"{count:,} of {name}" for name, count in elsewhere if count), 20)
        text = f"Intervals on chromosomes with no segments were left out: {counts}."
        return [] if counts == "none" else [warn(text)]

    def summary(self) -> str:
        folds = np.nan_to_num(self.overlap_folds if self.annotations else self.anchor_folds)
        state, column = np.unravel_index(folds.argmax(), folds.shape)
        where = (
            f"in {list(self.annotations)[column]}"
            if self.annotations
            else f"{OFFSETS[column]:+} bases from transcription starts"
        )
        return (
            f"The greatest enrichment is {folds.max():.1f}-fold, of state "
            f"{self.states[state]} {where}."
        )


def named_segments(bed: Annotation) -> tuple[list[str], list[Segments]]:
    """The states of a segments or dense BED file, in natural order, and its segments."""
    if any(own.names is None for own in bed.by_name.values()):
        raise InputError("segments need their states' names in a fourth column")
    found = {str(name) for own in bed.by_name.values() for name in set(own.names)}  # type: ignore[arg-type]
    if len(found) > MAX_STATES:
        raise InputError(
            f"the segments have {len(found):,} names, and the limit is {MAX_STATES} states"
        )
    names = sorted(found, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(12), name))
    return names, list(_in_order(bed, {name: index for index, name in enumerate(names)}))


def _in_order(bed: Annotation, indices: dict[str, int]) -> Iterator[Segments]:
    for chromosome, (starts, ends, names) in bed.by_name.items():
        assert names is not None
        order = np.lexsort((ends, starts))
        for place in starts[order][1:][starts[order][1:] < ends[order][:-1]][:1]:
            raise InputError(f"segments overlap at {chromosome}:{place + 1}; give one cell type's")
        yield Segments(
            chromosome,
            starts[order],
            ends[order],
            np.array([indices[name] for name in names[order]]),
        )
