"""Gabor responses at every pixel."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texcore._algorithms.fill import mirror_outside
from texcore._algorithms.gabor_bank import FREQUENCIES, Scale, checked_bank, separated
from texcore._algorithms.subbands import centred
from texcore._core.arrays import Floats, ValueRange
from texcore._core.gate import admit
from texcore._core.kernels import gabor as kernel
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

# The share of a filter's norm under which a separable term is dropped.
RESPONSE_TOLERANCE = 3e-5


def gabor_responses(
    image: ArrayLike,
    *,
    scales: int = 4,
    orientations: int = 6,
    frequencies: tuple[float, float] = FREQUENCIES,
    mask: ArrayLike | None = None,
) -> NDArray[np.complex64]:
    """Convolve the grey image with each filter of `gabor_bank`, giving `(scales, orientations, H, W)`.

    Responses are in the image's units, and a constant image gives 0. Borders are mirrored with the edge pixel
    repeated. With a mask, the region is mirrored in its own outline, and responses outside it are 0.

    >>> stripes = np.cos(2 * np.pi * 0.1 * np.arange(100)) * np.ones((100, 1))
    >>> responses = gabor_responses(stripes)
    >>> responses.shape, round(float(abs(responses[2, 0, 50, 50])), 1)
    ((4, 6, 100, 100), 2.0)
    """
    bank = checked_bank(scales, orientations, frequencies)
    picture = admit(image, mask, grey=True, crop=False)
    plane = prepared(picture, (0, 1))
    out = np.empty((len(bank), bank[0].orientations, *picture.shape), np.complex64)
    for scale, bands in zip(bank, out, strict=True):
        respond(plane, scale, bands)
    if picture.mask is not None:
        out *= picture.mask
    return out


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
