"""A report: one offline file with the answer, then figures and tables, then the method."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import imsave
from numpy.typing import NDArray

from strandwise import __version__
from strandwise.messages import with_collected

from .style import rendered

MOST_ROWS = 25


class Strips(NamedTuple):
    """Many named rows of coloured cells, which as one figure would be slow to draw and read."""

    parts: Sequence[tuple[str, float]]  # names along the top, with their shares of the width
    rows: Sequence[tuple[str, NDArray[np.uint8]]]  # each as (height, width, RGB)


@dataclass(frozen=True)
class Section:
    title: str
    caption: str = ""
    figure: Figure | None = None
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    frames: Mapping[str, Figure] = field(default_factory=dict)  # of an animation, by caption
    strips: Strips | None = None


def _image(picture: Figure | NDArray[np.uint8]) -> str:
    if isinstance(picture, Figure):
        png = rendered(picture)
    else:
        imsave(stream := io.BytesIO(), picture, format="png")
        png = stream.getvalue()
    return "data:image/png;base64," + base64.b64encode(png).decode()


def page(
    *,
    title: str,
    answer: str,
    notes: Sequence[str],
    sections: Sequence[Section],
    method: str,
    citations: Sequence[str],
    command: str,
) -> str:
    """The HTML. `notes` says what was left out or went wrong. All text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["image"] = _image
    collected = with_collected()
    noted = dict.fromkeys([*collected.warnings, *notes])
    return environment.get_template("page.html").render(
        title=title,
        answer=answer,
        notes=noted,
        routine=[text for text in collected.notes if text not in noted],
        sections=sections,
        method=method,
        citations=citations,
        command=command,
        version=__version__,
    )
