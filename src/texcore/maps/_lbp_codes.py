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
    """Each pixel's LBP code, as uint32 of shape `(H, W)`, or `(H, W, C)` for several channels.

    The options are those of `features.lbp`, and every mapping takes up to 32 points. A code is its
    histogram bin, except under `"ri"`, where it is the smallest rotation. Within ceil(radius) of the border,
    samples come from the mirrored image; `features.lbp` does not count those pixels. With a mask the result
    is a masked array that hides each pixel whose neighbourhood leaves the mask.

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
