"""The five numbers for colour in front of a `scale_ladder` row."""

import numpy as np

from texcore._core.arrays import Doubles
from texcore._core.kernels import power_sums
from texcore._core.picture import Picture

COLOUR_NAMES = ("hue_strength", "tint_red", "tint_blue", "hue_red", "hue_yellow")


def colour_features(picture: Picture, same_lamp: bool) -> Doubles:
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
