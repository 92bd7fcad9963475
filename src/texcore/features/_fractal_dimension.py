"""Box-counting dimension and lacunarity."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._core import options
from texcore._core.arrays import Array, Bytes, Doubles
from texcore._core.gate import admit
from texcore._core.kernels import box_ranges, boxes
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

__all__ = ["fractal_dimension"]

_METHODS = ("auto", "binary", "differential")
_LEVELS = {1 << level: level for level in range(7)}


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
    options.choice("method", method, _METHODS)
    finest, coarsest = _level("smallest_box", smallest_box), _level("largest_box", largest_box)
    lacunarity_level = _level("lacunarity_box", lacunarity_box)
    if finest >= coarsest:
        raise ValueError(f"smallest_box={smallest_box} must be less than largest_box={largest_box}")
    if lacunarity_level == 0:
        raise ValueError("lacunarity_box=1 holds a single pixel; use 2 or more")
    if type(image) is np.ndarray and image.dtype.kind == "b":
        image = image.view(np.uint8)  # spares the gate a copy, which would take as long as the counting
    picture = admit(image, mask, grey=True)
    packed = None if method == "differential" else _pack_two_values(picture)
    if packed is not None:
        return np.array(_binary(picture, *packed, finest, coarsest, lacunarity_level))
    if method == "binary":
        raise ValueError(
            "method='binary' needs an image of at most two values, but it has more; "
            "threshold it, as in image > 127, or use method='differential'"
        )
    if finest == 0:
        raise ValueError("smallest_box=1 holds no range of grey values; use 2 or more for a grey image")
    return np.array(_differential(picture, finest, coarsest, lacunarity_level))


def fractal_dimension_names(settings: Mapping[str, Any], channels: int) -> list[str]:
    return ["fractal_dimension", "lacunarity"]


def _level(name: str, side: int) -> int:
    if options.integer(name, side, 1, 64) not in _LEVELS:
        raise ValueError(f"{name}={side} must be a power of two, up to 64")
    return _LEVELS[side]


def _pack(plane: Bytes, first: int) -> tuple[Array, int]:
    height, width = plane.shape
    bits = np.empty((height, (width + 63) // 64 + 2), np.uint64)
    return bits, boxes.pack(plane, first, bits, threads_for(0.15 * plane.size))


def _pack_two_values(picture: Picture) -> tuple[Array, bool] | None:
    """One value's pixels as bits, and whether the set is the rest. None if there are over two values."""
    plane = picture.planes[0]
    first = plane.item(0)
    if plane.itemsize == 1:
        bits, other = _pack(plane, first)
        if other < 0:
            return None
    else:
        differs = plane != first
        other = plane.item(differs.argmax())
        if (differs & (plane != other)).any():
            return None
        bits, _ = _pack(differs.view(np.uint8), 0)
    if other == first:
        # The gate may have shifted a constant to 0, which moves the caller's 0 elsewhere.
        return bits, first != 0 or picture.stored_range((0, 2**64))[0] != 0
    return bits, first > other


def _binary(
    picture: Picture, bits: Array, invert: bool, finest: int, coarsest: int, lacunarity_level: int
) -> tuple[float, float]:
    inside = None if picture.mask is None else _pack(picture.mask, 0)[0]
    width = picture.planes.shape[2]
    bounds = boxes.select(bits, inside, width, invert)
    if bounds is None:
        return 0.0, 1.0
    rows, columns = bounds[1] - bounds[0], bounds[3] - bounds[2]
    coarsest = min(coarsest, max(max(rows, columns).bit_length() - 3, 1))
    finest = min(finest, coarsest - 1)
    n_threads = threads_for(0.15 * picture.planes.size)
    areas = boxes.cover(bits, inside, bounds, finest, coarsest, np.empty((n_threads, 4, 7), np.int64))
    counts = [
        area / (min(1 << level, rows) * min(1 << level, columns)) for level, area in enumerate(areas, finest)
    ]
    area, mass, squares = boxes.mass_moments(bits, inside, width, 1 << lacunarity_level, n_threads)
    return 0.0 - _growth(counts), squares * area / (mass * mass)


def _differential(picture: Picture, finest: int, coarsest: int, lacunarity_level: int) -> tuple[float, float]:
    side = (1 << max(finest + 1, lacunarity_level)) + 1
    mend = "use a larger one, or lower smallest_box and lacunarity_box"
    picture.require_side(side, "fractal_dimension of a grey image", mend)
    moments = _range_moments(picture, max(coarsest, lacunarity_level))
    if finest + 1 not in moments or lacunarity_level not in moments:
        raise ValueError(f"mask= is too small for fractal_dimension: it holds no {side}x{side} cell; {mend}")
    ranges = [mean for level, (mean, _) in moments.items() if finest <= level <= coarsest and mean > 0]
    dimension = min(max(3 - _growth(ranges), 2.0), 3.0) if len(ranges) > 1 else 2.0
    mean, mean_square = moments[lacunarity_level]
    return dimension, max(mean_square / (mean * mean), 1.0) if mean else 1.0


def _range_moments(picture: Picture, coarsest: int) -> dict[int, tuple[float, float]]:
    """The mean and mean square of the cells' ranges, at each level from 1 that has a whole cell."""
    surface = picture.standardised()
    if picture.mask is not None:
        surface[picture.mask == 0] = np.inf  # which makes the range of any cell that leaves the mask infinite
    low, high, moments = surface, surface, {}
    for level in range(1, coarsest + 1):
        window = 3 if level == 1 else 2
        height, width = ((side - window) // 2 + 1 for side in low.shape)
        new_low, new_high = np.empty((2, height, width), np.float32)
        sums = np.zeros((height, 3))
        box_ranges.double_boxes(low, high, window, new_low, new_high, sums, threads_for(0.4 * low.size))
        count, total, squares = sums.sum(axis=0).tolist()
        if not count:
            break
        low, high, moments[level] = new_low, new_high, (total / count, squares / count)
    return moments


def _growth(values: Sequence[float]) -> float:
    """The least-squares slope of log2 value on its index. For so few values, NumPy would be slower."""
    count = len(values)
    moment = sum([(2 * index + 1 - count) * math.log2(value) for index, value in enumerate(values)])
    return 6 * moment / (count**3 - count)
