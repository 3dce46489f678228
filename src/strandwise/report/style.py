"""One look for every figure."""

import contextlib
import functools
import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.rcsetup import cycler
from numpy.typing import NDArray

from strandwise.errors import InputError, wrong_type
from strandwise.messages import Arguments

from .palette import COLOURS as COLOURS
from .palette import FAINT as FAINT
from .palette import INK as INK
from .palette import WIDTH as WIDTH
from .palette import colour as colour
from .palette import length_unit as length_unit
from .palette import short as short

MAX_VECTOR_POINTS = 5000  # more are rasterized, or an SVG would not open

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a name is not the start of a formula
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "svg.hashsalt": "strandwise",
    # Text stays editable, and journals refuse Type 3 fonts.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Draw and render inside this."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


class _StyledFigure(Figure):
    """Matplotlib makes tick labels as it renders, so the style must hold then too."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with styled():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        return rendered(self, dpi=100)


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return _StyledFigure(figsize=(width, height), layout="constrained")


def panels(
    ax: Axes | None,
    height: float,
    rows: int = 1,
    columns: int = 1,
    *,
    width: float = WIDTH,
    **options: Any,
) -> tuple[Figure, Any]:
    """A figure and its axes, as `plt.subplots` gives. Several panels divide the place of `ax`."""
    if ax is None:
        figure = new_figure(height, width)
        return figure, figure.subplots(rows, columns, **options)
    if not isinstance(ax, Axes):
        raise wrong_type("ax", ax, "one matplotlib Axes")
    root = ax.figure.figure
    if rows == columns == 1:
        return root, ax if options.get("squeeze", True) else np.array([[ax]])
    if (place := ax.get_subplotspec()) is None:
        raise InputError("`ax` must be a subplot, since this figure has several panels")
    ratios = {key: options.pop(key, None) for key in ("height_ratios", "width_ratios")}
    axes = place.subgridspec(rows, columns, **ratios).subplots(**options)
    ax.remove()
    return root, axes


def blank(ax: Axes | None, reason: str) -> Figure:
    """For a result that has nothing to draw."""
    figure, axes = panels(ax, 1)
    axes.text(0.5, 0.5, reason, ha="center", va="center", transform=axes.transAxes)
    axes.set_axis_off()
    return figure


def legend_above(
    axes: Axes, handles: Iterable[Any], labels: Iterable[str], columns: int = 4
) -> Legend:
    """On the axes and not the figure, so that it stays with them among a user's panels."""
    look: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
    return axes.legend(list(handles), list(labels), ncols=columns, **look)


def public_figure(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """Draw in the style. The function's name is that of the result's method, and of the file."""

    @functools.wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        with styled():
            figure = draw(*args, **kwargs)
        if isinstance(figure, _StyledFigure):
            figure.set_label(draw.__name__)
        return figure

    return drawn


def pixels_of(figure: Figure) -> NDArray[np.uint8]:
    """RGBA, for a page. `savefig` would draw the figure twice."""
    figure.set_dpi(150)
    with styled():
        (canvas := FigureCanvasAgg(figure)).draw()  # type: ignore[no-untyped-call]
    return np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]


def rendered(figure: Figure, kind: str = "png", dpi: int = 150) -> bytes:
    stream = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    figure.savefig(stream, format=kind, dpi=dpi, metadata=undated)
    return stream.getvalue()
