"""Cutting a grid of cells into pieces of one texture each, and linear classifiers of cells.

A map of pieces or classes numbers them from 0, and is -1 on cells that do not count.
"""

from typing import NamedTuple

import numpy as np

from texcore._algorithms.kmeans import kmeans
from texcore._core.arrays import Array, Doubles, Floats
from texcore.segmenter._maps import best, interiors, settled, smoothed, softmax

MOST_PIECES = 200
_CLUSTERS, _AXES = 20, 12
_LAG = 3  # cells between windows that do not overlap, yet mostly share a texture
_FEWEST_CELLS = 12
_SHRINKAGE = 0.3
_LEAST_VARIANCE = 1e-4
_TEMPERATURE, _MOST_EVIDENCE = 2.5, 10


class Cells(NamedTuple):
    """The features of a grid, `(n_features, rows, columns)`, plain and smoothed; and the cells that count."""

    features: Floats
    smooth: Floats
    valid: Array

    @classmethod
    def of(cls, features: Floats, valid: Array) -> "Cells":
        """Add the smoothed features."""
        return cls(features, smoothed(features, 1.5), valid)


class Discriminant(NamedTuple):
    """Linear scores of cells, one for each of several textures."""

    weights: Floats
    biases: Floats

    @classmethod
    def fit(cls, cells: Cells, shares: Floats) -> "Discriminant":
        """Fisher's discriminant for regions with these `(n, rows, columns)` shares of each cell."""
        means, covariance = moments(cells, shares)
        centred = means - means.mean(axis=0)
        weights = np.linalg.solve(covariance, centred.T).T
        biases = -np.sum(weights * (means - centred / 2), axis=1)
        return cls(weights.astype(np.float32), biases.astype(np.float32))

    def scores(self, features: Floats) -> Floats:
        """`(n, rows, columns)` log likelihoods, up to a constant for each cell."""
        flat = self.weights @ features.reshape(len(features), -1) + self.biases[:, None]
        return flat.reshape(-1, *features.shape[1:])


def moments(cells: Cells, shares: Floats) -> tuple[Doubles, Doubles]:
    """The mean of each region's interior, and the covariance within regions."""
    weights = interiors(shares * cells.valid, 1.5).reshape(len(shares), -1)
    means = (
        weights @ cells.features.reshape(len(cells.features), -1).T / (weights.sum(axis=1)[:, None] + 1e-30)
    )
    # Smoothing leaves little to learn from neighbouring cells.
    sample = weights.reshape(shares.shape)[:, ::2, ::2].reshape(len(shares), -1)
    residuals = cells.smooth[:, ::2, ::2].reshape(len(cells.smooth), -1) - means.T[:, best(sample)]
    return means.astype(np.float64), _covariance(residuals, sample.sum(axis=0), _SHRINKAGE)


def _covariance(residuals: Floats, weights: Floats, shrinkage: float) -> Doubles:
    scaled = residuals * np.sqrt(weights / (weights.sum() + 1e-30))
    covariance: Doubles = (scaled @ scaled.T).astype(np.float64)
    covariance.flat[:: len(covariance) + 1] += shrinkage * covariance.diagonal() + _LEAST_VARIANCE
    return covariance


def relaxed(scores: Floats) -> Floats:
    """The probabilities of cells' classes, from their own log likelihoods and their neighbours'."""
    evidence = np.maximum((scores - scores.max(axis=0)) / np.float32(_TEMPERATURE), -_MOST_EVIDENCE)
    return softmax(settled(smoothed(evidence, 1), 1, 4, 1.5, 4))


def cut(cells: Cells, n_textures: int, seed: int) -> Array:
    """Connected pieces, several to a texture: clusters along the features that change slowly."""
    n_cells = int(np.count_nonzero(cells.valid))
    count = min(
        max(round(_CLUSTERS * max(n_cells / 4096, 1) ** 0.3), 2 * n_textures), max(n_cells // 16, n_textures)
    )
    embedded = np.tensordot(_slow_axes(cells), cells.smooth, 1)
    embedded -= embedded[:, cells.valid].mean(axis=1)[:, None, None]
    points = embedded[:, cells.valid].T
    centres = kmeans(points[:: 3 if n_cells > 1000 else 1], count, (seed,))[0]
    shares = softmax(np.tensordot(centres, embedded, 1) - np.square(centres).sum(axis=1)[:, None, None] / 2)
    for _ in range(2):
        peaks = shares[:, cells.valid].max(axis=1)
        shares = shares[peaks > peaks.max() / 10]
        shares = relaxed(Discriminant.fit(cells, shares).scores(cells.features))
    return connected(
        np.where(cells.valid, best(shares), np.int16(-1)), min(_FEWEST_CELLS, n_cells // (4 * count))
    )


def _slow_axes(cells: Cells) -> Floats:
    """The directions in which the whole image varies most, compared with cells that are near each other."""
    from scipy.linalg import eigh

    features, valid = smoothed(cells.features, 1), cells.valid
    steps = []
    for planes, counted in (features, valid), (features.swapaxes(1, 2), valid.T):
        both = counted[_LAG::2, ::2] & counted[:-_LAG:2, ::2]
        steps.append((planes[:, _LAG::2, ::2] - planes[:, :-_LAG:2, ::2])[:, both])
    near, points = np.hstack(steps) * np.float32(0.5**0.5), features[:, valid][:, ::3]
    whole = _covariance(points - points.mean(axis=1)[:, None], np.ones(points.shape[1], np.float32), 0)
    weights, top = np.ones(near.shape[1], np.float32), (len(whole) - _AXES, len(whole) - 1)
    for _ in range(2):
        axes = eigh(whole, _covariance(near, weights, 0.2), subset_by_index=top, check_finite=False)[1]
        axes = axes.T.astype(np.float32)
        if near.size:  # a pair that lies across a boundary says nothing of the noise
            lengths = np.square(axes[-5:] @ near).sum(axis=0)
            weights = 1 / (1 + np.square(lengths / (np.median(lengths) + np.float32(1e-3))))
    return np.asarray(axes)


def connected(labels: Array, fewest: int) -> Array:
    """The connected parts of a map, where those of under `fewest` cells go to their nearest neighbours."""
    from scipy.ndimage import distance_transform_edt
    from skimage.measure import label

    parts = label(labels, background=-1, connectivity=1)
    sizes = np.bincount(parts.ravel())
    sizes[0] = 0
    kept = np.argsort(-sizes, kind="stable")[:MOST_PIECES]
    kept = kept[sizes[kept] >= min(max(fewest, 1), sizes.max())]
    numbers = np.full(len(sizes), -1)
    numbers[kept] = np.arange(len(kept))
    nearest = distance_transform_edt(numbers[parts] < 0, return_distances=False, return_indices=True)
    return np.where(labels >= 0, numbers[parts[tuple(nearest)]], -1)
