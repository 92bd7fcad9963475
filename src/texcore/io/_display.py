"""The steps, shared by all formats, from stored samples to the picture that a viewer shows."""

import struct
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore._core.gate import MAX_PIXELS

_EXIF_ORIENTATION = 0x0112
# For each EXIF orientation: whether to swap the axes, then the step along rows and along columns.
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


class Request(NamedTuple):
    """What to read of a file. With `labels`, the stored numbers are wanted, not brightness."""

    page: int | None = None
    channels: tuple[int, ...] | None = None
    labels: bool = False

    def page_of(self, count: int, unit: str = "pages") -> int:
        if self.labels and count == 1:  # a flat mask serves every page of a stack
            return 0
        if self.page is None and count > 1:
            raise Refusal(f"it has {count} {unit}; pick one with --page 0 (page=0 in Python)")
        if self.page and self.page >= count:
            hint = ", or --channels if its planes were saved as colours" * (count == 1)
            raise Refusal(f"page={self.page} is out of range; use {_span(count)}{hint}")
        return self.page or 0

    def channels_of(self, count: int) -> list[int]:
        if self.channels and max(self.channels) >= count:
            raise Refusal(
                f"it has no channel {max(self.channels)}; channels count from 0, so use {_span(count)}"
            )
        return list(self.channels or range(count))


def _span(count: int) -> str:
    return f"0 to {count - 1}" if count > 1 else "0"


def check_size(height: int, width: int) -> None:
    if height <= 0 or width <= 0:
        raise Refusal(f"it is damaged: its size is {height}x{width}")
    if height * width > MAX_PIXELS:
        raise Refusal(
            f"it is {height}x{width}, which is over the limit of {MAX_PIXELS:,} pixels; cut it into tiles"
        )


def stretched(samples: Array, white: int) -> Array:
    """Samples of fewer than 8 bits as uint8 from 0 to 255."""
    return np.rint(np.linspace(0, 255, white + 1)).astype(np.uint8).take(samples)


def grey_if_neutral(pixels: Array) -> Array:
    """One channel in place of three equal ones, for palettes and WebP, which cannot declare grey."""
    if pixels.shape[2:] in ((3,), (4,)) and all(
        np.array_equal(pixels[..., 0], pixels[..., k]) for k in (1, 2)
    ):
        return pixels[..., 2:]
    return pixels


def palette_labels(indices: Array, colours: Array) -> Array:
    """A palette's indices, unless it is of distinct greys: PNG optimisers store masks so, in any order."""
    colours = np.atleast_3d(colours)
    if colours.shape[2] < 3 and len(np.unique(colours[..., 0])) == len(np.unique(indices)):
        return colours
    return np.dstack([indices, colours[..., -1]]) if colours.shape[2] in (2, 4) else indices


def exif_orientation(parse: Callable[[], Mapping[int, Any]]) -> int:
    try:
        return int(parse().get(_EXIF_ORIENTATION, 1))
    except (SyntaxError, ValueError, TypeError, struct.error):  # viewers show such a picture unturned
        return 1


def viewed(pixels: Array, request: Request, orientation: int = 1) -> Array:
    """Grey, grey-alpha, RGB or RGBA pixels as `shown`. Alpha masks them, unless it is a chosen channel."""
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    count = pixels.shape[2]
    if count in (1, 3) and not request.channels:
        return shown(pixels, None, orientation)
    chosen = request.channels_of(count)
    if count in (1, 3) or (request.channels and count - 1 in chosen):
        return shown(select(pixels, chosen), None, orientation)
    return shown(
        select(pixels, chosen) if request.channels else pixels[..., :-1], pixels[..., -1] == 0, orientation
    )


def select(pixels: Array, channels: list[int]) -> Array:
    return pixels if channels == list(range(pixels.shape[2])) else pixels.take(channels, axis=2)


def shown(pixels: Array, hidden: Array | None, orientation: int) -> Array:
    """`(H, W, C)` pixels as an upright, contiguous, writable array, masked if any are hidden."""
    pixels = _upright(pixels[..., 0] if pixels.shape[2] == 1 else pixels, orientation)
    if not (pixels.flags.c_contiguous and pixels.flags.writeable):
        pixels = pixels.copy()
    if hidden is None or not hidden.any():
        return pixels
    hidden = _upright(hidden, orientation)
    return np.ma.array(pixels, mask=hidden if pixels.ndim == 2 else np.dstack([hidden] * pixels.shape[2]))


def _upright(pixels: Array, orientation: int) -> Array:
    if orientation not in _ORIENTATIONS:
        return pixels
    swap, row_step, column_step = _ORIENTATIONS[orientation]
    return (pixels.swapaxes(0, 1) if swap else pixels)[::row_step, ::column_step]
