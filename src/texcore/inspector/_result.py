"""What an inspection gives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from texcore._core.arrays import Array, Floats
from texcore._core.picture import Picture
from texcore.inspector._grid import CELL, enlarge
from texcore.inspector._severity import softplus
from texcore.inspector._tiles import Box

# A region ends at this share of its peak, or where the odds of a defect are 20 to 1 if that is lower.
_OUTLINE_SHARE, _HIGHEST_OUTLINE = 0.3, 3.0


@dataclass(frozen=True)
class Region:
    """One defect.

    Attributes
    ----------
    box : tuple of int
        `(top, left, bottom, right)`, so that `image[top:bottom, left:right]` holds the region.
    area : int
        Its number of pixels.
    peak : float
        The highest value of the map in it.
    position : tuple of int
        The row and column of that peak.
    """

    box: tuple[int, int, int, int]
    area: int
    peak: float
    position: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Inspection:
    """The result for one image.

    Attributes
    ----------
    score : float
        The highest value of `map`. Scores from one inspector compare between images.
    defective : bool
        Whether `score` is above `threshold`.
    threshold : float
        The inspector's threshold.
    regions : tuple of Region
        The defects, the worst first. An image that passes has none.
    map : (H, W) float32 array
        How unlike a good surface each pixel is: near 0 if it is sound, and 0 outside the mask.
    flagged : (H, W) bool array
        The pixels of the regions.
    """

    score: float
    defective: bool
    threshold: float
    regions: tuple[Region, ...]
    map: NDArray[np.float32] = field(repr=False)
    flagged: NDArray[np.bool_] = field(repr=False)


def surprise(odds: float) -> float:
    """Minus the log probability of being sound, from the log odds of a defect."""
    return float(np.logaddexp(0, odds))


def odds_of(score: float) -> float:
    """The inverse of `surprise`."""
    return score + math.log(max(-math.expm1(-score), 1e-13))


def pixel_map(odds: Floats, picture: Picture) -> Floats:
    """The `surprise` of each pixel, from the log odds of each cell."""
    values: Floats = enlarge(softplus(odds)[None], CELL, picture.shape)[0]
    if picture.mask is not None:
        values *= picture.mask
    return values


def report(values: Floats, threshold: float) -> Inspection:
    """The verdict and the regions of a map."""
    score, regions = float(values.max()), []
    flagged = np.zeros(values.shape, bool)
    if score > threshold:
        outline = max(_HIGHEST_OUTLINE, threshold / 3)
        # Peaks that a lower ridge joins are one defect.
        for box, held in _components(values > min(threshold / 2, outline), values, threshold):
            held[held <= min(_OUTLINE_SHARE * float(held.max()), outline)] = 0
            tight = _bounds(held > 0)
            held, (rows, columns) = held[tight], _moved(tight, box)
            flagged[rows, columns] |= held > 0
            row, column = divmod(int(held.argmax()), held.shape[1])
            corners = rows.start, columns.start, rows.stop, columns.stop
            position = rows.start + row, columns.start + column
            regions.append(Region(corners, int(np.count_nonzero(held)), float(held[row, column]), position))
    regions.sort(key=lambda region: -region.peak)
    return Inspection(score, score > threshold, threshold, tuple(regions), values, flagged)


def _components(chosen: Array, values: Floats, threshold: float) -> Iterator[tuple[Box, Floats]]:
    """For each connected part that peaks above the threshold: its box, and its values with 0 around them."""
    from scipy import ndimage

    outer = _bounds(chosen)
    labels, _ = ndimage.label(chosen[outer], np.ones((3, 3)))
    for label, inner in enumerate(ndimage.find_objects(labels), 1):
        held = values[outer][inner] * (labels[inner] == label)
        if float(held.max()) > threshold:
            yield _moved(inner, outer), held


def _bounds(chosen: Array) -> Box:
    rows, columns = (np.flatnonzero(chosen.any(axis=axis)).tolist() for axis in (1, 0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def _moved(inner: Box, outer: Box) -> Box:
    """A box within another, in that one's own frame."""
    rows, columns = (
        slice(by.start + cut.start, by.start + cut.stop) for cut, by in zip(inner, outer, strict=True)
    )
    return rows, columns
