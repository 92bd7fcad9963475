"""PNG, BMP, WebP, GIF and HEIF.

Pillow's classes are used directly: `Image.open` applies a pixel limit that is below real scans, and
raising it would change it for the whole program.
"""

import io
import struct
from importlib import import_module
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore.io._display import Request, check_size, exif_orientation, grey_if_neutral, palette_labels, viewed

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_PNG_HEADER = struct.Struct(">12x4sIIBB")
_PNG_PALETTE = 3


def read_png(stream: BinaryIO, request: Request) -> Array:
    """Through libpng, which unlike Pillow keeps 16-bit colour and verifies the pixels' checksums."""
    import imagecodecs

    data = stream.read()
    chunk, width, height, bits, colour_type = _PNG_HEADER.unpack_from(data)
    if chunk != b"IHDR":
        raise Refusal("it is damaged: it has no PNG header")
    check_size(height, width)
    pixels, orientation = imagecodecs.png_decode(data), 1
    if colour_type == _PNG_PALETTE:
        pixels = grey_if_neutral(pixels)
    elif request.labels and bits < 8:
        pixels = pixels // (255 // (2**bits - 1))
    if request.labels or _has_png_extras(data):
        from PIL.PngImagePlugin import PngImageFile

        with PngImageFile(io.BytesIO(data)) as image:
            if image.n_frames > 1:
                return _picture(image, request)
            if request.labels and colour_type == _PNG_PALETTE:
                pixels = palette_labels(np.asarray(image), pixels)
            orientation = exif_orientation(image.getexif)
    request.page_of(1)
    return viewed(pixels, request, orientation)


def read_with_pillow(plugin: str, stream: BinaryIO, request: Request) -> Array:
    opener = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    with opener(_WholeFile(stream.read())) as image:
        return _picture(image, request)


def read_heif(stream: BinaryIO, request: Request) -> Array:
    """The primary image, which libheif turns upright, unless a page is chosen."""
    try:
        import pillow_heif
    except ImportError:
        raise Refusal("it is a HEIC image; run pip install 'texcore[heif]' to read those") from None

    if request.labels:
        raise Refusal("HEIC compression changes the values of a mask or labels; save them as PNG")
    images = pillow_heif.open_heif(stream, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    image = images[images.primary_index if request.page is None else request.page_of(len(images))]
    check_size(*image.size[::-1])
    return viewed(np.array(image), request)


def _picture(image: "ImageFile", request: Request) -> Array:
    check_size(image.height, image.width)
    image.seek(request.page_of(getattr(image, "n_frames", 1), "frames"))
    if image.mode == "1" and request.labels:
        pixels = np.asarray(image).astype(np.uint8)
    elif image.mode == "P" or "transparency" in image.info:
        pixels = grey_if_neutral(np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")))
    else:
        pixels = np.asarray(image.convert("L") if image.mode == "1" else image)
    if image.format in ("WEBP", "GIF"):
        pixels = grey_if_neutral(pixels)
    if request.labels and image.mode == "P":
        pixels = palette_labels(np.asarray(image), pixels)
    return viewed(pixels, request, exif_orientation(image.getexif))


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
