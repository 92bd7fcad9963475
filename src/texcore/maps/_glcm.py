"""Haralick's features of the window around each pixel."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.cooccurrence import (
    FOUR_DIRECTIONS,
    HARALICK,
    Offsets,
    checked_levels,
    kernel_offsets,
    quantiser,
    require_pairs,
)
from texcore._core import options
from texcore._core.arrays import Array, ValueRange
from texcore._core.gate import admit
from texcore._core.kernels import glcm_windows as kernel
from texcore._core.threads import threads_for
from texcore.maps._windows import check_map_size, checked_window, hide, strips

# The features that need each of the kernel's histograms: joint, sum, difference and marginal.
_NEEDED_BY = ({"asm", "entropy", "imc1", "imc2"}, {"sum_entropy"}, {"difference_entropy"}, {"imc1", "imc2"})
_SCRATCH_ROWS = 17  # six column moments and eleven window sums


def glcm(
    image: ArrayLike,
    window: int = 15,
    *,
    features: str | Sequence[str] = HARALICK,
    levels: int = 32,
    offsets: Offsets = FOUR_DIRECTIONS,
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
) -> Array:
    """Haralick's features of the window around each pixel.

    The whole image is quantised once. A pixel's value is then `texcore.features.glcm` of its window, cut to
    the image. ``asm``, the three entropies, ``imc1`` and ``imc2`` take time in proportion to the window's
    side; the other seven take the same time for any.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma.
    window : int, optional
        The window's side: odd, from 3 to 255.
    features : str or sequence of str, optional
        The ones to compute, such as ``("contrast", "sum_entropy")``. By default all 13.
    levels : int, optional
        The number of grey levels, 2 to 256.
    offsets : sequence of (int, int), optional
        Up to 64 (row, column) offsets of up to 1000 pixels; in a spec, ``offsets=0,3,-3,0``. By default the
        neighbours at 0°, 45°, 90° and 135°, anticlockwise from the right.
    value_range : (float, float), optional
        The values that the levels span. By default the mean ± 3 standard deviations, so give it when mapping
        block by block.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. The result is then a masked array that hides the others, and those whose
        window has no pair at some offset.

    Returns
    -------
    (H, W, n_features) ndarray of float32
        The features, averaged over the offsets; (H, W) if `features` is one string.

    References
    ----------
    .. [1] R. M. Haralick, K. Shanmugam and I. Dinstein, "Textural features for image classification", IEEE
       Transactions on Systems, Man, and Cybernetics 3(6), 1973.

    Examples
    --------
    >>> stripes = np.tile([0, 3], (5, 3))
    >>> glcm(stripes, 3, features="contrast", levels=4, offsets=[(0, 1)], value_range=(0, 4))[2].tolist()
    [9.0, 9.0, 9.0, 9.0, 9.0, 9.0]
    """
    names = [options.choice("features", name, HARALICK) for name in options.several("features", features, 13)]
    levels = checked_levels(levels)
    pairs, down, across = kernel_offsets(offsets)
    window = checked_window(window, max(down, across), f"an offset of {max(down, across)}")
    picture = admit(image, mask, grey=True, crop=False, value_range=value_range)
    require_pairs(picture, down, across)
    check_map_size(picture.shape, len(names), "ask for fewer features")
    padded = np.full(np.add(picture.shape, window - 1), levels, np.uint16)
    low, gain = quantiser(picture, levels, value_range)
    kernel.quantise(
        picture.planes[0], picture.mask, low, gain, levels, padded, threads_for(0.5 * padded.size)
    )
    values, hidden = _slide(padded, window, levels, pairs, names)
    if picture.mask is not None:
        hidden |= picture.mask == 0
        if hidden.all():
            raise ValueError("mask= is too small for glcm: no window holds a pair at every offset; widen it")
        values = hide(values, hidden)
    return values[..., 0] if isinstance(features, str) else values


def _slide(padded: Array, window: int, levels: int, pairs: Array, names: list[str]) -> tuple[Array, Array]:
    """The features averaged over the offsets, and where a window had no pair."""
    height, width, stride = len(padded) - window + 1, padded.shape[1] - window + 1, padded.shape[1]
    chosen = np.array([HARALICK.index(name) for name in names], np.int32)
    wanted = np.array([not needing.isdisjoint(names) for needing in _NEEDED_BY], np.uint8)
    nanoseconds_per_row = stride * (5 + 2 * window * int(wanted.sum()))
    n_threads = min(threads_for(height * nanoseconds_per_row), height)
    scratch = (
        np.empty((n_threads, _SCRATCH_ROWS, stride)),
        np.empty((n_threads, len(wanted), 2 * window * stride), np.uint16),
        np.empty((n_threads, levels * levels + 64), np.uint32),  # with room between threads' cache lines
    )
    out, empty = np.empty((len(names), height, width), np.float32), np.zeros((height, width), np.uint8)
    shared = (chosen, wanted, 1 / len(pairs), *_tables(window), *scratch, out, empty)
    for start, stop in strips(height, nanoseconds_per_row / n_threads, window):
        for index, (down, right) in enumerate(pairs.tolist()):
            kernel.add_offset(padded, levels, down, right, start, stop, index == 0, *shared)
    return out.transpose(1, 2, 0), empty.view(bool)


@lru_cache(maxsize=4)
def _tables(window: int) -> tuple[Array, Array]:
    """What one more pair adds to a cell's n log2 n and to its sum of squares, and n log2 n itself."""
    capacity = 2 * window * window
    counts = np.arange(capacity + 1)
    # Even numbers, so that half of a diagonal cell's share is exact.
    totals = 2 * np.rint(counts * np.log2(np.maximum(counts, 1)) * (kernel.UNITS_PER_BIT / 2)).astype(
        np.int64
    )
    steps = np.zeros((3, capacity, 2), np.int64)  # plain cells, diagonal cells, and dropped pairs
    steps[0] = np.diff([totals, 2 * counts**2]).T
    # A pair on the diagonal adds 2 to one cell of the matrix, where others add 1 to two.
    steps[1, : capacity // 2] = np.diff([totals[::2] // 2, counts[::2] ** 2]).T
    return steps, totals
