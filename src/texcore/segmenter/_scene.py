"""An image of any size, read as standardised float tiles."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.fill import mirror_outside
from texcore._core import options
from texcore._core.arrays import Array, Bytes, Floats
from texcore._core.gate import admit
from texcore.segmenter._maps import halved

SMALLEST_SIDE = 32
MOST_SHRINK = 16
_SAMPLE_PIXELS = 30_000
_TAILS = 0.03  # of the values at each end, such as pores and glints, which do not count towards the exposure
_MOST_DEVIATIONS = 30


class Box(NamedTuple):
    """A rectangle of pixels, which may reach past the image."""

    top: int
    left: int
    height: int
    width: int

    def grown(self, margin: int) -> "Box":
        """With a margin all round."""
        return Box(self.top - margin, self.left - margin, self.height + 2 * margin, self.width + 2 * margin)

    def rounded(self, multiple: int) -> "Box":
        """With its sides rounded up."""
        return Box(
            self.top, self.left, self.height + -self.height % multiple, self.width + -self.width % multiple
        )

    def within(self, outer: "Box") -> "Box":
        """The part that lies in another box."""
        top, left = max(self.top, outer.top), max(self.left, outer.left)
        bottom = min(self.top + self.height, outer.top + outer.height)
        right = min(self.left + self.width, outer.left + outer.width)
        return Box(top, left, bottom - top, right - left)

    def slices(self, origin: "Box | None" = None) -> tuple[slice, slice]:
        """Its rows and columns in the image, or in an array that holds the box `origin`."""
        top, left = (self.top - origin.top, self.left - origin.left) if origin else self[:2]
        return slice(top, top + self.height), slice(left, left + self.width)

    def tiles(self, side: int) -> Iterator["Box"]:
        """Squares that cover it, cut off at its edges."""
        for top in range(self.top, self.top + self.height, side):
            for left in range(self.left, self.left + self.width, side):
                yield Box(top, left, side, side).within(self)


class Scene:
    """An image that has passed the gate, and the exposure of each channel. `inside` is its mask or None."""

    def __init__(self, image: ArrayLike, mask: ArrayLike | None = None) -> None:
        picture = admit(image, mask, crop=False)
        picture.require_side(SMALLEST_SIDE, "Segmenter")
        self.planes: Array = picture.planes
        self.inside: Array | None = None if picture.mask is None else picture.mask.view(bool)
        if len(self.planes) == 3 and all(np.array_equal(self.planes[0], other) for other in self.planes[1:]):
            self.planes = self.planes[:1]
        sample = self.sample().astype(np.float64)
        trimmed = sample.clip(*np.quantile(sample, [_TAILS, 1 - _TAILS], axis=1, keepdims=True))
        self.means = trimmed.mean(axis=1)
        deviations = np.maximum(trimmed.std(axis=1), sample.std(axis=1) / 3)
        if len(deviations) == 3:  # a colour that barely varies holds only noise
            deviations = np.maximum(deviations, deviations.max() / 4)
        self.gains = 1 / np.where(
            deviations > 1e-12 * abs(self.means), deviations, np.maximum(abs(self.means), 1)
        )

    @property
    def box(self) -> Box:
        """The whole image."""
        return Box(0, 0, *self.planes.shape[1:])

    def sample(self) -> Array:
        """`(channels, n)` stored values from all over the mask."""
        flat = self.planes.reshape(len(self.planes), -1)
        count = flat.shape[1] if self.inside is None else int(np.count_nonzero(self.inside))
        step = count // _SAMPLE_PIXELS | 1
        while np.gcd(step, self.box.width) > 1:  # or it would keep to a few columns
            step += 2
        if self.inside is None:
            return flat[:, ::step]
        sample = flat[:, ::step][:, self.inside.ravel()[::step]]
        return sample if sample.size else flat[:, self.inside.argmax(), None]

    def counted(self, box: Box) -> Array:
        """Which pixels of a box are in the image and its mask."""
        inside, part = np.zeros(box[2:], bool), box.within(self.box)
        inside[part.slices(box)] = True if self.inside is None else self.inside[part.slices()]
        return inside

    def tiles(self, side: int) -> list[Box]:
        """The squares of a grid that hold any of the mask."""
        return [
            tile for tile in self.box.tiles(side) if self.inside is None or self.inside[tile.slices()].any()
        ]

    def read(self, box: Box) -> Floats:
        """The standardised channels of a box, mirrored at the edges of the image and of the mask."""
        part = box.within(self.box)
        planes = np.empty((len(self.planes), *part[2:]), np.float32)
        for stored, mean, gain, plane in zip(self.planes, self.means, self.gains, planes, strict=True):
            exact = np.promote_types(stored.dtype, np.float32).type
            np.multiply(stored[part.slices()] - exact(mean), exact(gain), out=plane, casting="same_kind")
        planes.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=planes)
        if self.inside is not None and (inside := self.inside[part.slices()]).any() and not inside.all():
            mirror_outside(planes, inside.view(np.uint8))
        if part == box:
            return planes
        pads = [(span.start, side - span.stop) for span, side in zip(part.slices(box), box[2:], strict=True)]
        return np.pad(planes, [(0, 0), *pads], "symmetric")

    def shrunk(self, factor: int) -> "Scene":
        """The means of squares of `factor` pixels, which is a power of two."""
        if factor == 1:
            return self
        small = copy.copy(self)
        shape = [-(-side // factor) for side in self.box[2:]]
        small.planes = np.empty((len(self.planes), *shape), np.float32)
        small.inside = None if self.inside is None else np.empty(shape, bool)
        small.means, small.gains = np.zeros_like(self.means), np.ones_like(self.gains)
        for tile in small.box.tiles(1024 // factor):
            large = Box(*(factor * number for number in tile))
            small.planes[:, *tile.slices()] = halved(self.read(large), factor.bit_length() - 1)
            if small.inside is not None:
                small.inside[tile.slices()] = pooled(self.counted(large), factor)
        return small


def pooled(labels: Bytes, factor: int) -> Bytes:
    """The largest value in each square of `factor` pixels."""
    rows = np.maximum.reduceat(labels, np.arange(0, len(labels), factor))
    return np.maximum.reduceat(rows, np.arange(0, labels.shape[1], factor), axis=1)


def checked_shrink(value: object) -> int:
    """A factor that `Scene.shrunk` takes."""
    factor = options.integer("shrink", value, 1, MOST_SHRINK)
    if factor & (factor - 1):
        raise ValueError(f"shrink={factor} must be a power of two")
    return factor
