import csv
import os
import signal
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import skimage.data
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import filters, measure

from tests.images import disc, noise
from texcore import Descriptor, Recognizer, set_num_threads
from texcore._batch import images as batch
from texcore._batch import workers
from texcore._batch.journal import open_journal
from texcore.collection import read_features, region_table
from texcore.descriptor import CATALOGUE
from texcore.features import lbp

SHAPE = (40, 50)
EXPECTED = np.array([lbp(noise(SHAPE, seed)) for seed in range(6)])


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [os.path.join("wood", "ash" if seed < 3 else "oak", f"{seed}.png") for seed in range(6)]
    for seed, name in enumerate(names):
        save(tmp_path / name, noise(SHAPE, seed))
    return names


@pytest.fixture
def reads(monkeypatch):
    """The files that have been decoded. Ctrl-C comes once there are `reads.limit` of them."""

    class Reads(list):
        limit = None

    def counted(path):
        if len(seen) == seen.limit:
            seen.limit = None
            raise KeyboardInterrupt
        seen.append(path)
        return read_image(path)

    seen, read_image = Reads(), batch.read_image
    monkeypatch.setattr(batch, "read_image", counted)
    return seen


@pytest.mark.parametrize("output", ["out.csv", "out.NPZ", "out.parquet"])
def test_formats_hold_the_same_table(cli, files, output):
    if output.endswith("parquet"):
        pytest.importorskip("pyarrow")
    run = cli("extract", "wood", "-d", "lbp", "-o", output)
    assert (run.status, run.out, run.err) == (0, f"wrote 6 rows of 59 features to {output}\n", "")
    table = read_features(output)
    assert_array_equal(table.features, EXPECTED)
    assert table.feature_names == Descriptor("lbp").feature_names
    assert (table.paths.tolist(), table.labels.tolist()) == (files, ["ash"] * 3 + ["oak"] * 3)
    assert table.regions is None
    assert Descriptor(*table.descriptors).options == CATALOGUE["lbp"].defaults
    assert sorted(os.listdir()) == [output, "wood"]
    assert cli("extract", files[0], "-o", output, "--force").status == 0
    assert_array_equal(read_features(output).features, EXPECTED[:1])


def test_files_and_several_descriptors(cli, files):
    cli("extract", files[4], files[1], "-d", "lbp", "-d", "lbp:mapping=none", "-o", "out.csv")
    table = read_features("out.csv")
    assert_array_equal(table.features[:, :59], EXPECTED[[4, 1]])
    assert len(set(table.feature_names)) == 59 + 256
    assert (table.labels, len(table.descriptors)) == (None, 2)


def test_a_model_lends_its_descriptor(cli, files):
    model = Recognizer("lbp:radius=3").fit(files, range(6))
    model.save("model.npz")
    cli("extract", "wood", "--model", "model.npz", "-o", "out.npz")
    assert_array_equal(read_features("out.npz").features, model.features)


def test_a_manifest_with_masks_and_a_missing_file(cli, files, tmp_path):
    save(tmp_path / "disc.png", disc(SHAPE))
    rows = f"Path;Label;Mask\n{files[0]};=A1;disc.png\n\n{files[0]};b;\ngone.png;c;\nn\0l.png;c;\n"
    (tmp_path / "list.csv").write_text(rows)
    run = cli("extract", "list.csv", "-o", "out.csv")
    assert (run.status, "gone.png" in run.err) == (3, True)
    table = read_features("out.csv")
    assert_array_equal(table.features, [lbp(noise(SHAPE), mask=disc(SHAPE)), EXPECTED[0]])
    assert table.labels.tolist() == ["=A1", "b"]
    with open("out.csv") as stream:
        assert next(csv.DictReader(stream))["label"] == "'=A1"


def test_masks_from_a_folder_inside_the_input(cli, files, tmp_path):
    for name in files[1:]:
        save((tmp_path / "wood" / "masks" / os.path.relpath(name, "wood")).with_suffix(".TIF"), disc(SHAPE))
    run = cli("extract", "wood", "--masks", "wood/masks", "-o", "out.npz")
    assert (run.status, run.err.count("\n"), files[0] in run.err) == (3, 1, True)
    expected = [lbp(noise(SHAPE, seed), mask=disc(SHAPE)) for seed in range(1, 6)]
    assert_array_equal(read_features("out.npz").features, expected)


@pytest.mark.parametrize("output", ["out.csv", "out.npz"])
def test_regions_of_a_palette_image(cli, files, output):
    labels = np.zeros(SHAPE, np.uint8)
    labels[:, :20], labels[:, 30:], labels[0, 25] = 7, 2, 5
    picture = Image.fromarray(labels)
    picture.putpalette(noise((256, 3)).tobytes())
    picture.save("labels.png")
    run = cli("extract", files[0], "--regions", "labels.png", "-o", output)
    assert (run.status, "region 5" in run.err) == (3, True)
    table = read_features(output)
    assert table.regions.tolist() == [2, 7]
    assert_array_equal(table.features, [lbp(noise(SHAPE), mask=labels == label) for label in (2, 7)])


@pytest.mark.parametrize("output", ["out.csv", "out.npz", "out.parquet"])
def test_specks_are_one_line_and_the_other_regions_are_measured(cli, tmp_path, output):
    if output.endswith("parquet"):
        pytest.importorskip("pyarrow")
    coins = skimage.data.coins()
    labels = measure.label(coins > filters.threshold_otsu(coins)).astype(np.uint8)
    save(tmp_path / "coins.png", coins)
    save(tmp_path / "labels.png", labels)
    run = cli("extract", "coins.png", "--regions", "labels.png", "-o", output)
    table = read_features(output)
    assert (run.status, run.err.count("\n")) == (3, 1)
    assert f" {labels.max() - len(table.regions)} region(s)" in run.err
    assert not [name for name in os.listdir() if name.startswith(".")]
    with pytest.warns(UserWarning, match="NaN") as caught:
        columns = region_table([coins], labels)
    assert len(caught) == 1
    names = ["label", "area", "centroid", "intensity_mean", "intensity_std"]
    expected = measure.regionprops_table(labels, coins, properties=names)
    assert_allclose(list(columns.values())[1:7], list(expected.values()), atol=1e-12)
    rows = table.regions - 1
    assert_array_equal(np.flatnonzero(np.isfinite(columns[table.feature_names[0]])), rows)
    written = table.region_properties | dict(zip(table.feature_names, table.features.T, strict=True))
    assert_array_equal(list(written.values()), [columns[key][rows] for key in list(columns)[2:]])


def test_your_own_function_is_imported_and_an_edit_to_it_is_noticed(cli, reads, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    command = ("extract", "wood", "-d", "my_textures.extreme", "-d", "lbp", "-o", "out.csv", "--threads", 1)
    for reads.limit, body in ((2, "[image.max()]"), (None, "[image.min() - 1.0]")):
        (tmp_path / "my_textures.py").write_text(f"def extreme(image): return {body}")
        cli(*command)
        del sys.modules["my_textures"]
    table = read_features("out.csv")
    assert_array_equal(table.features, np.insert(EXPECTED, 0, -1, axis=1))
    assert table.feature_names == ["extreme_0", *Descriptor("lbp").feature_names]


def test_a_page_and_a_channel_reach_processes_and_the_journal(cli, reads, monkeypatch):
    stack = noise((2, *SHAPE, 3))
    os.mkdir("stacks")
    for name in "ab":
        tifffile.imwrite(f"stacks/{name}.tif", stack, photometric="rgb")
    reads.limit = 1
    cli("extract", "stacks", "--page", 0, "--channels", 2, "-o", "out.npz", "--threads", 1)
    monkeypatch.setattr(workers, "WORTH_PROCESSES", 1)
    assert cli("extract", "stacks", "--page", 1, "--channels", 2, "-o", "out.npz", "--threads", 2).status == 0
    assert len(reads) == 1
    assert_array_equal(read_features("out.npz").features, [lbp(stack[1, ..., 2])] * 2)


def test_windows_gets_no_more_processes_than_it_takes(monkeypatch):
    set_num_threads(100)
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform="win32"))
    with workers.workers(None, 10**6) as pool:
        assert pool._max_workers == 61


def test_bad_files_are_named_and_only_they_are_done_again(cli, files, reads, tmp_path):
    (tmp_path / files[2]).write_bytes(b"\x89PNG")
    run = cli("extract", "wood", "-o", "out.csv")
    assert (run.status, run.err.count("\n"), files[2] in run.err) == (3, 1, True)
    assert_array_equal(read_features("out.csv").features, np.delete(EXPECTED, 2, axis=0))
    save(tmp_path / files[2], noise(SHAPE, 2))
    reads.clear()
    assert cli("extract", "wood", "-o", "out.csv").status == 0
    assert reads == [files[2]]
    assert_array_equal(read_features("out.csv").features, EXPECTED)


def test_pictures_in_other_formats_are_mentioned(cli, tmp_path):
    (tmp_path / "wood" / "oak" / "other.JP2").touch()
    (tmp_path / "wood" / "notes.txt").write_text("no picture")
    run = cli("extract", "wood", "-o", "out.npz")
    assert (run.status, "1 picture(s)" in run.err, "other.JP2" in run.err) == (0, True, True)


def test_the_odd_colour_file_is_left_out_even_if_it_comes_first(cli, files, tmp_path):
    save(tmp_path / files[0], noise((*SHAPE, 3)))
    run = cli("extract", "wood", "-o", "out.npz")
    assert (run.status, files[0] in run.err, "grey=true" in run.err) == (3, True, True)
    assert_array_equal(read_features("out.npz").features, EXPECTED[1:])
    assert cli("extract", "wood", "-d", "lbp:grey=true", "-o", "out.npz").status == 0


def test_resuming_skips_finished_work_and_redoes_stale_work(cli, files, reads, tmp_path):
    command = ("extract", "wood", "-o", "out.csv", "--threads", 1)
    reads.limit = 2
    assert cli(*command).status == 130
    assert not os.path.exists("out.csv")
    before = os.stat(files[0])
    save(tmp_path / files[0], noise(SHAPE, 5))
    os.utime(files[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    reads.clear()
    run = cli(*command)
    assert (run.status, "1 of 6" in run.err) == (0, True)
    assert reads == [files[0], *files[2:]]
    assert_array_equal(read_features("out.csv").features, EXPECTED[[5, 1, 2, 3, 4, 5]])


@pytest.mark.parametrize("change", [("-d", "lbp:radius=2"), ("--masks", "disc.png")])
def test_other_settings_reuse_nothing(cli, reads, tmp_path, change):
    save(tmp_path / "disc.png", disc(SHAPE))
    reads.limit = 2
    cli("extract", "wood", "-o", "out.csv", "--threads", 1)
    reads.clear()
    cli("extract", "wood", "-o", "out.csv", *change)
    assert len(reads) == 6


def test_the_journal_is_a_plain_table(cli, reads):
    reads.limit = 2
    cli("extract", "wood", "-o", "out.csv", "--threads", 1)
    with closing(sqlite3.connect(".out.csv.resume")) as database:
        saved = [np.frombuffer(blob) for (blob,) in database.execute("SELECT features FROM rows")]
    assert_array_equal(saved, EXPECTED[:2])


def copies(count):
    os.mkdir("many")
    for index in range(count):
        os.link(os.path.join("wood", "ash", f"{index % 3}.png"), f"many/{index:05}.png")
    return EXPECTED[np.arange(count) % 3]


def start(prelude, *arguments):
    script = f"{prelude}\nfrom texcore.cli import main\nmain()"
    return subprocess.Popen([sys.executable, "-c", script, *arguments], stderr=subprocess.PIPE, text=True)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_resumes_after_a_kill(cli, reads):
    expected = copies(300)
    prelude = (
        "import os, texcore._batch.images as b, texcore._batch.journal as j\n"
        "j._SECONDS_BETWEEN_COMMITS, read = 0, b.read_image\n"
        "b.read_image = lambda path: os.kill(os.getpid(), 9) if '00200' in path else read(path)"
    )
    process = start(prelude, "extract", "many", "-o", "out.npz", "--threads", "1")
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert not os.path.exists("out.npz")
    assert cli("extract", "many", "-o", "out.npz").status == 0
    assert 100 <= len(reads) < 200
    assert_array_equal(read_features("out.npz").features, expected)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("output", ["o.csv", f"{'o' * 245}.csv"], ids=["short", "long"])
def test_a_kill_while_writing_leaves_nothing_after_the_rerun(cli, reads, output):
    process = start(
        "import os; os.fsync = lambda _: os.kill(os.getpid(), 9)", "extract", "wood", "-o", output
    )
    process.communicate()
    assert [name for name in os.listdir() if name.endswith(".part")]
    assert cli("extract", "wood", "-o", output).status == 0
    assert (sorted(os.listdir()), reads) == ([output, "wood"], [])


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_ends_a_call_that_does_not_return():
    prelude = (
        "import hashlib, os, signal, threading, texcore._batch.images as b\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def endless(path):\n"
        "    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()\n"
        "    hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)\n"
        "b.read_image = endless"
    )
    process = start(prelude, "extract", "wood", "-o", "out.csv")
    try:
        error = process.communicate(timeout=120)[1]
    finally:
        process.kill()
    assert (process.returncode, error) == (130, "texcore: interrupted; the same command resumes\n")


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
@pytest.mark.parametrize(("room", "most_reads"), [(100_000, 299), (300_000, 0)], ids=["journal", "output"])
def test_a_full_disk_keeps_the_old_output_and_the_finished_work(cli, reads, tmp_path, room, most_reads):
    expected = copies(300)
    cli("extract", "many/00000.png", "-o", "out.csv")
    old = (tmp_path / "out.csv").read_text()
    reads.clear()
    prelude = (
        "import resource, texcore._batch.journal as j; j._SECONDS_BETWEEN_COMMITS = 0\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    )
    process = start(prelude, "extract", "many", "-o", "out.csv", "--threads", "1")
    error = process.communicate()[1]
    assert (process.returncode, error.count("\n"), "cannot write" in error) == (1, 1, True)
    assert (tmp_path / "out.csv").read_text() == old
    assert cli("extract", "many", "-o", "out.csv").status == 0
    assert len(reads) <= most_reads
    assert_array_equal(read_features("out.csv").features, expected)


def test_memory_does_not_hold_the_table(cli):
    copies(1500)
    cli("extract", "wood", "-o", "warm.npz")
    tracemalloc.start()
    cli("extract", "many", "-d", "lbp:points=12,mapping=none", "-o", "out.npz", "--threads", 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < os.path.getsize("out.npz") / 5


def test_odd_names_stay_text(cli, tmp_path):
    names = ["+a,b;c.png", 'q"\n.png', "木.png"] if os.name == "posix" else ["+a,b;c.png", "木.png"]
    for name in names:
        save(tmp_path / name, noise(SHAPE))
    cli("extract", *names, "-o", "out.csv")
    assert read_features("out.csv").paths.tolist() == names


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("wood", "-o", "out.xlsx"), ".csv, .npz, .parquet"),
        (("wood", "-o", "nowhere/out.csv"), "folder that exists"),
        (("wood", "-d", "lbp:radius=0", "-o", "out.csv"), "radius=0"),
        (("list.csv", "-o", "./list.csv"), "is the input"),
        (("wood", "-o", "link.csv"), "is no texcore feature table"),
        (("wood", "-o", "list.csv"), "is no texcore feature table"),
        (("empty", "-o", "out.csv"), "no image files"),
        (("absent", "-o", "out.csv"), "no image could be described"),
        (("wood", "--masks", "absent", "-o", "out.csv"), "--masks absent"),
        (("wood", "--masks", "wood", "--regions", "wood", "-o", "out.csv"), "both"),
    ],
)
def test_mistakes_change_nothing(cli, files, tmp_path, arguments, message):
    (tmp_path / "list.csv").write_text(f"path\n{files[0]}\n")
    (tmp_path / "empty").mkdir()
    os.link(files[3], "link.csv")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    run = cli("extract", *arguments)
    assert (run.status, message in run.err) == (1, True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_a_busy_or_damaged_journal_is_named(cli, tmp_path):
    with open_journal("out.csv", ""):
        assert "another run" in cli("extract", "wood", "-o", "out.csv").err
    (tmp_path / ".out.csv.resume").write_bytes(b"damage" * 100)
    assert "delete it" in cli("extract", "wood", "-o", "out.csv").err
