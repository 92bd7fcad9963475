import csv
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score, roc_auc_score

from tests.inspector.flaws import cloth, painted
from texcore.inspector import Inspector, auroc
from texcore.io import read_image, written_kind

SHAPE = (96, 96)


def put(path, image):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)


def table(path):
    with open(path, newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(autouse=True)
def _set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(3):
        put(f"set/train/good/{seed}.png", cloth(seed, SHAPE))
        put(f"set/test/good/{seed}.png", cloth(10 + seed, SHAPE))
    for flaw in ("crack", "spot"):
        image, truth = painted(cloth(20, SHAPE), flaw, 40, 50)
        put(f"set/test/{flaw}/0.png", image)
        put(f"set/ground_truth/{flaw}/0_mask.png", truth)


def test_a_set_in_mvtec_layout_is_learned_inspected_and_measured(cli):
    run = cli("inspect", "set", "--save", "model.npz", "--maps", "-o", "out")
    assert run.status == 4
    assert "the threshold is a guess" in run.err
    for line in (
        "2 of 5 images are defective",
        "AUROC 100.0%",
        "Recall 100.0% (2 of 2)",
        "False alarms 0.0% (0 of 3)",
    ):
        assert line in run.out
    inspector, verdicts = Inspector.load("model.npz"), table("out/verdicts.csv")
    results = [inspector.inspect(row["path"]) for row in verdicts]
    assert [(float(row["score"]), row["defective"]) for row in verdicts] == [
        (r.score, str(r.defective)) for r in results
    ]
    boxes = [
        tuple(int(row[side]) for side in ("top", "left", "bottom", "right"))
        for row in table("out/regions.csv")
    ]
    assert boxes == [region.box for result in results for region in result.regions]
    assert [written_kind(row["overlay"]) for row in verdicts] == ["overlay"] * 5
    np.testing.assert_array_equal(read_image("out/maps/crack/0.tif"), results[0].map)

    truth = np.zeros((5, *SHAPE), bool)
    truth[0], truth[4] = (painted(cloth(20, SHAPE), flaw, 40, 50)[1] for flaw in ("crack", "spot"))
    precision = average_precision_score(truth.ravel(), np.ravel([result.map for result in results]))
    assert float(re.search(r"average precision ([\d.]+)", run.out)[1]) == pytest.approx(
        100 * precision, abs=1
    )

    page = Path("out/report.html").read_text()
    places = [
        page.index(row["path"].removeprefix("set/test/"))
        for row in sorted(verdicts, key=lambda row: -float(row["score"]))
    ]
    assert places == sorted(places)


def test_auroc_counts_ties_as_half():
    good, defective = [1, 2, 2, 5], [2, 3, 0]
    assert auroc(good, defective) == pytest.approx(roc_auc_score([0] * 4 + [1] * 3, good + defective))


def test_a_clean_run_gives_status_0_and_can_be_repeated(cli):
    assert (
        cli("inspect", "set/test/good", "--good", "set/train/good", "--save", "m.npz", "-o", "out").status
        == 0
    )
    first = Path("out/verdicts.csv").read_text()
    run = cli("inspect", "set/test/good", "--model", "m.npz", "-o", "out")
    assert (run.status, "AUROC" in run.out) == (0, False)
    assert Path("out/verdicts.csv").read_text() == first
    assert Path("out/regions.csv").read_text().splitlines() == [
        "path,region,top,left,bottom,right,area,peak,row,column"
    ]
    assert cli("inspect", "set/test/good", "--model", "m.npz", "--threshold", "0", "-o", "out").status == 4


def test_a_bad_file_is_named_and_the_rest_resumes(cli):
    Path("set/test/good/1.png").write_bytes(b"cut")
    command = "inspect", "set/test/good", "--good", "set/train/good", "-o", "out"
    run = cli(*command)
    assert (run.status, "1.png" in run.err, len(table("out/verdicts.csv"))) == (3, True, 2)
    put("set/test/good/1.png", cloth(11, SHAPE))
    run = cli(*command)
    assert (run.status, "resuming: 2 of 3" in run.err, len(table("out/verdicts.csv"))) == (0, True, 3)


def test_namesakes_get_an_overlay_each_and_need_no_good_images(cli):
    assert cli("inspect", "set/test/crack", "set/test/spot", "-o", "out").status == 4
    assert sorted(path.name for path in Path("out/overlays").iterdir()) == ["0-2.png", "0.png"]


@pytest.mark.parametrize("name", ["verdicts.csv", "regions.csv", "report.html", "overlays/0.png"])
def test_files_of_others_are_kept(cli, name):
    Path("out/overlays").mkdir(parents=True)
    Path("out", name).write_text("mine")
    run = cli("inspect", "set/test/spot", "-o", "out")
    assert (run.status, "--force" in run.err, Path("out", name).read_text()) == (1, True, "mine")
    assert cli("inspect", "set/test/spot", "-o", "out", "--force").status == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--good set/train/good --model m.npz", "keep one"),
        ("--threshold 1 --false-alarm-rate 0.1", "keep one"),
        ("--save m.npz", "give --good"),
        ("--model set/test/spot/0.png", "cannot read"),
        ("--false-alarm-rate 5", "out of range"),
    ],
)
def test_wrong_options_are_refused(cli, options, message):
    run = cli("inspect", "set/test/spot", "-o", "out", *options.split())
    assert (run.status, message in run.err) == (1, True)
