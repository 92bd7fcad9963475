import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.segmenter.scenes import agreement, layout, mosaic, strokes
from texcore.io import read_image, read_labels

TRUTH = layout()


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "in/deep", "labels":
        Path(folder).mkdir(parents=True)
    Image.fromarray(mosaic(TRUTH)).save("in/a.png")
    Image.fromarray(mosaic(TRUTH.T, 256)).save("in/deep/b.png")
    Image.fromarray(np.uint8(10 * strokes(TRUTH))).save("labels/a.png")


def table(path="out/areas.csv"):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_a_folder_gives_labels_overlays_and_areas_that_feed_extract(cli):
    assert cli("segment", "in", "-n", 3, "--pixel-size", 0.5, "-o", "out").status == 0
    labels = read_labels("out/labels/deep/b.png")
    assert agreement(labels, TRUTH.T) > 0.92
    rows = table()[3:]
    assert [float(row["area"]) for row in rows] == [np.sum(labels == label) / 4 for label in (1, 2, 3)]
    assert sum(float(row["fraction"]) for row in rows) == pytest.approx(1)
    overlay = read_image("out/overlays/deep/b.png")
    for row in rows:
        for part in overlay[:256], overlay[256:]:  # the outline, and the legend
            assert (part == list(bytes.fromhex(row["colour"][1:]))).all(axis=2).sum() > 50
    assert cli("extract", "in", "--regions", "out/labels", "-d", "lbp", "-o", "features.csv").status == 0
    assert len([line for line in Path("features.csv").read_text().splitlines() if ".png" in line]) == 6


@pytest.mark.parametrize(
    "way", [["--scribbles", "labels/a.png"], ["--train", "in/a.png", "--labels", "labels"]]
)
def test_a_model_is_learned_saved_and_used(cli, way):
    assert cli("segment", "in", *way, "--save", "model.npz", "-o", "out").status == 0
    labels = read_labels("out/labels/deep/b.png")
    assert np.mean(labels == 10 * TRUTH.T) > 0.9
    assert cli("segment", "in/deep", "--model", "model.npz", "--probabilities", "-o", "again").status == 0
    np.testing.assert_array_equal(read_labels("again/labels/b.png"), labels)
    np.testing.assert_array_equal(
        10 + 10 * tifffile.imread("again/probabilities/b.tif").argmax(axis=2), labels
    )


def test_strokes_beside_their_image_are_not_segmented(cli):
    Image.fromarray(np.uint8([[255] * 3, [255, 0, 0], [0, 160, 0], [0, 0, 255]])[strokes(TRUTH)]).save(
        "in/a_strokes.png"
    )
    assert cli("segment", "in", "--scribbles", "in/a_strokes.png", "-o", "out").status == 0
    assert [row["colour"] for row in table()] == ["#ff0000", "#00a000", "#0000ff"] * 2


def test_a_geotiff_keeps_its_place_and_its_no_data(cli):
    image = mosaic(TRUTH).astype(np.float32)
    image[:40] = -9999
    tifffile.imwrite("map.tif", image, extratags=[(42113, "s", 0, "-9999"), (33550, "d", 3, (2.0, 2.0, 0.0))])
    assert cli("segment", "map.tif", "-o", "out").status == 0
    np.testing.assert_array_equal(read_labels("out/labels/map.tif") > 0, image >= 0)
    with tifffile.TiffFile("out/labels/map.tif") as tiff:
        assert tiff.pages.first.tags[33550].value == (2, 2, 0)


def test_a_bad_file_is_named_and_the_rest_are_not_done_twice(cli):
    Path("in/c.png").write_text("no picture")
    first = cli("segment", "in", "-o", "out")
    assert (first.status, "c.png" in first.err) == (3, True)
    written = Path("out/labels/a.png").stat().st_mtime_ns
    Image.fromarray(mosaic(TRUTH * 0 + 1)).save("in/c.png")
    second = cli("segment", "in", "-o", "out")
    assert (second.status, "2 of 3" in second.err) == (0, True)
    assert Path("out/labels/a.png").stat().st_mtime_ns == written
    assert table()[3]["fraction"] == "1.0"


def test_the_users_own_files_are_not_replaced(cli):
    before = Path("labels/a.png").read_bytes()
    assert "--force" in cli("segment", "in/a.png", "-o", ".").err
    assert Path("labels/a.png").read_bytes() == before
    assert cli("segment", "in", "-o", "out").status == 0
    assert "--force" in cli("segment", "in/a.png", "-o", "out").err
    assert cli("segment", "in/a.png", "-o", "out", "--force").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in -n 3 --model m.npz", "keep one"),
        ("in -n 5000", "use 1 to 32"),
        ("in --save m.npz", "give --scribbles or --train"),
        ("in --train in", "needs --labels"),
        ("in --labels labels", "needs --train"),
        ("in --pixel-size 0", "above 0"),
        ("in --scribbles labels", "is not a file"),
        ("in/a.png labels/a.png", "share one label image"),
        ("in --model in/a.png", "cannot read"),
    ],
)
def test_mistakes_are_named(cli, arguments, message):
    result = cli("segment", *arguments.split(), "-o", "out")
    assert (result.status, message in result.err) == (1, True)
