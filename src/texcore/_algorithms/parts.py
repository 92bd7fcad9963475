"""Finding the parts of a frame that may be its texture, among rulers, labels, paper and desks.

The dense pass gives each cell a few plain features. A part is a set of cells near one mode of them.
"""

import math

import numpy as np

from texcore._algorithms import dense
from texcore._algorithms.blur import blur
from texcore._algorithms.surface import LUMA
from texcore._algorithms.views import Pyramid, Region
from texcore._core.arrays import Array, Doubles, Floats

MOST_PARTS = 2

P = dict(pixels=45_000, cells=500, near=1.25, grow=2.2, clean=0.93, flat=0.2, whole=1.0, central=1.0)
_SMALLEST_CELL, _FEWEST_CELLS = 6, 6  # in the view's pixels; along a side
_LEAST_SHARE = 0.12


def find_parts(pyramid: Pyramid) -> tuple[float, list[tuple[Region, float]]]:
    """The cost of the whole frame, and the parts with theirs, best first. A uniform frame has no parts."""
    height, width = pyramid.shape
    index = max(math.ceil(math.log2(height * width / P["pixels"])), 0)
    step = 2 ** (index / 2)
    side = max(math.sqrt(height * width / P["cells"]) / step, _SMALLEST_CELL)
    counts = int(height / step / side), int(width / step / side)
    if min(counts) < _FEWEST_CELLS:
        return 1.0, []
    planes = pyramid.view(pyramid.whole, index).planes
    features, floors, energy = _cell_features(
        planes, pyramid.blacks, dense.Grid.split(planes.shape[1:], counts)
    )
    # Paper has no texture, and must not set the scale of differences between cells.
    textured = energy > P["flat"] * np.quantile(energy, 0.7)
    features /= np.maximum(_local_deviations(features, textured), floors)
    rows, columns = np.meshgrid(
        *((np.arange(count) + 0.5) / count * 2 - 1 for count in counts), indexing="ij"
    )
    appeal = np.exp(-P["central"] * np.maximum(abs(rows), abs(columns)) ** 2) * np.where(textured, 1, 0.15)

    free, found = np.ones(counts, bool), []
    while len(found) < MOST_PARTS and (free & textured).mean() >= _LEAST_SHARE:
        cells = _mode(features, free, appeal)
        if cells.mean() > P["clean"]:
            return 1.0, []
        if cells.mean() < _LEAST_SHARE:
            break
        free &= ~cells
        found.append(cells)
    if not found:
        return 1.0, []
    worths = np.array([appeal[cells].sum() for cells in found])
    parts = [
        (_region(cells, pyramid.shape), float((worths.max() / worth) ** 0.25))
        for cells, worth in zip(found, worths, strict=True)
    ]
    outside = np.linalg.norm(features[~found[0]].mean(axis=0) - features[found[0]].mean(axis=0))
    return P["whole"] * float(np.interp(outside, [4, 12], [0.85, 1.3])), parts


def _cell_features(planes: Floats, blacks: Doubles, grid: dense.Grid) -> tuple[Doubles, Doubles, Doubles]:
    """Each cell's features, the least deviation of each that means anything, and each cell's energy."""
    grey = planes[0] if len(planes) == 1 else LUMA[0] * planes[0] + LUMA[1] * planes[1] + LUMA[2] * planes[2]
    near = blur(grey, 1.0)
    fine, coarse = grey - near, near - blur(near, 2.5)
    down, across = np.gradient(near)
    length = np.sqrt(down * down + across * across) + np.float32(1e-6)
    fields = [
        abs(fine),
        abs(coarse),
        length,
        (across * across - down * down) / length,
        2 * across * down / length,
    ]
    fields += [np.sqrt(length), *planes]
    areas = np.outer(np.diff(grid.row_edges), np.diff(grid.column_edges))[..., None]
    means = dense.plane_sums(np.stack(fields), grid).astype(np.float64) / areas
    fine_size, coarse_size, slope, level, diagonal, root = np.moveaxis(means[..., :6], 2, 0)
    floor = 0.02 * float(np.quantile(slope, 0.7)) + 1e-6
    light = means[..., 6:] - blacks
    light = np.log(np.maximum(light, 0) + 0.15 * max(float(light.mean()), 1e-6))
    features = [
        (light.mean(axis=2), 0.14),
        (np.log(fine_size + floor), 0.2),
        (np.log((fine_size + floor) / (coarse_size + floor)), 0.14),
        (level / (slope + floor), 0.12),
        (diagonal / (slope + floor), 0.12),
        ((root**2 + floor) / (slope + floor), 0.03),  # low where a few edges make all the contrast
    ]
    if len(planes) == 3:
        features += [(light[..., 0] - light[..., 1], 0.035), (light[..., 2] - light[..., 1], 0.045)]
    return (
        np.stack([values for values, _ in features], axis=2),
        np.array([least for _, least in features]),
        slope,
    )


def _local_deviations(features: Doubles, textured: Array) -> Doubles:
    """A robust standard deviation of each feature within one texture, from cells two apart."""
    gaps = np.concatenate([
        (features[2:] - features[:-2])[textured[2:] & textured[:-2]],
        (features[:, 2:] - features[:, :-2])[textured[:, 2:] & textured[:, :-2]],
    ])  # fmt: skip
    return np.asarray(1.05 * np.median(abs(gaps), axis=0)) if len(gaps) else np.ones(features.shape[2])


def _smoothed(values: Doubles) -> Doubles:
    """The (1, 2, 1) mean over cells."""
    for _ in range(2):
        padded = np.concatenate([values[:1], values, values[-1:]])
        values = ((padded[:-2] + padded[2:]) / 4 + values / 2).swapaxes(0, 1)
    return values


def _mode(features: Doubles, free: Array, appeal: Doubles) -> Array:
    """The free cells that resemble the most appealing crowd among them."""
    smooth = _smoothed(features)
    points, n_features = smooth[free], features.shape[2]
    seeds = points[:: max(len(points) // 40, 1)]
    squares = (seeds**2).sum(axis=1)[:, None] + (points**2).sum(axis=1) - 2 * seeds @ points.T
    nearness = np.exp(-squares / (P["near"] ** 2 * n_features))
    cells = np.zeros_like(free)
    best = nearness[(nearness @ appeal[free]).argmax()]
    cells[free] = best > 0.6 * best.max()
    for _ in range(3):
        members = features[cells]
        centre, deviations = members.mean(axis=0), np.clip(1.1 * members.std(axis=0), 0.8, 1.6)
        centre_smooth = np.clip(1.15 * smooth[cells].std(axis=0), 0.55, 1.3)
        own = (((features - centre) / deviations) ** 2).mean(axis=2)
        around = (((smooth - centre) / centre_smooth) ** 2).mean(axis=2)
        strange = np.minimum(np.where(own < 1, own, (own + np.minimum(around, 2 * own)) / 2), 3 * P["grow"])
        grown = free & (_smoothed(strange) + strange < 2.6 * P["grow"])
        grown = free & (_smoothed(grown.astype(np.float64)) > 0.5)
        if not grown.any():
            return grown
        cells = grown
    return cells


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
