"""TIFF, through tifffile, which gives the stored samples and leaves their meaning to its caller."""

import math
from typing import Any, BinaryIO

import numpy as np

from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore._core.gate import MAX_CHANNELS, MAX_PIXELS
from texcore.io._display import check_size, grey_if_neutral, palette_labels, shown, stretched

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR = 0, 1, 2, 3, 5, 6
_PREMULTIPLIED_ALPHA, _ALPHA = 1, 2
_JPEG = (6, 7, 33007, 34892)
_MOST_SAMPLES = 4 * MAX_PIXELS


def read_tiff(stream: BinaryIO, page: int | None, labels: bool) -> Array:
    import tifffile

    with tifffile.TiffFile(stream, _multifile=False) as tiff:
        pages = _full_pages(tiff)
        if page is not None:
            if page >= len(pages):
                raise Refusal(f"page={page} is out of range; use 0 to {len(pages) - 1}")
            return _picture(pages[page], labels)
        first = pages[0]
        # ImageJ describes a long stack with one page, and microscopes give each channel a page.
        series = tiff.series[0] if first.is_imagej or first.is_ome or first.is_shaped else first
        count = max(len(pages), series.size // max(first.size, 1))
        if count == 1:
            return _picture(first, labels)
        if series.axes == "CYX" and series.shape[0] == len(pages) <= MAX_CHANNELS:
            _check_samples(series.shape)
            return np.dstack([_picture(channel, labels) for channel in pages])
        raise Refusal(
            f"it has {count} pages; save each as a file, or pick one with texcore.io.read_image(path, page=0)"
        )


def _full_pages(tiff: Any) -> list[Any]:
    """The pages that are not previews or pyramid levels of another."""
    pages = [page.aspage() for page in tiff.pages]
    # tifffile ends the list without an error where the link to the next page is broken.
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if not pages or any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise Refusal(f"it is damaged or cut short: page {len(pages)} is missing")
    return [page for page in pages if not page.is_reduced] or pages


def _check_samples(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > _MOST_SAMPLES:
        raise Refusal(f"its shape {shape} is over the limit of {_MOST_SAMPLES:,} values; cut it into tiles")


def _picture(page: Any, labels: bool) -> Array:
    samples = _samples(page)
    extras = page.extrasamples
    kinds = [0] * (samples.shape[2] - len(extras)) + list(extras)
    alpha, white = None, 1 if samples.dtype.kind in "fb" else 2 ** int(np.max(page.bitspersample)) - 1
    if index := next(
        (index for index, kind in enumerate(kinds) if kind in (_ALPHA, _PREMULTIPLIED_ALPHA)), 0
    ):
        samples, alpha = np.delete(samples, index, axis=2), samples[..., index]
        if kinds[index] == _PREMULTIPLIED_ALPHA and (alpha != white).any():
            gain = white / np.where(alpha, alpha, white)[..., None]
            samples = _like(samples * gain, samples, white)
    pixels = _colours(samples, page, white)
    if labels and page.photometric == _PALETTE:
        pixels = palette_labels(samples[..., 0], pixels)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    return shown(pixels, alpha, page.tags.valueof("Orientation", 1))


def _samples(page: Any) -> Array:
    """The stored samples, as `(H, W, S)`."""
    planes, depth, height, width, interleaved = page.shaped
    check_size(height, width)
    _check_samples(page.shape)
    if depth > 1:
        raise Refusal(f"it is a volume of {depth} pages; save each as a file")
    offsets, lengths = page.dataoffsets, page.databytecounts
    pieces = 1 if page.is_contiguous else math.prod(page.chunked)
    if (
        min(len(offsets), len(lengths)) < pieces
        or np.add(offsets, lengths).max() > page.parent.filehandle.size
    ):
        raise Refusal("it is damaged or cut short: part of the picture is missing")
    stored = page.asarray(squeeze=False, maxworkers=1)
    if stored.dtype.kind not in "uifb":
        raise Refusal(f"its samples are {stored.dtype}; save them as real numbers")
    return stored[:, 0].transpose(1, 2, 0, 3).reshape(height, width, planes * interleaved)  # type: ignore[no-any-return]


def _colours(samples: Array, page: Any, white: int) -> Array:
    space = page.photometric if "PhotometricInterpretation" in page.tags else _BLACK_IS_ZERO
    if space == _PALETTE:
        return _palette(page.colormap).take(samples[..., 0], axis=0)
    if samples.dtype.kind in "ub" and white < 255:
        samples, white = stretched(samples, white), 255
    if space in (_BLACK_IS_ZERO, _RGB) or (space == _YCBCR and page.compression in _JPEG):
        return samples
    if space == _WHITE_IS_ZERO:
        return (
            white - samples
            if samples.dtype.kind == "u"
            else -samples
            if samples.dtype.kind == "f"
            else ~samples
        )
    if space == _CMYK and samples.shape[2] == 4:
        light = white - samples.astype(np.result_type(samples, np.float32))
        return _like(light[..., :3] * (light[..., 3:] / white), samples, white)
    if space == _YCBCR and samples.dtype == np.uint8:
        from PIL import Image

        return np.asarray(Image.frombytes("YCbCr", samples.shape[1::-1], samples.tobytes()).convert("RGB"))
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
