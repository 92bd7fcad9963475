"""The input gate: any array-like image in, a checked `Picture` out."""

import warnings
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from texcore._core.arrays import Array, Bytes, ValueRange
from texcore._core.kernels import intensity, survey
from texcore._core.outliers import may_have_outliers, remove
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

MAX_PIXELS = 2**30
MAX_CHANNELS = 16

_UINT8, _UINT16 = np.dtype(np.uint8), np.dtype(np.uint16)
# Within this many powers of two of 1, kernels can square and sum floats without overflow or underflow.
_SAFE_EXPONENT = 40
_HUGE_EXPONENT = 66  # that of 1e20, where the no-data values of floats start
_MOST_DEVIATIONS = 1000  # an outlier that is kept is brought this near to the mean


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

    Parameters
    ----------
    image, mask : array_like
        As the user gave them. Pixels outside the mask are replaced, so they cannot reach a result.
    grey : bool
        Reduce three channels to their luma.
    crop : bool
        Cut to the mask's bounding box. Maps, whose result has the image's shape, turn it off.
    value_range : (low, high), optional
        The user's own scale. It is checked against the image, whose values then all count as they are.
    outliers : {"replace", "keep", "ignore"}
        What becomes of hot pixels, stuck lines and no-data values. "replace" fills them in from their
        neighbours. "keep" leaves them in the planes but out of the moments, for what looks for defects. Both
        mask areas of no data. "ignore" does not look for them, for what only compares or copies values.

    Returns
    -------
    Picture
    """
    pixels, inside, masked = _select(image, mask, crop)
    if grey and pixels.ndim == 3 and pixels.shape[2] not in (1, 3):
        raise ValueError(
            f"image has {pixels.shape[2]} channels, but a grey picture needs 1, or 3 for RGB; "
            "pick one channel, as in image[..., 0], or average them with image.mean(axis=2); "
            "for a file, use --channels"
        )
    picture, given = _narrow(pixels, inside, masked), None
    if value_range is not None:
        _check_range(picture, value_range, whole=pixels.dtype.kind != "f")
    # Beside a huge value the others may have lost bits in narrowing, so that one is never ignored.
    elif (outliers != "ignore" or picture.exponent > _HUGE_EXPONENT) and (found := _remove(pixels, picture)):
        cleaned, missing = found
        given, counted = pixels, None if inside is None else inside.view(bool)
        if missing is not None:
            counted, masked = ~missing if counted is None else counted & ~missing, True
            if not counted.any():
                raise ValueError("image has a no-data value at every pixel, in one channel or another")
        if counted is not None:
            given, (cleaned, inside) = (
                _keep_inside(given, counted, crop)[0],
                _keep_inside(cleaned, counted, crop),
            )
        picture = _narrow(cleaned, inside, masked)
    if grey and len(picture.planes) == 3:
        picture.planes = _luma(picture.planes)
    return _with_outliers(picture, given) if outliers == "keep" and given is not None else picture


def without_outliers(image: ArrayLike, mask: ArrayLike | None = None) -> ArrayLike:
    """The image as `admit` sees it, in its own shape and dtype, for code that cuts or resizes it first.

    That is `image` itself if it has no outliers, and a masked array if it has areas of no data.
    """
    given = as_pixels(image)
    inside = as_mask(mask, image, given.shape[:2])
    pixels, counted = (given, None) if inside is None else _keep_inside(given, inside, crop=False)
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        return image  # what describes it may refuse that, or not
    found = _remove(pixels, _narrow(pixels, counted, False))
    if not found:
        return image
    cleaned, missing = found
    if inside is not None:
        cleaned[~inside] = given[~inside]  # `pixels` was a copy
    if missing is None and not np.ma.isMaskedArray(image):
        return cleaned
    hidden = np.ma.getmaskarray(np.ma.asarray(image)).copy()
    if missing is not None:
        hidden[missing] = True
    return np.ma.MaskedArray(cleaned, hidden)


def _select(image: ArrayLike, mask: ArrayLike | None, crop: bool) -> tuple[Array, Bytes | None, bool]:
    """The pixels that count, without alpha; their mask, if one is still needed; and whether there was one."""
    pixels = as_pixels(image)
    inside = None
    if mask is not None or type(image) is not np.ndarray:
        inside = as_mask(mask, image, pixels.shape[:2])
    masked = inside is not None
    if inside is not None:
        pixels, inside = _keep_inside(pixels, inside, crop)
    if pixels.ndim == 3 and pixels.shape[2] == 4 and _is_alpha(pixels[..., 3], inside):
        pixels = pixels[..., :3]
    return pixels, inside, masked


def _narrow(pixels: Array, inside: Bytes | None, masked: bool) -> Picture:
    origin, exponent = 0, 0
    if pixels.dtype != _UINT8 and pixels.dtype != _UINT16:
        if pixels.dtype.kind == "f":
            pixels, exponent = _narrow_floats(pixels)
        else:
            pixels, origin = _narrow_integers(pixels)
    return Picture(_as_planes(pixels), inside, masked, origin, exponent)


def _remove(pixels: Array, picture: Picture) -> tuple[Array, Array | None] | None:
    """`outliers.remove`, where a quick look at the narrowed `picture` calls for it."""
    planes, mask = picture.planes, picture.mask
    for index in range(len(planes)):
        if picture.exponent > _HUGE_EXPONENT or may_have_outliers(planes[index], mask, picture.origin):
            return remove(pixels, None if mask is None else mask.view(bool))
    return None


def _with_outliers(clean: Picture, given: Array) -> Picture:
    """The `given` pixels in the units of their `clean` picture, near enough to its mean to be squared."""
    with np.errstate(over="ignore"):
        stored = np.ldexp(given.astype(np.float64) - clean.origin, -clean.exponent).clip(-1e100, 1e100)
    planes = _as_planes(stored)
    if len(planes) > len(clean.planes):
        planes = _luma(planes)
    for index, plane in enumerate(planes):
        mean, deviation = clean.moments(index)
        reach = _MOST_DEVIATIONS * deviation
        plane.clip(
            min(mean - reach, clean.planes[index].min()), max(mean + reach, clean.planes[index].max()), plane
        )
    return Picture(planes, clean.mask, clean.masked, clean.origin, clean.exponent, clean)


def _check_range(picture: Picture, value_range: ValueRange, whole: bool) -> None:
    """Warn of a `value_range` that was plainly meant for other units. `whole` pixels are integers."""
    low, high = picture.stored_range(value_range)
    surveys = [survey.survey(plane, picture.mask, 1) for plane in picture.planes]
    least, most, bulk_low, bulk_high, _ = zip(*surveys, strict=True)
    if least == most:
        return
    width = high - low
    if min(least) >= high or max(most) <= low or max(low - min(bulk_low), max(bulk_high) - high) > 8 * width:
        problem = "leaves out much of the image, which is clipped or far out of scale"
    elif max(max(most) - low, low - min(least)) < width / 128 and not (whole and width <= 256):
        problem = "is over 128 times as wide as the image's values, so the image counts as nearly flat"
    else:
        return
    warnings.warn(
        f"value_range={value_range} {problem}; give the values of black and white, such as (0, 1) for "
        "floats or (0, 255) for 8 bits",
        stacklevel=4,
    )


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
            "for a channel-first image use np.moveaxis(image, 0, -1), and for a file --channels"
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


def _is_alpha(channel: Array, inside: Bytes | None) -> bool:
    """Whether a fourth channel is an opaque alpha, or nearly so. One that hides pixels is refused."""
    kind = channel.dtype.kind
    values = channel if inside is None else channel[inside.view(bool)]
    least, full = values.min().item(), values.max().item()
    if channel.dtype == _UINT8 and least >= 250:
        return True
    if full not in (255, 65535, np.iinfo(channel.dtype).max if kind in "ui" else 1):
        return False
    opaque = np.count_nonzero(values == full) / values.size
    if opaque > 0.5 and least >= 0.9 * full:
        return True
    clear = 1 - np.count_nonzero(values) / values.size
    if kind != "b" and least >= 0 and (opaque > 0.5 or (opaque > 0.01 and opaque + clear > 0.9)):
        raise ValueError(
            "image has a fourth channel that looks like alpha, with transparent pixels; pass image[..., :3] "
            "with mask=image[..., 3] > 0. If it holds data, put it first: np.roll(image, 1, axis=2), or "
            "--channels for a file"
        )
    return False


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
