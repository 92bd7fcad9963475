"""From a path to a picture: choosing the decoder, and naming the file when it fails."""

import os
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, TypeAlias

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore.io._display import Request, grey_if_neutral
from texcore.io._formats import read_heif, read_png, read_with_pillow
from texcore.io._jpeg import read_jpeg
from texcore.io._netpbm import read_netpbm
from texcore.io._quiet import decoder_logs
from texcore.io._tiff import read_tiff
from texcore.io._unread import HEAD_SIZE, format_by_content, format_by_name

Channels: TypeAlias = int | Iterable[int] | None

# By a file's first two bytes, because its name often lies.
_DECODERS: dict[bytes, Callable[[BinaryIO, Request], Array]] = {
    b"II": read_tiff,
    b"MM": read_tiff,
    b"\x89P": read_png,
    b"\xff\xd8": read_jpeg,
    b"BM": partial(read_with_pillow, "Bmp"),
    b"RI": partial(read_with_pillow, "WebP"),
    b"GI": partial(read_with_pillow, "Gif"),
    **{b"P%d" % kind: read_netpbm for kind in range(1, 7)},
}
_WHOLE = Request()
_HEIF_BRANDS = (b"ftyphe", b"ftypmif1", b"ftypmsf1")


@dataclass(frozen=True)
class ImageFile(os.PathLike[str]):
    """A path with the page and channels to read from it. It serves wherever an image's path does.

    Parameters
    ----------
    path : path
        The file.
    page, channels : optional
        As in `read_image`.

    Examples
    --------
    >>> import tifffile
    >>> tifffile.imwrite("stack.tif", np.zeros((5, 8, 8, 3), np.uint8))
    >>> read_image(ImageFile("stack.tif", page=4, channels=1)).shape
    (8, 8)
    """

    path: str | os.PathLike[str]
    page: int | None = None
    channels: Channels = None

    def __post_init__(self) -> None:
        request = _request(self.page, self.channels)
        object.__setattr__(self, "path", os.fspath(self.path))
        object.__setattr__(self, "channels", request.channels)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    __str__ = __fspath__


def read_image(path: str | os.PathLike[str], *, page: int | None = None, channels: Channels = None) -> Array:
    """Read a PNG, JPEG, TIFF, BMP, PBM/PGM/PPM, WebP, GIF or HEIC file, upright and at full depth.

    Parameters
    ----------
    path : path or ImageFile
        The file. Its content tells the format, not its name.
    page : int, optional
        The page of a stack or the frame of an animation, from 0. Without it, such files are refused.
    channels : int or sequence of int, optional
        The channels to keep, from 0 and in this order. Alpha that is chosen is data, and masks nothing.

    Returns
    -------
    (H, W) or (H, W, C) array
        Larger values are brighter. Up to 8 bits give uint8 from 0 to 255; deeper files keep their values
        and type. It is a masked array if some pixels are wholly transparent or hold no data.

    Raises
    ------
    ValueError
        For every failure, with the file and the cause. A file of more than `MAX_PIXELS` pixels is refused
        before it is decoded.

    Examples
    --------
    >>> import tifffile
    >>> tifffile.imwrite("stack.tif", np.zeros((5, 8, 8, 3), np.uint8))
    >>> read_image("stack.tif", page=0, channels=[2, 0]).shape
    (8, 8, 2)
    """
    if type(path) is not str and isinstance(path, ImageFile):  # the check of an abstract class is slow
        page, channels = path.page if page is None else page, path.channels if channels is None else channels
    return _read(os.fspath(path), _WHOLE if page is None and channels is None else _request(page, channels))


def read_labels(path: str | os.PathLike[str]) -> Array:
    """Read a mask or a label image as the numbers that it stores.

    Unlike `read_image`, it neither stretches nor inverts values, and a palette of colours gives its
    indices. Other colour files are refused, as is JPEG, which invents values.

    Parameters
    ----------
    path : path or ImageFile
        The file.

    Returns
    -------
    (H, W) array
        The numbers, with 0 where pixels are transparent or hold no data.

    Examples
    --------
    >>> import tifffile
    >>> tifffile.imwrite("mask.tif", np.eye(2, dtype=bool))
    >>> read_labels("mask.tif").tolist()
    [[1, 0], [0, 1]]
    """
    request = _request(path.page, path.channels) if isinstance(path, ImageFile) else _WHOLE
    labels = np.ma.filled(_read(os.fspath(path), request._replace(labels=True)), 0)
    if labels.shape[2:] == (3,) and grey_if_neutral(labels).shape[2] == 1:
        return np.ascontiguousarray(labels[..., 0])
    if labels.ndim == 3:
        raise ValueError(
            f"cannot read {os.fspath(path)} as a mask or labels: it is in colour; save it as grey"
        )
    return labels


def _request(page: int | None, channels: Channels) -> Request:
    if page is not None:
        page = options.integer("page", page, 0, 2**31)
    if channels is None:
        return Request(page)
    given = channels if isinstance(channels, Iterable) and not isinstance(channels, str) else [channels]
    chosen = tuple(options.integer("channels", channel, 0, 2**31) for channel in given)
    if not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(f"channels={list(chosen)} must name at least one channel, and each only once")
    return Request(page, chosen)


def _read(name: str, request: Request) -> Array:
    try:
        if not stat.S_ISREG(os.stat(name).st_mode):
            raise Refusal("it is not a file; give the path of one image")
        with open(name, "rb") as stream, decoder_logs:
            return _decode(stream, name, request)
    except Refusal as refusal:
        raise ValueError(f"cannot read {name}: {refusal}") from None
    except MemoryError as error:
        raise ValueError(f"cannot read {name}: its pixels do not fit in memory") from error
    except Exception as error:  # decoders meet damage with errors of every type
        reason = getattr(error, "strerror", None) or f"it is damaged, cut short or of a rare kind ({error})"
        raise ValueError(f"cannot read {name}: {reason}") from error


def _decode(stream: BinaryIO, name: str, request: Request) -> Array:
    head = stream.read(HEAD_SIZE)
    stream.seek(0)
    # Content comes first: a DICOM file may open with a TIFF header.
    if not (kind := format_by_content(head)):
        if head[:2] in _DECODERS:
            return _DECODERS[head[:2]](stream, request)
        if head.startswith(_HEIF_BRANDS, 4):
            return read_heif(stream, request)
    if kind := kind or format_by_name(name):
        raise Refusal(f"its format is {kind}, which is not read; save it as TIFF or PNG")
    raise Refusal(
        "it is not a PNG, JPEG, TIFF, BMP, PBM/PGM/PPM, WebP, GIF or HEIC image" if head else "it is empty"
    )
