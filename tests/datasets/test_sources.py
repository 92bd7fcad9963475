"""Splits, groups, labels and masks: what keeps an evaluation honest must survive the way people name it."""

import os
from itertools import product

import numpy as np
import pandas as pd
import pytest
import tifffile
from matplotlib.figure import Figure

from tests.experiments import class_folders, save
from texcore import Descriptor, datasets, io
from texcore.datasets import Dataset, find_images

FOUR = [np.eye(4)] * 4
LABELS = ["a", "a", "b", "b"]


def folder_of(root, *names):
    for name in names:
        save(root / name)
    data = datasets.load(root)
    found = {job.name: job.label for job in find_images(root) if job.label}
    assert found == dict(zip(data.images.names, data.labels, strict=True))
    return data


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train", "test"),
        ("Training", "Testing"),
        ("train2017", "val2017"),
        ("training_set", "Test Set"),
        ("seg_train", "validation"),
    ],
)
@pytest.mark.parametrize(
    "pattern", ["{0}/{1}/1.png", "zip/{0}/{1}/1.png", "{1}/{0}/1.png", "{0}/{1}/4-scale_2_im_1_grey.png"]
)
def test_split_folders(tmp_path, train, test, pattern):
    data = folder_of(tmp_path, *(pattern.format(*names) for names in product((train, test), "ab")))
    assert (data.classes, "group" in data.conditions) == (["a", "b"], False)
    assert data.column("split").tolist() == [
        "train" if train in path.parts else "test" for path in data.paths
    ]


def test_a_split_survives_stray_files_and_folders(tmp_path):
    names = [f"{split}/{label}/1.png" for split, label in product(("train", "val", "test"), "ab")]
    data = folder_of(tmp_path, *names, "train/sheet.png", "ground_truth/a/1.png", "cover.png")
    assert (len(data), len(data.subset(split="test")), len(data.subset(part="val"))) == (6, 4, 2)
    assert "3 image(s)" in data.notes[0]


def test_split_folders_with_longer_names_or_no_test_labels(tmp_path):
    data = folder_of(tmp_path / "1", "trainA/a/1.png", "trainA/b/1.png", "test_public/a/1.png")
    assert data.column("split").tolist() == ["test", "train", "train"]
    data = folder_of(tmp_path / "2", "train/a/1.png", "train/b/1.png", "test/1.png", "docs/1.png")
    assert (data.classes, data.values("split")) == (["a", "b"], ["train"])


def test_a_class_may_be_called_train(tmp_path):
    data = folder_of(tmp_path, "train/1.png", "test/1.png", "car/1.png")
    assert (data.classes, data.conditions) == (["car", "test", "train"], {})


def test_groups_survive_loose_files_and_uneven_classes(tmp_path):
    names = ["a/1/x.png", "a/1/y.png", "a/2/x.png", "a/x.png", "a/y.png", "b/1/x.png", "c/x.png", "c/y.png"]
    groups = folder_of(tmp_path, *names).column("group").tolist()
    assert [groups.index(group) for group in groups] == [0, 0, 2, 3, 3, 5, 6, 7]


def test_a_lone_subfolder_of_each_class_is_looked_through(tmp_path):
    assert not folder_of(tmp_path / "flat", "a/img/1.png", "a/img/2.png", "b/img/1.png").conditions
    names = [f"{label}/img/{board}/1.png" for label, board in product("ab", "12")]
    assert len(folder_of(tmp_path / "deep", *names).values("group")) == 4


@pytest.mark.parametrize("heading", ["Group", "GROUP_ID", "specimen", "Patient No.", "subjectID", " groups"])
def test_a_heading_that_names_the_specimen_gives_the_groups(tmp_path, heading):
    groups = ["1.1", "1.10", "2", "2"]
    assert Dataset(FOUR, LABELS, {heading: groups}).column("group").tolist() == groups
    rows = [f"{save(tmp_path / f'{k}.png').name},{LABELS[k]},{groups[k]},{k % 2}" for k in range(4)]
    (tmp_path / "m.csv").write_text("\n".join([f"path,label,{heading},patient age", *rows]))
    assert datasets.load(tmp_path / "m.csv").conditions["group"].tolist() == groups


def test_of_nested_headings_the_outer_is_used_and_of_others_none_is_guessed():
    assert Dataset(FOUR, LABELS, {"specimen": "1234", "patient": "pqpq"}).values("group") == ["p", "q"]
    assert "group" not in Dataset(FOUR, LABELS, {"subjective score": "1234"}).conditions
    for columns in (
        {"specimen": "1122", "patient": "pqpq"},
        {"group": "1122", "patient": "pqpq"},
        {"age group": "1122"},
    ):
        with pytest.raises(ValueError, match="head the column that does 'group'"):
            Dataset(FOUR, LABELS, columns)


@pytest.mark.parametrize("heading", ["Split", "subset"])
def test_a_split_column_is_spelled_one_way(heading):
    data = Dataset(FOUR, LABELS, {heading: ["Training", "val", "train", "TEST"]})
    assert data.conditions["split"].tolist() == ["train", "test", "train", "test"]
    partly = Dataset(FOUR, LABELS, {"split": ["Train", "", "spare", "val"]})
    assert partly.conditions["split"].tolist() == ["train", "", "spare", "test"]
    assert Dataset(FOUR, LABELS, {"split": "1212"}).values("split") == [1, 2]


@pytest.mark.parametrize("labels", [np.ma.masked_equal([1, 0, 2, 2], 0), ["a", pd.NA, "b", "b"]])
def test_masked_and_nullable_labels_are_missing(labels):
    for use in (Dataset, Descriptor("lbp").fit):
        with pytest.raises(ValueError, match="missing"):
            use(FOUR, labels)


@pytest.mark.parametrize("kind", [list, pd.Series])
@pytest.mark.parametrize("missing", [np.nan, None, pd.NA, " ", "nan"])
def test_a_missing_label_or_group_is_refused(missing, kind):
    with pytest.raises(ValueError, match=r"labels\[1\] is missing"):
        Dataset(FOUR, kind(["a", missing, "b", "b"]))
    with pytest.raises(ValueError, match=r"patient\[3\] is missing"):
        Dataset(FOUR, LABELS, {"patient": kind([1, 2, 3, missing])})


def test_a_class_may_be_called_none():
    assert Dataset(FOUR, ["None", "none", "Na", "crack"]).classes == ["Na", "None", "crack", "none"]


@pytest.mark.parametrize("heading", ["mask_path", "masks", "Mask File", "lesion mask"])
def test_a_heading_that_holds_mask_gives_the_masks(tmp_path, heading):
    save(tmp_path / "a.png")
    save(tmp_path / "m.png", np.eye(4, dtype=np.uint8))
    (manifest := tmp_path / "m.csv").write_text(
        f"image_path,label,{heading},mask area\na.png,oak,m.png,4.5\n"
    )
    assert datasets.load(manifest).images[0].count() == 4
    assert [job.mask for job in find_images(manifest)] == [str(tmp_path / "m.png")]
    manifest.write_text(f"image_path,label,{heading},old mask\na.png,oak,m.png,n.png\n")
    with pytest.raises(ValueError, match="could each be the mask column"):
        datasets.load(manifest)


def test_a_folder_takes_masks_a_page_and_channels(tmp_path):
    stack = np.random.default_rng(0).integers(0, 256, (2, 6, 6, 3), np.uint8)
    for label in "ab":
        (tmp_path / label).mkdir()
        tifffile.imwrite(tmp_path / label / "1.tif", stack)
    save(tmp_path / "masks" / "a" / "1_mask.png", np.eye(6, dtype=np.uint8))
    (tmp_path / "masks" / "b").mkdir()
    tifffile.imwrite(tmp_path / "masks" / "b" / "1.tif", np.stack([np.ones((6, 6)), np.eye(6)]) > 0)
    data = datasets.load(tmp_path, masks=tmp_path / "masks", page=1, channels=2)
    assert (data.classes, data.images[0].count()) == (["a", "b"], 6)
    assert data.subset(["b"]).images[0].compressed().tolist() == np.diag(stack[1, ..., 2]).tolist()


@pytest.mark.skipif(os.name == "nt", reason="links need privileges on Windows")
def test_what_is_passed_over_is_named(tmp_path):
    brick = class_folders(tmp_path / "set") / "brick"
    save(tmp_path / "elsewhere" / "1.png")
    for name, target in [("self.png", "self.png"), ("loop", "loop"), ("up", "../..")]:
        (brick / name).symlink_to(target)
    (brick / "head.nii").touch()
    (brick / "IM01").write_bytes(bytes(128) + b"DICM")
    Figure((1, 1)).savefig(brick / "heat.png", metadata={"Software": "texcore overlay"})
    (tmp_path / "set" / "results").mkdir()
    for path, kind in [(brick / "map.tif", "tiff"), (tmp_path / "set" / "results" / "labels.png", "png")]:
        with path.open("wb") as stream:
            io.write_image(stream, np.eye(4, dtype=np.uint8), path.stem, format=kind)
    data, notes = datasets.load(tmp_path / "set"), []
    assert (len(data), data.classes) == (6, ["brick", "gravel"])
    assert len(list(find_images(tmp_path / "set", note=notes.append))) == 6
    assert notes == list(data.notes)
    for word in (
        "self.png",
        "loop",
        "up",
        "NIfTI",
        "head.nii",
        "DICOM",
        "IM01",
        "heat.png",
        "map.tif",
        "labels.png",
    ):
        assert word in " ".join(notes).replace(str(tmp_path), "")
    assert len(list(find_images(brick / "map.tif"))) == 1
