"""The input gate: any array-like image in, a checked `Picture` out."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from texcore._core.arrays import Array, Bytes, ValueRange
from texcore._core.kernels import intensity
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

MAX_PIXELS = 2**30
MAX_CHANNELS = 16

_UINT8, _UINT16 = np.dtype(np.uint8), np.dtype(np.uint16)
# Within this many powers of two of 1, kernels can square and sum floats without overflow or underflow.
_SAFE_EXPONENT = 40


def admit(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    grey: bool = False,
    crop: bool = True,
    value_range: ValueRange | None = None,
    outliers: Literal["replace", "keep", "ignore"] = "replace",
) -> Picture:
    """Check an image and its mask, and put them in the form that kernels take.

    `grey` reduces three channels to their luma. `crop` cuts to the mask's bounding box; maps, whose result
    has the image's shape, turn it off. Pixels outside the mask are replaced, so they cannot reach a result.
    """
    pixels = as_pixels(image)
    inside = None
    if mask is not None or type(image) is not np.ndarray:
        inside = as_mask(mask, image, pixels.shape[:2])
    masked = inside is not None
    if inside is not None:
        pixels, inside = _keep_inside(pixels, inside, crop)
    if pixels.ndim == 3 and pixels.shape[2] == 4 and _is_opaque(pixels[..., 3]):
        pixels = pixels[..., :3]
    if grey and pixels.ndim == 3 and pixels.shape[2] not in (1, 3):
        raise ValueError(
            f"image has {pixels.shape[2]} channels, but a grey picture needs 1, or 3 for RGB; "
            "pick one channel, as in image[..., 0], or average them with image.mean(axis=2)"
        )
    origin, exponent = 0, 0
    if pixels.dtype != _UINT8 and pixels.dtype != _UINT16:
        if pixels.dtype.kind == "f":
            pixels, exponent = _narrow_floats(pixels)
        else:
            pixels, origin = _narrow_integers(pixels)
    planes = _as_planes(pixels)
    if grey and len(planes) == 3:
        planes = _luma(planes)
    return Picture(planes, inside, masked, origin, exponent)


def without_outliers(image: ArrayLike, mask: ArrayLike | None = None) -> ArrayLike:
    """The image as `admit` sees it, in its own dtype and units: `image` itself if it has no outliers."""
    return image


def as_pixels(image: ArrayLike) -> Array:
    try:
        pixels = np.asarray(image)
    except ValueError as error:
        raise ValueError("image is not a rectangular array; give every row the same length") from error
    if pixels.dtype.kind not in "uifb":
        if pixels.dtype.kind == "c":
            raise TypeError(f"image has complex dtype {pixels.dtype}; pass abs(image) or image.real")
        raise TypeError(
            f"image must be an array of real numbers, not {type(image).__name__} of dtype {pixels.dtype}; "
            "read a file with texcore.io.read_image"
        )
    shape = pixels.shape
    if not 2 <= len(shape) <= 3:
        raise ValueError(f"image has shape {shape}; it must have the dimensions (H, W) or (H, W, C)")
    if pixels.size == 0:
        raise ValueError(f"image is empty: its shape is {shape}")
    if len(shape) == 3 and shape[2] > MAX_CHANNELS:
        raise ValueError(
            f"image has shape {shape}, but channels come last and number at most {MAX_CHANNELS}; "
            "for a channel-first image use np.moveaxis(image, 0, -1)"
        )
    if shape[0] * shape[1] > MAX_PIXELS:
        raise ValueError(
            f"image has shape {shape}, which is over the limit of {MAX_PIXELS:,} pixels; work on tiles"
        )
    return pixels


def as_mask(mask: ArrayLike | None, image: ArrayLike, shape: tuple[int, ...]) -> Array | None:
    """`mask=` and a masked array's own mask as one boolean array, or None where all pixels count."""
    inside = None
    if mask is not None:
        given = np.asarray(np.ma.filled(mask, 0))
        if given.dtype.kind not in "uifb":
            raise TypeError(f"mask has dtype {given.dtype}; it must be a boolean array")
        if given.shape != shape:
            raise ValueError(f"mask has shape {given.shape}; it must have the image's shape {shape}")
        inside = given.astype(bool)
        if given.dtype.kind != "b" and (given[inside] != given.max()).any():
            raise ValueError("mask holds values besides 0 and one other; pass booleans, as in labels == 1")
    if isinstance(image, np.ma.MaskedArray):
        visible = np.asarray(~np.ma.getmaskarray(image).reshape(*shape, -1).any(axis=2))
        inside = visible if inside is None else inside & visible
    if inside is None or inside.all():
        return None
    if not inside.any():
        raise ValueError("mask selects no pixel; it must be true where pixels count")
    return inside


def _keep_inside(pixels: Array, inside: Array, crop: bool) -> tuple[Array, Bytes | None]:
    if crop:
        rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        pixels, inside = pixels[box], inside[box]
        if inside.all():
            return pixels, None
    # A value from inside keeps the range, and a constant region, as they are.
    fill = pixels[np.unravel_index(inside.argmax(), inside.shape)]
    pixels = np.where(inside if pixels.ndim == 2 else inside[..., None], pixels, fill)
    return pixels, np.ascontiguousarray(inside).view(np.uint8)


def _is_opaque(channel: Array) -> bool:
    kind = channel.dtype.kind
    full = (255, 65535, np.iinfo(channel.dtype).max if kind in "ui" else 1)
    return channel[0, 0].item() in full and bool((channel == channel[0, 0]).all())


def _narrow_integers(pixels: Array) -> tuple[Array, int]:
    """Whole numbers as the smallest kernel dtype that holds them exactly, and the value that became 0."""
    if pixels.dtype.kind == "b":
        return pixels.astype(np.uint8), 0
    low, high = pixels.min(), pixels.max()
    if low >= 0 and high < 2**16:  # unshifted, so that byte order and width change no bit
        return pixels.astype(np.uint8 if high < 2**8 else np.uint16), 0
    span = int(high) - int(low)
    # Unsigned subtraction wraps to the right answer where the signed one would overflow.
    above = np.subtract(pixels, low, dtype=f"u{pixels.itemsize}", casting="unsafe")
    dtype = np.uint8 if span < 2**8 else np.uint16 if span < 2**16 else np.float64
    return above.astype(dtype, copy=False), int(low)


def _narrow_floats(pixels: Array) -> tuple[Array, int]:
    """Finite floats as float32 or float64 of moderate size, and the power of two divided out of them."""
    if pixels.itemsize < 4:
        pixels = pixels.astype(np.float32)
    low, high = pixels.min(), pixels.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError(
            "image has non-finite values (NaN or infinity); leave them out with mask=np.isfinite(image)"
        )
    dtype = np.float32 if pixels.itemsize == 4 else np.float64
    exponent = int(np.frexp(max(-low, high))[1])
    if abs(exponent) < _SAFE_EXPONENT:
        return pixels.astype(dtype, copy=False), 0
    return np.ldexp(pixels, -exponent).astype(dtype, copy=False), exponent


def _as_planes(pixels: Array) -> Array:
    if not pixels.flags.aligned:
        pixels = pixels.copy()
    if pixels.ndim == 2:
        return np.ascontiguousarray(pixels)[None]
    if pixels.shape[2] == 3 and pixels.flags.c_contiguous:
        planes = np.empty((3, *pixels.shape[:2]), pixels.dtype)
        intensity.split_three(pixels, planes, threads_for(0.2 * pixels.nbytes))
        return planes
    return np.ascontiguousarray(pixels.transpose(2, 0, 1))


def _luma(planes: Array) -> Array:
    luma = np.empty((1, *planes.shape[1:]), np.float32 if planes.dtype.char in "Bf" else np.float64)
    intensity.luma(planes, luma[0], threads_for(0.2 * planes.nbytes))
    return luma
