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
    """The 13 co-occurrence features of Haralick, Shanmugam and Dinstein (1973).

    The luma is cut into `levels` equal steps between its mean ± 3 deviations, or across `value_range`;
    values beyond go to the end levels. Each (row, column) offset gives a symmetric matrix of the pairs that
    lie wholly inside the image and the mask. The default offsets are the neighbours at 0°, 45°, 90° and
    135°, anticlockwise from the right.

    The features are asm, contrast, correlation, variance, homogeneity, sum average, sum variance, sum
    entropy, entropy, difference variance, difference entropy, imc1 and imc2, with levels counted from 0 and
    entropies in bits. They are averaged over the offsets; `average=False` gives 13 for each offset in turn.
    The smallest side is the longest offset plus 1. Compared by L1, each feature divided by its spread.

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
