"""Checks of options. Each returns the plain value, or names the argument, its value and the fix."""

import inspect
import math
from collections.abc import Callable, Collection, Iterable
from reprlib import repr as brief
from typing import Any

import numpy as np

from texcore._core.arrays import ValueRange

_REAL = (int, float, np.integer, np.floating)


def integer(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)):
        raise TypeError(f"{name}={brief(value)} must be a whole number from {low} to {high}")
    if not low <= value <= high:
        raise ValueError(f"{name}={brief(value)} is out of range; use {low} to {high}")
    return int(value)


def number(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, _REAL):
        raise TypeError(f"{name}={brief(value)} must be a number from {low:g} to {high:g}")
    if not low <= value <= high:
        raise ValueError(f"{name}={brief(value)} is out of range; use {low:g} to {high:g}")
    return float(value)


def choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}={brief(value)} is not known; use {', '.join(map(repr, choices))}")
    return value


def flag(name: str, value: object) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"{name}={brief(value)} must be True or False")
    return bool(value)


def several(name: str, value: Any, most: int) -> tuple[Any, ...]:
    """One value, or a sequence of them, as a tuple whose items are still to be checked."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, (tuple, list, range)):
        return (value,)
    if not 1 <= len(value) <= most:
        raise ValueError(f"{name}={brief(value)} has {len(value)} values; give 1 to {most}")
    return tuple(value)


def value_range(value: Any) -> ValueRange:
    try:
        low, high = (float(end) for end in value)
    except (TypeError, ValueError, OverflowError):
        raise TypeError(f"value_range={brief(value)} must be a pair of numbers, such as (0, 255)") from None
    if isinstance(value, str) or not (low < high and math.isfinite(high - low)):
        raise ValueError(f"value_range={brief(value)} must be finite, with the low end first")
    return low, high


def defaults(function: Callable[..., object]) -> dict[str, Any]:
    """The options of a function of an image, with their defaults. Its mask is not an option."""
    parameters = inspect.signature(function).parameters.values()
    return {
        one.name: one.default for one in parameters if one.default is not one.empty and one.name != "mask"
    }


def known(owner: str, given: Iterable[str], names: Collection[str]) -> None:
    for key in given:
        if key not in names:
            raise ValueError(f"{owner} has no option {key!r}; it takes {', '.join(names)}")
