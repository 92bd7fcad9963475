"""`scale_ladder`: a learned code for each of a ladder of scales."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.ladder_colour import COLOUR_NAMES, colour_features
from texcore._algorithms.ladder_network import CODE_LENGTH, NETWORK, NETWORK_FILE, encode  # noqa: F401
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
    """Describe a texture at `rungs` scales, each 2^(1/4) coarser, for matching across zoom, light and pose.

    Each rung gives 641 rotation-invariant statistics of local shape, contrast and repetition. A small
    network, trained once on procedural surfaces, turns them into a unit code of 48 numbers and a weight.
    Rungs under 400 pixels are zero. Five numbers in front describe the colour of an RGB image; they are
    zero for a grey one and with `grey=True`, so grey and colour images compare with each other. Hue counts
    little, since lamps change it; `same_lamp=True` makes it count much, for images under one kind of light.
    `network` names the trained weights, so that saved rows are never compared with another network's.

    The length is 5 + 49 * `rungs`, and the smallest image 24x24. Compare rows through
    `Descriptor("scale_ladder")` or `Recognizer`, whose distance searches over zooms from 1/4 to 4.

    >>> from skimage import data
    >>> scale_ladder(data.gravel()).shape
    (789,)
    """
    rungs = options.integer("rungs", rungs, 1, 48)
    grey, same_lamp = options.flag("grey", grey), options.flag("same_lamp", same_lamp)
    options.choice("network", network, [NETWORK])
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
