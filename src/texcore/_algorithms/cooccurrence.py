"""The options that the co-occurrence features and their map share."""

from collections.abc import Sequence
from reprlib import repr as brief
from typing import TypeAlias

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array, ValueRange
from texcore._core.picture import Picture

Offsets: TypeAlias = Sequence[Sequence[int]] | Sequence[int]

# In Haralick's order, which is also that of the kernels.
HARALICK = (
    "asm",
    "contrast",
    "correlation",
    "variance",
    "homogeneity",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "imc1",
    "imc2",
)
FOUR_DIRECTIONS = ((0, 1), (-1, 1), (-1, 0), (-1, -1))
MAX_LEVELS = 256
MAX_OFFSETS = 64
MAX_REACH = 1000


def checked_levels(levels: int) -> int:
    return options.integer("levels", levels, 2, MAX_LEVELS)


def checked_offsets(offsets: Offsets) -> list[tuple[int, int]]:
    """The (row, column) pairs. A spec has no brackets, so one flat run of numbers is read in twos."""
    items = options.several("offsets", offsets, 2 * MAX_OFFSETS)
    if not isinstance(items[0], (tuple, list, np.ndarray)):
        items = tuple(items[start : start + 2] for start in range(0, len(items), 2))
    if len(items) > MAX_OFFSETS or not all(hasattr(pair, "__len__") and len(pair) == 2 for pair in items):
        raise ValueError(
            f"offsets={brief(offsets)} must be up to {MAX_OFFSETS} (row, column) pairs, as in "
            "[(0, 1), (-2, 2)], or 0,1,-2,2 in a spec"
        )
    pairs = [(_reach(row), _reach(column)) for row, column in items]
    if (0, 0) in pairs:
        raise ValueError(
            f"offsets={brief(offsets)} holds (0, 0), which pairs a pixel with itself; leave it out"
        )
    if len(set(map(_downward, pairs))) < len(pairs):
        raise ValueError(
            f"offsets={brief(offsets)} holds an offset twice, or with its opposite, which counts the same "
            "pairs; give each once"
        )
    return pairs


def kernel_offsets(offsets: Offsets) -> tuple[Array, int, int]:
    """The checked offsets, turned so that none points up, and how far they reach down and across."""
    pairs = [_downward(pair) for pair in checked_offsets(offsets)]
    return np.array(pairs, np.int32), max(row for row, _ in pairs), max(abs(column) for _, column in pairs)


def quantiser(picture: Picture, levels: int, value_range: ValueRange | None) -> tuple[float, float]:
    """The `low` and `gain` that make a stored value's level floor((value - low) * gain)."""
    low, high = picture.span(0, value_range)
    return low, levels / (high - low)


def require_pairs(picture: Picture, down: int, across: int) -> None:
    height, width = picture.shape
    if height <= down or width <= across:
        picture.require_side(max(down, across) + 1, "glcm with these offsets", "use shorter offsets")


def _reach(value: int) -> int:
    return options.integer("offsets", value, -MAX_REACH, MAX_REACH)


def _downward(pair: tuple[int, int]) -> tuple[int, int]:
    return max(pair, (-pair[0], -pair[1]))
