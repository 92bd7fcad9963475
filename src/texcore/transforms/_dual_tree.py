"""The dual-tree complex wavelet transform."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texcore._algorithms.dual_tree import checked_levels, decompose, require_size
from texcore._algorithms.subbands import admit_whole
from texcore._core.arrays import Floats


class DualTree(NamedTuple):
    """A dual-tree complex wavelet transform.

    Attributes
    ----------
    bands : list of (6, h, w) ndarray of complex64
        Each level's bands, finest first.
    lowpass : ndarray of float32
        What remains.
    """

    bands: list[NDArray[np.complex64]]
    lowpass: Floats


def dtcwt(image: ArrayLike, *, levels: int = 4) -> DualTree:
    """The dual-tree complex wavelet transform.

    Each level halves the sides, rounding up, and has six bands whose stripes lie near 15°, 45°, ..., 165°,
    anticlockwise from the horizontal on a screen [1]_. The filters are Kingsbury's ``near_sym_b`` and then
    ``qshift_b``, and borders are mirrored.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 2^levels. Masks are refused.
    levels : int, optional
        The number of levels, 1 to 15.

    Returns
    -------
    DualTree
        The bands and the low-pass, in the image's units.

    References
    ----------
    .. [1] I. Selesnick, R. Baraniuk and N. Kingsbury, "The dual-tree complex wavelet transform", IEEE Signal
       Processing Magazine 22(6), 2005.

    Examples
    --------
    >>> bands, lowpass = dtcwt(np.zeros((64, 50)), levels=3)
    >>> [band.shape for band in bands], lowpass.shape
    ([(6, 32, 25), (6, 16, 13), (6, 8, 7)], (16, 14))
    """
    levels = checked_levels(levels)
    picture = admit_whole(image, "dtcwt", outliers="ignore")
    require_size(picture, levels)
    return DualTree(*decompose(picture.standardised(0, (0, 1)), levels))
