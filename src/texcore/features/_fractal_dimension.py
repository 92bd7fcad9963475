"""Box-counting dimension and lacunarity."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._core import options
from texcore._core.arrays import Array, Bytes, Doubles
from texcore._core.gate import admit
from texcore._core.kernels import box_ranges, boxes
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

_METHODS = ("auto", "binary", "differential")
_NANOSECONDS_PER_BIT = 0.08


def fractal_dimension(
    image: ArrayLike,
    method: str = "auto",
    *,
    smallest_box: int = 2,
    largest_box: int = 32,
    lacunarity_box: int = 8,
    mask: ArrayLike | None = None,
) -> Doubles:
    """The box-counting dimension and the lacunarity, in that order.

    Boxes double in side from `smallest_box` to `largest_box`; all box sides are powers of two up to 64.
    `method="auto"` is `"binary"` for an image of at most two values, and otherwise `"differential"`.

    **Binary.** The set is the brighter pixels; a constant image is full, or empty if it is 0. The dimension
    is the slope of log N on −log s, where N is the fewest boxes of side s that cover the set, on a grid
    from any corner of its bounding box. A box that the bounding box or the mask cuts counts as the share
    inside. Boxes over a quarter of the set's longer side are left out, and smaller ones added if fewer
    than two sizes remain. Any size of image is accepted. An empty set gives 0 and 1.

    **Differential** (Sarkar and Chaudhuri, 1994). The grey image is a surface, covered by boxes so thin
    that their number over a cell follows its range of values. The dimension is 3 minus the slope of log
    mean range on log s, kept within 2 to 3. Cells share their edge pixels, and only whole ones count. The
    smallest side is 2 `smallest_box` + 1, or `lacunarity_box` + 1 if that is more.

    Lacunarity is E[m²] / E[m]² over a grid of boxes of side `lacunarity_box`, where m is the share of a box
    in the set, or its range of values. It is 1 for an even image, and grows with the gaps. Compared by
    standardised L1 distance.

    >>> rows, columns = np.ogrid[:256, :256]
    >>> fractal_dimension(rows & columns == 0).round(3)  # the Sierpinski triangle
    array([1.585, 4.214])
    """
    try:
        levels = _levels(method, smallest_box, largest_box, lacunarity_box)
    except TypeError:  # a list cannot key the cache
        levels = _levels.__wrapped__(method, smallest_box, largest_box, lacunarity_box)
    flags = False
    if type(image) is np.ndarray and image.dtype.kind == "b":
        flags = image.ndim == 2  # the luma of several planes has other values than 0 and 1
        image = image.view(np.uint8)  # spares the gate a copy, which would take as long as the counting
    picture = admit(image, mask, grey=True, outliers="ignore")
    if method != "differential" and (found := _binary(picture, levels, flags)):
        return np.array(found)
    if method == "binary":
        raise ValueError(
            "method='binary' needs an image of at most two values, but it has more; "
            "threshold it, as in image > 127, or use method='differential'"
        )
    return np.array(_differential(admit(image, mask, grey=True), *levels))


def fractal_dimension_names(settings: Mapping[str, Any], channels: int) -> list[str]:
    return ["fractal_dimension", "lacunarity"]


@lru_cache(maxsize=64, typed=True)
def _levels(method: str, smallest_box: int, largest_box: int, lacunarity_box: int) -> tuple[int, int, int]:
    """The log2 of the three checked sides."""
    options.choice("method", method, _METHODS)
    finest, coarsest = _level("smallest_box", smallest_box, 1), _level("largest_box", largest_box, 2)
    if finest >= coarsest:
        raise ValueError(f"smallest_box={smallest_box} must be less than largest_box={largest_box}")
    return finest, coarsest, _level("lacunarity_box", lacunarity_box, 2)


def _level(name: str, side: int, least: int) -> int:
    side = options.integer(name, side, least, 64)
    if side.bit_count() != 1:
        raise ValueError(f"{name}={side} must be a power of two, up to 64")
    return side.bit_length() - 1


def _binary(picture: Picture, levels: tuple[int, int, int], flags: bool) -> tuple[float, float] | None:
    """The dimension and lacunarity of the brighter pixels, or None if there are over two values."""
    plane = picture.planes[0]
    first = 0 if flags else plane.item(0)  # a set that is packed against 0 needs no inverting
    n_threads = threads_for(_NANOSECONDS_PER_BIT * plane.size)
    if plane.itemsize == 1:
        bits, other = _pack(plane, first, n_threads)
        if other < 0:
            return None
    else:
        differs = plane != first
        other = plane.item(differs.argmax())
        if (differs & (plane != other)).any():
            return None
        bits, _ = _pack(differs.view(np.uint8), 0, n_threads)
    invert = first > other
    if first == other and not flags:
        # The gate may have shifted a constant to 0, which moves the caller's 0 elsewhere.
        invert = first != 0 or picture.stored_range((0, 2**64))[0] != 0
    inside = None if picture.mask is None else _pack(picture.mask, 0, n_threads)[0]
    return boxes.dimension_and_lacunarity(bits, inside, len(plane), invert, *levels, n_threads)


def _pack(plane: Bytes, first: int, n_threads: int) -> tuple[Array, int]:
    height, width = plane.shape
    bits = np.empty(((height + 63) // 64 + 2, width), np.uint64)
    return bits, boxes.pack(plane, first, bits, n_threads)


def _differential(picture: Picture, finest: int, coarsest: int, lacunarity_level: int) -> tuple[float, float]:
    from statistics import linear_regression  # for so few points, quicker than NumPy

    if finest == 0:
        raise ValueError("smallest_box=1 is for binary images; use 2 or more for a grey image")
    needed = max(finest + 1, lacunarity_level)
    side, mend = (1 << needed) + 1, "use a larger one, or lower smallest_box and lacunarity_box"
    picture.require_side(side, "fractal_dimension of a grey image", mend)
    plane = picture.planes[0]
    sums = np.zeros(((len(plane) + 63) // 64, max(coarsest, lacunarity_level), 3))
    box_ranges.sum_ranges(plane, picture.mask, sums, threads_for(0.2 * plane.nbytes))
    by_level = dict(enumerate(sums.sum(axis=0).tolist(), start=1))
    if not by_level[needed][0]:
        raise ValueError(f"mask= is too small for fractal_dimension: it holds no {side}x{side} cell; {mend}")
    logs = {
        level: math.log2(total / count)
        for level, (count, total, _) in by_level.items()
        if total and finest <= level <= coarsest
    }
    growth = linear_regression(list(logs), list(logs.values())).slope if len(logs) > 1 else 1.0
    dimension = min(max(3 - growth, 2.0), 3.0)
    count, total, squares = by_level[lacunarity_level]
    return dimension, max(squares * count / (total * total), 1.0) if total else 1.0
