import csv
import os
import re
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from tests.images import PHOTOGRAPHS, disc, noise, texture
from texcore import Descriptor
from texcore._batch import Job
from texcore._batch.runner import Runner
from texcore.collection import _similar
from texcore.collection._copies import is_copy, sketch
from texcore.io import image_files

CORNERS = [(0, 0), (0, 256), (256, 0), (256, 256)]


def view(name, top=0, left=0):
    return texture((512, 512), name)[top : top + 200, left : left + 200]


@pytest.fixture
def collection(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("all")
    for name in PHOTOGRAPHS:
        for number, corner in enumerate(CORNERS):
            Image.fromarray(view(name, *corner)).save(f"all/{name}{number}.png")


def table():
    with open("out.csv", newline="") as stream:
        return list(csv.DictReader(stream))


def stem(path):
    return os.path.basename(path).partition(".")[0]


def copies(first, second):
    first, second = np.asanyarray(first), np.asanyarray(second)
    return is_copy(sketch(first), sketch(second), lambda: (first, second))


@pytest.mark.usefixtures("collection")
def test_a_collection_is_grouped_and_its_copies_are_listed(cli):
    Image.fromarray(view("brick")).save("all/brick_saved.jpg", quality=60)
    Image.fromarray(view("grass")).resize((120, 120)).save("all/grass_small.png")
    Image.fromarray(view("gravel")[9:-4, 12:]).save("all/gravel_cut.jpg")
    run = cli("similar", "all", "--csv", "out.csv", "--report", "out.html")
    assert (run.status, run.out.splitlines()[0]) == (0, "15 images in 3 groups, with 3 near duplicates")
    assert len({(re.match("[a-z]+", stem(row["path"]))[0], row["group"]) for row in table()}) == 3
    found = {stem(row["path"]): stem(row["duplicate_of"]) for row in table() if row["duplicate_of"]}
    assert found == {"brick_saved": "brick0", "grass_small": "grass0", "gravel_cut": "gravel0"}
    with open("out.html") as page:
        assert page.read().count("<img") == 15 + 6
    assert (
        "in 5 groups" in cli("similar", "all", "--groups", 5, "--csv", "out.csv", "--report", "out.html").out
    )


@pytest.mark.usefixtures("collection")
def test_queries_rank_the_collection(cli, tmp_path):
    Image.fromarray(view("grass", 0, 256)[5:, 5:]).save("copy.jpg")
    Image.fromarray(view("brick", 150, 150)).save("view.png")
    (tmp_path / "all" / "bad.png").write_bytes(b"")
    run = cli(
        "similar",
        "all",
        "copy.jpg",
        "view.png",
        "-d",
        "lbp",
        "--top",
        4,
        "-o",
        "out.csv",
        "--report",
        "r.html",
    )
    assert (run.status, run.err.count("\n"), "bad.png" in run.err) == (3, 1, True)
    lbp, files = Descriptor("lbp"), image_files("all")[1:]
    expected = np.sort(lbp.distances(lbp.extract(["copy.jpg", "view.png"]), lbp.extract(files)))[:, :4]
    assert [float(row["distance"]) for row in table()] == expected.ravel().tolist()
    assert [int(row["rank"]) for row in table()] == [1, 2, 3, 4] * 2
    assert [(row["query"], stem(row["path"])) for row in table() if row["near_duplicate"] == "True"] == [
        ("copy.jpg", "grass1")
    ]
    assert "--force" in cli("similar", "all", "view.png", "-d", "lbp", "-o", "out.csv").err


def test_many_copies_of_one_picture_are_one_set(cli, tmp_path):
    for quality in range(90, 95):
        Image.fromarray(view("grass")).save(tmp_path / f"whole{quality}.jpg", quality=quality)
        Image.fromarray(view("grass")[20:, 20:]).save(tmp_path / f"cut{quality}.jpg", quality=quality)
    assert "10 images in 1 group, with 9 near duplicates" in cli("similar", tmp_path, "-d", "lbp").out


@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_what_is_a_copy(name):
    image = view(name)
    assert copies(image, image[30:, :170])
    assert copies(image, Image.fromarray(image[20:-20, 20:-20]).resize((200, 200)))
    assert copies(image, Image.fromarray(image).resize((300, 150)))
    assert copies(np.dstack([image] * 3), (image / 255) ** 0.8)
    assert not copies(image, view(name, 80, 0))
    assert not copies(image, view(name, 300, 300))


def test_a_shared_frame_mask_or_blankness_makes_no_copy():
    first, second = (view("gravel", *corner) // 8 + 200 for corner in CORNERS[:2])
    inside = disc(first.shape)
    assert not copies(first * inside, second * inside)
    assert not copies(np.ma.array(first, mask=~inside), np.ma.array(second, mask=~inside))
    assert copies(first * inside, (first * inside)[4:, 6:])
    assert not copies(np.zeros((50, 50)), np.ones((50, 50)))


def test_a_large_collection_is_grouped_from_a_sample_and_in_blocks(monkeypatch):
    monkeypatch.setattr(_similar, "MOST_GROUPED", 100)
    monkeypatch.setattr(_similar, "_DISTANCES_PER_BLOCK", 2**14)
    monkeypatch.setattr(_similar, "is_copy", lambda *_: False)
    count = 1500
    classes = np.searchsorted([750, 1250], np.arange(count), "right")
    features = np.random.default_rng(0).normal(size=(count, 4)) + 10 * np.eye(4)[classes]
    sketches = [sketch(noise((8, 8)))] * count
    collection = _similar.Described([Job(f"{index}") for index in range(count)], features, sketches)
    arguments = Descriptor(np.ravel), collection, None, Runner()
    assert [record["group"] for record in _similar.group(*arguments)] == (classes + 1).tolist()
    tracemalloc.start()
    _similar.group(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * count**2 / 3


def test_the_silhouette_is_scikit_learns():
    metrics = pytest.importorskip("sklearn.metrics")
    matrix = metrics.pairwise_distances(np.random.default_rng(0).random((30, 2)))
    groups = np.r_[np.arange(29) % 3, 3]
    expected = metrics.silhouette_score(matrix, groups, metric="precomputed")
    assert _similar._silhouette(matrix, groups) == pytest.approx(expected)


@pytest.mark.usefixtures("collection")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("all/brick0.png", "two images or more"),
        ("all --groups 13", "at most 12"),
        ("all --top 3", "--top is for queries"),
        ("all --report all/brick0.png", "--force"),
        ("all --csv a --report a", "a file of its own"),
    ],
)
def test_mistakes_are_one_line(cli, arguments, message):
    run = cli("similar", *arguments.split(), "-d", "lbp")
    assert (run.status, run.err.count("\n"), message in run.err) == (1, 1, True)
