import numpy as np
import pytest

import texcore
from tests.experiments import coded, kth_shaped, perfect, pixels, points
from texcore import datasets
from texcore.evaluation import FeatureCache, _classify, rank_measures, scale_invariance


def test_a_hand_worked_case():
    # Unzoomed, each a finds a b. Zoomed, 0.1 may not use its twin at 0 and finds b's 4, while -3 finds 0.
    data = points(
        ("a", 0, 1, "x"), ("a", 10, 1, "y"), ("b", 4, 1, "x"), ("b", 5, 1, "y"),
        ("a", 0.1, 2, "x"), ("a", -3, 2, "y"), ("b", 4, 2, "x"), ("b", 5, 2, "y"),
    )  # fmt: skip
    result = scale_invariance(data, pixels, neighbours=1)
    assert result.records() == [
        {"descriptor": "pixels", "train_scale": 1, "test_scale": 1, "accuracy": 50},
        {"descriptor": "pixels", "train_scale": 1, "test_scale": 2, "accuracy": 75},
    ]
    assert result.sums() == {"pixels": 0}
    assert result.confusion("pixels").tolist() == [[25, 75], [0, 100]]
    # With k = 3 every image meets one of its own class and two of the other.
    assert scale_invariance(data, pixels, neighbours=3).accuracy[0] == pytest.approx([100 / 3, 50])


def shifted_by_zoom(image):
    """Perfect, except that at scale 2 the class c00 looks like c01."""
    return [1 if image[0, 0] == 0 and image[0, 1] == 2 else image[0, 0]]


def test_decrease_significance_and_the_errors_that_scaling_causes():
    result = scale_invariance(
        kth_shaped(4, (6, 4, 2)), {"f": shifted_by_zoom}, train_scale=6, test_scales=[6, 4, 2]
    )
    assert result.accuracy.tolist() == [[100, 100, 75]]
    assert [(row["decrease"], row["p_value"], row["significant"]) for row in result.decreases()] == [
        (0, 1, False),
        (25, 2 / 2**9, True),
    ]
    assert [tuple(row.values()) for row in result.scaling_errors()] == [("f", 2, "c00", "c01", 9, 100, True)]
    assert result.tables()[0].rows == [["f", "100.0", "100.0", "75.0", "0.0 ", "25.0*", "25.0"]]
    (worst,) = result.worst_confusions("f")
    assert (worst.true, worst.predicted, worst.percent) == ("c00", "c01", pytest.approx(100 / 3))
    assert result.data.images[worst.query][0, :2].tolist() == [0, 2]
    assert result.data.images[worst.reference][0, :2].tolist() == [1, 6]


def test_the_matrix_trains_at_every_scale():
    result = scale_invariance(
        kth_shaped(4), shifted_by_zoom, train_scale=6, test_scales=[6, 2], matrix=True, neighbours=1
    )
    assert result.matrix.tolist() == [[[100, 75], [75, 75]]]


def test_small_classes_are_not_outvoted_by_default():
    data = coded(4, scale=[1, 2], viewpoint=range(3))
    assert scale_invariance(data, perfect).accuracy.tolist() == [[100, 100]]
    assert scale_invariance(data, perfect, neighbours=10).accuracy.max() < 60


@pytest.mark.parametrize(("column", "barred"), [([0, 1, 0, 1] * 2, True), (range(8), False)])
def test_another_column_marks_views_only_if_it_recurs_at_each_scale(column, barred):
    values = [0, 20, 0, 20, 10, 30, 10, 30]
    rows = zip("aaaabbbb", values, [1, 1, 2, 2] * 2, column, strict=True)
    result = scale_invariance(points(*rows, columns=("scale", "tilt")), pixels)
    assert result.accuracy[0, 1] == (0 if barred else 100)
    assert (result.decreases()[0]["p_value"] is not None) == barred


def test_blocks_of_queries_change_nothing(monkeypatch):
    whole = scale_invariance(kth_shaped(), pixels).outcomes[0].counts
    monkeypatch.setattr(_classify, "BLOCK", 500)
    assert np.array_equal(scale_invariance(kth_shaped(), pixels).outcomes[0].counts, whole)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (coded(2, tilt=[0, 1]), {}, "no scale labels"),
        (coded(1, scale=[1, 2]), {}, "only the class 'c00'"),
        (coded(2, scale=[1, 2]), {}, "class 'c00' has too few training images"),
        (coded(2, scale=[1, 2], viewpoint=[0, 1], group=[0]), {}, "class 'c00' has only one group"),
        (points(("a", 0, 1), ("a", 0, 1), ("b", 0, 1)), {}, "class 'b' has only one image"),
        (points(("a", 0, 1), ("a", 0, 1), ("b", 0, 2)), {}, "'b' has no image at the training scale 1"),
        (kth_shaped(), {"train_scale": 7}, "scale=7; it has 2, 6"),
        (kth_shaped(), {"test_scales": []}, "test_scales is empty"),
        (kth_shaped(), {"ties": "random"}, "ties='random'"),
        (kth_shaped(), {"neighbours": 0}, "neighbours=0"),
    ],
)
def test_what_the_data_cannot_support_names_the_cause(data, options, message):
    with pytest.raises(ValueError, match=message):
        scale_invariance(data, perfect, **options)


def test_a_descriptor_that_will_refuse_does_so_first_and_names_the_image():
    calls = []
    data = datasets.Dataset([np.eye(40)] * 3 + [np.eye(2)], list("aabb"), {"scale": [1] * 4})
    with pytest.raises(ValueError, match=r"^lbp: image 3: "):
        scale_invariance(data, [calls.append, "lbp"])
    assert not calls


def test_rows_have_distinct_labels_and_progress_runs_to_the_end():
    heard = []
    rows = [lambda image: image[0], lambda image: image[0], texcore.Descriptor(perfect, distance="l1")]
    result = scale_invariance(kth_shaped(), rows, progress=lambda *news: heard.append(news), matrix=True)
    assert result.descriptors == ["function", "function (2)", "perfect:distance=l1"]
    shares = [share for _, share in heard]
    assert (shares[0], shares[-1]) == (0, 1)
    assert np.diff(shares).min() > -1e-9


def test_a_cache_describes_each_image_once_across_protocols():
    calls, cache, data = [], FeatureCache(), kth_shaped()

    def counted(image):
        calls.append(1)
        return image[0]

    scale_invariance(data.subset(["c00", "c01"]), counted, cache=cache)
    scale_invariance(data, counted, ties="lowest", matrix=True, cache=cache)
    rank_measures(data, counted, cache=cache)
    assert len(calls) == len(data)


@pytest.mark.parametrize(
    ("ties", "expected"),
    [("nearest", [80.7, 76.7, 57.2, 49.3, 33.9]), ("lowest", [77.8, 72.9, 52.3, 45.3, 30.4])],
)
def test_square_lbp_gives_the_figures_of_independent_implementations(real_data, ties, expected):
    result = scale_invariance(
        real_data / "kth-tips-grey", "lbp:sampling=square,mapping=none,distance=l1", ties=ties
    )
    assert result.accuracy[0].round(1).tolist() == expected
