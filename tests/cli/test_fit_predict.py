import csv
import json
import os
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.images import PHOTOGRAPHS, disc, noise, texture
from texcore import Recognizer
from texcore.io import image_files, read_image

FIT = ("fit", "references", "-o", "model.npz", "-d", "lbp:radius=1+2")


@pytest.fixture(autouse=True)
def _pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("queries")
    for name in PHOTOGRAPHS:
        os.makedirs(f"references/{name}")
        photograph = texture((512, 512), name)
        Image.fromarray(photograph[:128, :128]).save(f"references/{name}/1.png")
        Image.fromarray(photograph[128:300, :128]).save(f"references/{name}/2.png")
        Image.fromarray(photograph[300:, 300:]).save(f"queries/{name}.png")


def matches():
    with open("out.json") as stream:
        return json.load(stream)["matches"]


def test_fit_then_predict(cli):
    assert "6 references of 3 classes" in cli(*FIT).out
    run = cli("predict", "model.npz", "queries", "--json", "out.json", "--csv", "out.csv")
    heading, *rows = (line.split() for line in run.out.splitlines())
    assert (run.status, heading) == (
        0,
        ["path", "label", "probability", "distance", "margin", "source", "others"],
    )
    assert [row[1] for row in rows] == sorted(PHOTOGRAPHS)
    expected = Recognizer.load("model.npz").match([row[0] for row in rows])
    assert [match["distance"] for match in matches()] == expected.distance.tolist()
    assert matches()[0]["zoom"] is None
    shares = np.sort(Recognizer.load("model.npz").predict_proba([row[0] for row in rows]))[:, ::-1]
    assert [[match[f"probability_{place}"] for place in "123"] for match in matches()] == shares.tolist()
    assert all(
        (match["class_1"], match["class_2"]) == (row[1], row[6])
        for match, row in zip(matches(), rows, strict=True)
    )
    with open("out.csv") as stream:
        assert [float(row["margin"]) for row in csv.DictReader(stream)] == expected.margin.tolist()


def test_the_default_takes_grey_colour_and_16_bit_files_together(cli):
    for name, tint, depth in zip(
        PHOTOGRAPHS, ([1, 0.8, 0.5], 1, [0.7, 1, 0.9]), ("u1", "u2", "u2"), strict=True
    ):
        grey = read_image(f"references/{name}/1.png")
        shutil.rmtree(f"references/{name}")
        os.mkdir(f"references/{name}")
        pixels = np.multiply.outer(grey, tint) * (1 if depth == "u1" else 16)
        tifffile.imwrite(f"references/{name}/1.TIF", pixels.astype(depth))
        Image.open(f"queries/{name}.png").convert("RGB").save(f"queries/{name}_rgb.jpg", quality=95)
    assert "3 references" in cli("fit", "references", "-o", "model.npz").out
    assert cli("predict", "model.npz", "queries", "--json", "out.json").status == 0
    assert [match["label"] for match in matches()] == sorted(2 * PHOTOGRAPHS)
    run = cli("fit", "references", "-d", "lbp", "-o", "lbp.npz")
    assert (run.status, "grey=true" in run.err) == (1, True)
    assert cli("fit", "references", "-d", "lbp:grey=true", "-o", "lbp.npz").status == 0


def test_add_and_threshold(cli):
    os.makedirs("more/static")
    for path, seed in (("more/static/1.png", 0), ("static.png", 1)):
        Image.fromarray(noise((128, 128), seed)).save(path)
    cli(*FIT, "--threshold", "auto")
    assert "unknown" in cli("predict", "model.npz", "static.png").out
    assert "unknown" not in cli("predict", "model.npz", "static.png", "--threshold", "inf").out
    assert "7 references of 4 classes" in cli("fit", "more", "-o", "model.npz", "--add").out
    assert cli("predict", "model.npz", "static.png").out.splitlines()[1].split()[1] == "static"


def test_an_automatic_threshold_is_judged_again_and_a_class_named_unknown_is_told_apart(cli):
    os.renames("references/gravel", "more/unknown")
    Image.fromarray(noise((128, 128))).save("queries/static.png")
    cli(*FIT, "--threshold", "auto")
    before = Recognizer.load("model.npz").threshold
    os.rename("queries/gravel.png", "more/unknown/3.png")
    Image.fromarray(texture((100, 100)) // 32).save("more/unknown/4.png")
    cli("fit", "more", "-o", "model.npz", "--add")
    model = Recognizer.load("model.npz")
    assert before != model.threshold == model.suggest_threshold()
    run = cli(
        "predict",
        "model.npz",
        "more/unknown/1.png",
        "queries/static.png",
        "--json",
        "out.json",
        "--threshold",
        1e-6,
    )
    assert [(match["label"], match["rejected"]) for match in matches()] == [
        ("unknown", False),
        ("(unknown)", True),
    ]
    assert "rejected" in run.out


def test_several_descriptors_your_own_and_specimens(cli, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_levels.py").write_text("def levels(image): return [image.mean(), image.std()]")
    for name in PHOTOGRAPHS:
        for number in "12":
            os.renames(f"references/{name}/{number}.png", f"references/{name}/plank{number}/a.png")
    own = ("-d", "my_levels.levels")
    assert "weights: " in cli(*FIT, *own).out
    with np.load("model.npz") as saved:
        assert len(set(saved["groups"])) == 6
    assert "-d" in cli("predict", "model.npz", "queries").err
    assert cli("predict", "model.npz", "queries", *own, "--json", "out.json").status == 0
    assert [match["label"] for match in matches()] == sorted(PHOTOGRAPHS)
    assert "12 references" in cli(*FIT, *own, "--add").out
    assert "of 120 features" in cli("extract", "queries", "--model", "model.npz", *own, "-o", "out.csv").out


def test_the_page_shows_each_query_beside_its_match_with_the_part_that_matched(cli):
    cli(*FIT)
    Image.fromarray(np.pad(texture((100, 100), "grass"), [(25, 0), (0, 100)])).save(
        "queries/<b>.png" if os.name == "posix" else "queries/b.png"
    )
    os.remove("references/brick/1.png")
    os.remove("references/brick/2.png")
    mask = np.pad(np.ones((50, 50), bool), [(25, 50), (50, 100)])
    Image.fromarray(mask).save("mask.png")
    assert cli("predict", "model.npz", "queries", "--report", "out.html").status == 0
    with open("out.html") as stream:
        page = stream.read()
    assert (page.count("<article"), page.count("<img"), page.count("not readable")) == (4, 7, 1)
    assert "<b>.png" not in page
    cli("predict", "model.npz", min(image_files("queries")), "--masks", "mask.png", "--report", "out.html")
    with open("out.html") as stream:
        assert "inset: 20.0% 50.0% 40.0% 25.0%" in stream.read()


def test_a_manifest_with_conditions_and_masks(cli, tmp_path):
    Image.fromarray(disc((128, 128))).save("disc.png")
    rows = [
        f"references/{name}/{n}.png,{name},{n},{'disc.png' * (n == 1)}"
        for name in PHOTOGRAPHS
        for n in (1, 2)
    ]
    (tmp_path / "list.csv").write_text("\n".join(["path,label,scale,mask", *rows]))
    assert "3 references" in cli("fit", "list.csv", "-o", "model.npz", "-d", "lbp", "--where", "scale=1").out
    cli("predict", "model.npz", "list.csv", "--json", "out.json")
    assert [match["distance"] == 0 for match in matches()] == [True, False] * 3


def test_images_that_fit_leaves_out_are_mentioned(cli):
    os.renames("references", "wood/train")
    os.renames("queries", "wood/test/brick")
    Image.fromarray(noise((40, 40))).save("wood/stray.png")
    run = cli("fit", "wood", "-d", "lbp", "-o", "model.npz")
    assert ("6 references" in run.out, "classes: brick, grass, gravel\n" in run.out) == (True, True)
    assert ("stray.png" in run.err, "--where split=test,train" in run.err) == (True, True)
    assert (
        "9 references"
        in cli("fit", "wood", "-d", "lbp", "-o", "model.npz", "--where", "split=test,train").out
    )


def test_earlier_results_are_replaced(cli):
    for _ in range(2):
        assert cli(*FIT).status == 0
        assert cli("predict", "model.npz", "queries", "--json", "out.json", "--csv", "out.csv").status == 0


def test_bad_queries_are_named_and_the_rest_labelled(cli, tmp_path):
    cli(*FIT)
    (tmp_path / "queries" / "a\x1b.png").write_bytes(b"")
    Image.fromarray(noise((40, 40, 3))).save("queries/colour.png")
    run = cli("predict", "model.npz", "queries")
    assert (run.status, len(run.out.splitlines()), len(run.err.splitlines())) == (3, 4, 2)
    assert "a\\x1b.png" in run.err
    assert "colour.png" in run.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ("fit", "references", "-d", "lbp", "-o", "references/brick/1.png"),
            "is no texcore recognizer model",
        ),
        (("fit", "references", "-d", "lbp", "-o", "nowhere/model.npz"), "folder that exists"),
        (("extract", "references", "-o", "model.npz"), "is no texcore feature table"),
        ((*FIT, "--threshold", "far"), "--threshold far"),
        ((*FIT, "--add"), "leave out --descriptor"),
        (("predict", "queries/brick.png", "queries"), "no texcore model"),
        (("predict", "model.npz", "queries", "--csv", "model.npz"), "is the input"),
        (("predict", "model.npz", "queries", "--json", "queries/brick.png"), "not overwritten"),
    ],
)
def test_mistakes_are_one_line_and_change_nothing(cli, tmp_path, arguments, message):
    cli(*FIT)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    run = cli(*arguments)
    assert (run.status, run.err.count("\n"), message in run.err) == (1, 1, True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
