"""Gaussian blur, and the Gaussian pyramid."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.blur import MAX_SIGMA, blur
from texcore._algorithms.pyramid import halve
from texcore._core import options
from texcore._core.arrays import Doubles, Floats
from texcore._core.gate import admit

MAX_LEVELS = 31


def gaussian_blur(image: ArrayLike, sigma: float, *, mask: ArrayLike | None = None) -> Floats:
    """Blur with a unit-sum Gaussian cut at 4 sigma.

    Borders are mirrored with the edge pixel repeated, as in `scipy.ndimage.gaussian_filter`.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        The pixels; each channel is taken on its own.
    sigma : float
        The Gaussian's standard deviation, 0 to 1000 pixels.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. Each pixel becomes the weighted mean of the selected ones in reach, or 0
        if there are none.

    Returns
    -------
    ndarray of float32
        The blurred image, in its own shape and units.

    Examples
    --------
    >>> gaussian_blur([[0, 0, 9, 0, 0]], 0.5).round(2)
    array([[0.  , 0.96, 7.08, 0.96, 0.  ]], dtype=float32)
    """
    sigma = options.number("sigma", sigma, 0, MAX_SIGMA)
    picture = admit(image, mask, crop=False, outliers="ignore")
    planes = [blur(picture.as_given(i), sigma, picture.mask) for i in range(len(picture.planes))]
    return planes[0] if np.ndim(image) == 2 else np.stack(planes, axis=2)


def gaussian_pyramid(image: ArrayLike, levels: int = 4, *, mask: ArrayLike | None = None) -> list[Doubles]:
    """The image, and halvings of it.

    Each level is the one before, filtered with (1, 2, 1) / 4 along both axes and kept at even rows and
    columns, so a side of n becomes ceil(n / 2). Borders are mirrored without repeating the edge pixel.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        The pixels; each channel is taken on its own.
    levels : int, optional
        The number of levels, the image included; 1 to 31.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. The levels are then masked arrays: a pixel is the weighted mean of the
        selected ones under the filter, and is itself selected if they hold over half of the weight.

    Returns
    -------
    list of ndarray of float64
        The levels, in the image's units.

    Examples
    --------
    >>> gaussian_pyramid([[0, 4, 8, 4, 0]], 3)
    [array([[0., 4., 8., 4., 0.]]), array([[2., 6., 2.]]), array([[4., 4.]])]
    """
    levels = options.integer("levels", levels, 1, MAX_LEVELS)
    picture = admit(image, mask, crop=False, outliers="ignore")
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
