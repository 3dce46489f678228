"""Posteriors, which are kept on disk a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from strandwise.arguments import checked_scalar
from strandwise.arrays import Floats, Integers
from strandwise.data.sequences import listed
from strandwise.data.series import Series
from strandwise.errors import InputError
from strandwise.formats.files.reading import PathLike
from strandwise.formats.models.results import POSTERIOR_DECIMALS, write_header, write_rows
from strandwise.formats.tracks.bigwig.writer import write_bigwig
from strandwise.formats.tracks.runs import Stretch
from strandwise.formats.tracks.writing import TrackWriter, is_bedgraph_name, is_bigwig_name
from strandwise.output.spool import DiskList
from strandwise.output.streams import open_output
from strandwise.results.base import frame_of

from ..profile import Profile, ProfileLayout
from .models import ModelResult, sequences_in_words

if TYPE_CHECKING:
    from strandwise.results.types import Axes, DataFrame, Figure, Page

Format = Literal["table", "bedgraph", "bigwig"]
_PLACE = ("sequence", "start", "end")


class _PlacedBlock(NamedTuple):
    first: int  # its first site's number
    sites: Stretch  # whose values have a column for each state

    def spans(self) -> tuple[Integers, Integers]:
        _, values, starts, ends = self.sites
        if ends is None:
            bases = np.arange(len(values)) + starts
            return bases, bases + 1
        return np.asarray(starts), ends


@dataclass
class Posteriors(ModelResult):
    """Each site's state probabilities, given its whole sequence.

    Attributes:
        states: The states or labels that they are of.
    """

    analysis = "hmm posterior"
    states: list[str]
    _threads: int | None = None
    n_sequences: int = 0
    n_sites: int = 0
    _blocks: DiskList[_PlacedBlock] = field(default_factory=DiskList)
    _extents: dict[str, int] = field(default_factory=dict)
    _covered: int = 0  # bases
    _layout: ProfileLayout = field(default_factory=ProfileLayout)

    def add(self, series: Series, first: int, values: Floats) -> None:
        sites, covered = Stretch(series.name, values, first), len(values)
        if series.starts is not None and series.ends is not None and len(values):
            starts, ends = (x[first : first + len(values)] for x in (series.starts, series.ends))
            covered = int(np.sum(ends - starts))
            if covered == len(values) and np.array_equal(starts[1:], ends[:-1]):
                sites = sites._replace(starts=int(starts[0]))
            else:
                sites = sites._replace(starts=starts, ends=ends)
        self._blocks.append(_PlacedBlock(first, sites))
        self._layout.add(series)
        self._extents[series.name] = series.extent
        self._covered += covered
        self.n_sites += len(values)

    @property
    def summary(self) -> str:
        sequences = sequences_in_words(self.n_sequences)
        return f"Computed posteriors at {self.n_sites:,} sites of {sequences}."

    def _frames(self) -> Iterator["DataFrame"]:
        states = [f"p_{name}" if name in _PLACE else name for name in self.states]
        schema = dict(zip(_PLACE, (str, int, int), strict=True)) | dict.fromkeys(states, float)
        for block in self._blocks:
            places = [block.sites.name] * len(block.sites.values), *block.spans()
            columns = dict(zip([*_PLACE, *states], [*places, *block.sites.values.T], strict=True))
            yield frame_of(columns, schema=schema)
        yield frame_of(None, schema=schema)

    def to_frame(self) -> "DataFrame":
        """A row for each site, and a column for each state."""
        import polars

        return polars.concat(self._frames())

    def _preview(self) -> "DataFrame":
        return next(self._frames())

    def _profile(self) -> Profile:
        profile = Profile(self._layout, self.states, "Posterior")
        for block in self._blocks:
            profile.add_values(block.sites.name, block.first, block.sites.values)
        return profile

    def plot_states(self, ax: "Axes | None" = None) -> "Figure":
        """The posteriors along the first sequences."""
        from ..plots import plot_states

        return plot_states(self._profile(), ax)

    plot = plot_states

    def _format_of(self, path: Path) -> str:
        if ".wig" in map(str.lower, path.suffixes):
            raise InputError(
                "WIG is not written; end the name in .bw or .bedgraph, or give `format`"
            )
        tabular = {".tsv", ".txt"} & set(path.suffixes)
        one_track = is_bedgraph_name(path) or (len(self.states) == 1 and not tabular)
        return "bigwig" if is_bigwig_name(path) else "bedgraph" if one_track else "table"

    def save(
        self, path: PathLike, *, report: PathLike | None = None, format: Format | None = None
    ) -> None:
        """Write them to six decimals, and the report if it is named.

        The `format` goes by the suffix, or else is bedGraph for one state and a table for more.
        """
        checked_scalar("format", format, Format | None)
        with self._staged(path, report=report) as (draft,):
            if (kind := format or self._format_of(draft)) == "table":
                with open_output(draft) as stream:
                    write_header(stream, [*_PLACE, *self.states])
                    for block in self._blocks:
                        columns = [*block.spans(), *block.sites.values.T]
                        write_rows(stream, block.sites.name, columns, POSTERIOR_DECIMALS)
                return
            if len(self.states) != 1:
                names = listed(self.model.label_names, 12)
                raise InputError(f"a track shows one state; name it with `states`: {names}")
            self._write_track(draft, kind)

    def _write_track(self, path: Path, kind: str) -> None:
        stretches = (
            sites._replace(values=sites.values[:, 0])
            for _, sites in self._blocks
            if len(sites.values)
        )
        if kind == "bigwig":
            write_bigwig(
                path,
                {name: extent for name, extent in self._extents.items() if extent},
                stretches,
                decimals=POSTERIOR_DECIMALS,
                mean_width=self._covered / max(self.n_sites, 1),
                threads=self._threads,
            )
            return
        track = TrackWriter(POSTERIOR_DECIMALS)
        for name, values, starts, ends in stretches:
            track.add(name, self._extents[name], values, starts, ends)
        track.write_bedgraph(path)

    def _page(self) -> "Page":
        from ..report import states_page

        return states_page(self.model, self._profile(), "forward-backward")
