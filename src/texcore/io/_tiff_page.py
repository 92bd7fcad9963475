"""What the samples of a TIFF page mean. tifffile gives them as they are stored."""

import math
from typing import Any

import numpy as np

from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore._core.gate import MAX_PIXELS
from texcore.io._display import Request, check_size, grey_if_neutral, palette_labels, select, stretched

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _MASK, _CMYK, _YCBCR = range(7)
_PREMULTIPLIED_ALPHA, _ALPHA = 1, 2
_JPEG = (6, 7, 33007, 34892)
_MOST_SAMPLES = 4 * MAX_PIXELS
# A cut-out is opaque but for its soft edge; a measured band is seldom so saturated.
_LEAST_OPAQUE_SHARE = 0.75
# The orientation that is left after libtiff, which mirrors a picture but does not transpose it.
_AFTER_LIBTIFF = {5: 5, 6: 7, 7: 5, 8: 7}


def read_page(page: Any, index: int, request: Request) -> tuple[Array, Array | None, int]:
    """One plane of a page as `(H, W, C)` pixels, where they are hidden, and their orientation."""
    orientation = page.tags.valueof("Orientation", 1)
    if request.labels and page.compression in _JPEG:
        raise Refusal("JPEG compression changes the values of a mask or labels; save them as PNG")
    if page.photometric == _YCBCR and (page.compression not in _JPEG or page.planarconfig != 1):
        return select(_from_ycbcr(page), request.channels_of(3)), None, _AFTER_LIBTIFF.get(orientation, 1)
    samples = stored_samples(page, index)
    white = 1 if samples.dtype.kind in "fb" else 2 ** int(np.max(page.bitspersample)) - 1
    if samples.dtype.kind == "i":
        white //= 2
    place = _alpha_place(page, samples, white, request)
    stored, hidden = samples, None
    if place:
        samples, alpha = np.delete(samples, place, axis=2), samples[..., place]
        hidden = alpha == 0
        if _PREMULTIPLIED_ALPHA in page.extrasamples and (alpha != white).any():
            samples = _like(samples * (white / np.where(hidden, white, alpha)[..., None]), samples, white)
    pixels = _colours(samples, page, white, request.labels)
    if request.channels:
        # Channels keep the numbers that they have beside the alpha.
        request.channels_of(pixels.shape[2] + bool(place))
        chosen = [channel - (0 < place < channel) for channel in request.channels]
        pixels = select(pixels, request._replace(channels=tuple(chosen)).channels_of(pixels.shape[2]))
        if page.photometric in (_BLACK_IS_ZERO, _RGB) and stored.dtype != np.uint8:
            samples = select(samples, chosen)
    missing = no_data(page, samples)
    if missing is not None:
        hidden = missing if hidden is None else hidden | missing
    return pixels, hidden, orientation


def check_samples(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > _MOST_SAMPLES:
        raise Refusal(f"its shape {shape} is over the limit of {_MOST_SAMPLES:,} values; cut it into tiles")


def stored_samples(page: Any, index: int) -> Array:
    """The samples of one plane as `(H, W, S)`. Planes past the page's own follow it in the file."""
    _check_whole(page)
    planes, depth, height, width, interleaved = page.shaped
    if index < depth:
        stored = page.asarray(squeeze=False, maxworkers=1)[:, index]
    else:
        file, start = page.parent, page.dataoffsets[0] + index * page.nbytes
        stored = file.filehandle.read_array(file.byteorder + page.dtype.char, page.size, start)
        stored = stored.reshape(planes, height, width, interleaved)
    if stored.dtype.kind not in "uifb":
        raise Refusal(f"its samples are {stored.dtype}; save them as real numbers")
    return stored.transpose(1, 2, 0, 3).reshape(height, width, planes * interleaved)  # type: ignore[no-any-return]


def _check_whole(page: Any) -> None:
    check_size(*page.shaped[2:4])
    check_samples(page.shape)
    offsets, lengths = page.dataoffsets, page.databytecounts
    pieces = 1 if page.is_contiguous else math.prod(page.chunked)
    if (
        min(len(offsets), len(lengths)) < pieces
        or np.add(offsets, lengths).max() > page.parent.filehandle.size
    ):
        raise Refusal("it is damaged or cut short: part of the picture is missing")


def _from_ycbcr(page: Any) -> Array:
    """Through libtiff, which knows subsampling, luma coefficients and ReferenceBlackWhite."""
    import imagecodecs

    _check_whole(page)
    if page.is_subifd or page.dtype != np.uint8:
        raise Refusal("its colour space is a rare kind of YCbCr; save it as grey or RGB")
    page.parent.filehandle.seek(0)
    return np.asarray(imagecodecs.tiff_decode(page.parent.filehandle.read(), page.index, asrgb=True))[..., :3]


def _alpha_place(page: Any, samples: Array, white: int, request: Request) -> int:
    """The sample that is transparency, or 0 if none is.

    tifffile and GDAL tag any fourth band as alpha and OpenCV tags none, so the tag alone does not settle it.
    """
    count, extras = samples.shape[2], page.extrasamples
    kinds = [0] * (count - len(extras)) + list(extras)
    untagged = page.photometric == _RGB and count == 4 and not extras
    place = (
        3
        if untagged
        else next((k for k, kind in enumerate(kinds) if kind in (_ALPHA, _PREMULTIPLIED_ALPHA)), 0)
    )
    if not place or place in (request.channels or ()):
        return 0
    plausible = kinds[place] == _PREMULTIPLIED_ALPHA or _looks_like_alpha(samples[..., place], white)
    if request.channels or request.labels:
        return place if plausible or request.labels else 0
    if untagged or not plausible:
        others = ",".join(str(channel) for channel in range(count) if channel != place)
        why = "is not tagged" if untagged else "is tagged as alpha but varies like data"
        raise Refusal(
            f"its channel {place} {why}, so it could be transparency (alpha) or a measured band; give "
            f"--channels {others} to leave it out or --channels 0-{count - 1} to use it (channels= in Python)"
        )
    return place


def _looks_like_alpha(band: Array, white: int) -> bool:
    visible = np.count_nonzero(band)
    if np.count_nonzero(band == white) > _LEAST_OPAQUE_SHARE * visible:
        return True
    return visible == band.size and bool(((band == band.min()) | (band == band.max())).all())


def no_data(page: Any, samples: Array) -> Array | None:
    """Where samples are NaN or have GDAL's no-data value."""
    missing = np.isnan(samples) if samples.dtype.kind == "f" else None
    if text := str(page.tags.valueof("GDAL_NODATA", "")).strip():
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            raise Refusal(f"its no-data value {text!r} is not a number") from None
        if missing is None:
            missing = samples == value
        else:
            # Writers round the lowest float32, a usual choice, to as few as six digits.
            limit = float(np.finfo(samples.dtype).max)
            extreme = math.isclose(abs(value), limit, rel_tol=1e-5)
            with np.errstate(over="ignore"):
                missing |= samples * np.sign(value) > 0.99999 * limit if extreme else samples == value
    if missing is None or not missing.any():
        return None
    # In an 8-bit picture one channel at 0 or 255 is just a saturated colour.
    return np.asarray(missing.all(axis=2) if samples.dtype == np.uint8 else missing.any(axis=2))


def _colours(samples: Array, page: Any, white: int, labels: bool) -> Array:
    space = page.photometric if "PhotometricInterpretation" in page.tags else _BLACK_IS_ZERO
    if space == _PALETTE and (page.parent.is_imagej or page.parent.is_ome):
        space = _BLACK_IS_ZERO  # a look-up table for display, over measured values
    if space == _PALETTE:
        colours = _palette(page.colormap).take(samples[..., 0], axis=0)
        return (
            np.atleast_3d(palette_labels(samples[..., 0].astype(np.min_scalar_type(white)), colours))
            if labels
            else colours
        )
    if labels and space in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _MASK):
        return samples.astype(np.uint8) if samples.dtype == bool else samples
    if samples.dtype.kind in "ub" and white < 255:
        samples, white = stretched(samples, white), 255
    if space in (_BLACK_IS_ZERO, _RGB, _MASK, _YCBCR):
        return samples
    if space == _WHITE_IS_ZERO:
        return (
            -samples
            if samples.dtype.kind == "f"
            else ~samples
            if samples.dtype.kind == "i"
            else white - samples
        )
    if space == _CMYK and samples.shape[2] == 4:
        light = white - samples.astype(np.result_type(samples, np.float32))
        return _like(light[..., :3] * (light[..., 3:] / white), samples, white)
    raise Refusal(f"its colour space is {getattr(space, 'name', space)}; save it as grey or RGB")


def _palette(colormap: Array) -> Array:
    """A row for each index: 8 bits deep, unless the 16 that TIFF stores hold more."""
    table = colormap.T
    if table.max() > 255 and not ((table % 256).any() and (table % 257).any()):
        table = table >> 8
    return grey_if_neutral(table[None].astype(np.uint8 if table.max() < 256 else np.uint16))[0]  # type: ignore[no-any-return]


def _like(values: Array, samples: Array, white: int) -> Array:
    """Computed values in the dtype of the samples."""
    return (values if samples.dtype.kind == "f" else np.rint(values).clip(0, white)).astype(samples.dtype)
