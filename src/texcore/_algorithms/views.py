"""A picture as cameras further and further away would take it, two to an octave, each of bounded size."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from texcore._core.arrays import Array, Bytes, Doubles, Floats
from texcore._core.kernels import views as kernel
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

Box: TypeAlias = tuple[int, int, int, int]  # top, left, bottom, right

# A larger view is cut down to the first, which bounds the work on each; one far larger, to the second.
_MOST_PIXELS, _SAMPLE_PIXELS = 120_000, 50_000
SMALLEST_SIDE = 20
_WHOLLY_INSIDE = 0.97
_CLIPPED_SHARE, _NEARLY_WHITE = 1e-3, 0.972  # of the samples, at their greatest value; of that value


class View(NamedTuple):
    """Planes in standard deviations about their means, and the pixels that count, or None for all."""

    planes: Floats
    mask: Bytes | None


class Region(NamedTuple):
    """A box of a picture and, unless all of it counts, a mask of any resolution that is stretched over it."""

    box: Box
    mask: Array | None = None


class Pyramid:
    """The octaves of a picture, from which come the views of any part of it."""

    def __init__(self, picture: Picture) -> None:
        planes = picture.planes
        if len(planes) not in (1, 3):
            raise ValueError(
                f"image has {len(planes)} channels, but surface needs 1, or 3 for RGB; "
                "pick one channel, as in image[..., 0], or average them with image.mean(axis=2)"
            )
        if len(planes) == 3 and all(_equal(planes[0], other) for other in planes[1:]):
            planes = planes[:1]
        means, deviations = np.array([picture.moments(index) for index in range(len(planes))]).T.copy()
        gain = 1 / float(deviations.max() or abs(means).max() or 1)
        darkest = min(float(planes.min()), 0.0) if planes.dtype.kind == "f" else 0.0
        self.shape, self.masked = picture.shape, picture.mask is not None
        #: Each plane's value, in a view's units, for no light.
        self.blacks: Doubles = (darkest - means) * gain
        #: Likewise, the value from which a colour plane counts as clipped, if any is.
        self.whites: Floats | None = None
        if len(planes) == 3:
            sample = planes[:, :: 1 + self.shape[0] // 100, :: 1 + self.shape[1] // 100]
            white = sample.max()
            if np.count_nonzero(sample == white) > 2 + _CLIPPED_SHARE * sample.size:
                self.whites = ((_NEARLY_WHITE * (float(white) - darkest) + darkest - means) * gain).astype(
                    "f4"
                )
        self._first = planes, means, gain
        self._octaves: list[Array] = [planes]
        self._masks: list[Array | None] = [None if picture.mask is None else picture.mask[None]]

    @property
    def whole(self) -> Region:
        return Region((0, 0, *self.shape))

    def views(self, region: Region, count: int) -> Iterator[View]:
        """Up to `count` views of a region, each √2 times smaller, while they are large enough."""
        top, left, bottom, right = region.box
        for index in range(count):
            step = 2 ** (index / 2)
            if min(bottom - top, right - left) / step < SMALLEST_SIDE - 0.5:
                return
            yield self.view(region, index, self._bounded(region, step))

    def view(self, region: Region, index: int, box: Box | None = None) -> View:
        """View number `index` of a region, or of a box inside it."""
        octave, step = index // 2, math.sqrt(2) if index % 2 else 1.0
        while len(self._octaves) <= octave:
            self._halve()
        top, left, bottom, right = box = box or region.box
        window = np.s_[:, top >> octave : bottom >> octave, left >> octave : right >> octave]
        planes = self._shrunk(octave, window, step)
        inside, given = None, self._masks[octave]
        if given is not None:
            inside = _shrink(given[window], step)[0] > _WHOLLY_INSIDE
        if region.mask is not None:
            selected = _stretched(region, box, planes.shape[1:])
            inside = selected if inside is None else inside & selected
        return View(planes, None if inside is None or inside.all() else inside.view(np.uint8))

    def _halve(self) -> None:
        mask = self._masks[-1]
        self._octaves.append(self._shrunk(len(self._octaves) - 1, np.s_[:, :, :], 2.0))
        self._masks.append(None if mask is None else _shrink(mask, 2.0))

    def _shrunk(self, octave: int, window: tuple[slice, ...], step: float) -> Floats:
        return _shrink(self._octaves[octave][window], step, *(() if octave else self._first[1:]))

    def _bounded(self, region: Region, step: float) -> Box:
        """The part of a region's box, about its middle, that gives few enough pixels at this step."""
        top, left, bottom, right = region.box
        height, width, most = bottom - top, right - left, _MOST_PIXELS * step**2
        if height * width <= most:
            return region.box
        if height * width > 3 * most:
            most = _SAMPLE_PIXELS * step**2
        rows = int(min(height, max(math.sqrt(most), most / width)))
        columns = int(min(width, most / rows))
        down, across = self._middle(region)
        top += int(np.clip(down * height - rows / 2, 0, height - rows))
        left += int(np.clip(across * width - columns / 2, 0, width - columns))
        return top, left, top + rows, left + columns

    def _middle(self, region: Region) -> tuple[float, float]:
        """Where in its box, from 0 to 1, a region lies deepest."""
        if region.mask is None and self._masks[0] is None:
            return 0.5, 0.5
        from scipy.ndimage import distance_transform_edt

        top, left, bottom, right = region.box
        step = max(min(bottom - top, right - left) // 64, 1)
        rows, columns = np.arange(top, bottom, step), np.arange(left, right, step)
        inside = np.ones((len(rows), len(columns)), bool)
        if self._masks[0] is not None:
            inside &= self._masks[0][0][np.ix_(rows, columns)] != 0
        if region.mask is not None:
            inside &= _stretched(region, region.box, inside.shape)
        depth = distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
        deepest = np.argwhere(depth == depth.max())
        down, across = (deepest[len(deepest) // 2] + 0.5) / depth.shape
        return float(down), float(across)


def _equal(first: Array, second: Array) -> bool:
    return np.array_equal(first[::16], second[::16]) and np.array_equal(first, second)


def _stretched(region: Region, box: Box, shape: tuple[int, ...]) -> Array:
    """A region's mask at the centres of the pixels of a view of `box`."""
    assert region.mask is not None
    indices = []
    for axis, length in enumerate(shape):
        centres = box[axis] + (np.arange(length) + 0.5) * (box[axis + 2] - box[axis]) / length
        shares = (centres - region.box[axis]) / (region.box[axis + 2] - region.box[axis])
        indices.append((shares * region.mask.shape[axis]).astype(np.intp))
    selected: Array = region.mask.take(indices[0], 0).take(indices[1], 1)
    return selected


def _shrink(planes: Array, step: float, pivots: Doubles | None = None, gain: float = 1.0) -> Floats:
    (rows, down), (columns, across) = (_taps(length, step) for length in planes.shape[1:])
    out = np.empty((len(planes), len(rows), len(columns)), np.float32)
    lines = np.empty((threads_for(3 * out.size), planes.shape[2]), np.float32)
    pivots = np.zeros(len(planes)) if pivots is None else pivots
    kernel.shrink(planes, pivots, gain, rows, down, columns, across, lines, out)
    return out


@lru_cache(maxsize=256)
def _taps(length: int, step: float) -> tuple[Array, Floats]:
    """For pixels `step` wide, the source pixels and their weights under a triangle two steps wide."""
    centres = (np.arange(max(int(length / step), 1)) + 0.5) * step
    sources = np.floor(centres - 0.5).astype(np.intc)[:, None] + np.arange(
        -1, kernel.N_TAPS - 1, dtype=np.intc
    )
    weights = np.clip(1 - abs(sources + 0.5 - centres[:, None]) / step, 0, 1)
    return sources.clip(0, length - 1), (weights / weights.sum(axis=1)[:, None]).astype(np.float32)
