"""`scale_ladder`: a learned code for each of a ladder of scales."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.entry import Entry, declare
from texcore._algorithms.ladder_colour import COLOUR_NAMES, colour_features
from texcore._algorithms.ladder_distance import SHIFT_SEARCH
from texcore._algorithms.ladder_network import CODE_LENGTH, NETWORK, encode
from texcore._algorithms.rungs import FEWEST_PIXELS, rung_statistics
from texcore._core import options
from texcore._core.arrays import Doubles
from texcore._core.gate import admit


def scale_ladder(
    image: ArrayLike,
    *,
    rungs: int = 16,
    grey: bool = False,
    same_lamp: bool = False,
    network: str = NETWORK,
    mask: ArrayLike | None = None,
) -> Doubles:
    """Describe a texture at a ladder of scales, for matching across zoom, light and pose.

    Each rung gives 641 rotation-invariant statistics of local shape, contrast and repetition. A small
    network, trained once on procedural surfaces, turns them into a weight and a unit code of 48 numbers.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        A grey or RGB image of at least 24x24 pixels.
    rungs : int, default 16
        The number of scales, up to 48. Each is 2^(1/4) coarser than the last. If the texture's finest detail
        spans many pixels, shrink the image or add 4 rungs for each doubling.
    grey : bool, default False
        Ignore colour.
    same_lamp : bool, default False
        Let hue count much, for images under one kind of light and white balance. By default it counts
        little, since lamps change it.
    network : {"v1"}, default "v1"
        The trained weights. Saved files record the name, so their rows are never compared with another
        network's.
    mask : array_like of shape (H, W), optional
        The pixels to describe. A rung counts those of its pixels that draw over 97% of their value from
        inside the mask.

    Returns
    -------
    ndarray of shape (5 + 49 * rungs,)
        Five numbers for colour, then each rung's weight and code. The colour is zero for a grey image, which
        therefore compares with RGB ones. A rung of under 400 pixels is zero.

    Notes
    -----
    Compare rows through `Descriptor("scale_ladder")` or a `Recognizer`, whose distance searches over zooms
    from 1/4 to 4. L1 or L2 on the rows does not.

    Examples
    --------
    >>> from skimage import data
    >>> scale_ladder(data.gravel()).shape
    (789,)
    """
    rungs = _checked(rungs, network)
    grey, same_lamp = options.flag("grey", grey), options.flag("same_lamp", same_lamp)
    picture = admit(image, mask, grey=True)
    picture.require_side(24, "scale_ladder")
    statistics, n_pixels = rung_statistics(picture.standardised(), picture.mask, rungs)
    if not len(statistics):
        raise ValueError(
            f"the region that mask= selects is too small for scale_ladder, which needs {FEWEST_PIXELS} "
            "pixels with all their neighbours inside it; use a larger or less ragged one"
        )
    ladder = np.zeros((rungs, 1 + CODE_LENGTH))
    ladder[: len(statistics)] = encode(statistics, n_pixels)
    coloured = not grey and np.ndim(image) == 3
    colour = colour_features(admit(image, mask), same_lamp) if coloured else np.zeros(len(COLOUR_NAMES))
    return np.concatenate([colour, ladder.ravel()])


def scale_ladder_names(settings: Mapping[str, Any], channels: int) -> list[str]:
    parts = ["weight", *(f"code{index}" for index in range(CODE_LENGTH))]
    return [*COLOUR_NAMES, *(f"rung{rung}_{part}" for rung in range(settings["rungs"]) for part in parts)]


def _checked(rungs: int, network: str) -> int:
    options.choice("network", network, [NETWORK])
    return options.integer("rungs", rungs, 1, 48)


declare(
    Entry(
        scale_ladder,
        "Learned codes at a ladder of scales, matched across zoom",
        scale_ladder_names,
        SHIFT_SEARCH,
        checks=[_checked],
    )
)
