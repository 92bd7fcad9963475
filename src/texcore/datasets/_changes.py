"""Synthetic changes to one photograph. Each keeps its dtype, its channels and its mask."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from texcore._core.arrays import Array, Doubles
from texcore._core.gate import admit
from texcore.datasets._dataset import Dataset


def checked(image: Array, data: Dataset, index: int) -> Array:
    """An image that descriptors would accept, or their complaint with the image's name."""
    try:
        admit(image)
    except (ValueError, TypeError) as error:
        raise type(error)(f"{data.images.names[index]}: {error}") from None
    return image


def centre(image: Array, height: int, width: int) -> Array:
    top, left = (max((have - want) // 2, 0) for have, want in zip(image.shape, (height, width), strict=False))
    return image[top : top + height, left : left + width]


def zoomed(image: Array, factor: float, shape: tuple[int, int]) -> Array:
    """The centre of an image, `factor` times larger. The bicubic filter widens to prevent aliasing."""
    from PIL import Image

    if factor == 1:
        return centre(image, *shape)
    image = centre(image, *(math.ceil((side + 6) / factor) + 6 for side in shape))
    spare = [max(have - want / factor, 0) / 2 for have, want in zip(image.shape, shape, strict=False)]
    box = (spare[1], spare[0], image.shape[1] - spare[1], image.shape[0] - spare[0])

    def resize(plane: Doubles) -> Array:
        origin = plane.min()  # Pillow works in float32, which a large offset would use up
        picture = Image.fromarray((plane - origin).astype(np.float32))
        return np.asarray(picture.resize(shape[::-1], Image.Resampling.BICUBIC, box), float) + float(origin)

    return _resampled(image, resize)


def changed(image: Array, change: str, amount: float, side: int, random: Generator) -> Array:
    """The central square of an image after one change of the sweep."""
    from scipy import ndimage

    if change == "zoom":
        return zoomed(image, amount, (side, side))
    if change in ("rotation", "blur"):
        margin = min(math.ceil(0.21 * side) + 8, (min(image.shape[:2]) - side) // 2)
        around = centre(image, side + 2 * margin, side + 2 * margin)
        if change == "blur":
            return centre(
                _resampled(around, lambda plane: ndimage.gaussian_filter(plane, amount)), side, side
            )
        turned = _resampled(
            around, lambda plane: ndimage.rotate(plane, amount, reshape=False, mode="reflect")
        )
        return centre(turned, side, side)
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


def _values(image: Array) -> Doubles:
    """An image as `(H, W, C)` floats. Masked pixels take the mean of the others."""
    values = np.ma.atleast_3d(np.ma.asarray(image).astype(np.float64))
    return np.where(np.ma.getmaskarray(values), values.mean(axis=(0, 1)).filled(0), values.data)


def _resampled(image: Array, resample: Callable[[Doubles], Array]) -> Array:
    """Move each plane's pixels. A new pixel is masked if masked ones have a hand in it."""
    values = _values(image)
    planes = np.stack([resample(values[..., channel]) for channel in range(values.shape[2])], axis=2)
    if not np.ma.is_masked(image):
        return _stored(planes, image, np.ma.nomask)
    hidden = np.atleast_3d(np.ma.getmaskarray(image)).any(axis=2)
    touched = np.abs(resample(np.asarray(hidden, np.float64))) > 0.01
    return _stored(planes, image, np.broadcast_to(touched[..., None], planes.shape))


def _stored(values: Doubles, like: Array, mask: Array | np.bool_) -> Array:
    """Values in the form of the original. Whole numbers round and saturate, as a sensor's do."""
    if like.dtype.kind == "b":
        values = values.round().clip(0, 1)
    elif like.dtype.kind in "ui":
        values = values.round().clip(np.iinfo(like.dtype).min, np.iinfo(like.dtype).max)
    pixels = values.astype(like.dtype).reshape(values.shape[: like.ndim])
    return np.ma.masked_array(pixels, np.reshape(mask, pixels.shape)) if mask.any() else pixels
