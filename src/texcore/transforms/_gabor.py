"""The Gabor filter bank, and its responses."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texcore._algorithms.gabor import prepared, respond
from texcore._algorithms.gabor_bank import FREQUENCIES, checked_bank, sampled
from texcore._core.gate import admit


def gabor_bank(
    *, scales: int = 4, orientations: int = 6, frequencies: tuple[float, float] = FREQUENCIES
) -> list[NDArray[np.complex128]]:
    """Manjunath and Ma's Gabor filters: one complex `(orientations, n, n)` array a scale, finest first.

    Centre frequencies fall by a constant ratio from `frequencies[1]` to `frequencies[0]` cycles a pixel, and
    neighbouring filters meet at half their peak. The wave of orientation k runs at k·180°/orientations from
    the column axis towards the row axis, which is clockwise on a screen. A filter is sampled in space out to
    3 sigma, has its real part's mean removed, and has the peak gain `frequencies[1]` / its frequency, which
    gives all of them the same energy.

    Manjunath and Ma, "Texture features for browsing and retrieval of image data", 1996.

    >>> [filters.shape for filters in gabor_bank()]
    [(6, 13, 13), (6, 25, 25), (6, 47, 47), (6, 91, 91)]
    """
    return [sampled(scale) for scale in checked_bank(scales, orientations, frequencies)]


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
    picture = admit(image, mask, grey=True, crop=False, outliers="ignore")
    plane = prepared(picture, (0, 1))
    out = np.empty((len(bank), bank[0].orientations, *picture.shape), np.complex64)
    for scale, bands in zip(bank, out, strict=True):
        respond(plane, scale, bands)
    if picture.mask is not None:
        out *= picture.mask
    return out
