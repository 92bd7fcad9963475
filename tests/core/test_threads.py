import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_limits

import texcore
from texcore._core import cores, threads
from texcore._core.kernels import openmp
from texcore._core.threads import serial, threads_for

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's own figures")
with_openmp = pytest.mark.skipif(not openmp.max_threads(), reason="built without OpenMP")
with_two_cores = pytest.mark.skipif(len(cores.allowed()) < 2, reason="there is one core")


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


@with_openmp
def test_a_threadpoolctl_limit_holds_while_it_lasts_and_from_before_the_first_kernel():
    script = """
import texcore, threadpoolctl
with threadpoolctl.threadpool_limits(2):
    texcore.features.lbp
    print(texcore.get_num_threads())
print(texcore.get_num_threads())
"""
    assert run(script, OMP_NUM_THREADS="3").stdout.split() == ["2", "3"]


@with_openmp
def test_the_later_of_a_limit_and_a_count_wins(monkeypatch):
    monkeypatch.setattr(threads, "_NO_LIMIT", (openmp.max_threads(),))
    limit = openmp.max_threads() + 1
    texcore.set_num_threads(900)
    with threadpool_limits(limit, "openmp"):
        assert threads_for(1e12) == limit
        texcore.set_num_threads(800)
        assert threads_for(1e12) == 800
    assert threads_for(1e12) == 800
    with threadpool_limits(limit, "openmp"):
        assert threads_for(1e12) == limit


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ("2:cpu,cpuacct:/docker/hidden", {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100"}, 4),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ("3:cpuset:/a", {"cpu/a/cpu.max": "1 1"}, None),
        ("nonsense", {}, None),
    ],
)
def test_cpu_quota(tmp_path, groups, files, expected):
    files = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cores.quota(str(tmp_path)) == expected


def test_the_default_keeps_within_the_quota(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(threads, "CORES", set(range(64)))
    monkeypatch.setattr(cores, "quota", lambda: 3)
    assert threads._starting_count() == 3


@pytest.mark.parametrize(
    ("n_cores", "taken", "nanoseconds", "expected"),
    [(2, 0.1, 1e7, 2), (2, 0.5, 1e7, 1), (2, 2, 1e9, 2), (16, 2, 1e7, 12), (16, 8, 1e7, 1), (16, 16, 4e8, 4)],
)
def test_only_long_calls_share_cores_with_other_programs(monkeypatch, n_cores, taken, nanoseconds, expected):
    monkeypatch.setattr(threads, "CORES", set(range(n_cores)))
    monkeypatch.setattr(threads, "_load", SimpleNamespace(taken=lambda: taken))
    texcore.set_num_threads(n_cores)
    assert threads_for(nanoseconds) == n_cores  # OMP_DYNAMIC is false in these tests
    monkeypatch.setattr(threads, "_ADAPTS", True)
    assert threads_for(nanoseconds) == expected


@on_linux
def test_load_leaves_out_this_process_and_the_cores_that_it_cannot_use(monkeypatch):
    def taken(now, own_seconds, ticks, running):
        lines = "".join(f"cpu{core} {count} 0 0 999\n" for core, count in enumerate(ticks))
        files = {"/proc/stat": f"cpu 0 0 0 0\n{lines}intr 0", "/proc/loadavg": f"0 0 0 {running}/99 1"}
        monkeypatch.setattr(cores, "_read", lambda path: files.get(path, "1 (a) b) R 0"))
        monkeypatch.setattr(
            cores, "time", SimpleNamespace(monotonic=lambda: now, process_time=lambda: own_seconds)
        )
        return load.taken()

    system = SimpleNamespace(cpu_count=lambda: 3, listdir=lambda _: ["1", "2"], sysconf=lambda _: 100)
    monkeypatch.setattr(cores, "os", system)
    load = cores.Load({0, 1})
    assert taken(0, 0, [0, 0, 0], running=4) == 1  # two are ours, and the third core holds one
    assert taken(0.05, 0.1, [5, 5, 5], running=3) == 0
    assert taken(0.5, 1, [50, 50, 50], running=9) == pytest.approx(0)
    assert taken(1, 1.25, [100, 100, 50], running=1) == pytest.approx(1.5)
    assert taken(60, 1.25, [100, 100, 50], running=5) == 2  # the last minute says little about now


@pytest.mark.parametrize("platform", sorted({sys.platform, "win32"}))
def test_load_sees_another_program(monkeypatch, platform):
    monkeypatch.setattr(cores, "sys", SimpleNamespace(platform=platform))
    load = cores.Load(cores.allowed())
    command = [sys.executable, "-S", "-c", "print(flush=True)\nwhile True: pass"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as other:
        try:
            other.stdout.readline()
            load.taken()
            time.sleep(0.3)
            assert load.taken() > threads._BACKGROUND
        finally:
            other.kill()


@on_linux
def test_hidden_figures_count_as_an_idle_machine(monkeypatch):
    monkeypatch.setattr(cores, "_read", lambda path: "")
    assert cores.Load({0, 1}).taken() == 0


@on_linux
@with_two_cores
@pytest.mark.parametrize(
    "first", ["", "ctypes.CDLL(ctypes.util.find_library('gomp'))"], ids=["alone", "second"]
)
def test_omp_proc_bind_leaves_a_batch_all_cores(first):
    script = f"""
import ctypes.util, os, threading, time, numpy
{first}
before = os.sched_getaffinity(0)
import texcore

def cores_here(image):
    texcore.features.lbp(image)
    time.sleep(0.03)
    in_batch = threading.current_thread() is not threading.main_thread()
    return [in_batch, len(os.sched_getaffinity(0))]

texcore.set_num_threads(2)
rows = texcore.Descriptor(cores_here).extract(numpy.random.default_rng(0).random((5, 32, 32)))
print(os.sched_getaffinity(0) == before, *{{int(count) for in_batch, count in rows if in_batch}})
"""
    if first and "libgomp.so" not in Path("/proc/self/maps").read_text():
        pytest.skip("the kernels do not use the system's GNU OpenMP")
    assert run(script, OMP_PROC_BIND="true").stdout.split() == ["True", str(len(cores.allowed()))]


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
