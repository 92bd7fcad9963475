"""Writing result images, marked as texcore's so that they are never taken for inputs."""

import os
import re
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array
from texcore.io._quiet import decoder_logs
from texcore.io._unread import read_head

MAX_BANDS = 2**16 - 1

_PNG_MARK = re.compile(rb"tEXtSoftware\0texcore ?([a-z ]*)")
_TIFF_MARK = re.compile(rb'"format": "texcore ([a-z ]+)"')
_HEAD_SIZE = 2048
_PIXEL_SCALE, _TIEPOINTS, _TRANSFORMATION, _GEO_KEYS, _NO_DATA = 33550, 33922, 34264, 34735, 42113
_GEO_TAGS = {_PIXEL_SCALE: "d", _TIEPOINTS: "d", _TRANSFORMATION: "d", _GEO_KEYS: "H", 34736: "d", 34737: "s"}
_PIXEL_IS_POINT = [1025, 0, 1, 2]


def write_image(
    stream: BinaryIO,
    image: Array,
    kind: str,
    *,
    format: str = "tiff",
    like: str | os.PathLike[str] | None = None,
    tile: int = 1,
    step: int = 1,
    about: Mapping[str, Any] | None = None,
) -> None:
    """Write a map, a label image or an overlay, marked so that folders of inputs pass it over.

    Parameters
    ----------
    stream : binary file
        Where to write.
    image : (H, W) or (H, W, C) array
        Masked values become NaN in a TIFF and 0 in a PNG. A PNG takes uint8, or grey uint16.
    kind : str
        What `written_kind` will answer, in lower-case letters.
    format : {"tiff", "png"}, optional
        The file format.
    like : path, optional
        The image that this one was made from. If that is a GeoTIFF, a TIFF keeps its georeferencing.
    tile, step : int, optional
        Each value stands for a square of `tile` pixels of `like`, and squares lie `step` pixels apart.
    about : mapping, optional
        Further entries for the JSON description of a TIFF.

    Examples
    --------
    >>> import io
    >>> write_image(io.BytesIO(), np.eye(8, dtype=np.uint8), "labels", format="png")
    """
    if image.shape[2:] == (1,):
        image = image[..., 0]
    if image.dtype == bool:
        image = image.astype(np.uint8)
    if options.choice("format", format, ("tiff", "png")) == "png":
        from PIL import Image, PngImagePlugin

        if image.dtype not in (np.uint8, np.uint16):
            raise ValueError(f"a PNG cannot hold {image.dtype} values; write a TIFF")
        text = PngImagePlugin.PngInfo()
        text.add_text("Software", f"texcore {kind}")
        Image.fromarray(np.ma.filled(image, 0)).save(stream, "PNG", pnginfo=text)
        return
    import tifffile

    tags = _georeferencing(like, tile, step) if like else []
    if np.ma.is_masked(image):
        image = np.ma.filled(image.astype(np.result_type(image, np.float32), copy=False), np.nan)
        tags.append((_NO_DATA, "s", 0, "nan", True))
    tifffile.imwrite(
        stream,
        np.asarray(image),
        photometric="rgb" if kind == "overlay" and image.shape[2:] == (3,) else "minisblack",
        planarconfig="contig" if image.ndim == 3 else None,
        metadata={"format": f"texcore {kind}", **(about or {})},
        extratags=tags,
    )


def written_kind(path: str | os.PathLike[str]) -> str | None:
    """Tell whether texcore wrote a PNG or TIFF file, from its first bytes.

    Parameters
    ----------
    path : path
        Any file.

    Returns
    -------
    str or None
        The kind of picture, such as `"map"`, or None for a file that is not texcore's or cannot be opened.

    Examples
    --------
    >>> with open("cells.tif", "wb") as stream:
    ...     write_image(stream, np.eye(8, dtype=np.uint8), "labels")
    >>> written_kind("cells.tif")
    'labels'
    """
    head = read_head(path, _HEAD_SIZE)
    mark = None
    if head.startswith(b"\x89PNG") and (mark := _PNG_MARK.search(head)):
        # The chunk's checksum follows its text, and may look like letters.
        end = mark.start() + len(b"tEXt") + int.from_bytes(head[mark.start() - 4 : mark.start()])
        mark = _PNG_MARK.match(head, mark.start(), end)
    elif head.startswith((b"II", b"MM")):
        # Two bytes for each band come before the description.
        mark = _TIFF_MARK.search(head) or _TIFF_MARK.search(read_head(path, 2 * MAX_BANDS + _HEAD_SIZE))
    return mark and (mark[1].decode() or "picture")


def _georeferencing(source: str | os.PathLike[str], tile: int, step: int) -> list[tuple[Any, ...]]:
    """A GeoTIFF's tags, for a raster whose cells are centred on its tiles."""
    if not read_head(source, 2).startswith((b"II", b"MM")):
        return []
    import tifffile

    with decoder_logs, tifffile.TiffFile(os.fspath(source), _multifile=False) as tiff:
        tags = tiff.pages.first.tags
        if tags.valueof("Orientation", 1) != 1:  # it was read turned, so its tags no longer place it
            return []
        found: dict[int, Any] = {code: tags[code].value for code in _GEO_TAGS if code in tags}
    keys = np.reshape(found.get(_GEO_KEYS, ()), (-1, 4)).tolist()
    # The source's raster coordinate is origin + step * ours, counted from a pixel's centre or its corner.
    origin = (tile - 1) / 2 if _PIXEL_IS_POINT in keys else (tile - step) / 2
    if _TRANSFORMATION in found:
        to_source = np.diag([step, step, 1.0, 1.0])
        to_source[:2, 3] = origin
        found[_TRANSFORMATION] = np.reshape(found[_TRANSFORMATION], (4, 4)) @ to_source
    if _TIEPOINTS in found:
        points = found[_TIEPOINTS] = np.array(found[_TIEPOINTS], float).reshape(-1, 6)
        if _PIXEL_SCALE in found:
            points[:, 3:5] += (origin - points[:, :2]) * found[_PIXEL_SCALE][:2] * (1, -1)
            points[:, :2] = 0
        else:
            points[:, :2] = (points[:, :2] - origin) / step
    if _PIXEL_SCALE in found:
        found[_PIXEL_SCALE] = np.array(found[_PIXEL_SCALE], float)
        found[_PIXEL_SCALE][:2] *= step
    values = {
        code: value.encode() if isinstance(value, str) else np.ravel(value).tolist()
        for code, value in found.items()
    }
    return [(code, _GEO_TAGS[code], len(value), value, True) for code, value in values.items()]
