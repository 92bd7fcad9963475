"""The local fractal dimension of each pixel."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.density import FLOOR, RADIUS, density_slopes
from texcore._core import options
from texcore._core.arrays import Array, ValueRange
from texcore._core.gate import admit


def local_density(
    image: ArrayLike,
    radius: int = RADIUS,
    *,
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
) -> Array:
    """Each pixel's local density, or Hölder exponent.

    A pixel's mass is 0.001 plus its grey value, from 0 to 1. The mass μ(r) in a disc about it grows as r^D,
    and D is the least-squares slope of log μ on log r [1]_. A disc's r is the one that its pixel count
    implies. Borders are mirrored.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma.
    radius : int, optional
        The largest disc's radius, 2 to 8.
    value_range : (float, float), optional
        The values that map to 0 and 1. By default the mean ± 3 standard deviations. Give ``(0, image.max())``
        for an image that is itself a measure, such as counts.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. A disc's mass is then its area times the mean of its selected pixels, and
        the result is a masked array.

    Returns
    -------
    (H, W) ndarray of float32
        D: 2 where the image is even, near 1 on a bright line, near 0 at a bright point, and above 2 in a pit.

    References
    ----------
    .. [1] Y. Xu, H. Ji and C. Fermüller, "Viewpoint invariant texture description using fractal analysis",
       IJCV 83(1), 2009.

    Examples
    --------
    >>> line = np.zeros((17, 17))
    >>> line[8] = 1
    >>> local_density(line, value_range=(0, 1))[[0, 8], 8].round(1)  # far from the line, and on it
    array([2.5, 0.9], dtype=float32)
    """
    radius = options.integer("radius", radius, 2, RADIUS)
    picture = admit(image, mask, grey=True, crop=False, value_range=value_range)
    measure = picture.unit(0, value_range)
    measure += FLOOR if picture.mask is None else np.float32(FLOOR) * picture.mask
    density = density_slopes(measure, picture.mask, radius=radius, by_area=True)
    if picture.mask is None:
        return density
    return np.ma.array(np.where(picture.mask, density, np.float32(0)), mask=picture.mask == 0)
