"""From an image of any kind and size to tiles of bounded size, at full scale and reduced."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.fill import mirror_outside
from texcore._core.arrays import Array, Floats
from texcore._core.gate import admit
from texcore._core.picture import Picture
from texcore.inspector._cells import Cells, describe
from texcore.inspector._grid import CELL, halve, touched

SMALLEST_SIDE = 16
ZOOM = 4  # from one scale to the next
_LEAST_REDUCED_SIDE = 160
_TILE_SIDE, _MARGIN, _ALIGNMENT = 1024, 96, 32
_LEAST_CONTRAST = 0.008

Box = tuple[slice, slice]


class Kind(NamedTuple):
    """What sort of image a model is for."""

    n_channels: int
    is_neutral: bool  # grey, though it may be stored as colour
    is_signed: bool  # with no true zero, as in heights or standardised values
    gain: float  # above 1 for values that vary little about a large offset


class Tile(NamedTuple):
    """`kept` is the part of the finest level that is clear of cut edges, and `place` is where it belongs."""

    levels: list[Cells]
    kept: Box
    place: Box


def admitted(image: ArrayLike, mask: ArrayLike | None = None, kind: Kind | None = None) -> Picture:
    """The checked image, with its outliers: here they may be the defects."""
    picture = admit(image, mask, grey=kind is not None and kind.n_channels == 1, crop=False, outliers="keep")
    picture.require_side(SMALLEST_SIDE, "inspection")
    count = len(picture.planes)
    if kind and count != kind.n_channels and not (count == 1 and kind.is_neutral):
        found = "is grey" if count == 1 else f"has {count} channels"
        raise ValueError(
            f"image {found}, but the good images have {kind.n_channels} channels; "
            "give it with the same channels, or fit on images like it"
        )
    if kind and not kind.is_signed and np.mean(_glance(picture) < 0) > 0.1:
        raise ValueError("image has many negative values, but the good images have none; scale all alike")
    return picture


def kind_of(picture: Picture) -> Kind:
    values = _glance(picture)
    is_signed = bool(np.mean(values < 0) > 0.01)
    contrast = 1 if is_signed or not values.mean() else values.std(axis=1).mean() / values.mean()
    gain = float(np.clip(_LEAST_CONTRAST / contrast, 1, 1e3)) if contrast else 1.0
    return Kind(len(values), bool((values == values[0]).all()), is_signed, gain)


def common_kind(kinds: Sequence[Kind]) -> Kind:
    """The kind that all of these can be read as: grey, if some are grey and others RGB."""
    counts, neutral, signed, gains = zip(*kinds, strict=True)
    count = 1 if set(counts) == {1, 3} else counts[0]
    return Kind(count, count == 1 or all(neutral), any(signed), min(gains))


def _glance(picture: Picture) -> Array:
    """`(C, n)` of the selected pixels, with the caller's zero."""
    step = int((picture.planes[0].size / 2000) ** 0.5) | 1
    values = picture.planes[:, ::step, ::step].reshape(len(picture.planes), -1)
    if picture.mask is not None and picture.mask[::step, ::step].any():
        values = values[:, picture.mask[::step, ::step].ravel() != 0]
    return np.subtract(values, picture.stored_range((0, 1))[0], dtype=np.float64)


class Scale:
    """An image at one scale. Its pixels are converted a tile at a time."""

    def __init__(self, planes: Array, inside: Array | None, zero: float, kind: Kind) -> None:
        self._planes, self._inside, self._zero, self._kind = planes, inside, zero, kind
        self.shape: tuple[int, int] = planes.shape[1], planes.shape[2]
        height, width = self.shape
        self.cell_shape = -(-height // CELL), -(-width // CELL)
        longest = max(_TILE_SIDE**2 // min(height, width, _TILE_SIDE), _TILE_SIDE)
        self.boxes = [
            box
            for box in itertools.product(_cuts(height, longest), _cuts(width, longest))
            if inside is None or inside[box].any()
        ]

    def tile(self, box: Box) -> Tile:
        wide = _widened(box, _MARGIN)
        levels = describe(*self._read(wide), self._kind.gain)
        return Tile(levels, _shrunk(box, CELL, wide), _shrunk(box, CELL))

    def reduced(self) -> "Scale":
        inside = None if self._inside is None else touched(self._inside, ZOOM)
        planes = np.zeros((self._kind.n_channels, *(-(-side // ZOOM) for side in self.shape)), np.float32)
        for box in self.boxes:
            wide = _widened(box, 2 * ZOOM)
            planes[:, *_shrunk(box, ZOOM)] = halve(self._read(wide)[0], 2)[:, *_shrunk(box, ZOOM, wide)]
        return Scale(planes, inside, 0.0, self._kind)

    def _read(self, box: Box) -> tuple[Floats, Array | None]:
        stored = self._planes[:, *box]
        planes = (stored - self._zero if self._zero else stored).astype(np.float32)
        if self._zero or stored.dtype.kind == "f":
            np.maximum(planes, 0, out=planes)
        inside = None if self._inside is None or self._inside[box].all() else self._inside[box]
        if inside is not None:
            mirror_outside(planes, inside)
        return planes.repeat(self._kind.n_channels, axis=0) if len(planes) == 1 else planes, inside


def scales(picture: Picture, kind: Kind) -> Iterator[Scale]:
    """The image itself, then reductions while it is large, in which wide defects are seen whole."""
    zero = picture.stored_range((0, 1))[0]
    if kind.is_signed:
        zero = min(
            mean - 6 * deviation for mean, deviation in map(picture.moments, range(len(picture.planes)))
        )
    scale = Scale(picture.planes, None if picture.mask is None else picture.mask.view(bool), zero, kind)
    yield scale
    while min(scale.shape) >= ZOOM * _LEAST_REDUCED_SIDE:
        yield (scale := scale.reduced())


def _cuts(size: int, longest: int) -> list[slice]:
    count = -(-size // (longest + 2 * _MARGIN))
    starts = [index * size // count // _ALIGNMENT * _ALIGNMENT for index in range(count)]
    return list(itertools.starmap(slice, itertools.pairwise([*starts, size])))


def _widened(box: Box, margin: int) -> Box:
    rows, columns = (slice(max(cut.start - margin, 0), cut.stop + margin) for cut in box)
    return rows, columns


def _shrunk(box: Box, factor: int, within: Box = np.s_[0:, 0:]) -> Box:
    rows, columns = (
        slice((cut.start - outer.start) // factor, -((outer.start - cut.stop) // factor))
        for cut, outer in zip(box, within, strict=True)
    )
    return rows, columns
