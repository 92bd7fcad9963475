import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from texcore._algorithms.kmeans import grouped, kmeans, nearest


@pytest.mark.parametrize("layout", ["C", "F"])
@pytest.mark.parametrize(
    ("n_points", "count", "length"), [(1, 1, 1), (17, 5, 8), (300, 13, 128), (64, 101, 3)]
)
def test_nearest_matches_scipy(n_points, count, length, layout):
    generator = np.random.default_rng(0)
    points = np.asarray(generator.normal(size=(n_points, length)), np.float32, order=layout)
    centres = generator.normal(size=(2, count, length)).astype(np.float32)
    for one, labels, scores in zip(centres, *nearest(points, grouped(centres)), strict=True):
        squares = cdist(points, one, "sqeuclidean")
        assert_array_equal(labels, squares.argmin(axis=1))
        assert_allclose((points**2).sum(axis=1) - 2 * scores, squares.min(axis=1), atol=1e-3)


def test_of_equal_centres_the_first_wins():
    centres = np.float32([[[5], [1], [1], [9], [9], [1], [9]]])
    assert nearest(np.float32([[0], [10]]), grouped(centres))[0].tolist() == [[1, 3]]


def test_two_clusters_by_hand():
    for centres in kmeans(np.float32([[0], [1], [2], [100], [104]]), 2, (0, 1, 2)):
        assert sorted(centres.ravel()) == [1, 102]


def test_fewer_distinct_points_than_centres():
    assert set(kmeans(np.float32([[3]] * 6 + [[7]]), 4, (0,)).ravel()) == {3, 7}


def test_is_as_tight_as_scikit_learn():
    cluster = pytest.importorskip("sklearn.cluster")
    points = np.random.default_rng(0).gamma(2, size=(3000, 8)).astype(np.float32)
    ours = [
        cdist(points, centres, "sqeuclidean").min(axis=1).sum() for centres in kmeans(points, 10, (0, 1, 2))
    ]
    theirs = [cluster.KMeans(10, n_init=1, random_state=seed).fit(points).inertia_ for seed in range(3)]
    assert len(set(ours)) == 3
    assert np.mean(ours) < 1.02 * np.mean(theirs)
