"""Finding the parts of a frame that may be its texture, among rulers, labels, paper and desks.

The dense pass gives each cell a few plain features. Cells far from their main mode are one proposal for
clutter, and the likeliest split into two textures is another. A proposal stands if it looks like a foreign
object, and not like a surface that varies: a simple, abrupt boundary, with another texture beyond it.
"""

import math
from functools import lru_cache
from itertools import combinations

import numpy as np

from texcore._algorithms import dense, rungs
from texcore._algorithms.blur import blur
from texcore._algorithms.ladder_network import encode
from texcore._algorithms.surface import luma
from texcore._algorithms.views import Pyramid, Region
from texcore._core.arrays import Array, Doubles, Floats
from texcore._core.blas import one_blas_thread

MOST_PARTS = 3

_VIEW_PIXELS, _N_CELLS = 25_000, 400
_SMALLEST_CELL, _FEWEST_CELLS = 6, 6  # in the view's pixels; along a side
_LEAST_SHARE, _LEAST_OBJECT = 0.09, 0.03  # of the cells: for a part, and for a piece of clutter
_FLAT = 0.2  # of the frame's usual gradient: a cell below it has no texture
_N_STEPS = 6  # along a side, of the rectangles that are tried
_LEAST_VARIANCE, _LEAST_GAIN = 0.1, 0.35  # of a feature in its own units; of a split, in nats a cell
# The log odds of clutter, from the logs of the measures of `_Cells.evidence`; chosen on drawn clutter.
_ODDS = np.array([1, 1.6, -2.2, 2.5, 5, 6.1])
_LEAST_ODDS = -1.5


class _Cells:
    """A frame's cells, with features in units of their standard deviation within one texture."""

    def __init__(self, planes: Floats, blacks: Doubles, counts: tuple[int, int]) -> None:
        self._grey, self._grid = luma(planes), dense.Grid.split(planes.shape[1:], counts)
        features, floors, slope = _features(self._grey, planes, blacks, self._grid)
        # Paper has no texture, and must not set the scale of differences between cells.
        self.textured = slope > _FLAT
        self.features = features / np.maximum(_local_deviations(features, self.textured), floors)
        rows, columns = (abs((np.arange(count) + 0.5) / count * 2 - 1) for count in counts)
        #: How likely a cell is to show the subject: central, and with contrast.
        self.appeal = np.exp(-(np.maximum.outer(rows, columns) ** 2)) * np.interp(
            slope, [_FLAT, 1], [0.15, 1]
        )
        self._sums: Floats | None = None

    def evidence(self, one: Array, other: Array) -> float:
        """The log odds that two sets of cells show different things."""
        fewer = min(np.count_nonzero(one), np.count_nonzero(other))
        if not fewer:
            return -math.inf
        gap = self.features[one].mean(axis=0) - self.features[other].mean(axis=0)
        along, side = self.features @ gap / (np.linalg.norm(gap) + 1e-9), one.astype(np.int8) - other
        steps = np.concatenate([
            ((values[2:] - values[:-2]) * signs[2:])[signs[2:] * signs[:-2] < 0]
            for values, signs in ((along, side), (along.T, side.T))
        ])  # fmt: skip
        if not len(steps):
            return -math.inf
        measures: list[float] = [
            max(steps.mean(), 0) / math.sqrt(along[one].var() + along[other].var() + 0.1),  # abruptness
            float(np.linalg.norm(gap[1:6])),  # a change of texture, and not just of light or colour
            len(steps) / math.sqrt(fewer),  # the boundary's length
            fewer / one.size,
            1.0,  # one less the cosine of their ladder codes, which costs most
        ]
        if np.log(np.add(measures, 0.05)) @ _ODDS[:-1] + _ODDS[-1] < _LEAST_ODDS:
            return -math.inf
        if self._sums is None:
            self._sums = dense.ladder_cells(self._grey, None, self._grid, [0], context=3).sums[0]
        inner = [cells & (_smoothed(cells.astype(np.float64)) > 0.9) for cells in (one, other)]
        weights = np.array([each + 0.01 * cells for each, cells in zip(inner, (one, other), strict=True)])
        codes = encode(*rungs.statistics(dense.region_sums(self._sums, weights)))[:, 1:]
        measures[-1] = min(max(1 - codes[0] @ codes[1], 0), 1)
        return float(np.log(np.add(measures, 0.05)) @ _ODDS[:-1] + _ODDS[-1])


@one_blas_thread()
def find_parts(pyramid: Pyramid) -> tuple[float, list[tuple[Region, float]]]:
    """The cost of the whole frame, and its parts with theirs. A frame of one texture has no parts."""
    height, width = pyramid.shape
    index = max(math.ceil(math.log2(height * width / _VIEW_PIXELS)), 0)
    step = 2 ** (index / 2)
    side = max(math.sqrt(height * width / _N_CELLS), _SMALLEST_CELL * step)
    counts = int(height / side), int(width / side)
    if min(counts) < _FEWEST_CELLS:
        return 1.0, []
    cells = _Cells(pyramid.view(pyramid.whole, index).planes, pyramid.blacks, counts)

    main = _mode(cells.features, np.ones(counts, bool), cells.appeal)
    found, odds = [], cells.evidence(main, ~main)
    if odds < _LEAST_ODDS:
        main = np.ones(counts, bool)
    else:
        found.append(main)
        if (~main & cells.textured).mean() >= 2 * _LEAST_SHARE:
            found.append(_mode(cells.features, ~main, cells.appeal))
    half = _half(cells.features, main)
    if (split_odds := cells.evidence(half, main & ~half)) >= _LEAST_ODDS:
        found += [half, main & ~half]
    found = [each for each in found if (each & cells.textured).mean() >= _LEAST_SHARE]
    if not found:
        return 1.0, []

    # A cost is under 1 for what may well be one texture, since that has more pixels than its parts.
    split_cost, whole_cost = np.interp([split_odds, max(odds, split_odds)], [_LEAST_ODDS, 3], [0.6, 1.5])
    worths = np.array([cells.appeal[each].sum() for each in found])
    worths /= (
        max((worth for worth, each in zip(worths, found, strict=True) if each is not main), default=0) or 1
    )
    costs = np.maximum(worths**-0.3, 1) if split_odds >= _LEAST_ODDS else (worths / worths.max()) ** -0.3
    if split_odds >= _LEAST_ODDS and found[0] is main:
        costs[0] = split_cost
        whole_cost *= min(split_cost, 1)
    best = np.argsort(costs, kind="stable")[:MOST_PARTS]
    return float(whole_cost), [(_region(found[each], pyramid.shape), float(costs[each])) for each in best]


def _features(
    grey: Floats, planes: Floats, blacks: Doubles, grid: dense.Grid
) -> tuple[Doubles, Doubles, Doubles]:
    """Each cell's features, the least deviation of each that means anything, and its relative gradient."""
    near = blur(grey, 1.0)
    fields = np.zeros((6 + len(planes), *grey.shape), np.float32)
    fine, coarse, length, level, diagonal, root = fields[:6]
    fields[6:] = planes
    np.abs(grey - near, out=fine)
    np.abs(near - blur(near, 2.5), out=coarse)
    down, across = np.zeros((2, *grey.shape), np.float32)
    down[1:-1], across[:, 1:-1] = near[2:] - near[:-2], near[:, 2:] - near[:, :-2]
    np.sqrt(down * down + across * across + np.float32(1e-12), out=length)
    np.divide(across * across - down * down, length, out=level)
    np.divide(2 * across * down, length, out=diagonal)
    np.sqrt(length, out=root)

    areas = np.outer(np.diff(grid.row_edges), np.diff(grid.column_edges))
    means = np.moveaxis(dense.plane_sums(fields, grid), 2, 0) / areas
    fine, coarse, length, level, diagonal, root = means[:6]
    usual = float(np.sort(length, axis=None)[int(0.7 * length.size)]) + 1e-4
    fine, coarse, slope = fine + 0.01 * usual, coarse + 0.01 * usual, length + 0.02 * usual
    light = np.maximum(means[6:] - blacks[:, None, None], 0)
    light = np.log(light + 0.15 * light.mean() + 1e-6)
    features = [
        (light.mean(axis=0), 0.14),
        (np.log(fine), 0.2),
        (np.log(fine / coarse), 0.14),
        (level / slope, 0.12),
        (diagonal / slope, 0.12),
        ((root**2 + 0.02 * usual) / slope, 0.03),  # low where a few edges make all the contrast
    ]
    if len(planes) == 3:
        features += [(light[0] - light[1], 0.035), (light[2] - light[1], 0.045)]
    values, floors = zip(*features, strict=True)
    return np.stack(values, axis=2), np.array(floors), length / usual


def _local_deviations(features: Doubles, textured: Array) -> Doubles:
    """A robust standard deviation of each feature within one texture, from cells two apart."""
    gaps = np.concatenate([
        (features[2:] - features[:-2])[textured[2:] & textured[:-2]],
        (features[:, 2:] - features[:, :-2])[textured[:, 2:] & textured[:, :-2]],
    ])  # fmt: skip
    return 1.05 * np.sort(abs(gaps), axis=0)[len(gaps) // 2] if len(gaps) else np.ones(features.shape[2])


@lru_cache(maxsize=64)
def _smoothing(length: int) -> Doubles:
    weights = (2 * np.eye(length) + np.eye(length, k=1) + np.eye(length, k=-1)) / 4
    weights[[0, -1], [0, -1]] = 0.75
    return weights


def _smoothed(values: Doubles) -> Doubles:
    """The (1, 2, 1) mean over the cells of the last two axes."""
    return _smoothing(values.shape[-2]) @ values @ _smoothing(values.shape[-1])


def _mode(features: Doubles, free: Array, appeal: Doubles) -> Array:
    """The free cells that resemble the most appealing crowd among them."""
    n_features = features.shape[2]
    own = features.reshape(-1, n_features)
    around = _smoothed(features.transpose(2, 0, 1)).reshape(n_features, -1).T
    points = around[free.ravel()]
    seeds = points[:: max(len(points) // 30, 1)]
    squares = (seeds**2).sum(axis=1)[:, None] + (points**2).sum(axis=1) - 2 * seeds @ points.T
    nearness = np.exp(squares / (-1.6 * n_features))
    best = nearness[(nearness @ appeal[free]).argmax()]
    cells = np.zeros_like(free)
    cells[free] = best > 0.6 * best.max()
    for _ in range(3):
        shares = cells.ravel() / np.count_nonzero(cells)
        centre = shares @ own
        alone, together = (
            squares @ (1 / (n_features * np.clip(1.25 * shares @ squares, least, most)))
            for squares, least, most in (((own - centre) ** 2, 0.64, 2.6), ((around - centre) ** 2, 0.3, 1.7))
        )
        strange = np.where(alone < 1, alone, (alone + np.minimum(together, 2 * alone)) / 2)
        strange = np.minimum(strange, 6.6).reshape(free.shape)
        near = free & (_smoothed(strange) + strange < 5.7)
        cells = free & (_smoothed(near.astype(np.float64)) > 0.5)
        if not cells.any() or np.array_equal(cells, free):
            return cells
    return free & ~_without_specks(~cells)


def _without_specks(cells: Array) -> Array:
    least = _LEAST_OBJECT * cells.size
    if np.count_nonzero(cells) < least:
        return np.zeros_like(cells)
    from scipy import ndimage

    pieces = ndimage.label(cells)[0]
    return np.asarray(cells & (np.bincount(pieces.ravel())[pieces] >= least))


def _half(features: Doubles, cells: Array) -> Array:
    """One of the two likeliest textures within the cells, or none of them.

    A plain desk can lie within the range of a rough texture, so that only its lower variance tells it apart.
    The likeliest rectangle against the rest starts the search.
    """
    n_features = features.shape[2]
    moments = np.concatenate([np.ones((*cells.shape, 1)), features, features**2], axis=2) * cells[..., None]
    moments = moments.reshape(cells.size, -1).T.astype(np.float32)
    total = moments.sum(axis=1, keepdims=True)

    def gaussians(sums: Array) -> tuple[Array, Array]:
        means = sums[1:] / np.maximum(sums[0], 1)
        return means[:n_features], abs(means[n_features:] - means[:n_features] ** 2) + _LEAST_VARIANCE

    # The log likelihood ratio of two Gaussians with diagonal covariances against one.
    inside = moments @ _rectangles(*cells.shape)
    costs = [sums[0] * np.log(gaussians(sums)[1].prod(axis=0)) for sums in (total, inside, total - inside)]
    fewer = np.minimum(inside[0], total[0] - inside[0])
    gains = (costs[0] - costs[1] - costs[2]) * (fewer >= _LEAST_SHARE * cells.size)
    gains /= np.sqrt(8 * total[0] * np.maximum(fewer, 1))  # so that a narrow ruler counts too
    if gains.max() < _LEAST_GAIN:
        return np.zeros_like(cells)
    sums, values = inside[:, gains.argmax(), None], moments[1 : 1 + n_features]
    for _ in range(3):
        one, other = (
            ((values - mean) ** 2 / variance).sum(axis=0) + np.log(variance).sum()
            for mean, variance in (gaussians(sums), gaussians(total - sums))
        )
        half = cells & (_smoothed(_smoothed(np.clip(other - one, -6, 6).reshape(cells.shape) * cells)) > 0)
        sums = moments @ half.reshape(-1, 1).astype(np.float32)
    half = _without_specks(half)
    return cells & ~_without_specks(cells & ~half)


@lru_cache(maxsize=8)
def _rectangles(n_rows: int, n_columns: int) -> Floats:
    """A column of cells for each rectangle on a coarse grid, and for narrow strips at any place."""
    rows, columns = (
        [*combinations((step * n // _N_STEPS for step in range(_N_STEPS + 1)), 2)]
        for n in (n_rows, n_columns)
    )
    found = [(top, left, bottom, right) for top, bottom in rows for left, right in columns]
    for width in (2, 3, 4):
        found += [(top, 0, top + width, n_columns) for top in range(n_rows - width + 1)]
        found += [(0, left, n_rows, left + width) for left in range(n_columns - width + 1)]
    top, left, bottom, right = np.array(found).T
    down, across = np.indices((n_rows, n_columns)).reshape(2, -1, 1)
    return np.asarray((top <= down) & (down < bottom) & (left <= across) & (across < right), np.float32)


def _region(cells: Array, shape: tuple[int, int]) -> Region:
    """The pixels of the cells, less a margin towards the others, whose edges reach into them."""
    from scipy import ndimage

    fine = cells.repeat(4, axis=0).repeat(4, axis=1)
    inner = ndimage.minimum_filter(fine, 5, mode="nearest")
    fine = inner if inner.any() else fine
    rows, columns = np.flatnonzero(fine.any(axis=1)), np.flatnonzero(fine.any(axis=0))
    edges = np.array([rows[0], columns[0], rows[-1] + 1, columns[-1] + 1])
    top, left, bottom, right = (edges * np.tile(shape, 2) // np.tile(fine.shape, 2)).tolist()
    mask = fine[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return Region((top, left, bottom, right), None if mask.all() else mask)
