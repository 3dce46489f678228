"""Sequence logos (Schneider and Stephens 1990)."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from strandwise.arrays import Floats
from strandwise.report.style import COLOURS, INK

_COLOURS = {"A": COLOURS[2], "C": COLOURS[0], "G": COLOURS[1], "T": COLOURS[5]}


def letter_heights(shares: Floats) -> Floats:
    """In bits: each base's share of its position's information."""
    information = 2 + (shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1, keepdims=True)
    return np.asarray(shares * information)


def draw_logo(axes: Axes, shares: Floats, window: range) -> None:
    """Positions are numbered from the boundary, with no 0."""
    font = FontProperties(family="DejaVu Sans", weight="bold")
    for offset, heights in zip(window, letter_heights(shares), strict=True):
        floor = 0.0
        for base in np.argsort(heights):
            letter = TextPath((0, 0), "ACGT"[base], size=1, prop=font)
            box = letter.get_extents()
            fitted = (
                Affine2D()
                .translate(-box.x0, -box.y0)
                .scale(0.9 / box.width, heights[base] / box.height)
            )
            placed = letter.transformed(fitted.translate(offset - 0.45, floor))
            axes.add_patch(PathPatch(placed, facecolor=_COLOURS["ACGT"[base]], linewidth=0))
            floor += heights[base]
    axes.axvline(-0.5, color=INK, linewidth=0.8, linestyle=":")
    axes.set(xlim=(window.start - 0.6, window.stop - 0.4), ylim=(0, 2), ylabel="Bits")
    axes.set_xticks(window, [str(offset + (offset >= 0)) for offset in window], fontsize=7)
