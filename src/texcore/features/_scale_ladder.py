"""`scale_ladder`: a learned code for each of a ladder of scales."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.ladder_distance import CODE_LENGTH, COLOUR_NAMES
from texcore._algorithms.rungs import FEWEST_PIXELS, rung_statistics
from texcore._core import options
from texcore._core.arrays import Doubles, Floats
from texcore._core.gate import admit
from texcore._core.kernels import ladder_code, power_sums
from texcore._core.picture import Picture

NETWORK = "v1"  # saved rows carry this name, so other weights need another
NETWORK_FILE = Path(__file__).with_name("scale_ladder.npz")
MOST_DEVIATIONS = 6  # a statistic is clipped this far from its mean over the training pictures
HALF_WEIGHT_PIXELS = 15_000  # a rung of this size has half the squared weight of an endless one
CONFIDENCE_RANGE = 1.5  # the network scales a rung's weight by up to e to this power, either way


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
    ladder[: len(statistics)] = _encoded(statistics, n_pixels)
    coloured = not grey and np.ndim(image) == 3
    colour = _colour(admit(image, mask), same_lamp) if coloured else np.zeros(len(COLOUR_NAMES))
    return np.concatenate([colour, ladder.ravel()])


def scale_ladder_names(settings: Mapping[str, Any], channels: int) -> list[str]:
    parts = ["weight", *(f"code{index}" for index in range(CODE_LENGTH))]
    return [*COLOUR_NAMES, *(f"rung{rung}_{part}" for rung in range(settings["rungs"]) for part in parts)]


@cache
def _network() -> dict[str, Floats]:
    with np.load(NETWORK_FILE) as arrays:
        return {name: np.ascontiguousarray(arrays[name], np.float32) for name in arrays}


def _encoded(statistics: Doubles, n_pixels: Doubles) -> Doubles:
    """Each rung's weight and unit code."""
    network = _network()
    scratch = np.empty(len(network["summary"]) + len(network["out"]), np.float32)
    raw = np.empty((len(statistics), 1 + CODE_LENGTH), np.float32)
    ladder_code.encode(statistics, MOST_DEVIATIONS, scratch, raw, **network)
    out = raw.astype(np.float64)
    out[:, 1:] /= np.linalg.norm(out[:, 1:], axis=1, keepdims=True)
    confidence = np.exp(CONFIDENCE_RANGE * np.tanh(out[:, 0]))
    out[:, 0] = confidence * np.sqrt(n_pixels / (n_pixels + HALF_WEIGHT_PIXELS))
    return out


def _colour(picture: Picture, same_lamp: bool) -> Doubles:
    """How much hue counts; the skewness of red and blue less green's, which gains leave alone; the hue."""
    planes = picture.planes
    if len(planes) == 1 or (np.array_equal(planes[0], planes[1]) and np.array_equal(planes[1], planes[2])):
        return np.zeros(len(COLOUR_NAMES))
    pivot = float(planes[1].flat[0 if picture.mask is None else picture.mask.argmax()])
    sums = np.zeros((3, 3, picture.shape[1]))
    for plane, plane_sums in zip(planes, sums, strict=True):
        power_sums.add_columns(plane, picture.mask, pivot, plane_sums)
    n_pixels = planes[0].size if picture.mask is None else np.count_nonzero(picture.mask)
    means, squares, cubes = sums.sum(axis=2).T / n_pixels
    variances = np.maximum(squares - means**2, 0)
    deviations, varies = np.sqrt(variances), variances > 1e-8 * squares
    skews = np.divide(cubes - 3 * means * variances - means**3, deviations**3, out=np.zeros(3), where=varies)
    red, green, blue = means
    chroma = np.array([red - green, (red + green) / 2 - blue])
    # Near grey the hue is mostly noise, so there it fades to zero.
    hue = chroma / np.hypot(np.hypot(*chroma), deviations.mean() / 4)
    return np.array([0.6 if same_lamp else 0.06, skews[0] - skews[1], skews[2] - skews[1], *hue])
