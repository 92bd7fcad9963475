"""PBM, PGM and PPM. Pillow cuts 16-bit colour to 8 bits, and rescales 12-bit grey a pixel at a time."""

import math
import re
from typing import BinaryIO

import numpy as np

from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore.io._display import Request, check_size, stretched, viewed
from texcore.io._formats import read_with_pillow

_COMMENT = rb"#[^\r\n]*+"
_NUMBER = rb"(?:\s|" + _COMMENT + rb")++(\d{1,10})"
_HEADER = re.compile(rb"P([2356])" + 3 * _NUMBER + rb"\s")
_LONGEST_HEADER = 2**16


def read_netpbm(stream: BinaryIO, request: Request) -> Array:
    head = stream.read(_LONGEST_HEADER)
    if head.startswith((b"P1", b"P4")):
        stream.seek(0)
        return read_with_pillow("Ppm", stream, request)
    request.page_of(1)
    header = _HEADER.match(head)
    if header is None or not 0 < int(header[4]) < 2**16:
        raise Refusal("it is damaged: its header does not give a width, a height and a largest value")
    kind, width, height, white = map(int, header.groups())
    check_size(height, width)
    shape = (height, width, 3) if kind in (3, 6) else (height, width)
    dtype, count = np.dtype(np.uint8 if white < 256 else np.uint16), math.prod(shape)
    stream.seek(header.end())
    if kind < 4:
        samples = np.fromstring(re.sub(_COMMENT, b"", stream.read()).strip(), np.uint32, sep=" ")
    else:
        samples = np.frombuffer(stream.read(count * dtype.itemsize), dtype.newbyteorder(">"))
        if stream.read(_LONGEST_HEADER).strip(b" \t\r\n\0"):
            raise Refusal("it holds several images, or more data than its header says; save one image a file")
    if samples.size != count:
        raise Refusal(f"it is damaged or cut short: it holds {samples.size:,} of {count:,} values")
    if white != 255 and samples.max() > white:
        raise Refusal(f"it is damaged: it holds values over its stated largest, {white}")
    pixels = samples.astype(dtype).reshape(shape)
    return viewed(stretched(pixels, white) if white < 255 and not request.labels else pixels, request)
