"""The MR8 filter bank, and its responses."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.mr8 import filter_bank, mr8_responses
from texcore._core.arrays import Doubles, Floats, ValueRange
from texcore._core.gate import admit


def mr8(image: ArrayLike, *, value_range: ValueRange | None = None, mask: ArrayLike | None = None) -> Floats:
    """The `(8, H, W)` float32 maximum responses of the luma to `mr8_filters` (Varma and Zisserman, 2005).

    Channels 0 to 2 are the largest absolute edge response over the six orientations, from fine to coarse,
    and 3 to 5 the same for bars. Channel 6 is the Gaussian and 7 the Laplacian of Gaussian, with their
    signs. The image is standardised first, or mapped to 0..1 by `value_range`. Borders are mirrored, and
    pixels outside a mask are replaced by the mean inside it.

    >>> responses = mr8(np.arange(64) >= np.full((64, 1), 32))  # a step from −1 to 1 once standardised
    >>> responses.shape, responses[0, 0].argmax() in (31, 32), round(float(responses[0].max()), 3)
    ((8, 64, 64), True, 1.0)
    """
    picture = admit(image, mask, grey=True, crop=False, value_range=value_range)
    plane = picture.standardised(0, value_range)
    if picture.mask is not None and value_range is not None:
        inside = picture.mask.view(bool)
        plane[~inside] = plane.mean(where=inside, dtype=np.float64)
    return mr8_responses(plane)


def mr8_filters() -> Doubles:
    """The `(38, 49, 49)` filters: 18 edges, 18 bars, a Gaussian and a Laplacian of Gaussian.

    Edges and bars are the first and second derivatives, across the short axis, of Gaussians with deviations
    (1, 3), (2, 6) and (4, 12), each at six orientations; at the first the long axis is horizontal, and the
    rest turn clockwise. The last two have deviation 10. All have unit L1 norm, and all but the Gaussian
    have zero mean.

    >>> mr8_filters().shape
    (38, 49, 49)
    """
    return filter_bank()
