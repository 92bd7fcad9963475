"""What the band-pass transforms and their statistics share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._core.arrays import Doubles, Floats, ValueRange
from texcore._core.gate import admit
from texcore._core.picture import Picture

# Beyond this standard deviation, the square of a filter's response would overflow float32.
_MOST_CONTRAST = 1e15


def contrast(picture: Picture, index: int, value_range: ValueRange | None) -> float:
    """A plane's standard deviation in units of the width of `value_range`, or 1 without one."""
    if value_range is None:
        return 1.0
    low, high = picture.stored_range(value_range)
    share = picture.moments(index)[1] / (high - low)
    if share > _MOST_CONTRAST:
        raise ValueError(f"image varies far more than value_range={value_range}; rescale one of them")
    return share


def centred(picture: Picture, index: int = 0, value_range: ValueRange | None = None) -> Floats:
    """A plane without its mean, in units of its standard deviation or else of the width of `value_range`."""
    plane = picture.standardised(index)
    if value_range is not None:
        plane *= contrast(picture, index, value_range)
    return plane


def admit_whole(image: ArrayLike, what: str, **handling: Any) -> Picture:
    """The grey picture, for a transform that cannot leave pixels out."""
    picture = admit(image, grey=True, **handling)
    if picture.mask is not None or picture.shape != np.shape(image)[:2]:
        raise ValueError(
            f"image has masked pixels or an area without data, but {what} cannot honour a mask; "
            "crop it to a rectangle, or use gabor"
        )
    return picture


def mean_and_deviation(means: Doubles) -> Doubles:
    """Turn a last axis of (mean, mean square) into (mean, standard deviation), in place."""
    means[..., 1] = np.sqrt(np.maximum(means[..., 1] - means[..., 0] ** 2, 0))
    return means
