"""No command loses work: the policy for replacing files, and concurrent changes."""

import os
import stat
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.fitted import fitted
from tests.images import noise, texture
from texcore import Recognizer
from texcore._storage.files import locked
from texcore.cli import main
from texcore.collection import read_features
from texcore.collection._earlier import _added_columns
from texcore.collection._tables import Outline
from texcore.descriptor import BUILT_IN, format_spec

POSIX = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes")
WRITERS = {
    "extract wood -o": "out.csv",
    "fit wood -d lbp -o": "out.npz",
    "predict model.npz wood --json": "out.json",
    "predict model.npz wood --report": "out.html",
    "similar wood -d lbp --csv": "out.csv",
}


@pytest.fixture(autouse=True)
def _pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["wood/ash/1", "wood/ash/2", "wood/oak/1", "a/elm/1", "b/fir/1"]):
        os.makedirs(os.path.dirname(name), exist_ok=True)
        Image.fromarray(noise((40, 40), seed)).save(f"{name}.png")


def assert_needs_force(cli, command, output, message):
    before = Path(output).read_bytes()
    run = cli(*command.split(), output)
    assert (run.status, message in run.err, "--force" in run.err) == (1, True, True), run.err
    assert Path(output).read_bytes() == before
    assert cli(*command.split(), output, "--force").status in (0, 3)


@POSIX
@pytest.mark.parametrize(("command", "output"), WRITERS.items())
def test_modes_and_other_files(cli, command, output):
    cli("fit", "wood", "-d", "lbp", "-o", "model.npz")
    Path(output).write_text("my notes")
    assert_needs_force(cli, command, output, "is no texcore")
    os.chmod(output, 0o600)
    assert cli(*command.split(), output).status == 0
    assert stat.S_IMODE(os.stat(output).st_mode) == 0o600
    os.chmod(output, 0o400)
    assert_needs_force(cli, command, output, "read-only")
    assert stat.S_IMODE(os.stat(output).st_mode) == 0o400
    assert not [name for name in os.listdir() if name.startswith(".")]


def test_force_spares_an_input(cli):
    assert "is the input" in cli("similar", "wood", "a/elm/1.png", "--csv", "a/elm/1.png", "--force").err


@pytest.mark.parametrize(
    ("command", "place", "heading"),
    [
        *(("extract wood -o", place, "grade") for place in (0, 2, 9, 999)),
        ("extract wood -o", 999, "lbp_sum"),
        *(("extract wood -d glcm -o", 999, heading) for heading in ("grade", "lbp_sum", "lbp_p8_r1_59")),
        ("predict model.npz wood --csv", 999, "grade"),
    ],
)
def test_a_column_added_to_a_csv(cli, command, place, heading):
    pd = pytest.importorskip("pandas")
    cli("fit", "wood", "-d", "lbp", "-o", "model.npz")
    cli(*command.replace("-d glcm", "").split(), "out.csv")
    table = pd.read_csv("out.csv")
    table.insert(min(place, table.shape[1]), heading, 1.5)
    table.to_csv("out.csv", index=False)
    assert_needs_force(cli, command, "out.csv", "out.csv")


def test_a_label_corrected_by_hand(cli):
    cli("extract", "wood", "-o", "out.csv")
    assert cli("extract", "wood", "-o", "out.csv").status == 0
    Path("out.csv").write_text(Path("out.csv").read_text().replace(",oak,", ",elm,"))
    assert_needs_force(cli, "extract wood -o", "out.csv", "label")


def test_no_descriptors_own_columns_pass_for_added_ones():
    for name in set(BUILT_IN) - {"dinov2"}:
        descriptor = fitted(name)
        spec = format_spec(name, descriptor.settings | descriptor.learned)
        names = descriptor.names_for(descriptor(texture((130, 140, 3))))
        assert _added_columns(Outline(1, [*names, f"{name}_grade"], [spec])) == [f"{name}_grade"]


def test_a_column_added_to_the_other_formats(cli):
    cli("extract", "wood", "-o", "out.npz")
    with np.load("out.npz") as saved:
        arrays = dict(saved)
    np.savez("out.npz", **arrays, grade=[1, 2, 3])
    assert_needs_force(cli, "extract wood -o", "out.npz", "'grade'")
    pq = pytest.importorskip("pyarrow.parquet")
    cli("extract", "wood", "-o", "out.parquet")
    pq.write_table(pq.read_table("out.parquet").append_column("grade", [["a", "b", "c"]]), "out.parquet")
    assert_needs_force(cli, "extract wood -o", "out.parquet", "'grade'")


@pytest.mark.parametrize(("command", "output"), [pair for pair in WRITERS.items() if "html" not in pair[1]])
def test_a_rerun_with_an_input_gone(cli, command, output):
    cli("fit", "wood", "-d", "lbp", "-o", "model.npz")
    cli(*command.split(), output)
    os.remove("wood/ash/2.png")
    assert_needs_force(cli, command, output, "2.png")


def test_a_rerun_that_would_drop_a_damaged_files_row_or_the_labels(cli):
    cli("extract", "wood", "-o", "out.npz")
    assert_needs_force(cli, "extract wood/ash/1.png wood/ash/2.png wood/oak/1.png -o", "out.npz", "label")
    Path("wood/ash/2.png").write_bytes(b"")
    assert_needs_force(cli, "extract wood -o", "out.npz", "2.png")
    assert len(read_features("out.npz").paths) == 2


def test_more_inputs_other_spellings_and_other_descriptors_replace_freely(cli):
    assert (
        cli("extract", "wood", "-d", "fractal_dimension", "-d", "lbp", "-d", "lbp", "-o", "out.csv").status
        == 0
    )
    assert cli("extract", Path("wood").resolve(), "a", "-d", "glcm", "-o", "out.csv").status == 0


def test_fit_keeps_other_classes(cli):
    cli("fit", "wood", "-d", "lbp", "-o", "model.npz")
    assert_needs_force(cli, "fit a -d lbp -o", "model.npz", "'ash'")


def test_two_adds_at_once_keep_both(cli, monkeypatch):
    cli("fit", "wood", "-d", "lbp", "-o", "model.npz")
    waiting, statuses = threading.Semaphore(0), []
    monkeypatch.setattr("texcore._batch.progress.say", lambda line: "waiting" in line and waiting.release())

    def add(folder):
        with pytest.raises(SystemExit) as stop:
            main(["fit", folder, "-o", "model.npz", "--add"])
        statuses.append(stop.value.code)

    threads = [threading.Thread(target=add, args=[folder]) for folder in "ab"]
    with locked("model.npz"):
        for thread in threads:
            thread.start()
            assert waiting.acquire(timeout=60)
    for thread in threads:
        thread.join()
    assert statuses == [0, 0]
    assert Recognizer.load("model.npz").classes.tolist() == ["ash", "elm", "fir", "oak"]
