"""Finding islands: decode each stretch between gaps, and keep the runs that meet the definition."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, true_runs
from strandwise.data.alphabet import DNA
from strandwise.data.intervals import Annotation
from strandwise.data.sequences import Region, SequenceRecord, in_groups, not_used_up
from strandwise.errors import InputError, ObservationError

from .composition import Composition, stretches_between_gaps
from .model import ISLAND, Calling, IslandModel, load_model

PROMOTER_DISTANCE = 1000
# Less DNA than this can lack CpG depletion just by being rich in islands.
FEWEST_BASES_TO_JUDGE = 50_000
# A run that falls short of the definition is searched again at each of these, for a core.
_CORE_THRESHOLDS = (0.8, 0.9, 0.95, 0.99)

OnPosterior = Callable[[str, int, Floats, int], None]  # name, its length, values, their start


class Island(NamedTuple):
    """One island, 0-based and half-open, with its measures."""

    sequence: str
    start: int
    end: int
    cpgs: int
    gc_share: float
    cpg_ratio: float
    mean_posterior: float
    promoter: bool | None = None  # None without transcription starts

    @property
    def length(self) -> int:
        return self.end - self.start


@dataclass
class IslandCalls:
    """The islands of a genome, and what was not searched."""

    model: IslandModel
    islands: list[Island] = field(default_factory=list)  # in the order of the input
    searched: list[Region] = field(default_factory=list)
    gaps: dict[str, list[tuple[int, int]]] = field(default_factory=dict)  # the runs of N
    composition: Composition = field(default_factory=Composition)  # of what was searched
    empty: list[str] = field(default_factory=list)  # sequences with no known base
    undepleted: dict[str, float] = field(default_factory=dict)  # left out, with their CpG ratios
    promoter_distance: int | None = None
    starts_elsewhere: int = 0  # transcription starts on sequences that were not searched

    @property
    def bases_called(self) -> int:
        return sum(island.length for island in self.islands)


class _Stretch(NamedTuple):
    name: str
    sequence_length: int
    start: int
    bases: Integers


def _runs(
    model: IslandModel,
    stretches: list[_Stretch],
    on_posterior: OnPosterior | None,
    threads: int | None,
) -> Iterator[tuple[_Stretch, int, Floats]]:
    """Each run that the decoding gives to islands: its stretch, its start there, its posteriors."""
    hmm, threshold = model.hmm, model.calling.threshold
    sequences = [stretch.bases for stretch in stretches]
    paths = hmm.viterbi_each(sequences, threads=threads) if threshold is None else []
    is_island = np.array(hmm.labels) == ISLAND
    parts: list[Floats] = []  # of a run that reaches the end of a block
    owner, first, reached = 0, 0, 0
    for number, start, block in hmm.posterior_blocks(sequences, of=[ISLAND], threads=threads):
        posterior, stretch = block[:, 0], stretches[number]
        if on_posterior is not None:
            on_posterior(stretch.name, stretch.sequence_length, posterior, stretch.start + start)
        if threshold is None:
            inside = is_island[paths[number].states[start : start + len(posterior)]]
        else:
            inside = posterior > threshold
        for begin, end in true_runs(inside):
            if parts and (owner, reached) != (number, start + begin):
                yield stretches[owner], first, np.concatenate(parts)
                parts = []
            if not parts:
                owner, first = number, start + begin
            parts.append(posterior[begin:end].copy())
            reached = start + end
    if parts:
        yield stretches[owner], first, np.concatenate(parts)


def _islands_in(
    stretch: _Stretch, first: int, posterior: Floats, calling: Calling, reached: float
) -> Iterator[Island]:
    if len(posterior) < calling.min_length:
        return
    counts = Composition.of(stretch.bases[first : first + len(posterior)])
    if counts.gc_share >= calling.min_gc_share and counts.cpg_ratio >= calling.min_cpg_ratio:
        start = stretch.start + first
        measures = counts.cpg, counts.gc_share, counts.cpg_ratio, float(posterior.mean())
        yield Island(stretch.name, start, start + len(posterior), *measures)
    elif higher := next((level for level in _CORE_THRESHOLDS if level > reached), None):
        for begin, end in true_runs(posterior > higher):
            yield from _islands_in(stretch, first + begin, posterior[begin:end], calling, higher)


def _lacks_depletion(composition: Composition, calling: Calling) -> bool:
    judged = composition.known >= FEWEST_BASES_TO_JUDGE
    return judged and composition.cpg_ratio > calling.max_genome_cpg_ratio


def _stretches(
    record: SequenceRecord, calls: IslandCalls, region: Region | None, force: bool
) -> tuple[Composition, list[_Stretch]]:
    """The record's composition and what to decode of it, with `calls` told of the rest."""
    name, length = record.name, len(record.letters)
    try:
        bases = DNA.encode(record.letters)
    except ObservationError as error:
        raise InputError(f"{name}, base {error.position + 1}: {error.cause}") from None
    whole = Composition.of(bases)
    if whole.known == 0:
        calls.empty.append(name)
        return whole, []
    if not force and _lacks_depletion(whole, calls.model.calling):
        calls.undepleted[name] = whole.cpg_ratio
        return whole, []
    spans = stretches_between_gaps(record.letters) if whole.known < length else [(0, length)]
    if len(spans) > 1 or spans[0] != (0, length):
        edges = [0, *(edge for span in spans for edge in span), length]
        calls.gaps[name] = [
            gap for gap in zip(edges[::2], edges[1::2], strict=True) if gap[1] > gap[0]
        ]
    low, high = (0, length) if region is None else (region.start, min(region.end or length, length))
    calls.searched.append(Region(name, low, high))
    calls.composition += whole if region is None else Composition.of(bases[low:high])
    return whole, [_Stretch(name, length, a, bases[a:b]) for a, b in spans if a < high and b > low]


def _clipped(on_posterior: OnPosterior, region: Region) -> OnPosterior:
    def clip(name: str, length: int, values: Floats, start: int) -> None:
        low, high = max(region.start - start, 0), max((region.end or length) - start, 0)
        on_posterior(name, length, values[low:high], start + low)

    return clip


def _mark_promoters(calls: IslandCalls, starts: Annotation, distance: int) -> None:
    names = [*(region.name for region in calls.searched), *calls.undepleted, *calls.empty]
    calls.starts_elsewhere = starts.count_elsewhere(names, "transcription starts")
    calls.promoter_distance, marked = distance, []
    for name, group in itertools.groupby(calls.islands, key=lambda island: island.sequence):
        islands = list(group)
        spans = np.array([(island.start - distance, island.end + distance) for island in islands])
        near = starts.on(name).overlap(*spans.T).tolist()
        marked += [one._replace(promoter=flag) for one, flag in zip(islands, near, strict=True)]
    calls.islands = marked


def call_islands(
    records: Iterable[SequenceRecord],
    model: IslandModel | None = None,
    *,
    region: Region | None = None,
    transcription_starts: Annotation | None = None,
    promoter_distance: int = PROMOTER_DISTANCE,
    force: bool = False,
    on_posterior: OnPosterior | None = None,
    threads: int | None = None,
) -> IslandCalls:
    """The islands of a genome, by the human model unless another is given.

    With `region`, they are the whole sequence's islands that overlap it. A promoter island has a
    transcription start within `promoter_distance`. DNA without CpG depletion is refused, or left
    out if it is a small part of the input, unless `force` is set. `on_posterior` receives every
    base's probability of being in an island, a block at a time.
    """
    records = not_used_up(records, "records")
    model = model or load_model()
    calls, everything = IslandCalls(model), Composition()
    calling = model.calling
    if region is not None:
        records = (record for record in records if record.name == region.name)
        on_posterior = on_posterior and _clipped(on_posterior, region)
    for group in in_groups(records, lambda record: len(record.letters)):
        stretches = []
        while group:  # each record's letters are freed once coded
            composition, found = _stretches(group.popleft(), calls, region, force)
            everything += composition
            stretches += found
        try:
            for stretch, first, posterior in _runs(model, stretches, on_posterior, threads):
                reached = 1.0 if calling.threshold is None else calling.threshold
                calls.islands += _islands_in(stretch, first, posterior, calling, reached)
        except ObservationError as error:
            name, _, start, _ = stretches[error.sequence]
            raise InputError(f"{name}, base {start + error.position + 1}: {error.cause}") from None
    if not force and _lacks_depletion(everything, calling):
        raise InputError(
            f"the model does not fit this DNA: it lacks CpG depletion (observed/expected CpG is "
            f"{everything.cpg_ratio:.2f}; the model needs {calling.max_genome_cpg_ratio:.2f} or "
            "less), as bacteria and flies do, so islands do not stand out.\n"
            "Fit a model to known islands with `strandwise cpg train --islands`, or, if these are "
            "chosen CpG-rich pieces of a depleted genome, add --force."
        )
    if region is not None:
        low, high = region.start, region.end or np.inf
        calls.islands = [one for one in calls.islands if one.end > low and one.start < high]
    if transcription_starts is not None:
        _mark_promoters(calls, transcription_starts, promoter_distance)
    return calls
