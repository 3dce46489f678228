"""Results that hold a path of states for each sequence."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from strandwise.arrays import Integers, run_bounds
from strandwise.data.series import Series
from strandwise.formats.files.reading import PathLike
from strandwise.formats.models import results as writers
from strandwise.formats.models.observations import letter_alphabet
from strandwise.formats.sequences.fasta import write_fasta
from strandwise.output.spool import DiskList
from strandwise.output.streams import open_output
from strandwise.results.base import frame_of

from ..profile import Profile, ProfileLayout
from .models import ModelResult, sequences_in_words

if TYPE_CHECKING:
    from strandwise.results.types import Axes, DataFrame, Figure, Page

_OVERHEAD = 600  # bytes of Python's for each sequence
_SEGMENTS = {"sequence": str, "start": int, "end": int, "state": str}


class _Path(NamedTuple):
    series: Series  # without its sites' places, which may be many more than its runs'
    bounds: Integers  # of the runs, in sites
    runs: tuple[Integers, Integers, Integers]  # their starts, ends and labels


@dataclass
class _Paths(ModelResult):
    _paths: DiskList[_Path] = field(default_factory=DiskList)
    _layout: ProfileLayout = field(default_factory=ProfileLayout)
    n_segments: int = 0

    def add(self, series: Series, labels: Integers) -> None:
        bounds = run_bounds(labels)
        runs = *series.spans(bounds[:-1], bounds[1:]), labels[bounds[:-1]]
        size = _OVERHEAD + series.values.nbytes + 4 * bounds.nbytes
        self._paths.append(_Path(Series(series.name, series.values), bounds, runs), size)
        self._layout.add(series)
        self.n_segments += len(bounds) - 1

    def _segments(self) -> Iterator["DataFrame"]:
        names = frame_of({"name": self.model.label_names})["name"]
        for series, _, (starts, ends, labels) in self._paths:
            columns = [[series.name] * len(starts), starts, ends, names.gather(labels)]
            yield frame_of(dict(zip(_SEGMENTS, columns, strict=True)), schema=_SEGMENTS)

    def to_frame(self) -> "DataFrame":
        """A row for each run of one state or label, 0-based and half-open."""
        import polars

        return polars.concat(self._segments())

    def _preview(self) -> "DataFrame":
        return next(self._segments())

    def _write_bed(self, path: Path) -> None:
        with open_output(path) as stream:
            for series, _, runs in self._paths:
                writers.write_segments(stream, series.name, runs, self.model.label_names)

    def _profile(self) -> Profile:
        profile = Profile(self._layout, self.model.label_names, "Fraction")
        for series, bounds, (_, _, labels) in self._paths:
            profile.add_runs(series.name, bounds, labels)
        return profile

    def plot_states(self, ax: "Axes | None" = None) -> "Figure":
        """The states along the first sequences."""
        from ..plots import plot_states

        return plot_states(self._profile(), ax)

    plot = plot_states


@dataclass
class Decoding(_Paths):
    """The hidden states of sequences.

    Attributes:
        log_probability: Of the paths and the data together.
    """

    analysis = "hmm decode"
    method: str = "viterbi"
    log_probability: float = 0.0

    @property
    def summary(self) -> str:
        text = f"Decoded {sequences_in_words(len(self._paths))} into {self.n_segments:,} segment(s)"
        if self.method == "viterbi":
            text += f"; the log-probability of paths and data is {self.log_probability:,.4f}"
        return text + "."

    def save(self, path: PathLike, *, report: PathLike | None = None) -> None:
        """Write the segments as BED, and the report if it is named."""
        with self._staged(path, report=report) as (draft,):
            self._write_bed(draft)

    def _page(self) -> "Page":
        from ..report import states_page

        return states_page(self.model, self._profile(), self.method)


@dataclass
class Draws(_Paths):
    """Sequences drawn from a model. Its table and figure are of their true states.

    Attributes:
        seed: Draws the same again.
    """

    analysis = "hmm sample"
    seed: int = 0
    columns: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        return f"Drew {sequences_in_words(len(self._paths))} with seed {self.seed}."

    def sequences(self) -> dict[str, Any]:
        """Each one's observations by its name, as `HMM`'s methods take them."""
        return {series.name: series.values for series, *_ in self._paths}

    def save(
        self, path: PathLike, *, report: PathLike | None = None, states: PathLike | None = None
    ) -> None:
        """Write FASTA or a table, and if they are named the report and the true `states` as BED."""
        emissions = self.model.emissions
        alphabet, width = letter_alphabet(emissions), emissions.n_columns
        unnamed = ["value"] if width == 1 else [f"value{index + 1}" for index in range(width)]
        with (
            self._staged(path, states, report=report) as (draft, bed),
            open_output(draft) as stream,
        ):
            if alphabet is None:
                writers.write_header(stream, ["sequence", "position", *(self.columns or unnamed)])
            for series, *_ in self._paths:
                if alphabet is None:
                    writers.write_observations(stream, series.name, series.values, emissions)
                else:
                    write_fasta(stream, series.name, alphabet.decode(series.values))
            if bed:
                self._write_bed(bed)

    def _page(self) -> "Page":
        from ..report import states_page

        return states_page(self.model, self._profile(), "sample")
