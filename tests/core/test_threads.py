import os
import subprocess
import sys

import pytest

import texcore
from texcore._core.threads import serial, threads_for


def run(script, **environment):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


def test_small_work_and_batch_workers_stay_on_one_thread():
    texcore.set_num_threads(4)
    assert (threads_for(1e4), threads_for(1e9)) == (1, 4)
    with serial():
        assert threads_for(1e9) == 1


@pytest.mark.parametrize("count", [0, -1, 10**6, 1.5, None])
def test_wrong_count(count):
    with pytest.raises((ValueError, TypeError), match="count="):
        texcore.set_num_threads(count)


def test_default_follows_omp_num_threads():
    assert run("import texcore; print(texcore.get_num_threads())", OMP_NUM_THREADS="3").stdout == "3\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_forked_child_works_even_if_it_asks_for_threads():
    script = """
import os, signal, numpy, texcore
image = numpy.random.default_rng(0).random((900, 900))
texcore.set_num_threads(2)
expected = texcore.features.lbp(image)
if os.fork() == 0:
    signal.alarm(60)
    texcore.set_num_threads(2)
    os._exit(int((texcore.features.lbp(image) != expected).any()))
print(os.wait()[1])
"""
    assert run(script).stdout == "0\n"


def test_import_loads_nothing_heavy():
    script = "import sys, texcore; texcore.features, texcore.maps, texcore.Descriptor; print(*sys.modules)"
    loaded = {name.partition(".")[0] for name in run(script).stdout.split()}
    assert "numpy" in loaded
    assert not loaded & {"scipy", "skimage", "sklearn", "pywt", "PIL", "matplotlib", "rich", "typer", "dask"}


def test_unknown_cpu_level():
    assert "TEXCORE_CPU='avx9'" in run("import texcore.features", TEXCORE_CPU="avx9").stderr
