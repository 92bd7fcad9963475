"""The histogram of local binary patterns around each pixel."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.lbp_pattern import Neighbourhood, neighbourhood
from texcore._core import options
from texcore._core.arrays import Array
from texcore._core.gate import as_pixels
from texcore._core.kernels import window_histograms as kernel
from texcore._core.threads import threads_for
from texcore.maps._lbp_codes import lbp_codes
from texcore.maps._windows import check_map_size, checked_window, hide, strips


def lbp_histograms(
    image: ArrayLike,
    points: int = 8,
    radius: float = 1,
    *,
    window: int = 15,
    mapping: str = "u2",
    sampling: str = "circle",
    grey: bool = False,
    mask: ArrayLike | None = None,
) -> Array:
    """The unit-sum histogram of the LBP codes in the window around each pixel.

    Only codes whose whole neighbourhood lies inside the image and the mask count. The time does not depend on
    the window's size.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        The pixels; each channel is taken on its own. The smallest side is 2 ceil(radius) + 1.
    points : int, optional
        The number of samples, 1 to 32.
    radius : float, optional
        Their distance from the pixel, 0.01 to 1000.
    window : int, optional
        The window's side: odd, from 3 to 255.
    mapping : {"u2", "none", "ri", "riu2"}, optional
        As in `texcore.features.lbp`.
    sampling : {"circle", "square"}, optional
        ``"circle"`` interpolates bilinearly, anticlockwise from the right. ``"square"`` takes the eight
        pixels of the 3x3 block, `radius` apart, clockwise from the top left.
    grey : bool, optional
        Use the luma of an RGB image in place of its channels.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. The result is then a masked array that hides each pixel whose
        neighbourhood leaves the mask.

    Returns
    -------
    (H, W, n_features) ndarray of float32
        The bins of `texcore.features.lbp`: 59 a channel by default, and 10 with ``mapping="riu2"``.

    References
    ----------
    .. [1] T. Ojala, M. Pietikäinen and T. Mäenpää, "Multiresolution gray-scale and rotation invariant texture
       classification with local binary patterns", IEEE TPAMI 24(7), 2002.

    Examples
    --------
    >>> lbp_histograms(np.zeros((4, 5)), window=3, mapping="riu2")[0, 0].tolist()  # flat: eight ones
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    """
    ring = neighbourhood(points, radius, mapping, sampling, counted=True)
    n_bins = ring.pattern.n_bins
    window = checked_window(window, ring.pattern.margin, f"radius={ring.radius:g}")
    height, width, *channels = as_pixels(image).shape
    depth = n_bins * (channels[0] if channels and not options.flag("grey", grey) else 1)
    check_map_size((height, width), depth, "use mapping='riu2' or grey=True")
    codes = np.ma.atleast_3d(
        lbp_codes(image, points, radius, mapping=mapping, sampling=sampling, grey=grey, mask=mask)
    )
    out = np.empty((*codes.shape, n_bins), np.float32)
    nanoseconds_per_row = width * (3 + 0.5 * n_bins)
    n_threads = min(threads_for(height * nanoseconds_per_row), height)
    columns = np.empty((n_threads, width + window - 1, n_bins + 1), np.uint8)
    running = np.empty((n_threads, n_bins + 64), np.int32)  # with room between threads' cache lines
    for channel in range(codes.shape[2]):
        padded = _counted_bins(codes[..., channel], ring, window // 2)
        # Touching fresh memory can take ten times as long as filling it.
        for start, stop in strips(height, 10 * nanoseconds_per_row / n_threads, window):
            kernel.histograms(padded, start, stop, columns, running, out, channel)
    values = out.reshape(height, width, -1)
    if not np.ma.is_masked(codes):
        return values
    hidden = np.ma.getmaskarray(codes)[..., 0] | ~values.any(axis=2)
    if hidden.all():
        raise ValueError(
            "mask= is too small for lbp_histograms: it holds no whole neighbourhood of "
            f"radius={ring.radius:g}; widen the mask or lower the radius"
        )
    return hide(values, hidden)


def _counted_bins(codes: Array, ring: Neighbourhood, reach: int) -> Array:
    """Each pixel's bin, padded by `reach`. One past the last bin marks what does not count."""
    margin, n_bins = ring.pattern.margin, ring.pattern.n_bins
    inner = codes[margin:-margin, margin:-margin]
    if ring.mapping == "ri":
        inner = np.ma.array(
            np.searchsorted(ring.bin_codes, inner).astype(np.uint32), mask=np.ma.getmask(inner)
        )
    return np.pad(np.ma.filled(inner, n_bins), margin + reach, constant_values=n_bins)
