import tracemalloc

import numpy as np
import pytest

import texcore
from tests.experiments import class_folders, coded, perfect, pixels, points
from texcore import datasets, evaluation
from texcore.evaluation import cross_validation


def test_a_hand_worked_case():
    # Two folds, each with a group of either class. Only the a at 9 is nearer to the b's.
    data = points(
        ("a", 0, 1), ("a", 9, 1), ("a", 1, 2), ("a", -1, 2), ("b", 11, 3), ("b", 11.5, 4), columns=("group",)
    )  # fmt: skip
    result = cross_validation(data, pixels)
    assert result.records() == [
        {"descriptor": "pixels", "accuracy": pytest.approx(500 / 6), "balanced_accuracy": 87.5}
    ]
    assert result.recall("pixels").tolist() == [75, 100]
    assert result.confusion("pixels").tolist() == [[75, 25], [0, 100]]
    ranking, recall, matrix = result.tables()
    assert ranking.title == "Ranking, by 2-fold cross-validation"
    assert recall.rows == [["a", "4", "75.0"], ["b", "2", "100.0"]]
    assert matrix.rows == [["1 a", "3", "1"], ["2 b", "·", "2"]]
    (worst,) = result.worst_confusions("pixels")
    assert (worst.query, data.labels[worst.reference]) == (1, "b")


@pytest.mark.parametrize(
    "spec",
    ["surface", "glcm", "dense_sift:textons=3", ["lbp", "glcm"], ["lbp", "dense_sift:textons=3"]],
    ids=str,
)
def test_the_answers_are_those_of_a_recognizer_fitted_on_each_fold(spec):
    data = datasets.load("demo").subset(["foam", "leather", "sand"], scale=6)
    # Some are framed, which a Recognizer trims.
    images = [
        np.pad(image[:32, :32], [(3 * (n % 2),) * 2] * 2 + [(0, 0)]) for n, image in enumerate(data.images)
    ]
    data = datasets.Dataset(images, data.labels)
    result, everything = cross_validation(data, [spec], folds=3, seed=1), np.arange(len(data))
    right = np.empty(len(data))
    for fold in result.design.folds(everything, everything, 3, 1):
        others = np.setdiff1d(everything, fold.positions)
        model = texcore.Recognizer(spec).fit(data.images[others], data.labels[others])
        right[fold.positions] = model.predict(data.images[fold.positions]) == data.labels[fold.positions]
    assert result.outcomes[0].scores.tolist() == right.tolist()


def test_a_join_is_scored_beside_its_parts_and_extracts_nothing_again():
    # Either part tells only half of what a class is.
    calls, data = [], coded(4, crop=range(10))

    def part(bit):
        return lambda image: calls.append(bit) or np.eye(2)[int(image[0, 0]) >> bit & 1] + image[0, 1] / 1e3

    low, high = part(0), part(1)
    result = cross_validation(data, {"low": low, "high": high, "both": [low, high]})
    assert (result.accuracy[:2].max() < 70, result.accuracy[2, 0]) == (True, 100)
    assert len(calls) == 2 * len(data)


def test_folds_are_stratified_grouped_and_set_by_the_seed():
    data = coded(3, specimen=range(10), crop=range(2))
    data.conditions["group"] = np.arange(60) // 2
    design, everything = cross_validation(data, perfect).design, np.arange(60)
    dealt = [
        [fold.positions.tolist() for fold in design.folds(everything, everything, 5, seed)]
        for seed in (0, 0, 1)
    ]
    assert dealt[0] == dealt[1] != dealt[2]
    for positions in dealt[0]:
        assert np.bincount(design.classes[positions]).tolist() == [4, 4, 4]
        assert len(set(data.column("group")[positions])) == 6


def test_a_rare_class_is_spread_over_the_folds_when_groups_hold_several_classes():
    rows = [("common", 100 * group + crop, group) for group in range(20) for crop in range(5)]
    data = points(*rows, ("rare", -1, 0), ("rare", -2, 10), columns=("group",))
    assert all(cross_validation(data, pixels, seed=seed).recall("pixels")[1] == 100 for seed in range(8))


@pytest.mark.parametrize("protocol", [cross_validation, evaluation.sweep])
def test_unbalanced_sets_rank_by_balanced_accuracy(protocol):
    # `eager` finds every defect, at the price of many false alarms: a tie goes to the first reference.
    labels = ["good"] * 20 + ["defect"] * 10 + ["good"] * 170
    images = [np.full((2, 2), float(index)) for index in range(200)]

    def eager(image):
        return [20 <= round(image[0, 0]) < 80]

    options = {} if protocol is cross_validation else {"changes": "rotation"}
    result = protocol(
        datasets.Dataset(images, labels), {"blind": lambda image: [0], "eager": eager}, **options
    )
    best, blind = result.ranking()
    assert (best["descriptor"], blind["accuracy"], blind["balanced_accuracy"]) == (
        "eager",
        pytest.approx(95),
        50,
    )
    assert best["accuracy"] < 95
    assert blind["balanced_low"] < 40 < 60 < blind["balanced_high"]
    assert "majority class, 'good', scores 95.0%" in result.notes[0]
    assert "Balanced accuracy" in repr(result)


def test_a_class_without_test_images_has_no_recall():
    data = points(("a", 0, "train"), ("b", 5, "train"), ("a", 1, "test"), columns=("split",))
    result = cross_validation(data, pixels)
    assert [row["recall"] for row in result.to_dict()["recall"]] == [100, None]
    assert result.ranking()[0]["balanced_accuracy"] == 100
    with pytest.raises(ValueError, match="class 'c' has no image in the training split"):
        cross_validation(points(("a", 0, "train"), ("c", 1, "test"), columns=("split",)), pixels)


def test_the_sweep_says_how_little_it_describes(tmp_path):
    result = evaluation.sweep(class_folders(tmp_path, shape=(60, 80)), np.std, changes="gain", side=16)
    assert any("central 16x16 pixels" in note for note in result.notes)


@pytest.mark.parametrize(
    "run",
    [
        lambda data: evaluation.scale_invariance(data, pixels),
        lambda data: evaluation.few_shot(data, pixels, shots=1, draws=2, rescale=False, matrix=False),
    ],
)
def test_memory_does_not_grow_with_images_times_classes(run, monkeypatch):
    monkeypatch.setattr(evaluation._classify, "BLOCK", 2**16)
    monkeypatch.setattr(evaluation._draws, "_TABLE_LIMIT", 2**14)
    data = coded(300, scale=[1], crop=range(12))
    tracemalloc.start()
    run(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.6 * 8 * len(data) * 300
