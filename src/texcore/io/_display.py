"""The steps, shared by all formats, from stored samples to the picture that a viewer shows."""

import struct
from collections.abc import Callable, Mapping
from typing import Any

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
    if pixels.ndim == 3 and all(np.array_equal(pixels[..., 0], pixels[..., other]) for other in (1, 2)):
        return pixels[..., 0]
    return pixels


def palette_labels(indices: Array, colours: Array) -> Array:
    """A palette's indices, unless it is of distinct greys: PNG optimisers store masks so, in any order."""
    return colours if colours.ndim == 2 and len(np.unique(colours)) == len(np.unique(indices)) else indices


def split_alpha(pixels: Array) -> tuple[Array, Array | None]:
    """The colour and the alpha of grey, grey-alpha, RGB or RGBA pixels."""
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return pixels, None
    return (pixels[..., 0] if pixels.shape[2] == 2 else pixels[..., :3]), pixels[..., -1]


def exif_orientation(parse: Callable[[], Mapping[int, Any]]) -> int:
    try:
        return int(parse().get(_EXIF_ORIENTATION, 1))
    except (SyntaxError, ValueError, TypeError, struct.error):  # viewers show such a picture unturned
        return 1


def shown(pixels: Array, alpha: Array | None = None, orientation: int = 1) -> Array:
    """The upright picture as a contiguous, writable array, masked where it is wholly transparent."""
    pixels = _upright(pixels, orientation)
    if not (pixels.flags.c_contiguous and pixels.flags.writeable):
        pixels = pixels.copy()
    if alpha is None or alpha.all():
        return pixels
    hidden = _upright(alpha, orientation) == 0
    return np.ma.array(pixels, mask=hidden if pixels.ndim == 2 else np.dstack([hidden] * pixels.shape[2]))


def _upright(pixels: Array, orientation: int) -> Array:
    if orientation not in _ORIENTATIONS:
        return pixels
    swap, row_step, column_step = _ORIENTATIONS[orientation]
    return (pixels.swapaxes(0, 1) if swap else pixels)[::row_step, ::column_step]
