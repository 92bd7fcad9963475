"""Finding the constant frame that a scanner, a screenshot or a figure puts round a picture."""

import numpy as np

from texcore._algorithms.views import Box
from texcore._core.arrays import Array

_MOST_LAYERS = 3  # as in a black line inside a white margin
_LOSSY = 0.05  # of the picture's range: how far JPEG's ringing may move a frame's pixels


def inside_frame(pixels: Array) -> Box:
    """The box inside any frame or bars of one colour."""
    top, left, bottom, right = 0, 0, *pixels.shape[:2]
    for _ in range(_MOST_LAYERS):
        widths = _widths(pixels[top:bottom, left:right])
        if not any(widths):
            break
        top, left, bottom, right = top + widths[0], left + widths[1], bottom - widths[2], right - widths[3]
    return top, left, bottom, right


def _widths(pixels: Array) -> list[int]:
    """The widths of one layer at the top, left, bottom and right."""
    none = [0, 0, 0, 0]
    if min(pixels.shape[:2]) < 8:
        return none
    across = pixels.swapaxes(0, 1)
    sides = [pixels, across, pixels[::-1], across[::-1]]
    sample = pixels[:: -(-len(pixels) // 16), :: -(-len(across) // 16)].astype(np.float64)
    if not np.isfinite(sample).all():
        return none
    colour, tolerance = pixels[0, 0].astype(np.float64), _LOSSY * float(sample.max() - sample.min())
    if all(_is_plain(side[0], colour, tolerance) for side in sides):
        widths = [_depth(side, colour, tolerance) for side in sides]
    else:  # a bar on some sides only must be exact, since a line along the grain is nearly plain too
        widths = [_depth(side, side[0, 0], 0) if (side[0] == side[0, 0]).all() else 0 for side in sides]
    if not any(widths):
        return none
    inner = pixels[widths[0] : len(pixels) - widths[2], widths[1] : len(across) - widths[3]]
    if min(inner.shape[:2]) < 4:
        return none
    across = inner.swapaxes(0, 1)
    for index, (side, lines) in enumerate(
        zip(sides, [inner, across, inner[::-1], across[::-1]], strict=True)
    ):
        # Neither the plain ground of sparse spots nor the first of many stripes is a frame.
        line = lines[min(2, len(lines) - 1)]
        sparse = (line == side[0, 0]).reshape(len(line), -1).all(axis=1).mean() > 0.75
        striped = (lines == lines[:, :1]).all()
        if sparse or striped:
            widths[index] = 0
    return widths


def _is_plain(line: Array, colour: Array, tolerance: float) -> bool:
    if not tolerance:
        return bool((line == colour).all())
    return bool(abs(line - colour).mean() <= tolerance / 2 and abs(line - colour).max() <= 3 * tolerance)


def _depth(lines: Array, colour: Array, tolerance: float) -> int:
    return next(
        (index for index, line in enumerate(lines) if not _is_plain(line, colour, tolerance)), len(lines)
    )
