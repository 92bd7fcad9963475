"""`surface`: shape, direction and colour texture, from the pixel up to the whole picture."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from texcore._algorithms import surface as algorithm
from texcore._algorithms.entry import Entry, declare
from texcore._algorithms.surface_distance import VIEW_SEARCH
from texcore._core.arrays import Doubles


def surface(image: ArrayLike, *, grey: bool = False, mask: ArrayLike | None = None) -> Doubles:
    """Describe a surface at up to 13 distances, for a classifier to learn from.

    Each view shows the picture √2 times smaller than the last, and gives 309 numbers: its pixel count, the
    code and first layer of `scale_ladder`'s network, the direction of its autocorrelation, and the contrast
    and joint statistics of log luma and two log colour ratios. A gain on any channel, as from a change of
    lamp or exposure, leaves the colour statistics unchanged. Views under 20 pixels a side are zero, and one
    over 120,000 pixels is cut down to a sample from its middle, which bounds the work.

    This describes all the pixels that it is given. `Recognizer` also finds the texture in a cluttered frame.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        Grey or RGB, at least 24x24. Zero means no light.
    grey : bool, optional
        Ignore colour.
    mask : (H, W) array_like, optional
        Non-zero where pixels count.

    Returns
    -------
    (4017,) ndarray of float64
        The views, finest first. Compared by ``"view_search"``, which learns a cosine from labelled rows and
        searches over zooms from 1/22 to 22.

    Examples
    --------
    >>> from skimage import data
    >>> texcore.features.surface(data.gravel()).shape
    (4017,)
    """
    return algorithm.describe_whole(algorithm.pyramid_of(image, mask, grey))


def _names(settings: Mapping[str, Any], channels: int) -> list[str]:
    return [f"view{index}_{name}" for index in range(algorithm.N_VIEWS) for name in algorithm.VIEW_NAMES]


declare(Entry(surface, "Shape, direction and colour texture at every distance", _names, VIEW_SEARCH))
