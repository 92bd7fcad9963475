"""PNG, BMP and WebP.

Pillow's classes are used directly: `Image.open` applies a pixel limit that is below real scans, and
raising it would change it for the whole program.
"""

import io
import struct
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore.io._display import (
    check_size,
    exif_orientation,
    grey_if_neutral,
    palette_labels,
    shown,
    split_alpha,
)

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_PNG_HEADER = struct.Struct(">12x4sIIxB")
_PNG_PALETTE = 3


def read_png(stream: BinaryIO, labels: bool) -> Array:
    """Through libpng, which unlike Pillow keeps 16-bit colour and verifies the pixels' checksums."""
    import imagecodecs

    chunk, width, height, colour_type = _PNG_HEADER.unpack(stream.read(_PNG_HEADER.size))
    if chunk != b"IHDR":
        raise Refusal("it is damaged: it has no PNG header")
    check_size(height, width)
    stream.seek(0)
    data = stream.read()
    pixels, alpha = split_alpha(imagecodecs.png_decode(data))
    if colour_type == _PNG_PALETTE:
        pixels = grey_if_neutral(pixels)
    if not labels and not _has_png_extras(data):
        return shown(pixels, alpha)
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(io.BytesIO(data)) as image:
        _check(image)
        if labels and colour_type == _PNG_PALETTE:
            pixels = palette_labels(np.asarray(image), pixels)
        return shown(pixels, alpha, exif_orientation(image.getexif))


def read_bmp(stream: BinaryIO, labels: bool) -> Array:
    from PIL.BmpImagePlugin import BmpImageFile

    return read_with_pillow(BmpImageFile, stream, labels)


def read_webp(stream: BinaryIO, labels: bool) -> Array:
    from PIL.WebPImagePlugin import WebPImageFile

    return read_with_pillow(WebPImageFile, stream, labels)


def read_with_pillow(opener: "type[ImageFile]", stream: BinaryIO, labels: bool) -> Array:
    with opener(_WholeFile(stream.read())) as image:
        _check(image)
        mode = {"1": "L", "P": "RGB"}.get(image.mode)
        pixels, alpha = split_alpha(np.asarray(image.convert(mode) if mode else image))
        if image.mode == "P" or image.format == "WEBP":
            pixels = grey_if_neutral(pixels)
        if labels and image.mode == "P":
            pixels = palette_labels(np.asarray(image), pixels)
        return shown(pixels, alpha, exif_orientation(image.getexif))


class _WholeFile(io.BytesIO):
    """A stream that fails at its end, where Pillow pads the picture if LOAD_TRUNCATED_IMAGES is set."""

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if not data and self.tell() >= self.getbuffer().nbytes:
            raise Refusal("it is cut short")
        return data


def _has_png_extras(data: bytes) -> bool:
    """Whether a PNG has EXIF or animation chunks. Most have neither, and are spared a second parser."""
    position = 8
    while position + 8 <= len(data):
        length, chunk = struct.unpack_from(">I4s", data, position)
        if chunk in (b"eXIf", b"acTL"):
            return True
        position += length + 12
    return False


def _check(image: "ImageFile") -> None:
    check_size(image.height, image.width)
    if (frames := getattr(image, "n_frames", 1)) > 1:
        raise Refusal(f"it is an animation of {frames} frames; save each frame as a file")
