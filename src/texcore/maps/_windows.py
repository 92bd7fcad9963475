"""What the sliding-window maps share."""

from collections.abc import Iterator

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array

MAX_WINDOW = 255
MAX_VALUES = 2**32
_NANOSECONDS_PER_STRIP = 3e8


def checked_window(window: int, reach: int, what: str) -> int:
    """An odd window whose quarter, which is all that an image's corner leaves, still spans `reach`."""
    window = options.integer("window", window, 3, MAX_WINDOW)
    if window % 2 == 0:
        raise ValueError(f"window={window} has no centre pixel; use {window - 1} or {window + 1}")
    if window <= 2 * reach:
        raise ValueError(
            f"window={window} is too small for {what}, which needs window={2 * reach + 1} or more"
        )
    return window


def check_map_size(shape: tuple[int, int], depth: int, fix: str) -> None:
    if shape[0] * shape[1] * depth > MAX_VALUES:
        raise ValueError(
            f"a {shape[0]}x{shape[1]} map with {depth} values a pixel is over the limit of {MAX_VALUES:,} "
            f"values; {fix}, or work block by block"
        )


def strips(height: int, nanoseconds_per_row: float, window: int) -> Iterator[tuple[int, int]]:
    """Runs of rows that are short enough for Ctrl-C, yet long enough to repay filling the first window."""
    rows = max(window, int(_NANOSECONDS_PER_STRIP / nanoseconds_per_row))
    for start in range(0, height, rows):
        yield start, min(start + rows, height)


def hide(values: Array, hidden: Array) -> Array:
    """`(H, W, K)` values as a masked array that is hidden, and 0, at these pixels."""
    values[hidden] = 0
    return np.ma.array(values, mask=np.repeat(hidden[..., None], values.shape[2], axis=2))
