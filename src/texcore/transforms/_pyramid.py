"""The Gaussian pyramid."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._core import options
from texcore._core.arrays import Array, Bytes, Doubles
from texcore._core.gate import admit
from texcore._core.kernels import pyramid as kernel
from texcore._core.threads import threads_for

__all__ = ["gaussian_pyramid"]

MAX_LEVELS = 31


def gaussian_pyramid(image: ArrayLike, levels: int = 4, *, mask: ArrayLike | None = None) -> list[Doubles]:
    """The image and `levels - 1` halvings of it, as float64 in the image's units.

    Each level is the one before, filtered with (1, 2, 1) / 4 along both axes and kept at even rows and
    columns, so a side of n becomes ceil(n / 2). Borders are mirrored without repeating the edge pixel.
    With a mask the levels are masked arrays: a pixel is the weighted mean of the selected pixels under the
    filter, and is itself selected if they hold more than half of the weight.

    >>> gaussian_pyramid([[0, 4, 8, 4, 0]], 3)
    [array([[0., 4., 8., 4., 0.]]), array([[2., 6., 2.]]), array([[4., 4.]])]
    """
    levels = options.integer("levels", levels, 1, MAX_LEVELS)
    picture = admit(image, mask, crop=False)
    inside, given = picture.mask, np.atleast_3d(np.asarray(image))
    planes = np.array(np.moveaxis(given, 2, 0)[: len(picture.planes)], np.float64, order="C")
    if inside is not None:
        planes[:, inside == 0] = 0
    # Scaling by a power of two is exact, and keeps the filter's sums of huge values finite.
    scale = 16.0 if given.itemsize >= 8 and max(planes.max(), -planes.min()) > 1e300 else 1.0
    pyramid: list[Doubles] = []
    for level in range(levels):
        if level:
            planes, inside = halve(planes / scale if scale > 1 else planes, inside, np.zeros(len(planes)))
            planes *= scale
        pixels = planes[0] if np.ndim(image) == 2 else np.moveaxis(planes, 0, 2)
        if mask is not None or np.ma.isMaskedArray(image):
            hidden = False if inside is None else np.broadcast_to(inside.T == 0, pixels.T.shape).T.copy()
            pixels = np.ma.array(pixels, mask=hidden)
        pyramid.append(pixels)
    return pyramid


def halve(planes: Array, mask: Bytes | None, origins: Doubles) -> tuple[Doubles, Bytes | None]:
    """The next level of planes that have passed the gate, each less its origin, and that level's mask."""
    n_planes, height, width = planes.shape
    out = np.empty((n_planes, (height + 1) // 2, (width + 1) // 2))
    scratch = np.empty((min(threads_for(0.6 * planes.size), out.shape[1]), 3 * (width + 2)))
    kernel.halve(planes.view(np.uint8), planes.itemsize, mask, origins, scratch, out)
    if mask is None:
        return out, None
    weight = halve(mask[None], None, np.zeros(1))[0][0]
    inside = weight > 0.5
    out /= np.where(inside, weight, np.inf)
    return out, inside.view(np.uint8)
