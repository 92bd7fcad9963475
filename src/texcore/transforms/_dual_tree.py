"""The dual-tree complex wavelet transform."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texcore._algorithms.dual_tree import checked_levels, decompose, require_size
from texcore._algorithms.subbands import admit_whole
from texcore._core.arrays import Floats


class DualTree(NamedTuple):
    """`bands[level]` is a complex `(6, h, w)` array, finest first; `lowpass` is what remains."""

    bands: list[NDArray[np.complex64]]
    lowpass: Floats


def dtcwt(image: ArrayLike, *, levels: int = 4) -> DualTree:
    """The dual-tree complex wavelet transform of the grey image, in the image's units.

    Each level halves the sides, rounding up, and has six bands whose stripes lie near 15°, 45°, ..., 165°,
    anticlockwise from the horizontal on a screen. The filters are `near_sym_b` and then `qshift_b`, and
    borders are mirrored. The shorter side must be at least 2^levels. Masks are refused.

    Selesnick, Baraniuk and Kingsbury, "The dual-tree complex wavelet transform", 2005.

    >>> bands, lowpass = dtcwt(np.zeros((64, 50)), levels=3)
    >>> [band.shape for band in bands], lowpass.shape
    ([(6, 32, 25), (6, 16, 13), (6, 8, 7)], (16, 14))
    """
    levels = checked_levels(levels)
    picture = admit_whole(image, "dtcwt", outliers="ignore")
    require_size(picture, levels)
    return DualTree(*decompose(picture.standardised(0, (0, 1)), levels))
