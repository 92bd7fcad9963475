"""Any descriptor over a grid of tiles."""

from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np
from numpy.typing import ArrayLike

from texcore._batch.parallel import in_order
from texcore._core import options
from texcore._core.arrays import Array
from texcore._core.gate import as_mask, as_pixels, without_outliers
from texcore.maps._windows import check_map_size

MAX_TILES = 2**24


def tiled(
    image: ArrayLike,
    function: Callable[[Array], ArrayLike],
    tile: int | Sequence[int] = 64,
    step: int | Sequence[int] | None = None,
    *,
    mask: ArrayLike | None = None,
    progress: Callable[[int], None] | None = None,
) -> Array:
    """Apply any descriptor to each tile of a grid.

    Each tile is described as an image of its own. Only whole tiles are, so a strip narrower than `step` may
    remain at the bottom and at the right. For a built-in descriptor without `value_range`, hot pixels and
    stuck lines are found in the whole image and replaced; your own function gets the pixels as they are.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        The pixels.
    function : callable
        A feature function, a `Descriptor` or your own. Several threads may call it at once.
    tile : int or (int, int), optional
        A tile's side, or its height and width.
    step : int or (int, int), optional
        From one tile to the next. By default tiles touch without overlap.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. The result is then a masked array that hides each tile that leaves the
        mask.
    progress : callable, optional
        Called with the number of further tiles that are done.

    Returns
    -------
    (rows, columns, n_features) ndarray of float64
        Entry ``[i, j]`` describes the tile whose top left pixel is ``[i * step, j * step]``. If `function`
        gives one number, the shape is (rows, columns).

    Examples
    --------
    >>> tiled(np.arange(24).reshape(4, 6), np.mean, tile=2).tolist()
    [[3.5, 5.5, 7.5], [15.5, 17.5, 19.5]]
    """
    if not callable(function):
        raise TypeError(f"function={function!r} must be callable, as texcore.Descriptor('lbp') is")
    if _is_relative(function):
        image = without_outliers(image, mask)  # a stuck column is too much of a small tile to stand out there
    pixels = as_pixels(image).view()
    pixels.flags.writeable = False
    inside = as_mask(mask, image, pixels.shape[:2])
    size = _sides("tile", tile)
    stride = size if step is None else _sides("step", step)
    grid = _grid(pixels.shape, size, stride)

    def box(place: Array) -> tuple[slice, slice]:
        top, left = int(place[0]) * stride[0], int(place[1]) * stride[1]
        return np.s_[top : top + size[0], left : left + size[1]]

    def describe(place: Array) -> Array:
        try:
            return np.asarray(function(pixels[box(place)]), np.float64)
        except ValueError as error:
            rows, columns = box(place)
            raise ValueError(f"tile={tile} at row {rows.start}, column {columns.start}: {error}") from error

    places = np.argwhere(np.ones(grid, bool))
    if inside is not None:
        places = places[[inside[box(place)].all() for place in places]]
        if not len(places):
            raise ValueError(f"mask= is too small: no tile={tile} of the grid lies inside it; lower tile")
    out = _gather(describe, places, grid, progress or (lambda count: None))
    if inside is None:
        return out
    hidden = np.ones(out.shape, bool)
    hidden[tuple(places.T)] = False
    return np.ma.array(out, mask=hidden)


def _is_relative(function: Callable[[Array], ArrayLike]) -> bool:
    """Whether it is a built-in function, bare or in a Descriptor or a partial, without `value_range`."""
    inner = getattr(function, "function", None) or getattr(function, "func", function)
    if not str(getattr(inner, "__module__", "")).startswith("texcore.features."):
        return False
    given = getattr(function, "options", None) or getattr(function, "keywords", {})
    return given.get("value_range") is None


def _grid(shape: Sequence[int], size: Sequence[int], stride: Sequence[int]) -> tuple[int, int]:
    """How many rows and columns of whole tiles fit an image."""
    rows, columns = ((shape[axis] - size[axis]) // stride[axis] + 1 for axis in (0, 1))
    if min(rows, columns) < 1:
        raise ValueError(
            f"image is {shape[0]}x{shape[1]}, too small for tiles of {size[0]}x{size[1]}; "
            f"use tile={min(shape[:2])} or less"
        )
    if rows * columns > MAX_TILES:
        raise ValueError(f"{rows * columns:,} tiles are over the limit of {MAX_TILES:,}; raise step")
    return rows, columns


def _sides(name: str, value: int | Sequence[int]) -> tuple[int, int]:
    sides = [options.integer(name, side, 1, 2**30) for side in options.several(name, value, 2)]
    return sides[0], sides[-1]


def _gather(
    describe: Callable[[Array], Array], places: Array, grid: tuple[int, int], progress: Callable[[int], None]
) -> Array:
    first = describe(places[0])
    check_map_size(grid, first.size, "raise step")
    out = np.zeros(grid + first.shape)
    out[tuple(places[0])] = first
    progress(1)

    def fill(place: Array) -> None:
        values = describe(place)
        if values.shape != first.shape:
            raise ValueError(
                f"function gave shape {first.shape} for one tile and {values.shape} for another; "
                "it must give one length"
            )
        out[place[0], place[1]] = values

    with closing(in_order(fill, places[1:], len(places) - 1)) as chunks:
        for chunk in chunks:
            progress(len(chunk))
    return out
