"""Every script in examples/ runs in an empty folder and leaves a picture there."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from texcore.io import image_files, read_image

SCRIPTS = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_example_makes_a_picture(script, tmp_path):
    done = subprocess.run(
        [sys.executable, script],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    pictures = [path for path in image_files(tmp_path) if path.parent == tmp_path]
    assert pictures
    assert all(read_image(path).std() > 0 for path in pictures)
    if script.stem == "defect_spotting":
        found = np.array(re.findall(r"row (\d+), column (\d+)", done.stdout), int)
        np.testing.assert_allclose(
            sorted(found.tolist(), key=sum), [(80, 100), (207, 260), (80, 405)], atol=10
        )
