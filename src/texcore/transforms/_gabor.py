"""The Gabor filter bank, and its responses."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texcore._algorithms.gabor import prepared, respond
from texcore._algorithms.gabor_bank import FREQUENCIES, checked_bank, sampled
from texcore._core.gate import admit


def gabor_bank(
    *, scales: int = 4, orientations: int = 6, frequencies: tuple[float, float] = FREQUENCIES
) -> list[NDArray[np.complex128]]:
    """Manjunath and Ma's Gabor filters.

    Centre frequencies fall by a constant ratio, and neighbouring filters meet at half their peak [1]_. The
    wave of orientation k runs at k·180°/orientations from the column axis towards the row axis, which is
    clockwise on a screen. A filter is sampled in space out to 3 sigma, has its real part's mean removed, and
    has a peak gain of the highest frequency over its own, which gives all the same energy.

    Parameters
    ----------
    scales : int, optional
        The number of centre frequencies, 1 to 8.
    orientations : int, optional
        The number of orientations, 2 to 16.
    frequencies : (float, float), optional
        The lowest and the highest centre frequency, in cycles a pixel, up to 0.5.

    Returns
    -------
    list of (orientations, n, n) ndarray of complex128
        Each scale's filters, finest first.

    References
    ----------
    .. [1] B. S. Manjunath and W. Y. Ma, "Texture features for browsing and retrieval of image data", IEEE
       TPAMI 18(8), 1996.

    Examples
    --------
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
    """Convolve the image with each filter of `gabor_bank`.

    Borders are mirrored with the edge pixel repeated. A constant image gives 0.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma.
    scales : int, optional
        The number of centre frequencies, 1 to 8.
    orientations : int, optional
        The number of orientations, 2 to 16.
    frequencies : (float, float), optional
        The lowest and the highest centre frequency, in cycles a pixel, up to 0.5.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. The region is mirrored in its own outline, and responses outside it are
        0.

    Returns
    -------
    (scales, orientations, H, W) ndarray of complex64
        The responses, in the image's units.

    References
    ----------
    .. [1] B. S. Manjunath and W. Y. Ma, "Texture features for browsing and retrieval of image data", IEEE
       TPAMI 18(8), 1996.

    Examples
    --------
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
