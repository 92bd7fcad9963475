"""Haralick's features of grey-level co-occurrence matrices."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.cooccurrence import (
    FOUR_DIRECTIONS,
    HARALICK,
    Offsets,
    checked_levels,
    checked_offsets,
    kernel_offsets,
    quantiser,
    require_pairs,
)
from texcore._algorithms.entry import Entry, Options, declare
from texcore._core import options
from texcore._core.arrays import Doubles, ValueRange
from texcore._core.gate import admit
from texcore._core.kernels import glcm as kernel
from texcore._core.threads import threads_for

_DEFAULT_OFFSETS = kernel_offsets(FOUR_DIRECTIONS)


def glcm(
    image: ArrayLike,
    *,
    levels: int = 32,
    offsets: Offsets = FOUR_DIRECTIONS,
    average: bool = True,
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
) -> Doubles:
    """Haralick's 13 features of grey-level co-occurrence matrices.

    Each offset gives a symmetric matrix of the pairs of levels that lie wholly inside the image and the mask
    [1]_. Levels are counted from 0, and entropies are in bits.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is the longest offset plus 1.
    levels : int, optional
        The number of grey levels, 2 to 256.
    offsets : sequence of (int, int), optional
        Up to 64 (row, column) offsets of up to 1000 pixels; in a spec, ``offsets=0,3,-3,0``. By default the
        neighbours at 0°, 45°, 90° and 135°, anticlockwise from the right.
    average : bool, optional
        Average each feature over the offsets. False gives 13 for each offset in turn.
    value_range : (float, float), optional
        The values that the levels span in equal steps; those beyond go to the end levels. By default the mean
        ± 3 standard deviations.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. It must hold a pair at every offset.

    Returns
    -------
    (n_features,) ndarray of float64
        The features asm, contrast, correlation, variance, homogeneity, sum average, sum variance, sum
        entropy, entropy, difference variance, difference entropy, imc1 and imc2. Compared by ``"l1_std"``.

    See Also
    --------
    texcore.maps.glcm : The features around each pixel.

    References
    ----------
    .. [1] R. M. Haralick, K. Shanmugam and I. Dinstein, "Textural features for image classification", IEEE
       Transactions on Systems, Man, and Cybernetics 3(6), 1973.

    Examples
    --------
    >>> glcm([[0, 0, 3, 3]], levels=4, offsets=[(0, 1)], value_range=(0, 4))[1]  # contrast: (0 + 9 + 0) / 3
    np.float64(3.0)
    """
    levels = checked_levels(levels)
    average = options.flag("average", average)
    steps, down, across = _DEFAULT_OFFSETS if offsets is FOUR_DIRECTIONS else kernel_offsets(offsets)
    picture = admit(image, mask, grey=True, value_range=value_range)
    require_pairs(picture, down, across)
    plane = picture.planes[0]
    n_threads = threads_for(0.4 * len(steps) * (plane.size - levels**2))
    rings = np.empty((n_threads, down + 1, plane.shape[1] + 2 * across), np.uint16)
    counts = np.empty((n_threads, len(steps), levels + 1, levels + 1), np.uint32)
    rows = np.empty((len(steps), len(HARALICK)))
    low, gain = quantiser(picture, levels, value_range)
    empty = kernel.haralick(plane, picture.mask, low, gain, steps, rings, counts, rows)
    if empty >= 0:
        raise ValueError(
            f"mask= is too small for glcm: it holds no pair at the offset {checked_offsets(offsets)[empty]}; "
            "widen the mask or change offsets"
        )
    return rows.sum(axis=0) / len(rows) if average else rows.ravel()


def _names(settings: Options, channels: int) -> list[str]:
    if settings["average"]:
        return [f"glcm_{name}" for name in HARALICK]
    return [
        f"glcm_y{row}_x{column}_{name}"
        for row, column in checked_offsets(settings["offsets"])
        for name in HARALICK
    ]


declare(
    Entry(
        glcm,
        "Haralick's 13 co-occurrence features",
        _names,
        "l1_std",
        checks=[checked_levels, checked_offsets],
    )
)
