"""Fractal dimension and lacunarity, of a binary set or a grey surface."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.entry import Entry, declare
from texcore._core import options
from texcore._core.arrays import Array, Bytes, Doubles
from texcore._core.gate import admit
from texcore._core.kernels import box_ranges, boxes, variogram
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

_METHODS = ("auto", "binary", "variogram", "differential", "boxes")
_NANOSECONDS_PER_BIT = 0.08
# A set is made of curves if its counts start to fall with such a slope, and few of its pixels are lone.
_CURVE_SLOPES, _LEAST_JOINED = (0.9, 1.4), 0.8
_MOST_MISFIT = 0.3  # Σ count (log2 residual)²: drawn curves stay under it, thresholded photographs rarely
_THIN, _MOST_LEEWAY = 1.3, 0.2  # a dimension, and how far cut boxes counted as shares may move a higher one
_MOST_CORNERS = 4  # boxes that a closed curve saves by turning


def fractal_dimension(
    image: ArrayLike,
    method: str = "auto",
    *,
    smallest_box: int = 2,
    largest_box: int = 32,
    lacunarity_box: int = 8,
    mask: ArrayLike | None = None,
) -> Doubles:
    """The fractal dimension and the lacunarity of a binary set or a grey surface.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        A binary image may have any size. Its set is the brighter pixels; a constant one is full, or empty if
        it is 0. A grey image needs sides over 2 `smallest_box` and over `lacunarity_box`.
    method : {"auto", "binary", "variogram", "differential", "boxes"}
        `"binary"` counts the boxes that cover the set. `"variogram"` measures how the squared differences of
        a surface grow with distance. `"differential"` is classic box counting on a surface, which reads rough
        ones too low. For an image of at most two values, `"auto"` and `"boxes"` mean `"binary"`; otherwise
        they mean `"variogram"` and `"differential"`.
    smallest_box, largest_box : int
        Box sides, or the variogram's lags, double from one to the other. Powers of two up to 64.
    lacunarity_box : int
        The side of the boxes for the lacunarity, a power of two up to 64.
    mask : array_like of shape (H, W), optional
        True where pixels count.

    Returns
    -------
    ndarray of shape (2,)
        The dimension, which for a surface lies from 2 to 3, and the lacunarity. That is E[m²] / E[m]², where
        m is a box's share of the set, or its range of values: 1 for an even image, and more with gaps. An
        empty set gives 0 and 1. Compared by `"l1_std"`.

    References
    ----------
    Sarkar and Chaudhuri, "An efficient differential box-counting approach to compute fractal dimension of
    image", IEEE Transactions on Systems, Man, and Cybernetics 24(1), 1994.

    Examples
    --------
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
    if method not in ("variogram", "differential") and (
        found := _binary(admit(image, mask, grey=True, outliers="ignore"), levels, flags)
    ):
        return np.array(found)
    if method == "binary":
        raise ValueError(
            "method='binary' needs an image of at most two values, but it has more; "
            "threshold it, as in image > 127, or use method='variogram'"
        )
    picture = admit(image, mask, grey=True)  # only a surface can have outliers
    if method in ("auto", "variogram"):
        lacunarity = _differential(picture, levels[0], levels[0], levels[2])[1]
        dimension = _variogram(picture, *levels[:2])
    else:
        dimension, lacunarity = _differential(picture, *levels)
    return np.array([min(max(dimension, 2.0), 3.0), lacunarity])


def _names(settings: Mapping[str, Any], channels: int) -> list[str]:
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
    other: float | None
    plane = picture.planes[0]
    first = 0 if flags else plane.item(0)  # a set that is packed against 0 needs no inverting
    n_threads = threads_for(_NANOSECONDS_PER_BIT * plane.size)
    if plane.itemsize == 1:
        bits, other = _pack(plane, first, n_threads)
        if other is None:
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
    return _box_dimension(bits, inside, len(plane), invert, levels, n_threads)


def _box_dimension(
    bits: Array, inside: Array | None, height: int, invert: bool, levels: tuple[int, int, int], n_threads: int
) -> tuple[float, float]:
    found = boxes.count(bits, inside, height, invert, *levels, False, None, n_threads)
    if found is None:
        return 0.0, 1.0
    extent, counts, by_shares, lacunarity, tally = found
    # Boxes over a quarter of the set's longer side are left out, and smaller ones added if one size remains.
    coarsest = max(min(levels[1], extent.bit_length() - 3), 1)
    finest = min(levels[0], coarsest - 1)
    if finest < levels[0]:
        found = boxes.count(bits, inside, height, False, finest, coarsest, levels[2], False, None, n_threads)
        assert found
        counts, by_shares = found[1:3]
    counts, by_shares = counts[: coarsest - finest + 1], by_shares[: coarsest - finest + 1]
    dimension = _slope(counts)
    # Shares suit a set that spreads over its area, but can make a thin one along the grid's edge look solid.
    if dimension > _THIN and by_shares != counts:
        leeway = min(dimension - _THIN, _MOST_LEEWAY)
        dimension = min(max(_slope(by_shares), dimension - leeway), dimension + leeway)
    # A mask's shares can make a curve along its edge look solid, so with one these counts prove nothing.
    if inside is not None or (1.25 < counts[0] / counts[1] < 2.8 and dimension < 1.5):
        first = max(min(finest, coarsest - 3), 0) if coarsest < levels[1] else finest  # four sizes, if small
        earlier = tally if inside is None and first == levels[0] else None
        curves = boxes.count(bits, None, height, False, first, coarsest, levels[2], True, earlier, n_threads)
        if curves and curves[1][finest - first] >= _LEAST_JOINED * counts[0]:
            dimension = _curve_dimension(curves[1]) or dimension
    return dimension, lacunarity


def _slope(counts: Sequence[float]) -> float:
    """Minus the least-squares slope of log2 count on level, whose variance is (n² - 1) / 12."""
    n_sizes, moment = len(counts), 0.0
    for index, count in enumerate(counts):
        moment += (n_sizes - 1 - 2 * index) * math.log2(count)
    return 6 * moment / (n_sizes * (n_sizes * n_sizes - 1))


def _curve_dimension(counts: Sequence[float]) -> float | None:
    """The best slope of log(count + c) for c = 0 to 4, or None if the counts are not those of curves.

    A curve saves a box at each corner of its bounding box that it turns: an outline takes 4 L / s - 4.
    Larger counts weigh more, since all are uncertain by a box or two.
    """
    if not _CURVE_SLOPES[0] < math.log2(counts[0] / counts[1]) < _CURVE_SLOPES[1]:
        return None
    total = sum(counts)
    centre = sum(level * count for level, count in enumerate(counts)) / total
    variance = sum(count * (level - centre) ** 2 for level, count in enumerate(counts))
    fits = []
    for corners in range(_MOST_CORNERS + 1 if len(counts) > 2 else 1):
        mean = moment = squares = 0.0
        for level, count in enumerate(counts):
            value = math.log2(count + corners)
            mean += count * value
            moment += count * value * (centre - level)
            squares += count * value * value
        fits.append((squares - mean * mean / total - moment * moment / variance, moment / variance))
        if moment < 1.005 * variance:  # more would take the slope under 1, where no curve lies
            break
    misfit, slope = min(fits)
    return slope if misfit < _MOST_MISFIT else None


def _pack(plane: Bytes, first: int, n_threads: int) -> tuple[Array, int | None]:
    height, width = plane.shape
    bits = np.empty(((height + 63) // 64 + 2, width), np.uint64)
    return bits, boxes.pack(plane, first, bits, n_threads)


def _differential(picture: Picture, finest: int, coarsest: int, lacunarity_level: int) -> tuple[float, float]:
    """3 minus the slope of log mean range on log side, and the lacunarity of the ranges."""
    from statistics import linear_regression  # for so few points, quicker than NumPy

    if finest == 0:
        raise ValueError("smallest_box=1 is for binary images; use 2 or more for a grey image")
    needed = max(finest + 1, lacunarity_level)
    side, fix = (1 << needed) + 1, "use a larger one, or lower smallest_box and lacunarity_box"
    picture.require_side(side, "fractal_dimension of a grey image", fix)
    plane = picture.planes[0]
    sums = np.zeros(((len(plane) + 63) // 64, max(coarsest, needed), 3))
    box_ranges.sum_ranges(plane, picture.mask, sums, threads_for(0.2 * plane.nbytes))
    by_level = dict(enumerate(sums.sum(axis=0).tolist(), start=1))
    if not by_level[needed][0]:
        raise ValueError(f"mask= is too small for fractal_dimension: it holds no {side}x{side} cell; {fix}")
    logs = {
        level: math.log2(total / count)
        for level, (count, total, _) in by_level.items()
        if total and finest <= level <= coarsest
    }
    growth = linear_regression(list(logs), list(logs.values())).slope if len(logs) > 1 else 1.0
    count, total, squares = by_level[lacunarity_level]
    return 3 - growth, max(squares * count / (total * total), 1.0) if total else 1.0


def _variogram(picture: Picture, finest: int, coarsest: int) -> float:
    """3 - H, where the mean squared difference of two pixels grows as their distance to the power 2 H."""
    plane, lags = picture.planes[0], 1 << np.arange(finest, coarsest + 1, dtype=np.int64)
    sums = np.zeros((len(plane), len(lags), 2, 2))
    variogram.sum_squares(plane, picture.mask, lags, sums, threads_for(0.1 * len(lags) * plane.nbytes))
    # The two axes are averaged apart, or the mix of their pairs would change with the lag.
    logs = [
        math.log2(across / n_across + down / n_down) if n_across and n_down and across + down else None
        for (n_across, across), (n_down, down) in sums.sum(axis=0).tolist()
    ]
    moment = total = 0.0
    for octave, (near, far) in enumerate(pairwise(logs)):
        if near is not None and far is not None:
            weight = 4.0**-octave  # as the number of independent cells
            moment, total = moment + weight * (far - near), total + weight
    return 3 - moment / total / 2 if total else 2.0


declare(
    Entry(
        fractal_dimension, "Fractal dimension and lacunarity", _names, "l1_std", checks=[_levels.__wrapped__]
    )
)
