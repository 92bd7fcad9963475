import numpy as np
import pytest
from scipy.stats import spearmanr

from tests.experiments import coded, kth_shaped, perfect, pixels, points
from texcore.evaluation import rank_measures


def test_perfect_features_reach_the_papers_bounds():
    assert rank_measures(kth_shaped(), perfect).measure("RoS").tolist() == [[4.5, 4.5]]
    curet = rank_measures(coded(4, scale=[1, 1.75], condition=range(92)), perfect)
    assert curet.measure("RoS").tolist() == [[46, 46]]
    assert np.isnan(curet.measure("RoSVS")).all()
    assert any("No RoSVS" in note for note in curet.notes)


def test_features_that_say_nothing_rank_at_chance():
    result = rank_measures(kth_shaped(), lambda image: [0], train_scale=6, test_scales=[2])
    assert [result.records()[0][name] for name in ("RoSS", "RoSVS", "RoSIS", "RoS")] == [45.5, 45, 45, 45]
    assert result.agreement() is None


def test_each_measure_by_hand():
    # Around an image lie its own view, 2 other viewpoints, then 6 other lights, then other classes.
    def light_matters(image):
        label, _, viewpoint, light = image[0].astype(int)
        return np.r_[100 * label, np.eye(3)[viewpoint], 10 * np.eye(3)[light]]

    result = rank_measures(kth_shaped(), light_matters, train_scale=6, test_scales=[6, 2], neighbours=1)
    common = {"descriptor": "light_matters", "train_scale": 6, "RoSVS": 1.5, "RoSIS": 3.5, "RoS": 5}
    assert result.records() == [
        common | {"test_scale": 6, "RoSS": None, "inverted_accuracy": 1},
        common | {"test_scale": 2, "RoSS": 1, "inverted_accuracy": 1},
    ]


def test_ranks_run_from_the_training_image_into_the_test_set():
    data = points(
        ("a", 0, 1, "x"), ("a", 1, 1, "y"), ("b", 10, 1, "x"), ("b", 11, 1, "y"),
        ("a", 20, 2, "x"), ("a", 21, 2, "y"), ("b", 22, 2, "x"), ("b", 23, 2, "y"),
    )  # fmt: skip
    # All training images order the zoomed ones alike: twins rank 1, 2, 3, 4, and other views 1, 1, 3, 3.
    zoomed = rank_measures(data, pixels).records()[1]
    assert (zoomed["RoSS"], zoomed["RoS"], zoomed["inverted_accuracy"]) == (2.5, 2, 2)


def test_ratings_and_the_agreement_with_accuracy():
    def spoilt_by_light(image):
        return [image[0, 0], 100 * image[0, 3], 0.01 * image[0, 2]]

    def spoilt_by_scale(image):
        return [image[0, 0] * (1 if image[0, 1] == 2 else -1)]

    result = rank_measures(kth_shaped(), [spoilt_by_light, spoilt_by_scale, perfect])
    assert [list(row.values())[1:] for row in result.ratings()] == [
        ["+", "+", "-"],
        ["-", "+", "+"],
        ["+"] * 3,
    ]
    expected = spearmanr(result.measure("RoS").ravel(), result.measure("inverted_accuracy").ravel())
    assert result.agreement() == pytest.approx(expected.statistic)
