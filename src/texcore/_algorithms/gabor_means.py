"""Means of Gabor responses within 1%, from a grid that suits their bandwidth and from shortened filters."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from texcore._algorithms.blur import symmetric_filter
from texcore._algorithms.gabor import RESPONSE_TOLERANCE, prepared, threads
from texcore._algorithms.gabor_bank import Scale, separated
from texcore._algorithms.subbands import mean_and_deviation
from texcore._core.arrays import Bytes, Doubles, Floats
from texcore._core.kernels import gabor as kernel
from texcore._core.picture import Picture

# Errors average out in a statistic, so it may drop more of a filter's terms than a response may.
_TOLERANCES = (1e-3, 2e-4, RESPONSE_TOLERANCE)
# Measured: what leaks in for lack of those terms stays under 1% of a statistic this many times its size.
_LEAK_MARGIN, _SMALL_LEAK_MARGIN, _SMALL_AREA = 150, 250, 80**2
_SMALLEST_SAMPLED = 24
# A deviation under this share of the mean, as in a regular weave, needs a finer grid.
_STEADY_SHARE = 0.25


class Sampling(NamedTuple):
    """How many samples interpolate each pixel along an axis, and a measured factor of the stride."""

    points: int
    sparseness: float


# Magnitudes swing slowly near a mirrored border, where cubic weights follow them far better than linear ones.
# Sums over orientation are steadier. Products of two scales swing too fast for either to follow.
BANDS, SUMS, PRODUCTS = Sampling(4, 0.22), Sampling(4, 0.26), Sampling(2, 0.18)


class Grid(NamedTuple):
    """Every `stride`th pixel from (`top`, `left`), with the weights that turn samples into a mean.

    A sample's weight is its row's times its column's times its `coverage` by the mask; they add to `total`.
    The outermost samples may lie in the mirrored border.
    """

    stride: int
    top: int
    left: int
    row_weights: Floats
    column_weights: Floats
    coverage: Floats | None
    total: float
    exact: bool


def grids_for(bank: tuple[Scale, ...], picture: Picture, subsample: bool, sampling: Sampling) -> list[Grid]:
    """The coarsest grid on which each scale's statistics stay within 1% of those over every pixel."""
    side = min(picture.shape) if picture.mask is None else _thickness(picture.mask)
    exact = not subsample or side < _SMALLEST_SAMPLED
    strides = [1 if exact else _stride(scale, side, sampling.sparseness) for scale in bank]
    grids = {stride: _grid(picture, stride, sampling.points, exact) for stride in set(strides)}
    return [grids[stride] for stride in strides]


def _stride(scale: Scale, side: float, sparseness: float) -> int:
    sigma = min(scale.sigma_x, scale.sigma_y)
    # The first bound is the response's bandwidth. The others are measured: few samples average badly.
    return max(1, int(min(sigma / 1.35, sparseness * min(math.cbrt(sigma**2 * side), side / 3.3))))


def _thickness(mask: Bytes) -> float:
    """The side of the square that has the region's ratio of area to outline."""
    framed = np.pad(mask, 1)
    outline = np.count_nonzero(framed[1:] != framed[:-1]) + np.count_nonzero(framed[:, 1:] != framed[:, :-1])
    return float(4 * np.count_nonzero(mask) / outline)


def _grid(picture: Picture, stride: int, points: int, exact: bool) -> Grid:
    if picture.mask is None:
        (top, rows), (left, columns) = (_axis(size, stride, points) for size in picture.shape)
        return Grid(stride, top, left, rows, columns, None, math.prod(picture.shape), exact)
    margin, coverage = 0, picture.mask.astype(np.float32)
    if stride > 1:
        margin, middle = points // 2 * stride, points // 2 - 1
        taps = _lagrange(points, middle + np.arange(stride) / stride)[middle::-1].ravel()
        blurred = symmetric_filter(np.pad(coverage, margin + stride), taps.astype(np.float32))
        coverage = np.ascontiguousarray(blurred[stride:-stride:stride, stride:-stride:stride])
    rows, columns = (np.ones(count, np.float32) for count in coverage.shape)
    return Grid(stride, -margin, -margin, rows, columns, coverage, coverage.sum(dtype=np.float64), exact)


def _lagrange(points: int, positions: Doubles) -> Doubles:
    """The `(points, n)` weights with which samples at 0, 1, ... interpolate each position."""
    nodes = range(points)
    weights: Doubles = np.prod([[(positions - b) / (a - b) for b in nodes if b != a] for a in nodes], axis=1)
    return weights


@lru_cache(maxsize=256)
def _axis(size: int, stride: int, points: int) -> tuple[int, Floats]:
    """The first of the centred samples along an axis, and the weights that interpolation gives them."""
    # A cubic extrapolates badly, so its samples reach both ends.
    last = math.ceil((size - 1) / stride) if points > 2 else (size - 1) // stride
    first = (size - 1 - last * stride) // 2
    positions = np.clip((np.arange(size) - first) / stride, 0, last)
    lowest = np.clip(positions.astype(int) + 1 - points // 2, 0, last + 1 - points)
    samples = lowest + np.arange(points)[:, None]
    return first, np.bincount(samples.ravel(), _lagrange(points, positions - lowest).ravel()).astype(
        np.float32
    )


def magnitude_statistics(picture: Picture, bank: tuple[Scale, ...], subsample: bool, summed: bool) -> Doubles:
    """The `(C, scales, K, 2)` mean and deviation of each magnitude, for the standardised planes.

    `summed` says that only their sums over orientation must be precise.
    """
    planes, sampling = prepared(picture, None), SUMS if summed else BANDS
    out = np.empty((len(planes), len(bank), bank[0].orientations, 2))
    for index, (scale, grid) in enumerate(
        zip(bank, grids_for(bank, picture, subsample, sampling), strict=True)
    ):
        out[:, index], pairs = _statistics(planes, scale, grid, summed)
        if grid.stride > 1 and any(deviation < _STEADY_SHARE * mean for mean, deviation in pairs):
            finer = _grid(picture, 2 * grid.stride // 3, sampling.points, False)
            out[:, index], _ = _statistics(planes, scale, finer, summed)
    return out


def _statistics(planes: Floats, scale: Scale, grid: Grid, summed: bool) -> tuple[Doubles, list[list[float]]]:
    """One scale's `(C, K, 2)` statistics, and the (mean, deviation) pairs that must be precise."""
    for tolerance in _tolerances(scale, grid):
        sums = np.zeros((len(planes), scale.orientations, 2))
        kernel.moments(planes, separated(scale, tolerance), grid, sums, threads(planes, scale, grid.stride))
        statistics = mean_and_deviation(sums / grid.total)
        pairs = (
            statistics.sum(axis=1) / scale.orientations if summed else statistics.reshape(-1, 2)
        ).tolist()
        if not _leaks(grid, [deviation for _, deviation in pairs], scale, tolerance):
            break
    return statistics, pairs


def product_means(planes: Floats, scales: tuple[Scale, ...], grid: Grid) -> Doubles:
    """The means of Re(a conj b) at each orientation, as `[a, b, orientation]` for a <= b, and 0 elsewhere.

    Responses are numbered by scale and then standardised plane. There are one or two `scales`, coarser first.
    """
    count, orientations = len(scales) * len(planes), scales[0].orientations
    for tolerances in zip(*(_tolerances(scale, grid) for scale in scales), strict=True):
        sums = np.zeros((count, count, orientations))
        filters = list(map(separated, scales, tolerances))
        kernel.products(planes, filters, grid, sums, threads(planes, scales[0], grid.stride))
        sums /= grid.total
        sizes = np.sqrt(np.abs(sums.diagonal().T)).reshape(len(scales), -1).tolist()
        if not any(map(partial(_leaks, grid), sizes, scales, tolerances)):
            break
    return sums


def _tolerances(scale: Scale, grid: Grid) -> tuple[float, ...]:
    """Three tolerances to try in turn. Photographs respond too weakly to the finest filters for the first."""
    first = 2 if grid.exact else 1 if scale.frequency > 0.3 else 0
    return (*_TOLERANCES[first:], *[RESPONSE_TOLERANCE] * first)


def _leaks(grid: Grid, sizes: list[float], scale: Scale, tolerance: float) -> bool:
    norm = scale.gain / math.sqrt(4 * math.pi * scale.sigma_x * scale.sigma_y)
    least = (_LEAK_MARGIN if grid.total > _SMALL_AREA else _SMALL_LEAK_MARGIN) * tolerance * norm
    return tolerance > RESPONSE_TOLERANCE and min(filter(None, sizes), default=least) < least
