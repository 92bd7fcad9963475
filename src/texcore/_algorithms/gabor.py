"""Gabor responses at every pixel."""

import numpy as np
from numpy.typing import NDArray

from texcore._algorithms.fill import mirror_outside
from texcore._algorithms.gabor_bank import Scale, separated
from texcore._algorithms.subbands import centred
from texcore._core.arrays import Floats, ValueRange
from texcore._core.kernels import gabor as kernel
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

# The share of a filter's norm under which a separable term is dropped.
RESPONSE_TOLERANCE = 3e-5


def prepared(picture: Picture, value_range: ValueRange | None) -> Floats:
    """The planes to filter: standardised or in units of `value_range`, without their means, and filled."""
    planes = [centred(picture, index, value_range) for index in range(len(picture.planes))]
    stacked = planes[0][None] if len(planes) == 1 else np.stack(planes)
    if picture.mask is not None:
        mirror_outside(stacked, picture.mask)
    return stacked


def respond(plane: Floats, scale: Scale, out: NDArray[np.complex64]) -> None:
    """Write the `(K, H, W)` responses of a `(1, H, W)` plane."""
    kernel.responses(
        plane, separated(scale, RESPONSE_TOLERANCE), out.view(np.float32), threads(plane, scale, 1)
    )


def threads(planes: Floats, scale: Scale, stride: int) -> int:
    return threads_for(0.4 * planes.size * scale.orientations * scale.radius / stride**1.5)
