"""Gabor responses: at every pixel, or summed over a grid that suits their bandwidth."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texcore._core.arrays import Bytes, Doubles, Floats, ValueRange
from texcore._core.gate import admit
from texcore._core.kernels import gabor as kernel
from texcore._core.picture import Picture
from texcore._core.threads import threads_for
from texcore.transforms._blur import symmetric_filter
from texcore.transforms._fill import mirror_outside
from texcore.transforms._gabor_bank import FREQUENCIES, Scale, checked_bank, separated
from texcore.transforms._subbands import centred

# The share of a filter's norm under which a separable term is dropped. Errors average out in a statistic.
_RESPONSE_TOLERANCE, _FINE_TOLERANCE, _COARSE_TOLERANCE = 3e-5, 2e-4, 1e-3


def gabor_responses(
    image: ArrayLike,
    *,
    scales: int = 4,
    orientations: int = 6,
    frequencies: tuple[float, float] = FREQUENCIES,
    mask: ArrayLike | None = None,
) -> NDArray[np.complex64]:
    """Convolve the grey image with each filter of `gabor_bank`, giving `(scales, orientations, H, W)`.

    Responses are in the image's units, and a constant image gives 0. Borders are mirrored with the edge pixel
    repeated. With a mask, the region is mirrored in its own outline, and responses outside it are 0.

    >>> stripes = np.cos(2 * np.pi * 0.1 * np.arange(100)) * np.ones((100, 1))
    >>> responses = gabor_responses(stripes)
    >>> responses.shape, round(float(abs(responses[2, 0, 50, 50])), 1)
    ((4, 6, 100, 100), 2.0)
    """
    bank = checked_bank(scales, orientations, frequencies)
    picture = admit(image, mask, grey=True, crop=False)
    plane = prepared(picture, (0, 1))
    out = np.empty((len(bank), bank[0].orientations, *picture.shape), np.complex64)
    for scale, bands in zip(bank, out, strict=True):
        respond(plane, scale, bands)
    if picture.mask is not None:
        out *= picture.mask
    return out


def prepared(picture: Picture, value_range: ValueRange | None) -> Floats:
    """The planes to filter: standardised or in units of `value_range`, without their means, and filled."""
    planes = [centred(picture, index, value_range) for index in range(len(picture.planes))]
    stacked = planes[0][None] if len(planes) == 1 else np.stack(planes)
    if picture.mask is not None:
        mirror_outside(stacked, picture.mask)
    return stacked


def respond(plane: Floats, scale: Scale, out: NDArray[np.complex64]) -> None:
    """Write the `(K, H, W)` responses of a `(1, H, W)` plane."""
    kernel.responses(
        plane, separated(scale, _RESPONSE_TOLERANCE), out.view(np.float32), _threads(plane, scale, 1)
    )


class Grid(NamedTuple):
    """Every `stride`th pixel from (`top`, `left`), with the weights that turn samples into a mean.

    A sample's weight is its row's times its column's times its `coverage` by the mask; they add to `total`.
    """

    stride: int
    top: int
    left: int
    row_weights: Floats
    column_weights: Floats
    coverage: Floats | None
    total: float
    exact: bool


def grid_for(scale: Scale, picture: Picture, subsample: bool, leeway: float = 1) -> Grid:
    """The coarsest grid on which a scale's statistics stay within 1% of those over every pixel.

    `leeway` is for statistics that are steadier than one band's deviation.
    """
    shape, mask = picture.shape, picture.mask
    stride = 1
    if subsample:
        sigma, side = min(scale.sigma_x, scale.sigma_y), min(shape) if mask is None else _thickness(mask)
        # The first bound is the response's bandwidth. The others are measured: few samples average badly.
        stride = max(
            1, int(min(sigma / 1.35, leeway * 0.18 * math.cbrt(sigma**2 * side), leeway * side / 16))
        )
    (top, row_weights), (left, column_weights) = _axis(shape[0], stride), _axis(shape[1], stride)
    coverage, total = None, float(shape[0] * shape[1])
    if mask is not None:
        coverage = _coverage(mask, stride, top, left)
        total = np.einsum("y,yx,x->", row_weights, coverage, column_weights, dtype=np.float64)
    return Grid(stride, top, left, row_weights, column_weights, coverage, total, not subsample)


def _thickness(mask: Bytes) -> float:
    """The side of the square that has the region's ratio of area to outline."""
    framed = np.pad(mask, 1)
    outline = np.count_nonzero(framed[1:] != framed[:-1]) + np.count_nonzero(framed[:, 1:] != framed[:, :-1])
    return float(4 * np.count_nonzero(mask) / outline)


@lru_cache(maxsize=256)
def _axis(size: int, stride: int) -> tuple[int, Floats]:
    """The first of the centred samples along an axis, and their weights under linear interpolation."""
    last = (size - 1) // stride
    first = (size - 1 - last * stride) // 2
    position = np.clip((np.arange(size) - first) / stride, 0, last)
    below, share = position.astype(int), position % 1
    weights = np.bincount(below, 1 - share, last + 2) + np.bincount(below + 1, share, last + 2)
    return first, weights[:-1].astype(np.float32)


def _coverage(mask: Bytes, stride: int, top: int, left: int) -> Floats:
    triangle = (np.arange(stride, 0, -1) / stride**2).astype(np.float32)
    return np.ascontiguousarray(
        symmetric_filter(mask.astype(np.float32), triangle)[top::stride, left::stride]
    )


def magnitude_means(planes: Floats, scale: Scale, grid: Grid) -> Doubles:
    """The `(C, K, 2)` means of each response's magnitude and of its square."""
    sums = np.zeros((len(planes), scale.orientations, 2))
    kernel.moments(planes, _filters(scale, grid), grid, sums, _threads(planes, scale, grid.stride))
    return sums / grid.total


def product_means(planes: Floats, scales: tuple[Scale, ...], grid: Grid) -> Doubles:
    """The means of Re(a conj b) at each orientation, as `[a, b, orientation]` for a <= b, and 0 elsewhere.

    Responses are numbered by scale and then plane. There are one or two `scales`, the coarser first.
    """
    count, orientations = len(scales) * len(planes), scales[0].orientations
    sums = np.zeros((count, count, orientations))
    filters = [_filters(scale, grid) for scale in scales]
    kernel.products(planes, filters, grid, sums, _threads(planes, scales[0], grid.stride))
    return sums / grid.total


def _filters(scale: Scale, grid: Grid) -> kernel.Filters:
    if grid.exact:
        return separated(scale, _RESPONSE_TOLERANCE)
    # The finest filters of a blurred picture respond so weakly that leaks from other frequencies would show.
    return separated(
        scale, _FINE_TOLERANCE if scale.frequency > 0.3 and grid.stride == 1 else _COARSE_TOLERANCE
    )


def _threads(planes: Floats, scale: Scale, stride: int) -> int:
    return threads_for(0.3 * planes.size * scale.orientations * scale.radius / stride**2)
