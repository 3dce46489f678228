"""A report: one offline file with the answer, then figures and tables, then the method."""

import base64
import io
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import jinja2
import numpy as np
from numpy.typing import NDArray

from strandwise import __version__

from .chart import Chart
from .svg import svg_of

if TYPE_CHECKING:  # a page of charts needs no matplotlib
    from matplotlib.figure import Figure

MAX_ROWS = 25


class Strips(NamedTuple):
    """Many named rows of coloured cells, which as one figure would be slow to draw and read."""

    parts: Sequence[tuple[str, float]]  # names along the top, with their fractions of the width
    rows: Sequence[tuple[str, NDArray[np.uint8]]]  # each as (height, width, RGB)
    as_figure: Callable[[], "Figure"] | None = None  # drawn only when figures are saved


@dataclass(frozen=True)
class Section:
    title: str
    caption: str = ""
    figure: "Figure | Chart | None" = None
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    frames: Mapping[str, Chart] = field(default_factory=dict)  # of an animation, by caption
    strips: Strips | None = None
    dense: bool = False  # the table is set small, so that many columns fit


def _image(picture: "Figure | Chart | NDArray[np.uint8]") -> str:
    if isinstance(picture, Chart):
        return "data:image/svg+xml;base64," + base64.b64encode(svg_of(picture).encode()).decode()
    from matplotlib.image import imsave

    from .style import pixels_of

    pixels = picture if isinstance(picture, np.ndarray) else pixels_of(picture)
    imsave(stream := io.BytesIO(), pixels, format="png")
    return "data:image/png;base64," + base64.b64encode(stream.getvalue()).decode()


class Page(NamedTuple):
    title: str
    sections: Sequence[Section]
    method: str
    citations: Sequence[str]

    def figures(self) -> dict[str, "Figure"]:
        """By name. The frames of an animation, and any other figures of one name, are numbered."""
        from .drawing import figure_of

        named = defaultdict(list)
        for section in self.sections:
            draw = section.strips and section.strips.as_figure
            main = (
                figure_of(section.figure) if isinstance(section.figure, Chart) else section.figure
            )
            frames = map(figure_of, section.frames.values())
            for figure in filter(None, [main, draw and draw(), *frames]):
                named[str(figure.get_label()).removeprefix("plot_")].append(figure)
        return {
            f"{name}_{number}" if len(figures) > 1 else name: figure
            for name, figures in named.items()
            for number, figure in enumerate(figures, 1)
        }

    def html(
        self, summary: str, warnings: Sequence[str], notes: Sequence[str], command: str
    ) -> str:
        """All text is escaped."""
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        environment.filters["image"] = _image
        return environment.get_template("page.html").render(
            self._asdict(),
            summary=summary,
            warnings=warnings,
            notes=notes,
            command=command,
            version=__version__,
        )
