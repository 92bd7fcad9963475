"""Synthetic changes to one photograph. Each keeps its dtype, its channels and its mask."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from texcore._algorithms.blur import blur
from texcore._core.arrays import Array, Doubles, Floats


def centre(image: Array, height: int, width: int) -> Array:
    top, left = (max((have - want) // 2, 0) for have, want in zip(image.shape, (height, width), strict=False))
    return image[top : top + height, left : left + width]


def reach(side: int) -> int:
    """The side of the square that any change of the sweep draws a window's pixels from."""
    return side + 2 * (math.ceil(0.21 * side) + 8)


def zoomed(image: Array, factor: float, shape: tuple[int, int]) -> Array:
    """The centre of an image, `factor` times larger. The bicubic filter widens to prevent aliasing."""
    from PIL import Image

    if factor == 1:
        return centre(image, *shape).copy()
    image = centre(image, *(math.ceil((side + 6) / factor) + 6 for side in shape))
    spare = [max(have - want / factor, 0) / 2 for have, want in zip(image.shape, shape, strict=False)]
    box = (spare[1], spare[0], image.shape[1] - spare[1], image.shape[0] - spare[0])

    def resize(plane: Floats) -> Array:
        return np.asarray(Image.fromarray(plane).resize(shape[::-1], Image.Resampling.BICUBIC, box))

    return _resampled(image, resize)


def greyed(image: Array) -> Array:
    """The BT.601 luma of an RGB image; any other image as it is."""
    if image.shape[2:] != (3,):
        return image
    hidden = np.ma.getmaskarray(image).any(axis=2)
    return _stored(_values(image) @ [[0.299], [0.587], [0.114]], image[..., 0], hidden)


def changed(image: Array, change: str, amount: float, side: int, random: Generator) -> Array:
    """The central square of an image after one change of the sweep."""
    if change == "zoom":
        return zoomed(image, amount, (side, side))
    if change == "rotation":
        return _resampled(image, partial(_turned, math.radians(amount), side))
    if change == "blur":
        return _resampled(image, lambda plane: centre(blur(plane, amount), side, side))
    window = centre(image, side, side)
    values = _values(window)
    if change == "gain":
        values *= amount
    elif change == "gamma":
        black = min(values.min(), 0)
        white = 255 if image.dtype == np.uint8 else values.max()
        values = black + (white - black) * ((values - black) / (white - black or 1)) ** amount
    elif change == "cast":
        values[..., :3] *= (1 + amount, 1, 1 - amount)
    elif change == "noise":
        values += amount * values.std(axis=(0, 1)) * random.standard_normal(values.shape)
    return _stored(values, image, np.ma.getmask(window))


def _turned(angle: float, side: int, plane: Floats) -> Array:
    from PIL import Image

    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    # About the window's own centre, so that a quarter turn moves whole pixels.
    middle = (np.array(plane.shape[::-1]) - side) // 2 + side / 2
    matrix = np.c_[turn, middle - turn @ (side / 2, side / 2)].ravel().tolist()
    picture = Image.fromarray(plane)
    return np.asarray(
        picture.transform((side, side), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
    )


def _values(image: Array) -> Doubles:
    """An image as `(H, W, C)` floats. Masked pixels take the mean of the others."""
    values = np.atleast_3d(np.array(image, np.float64))
    if np.ma.is_masked(image):
        hidden = np.atleast_3d(np.ma.getmaskarray(image))
        return np.where(hidden, np.ma.masked_array(values, hidden).mean(axis=(0, 1)).filled(0), values)
    return values


def _resampled(image: Array, resample: Callable[[Floats], Array]) -> Array:
    """Move each plane's pixels. A new pixel is masked if masked ones have a hand in it."""
    values = _values(image)
    origin = values.min()  # a large offset would use up the precision of float32
    moved = [resample((plane - origin).astype(np.float32, order="C")) for plane in np.moveaxis(values, 2, 0)]
    planes = np.stack(moved, axis=2).astype(np.float64) + origin
    if not np.ma.is_masked(image):
        return _stored(planes, image, np.ma.nomask)
    hidden = np.atleast_3d(np.ma.getmaskarray(image)).any(axis=2)
    touched = np.abs(resample(np.ascontiguousarray(hidden, np.float32))) > 0.01
    return _stored(planes, image, np.broadcast_to(touched[..., None], planes.shape))


def _stored(values: Doubles, like: Array, mask: Array | np.bool_) -> Array:
    """Values in the form of the original. Whole numbers round and saturate, as a sensor's do."""
    if like.dtype.kind == "b":
        values = values.round().clip(0, 1)
    elif like.dtype.kind in "ui":
        values = values.round().clip(np.iinfo(like.dtype).min, np.iinfo(like.dtype).max)
    pixels = values.astype(like.dtype).reshape(values.shape[: like.ndim])
    return np.ma.masked_array(pixels, np.reshape(mask, pixels.shape)) if mask.any() else pixels
