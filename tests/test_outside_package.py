"""The architecture page's own descriptor, with its commands run as printed."""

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

PAGE = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8")
SECTION = PAGE.partition("## Your own descriptor")[2].partition("\n## ")[0]
BLOCKS = dict(re.findall(r"^```(\w+)\n(.*?)^```", SECTION, re.DOTALL | re.MULTILINE))


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in PHOTOGRAPHS:
        Path("my_textures", name).mkdir(parents=True)
        for index in range(3):
            Image.fromarray(texture((96, 384), name)[:, 96 * index :][:, :96]).save(
                f"my_textures/{name}/{index}.png"
            )
    Image.fromarray(texture((96, 384), "brick")[:, 288:]).save("query.png")


def run(line, site=None):
    """-P keeps the current folder off the path, as it is for the installed command."""
    path = os.pathsep.join(filter(None, [site, os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-P", "-m", *shlex.split(line)]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)


def test_a_module_in_the_current_folder():
    Path("mytextures.py").write_text(BLOCKS["python"])
    _, evaluated, _, predicted = done = [*map(run, BLOCKS["sh"].splitlines())]
    assert [each.returncode for each in done] == [0] * 4, [each.stderr for each in done]
    assert read_features("features.csv").feature_names == [f"roughness_{index}" for index in range(4)]
    assert "mytextures.Components" in evaluated.stdout
    assert re.search(r"query\.png\s+brick", predicted.stdout)

    Path("mytextures.py").write_text("open('imported', 'w')")
    refused = run("texcore predict model.npz query.png")
    assert (refused.returncode, "-d" in refused.stderr, Path("imported").exists()) == (1, True, False)


def test_an_installed_entry_point(tmp_path):
    (record := tmp_path / "site" / "mytextures-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: mytextures\nVersion: 1\n")
    [(group, points)] = tomllib.loads(BLOCKS["toml"])["project"]["entry-points"].items()
    (record / "entry_points.txt").write_text(f"[{group}]\ncomponents = {points['components']}\n")
    (record.parent / "mytextures.py").write_text(BLOCKS["python"])
    lines = ["texcore list", *BLOCKS["sh"].replace("mytextures.Components", "components").splitlines()[2:]]
    listed, fitted, predicted = (run(line, str(record.parent)) for line in lines)
    assert "mytextures:Components" in listed.stdout
    assert re.search(r"query\.png\s+brick", predicted.stdout), fitted.stderr + predicted.stderr
