import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit, kl_div
from sklearn.metrics.pairwise import additive_chi2_kernel, cosine_distances

import texcore
from texcore.distances import DISTANCES, EMPTY_BIN, pairwise


def histograms(count, length, seed):
    rng = np.random.default_rng(seed)
    rows = rng.random((count, length)) * (rng.random((count, length)) < 0.7)
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-9)


def fuzzy_contrast(queries, references):
    q, r = (
        expit((rows - references.mean(axis=0)) / references.std(axis=0)) for rows in (queries, references)
    )
    return q.shape[1] - np.minimum(q[:, None], r).sum(axis=2) + 3 * cdist(q, r, "cityblock")


ORACLES = {
    "l1": lambda q, r: cdist(q, r, "cityblock"),
    "l2": cdist,
    "l1_std": lambda q, r: cdist(q / r.std(axis=0), r / r.std(axis=0), "cityblock"),
    "l2_std": lambda q, r: cdist(q, r, "seuclidean", V=r.var(axis=0)),
    "cosine": cosine_distances,
    "chi2": lambda q, r: -0.5 * additive_chi2_kernel(q, r),
    "loglik": lambda q, r: kl_div(np.maximum(q, EMPTY_BIN)[:, None], np.maximum(r, EMPTY_BIN)).sum(axis=2),
    "fc3": fuzzy_contrast,
}


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize(
    ("n_queries", "n_references", "length"), [(1, 21, 1), (5, 267, 259), (5, 517, 259), (1027, 20, 6)]
)
def test_agrees_with_an_oracle(name, n_queries, n_references, length):
    queries, references = histograms(n_queries, length, 0), histograms(n_references, length, 1)
    fixed_point = name == "fc3" or (name.startswith("l1") and n_references >= 512)
    if name == "cosine":  # scikit-learn puts two rows of zeros at 1
        queries += 0.01
    expected, precision = ORACLES[name](queries, references), 1e-6 if fixed_point else 1e-10
    assert_allclose(pairwise(queries, references, name), expected, rtol=precision, atol=1e-12)


AWKWARD = {
    "near": lambda q, r: (r[:9] + 1e-9 * q, r),
    "far from zero": lambda q, r: (q + 1e9, r + 1e9),
    "one huge feature": lambda q, r: (np.c_[q, np.full(9, 1e30)], np.c_[r, np.full(520, 1e30)]),
    "one huge reference": lambda q, r: (q, np.vstack([r, 1e100 * r[0]])),
    "queries of any size": lambda q, r: (q * -(1.5 ** np.arange(9.0) ** 2)[:, None], -r),
    "huge queries": lambda q, r: (q * 1e140, r * 1e-140),
    "zero references": lambda q, r: (q, 0 * r),
    "subnormal": lambda q, r: (q * 1e-310, r * 1e-310),
    "all rounded one way": lambda q, r: (0 * q + np.geomspace(1e-12, 1e-3, 9)[:, None] + 0.1, 0 * r + 0.1),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_fixed_point_keeps_l1_precise(case):
    queries, references = AWKWARD[case](histograms(9, 300, 0), histograms(520, 300, 1))
    assert_allclose(pairwise(queries, references, "l1"), cdist(queries, references, "cityblock"), rtol=1e-4)


def test_l1_is_symmetric_and_exact_for_counts():
    rows = histograms(520, 300, 0)
    assert_array_equal(pairwise(rows, rows, "l1"), pairwise(rows, rows, "l1").T)
    counts = np.rint(40_000 * rows)
    assert_array_equal(pairwise(counts, counts, "l1"), cdist(counts, counts, "cityblock"))


def test_by_hand():
    q, r = [[0.5, 0.5, 0]], [[1, 0, 0]]
    assert pairwise(q, r, "l1") == 1
    assert pairwise(q, r, "chi2") == pytest.approx(1 / 3)
    assert pairwise([[0.5, 0.5]], [[0.25, 0.75]], "loglik") == pytest.approx(0.5 * np.log(4 / 3))
    assert pairwise([[7, 1]], [[7, 1]], "fc3") == 1  # constant features have membership 1/2


@pytest.mark.parametrize("name", sorted(set(DISTANCES) - {"fc3"}))
def test_equal_rows_are_at_zero(name):
    rows = histograms(30, 1536, 0)
    rows[0] = 0
    assert not pairwise(rows, rows, name).diagonal().any()


@pytest.mark.parametrize("factor", [1e-120, 1e120])
def test_chi2_scales_with_its_input(factor):
    rows = histograms(9, 59, 0)
    assert_allclose(pairwise(rows * factor, rows * factor, "chi2") / factor, pairwise(rows, rows, "chi2"))


@pytest.mark.parametrize("name", DISTANCES)
def test_a_row_depends_on_neither_threads_nor_other_queries(name):
    queries, references = histograms(201, 300, 0), histograms(150, 300, 1)
    texcore.set_num_threads(3)
    together = pairwise(queries, references, name)
    texcore.set_num_threads(1)
    assert_array_equal(pairwise(queries[77:78], references, name), together[77:78])


def test_constant_features_drop_out():
    assert_allclose(
        pairwise([[5, 1]], [[0.1, 0], [0.1, 2], [0.1, 1]], "l1_std") * np.std([0, 2, 1]), [[1, 1, 0]]
    )


@pytest.mark.parametrize("name", ["l1_std", "l2_std", "fc3"])
@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("reference", [[200, 0.1, 0], [0, 0, 0]])
def test_one_reference_still_tells_rows_apart(name, copies, reference):
    queries = reference + np.array([0, 0.01, 0.1, 1])[:, None] * [5, -0.1, 0.1]
    assert (np.diff(pairwise(queries, [reference] * copies, name), axis=0) > 0).all()


def test_cosine_of_zeros_and_of_tiny_rows():
    rows = [[0, 0], [1e-200, 0], [-3, 0]]
    assert_array_equal(pairwise(rows, rows, "cosine"), [[0, 1, 1], [1, 0, 2], [1, 2, 0]])


@pytest.mark.parametrize("length", [1, 3])
@pytest.mark.parametrize(
    "function",
    [
        lambda q, r: abs(q - r).sum(),
        lambda q, r: abs(q[:, None] - r).sum(axis=-1),
        lambda q, r: cdist(q, r, "cityblock"),
    ],
)
def test_a_callable_takes_rows_or_matrices(function, length):
    queries, references = np.random.default_rng(0).random((2, 3, length))
    assert_allclose(pairwise(queries, references, function), cdist(queries, references, "cityblock"))


def test_no_rows():
    assert pairwise(np.empty((0, 3)), np.ones((2, 3)), "fc3").shape == (0, 2)


@pytest.mark.parametrize(
    ("queries", "name", "message"),
    [
        ([1, 2], "l1", r"row\[None\]"),
        ([[1, 2, 3]], "l1", "3 features"),
        ([[1, np.nan]], "l1", "non-finite"),
        ([[1, 1j]], "l1", "complex"),
        ([[1, -1]], "chi2", "negative"),
        ([[1, 2]], lambda q, r: q - r, "shape"),
        ([[1, 2]], lambda q, r: np.nan, "NaN"),
        ([[1, 2]], "manhattan", "'l1'"),
    ],
)
def test_bad_input(queries, name, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pairwise(queries, [[1, 2]], name)
