"""From a path to a picture: choosing the decoder, and naming the file when it fails."""

import os
import stat
from typing import BinaryIO

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore.io._display import grey_if_neutral
from texcore.io._formats import read_bmp, read_png, read_webp
from texcore.io._jpeg import read_jpeg
from texcore.io._netpbm import read_netpbm
from texcore.io._quiet import decoder_logs
from texcore.io._tiff import read_tiff

# By a file's first two bytes, because its name often lies.
_TIFF = (b"II", b"MM")
_ONE_PAGE = {b"\x89P": read_png, b"\xff\xd8": read_jpeg, b"BM": read_bmp, b"RI": read_webp} | {
    b"P%d" % kind: read_netpbm for kind in range(1, 7)
}


def read_image(path: str | os.PathLike[str], *, page: int | None = None) -> Array:
    """Read a PNG, JPEG, TIFF, BMP, PBM/PGM/PPM or WebP file as a viewer shows it, at full depth.

    The result is `(H, W)` or `(H, W, C)`, upright, with larger values brighter. Palettes and CMYK become
    RGB. Up to 8 bits give uint8 from 0 to 255; deeper files keep their values and type. Alpha is dropped,
    and if some pixels are wholly transparent the result is a masked array that hides them.

    A TIFF of several pages is refused unless `page` picks one, counting from 0. So is a file of more than
    `MAX_PIXELS` (2^30) pixels, before it is decoded. Every failure is a ValueError that names the file.
    """
    return _read(os.fspath(path), None if page is None else options.integer("page", page, 0, 2**31), False)


def read_labels(path: str | os.PathLike[str]) -> Array:
    """Read a mask or a label image as an `(H, W)` array of the numbers that it stores.

    It differs from `read_image` in that a palette of colours gives its indices, a PGM is not stretched to
    255, and transparent pixels are 0. Other colour files are refused, as is JPEG, which invents values.
    """
    labels = grey_if_neutral(np.ma.filled(_read(os.fspath(path), None, True), 0))
    if labels.ndim == 3:
        raise ValueError(
            f"cannot read {os.fspath(path)} as a mask or labels: it is in colour; save it as grey"
        )
    return labels


def _read(name: str, page: int | None, labels: bool) -> Array:
    try:
        if not stat.S_ISREG(os.stat(name).st_mode):
            raise Refusal("it is not a file; give the path of one image")
        with open(name, "rb") as stream, decoder_logs:
            return _decode(stream, page, labels)
    except Refusal as refusal:
        raise ValueError(f"cannot read {name}: {refusal}") from None
    except MemoryError as error:
        raise ValueError(f"cannot read {name}: its pixels do not fit in memory") from error
    except Exception as error:  # decoders meet damage with errors of every type
        reason = getattr(error, "strerror", None) or f"it is damaged, cut short or of a rare kind ({error})"
        raise ValueError(f"cannot read {name}: {reason}") from error


def _decode(stream: BinaryIO, page: int | None, labels: bool) -> Array:
    magic = stream.read(2)
    stream.seek(0)
    if magic in _TIFF:
        return read_tiff(stream, page, labels)
    if magic not in _ONE_PAGE:
        raise Refusal(
            "it is not a PNG, JPEG, TIFF, BMP, PBM/PGM/PPM or WebP image" if magic else "it is empty"
        )
    if page:
        raise Refusal(f"page={page} is for TIFF files; leave it out")
    return _ONE_PAGE[magic](stream, labels)
