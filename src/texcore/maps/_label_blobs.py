"""The blobs of one threshold plane, numbered."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texcore._algorithms.blur import MAX_SIGMA
from texcore._algorithms.threshold_planes import MAX_BIAS, planes_exceeded
from texcore._core import options
from texcore._core.gate import admit
from texcore._core.kernels import blobs as kernel


def label_blobs(
    image: ArrayLike, sigma: float | None = None, bias: float = 0, *, mask: ArrayLike | None = None
) -> NDArray[np.int32]:
    """Number the 4-connected bright blobs, as `scipy.ndimage.label` does.

    The image is cut as in `texcore.features.blobs`, except that without `sigma` and `bias` a binary one (zero
    and one other value) is labelled as it is. For the dark blobs, invert the image.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma.
    sigma : float, optional
        The blur that bright pixels exceed, in pixels; by default 4.
    bias : float, optional
        By how many of the image's standard deviations they exceed it.
    mask : (H, W) array_like, optional
        Non-zero where pixels count.

    Returns
    -------
    (H, W) ndarray of int32
        The blobs' numbers, from 1; other pixels are 0.

    References
    ----------
    .. [1] Q. Xu and Y. Chen, "Multiscale blob features for gray scale, rotation and spatial scale invariant
       texture classification", ICPR, 2006.

    Examples
    --------
    >>> label_blobs([[1, 0, 1], [0, 0, 1]])
    array([[1, 0, 2],
           [0, 0, 2]], dtype=int32)
    """
    bias = options.number("bias", bias, -MAX_BIAS, MAX_BIAS)
    reach = 4 if sigma is None else options.number("sigma", sigma, 0.25, MAX_SIGMA)
    picture = admit(image, mask, grey=True, crop=False, outliers="ignore")
    plane = picture.planes[0]
    bright = plane != picture.stored_range((0, 1))[0]
    if sigma is not None or bias or (bright & (plane != plane.flat[bright.argmax()])).any():
        picture = admit(image, mask, grey=True, crop=False)  # as `features.blobs` sees it
        flags = planes_exceeded(picture.standardised(), picture.mask, reach, [bias])
    else:
        flags = bright.view(np.uint8)
    labels = np.empty(picture.shape, np.int32)
    kernel.label(flags if picture.mask is None else flags & picture.mask, labels)
    return labels
