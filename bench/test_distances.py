import faiss
import numpy as np
import pytest
from sklearn.metrics.pairwise import additive_chi2_kernel

from texcore.distances import pairwise


@pytest.fixture
def work():
    rows = np.random.default_rng(0).dirichlet(np.ones(512), 4000)
    return (2000, 2000, 512), rows[:2000], rows[2000:]


def test_chi2(race, agree, work):
    size, *rows = work
    agree(pairwise(rows[0][:50], rows[1], "chi2"), additive_chi2_kernel(rows[0][:50], rows[1]) / -2, 1e-9)
    race(
        "chi2", size, lambda: pairwise(*rows, "chi2"), "scikit-learn", lambda: additive_chi2_kernel(*rows), 8
    )


@pytest.mark.parametrize("name", ["l1", "fc3"])
def test_l1(race, agree, work, name):
    size, *rows = work
    singles = [part.astype(np.float32) for part in rows]
    faiss.omp_set_num_threads(1)

    def peer():
        return faiss.pairwise_distances(*singles, faiss.METRIC_L1)

    if name == "l1":  # no library has FC3, so L1 stands in for it
        agree(pairwise(*rows, name), peer(), 1e-5)
    race(name, size, lambda: pairwise(*rows, name), "faiss L1, float32", peer, 1)
