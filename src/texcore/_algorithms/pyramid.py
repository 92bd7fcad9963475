"""The Gaussian pyramid."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._core import options
from texcore._core.arrays import Array, Bytes, Doubles
from texcore._core.gate import admit
from texcore._core.kernels import pyramid as kernel
from texcore._core.threads import threads_for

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
            planes, inside, _ = halve(planes / scale if scale > 1 else planes, inside, np.zeros(len(planes)))
            planes *= scale
        pixels = planes[0] if np.ndim(image) == 2 else np.moveaxis(planes, 0, 2)
        if mask is not None or np.ma.isMaskedArray(image):
            hidden = False if inside is None else np.broadcast_to(inside.T == 0, pixels.T.shape).T.copy()
            pixels = np.ma.array(pixels, mask=hidden)
        pyramid.append(pixels)
    return pyramid


def halve(planes: Array, mask: Bytes | None, origins: Doubles) -> tuple[Doubles, Bytes | None, Doubles]:
    """The next level of planes that have passed the gate, each less its origin.

    Also gives that level's mask, and its means and deviations inside it as (2, C).
    """
    n_planes, height, width = planes.shape
    shape = (height + 1) // 2, (width + 1) // 2
    inside, gains, count = None, None, shape[0] * shape[1]
    if mask is not None:
        weight = halve(mask[None], None, np.zeros(1))[0][0]
        selected = weight > 0.5
        inside, gains = selected.view(np.uint8), 1 / np.where(selected, weight, np.inf)
        count = max(int(np.count_nonzero(selected)), 1)
    out, moments = np.empty((n_planes, *shape)), np.empty((2, n_planes))
    scratch = np.empty((min(threads_for(0.6 * planes.size), shape[0]), 3 * (width + 2)))
    rows = np.empty((n_planes, shape[0], 2))
    kernel.halve(planes.view(np.uint8), planes.itemsize, mask, origins, gains, scratch, out, rows)
    kernel.moments(rows, count, moments)
    return out, inside, moments
