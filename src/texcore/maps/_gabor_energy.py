"""The mean Gabor magnitudes around each pixel."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._core import options
from texcore._core.arrays import Array, ValueRange
from texcore._core.gate import admit
from texcore.maps._windows import check_map_size, checked_window, hide
from texcore.transforms._gabor import prepared, respond
from texcore.transforms._gabor_bank import FREQUENCIES, checked_bank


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
    """The mean magnitude of each Gabor response in the `window` x `window` block around each pixel.

    The result is float32 `(H, W, n)`, with the options and order of the means of `features.gabor`: 24 a
    channel by default. A window counts only pixels inside the image and the mask; with a mask, the result is
    a masked array that hides the others. The time does not depend on `window`.

    Without `value_range` the whole image is standardised, so pass it when working block by block. Blocks that
    overlap by `window // 2` plus the coarsest filter's radius (45 by default) then show no seams.

    >>> gabor_energy(np.random.default_rng(0).random((40, 50))).shape
    (40, 50, 24)
    """
    from scipy.ndimage import uniform_filter

    window = checked_window(window, 0, "gabor_energy")
    bank = checked_bank(scales, orientations, frequencies)
    picture = admit(image, mask, grey=options.flag("grey", grey), crop=False)
    depth = (len(picture.planes), len(bank), bank[0].orientations)
    check_map_size(picture.shape, int(np.prod(depth)), "use grey=True, or fewer scales or orientations")
    inside = np.ones(picture.shape, np.float32) if picture.mask is None else picture.mask.astype(np.float32)
    weights = np.divide(
        inside, uniform_filter(inside, window, mode="constant"), out=inside.copy(), where=inside > 0
    )
    out = np.empty((*picture.shape, *depth), np.float32)
    bands = np.empty((depth[2], *picture.shape), np.complex64)
    for channel, plane in enumerate(prepared(picture, value_range)):
        for index, scale in enumerate(bank):
            respond(plane[None], scale, bands)
            sums = uniform_filter(np.abs(bands) * inside, window, mode="constant", axes=(1, 2))
            # A running sum that returns to nothing can round below it.
            out[:, :, channel, index] = np.moveaxis(np.maximum(sums, 0) * weights, 0, 2)
    values = out.reshape(*picture.shape, -1)
    return values if picture.mask is None else hide(values, picture.mask == 0)
