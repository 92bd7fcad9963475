"""The cumulative colour histogram."""

import math

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.entry import Entry, Options, declare
from texcore._core import options
from texcore._core.arrays import Doubles, ValueRange
from texcore._core.gate import admit
from texcore._core.kernels import histogram as kernel
from texcore._core.threads import threads_for

MAX_BINS = 2**16


def color_histogram(
    image: ArrayLike,
    *,
    bins: int = 128,
    cumulative: bool = True,
    grey: bool = False,
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
) -> Doubles:
    """Each channel's cumulative histogram: the share of its pixels in each bin or a lower one.

    The method is that of [1]_. The default number of bins is inferred from the length that [2]_ gives.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        The pixels; each channel is taken on its own.
    bins : int, optional
        The number of equal bins across `value_range`, 2 to 65536. Values beyond it count in the end bins.
    cumulative : bool, optional
        False gives the share in each bin alone.
    grey : bool, optional
        Use the luma of an RGB image in place of its channels.
    value_range : (float, float), optional
        The values of black and white. The histogram measures absolute colour, so only uint8 has a default,
        (0, 255), where the default bin is value // 2.
    mask : (H, W) array_like, optional
        Non-zero where pixels count.

    Returns
    -------
    (n_features,) ndarray of float64
        `bins` values for each channel in turn, so 384 for RGB. Compared by ``"l1"``, which is then the earth
        mover's distance in bins, summed over channels.

    References
    ----------
    .. [1] M. A. Stricker and M. Orengo, "Similarity of color images", Proceedings of SPIE 2420, 1995.
    .. [2] P. Vácha and M. Haindl, "Texture recognition under scale and illumination variations", Journal of
       Information and Telecommunication 8(1), 2024.

    Examples
    --------
    >>> color_histogram(np.array([[0, 70], [70, 255]], np.uint8), bins=4)
    array([0.25, 0.75, 0.75, 1.  ])
    """
    bins = _checked(bins)
    cumulative = options.flag("cumulative", cumulative)
    picture = admit(image, mask, grey=options.flag("grey", grey), value_range=value_range, outliers="ignore")
    if value_range is None and (dtype := np.asarray(image).dtype) != np.uint8:
        raise ValueError(
            f"color_histogram measures absolute colour, so an image of dtype {dtype} needs value_range: "
            "the values of black and white, such as value_range=(0, 1) or value_range=(0, 65535)"
        )
    low, high = (0, 255) if value_range is None else picture.stored_range(value_range)

    planes = picture.planes
    # A value on a bin's edge belongs to the bin above, even where storing it rounded it down.
    rounding = (2**-24 if planes.dtype == np.float32 else 2**-50) * max(abs(low), abs(high))
    origin = low - min(rounding, math.ldexp(high - low, -20))
    n_threads = min(threads_for(0.4 * planes.nbytes), planes.shape[1])
    counts = np.zeros((n_threads, len(planes), bins), np.int64)
    scratch = np.empty((n_threads, planes.shape[2]))
    kernel.count(
        planes.view(np.uint8), planes.itemsize, picture.mask, origin, bins / (high - low), scratch, counts
    )

    totals = counts[0] if n_threads == 1 else counts.sum(axis=0)
    running = totals.cumsum(axis=1)
    shares: Doubles = (running if cumulative else totals).ravel() / float(running[0, -1])
    return shares


def _checked(bins: int) -> int:
    return options.integer("bins", bins, 2, MAX_BINS)


def _names(settings: Options, channels: int) -> list[str]:
    n_planes = 1 if settings["grey"] else channels
    planes = [f"c{index}_" * (n_planes > 1) for index in range(n_planes)]
    return [f"color_histogram_{plane}{index}" for plane in planes for index in range(settings["bins"])]


declare(Entry(color_histogram, "Cumulative histogram of each colour plane", _names, "l1", checks=[_checked]))
