"""One look for every figure."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555")
FAINT = "#E4E7EB"
INK = "#22272E"
WIDTH = 9.0  # inches

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a name is not the start of a formula
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "svg.hashsalt": "strandwise",
}


def colour(index: int) -> str:
    """Past the first eight come paler and darker versions of them."""
    turn, base = divmod(index, len(COLOURS))
    towards, share = ((1.0, 0.0), (1.0, 0.55), (0.0, 0.45))[turn % 3]
    red, green, blue = (part + share * (towards - part) for part in to_rgb(COLOURS[base]))
    return to_hex((red, green, blue))


def short(name: str, most: int = 24) -> str:
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"


def length_unit(length: float) -> tuple[float, str]:
    """The size and name of the unit in which to show positions up to `length`."""
    return (1e6, "Mb") if length >= 2e6 else (1e3, "kb") if length >= 5e3 else (1.0, "bases")


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Draw and render inside this."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def rendered(figure: Figure, kind: str = "png") -> bytes:
    stream = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    figure.savefig(stream, format=kind, dpi=150, metadata=undated)
    return stream.getvalue()
