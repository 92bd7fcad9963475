from itertools import product

import numpy as np
import pytest

from tests.experiments import class_folders, kth_shaped, save
from texcore import datasets, evaluation
from texcore.datasets import Dataset, Memory


def test_kth_tips_names_give_scale_pose_and_light(tmp_path):
    for material, number in product(("cotton", "linen"), (1, 2, 6, 7)):
        save(tmp_path / "KTH_TIPS" / material / f"46-scale_3_im_{number}_grey.png")
    data = datasets.load(tmp_path)
    assert data.classes == ["cotton", "linen"]
    assert data.values("scale") == [3]
    assert data.column("viewpoint")[:4].tolist() == ["frontal", "frontal", "right", "left"]
    assert data.column("illumination")[:4].tolist() == ["frontal", "top", "side", "frontal"]


def test_kth_tips2_samples_are_groups(tmp_path):
    for material, sample, scale in product(("cork", "wool"), "ab", (2, 10)):
        save(tmp_path / material / f"sample_{sample}" / f"16{sample}-scale_{scale}_im_11_col.png")
    data = datasets.load(tmp_path)
    assert data.classes == ["cork", "wool"]
    assert data.values("group") == ["cork/sample_a", "cork/sample_b", "wool/sample_a", "wool/sample_b"]
    assert (data.values("scale"), data.values("illumination")) == ([2, 10], ["ambient"])


def test_grey_and_colour_kth_tips_are_not_mixed(tmp_path):
    for kind in ("grey", "col"):
        save(tmp_path / kind / "cotton" / f"46-scale_3_im_1_{kind}.png")
    with pytest.raises(ValueError, match="both grey and colour"):
        datasets.load(tmp_path)


@pytest.mark.parametrize("pattern", ["{:02}-{:03}.png", "view{1}.png"])
def test_curet_runs_its_two_setups_on_the_zoomed_materials(tmp_path, pattern):
    grey = {1: 200, 2: 10, 11: 50, 12: 90, 14: 130, 29: 10, 30: 50, 31: 90, 32: 50}
    for sample, view in product(grey, (2, 5, 7)):
        image = np.full((4, 4), grey[sample], np.uint8)
        save(tmp_path / "curetcol" / f"sample{sample:02}" / pattern.format(sample, view), image)
    data = datasets.load(tmp_path)
    assert (len(data), len(data.classes), len(data.values("sample"))) == (27, 5, 9)
    result = evaluation.scale_invariance(data, np.mean)
    assert result.data.classes == ["sample02", "sample11", "sample12", "sample14"]
    assert (result.levels, result.accuracy.tolist(), result.sums()) == ([1, 1.75], [[100, 75]], {"mean": 25})


def test_folders_that_are_merely_called_sample_are_classes(tmp_path):
    for sample in ("02", "29"):
        save(tmp_path / f"sample{sample}" / "a.png")
    assert datasets.load(tmp_path).classes == ["sample02", "sample29"]


def test_stray_files_are_not_images(tmp_path):
    class_folders(tmp_path / "archive")
    for stray in (".DS_Store", "brick/Thumbs.db", "brick/._0.png", "brick/notes.txt", ".cache/a/b.png"):
        (tmp_path / "archive" / stray).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "archive" / stray).write_text("not an image")
    save(tmp_path / "archive" / "overview.png")
    for root in (tmp_path, tmp_path / "archive"):
        data = datasets.load(root)
        assert (len(data), data.classes, data.conditions) == (6, ["brick", "gravel"], {})
        assert "overview.png" in data.notes[0]


def test_split_folders_are_not_classes(tmp_path):
    for split in ("train", "Test"):
        class_folders(tmp_path / split)
    data = datasets.load(tmp_path)
    assert (data.classes, data.values("split")) == (["brick", "gravel"], ["test", "train"])


def test_subfolders_of_classes_are_groups(tmp_path):
    for label, board in product(("oak", "ash"), "12"):
        save(tmp_path / label / board / "a.png")
    assert datasets.load(tmp_path).values("group") == ["ash/1", "ash/2", "oak/1", "oak/2"]


def test_images_are_read_only_when_indexed(tmp_path):
    class_folders(tmp_path)
    (tmp_path / "brick" / "0.png").write_text("damaged")
    data = datasets.load(tmp_path).subset(["brick"])
    assert data.images[1].shape == (48, 48)
    with pytest.raises(ValueError, match=r"0\.png"):
        data.images[0]


def test_what_is_no_data_set_gets_its_own_message(tmp_path):
    with pytest.raises(ValueError, match="no image files"):
        datasets.load(tmp_path)
    image = save(tmp_path / "a.png")
    for source, message in [
        (tmp_path, "no class folders"),
        (image, "one image"),
        ("", "no folder or manifest"),
    ]:
        with pytest.raises(ValueError, match=message):
            datasets.load(source)
    with pytest.raises(TypeError, match=r"Dataset\(images, labels\)"):
        datasets.load([np.eye(3)])
    with pytest.raises(ValueError, match="each of 2 images"):
        Dataset([np.eye(3)] * 2, ["a"])


def test_subsets_choose_classes_and_conditions():
    data = kth_shaped()
    part = data.subset(["c01", "c03"], scale="6.0", Illumination=[0, 2])
    assert len(part) == 12
    assert {tuple(image[0, [0, 1, 3]]) for image in part.images} == set(product((1, 3), (6,), (0, 2)))
    with pytest.raises(ValueError, match="scale=7; it has 2, 6"):
        data.subset(scale=7)
    with pytest.raises(ValueError, match="no 'tilt' column"):
        data.subset(tilt=0)


def test_memory_keeps_what_fits_and_hands_out_copies():
    fetched = []
    memory = Memory(lambda index: fetched.append(index) or np.zeros(10, np.uint8), budget=25)
    for index in (0, 1, 2, 0, 1, 2):
        assert not memory(index).any()
        memory(0)[:] = 1
    assert fetched == [0, 1, 2, 2]


def test_the_demo_is_synthetic_repeatable_and_separates_descriptors():
    data = datasets.load("demo")
    assert data.synthetic
    assert len(data.classes) >= 8
    assert np.array_equal(data.images[200], datasets.demo().images[200])
    near_and_far = evaluation.scale_invariance(data, ["lbp", np.mean], test_scales=[6, 2]).accuracy
    assert 60 < near_and_far[0, 0] < 95
    assert near_and_far[0, 1] < 40
    assert near_and_far[1].max() < 25


def test_real_kth_tips(real_data):
    data = datasets.load(real_data / "kth-tips-grey")
    assert (len(data), len(data.classes), data.values("scale")) == (810, 10, list(range(1, 10)))
