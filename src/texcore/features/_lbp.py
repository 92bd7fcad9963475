"""Histograms of local binary patterns."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.entry import Entry, Options, declare
from texcore._algorithms.lbp_pattern import Neighbourhood, neighbourhood
from texcore._core import options
from texcore._core.arrays import Doubles
from texcore._core.gate import admit
from texcore._core.threads import threads_for

_MOST_RADII = 32


def lbp(
    image: ArrayLike,
    points: int | Sequence[int] = 8,
    radius: float | Sequence[float] = 1,
    *,
    mapping: str = "u2",
    sampling: str = "circle",
    grey: bool = False,
    mask: ArrayLike | None = None,
) -> Doubles:
    """Unit-sum histograms of local binary patterns.

    Bit p of a pixel's code is set where sample p is at least the pixel's own value [1]_. Only pixels whose
    whole neighbourhood lies inside the image and the mask count.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        The pixels; each channel is taken on its own. The smallest side is 2 ceil(radius) + 1.
    points : int or sequence of int, optional
        The number of samples P, 1 to 32; one number, or one for each radius.
    radius : float or sequence of float, optional
        The samples' distance from the pixel, 0.01 to 1000.
    mapping : {"u2", "none", "ri", "riu2"}, optional
        How codes become bins. The last two are invariant to rotation.

        - ``"u2"``: each code with at most one run of ones, then all others together; P(P − 1) + 3 bins.
        - ``"none"``: every code; 2^P bins, for up to 20 points.
        - ``"ri"``: each code's smallest rotation, in ascending order; 36, 4116 and 699,252 bins for 8, 16
          and 24 points, which is the most.
        - ``"riu2"``: u2 codes by their number of ones, then all others together; P + 2 bins.
    sampling : {"circle", "square"}, optional
        ``"circle"`` interpolates bilinearly, anticlockwise from the right. ``"square"`` takes the eight
        pixels of the 3x3 block, `radius` apart, clockwise from the top left.
    grey : bool, optional
        Use the luma of an RGB image in place of its channels.
    mask : (H, W) array_like, optional
        Non-zero where pixels count.

    Returns
    -------
    (n_features,) ndarray of float64
        A histogram for each channel and, within it, for each radius. Compared by ``"chi2"``.

    See Also
    --------
    texcore.maps.lbp_codes : Each pixel's code.
    texcore.maps.lbp_histograms : The histogram around each pixel.

    References
    ----------
    .. [1] T. Ojala, M. Pietikäinen and T. Mäenpää, "Multiresolution gray-scale and rotation invariant texture
       classification with local binary patterns", IEEE TPAMI 24(7), 2002.

    Examples
    --------
    >>> lbp([[1, 2, 3], [4, 5, 6], [7, 8, 9]], mapping="riu2").argmax()  # four samples reach the centre
    np.int64(4)
    """
    try:
        rings, length = _rings(points, radius, mapping, sampling, grey)
    except TypeError:  # a list cannot key the cache
        rings, length = _rings.__wrapped__(points, radius, mapping, sampling, grey)
    picture = admit(image, mask, grey=grey, outliers="ignore")
    planes = picture.planes
    channels, height, width = planes.shape
    vector = np.empty(channels * length)
    offset = 0
    for ring in rings:
        pattern = ring.pattern
        if min(height, width) <= 2 * pattern.margin:
            fits = (min(height, width) - 1) // 2
            fix = f"use radius={fits} or less" if fits else ""
            picture.require_side(2 * pattern.margin + 1, f"lbp at radius={ring.radius:g}", fix)
        n_threads = threads_for(height * width * ring.nanoseconds_per_pixel)
        if not pattern.histograms(planes, picture.mask, vector, offset, n_threads):
            raise ValueError(
                f"mask= is too small for lbp: it holds no whole neighbourhood of radius={ring.radius:g}; "
                "widen the mask or lower the radius"
            )
        offset += pattern.n_bins
    return vector


def _names(settings: Options, channels: int) -> list[str]:
    rings, _ = _rings.__wrapped__(**settings)
    planes = [""] if channels == 1 or settings["grey"] else [f"c{channel}_" for channel in range(channels)]
    return [
        f"lbp_{plane}p{ring.points}_r{ring.radius:g}_{code}"
        for plane in planes
        for ring in rings
        for code in ring.bin_codes
    ]


@lru_cache(maxsize=64, typed=True)
def _rings(
    points: Any, radius: Any, mapping: str, sampling: str, grey: bool
) -> tuple[list[Neighbourhood], int]:
    """The checked neighbourhoods, and the length of their histograms together."""
    options.flag("grey", grey)
    counts, radii = (
        options.several("points", points, _MOST_RADII),
        options.several("radius", radius, _MOST_RADII),
    )
    if len(counts) not in (1, len(radii)):
        raise ValueError(f"points={points} must be one number, or one for each of radius={radius}")
    pairs = zip(counts * (len(radii) // len(counts)), radii, strict=True)
    rings = [neighbourhood(count, reach, mapping, sampling, counted=True) for count, reach in pairs]
    if len({(ring.points, ring.radius) for ring in rings}) < len(rings):
        raise ValueError(f"radius={radius} names one neighbourhood twice; give each once")
    return rings, sum(ring.pattern.n_bins for ring in rings)


declare(Entry(lbp, "Histograms of local binary patterns", _names, "chi2", checks=[_rings.__wrapped__]))
