"""Checks of a public call's plain arguments, and the one rule for seeds."""

import math
import numbers
import secrets
import types
import typing
from typing import Any, Literal

import numpy as np

from strandwise.errors import InputError, wrong_type

DEFAULT_SEED = 1

_SCALARS: dict[Any, tuple[str, Any]] = {
    bool: ("True or False", bool | np.bool_),
    int: ("a whole number", numbers.Integral),
    float: ("a number", numbers.Real),
    str: ("text", str),
}


def checked_scalar(name: str, value: Any, annotation: Any) -> Any:
    """The value as the bool, int, float, str or Literal that is annotated. Others pass."""
    if type(value) is annotation and value == value:  # NaN is no number
        return value
    if type(value) is int and annotation is float:
        return float(value)
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    kinds = list(typing.get_args(annotation)) if is_union else [annotation]
    if type(None) in kinds:
        if value is None:
            return None
        kinds.remove(type(None))
    if len(kinds) > 1:
        return value
    if typing.get_origin(kind := kinds[0]) is Literal:
        if isinstance(value, str | int) and value in typing.get_args(kind):
            return value
        raise wrong_type(name, value, "one of " + ", ".join(map(str, typing.get_args(kind))))
    if kind not in _SCALARS:
        return value
    wanted, accepted = _SCALARS[kind]
    is_flag = isinstance(value, bool) and kind is not bool
    if not isinstance(value, accepted) or is_flag or (kind is float and math.isnan(value)):
        raise wrong_type(name, value, wanted)
    return kind(value)


def require_range(name: str, value: float | None, low: float, high: float = math.inf) -> None:
    if value is not None and not low <= value <= high:
        bounds = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise InputError(f"`{name}` must be {bounds}, not {value}")


def seed_of_fit(seed: int | None) -> int:
    """A fit is repeatable unless asked otherwise."""
    if seed is None:
        return DEFAULT_SEED
    require_range("seed", whole := int(checked_scalar("seed", seed, int)), 0)
    return whole


def seed_of_draw(seed: int | None) -> int:
    """Two simulations differ unless asked otherwise, or replicates would be copies."""
    return secrets.randbelow(2**32) if seed is None else seed_of_fit(seed)
