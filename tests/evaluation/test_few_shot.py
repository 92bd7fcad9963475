import numpy as np
import pytest

import texcore
from tests.experiments import class_folders, coded, kth_shaped, perfect, pixels, points
from texcore import datasets
from texcore.evaluation import _draws, few_shot, fixed_condition, sweep
from texcore.evaluation._design import Design


def test_one_shot_by_hand():
    # The four equally likely draws (0 or 6, and 4 or 11) get 1, 0, 0 and 1 of the other two images right.
    data = points(("a", 0), ("a", 6), ("b", 4), ("b", 11), columns=())
    result = few_shot(data, pixels, rescale=False, draws=4000)
    assert result.shots == [1]
    assert result.summary()[0]["accuracy"] == pytest.approx(25, abs=1.5)
    assert result.summary()[0]["deviation"] == pytest.approx(25, abs=0.1)


@pytest.mark.parametrize("distance", ["l1", "l1_std", "fc3"])
@pytest.mark.parametrize("table_limit", [0, 10**9])
def test_draws_match_a_plain_loop(distance, table_limit, monkeypatch):
    monkeypatch.setattr(_draws, "_TABLE_LIMIT", table_limit)
    monkeypatch.setattr(_draws, "_CACHE_COST", 10_000)
    shape = kth_shaped(3)
    rows = np.random.default_rng(0).normal(size=(54, 5)) * [1, 2, 5, 9, 1] + np.repeat([0, 2, 4], 18)[:, None]
    data = datasets.Dataset(list(rows[:, None]), shape.labels, shape.conditions)
    descriptor = texcore.Descriptor(pixels, distance=distance)
    result = few_shot(data, descriptor, shots=[1, 3], draws=120, train_scale=6, test_scales=[6, 2])
    scales, views = data.column("scale"), np.repeat([0, 9, 18], 18) + np.tile(np.arange(9), 6)
    for level, train_scale in enumerate((6, 2)):
        drawn = _draws.draw(Design(data), np.flatnonzero(scales == train_scale), 3, 120, 0)
        for index, shots in enumerate((1, 3)):
            expected = []
            for training in drawn[:, :shots].reshape(120, -1):
                nearest = texcore.distances.pairwise(rows, rows[training], distance).argmin(axis=1)
                right, tested = (
                    data.labels[training[nearest]] == data.labels,
                    ~np.isin(views, views[training]),
                )
                expected.append([100 * right[tested & (scales == scale)].mean() for scale in (6, 2)])
            if train_scale == 6:
                assert result.per_draw[0][index] == pytest.approx(np.array(expected))
            if shots == 1:
                assert result.matrix[0, level] == pytest.approx(np.mean(expected, axis=0))


def test_draws_are_uniform_and_leave_a_group_to_test():
    design = Design(coded(2, tilt=range(6)))
    drawn = _draws.draw(design, np.arange(12), 2, 3000, 0)
    assert (drawn[:, 0] != drawn[:, 1]).all()
    assert np.bincount(drawn.ravel()) == pytest.approx([1000] * 12, rel=0.1)
    design = Design(coded(2, group=range(3), tilt=range(4)))
    assert (
        max(
            len(set(design.groups[images]))
            for images in _draws.draw(design, np.arange(24), 6, 200, 0)[..., 0]
        )
        == 2
    )


def test_results_depend_on_the_seed_and_not_on_threads():
    descriptor, runs = texcore.Descriptor(pixels, distance="l2_std"), []
    for threads, seed in [(1, 0), (3, 0), (1, 1)]:
        texcore.set_num_threads(threads)
        runs.append(few_shot(kth_shaped(), descriptor, shots=1, draws=200, seed=seed).per_draw[0])
    assert np.array_equal(runs[0], runs[1])
    assert not np.array_equal(runs[0], runs[2])


def test_folders_without_scales_are_rescaled_and_described_once(tmp_path):
    shapes = []
    result = few_shot(
        class_folders(tmp_path), lambda image: shapes.append(image.shape) or [image.std()], draws=20
    )
    assert shapes == [(24, 24)] * 66
    assert (result.shots, len(result.levels), result.matrix.shape) == ([1, 2], 11, (1, 11, 11))
    assert result.to_dict()["synthetic"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (kth_shaped(), {"shots": 9}, "class 'c00' has too few training images.*trained on 9"),
        (points(("a", 0), ("a", 1), ("b", 2), columns=()), {}, "class 'b' has only one image"),
        (kth_shaped(), {"draws": 10**9}, "draws=1000000000"),
        (kth_shaped(), {"spreads": "all"}, "spreads='all'"),
    ],
)
def test_what_the_data_cannot_support_names_the_cause(data, options, message):
    with pytest.raises(ValueError, match=message):
        few_shot(data, perfect, **options)


def test_every_image_of_a_training_split_can_be_drawn():
    rows = [("a", 0, "train"), ("b", 9, "train"), ("a", 1, "test"), ("b", 2, "test")]
    result = few_shot(points(*rows, columns=("split",)), pixels, rescale=False, draws=3)
    assert (result.shots, result.accuracy.tolist()) == ([1], [[50]])


def drifts_with_tilt(image):
    return [image[0, 0] + image[0, 2] / 100]


def test_training_on_one_tilt_and_scoring_by_the_others():
    data = coded(4, scale=[1, 2], tilt=[0, 30, 60])
    result = fixed_condition(data, drifts_with_tilt, train_where={"tilt": "0"})
    assert (len(result.data), result.levels, result.accuracy.tolist()) == (12, [30, 60], [[100, 25]])
    by_scale = fixed_condition(data, drifts_with_tilt, train_where={"tilt": 0}, score_by="scale")
    assert (by_scale.levels, by_scale.accuracy.tolist()) == ([1, 2], [[62.5, 62.5]])
    assert "4 image(s) were not tested" in by_scale.notes[-1]
    with pytest.raises(ValueError, match="no image is left to test"):
        fixed_condition(data, perfect, train_where={"tilt": [0, 30, 60]})
    with pytest.raises(ValueError, match="class 'c00' has no image that meets"):
        fixed_condition(data.take(np.arange(1, 24)), perfect, train_where={"tilt": 0})


def test_the_sweep_shows_what_a_descriptor_cannot_bear():
    colours = [(100, 100, 100), (100, 101, 100), (125, 100, 75), (125, 101, 75)]
    data = datasets.Dataset([np.full((20, 20, 3), colour, np.uint8) for colour in colours], list("aabb"))
    result = sweep(data, {"colour": lambda image: image[0, 0]})
    accuracy = dict(zip(result.levels, result.accuracy[0], strict=True))
    assert result.changes == ["zoom", "rotation", "gain", "gamma", "cast", "blur", "noise"]
    assert [accuracy[name] for name in ("none", "zoom 2", "blur 2", "cast 0.25", "cast -0.25")] == [
        100
    ] * 3 + [50] * 2
    assert "synthetic" in result.heading
