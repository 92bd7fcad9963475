"""Causal autoregressive (2D CAR) illumination invariants."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._core import options
from texcore._core.arrays import Array, Doubles, ValueRange
from texcore._core.gate import admit
from texcore._core.picture import Picture
from texcore.features import _car_invariants as invariants
from texcore.transforms._car_model import (
    FEWEST_PIXELS,
    SMALLEST_SIDE,
    Level,
    in_grey_levels,
    plane_moments,
    support_of,
)
from texcore.transforms._car_plan import DIRECTIONS, NEIGHBOURS
from texcore.transforms._decorrelate import principal_planes
from texcore.transforms._pyramid import halve

__all__ = ["car"]

MAX_LEVELS = 12
# A level is standardised by at least this share of the image's deviation, so rounding error stays small.
_LEAST_DEVIATION = 1e-5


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
    """Coefficients and illumination invariants of causal autoregressive models on a Gaussian pyramid.

    At each level, each centred plane is predicted from 14 earlier neighbours, in three scan directions. A
    level and direction give each plane's 14 coefficients, their 14 sums over planes (α1), and each plane's
    15 scalars α2..α4 and β1..β12. `decorrelate` first turns the colours to their principal axes.

    `variant="invariant"` takes every sum per pixel, under a prior relative to the plane's variance. It does
    not depend on the pixel count nor, without `decorrelate`, on a gain and an offset of each plane.
    `variant="paper"` keeps the printed formulas, the pixel-by-pixel recursion and an identity prior, so it
    depends on size and contrast. That prior presumes values of 0..255: `value_range` maps others there. In
    the invariant variant, `value_range` lets β1, β2, β8 and β9 keep the contrast.

    Length: 3 * pyramid_levels * (29 * planes + 14), so 516 for grey and 1212 for RGB. Distance: "fc3".
    The top level needs a side of 12, so the image needs 89 for four levels and 177 for five.
    After Vácha and Haindl (2024). The prior, scan directions and pyramid filter are reconstructed.

    >>> image = np.random.default_rng(0).random((100, 100, 3))
    >>> car(image).shape
    (1212,)
    >>> np.allclose(car(image * [2, 1, 0.5] + 7), car(image))
    True
    """
    pyramid_levels = options.integer("pyramid_levels", pyramid_levels, 1, MAX_LEVELS)
    decorrelate = options.flag("decorrelate", decorrelate)
    variant = options.choice("variant", variant, ("invariant", "paper"))
    picture = admit(image, mask, grey=options.flag("grey", grey))
    _require_size(picture, pyramid_levels)

    levels = _levels(picture, principal_planes(picture) if decorrelate else picture.planes, pyramid_levels)
    contrasts = np.ones((pyramid_levels, len(picture.planes)))
    if variant == "paper" or value_range is not None:
        contrasts = in_grey_levels(picture, np.array([level.deviations for level in levels]), value_range)
    if variant == "paper":
        values = np.array(list(map(invariants.as_printed, levels, contrasts)))
    else:
        values = invariants.per_pixel(levels, contrasts)

    coefficients, scalars = values.swapaxes(1, 2)[..., :NEIGHBOURS], values.swapaxes(1, 2)[..., NEIGHBOURS:]
    parts = (coefficients, coefficients.sum(axis=2), scalars)
    return np.concatenate([part.reshape(pyramid_levels, len(DIRECTIONS), -1) for part in parts], axis=2).ravel()


def car_names(chosen: Mapping[str, Any], channels: int) -> list[str]:
    n_planes = 1 if chosen["grey"] else channels
    planes = [f"{'kl' if chosen['decorrelate'] else 'c'}{index}_" * (n_planes > 1) for index in range(n_planes)]
    block = [f"{plane}a{index}" for plane in planes for index in range(1, NEIGHBOURS + 1)]
    block += [f"alpha1_{index}" for index in range(1, NEIGHBOURS + 1)]
    block += [plane + name for plane in planes for name in invariants.NAMES]
    levels = range(chosen["pyramid_levels"])
    return [f"car_level{level}_{direction}_{name}" for level in levels for direction in DIRECTIONS for name in block]


def _require_size(picture: Picture, n_levels: int) -> None:
    fitting = ((min(picture.shape) - 1) // (SMALLEST_SIDE - 1)).bit_length()
    side = (SMALLEST_SIDE - 1) * 2 ** (n_levels - 1) + 1
    mend = f"use pyramid_levels={fitting}" if fitting else ""
    picture.require_side(side, f"car with pyramid_levels={n_levels}", mend)


def _levels(picture: Picture, planes: Array, n_levels: int) -> list[Level]:
    levels: list[Level] = []
    mask = picture.mask
    for index in range(n_levels):
        if levels:
            planes, mask = halve(planes, mask, levels[-1].means)
        support = support_of(planes.shape[1:], mask)
        if mask is not None and (count := np.count_nonzero(support)) < FEWEST_PIXELS:
            raise ValueError(
                f"the region that mask= selects is too small for car with pyramid_levels={n_levels}: level "
                f"{index} has {count} whole neighbourhoods and needs {FEWEST_PIXELS}; "
                + (f"use pyramid_levels={index}" if index else "select a larger or more solid region")
            )
        means, deviations = plane_moments(planes, mask)
        if levels:
            deviations = np.maximum(deviations, _LEAST_DEVIATION * levels[0].deviations)
        levels.append(Level(planes, means, deviations, support))
    return levels
