import json

import numpy as np
import pytest

from tests.experiments import save
from tests.images import texture
from texcore import datasets, evaluation
from texcore.repeats import seeded_features

TABLE_1_LENGTHS = [384, 48, 144, 252, 243, 729, 512, 1536, 1212, 1515, 1515]


def two_classes(shape, dtype=np.uint8):
    sheets = [
        texture((shape[0], 2 * shape[1], *shape[2:]), name).astype(dtype) for name in ("gravel", "grass")
    ]
    return datasets.Dataset(
        [tile for sheet in sheets for tile in np.hsplit(sheet, 2)], list("aabb"), {"scale": [1] * 4}
    )


def test_vacha_haindl_has_table_1s_lengths_and_uses_kth_tips_full_size_scales(cli, tmp_path):
    data = two_classes((180, 180, 3))
    for index, (image, label) in enumerate(zip(data.images, data.labels, strict=True)):
        for scale, side in ((4, 180), (5, 180), (6, 160)):
            save(tmp_path / label / f"1-scale_{scale}_im_{index + 1}_col.png", image[:side])
    result = json.loads(cli("evaluate", tmp_path, "--suite", "vacha-haindl", "--draws", 2, "--json", "-").out)
    lengths = {row["descriptor"]: row["length"] for row in result["ranking"]}
    assert [lengths[row.label] for row in evaluation.suite("vacha-haindl")] == TABLE_1_LENGTHS
    assert (result["protocol"], result["settings"]["test_scales"]) == ("few-shot", [4, 5])


def test_uhl_wimmer_runs_all_15_rows():
    rows = evaluation.suite("uhl-wimmer")
    result = evaluation.scale_invariance(two_classes((128, 128, 3)), rows)
    assert len(result.descriptors) == 15
    assert result.descriptors == [row.label for row in rows]
    assert [row.seeds for row in rows if "textons" in row.descriptor] == [10] * 3


def test_a_texton_row_is_the_mean_of_its_seeds(monkeypatch):
    data, asked = (
        datasets.load("demo").subset(["foam", "leather", "sand"], scale=[6, 3], viewpoint="left"),
        [],
    )
    data = datasets.Dataset([image[:48, :48] for image in data.images], data.labels, data.conditions)
    monkeypatch.setattr(
        "texcore.evaluation._features.seeded_features",
        lambda *given: asked.append(list(given[4])) or seeded_features(*given),
    )
    singles = [f"dense_sift:textons=3,seed={seed}" for seed in range(3)]
    accuracy = evaluation.scale_invariance(
        data, [evaluation.Method("mean", singles[0], seeds=3), *singles]
    ).accuracy
    assert asked == [[0, 1, 2]] * 3  # once for each fold
    assert np.ptp(accuracy[1:], axis=0).any()
    assert accuracy[0] == pytest.approx(accuracy[1:].mean(axis=0))


def test_rows_adapt_to_grey_and_deep_images():
    rows = evaluation.suite("vacha-haindl")[:4]
    grey = evaluation.scale_invariance(two_classes((64, 64)), rows)
    assert [outcome.spec for outcome in grey.outcomes] == ["gabor:grey=true,value_range=0+255"]
    assert "grey: Colour histogram; Gabor, colour; Opponent Gabor" in " ".join(grey.notes)
    deep = evaluation.scale_invariance(two_classes((64, 64, 3), np.uint16), rows)
    assert [outcome.spec for outcome in deep.outcomes] == ["gabor:grey=true", "gabor", "opponent_gabor"]
    assert "not 8-bit: Colour histogram" in " ".join(deep.notes)
