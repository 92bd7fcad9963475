"""Extraction on a real Dask cluster of two worker processes, on loopback."""

import os
import socket

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from tests.images import noise
from texcore import Descriptor
from texcore._batch import workers
from texcore._batch.progress import Bar
from texcore.collection import read_features

distributed = pytest.importorskip("distributed")

SPEC = "lbp:radius=1+2"


@pytest.fixture(scope="module")
def client():
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as connected:
        yield connected


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("wood")
    names = [f"wood/{seed:02}.png" for seed in range(60)]
    for seed, name in enumerate(names):
        Image.fromarray(noise((40, 40), seed)).save(name)
    return names


def test_rows_equal_the_local_run_and_no_pixels_are_read_here(client, paths, monkeypatch):
    expected = Descriptor(SPEC).extract(paths)
    monkeypatch.delattr("texcore._batch.images.read_image")
    assert_array_equal(Descriptor(SPEC).extract(paths, executor=client.get_executor()), expected)


def test_a_repaired_file_gives_a_fresh_result(client, paths):
    Image.fromarray(noise((2, 2))).save(paths[0])
    with pytest.raises(ValueError, match="2x2") as kept:  # whose traceback keeps Dask's result alive
        Descriptor(SPEC).extract(paths[:3], executor=client.get_executor())
    Image.fromarray(noise((40, 40))).save(paths[0])
    rows = Descriptor(SPEC).extract(paths[:3], executor=client.get_executor())
    assert_array_equal(rows, Descriptor(SPEC).extract(paths[:3]))
    assert paths[0] in str(kept.value)


def test_the_command_outlasts_a_killed_worker(cli, client, paths, monkeypatch):
    psutil = pytest.importorskip("psutil")
    expected = Descriptor(SPEC).extract(paths)
    with open("wood/bad.png", "wb"):
        pass
    victim, advance, killed_at = psutil.Process(min(client.run(os.getpid).values())), Bar.advance, []

    def kill_once(monitor, count):
        if not killed_at:
            killed_at.append(count)
            victim.kill()
        advance(monitor, count)

    monkeypatch.setattr(Bar, "advance", kill_once)
    monkeypatch.delattr("texcore._batch.images.read_image")
    run = cli("extract", "wood", "-d", SPEC, "-o", "out.npz", "--scheduler", client.scheduler.address)
    assert (run.status, "bad.png" in run.err) == (3, True), run.err
    assert killed_at[0] < len(paths) / 2
    table = read_features("out.npz")
    assert np.array_equal(table.features, expected)
    assert table.paths.tolist() == paths


def test_a_scheduler_that_does_not_answer_is_one_line(cli, paths, monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        run = cli("extract", "wood", "-o", "out.npz", "--scheduler", address)
    assert (run.status, run.err.count("\n"), address in run.err) == (1, 1, True)


def test_inspection_on_a_cluster_gives_the_local_verdicts(client, paths, cli):
    command = "inspect", *paths[:6], *(part for path in paths[6:9] for part in ("--good", path)), "-o", "out"
    verdicts = []
    for where in ((), ("--scheduler", client.scheduler.address)):
        assert cli(*command, *where).status in (0, 4)
        with open("out/verdicts.csv") as stream:
            verdicts.append(stream.readlines())
    assert verdicts[0] == verdicts[1]
    assert len(verdicts[0]) == 7
