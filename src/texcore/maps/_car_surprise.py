"""How badly a causal autoregressive model predicts each pixel."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.car_model import (
    FEWEST_PIXELS,
    RELATIVE_PRIOR,
    SMALLEST_SIDE,
    Level,
    first_level,
    in_grey_levels,
)
from texcore._algorithms.car_plan import DIRECTIONS, NEIGHBOURS, REACH
from texcore._core import options
from texcore._core.arrays import Array, Doubles, ValueRange
from texcore._core.gate import admit

# The prior is the image's own mean statistics, worth this many pixels. From a blank prior, the pixels where
# a scan starts would all look like defects.
_PRIOR_PIXELS = 256


def car_surprise(
    image: ArrayLike,
    *,
    grey: bool = False,
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
) -> Doubles:
    """Each pixel's negative log prediction probability, as `(H, W)` nats: high at a surface's defects.

    The model of `features.car` scans each plane, predicts a pixel from its 14 earlier neighbours, and then
    learns from it. The map is -ln of the Student density that it gave the pixel, averaged over the three
    directions and summed over planes. Densities are per standard deviation of the plane, so gain and offset
    change nothing.

    A hot pixel or stuck line stands out, but the model does not learn from it, so the rest of the map stays
    as it was. The 3 pixels at the border repeat their inner neighbour. The smallest image is 12x12.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, C)
        The surface.
    grey : bool
        Scan the luma alone.
    value_range : (low, high), optional
        The values of black and white. Densities are then per 255th of it, so that maps of different images
        compare, and every pixel counts as it is.
    mask : array_like of shape (H, W), optional
        True where pixels count.

    Returns
    -------
    ndarray of shape (H, W)
        The surprise in nats. With a mask it is a masked array that hides each pixel within 3 of one left out.

    References
    ----------
    Vácha and Haindl (2024) give the model and its recursion.

    Examples
    --------
    >>> cloth = np.sin(np.arange(64))[:, None] + np.random.default_rng(0).normal(0, 0.05, (64, 64))
    >>> cloth[40, 20] += 0.5
    >>> divmod(int(car_surprise(cloth).argmax()), 64)
    (40, 20)
    """
    grey = options.flag("grey", grey)
    given = admit(image, mask, grey=grey, crop=False, value_range=value_range, outliers="keep")
    picture = given.clean or given
    picture.require_side(SMALLEST_SIDE, "car_surprise")
    level = first_level(picture.planes, picture.mask)
    if level.count < FEWEST_PIXELS:
        raise ValueError(
            f"the region that mask= selects is too small for car_surprise: it has {level.count} whole "
            f"neighbourhoods and needs {FEWEST_PIXELS}; select a larger or more solid region"
        )
    unit = (
        0.0 if value_range is None else np.log(in_grey_levels(picture, level.deviations, value_range)).sum()
    )

    typical = level.statistics()[0] / level.count + RELATIVE_PRIOR * np.eye(NEIGHBOURS + 1)
    sums = level.blank_planes()
    level.recurse(_PRIOR_PIXELS * typical, _PRIOR_PIXELS, sums)

    core = np.s_[..., REACH:-REACH, REACH : picture.shape[1] - REACH]
    surprise: Doubles = np.pad(
        sums[0][core] if len(sums) == 1 else sums[core].sum(axis=0), REACH, mode="edge"
    )
    surprise /= len(DIRECTIONS)
    surprise += unit
    if given is not picture:
        _add_outliers(surprise, given.planes, level, typical)
    if mask is None and picture.mask is None and not np.ma.isMaskedArray(image):
        return surprise
    shown = np.pad(level.support[core], REACH, mode="edge")
    return np.ma.MaskedArray(surprise, mask=(shown if picture.mask is None else shown & picture.mask) == 0)


def _add_outliers(surprise: Doubles, planes: Array, level: Level, typical: Doubles) -> None:
    """Add what the Student density falls by, from each outlier's stand-in to its own value."""
    freedom = _PRIOR_PIXELS + level.count
    variances = np.linalg.cholesky(typical)[..., -1, -1] ** 2  # of a residual, by plane and direction
    for plane, clean, gain, variance in zip(planes, level.planes, level.gains, variances, strict=True):
        at = plane != clean if level.mask is None else (plane != clean) & (level.mask != 0)
        squares = ((plane[at] - clean[at]) * gain)[:, None] ** 2 / variance
        surprise[at] += (freedom + 1) / 2 * np.log1p(squares / freedom).mean(axis=1)
