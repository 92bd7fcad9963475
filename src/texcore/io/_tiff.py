"""Which of a TIFF's pages make the picture, by tifffile's series and levels."""

import math
import re
from typing import Any, BinaryIO

import numpy as np

from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore._core.gate import MAX_CHANNELS
from texcore.io._display import Request, select, shown
from texcore.io._tiff_page import check_samples, no_data, read_page, stored_samples

_ACCESSORY = re.compile(r"\b(label|macro|thumbnail|overview|preview)\b", re.IGNORECASE)
# tifffile's letters for a leading axis that the file does not name.
_UNNAMED_STACKS = ("QYX", "IYX")


def read_tiff(stream: BinaryIO, request: Request) -> Array:
    import tifffile

    with tifffile.TiffFile(stream, _multifile=False) as tiff:
        pages, masks = _directories(tiff)
        series = _main_series(tiff, pages)
        if series is not None and request.page is None and _has_channels_last(series):
            return _channels_last(series, request)
        planes, request = _planes(pages, series, request)
        parts = [read_page(page, index, request) for page, index in planes]
        page = planes[0][0]
        hidden = [part for _, part, _ in parts if part is not None]
        if masks := [mask for mask in masks if mask.shaped[2:4] == page.shaped[2:4]]:
            own = next((mask for mask in masks if mask.treeindex > page.treeindex), masks[0])
            hidden.append(stored_samples(own, 0)[..., 0] == 0)
        pixels = parts[0][0] if len(parts) == 1 else np.dstack([part for part, _, _ in parts])
        return shown(pixels, np.any(hidden, axis=0) if hidden else None, parts[0][2])


def _directories(tiff: Any) -> tuple[list[Any], list[Any]]:
    """The pages that are not previews, pyramid levels or masks; and the masks."""
    listed = [page.aspage() for page in tiff.pages]
    # tifffile ends the list without an error where the link to the next page is broken.
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if not listed or any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise Refusal(f"it is damaged or cut short: page {len(listed)} is missing")
    pages, masks = [], []
    for page in listed:
        family = [page, *(child.aspage() for child in page.pages or ())]
        if len(family) <= len(page.subifds or ()):
            raise Refusal("it is damaged or cut short: a SubIFD is missing")
        masks += [member for member in family if member.is_mask]
        if pictures := [member for member in family if not member.is_mask]:
            pages.append(max(pictures, key=_area))
    if not pages:
        return masks, []
    return [page for page in pages if not page.is_reduced] or [max(pages, key=_area)], masks


def _area(page: Any) -> int:
    return int(page.imagelength * page.imagewidth)


def _main_series(tiff: Any, pages: list[Any]) -> Any:
    """The series to which all others are accessories, or None if there is none or it is a lone page."""
    first = pages[0]
    # ImageJ and tifffile may describe a long stack with one page.
    if len(pages) == 1 and not (first.index == 0 and (first.is_imagej or first.is_ome or first.is_shaped)):
        return None
    offsets = {page.offset for page in pages}
    found = [series for series in tiff.series if series.keyframe.offset in offsets]
    if not found:
        return None
    main = max(
        found, key=lambda series: (not _is_accessory(series) or series.is_pyramidal, _area(series.keyframe))
    )
    key = main.keyframe
    others = [series for series in (*found, *main.levels[1:]) if series is not main]
    unflagged = [other for other in others if other.keyframe.offset in offsets]
    # One page of half the size that is neither flagged as a level nor tiled may be another picture.
    n_levels = sum(_is_reduction(other.keyframe, key) for other in others)
    is_slide = len(unflagged) < len(others) or n_levels + key.is_tiled > 1
    for other in unflagged:
        smaller = _area(other.keyframe) < _area(key)
        named = _is_accessory(other) and other.keyframe.shape != key.shape
        if other.is_pyramidal or not ((named and smaller) or (is_slide and (named or smaller))):
            return None
    return main


def _is_accessory(series: Any) -> bool:
    return bool(_ACCESSORY.search(f"{series.name} {series.keyframe.description[:200]}"))


def _is_reduction(page: Any, full: Any) -> bool:
    factor: int = round(full.imagewidth / max(page.imagewidth, 1))
    sides = (page.imagewidth, full.imagewidth), (page.imagelength, full.imagelength)
    return factor > 1 and all(abs(side - whole / factor) <= 1 for side, whole in sides)


def _has_channels_last(series: Any) -> bool:
    """Whether it may be an `(H, W, C)` array, which tifffile saves as H narrow pages."""
    return bool(series.kind == "shaped" and series.axes == "QYX" and series.shape[2] < min(series.shape[:2]))


def _channels_last(series: Any, request: Request) -> Array:
    height, width, count = series.shape
    if not request.channels:
        raise Refusal(
            f"it has {height} pages of {width}x{count}, which may be one image of {count} channels; "
            "pick some with --channels 0,1, or else a page with --page 0 (channels= or page= in Python)"
        )
    check_samples(series.shape)
    pixels = select(series.asarray(maxworkers=1), request.channels_of(count))
    return shown(pixels, no_data(series.keyframe, pixels), 1)


def _planes(pages: list[Any], series: Any, request: Request) -> tuple[list[tuple[Any, int]], Request]:
    """One plane, or one for each channel, as a page and a place in it; and what is left to choose."""
    if series is not None and (grid := _by_channel(series, request)) is not None:
        if not request.channels and grid.shape[1] > MAX_CHANNELS:
            raise Refusal(f"it has {grid.shape[1]} channels; pick up to {MAX_CHANNELS} with --channels 0,1,2")
        numbers = grid[request.page_of(len(grid), "slices")][request.channels_of(grid.shape[1])]
        check_samples((len(numbers), *series.keyframe.shape))
        return [_plane(series, number) for number in numbers.tolist()], request._replace(channels=None)
    if series is not None and (request.page is None or series.is_truncated):
        return [_plane(series, request.page_of(_n_planes(series)))], request
    depths = np.cumsum([0] + [page.imagedepth for page in pages])
    number = request.page_of(int(depths[-1]))
    place = int(np.searchsorted(depths, number, "right")) - 1
    return [(pages[place], number - int(depths[place]))], request


def _n_planes(series: Any) -> int:
    return max(int(series.size // max(series.keyframe.size, 1) * series.keyframe.imagedepth), 1)


def _by_channel(series: Any, request: Request) -> Array | None:
    """The planes' numbers as `(slices, channels)`, where channels are pages and are read as channels."""
    axes = series.axes
    if axes in _UNNAMED_STACKS and request.channels and request.page is None:
        axes = "CYX"
    if "C" not in axes or not axes.endswith("YX") or series.keyframe.samplesperpixel > 1:
        return None
    grid = np.arange(math.prod(series.shape[:-2])).reshape(series.shape[:-2])
    grid = np.moveaxis(grid, axes.index("C"), -1).reshape(-1, grid.shape[axes.index("C")])
    return grid if request.channels or (request.page is None and len(grid) == 1) else None


def _plane(series: Any, number: int) -> tuple[Any, int]:
    if series.is_truncated:
        return series.keyframe, number
    place, index = divmod(number, series.keyframe.imagedepth)
    if series[place] is None:
        raise Refusal(f"its page {number} is in another file or missing; pick one that it holds with --page")
    return series[place].aspage(), index
