"""How badly a causal autoregressive model predicts each pixel."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.car_model import (
    FEWEST_PIXELS,
    RELATIVE_PRIOR,
    SMALLEST_SIDE,
    first_level,
    in_grey_levels,
)
from texcore._algorithms.car_plan import DIRECTIONS, NEIGHBOURS, REACH
from texcore._core import options
from texcore._core.arrays import Doubles, ValueRange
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
    directions and summed over planes. Densities are per deviation of the plane, so gain and offset change
    nothing; with `value_range` they are per 255th of it, so that maps of different images compare.

    The 3 pixels at the border repeat their inner neighbour. With a mask the result is a masked array that
    hides each pixel within 3 of one left out. The smallest image is 12x12.

    >>> cloth = np.sin(np.arange(64))[:, None] + np.random.default_rng(0).normal(0, 0.05, (64, 64))
    >>> cloth[40, 20] += 0.5
    >>> divmod(int(car_surprise(cloth).argmax()), 64)
    (40, 20)
    """
    picture = admit(image, mask, grey=options.flag("grey", grey), crop=False)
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
    if mask is None and not np.ma.isMaskedArray(image):
        return surprise
    shown = np.pad(level.support[core], REACH, mode="edge")
    return np.ma.MaskedArray(surprise, mask=(shown if picture.mask is None else shown & picture.mask) == 0)
