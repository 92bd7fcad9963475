"""The mean Gabor magnitudes around each pixel."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.gabor import prepared, respond
from texcore._algorithms.gabor_bank import FREQUENCIES, checked_bank
from texcore._core import options
from texcore._core.arrays import Array, Bytes, Floats, ValueRange
from texcore._core.gate import admit
from texcore._core.kernels import window_magnitudes as kernel
from texcore._core.threads import threads_for
from texcore.maps._windows import check_map_size, checked_window, hide

# Python sees Ctrl-C only between kernel calls.
_PIXELS_PER_CALL = 2**22


def gabor_energy(
    image: ArrayLike,
    *,
    window: int = 15,
    scales: int = 4,
    orientations: int = 6,
    frequencies: tuple[float, float] = FREQUENCIES,
    grey: bool = False,
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
) -> Array:
    """The mean magnitude of each Gabor response in the window around each pixel.

    A window counts only pixels inside the image and the mask. The time does not depend on its size.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        The pixels; each channel is taken on its own.
    window : int, optional
        The window's side: odd, from 3 to 255.
    scales : int, optional
        The number of centre frequencies, 1 to 8.
    orientations : int, optional
        The number of orientations, 2 to 16.
    frequencies : (float, float), optional
        The lowest and the highest centre frequency, in cycles a pixel, up to 0.5.
    grey : bool, optional
        Use the luma of an RGB image in place of its channels.
    value_range : (float, float), optional
        The values that count as 0 and 1. By default the whole image is standardised, so give it when mapping
        block by block.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. The result is then a masked array that hides the others.

    Returns
    -------
    (H, W, n_features) ndarray of float32
        The means, in the order of `texcore.features.gabor`: 24 a channel by default.

    References
    ----------
    .. [1] B. S. Manjunath and W. Y. Ma, "Texture features for browsing and retrieval of image data", IEEE
       TPAMI 18(8), 1996.

    Examples
    --------
    >>> gabor_energy(np.random.default_rng(0).random((40, 50))).shape
    (40, 50, 24)
    """
    window = checked_window(window, 0, "gabor_energy")
    bank = checked_bank(scales, orientations, frequencies)
    picture = admit(image, mask, grey=options.flag("grey", grey), crop=False, value_range=value_range)
    count = bank[0].orientations
    depth = len(picture.planes) * len(bank) * count
    check_map_size(picture.shape, depth, "use grey=True, or fewer scales or orientations")
    out = np.empty((*picture.shape, depth), np.float32)
    bands = np.empty((count, *picture.shape), np.complex64)
    for index, (plane, scale) in enumerate(product(prepared(picture, value_range), bank)):
        respond(plane[None], scale, bands)
        _average(bands.view(np.float32), picture.mask, window, out, index * count)
    return out if picture.mask is None else hide(out, picture.mask == 0)


def _average(bands: Floats, mask: Bytes | None, window: int, out: Floats, place: int) -> None:
    height, width, _ = out.shape
    n_threads, strip_rows = threads_for(bands.size), max(64, 2 * window)
    scratch = np.empty((n_threads, len(bands) + 2, width + window))
    step = n_threads * strip_rows * max(_PIXELS_PER_CALL // (strip_rows * width), 1)
    for start in range(0, height, step):
        kernel.means(bands, mask, window, start, min(start + step, height), strip_rows, scratch, out, place)
