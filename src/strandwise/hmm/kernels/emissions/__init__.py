"""Emissions, as the recursion takes them: looked up by code, or computed a piece at a time."""

from .bounds import all_within, narrow_symbols
from .estimates import gamma_shapes
from .pieces import PIECE, SPARE_COLUMNS, apply_to_rows
from .plans import plan_of
from .staging import context_codes

__all__ = [
    "PIECE",
    "SPARE_COLUMNS",
    "all_within",
    "apply_to_rows",
    "context_codes",
    "gamma_shapes",
    "narrow_symbols",
    "plan_of",
]
