"""The descriptors of docs/custom.md, with its commands run as printed."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from PIL import Image

from tests.images import PHOTOGRAPHS, texture
from texcore.collection import read_features

PAGE = (Path(__file__).parents[1] / "docs/custom.md").read_text("utf-8")
BLOCKS = dict(re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path not in ("", ".")])
    for name in PHOTOGRAPHS:
        Path("my_textures", name).mkdir(parents=True)
        for index in range(3):
            Image.fromarray(texture((96, 384), name)[:, 96 * index :][:, :96]).save(
                f"my_textures/{name}/{index}.png"
            )
    Image.fromarray(texture((96, 384), "brick")[:, 288:]).save("query.png")
    yield
    sys.modules.pop("mytextures", None)


def run(line, site=None):
    """In a new process. -P keeps the current folder off the path, as it is for the installed command."""
    path = os.pathsep.join(filter(None, [site, os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-P", "-m", *shlex.split(line)]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)


def test_a_module_in_the_current_folder(cli):
    Path("mytextures.py").write_text(BLOCKS["python"])
    *lines, predict = BLOCKS["sh"].splitlines()
    _, evaluated, _ = done = [cli(*shlex.split(line)[1:]) for line in lines]
    assert [each.status for each in done] == [0] * 3, [each.err for each in done]
    predicted = run(predict)
    assert read_features("features.csv").feature_names == [f"roughness_{index}" for index in range(4)]
    assert "mytextures.Components" in evaluated.out
    assert re.search(r"query\.png\s+brick", predicted.stdout), predicted.stderr

    Path("mytextures.py").write_text("open('imported', 'w')")
    refused = run("texcore predict model.npz query.png")
    assert (refused.returncode, "-d" in refused.stderr, Path("imported").exists()) == (1, True, False)


def test_an_installed_entry_point(cli, tmp_path):
    (record := tmp_path / "site" / "mytextures-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: mytextures\nVersion: 1\n")
    [(group, points)] = tomllib.loads(BLOCKS["toml"])["project"]["entry-points"].items()
    (record / "entry_points.txt").write_text(f"[{group}]\ncomponents = {points['components']}\n")
    (record.parent / "mytextures.py").write_text(BLOCKS["python"])
    sys.path.append(str(record.parent))
    assert "mytextures:Components" in cli("list").out
    *_, fit, predict = BLOCKS["sh"].replace("mytextures.Components", "components").splitlines()
    assert cli(*shlex.split(fit)[1:]).status == 0
    predicted = run(predict, str(record.parent))
    assert re.search(r"query\.png\s+brick", predicted.stdout), predicted.stderr
