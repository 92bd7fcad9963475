"""Moving the boundaries between cells to the pixel.

Each texture gets a Student model of 4x4 patches, which is close to a CAR model with an unknown contrast. A
patch that straddles a boundary favours the broader model, and focus and light drift, so the scores are not
compared directly. They are the features of a linear discriminant whose means come from the regions nearby.
"""

from typing import NamedTuple

import numpy as np

from texcore._core.arrays import Array, Floats
from texcore._core.kernels import segments
from texcore._core.threads import threads_for
from texcore.segmenter._maps import doubled, halved, interiors, settled, smoothed

_PATCH = 4
_FREEDOM = 4
_LOWEST_SCORE = -4
_PATCHES_A_CLASS = 800
_NEARBY = 3  # cells
_POOLING, _REACH, _PULL = 1, 3, 8  # sigmas at half size, and the Potts model's strength
_TEMPERATURE, _MOST_EVIDENCE, _PRIOR = 8, 4, 0.15


class Students(NamedTuple):
    """For each class, the map from a patch to unit noise, and its log determinant."""

    whiteners: Floats
    shifts: Floats
    constants: Floats

    @classmethod
    def fit(cls, planes: Floats, weights: Floats) -> "Students":
        """Fit on patches drawn evenly by each class's `weights` of the cells."""
        padded, offsets, plane_of = _patches(planes)
        size, turn = len(offsets), np.arange(_PATCHES_A_CLASS)
        running = (weights.reshape(len(weights), -1) + np.float64(1e-12)).cumsum(axis=1)
        cells = np.array([np.searchsorted(line, (turn + 0.5) / len(turn) * line[-1]) for line in running])
        rows, columns = np.divmod(cells, weights.shape[2])
        corners = (8 * rows + turn * 3 % 7) * padded.shape[2] + 8 * columns + turn // 7 % 7
        points = padded.ravel()[corners[:, None] + offsets[:, None]]
        same_plane = np.equal.outer(plane_of, plane_of) / np.bincount(plane_of)[plane_of]
        floor = np.diag(np.where(plane_of == 0, 1e-4, 1e-3))
        trust = np.ones((len(points), 1, len(turn)), np.float32)
        for _ in range(3):
            trust /= trust.sum(axis=2, keepdims=True)
            means = same_plane.astype(np.float32) @ (points @ trust.swapaxes(1, 2))
            centred = points - means
            scatter = ((centred * trust) @ centred.swapaxes(1, 2)).astype(np.float64)
            scatter += floor + 1e-5 * scatter * np.eye(size)
            whiteners = np.linalg.inv(np.linalg.cholesky(scatter)).astype(np.float32)
            trust = 1 / (_FREEDOM + np.square(whiteners @ centred).sum(axis=1, keepdims=True))
        return cls(whiteners, -(whiteners @ means)[..., 0], np.log(whiteners.diagonal(0, 1, 2)).sum(axis=1))

    def features(self, planes: Floats) -> Floats:
        """At half size: each class's score, and then each plane."""
        padded, offsets, _ = _patches(planes)
        count = len(self.constants)
        out = np.empty((count + len(planes), planes.shape[1] // 2, planes.shape[2] // 2), np.float32)
        n_threads = threads_for(0.05 * self.whiteners.size * out[0].size)
        segments.patch_scores(padded, offsets, *self, _FREEDOM, _LOWEST_SCORE, out[:count], n_threads)
        out[count:] = halved(planes)
        return out


def _patches(planes: Floats) -> tuple[Floats, Array, Array]:
    """Padded planes, and the offsets and planes of a patch: 4x4 of the first, and 2x2 of the others."""
    padded = np.pad(planes, [(0, 0), (1, 1), (1, 1)], "reflect")
    plane, row, column = np.indices((len(planes), _PATCH, _PATCH)).reshape(3, -1)
    used = (plane == 0) | ((row % 3 > 0) & (column % 3 > 0))
    return padded, np.ravel_multi_index((plane, row, column), padded.shape)[used], plane[used]


class Calibration(NamedTuple):
    """The mean `Students.features` of each class, and their precision about the local means."""

    means: Floats
    precision: Floats

    @classmethod
    def fit(cls, features: Floats, shares: Floats, valid: Array) -> "Calibration":
        """Fit on the interiors of the classes, which have these shares of the cells."""
        cells, weights = halved(features, 2), interiors(shares * valid, 1)
        means = np.tensordot(weights, cells, ((1, 2), (1, 2))) / (weights.sum(axis=(1, 2))[:, None] + 1e-9)
        expected = np.einsum("kjyx,kyx->jyx", _local_means(cells, weights, means), shares)
        residuals = (smoothed(cells - expected, 0.6) * np.sqrt(weights.sum(axis=0))).reshape(len(cells), -1)
        covariance = (residuals @ residuals.T).astype(np.float64) / (weights.sum() + 1e-9)
        covariance += np.diag(0.05 * covariance.diagonal() + 1e-3)
        return cls(means, np.linalg.inv(covariance).astype(np.float32))

    def scores(self, features: Floats, shares: Floats, valid: Array) -> Floats:
        """Each class's log odds at half size."""
        count = len(shares)
        means = _local_means(halved(features, 2), interiors(shares * valid, 1), self.means)
        slopes: Array = (self.precision / _TEMPERATURE @ means.reshape(count, len(features), -1)).reshape(
            means.shape
        )
        evidence = np.empty((count, *features.shape[1:]), np.float32)
        segments.cell_products(features, slopes, np.einsum("kjyx,kjyx->kyx", slopes, means) / -2, evidence)
        evidence = smoothed(evidence, _POOLING)
        prior = doubled(np.log(smoothed(shares, 1.5) + np.float32(1e-6)), 2)
        # A class from far away must not set the level at which the others' evidence is cut off.
        evidence -= (evidence + np.minimum(prior + np.float32(4.6), 0) * np.float32(1e3)).max(axis=0)
        evidence.clip(-_MOST_EVIDENCE, 0, out=evidence)
        evidence += _PRIOR * prior
        return settled(evidence, _REACH, _PULL, _REACH, 4)


def _local_means(cells: Floats, weights: Floats, means: Floats) -> Floats:
    """`(classes, features, rows, columns)`: the mean of each class nearby, or else over the image."""
    products = (weights[:, None] * cells).reshape(-1, *cells.shape[1:])
    sums = smoothed(products, _NEARBY).reshape(len(weights), *cells.shape)
    sums += np.float32(0.02) * means[..., None, None]
    return np.asarray(sums / (smoothed(weights, _NEARBY)[:, None] + np.float32(0.02)))
