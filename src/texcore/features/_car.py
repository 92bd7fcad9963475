"""Causal autoregressive (2D CAR) illumination invariants."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.car_model import (
    FEWEST_PIXELS,
    RELATIVE_PRIOR,
    SMALLEST_SIDE,
    Level,
    first_level,
    in_grey_levels,
    solve,
)
from texcore._algorithms.car_plan import DIRECTIONS, NEIGHBOURS
from texcore._algorithms.decorrelate import principal_planes
from texcore._algorithms.entry import Entry, Options, declare
from texcore._algorithms.pyramid import halve
from texcore._core import options
from texcore._core.arrays import Doubles, ValueRange
from texcore._core.gate import MAX_CHANNELS, admit
from texcore._core.kernels import car_invariants as kernel
from texcore._core.picture import Picture

MAX_LEVELS = 12
# A level is standardised by at least this share of the image's deviation, so rounding error stays small.
_LEAST_DEVIATION = 1e-5
# Under this share of the sums, a fixed prior would drown in their rounding error.
_LEAST_PRIOR = 1e-13
_FLAT_NEIGHBOURS = np.ones((MAX_CHANNELS, len(DIRECTIONS), NEIGHBOURS))
_SCALARS = ("alpha2", "alpha3", "alpha4", *(f"beta{number}" for number in range(1, 13)))


def car(
    image: ArrayLike,
    *,
    pyramid_levels: int = 4,
    decorrelate: bool = False,
    variant: str = "invariant",
    grey: bool = False,
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
) -> Doubles:
    """Coefficients and illumination invariants of causal autoregressive (2D CAR) models.

    At each level of a Gaussian pyramid, each centred plane is predicted from 14 earlier neighbours, in three
    scan directions [1]_. The prior, the directions and the pyramid's filter are reconstructed.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        The pixels; each channel is taken on its own. The top level needs a side of 12, so one to five levels
        need 12, 23, 45, 89 and 177.
    pyramid_levels : int, optional
        The levels of `texcore.transforms.gaussian_pyramid`, the image included; 1 to 12.
    decorrelate : bool, optional
        First turn the colours to their principal axes (Karhunen-Loève). Use it only if the lamp's colour is
        steady: the axes stay put under a common gain, but turn under unequal ones.
    variant : {"invariant", "paper"}, optional
        ``"invariant"`` takes every sum per pixel, under a prior relative to the plane's variance. It does not
        depend on the pixel count nor, without `decorrelate`, on a gain and an offset of each plane.
        ``"paper"`` keeps the printed formulas, the pixel-by-pixel recursion and an identity prior, so it
        depends on size and contrast.
    grey : bool, optional
        Use the luma of an RGB image in place of its channels.
    value_range : (float, float), optional
        The values that count as 0 and 255 grey levels, which the paper's prior presumes. In the invariant
        variant, it lets β1, β2, β8 and β9 keep the contrast.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. A pixel counts if the disc of radius 3 around it is selected, and each
        level needs 36 such pixels.

    Returns
    -------
    (n_features,) ndarray of float64
        For each level and direction: each plane's 14 coefficients, their 14 sums over planes (α1), and each
        plane's α2..α4 and β1..β12. That is 3 * pyramid_levels * (29 * planes + 14) values: 516 for grey and
        1212 for RGB. Compared by ``"fc3"``.

    See Also
    --------
    texcore.maps.car_surprise : How badly the same model predicts each pixel.

    References
    ----------
    .. [1] P. Vácha and M. Haindl, "Texture recognition under scale and illumination variations", Journal of
       Information and Telecommunication 8(1), 2024.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((100, 100, 3))
    >>> car(image).shape
    (1212,)
    >>> np.allclose(car(image * [2, 1, 0.5] + 7), car(image))
    True
    """
    pyramid_levels, variant = _checked(pyramid_levels, variant)
    decorrelate = options.flag("decorrelate", decorrelate)
    picture = admit(image, mask, grey=options.flag("grey", grey), value_range=value_range)
    _require_size(picture, pyramid_levels)

    planes = principal_planes(picture) if decorrelate else picture.planes
    levels = _levels(first_level(planes, picture.mask), pyramid_levels)
    contrasts = np.ones((pyramid_levels, len(picture.planes)))
    if variant == "paper" or value_range is not None:
        contrasts = in_grey_levels(picture, np.array([level.deviations for level in levels]), value_range)
    features = np.empty(
        (pyramid_levels, len(DIRECTIONS), (NEIGHBOURS + len(_SCALARS)) * len(planes) + NEIGHBOURS)
    )
    describe = _as_printed if variant == "paper" else _per_pixel
    for index, level in enumerate(levels):
        describe(level, contrasts[index], features[index])
    return features.ravel()


def _checked(pyramid_levels: int, variant: str) -> tuple[int, str]:
    levels = options.integer("pyramid_levels", pyramid_levels, 1, MAX_LEVELS)
    return levels, options.choice("variant", variant, ("invariant", "paper"))


def _names(settings: Options, channels: int) -> list[str]:
    n_planes = 1 if settings["grey"] else channels
    planes = [
        f"{'kl' if settings['decorrelate'] else 'c'}{index}_" * (n_planes > 1) for index in range(n_planes)
    ]
    block = [f"{plane}a{index}" for plane in planes for index in range(1, NEIGHBOURS + 1)]
    block += [f"alpha1_{index}" for index in range(1, NEIGHBOURS + 1)]
    block += [plane + name for plane in planes for name in _SCALARS]
    levels = range(settings["pyramid_levels"])
    return [
        f"car_level{level}_{direction}_{name}"
        for level in levels
        for direction in DIRECTIONS
        for name in block
    ]


def _require_size(picture: Picture, n_levels: int) -> None:
    fitting = ((min(picture.shape) - 1) // (SMALLEST_SIDE - 1)).bit_length()
    side = (SMALLEST_SIDE - 1) * 2 ** (n_levels - 1) + 1
    fix = f"use pyramid_levels={fitting}" if fitting else ""
    picture.require_side(side, f"car with pyramid_levels={n_levels}", fix)


def _levels(first: Level, n_levels: int) -> list[Level]:
    levels, least = [first], _LEAST_DEVIATION * first.deviations
    while levels[-1].count >= FEWEST_PIXELS:
        if len(levels) == n_levels:
            return levels
        planes, mask, moments = halve(levels[-1].planes, levels[-1].mask, levels[-1].means)
        levels.append(Level(planes, mask, moments[0], np.maximum(moments[1], least)))
    fitting = len(levels) - 1
    raise ValueError(
        f"the region that mask= selects is too small for car with pyramid_levels={n_levels}: level "
        f"{fitting} has {levels[-1].count} whole neighbourhoods and needs {FEWEST_PIXELS}; "
        + (f"use pyramid_levels={fitting}" if fitting else "select a larger or more solid region")
    )


def _per_pixel(level: Level, contrasts: Doubles, out: Doubles) -> None:
    sums, totals = level.statistics()
    priors = np.array([RELATIVE_PRIOR * level.count] * len(sums))
    models = solve(sums, priors, _FLAT_NEIGHBOURS)
    kernel.per_pixel(models, sums, totals, priors, level.count, contrasts, level.residual_sums(models), out)


def _as_printed(level: Level, contrasts: Doubles, out: Doubles) -> None:
    sums, totals = level.statistics()
    priors = np.maximum(contrasts**-2, _LEAST_PRIOR * level.count)
    models = solve(sums, priors, level.last_neighbours())
    identities = np.broadcast_to(np.eye(NEIGHBOURS + 1), sums.shape)
    densities = level.recurse(priors[:, None, None, None] * identities, freedom=1)
    kernel.as_printed(models, sums, totals, priors, level.count, contrasts, densities, out)


declare(
    Entry(car, "Causal autoregressive (2D CAR) illumination invariants", _names, "fc3", checks=[_checked])
)
