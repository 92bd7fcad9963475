import base64
import csv
import io
import json
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from tests.experiments import class_folders, save
from tests.images import noise
from texcore import datasets, evaluation
from texcore.report.page import as_html

AWKWARD = ["<script>alert(1)</script>", "=1+1", "[red]$\\x$ \x1b[2J 木"]


@pytest.fixture
def manifest(tmp_path):
    """Noise, which is bound to be confused, under names that could be taken for markup."""
    rows = [["path", "label", "scale", "viewpoint", "illumination"]]
    for index, row in enumerate(product(AWKWARD, (1, 2), ("a", "b"), ("on", "=A1"))):
        rows.append([save(tmp_path / f"{index}.png", noise((16, 16), index)).name, *row])
    with open(tmp_path / "m.csv", "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)
    return tmp_path / "m.csv"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.addresses = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "srcset", "href")]

    def handle_data(self, text):
        self.text.append(text)


def test_json_lists_accuracy_in_the_order_of_the_table(cli, manifest, tmp_path):
    run = cli(
        "evaluate",
        manifest,
        "-d",
        "lbp:radius=2",
        "-d",
        "lbp",
        "--train-scale",
        2,
        "--test-scales",
        "2,1",
        "--json",
        tmp_path / "r.json",
    )
    accuracy = json.loads((tmp_path / "r.json").read_text())["accuracy"]
    assert [list(row) for row in accuracy] == [["descriptor", "train_scale", "test_scale", "accuracy"]] * 4
    assert [tuple(row.values())[:3] for row in accuracy] == list(
        product(["lbp:radius=2", "lbp"], [2], [2, 1])
    )
    assert re.search(r"\nlbp +{:.1f} +{:.1f} ".format(*(row["accuracy"] for row in accuracy[2:])), run.out)


@pytest.mark.parametrize(
    ("arguments", "protocol"),
    [
        ([], "scale"),
        (["--protocol", "cv"], "cv"),
        (["--protocol", "ranks"], "ranks"),
        (["--protocol", "few-shot", "--draws", 5, "--shots", "1,2"], "few-shot"),
        (["--train-where", "illumination=on"], "fixed-condition"),
        (["--where", "scale=1", "--changes", "zoom"], "sweep"),
    ],
)
def test_every_protocol_writes_every_output_and_names_stay_text(cli, manifest, tmp_path, arguments, protocol):
    outputs = {kind: tmp_path / f"out.{kind}" for kind in ("json", "csv", "report")}
    flags = [item for kind, path in outputs.items() for item in (f"--{kind}", path)]
    run = cli("evaluate", manifest, "-d", "lbp", "--details", *arguments, *flags)
    assert (run.status, run.err) == (0, "")
    assert "\x1b" not in run.out
    written = json.loads(outputs["json"].read_text())
    assert (written["protocol"], written["classes"]) == (protocol, sorted(AWKWARD))
    cells = [cell for row in csv.reader(outputs["csv"].read_text().splitlines()) for cell in row]
    assert "lbp" in cells
    assert not any(cell.startswith("=") for cell in cells)
    page = Page(outputs["report"].read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert any(address.startswith("data:image/jpeg") for address in page.addresses)
    assert set(AWKWARD) & set(page.text)
    assert str(tmp_path) not in "".join(page.text)
    expected = (
        {"Confusions"}
        if protocol in ("fixed-condition", "cv")
        else {"Confusions", "Scale matrix", "Rank measures"}
    )
    assert expected <= set(page.text)
    drawings = [
        base64.b64decode(address.partition(",")[2]) for address in page.addresses if "svg+xml" in address[:20]
    ]
    drawn_text = {text for drawing in drawings for text in ElementTree.fromstring(drawing).itertext()}
    assert {"=1+1", "[red]$\\x$ \\x1b[2J 木"} <= drawn_text


def test_results_show_in_a_notebook(manifest):
    result = evaluation.scale_invariance(manifest, dict.fromkeys([*AWKWARD[:2], "_$\\x$\x1b"], np.std))
    page = Page(result._repr_html_())
    assert "script" not in page.tags
    assert AWKWARD[0] in page.text
    assert "=1+1" in repr(result)
    assert "\x1b" not in repr(result)
    figure = result.plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert np.array_equal([line.get_ydata() for line in figure.axes[0].lines], result.accuracy)
    assert len(figure.legends[0].texts) == 3


def test_thumbnails_take_any_depth():
    images = [noise((9, 12, 2), seed).astype(np.int16) * 9 - 1000 for seed in range(8)]
    data = datasets.Dataset(images, list("aaaabbbb"), {"scale": [1, 2] * 4})
    assert "data:image/jpeg" in as_html([evaluation.scale_invariance(data, np.std)])


@pytest.mark.parametrize(
    ("arguments", "protocol"),
    [([], "cv"), (["--seed", 1], "cv"), (["--side", 24], "sweep"), (["--changes", "gain"], "sweep")],
)
def test_plain_folders_are_cross_validated_unless_an_option_says_otherwise(
    cli, tmp_path, arguments, protocol
):
    run = cli("evaluate", class_folders(tmp_path), "-d", "lbp", *arguments, "--json", "-")
    assert [json.loads(run.out)[key] for key in ("protocol", "synthetic")] == [protocol, protocol == "sweep"]


def test_cv_gives_recall_and_confusions_in_every_output(cli, manifest, tmp_path):
    table, everything = tmp_path / "r.csv", tmp_path / "r.json"
    run = cli("evaluate", manifest, "-d", "lbp", "--folds", 2, "--csv", table, "--json", everything)
    assert all(
        title in run.out for title in ("2-fold", "Recall (%) of each class", "Confusion matrix of lbp")
    )
    rows = list(csv.DictReader(table.read_text(encoding="utf-8").splitlines()))
    written = json.loads(everything.read_text())
    matrix = [[float(row[f"predicted_{label}"]) for label in sorted(AWKWARD)] for row in rows]
    assert matrix == written["confusion"]["lbp"]
    assert [float(row["recall"]) for row in rows] == [row["recall"] for row in written["recall"]]
    assert np.diag(matrix).tolist() == [row["recall"] for row in written["recall"]]


def test_cv_has_the_recognizers_default_and_scores_a_join(cli, tmp_path):
    def rows(*arguments):
        run = cli("evaluate", class_folders(tmp_path), *arguments, "--json", "-")
        return [row["descriptor"] for row in json.loads(run.out)["accuracy"]]

    assert rows()[:2] == ["surface", "lbp"]
    assert rows("-d", "lbp", "-d", "glcm", "--join") == ["lbp", "glcm", "lbp + glcm"]


def overlapping_crops(place):
    """24 photographs in three arbitrary classes, as four crops each. `place` names each crop's file."""
    for photograph, crop in product(range(24), range(4)):
        picture = gaussian_filter(noise((24, 24), photograph), 2)
        yield save(place("abc"[photograph % 3], photograph, crop), picture[crop // 2 :, crop % 2 :][:16, :16])


@pytest.mark.parametrize(
    "protocol", [[], ["--changes", "gain"], ["--shots", 6, "--no-rescale", "--draws", 20]]
)
@pytest.mark.parametrize("layout", ["split", "loose file", "patient_id", "none"])
def test_specimens_stay_apart_however_they_are_given(cli, tmp_path, layout, protocol):
    folders = {
        "split": lambda label, photograph: f"{'train' if photograph < 12 else 'test'}/{label}",
        "loose file": lambda label, photograph: f"{label}/specimen{photograph}",
    }.get(layout, lambda label, photograph: label)
    paths = list(overlapping_crops(lambda label, n, crop: tmp_path / folders(label, n) / f"{n}_{crop}.png"))
    data = tmp_path
    if layout == "loose file":
        save(tmp_path / "a" / "loose.png", noise((16, 16), 99))
    elif layout == "patient_id":
        lines = [f"{path},{path.parent.name},{path.stem.split('_')[0]}" for path in paths]
        (data := tmp_path / "m.csv").write_text("\n".join(["path,label,patient_id", *lines]))
    run = cli("evaluate", data, "-d", "numpy.ravel", *protocol, "--json", "-")
    # The last layout shows that this set does flatter, where nothing tells its specimens apart.
    assert (json.loads(run.out)["accuracy"][0]["accuracy"] > 55) == (layout == "none")


def test_a_closed_pipe_does_not_cost_the_report(tmp_path):
    for index in range(8):
        save(tmp_path / "set" / "ab"[index % 2] / f"{index}.png", noise((48, 48), index))
    (tmp_path / "set/a/scan.dcm").touch()  # which is noted on standard error
    reading, writing = os.pipe()
    os.close(reading)
    arguments = ["evaluate", tmp_path / "set", "-d", "lbp", "--folds", "2", "--report", tmp_path / "r.html"]
    subprocess.run(
        [sys.executable, "-um", "texcore", *arguments], stdout=writing, stderr=writing, check=False
    )
    os.close(writing)
    assert "Confusions" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_the_demo_needs_no_other_argument(cli):
    run = cli(
        "evaluate", "demo", "--classes", "cord,sand", "--where", "viewpoint=frontal", "--test-scales", "6,2"
    )
    assert "synthetic" in run.out
    assert all(f"\n{name} " in run.out for name in ("lbp", "blobs", "car", "scale_ladder"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-d", "nothing"], "'nothing' is not known"),
        (["--suite", "x"], "uhl-wimmer"),
        (["--protocol", "x"], "few-shot"),
        (["--protocol", "sweep", "--ties", "lowest"], "--ties does not apply to the sweep protocol"),
        (["--train-where", "tilt"], "as in tilt=0"),
        (["--train-where", "tilt=0"], "no 'tilt' column"),
        (["-d", "lbp", "--join"], "at least two descriptors"),
        (["--folds", "1"], "folds=1"),
        (["--shots", "one"], "shots='one'"),
        (["--classes", "oak"], "no image with label=oak"),
        (["--csv", "m.csv"], "is the input"),
        (["--json", "3.png"], "--force"),
        (["--report", "."], "a folder that exists"),
        (["--csv", "a", "--json", "a"], "two outputs"),
        (["--report", "nowhere/r.html"], "a folder that exists"),
    ],
)
def test_a_mistake_is_one_line(cli, manifest, monkeypatch, arguments, message):
    monkeypatch.chdir(manifest.parent)
    run = cli("evaluate", manifest, *arguments)
    assert (run.status, run.out, run.err.count("\n")) == (1, "", 1)
    assert message in run.err


@pytest.mark.parametrize("kind", ["json", "csv", "report"])
def test_an_output_replaces_only_an_earlier_one(cli, manifest, tmp_path, kind):
    arguments = ["evaluate", manifest, "-d", "lbp", "--train-where", "viewpoint=a", f"--{kind}"]
    assert [cli(*arguments, tmp_path / "out").status for _ in range(2)] == [0, 0]
    if kind == "csv":
        (tmp_path / "out").write_text((tmp_path / "out").read_text().replace("\n", ",mine\n"))
        assert cli(*arguments, tmp_path / "out").status == 1
    (tmp_path / "out").write_text("path,label\n")
    assert cli(*arguments, tmp_path / "out").status == 1
    assert (tmp_path / "out").read_text() == "path,label\n"
    assert cli(*arguments, tmp_path / "out", "--force").status == 0


@pytest.mark.parametrize("protocol", ["scale", "ranks", "few-shot"])
def test_a_report_notes_what_the_data_cannot_support(cli, manifest, tmp_path, protocol):
    lines = manifest.read_text(encoding="utf-8").splitlines(keepends=True)
    manifest.write_text("".join(line for line in lines if "=1+1,2," not in line), encoding="utf-8")
    run = cli("evaluate", manifest, "-d", "lbp", "--protocol", protocol, "--report", tmp_path / "r.html")
    text = Page((tmp_path / "r.html").read_text(encoding="utf-8")).text
    assert "Scale 2 lacks 1 of the classes" in run.out
    assert {"Confusions", "Rank measures"} <= set(text)
    assert "No scale matrix" in "".join(text)


def test_tables_print_where_the_output_is_not_unicode(cli, manifest, monkeypatch):
    monkeypatch.setattr("sys.stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert cli("evaluate", manifest, "-d", "lbp").status == 0
    assert b"McNemar" in stream.buffer.getvalue()


def test_the_example_is_short_and_names_every_protocol():
    source = (Path(__file__).parents[2] / "examples" / "own_descriptor.py").read_text()
    assert len(source.splitlines()) < 20
    protocols = (
        "scale_invariance",
        "rank_measures",
        "few_shot",
        "fixed_condition",
        "sweep",
        "cross_validation",
    )
    assert all(f"evaluation.{name}" in source for name in protocols)
