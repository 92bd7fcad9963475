"""Seeded k-means, and labelling by the nearest centre."""

import numpy as np

from texcore._core.arrays import Array, Floats
from texcore._core.kernels import nearest as kernel
from texcore._core.threads import threads_for

_MAX_ITERATIONS = 50
_CONVERGED_SHARE = 0.002


def grouped(centres: Floats) -> Floats:
    """`(sets, k, d)` centres in the layout that `nearest` searches."""
    n_sets, count, length = centres.shape
    rows = np.zeros((n_sets, count + -count % kernel.GROUP_SIZE, length + 1), np.float32)
    rows[:, :count, :length] = centres
    rows[:, :count, length] = np.square(centres, dtype=np.float64).sum(axis=2) / -2
    rows[:, count:, length] = -np.inf
    return np.ascontiguousarray(rows.reshape(n_sets, -1, kernel.GROUP_SIZE, length + 1).swapaxes(2, 3))


def nearest(points: Floats, groups: Floats) -> tuple[Array, Floats]:
    """The `(sets, n)` labels of `(n, d)` points among `grouped` centres, and their scores p·c − |c|²/2."""
    labels = np.empty((len(groups), len(points)), np.int32)
    scores = np.empty(labels.shape, np.float32)
    n_threads = threads_for(0.025 * len(points) * groups.size)
    scratch = np.empty((n_threads, kernel.BLOCK * (points.shape[1] + 1)), np.float32)
    kernel.label(points, groups, scratch, labels, scores)
    return labels, scores


def kmeans(points: Floats, count: int, seeds: tuple[int, ...]) -> Floats:
    """The `(len(seeds), count, d)` centres from k-means++ and Lloyd iterations, once for each seed.

    They end when under 0.2% of the points change centre, or after 50.
    """
    rows, columns = np.ascontiguousarray(points), np.asfortranarray(points)
    norms = np.square(rows).sum(axis=1, dtype=np.float64)
    starts = (_kmeans_plus_plus(columns, norms, count, np.random.default_rng(seed)) for seed in seeds)
    return np.stack([_lloyd(rows, columns, centres) for centres in starts])


def _kmeans_plus_plus(points: Floats, norms: Array, count: int, generator: np.random.Generator) -> Floats:
    """k-means++: each centre is a point drawn in proportion to its squared distance from those before."""
    centres = np.empty((count, points.shape[1]), np.float32)
    gaps = np.ones(len(points))
    for index in range(count):
        running = gaps.cumsum()
        centres[index] = points[np.searchsorted(running, generator.random() * running[-1])]
        _, scores = nearest(points, grouped(centres[None, index : index + 1]))
        squares = np.maximum(norms - 2 * scores[0], 0)
        gaps = np.minimum(gaps, squares) if index else squares
    return centres


def _lloyd(rows: Floats, columns: Floats, centres: Floats) -> Floats:
    """Lloyd iterations. The points come in both layouts: the search reads columns, and the sums read rows."""
    sums = np.zeros(centres.shape)
    labels = np.full(len(rows), -1, np.int32)
    for _ in range(_MAX_ITERATIONS):
        before, labels = labels, nearest(columns, grouped(centres[None]))[0][0]
        moved = kernel.move(rows, before, labels, sums)
        counts = np.bincount(labels, minlength=len(centres))[:, None]
        np.divide(sums, counts, out=centres, where=counts > 0, casting="same_kind")
        if moved <= _CONVERGED_SHARE * len(rows):
            break
    return centres
