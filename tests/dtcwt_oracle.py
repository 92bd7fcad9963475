"""The `dtcwt` package, run by the interpreter that TEXCORE_DTCWT_PYTHON names, because it needs NumPy 1."""

import io
import os
import subprocess

import numpy as np
import pytest

_SCRIPT = """
import io, sys, time, dtcwt, numpy as np
image, transform = np.load(io.BytesIO(sys.stdin.buffer.read())), dtcwt.Transform2d("near_sym_b", "qshift_b")
times, deadline = [], time.perf_counter() + float(sys.argv[2])
while not times or time.perf_counter() < deadline:
    start = time.process_time()
    pyramid = transform.forward(image, nlevels=int(sys.argv[1]))
    times.append(time.process_time() - start)
out = io.BytesIO()
np.savez(out, min(times), pyramid.lowpass, *(np.moveaxis(bands, 2, 0) for bands in pyramid.highpasses))
sys.stdout.buffer.write(out.getvalue())
"""


def forward(image, levels, seconds=0):
    """The bands, the low-pass image, and the transform's least CPU time over `seconds` of repeats."""
    python = os.environ.get("TEXCORE_DTCWT_PYTHON")
    if not python:
        pytest.skip("dtcwt needs NumPy 1: set TEXCORE_DTCWT_PYTHON to an interpreter that has it")
    given = io.BytesIO()
    np.save(given, image)
    command = [python, "-I", "-c", _SCRIPT, str(levels), str(seconds)]
    done = subprocess.run(command, input=given.getvalue(), stdout=subprocess.PIPE, check=True)
    spent, lowpass, *bands = np.load(io.BytesIO(done.stdout)).values()
    return bands, lowpass, float(spent)
