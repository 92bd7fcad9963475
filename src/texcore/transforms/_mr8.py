"""The MR8 filter bank, and its responses."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.mr8 import filter_bank, mr8_responses
from texcore._core.arrays import Doubles, Floats, ValueRange
from texcore._core.gate import admit


def mr8(image: ArrayLike, *, value_range: ValueRange | None = None, mask: ArrayLike | None = None) -> Floats:
    """The eight maximum responses to `mr8_filters`.

    The 49x49 filters of [1]_ are applied exactly, with mirrored borders.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma.
    value_range : (float, float), optional
        The values that map to 0 and 1. By default the image is standardised.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. The others are replaced by their mean.

    Returns
    -------
    (8, H, W) ndarray of float32
        Channels 0 to 2 are the largest absolute edge response over the six orientations, from fine to coarse,
        and 3 to 5 the same for bars. Channel 6 is the Gaussian and 7 the Laplacian of Gaussian, with their
        signs.

    References
    ----------
    .. [1] M. Varma and A. Zisserman, "A statistical approach to texture classification from single images",
       IJCV 62(1–2), 2005.

    Examples
    --------
    >>> responses = mr8(np.arange(64) >= np.full((64, 1), 32))  # a step from −1 to 1 once standardised
    >>> responses.shape, responses[0, 0].argmax() in (31, 32), round(float(responses[0].max()), 3)
    ((8, 64, 64), True, 1.0)
    """
    picture = admit(image, mask, grey=True, crop=False, value_range=value_range)
    plane = picture.standardised(0, value_range)
    if picture.mask is not None and value_range is not None:
        inside = picture.mask.view(bool)
        plane[~inside] = plane.mean(where=inside, dtype=np.float64)
    return mr8_responses(plane)


def mr8_filters() -> Doubles:
    """The filters of the MR8 bank.

    Edges and bars are the first and second derivatives, across the short axis, of Gaussians with sigmas (1,
    3), (2, 6) and (4, 12), each at six orientations; at the first the long axis is horizontal, and the rest
    turn clockwise. The two isotropic filters have sigma 10 [1]_.

    Returns
    -------
    (38, 49, 49) ndarray of float64
        The 18 edges, 18 bars, a Gaussian and a Laplacian of Gaussian. All have unit L1 norm, and all but the
        Gaussian have zero mean.

    References
    ----------
    .. [1] M. Varma and A. Zisserman, "A statistical approach to texture classification from single images",
       IJCV 62(1–2), 2005.

    Examples
    --------
    >>> mr8_filters().shape
    (38, 49, 49)
    """
    return filter_bank()
