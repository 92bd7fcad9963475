"""Gabor slide matching: a profile over scale, and a distance that slides one profile along another."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.entry import Entry, Options, declare
from texcore._algorithms.gabor_bank import FREQUENCIES, Scale, checked_orientations, design
from texcore._core import options
from texcore._core.arrays import Doubles, ValueRange
from texcore.distances import Distance, State, as_distance
from texcore.features._gabor import admit_region, band_statistics

MAX_SCALES = 6
# In half octaves, the least first, so that a tie is read as the smaller zoom.
_SLIDES = (0, 1, -1, 2, -2)


def slide_gabor(
    image: ArrayLike,
    *,
    scales: int = 4,
    orientations: int = 6,
    gain: str = "unit",
    value_range: ValueRange | None = None,
    subsample: bool = True,
    mask: ArrayLike | None = None,
) -> Doubles:
    """A profile of Gabor magnitudes over scale, to be matched by sliding.

    Frequencies fall by half octaves from 0.4 cycles a pixel, with `gabor`'s one-octave filters. The
    descriptor's distance takes the query's inner whole octaves and slides them along the reference by up to
    an octave either way, keeping the least L2 distance. It is not symmetric, and the best slide gives the
    zoom, from ½ to 2.

    This is a reconstruction of [1]_ from the account in [2]_: the frequencies, gain and reach are texcore's.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 16.
    scales : int, optional
        The number of octaves, 2 to 6.
    orientations : int, optional
        The number of orientations, 2 to 16.
    gain : {"unit", "energy"}, optional
        With ``"unit"`` every filter peaks at 1, so a zoom slides the profile without changing its values.
        ``"energy"`` is Manjunath and Ma's gain of 0.4 / frequency.
    value_range : (float, float), optional
        The values that count as 0 and 1, so that features keep the contrast. By default the image is
        standardised.
    subsample : bool, optional
        Sum coarse responses, which vary slowly, on a coarser grid. This moves a photograph's features by
        about 1% at most.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. The region is mirrored in its own outline, and needs 256 pixels.

    Returns
    -------
    (4 * scales + 2,) ndarray of float64
        The magnitudes' (mean, standard deviation), each summed over orientation, from the finest frequency.

    References
    ----------
    .. [1] K. K. Fung and K. M. Lam, "Rotation- and scale-invariant texture classification using slide
       matching of the Gabor feature", Intelligent Signal Processing and Communication Systems, 2009.
    .. [2] A. Uhl and G. Wimmer, "A systematic evaluation of the scale invariance of texture recognition
       methods".

    Examples
    --------
    >>> slide_gabor(np.random.default_rng(0).random((64, 64))).shape
    (18,)
    """
    bank = _checked_bank(scales, orientations, gain)
    picture = admit_region(image, mask, True, value_range, "slide_gabor")
    profile: Doubles = band_statistics(picture, bank, value_range, subsample, summed=True)[0].sum(axis=1)
    return profile.ravel()


def _names(settings: Options, channels: int) -> list[str]:
    return [f"slide_gabor_s{s}_{kind}" for s in range(2 * settings["scales"] + 1) for kind in ("mean", "std")]


def _checked_bank(scales: int, orientations: int, gain: str) -> tuple[Scale, ...]:
    count = 2 * options.integer("scales", scales, 2, MAX_SCALES) + 1
    equal_energy = options.choice("gain", gain, ("unit", "energy")) == "energy"
    return design(FREQUENCIES[1], 2, math.sqrt(2), count, checked_orientations(orientations), equal_energy)


def _as_profiles(rows: Doubles, state: State) -> Doubles:
    if rows.shape[1] < 10 or rows.shape[1] % 4 != 2:
        raise ValueError(f"rows have {rows.shape[1]} features; pass those of slide_gabor, with 4·scales + 2")
    return rows.reshape(len(rows), -1, 2)


def _octaves(profiles: Doubles, slide: int) -> Doubles:
    """The inner whole octaves of each profile, read `slide` half octaves finer."""
    return np.ascontiguousarray(profiles[:, 2 - slide : profiles.shape[1] - 2 - slide : 2]).reshape(
        len(profiles), -1
    )


def _windows(queries: Doubles, references: Doubles) -> Iterator[tuple[Doubles, Doubles]]:
    return ((_octaves(queries, 0), _octaves(references, slide)) for slide in _SLIDES)


def _compare(queries: Doubles, references: Doubles) -> Doubles:
    least = np.full((len(queries), len(references)), np.inf)
    for windows in _windows(queries, references):
        np.minimum(least, as_distance("l2")(*windows), out=least)
    return least


def _zoom(queries: Doubles, references: Doubles) -> Doubles:
    gaps = [np.square(query - reference).sum(axis=1) for query, reference in _windows(queries, references)]
    return np.asarray(np.exp2(np.take(_SLIDES, np.argmin(gaps, axis=0)) / 2))


_SLIDE = Distance("slide", _compare, _as_profiles, zoom=_zoom)
declare(
    Entry(slide_gabor, "Gabor profile over scale, matched by sliding", _names, _SLIDE, checks=[_checked_bank])
)
