"""JPEG, through libjpeg-turbo. Pillow's reader applies a pixel limit that is below real scans."""

import re
import struct
from collections.abc import Mapping
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore.io._display import Request, check_size, exif_orientation, viewed

_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_APP1, _SCAN, _END = 0xE1, 0xDA, b"\xff\xd9"


def read_jpeg(stream: BinaryIO, request: Request) -> Array:
    import imagecodecs

    request.page_of(1)
    if request.labels:
        raise Refusal("JPEG compression changes the values of a mask or labels; save them as PNG")
    data, position, exif = stream.read(), 2, b""
    while segment := _SEGMENT.search(data, position):
        marker, start = segment[1][0], segment.end()
        position = start + max(int.from_bytes(segment[2]) - 2, 0)
        if marker in _FRAMES:
            check_size(*struct.unpack_from(">xHH", data, start))
        elif marker == _APP1 and data.startswith(b"Exif\0\0", start):
            exif = exif or data[start:position]
        elif marker == _SCAN:
            break
    if data.rfind(_END) < position:  # libjpeg would fill the rest with grey
        raise Refusal("it is cut short")
    pixels = imagecodecs.jpeg8_decode(data)
    if pixels.ndim == 3 and pixels.shape[2] == 4:  # CMYK, which every writer stores inverted, as Adobe does
        pixels = ((pixels[..., :3] * pixels[..., 3:].astype(np.uint16) + 127) // 255).astype(np.uint8)
    return viewed(pixels, request, exif_orientation(partial(_parsed, exif)) if exif else 1)


def _parsed(exif: bytes) -> Mapping[int, Any]:
    from PIL import Image

    tags = Image.Exif()
    tags.load(exif)
    return tags
