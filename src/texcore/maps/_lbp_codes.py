"""The local binary pattern of each pixel."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.lbp_pattern import Neighbourhood, neighbourhood
from texcore._core import options
from texcore._core.arrays import Array, Bytes
from texcore._core.gate import admit
from texcore._core.threads import threads_for


def lbp_codes(
    image: ArrayLike,
    points: int = 8,
    radius: float = 1,
    *,
    mapping: str = "u2",
    sampling: str = "circle",
    grey: bool = False,
    mask: ArrayLike | None = None,
) -> Array:
    """Each pixel's local binary pattern.

    Within ceil(radius) of the border, samples come from the mirrored image; `texcore.features.lbp` does not
    count those pixels. Every mapping takes up to 32 points here.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        The pixels; each channel is taken on its own. The smallest side is 2 ceil(radius) + 1.
    points : int, optional
        The number of samples, 1 to 32.
    radius : float, optional
        Their distance from the pixel, 0.01 to 1000.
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
    (H, W) or (H, W, C) ndarray of uint32
        The codes. A code is its histogram bin, except under ``"ri"``, where it is the smallest rotation.

    References
    ----------
    .. [1] T. Ojala, M. Pietikäinen and T. Mäenpää, "Multiresolution gray-scale and rotation invariant texture
       classification with local binary patterns", IEEE TPAMI 24(7), 2002.

    Examples
    --------
    >>> lbp_codes([[1, 2, 3], [4, 5, 6], [7, 8, 9]], mapping="none")[1, 1] == 0b11100001
    np.True_
    """
    ring = neighbourhood(points, radius, mapping, sampling, counted=False)
    picture = admit(image, mask, grey=options.flag("grey", grey), crop=False, outliers="ignore")
    margin = ring.pattern.margin
    picture.require_side(2 * margin + 1, f"lbp_codes at radius={ring.radius:g}", "lower the radius")
    codes = np.empty(picture.planes.shape, np.uint32)
    for plane, out in zip(picture.planes, codes, strict=True):
        n_threads = threads_for(plane.size * ring.nanoseconds_per_pixel)
        ring.pattern.codes(np.pad(plane, margin, mode="symmetric"), out, n_threads)
    if picture.mask is not None:
        hidden = np.broadcast_to(~_whole_neighbourhoods(picture.mask, ring), codes.shape).copy()
        codes[hidden] = 0
        codes = np.ma.array(codes, mask=hidden)
    return codes[0] if len(codes) == 1 else codes.transpose(1, 2, 0)


def _whole_neighbourhoods(mask: Bytes, ring: Neighbourhood) -> Array:
    margin, (height, width) = ring.pattern.margin, mask.shape
    padded = np.pad(mask, margin, mode="symmetric").view(bool)
    whole = mask.astype(bool)
    for row, column, weight in ring.samples.transpose(0, 2, 1).reshape(-1, 3):
        if weight:
            whole &= padded[margin + row :, margin + column :][:height, :width]
    return whole
