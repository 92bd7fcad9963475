"""PNG, JPEG, BMP and WebP.

Pillow's classes are used directly: `Image.open` applies a pixel limit that is below real scans, and
raising it would change it for the whole program.
"""

import io
import struct
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from texcore._core.arrays import Array
from texcore.io._display import Refusal, check_size, grey_if_neutral, shown, split_alpha

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_PNG_HEADER = struct.Struct(">12x4sIIxB")
_PNG_PALETTE = 3
_EXIF_ORIENTATION = 0x0112


def read_png(stream: BinaryIO) -> Array:
    """Through libpng, which unlike Pillow keeps 16-bit colour and verifies the pixels' checksums."""
    import imagecodecs

    chunk, width, height, colour_type = _PNG_HEADER.unpack(stream.read(_PNG_HEADER.size))
    if chunk != b"IHDR":
        raise Refusal("it is damaged: it has no PNG header")
    check_size(height, width)
    stream.seek(0)
    data = stream.read()
    pixels, alpha = split_alpha(imagecodecs.png_decode(data))
    orientation = 1
    if _has_png_extras(data):
        from PIL.PngImagePlugin import PngImageFile

        orientation = _orientation(_checked(PngImageFile(io.BytesIO(data))))
    return shown(grey_if_neutral(pixels) if colour_type == _PNG_PALETTE else pixels, alpha, orientation)


def read_jpeg(stream: BinaryIO) -> Array:
    from PIL.JpegImagePlugin import JpegImageFile

    return read_with_pillow(JpegImageFile, stream)


def read_bmp(stream: BinaryIO) -> Array:
    from PIL.BmpImagePlugin import BmpImageFile

    return read_with_pillow(BmpImageFile, stream)


def read_webp(stream: BinaryIO) -> Array:
    from PIL.WebPImagePlugin import WebPImageFile

    return read_with_pillow(WebPImageFile, stream)


def read_with_pillow(opener: "type[ImageFile]", stream: BinaryIO) -> Array:
    with _checked(opener(_WholeFile(stream))) as image:  # type: ignore[arg-type]
        mode = {"1": "L", "P": "RGB", "CMYK": "RGB"}.get(image.mode)
        pixels, alpha = split_alpha(np.asarray(image.convert(mode) if mode else image))
        if image.mode == "P" or image.format == "WEBP":
            pixels = grey_if_neutral(pixels)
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


def _checked(image: "ImageFile") -> "ImageFile":
    check_size(image.height, image.width)
    if (frames := getattr(image, "n_frames", 1)) > 1:
        raise Refusal(f"it is an animation of {frames} frames; save each frame as a file")
    return image


def _orientation(image: "ImageFile") -> int:
    try:
        return int(image.getexif().get(_EXIF_ORIENTATION, 1))
    except (SyntaxError, ValueError, TypeError, struct.error):  # viewers show such a picture unturned
        return 1
