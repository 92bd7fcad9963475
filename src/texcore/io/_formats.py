"""PNG, JPEG, BMP and WebP.

Pillow's classes are used directly: `Image.open` applies a pixel limit that is below real scans, and
raising it would change it for the whole program.
"""

import io
import struct
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from texcore._core.arrays import Array
from texcore.io._display import Refusal, check_size, grey_if_neutral, palette_labels, shown, split_alpha

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_PNG_HEADER = struct.Struct(">12x4sIIxB")
_PNG_PALETTE = 3
_EXIF_ORIENTATION = 0x0112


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
        return shown(pixels, alpha, _orientation(image))


def read_jpeg(stream: BinaryIO, labels: bool) -> Array:
    from PIL.JpegImagePlugin import JpegImageFile

    if labels:
        raise Refusal("JPEG compression changes the values of a mask or labels; save them as PNG")
    return read_with_pillow(JpegImageFile, stream, labels)


def read_bmp(stream: BinaryIO, labels: bool) -> Array:
    from PIL.BmpImagePlugin import BmpImageFile

    return read_with_pillow(BmpImageFile, stream, labels)


def read_webp(stream: BinaryIO, labels: bool) -> Array:
    from PIL.WebPImagePlugin import WebPImageFile

    return read_with_pillow(WebPImageFile, stream, labels)


def read_with_pillow(opener: "type[ImageFile]", stream: BinaryIO, labels: bool) -> Array:
    with opener(_WholeFile(stream)) as image:  # type: ignore[arg-type]
        _check(image)
        mode = {"1": "L", "P": "RGB", "CMYK": "RGB"}.get(image.mode)
        pixels, alpha = split_alpha(np.asarray(image.convert(mode) if mode else image))
        if image.mode == "P" or image.format == "WEBP":
            pixels = grey_if_neutral(pixels)
        if labels and image.mode == "P":
            pixels = palette_labels(np.asarray(image), pixels)
        return shown(pixels, alpha, _orientation(image))


class _WholeFile:
    """A stream that fails at its end, where Pillow pads the picture if LOAD_TRUNCATED_IMAGES is set."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.seek, self.tell = stream, stream.seek, stream.tell

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        if size > 0 and not data:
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


def _orientation(image: "ImageFile") -> int:
    try:
        return int(image.getexif().get(_EXIF_ORIENTATION, 1))
    except (SyntaxError, ValueError, TypeError, struct.error):  # viewers show such a picture unturned
        return 1
