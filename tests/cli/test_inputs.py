"""Every command finds images, labels and masks in the same way."""

from itertools import product

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from tests.experiments import save
from tests.images import disc, noise
from texcore import Recognizer
from texcore.collection import read_features
from texcore.features import lbp

SHAPE = (48, 48)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_extract_and_fit_agree_on_labels_masks_page_and_channels(cli, tmp_path):
    expected = []
    for seed, (label, number) in enumerate(product(("ash", "oak"), "12")):
        stack = noise((2, *SHAPE, 3), seed)
        (folder := tmp_path / "set" / "train" / label).mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / f"{number}.tif", stack)
        expected.append(lbp(stack[1, ..., 2], mask=disc(SHAPE)))
    tifffile.imwrite("mask.tif", disc(SHAPE))
    options = "set", "-d", "lbp", "--masks", "mask.tif", "--page", 1, "--channels", 2
    assert cli("extract", *options, "-o", "rows.npz").status == 0
    assert cli("fit", *options, "-o", "model.npz").status == 0
    for result in (read_features("rows.npz"), Recognizer.load("model.npz")):
        assert list(result.labels) == ["ash", "ash", "oak", "oak"]
        assert_array_equal(result.features, np.array(expected))


def test_a_map_in_a_class_folder_is_no_reference(cli, tmp_path):
    for seed, label in enumerate(("ash", "oak")):
        save(tmp_path / "set" / label / "1.png", noise(SHAPE, seed))
    assert cli("map", "set/oak/1.png", "-d", "lbp_codes", "-o", "set/oak/map.tif").status == 0
    done = cli("fit", "set", "-d", "lbp", "-o", "model.npz")
    assert ("map.tif" in done.err, "map.preview.png" in done.err) == (True, True)
    assert list(Recognizer.load("model.npz").labels) == ["ash", "oak"]
