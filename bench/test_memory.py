"""Peak resident memory, which also sees what the kernels allocate for themselves."""

import ctypes
import platform
import re
from pathlib import Path

import pytest

from bench.calls import call
from tests.images import disc, texture
from texcore import transforms
from texcore.descriptor._catalogue import CATALOGUE

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs /proc and malloc_trim")

LARGE, PHOTOGRAPH = (2048, 2048), (4000, 3000)


def high_water():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def peak_bytes(work):
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be used again unseen
    Path("/proc/self/clear_refs").write_text("5")
    before = high_water()
    work()
    return high_water() - before


def test_the_measure_sees_a_passing_allocation():
    assert peak_bytes(lambda: b"x" * 10**7) == pytest.approx(10**7, rel=0.1)


@pytest.mark.parametrize("kind", ["grey", "float64", "RGB", "masked"])
@pytest.mark.parametrize("name", CATALOGUE)
def test_64_bytes_a_pixel_a_plane(note, name, kind):
    if kind == "masked" and not CATALOGUE[name].takes_mask:
        pytest.skip("it takes no mask")
    describe, image = call(name), texture((*LARGE, 3) if kind == "RGB" else LARGE)
    image = image.astype(float) if kind == "float64" else image
    options = {"mask": disc(LARGE)} if kind == "masked" else {}
    describe(image[:200, :200])  # imports, and builds tables
    used = peak_bytes(lambda: describe(image, **options)) / image.size
    note("Peak bytes a pixel a plane", name, kind, used)
    assert used <= 64


@pytest.mark.parametrize("name", ["lbp", "glcm"])
def test_a_few_rows(note, name):
    describe, image = call(name), texture(PHOTOGRAPH)
    describe(image[:200, :200])
    used = peak_bytes(lambda: describe(image))
    note("Peak kB on 4000x3000", name, "grey", used / 1000)
    assert used < image.size / 50


@pytest.mark.parametrize("whole", [False, True], ids=["blocks", "histogram"])
def test_dense_sift_never_holds_all_its_descriptors(note, whole):
    describe, image = call("dense_sift"), texture(PHOTOGRAPH)

    def blocks():
        for _ in transforms.dense_sift_blocks(image, step=2):
            pass

    used = peak_bytes(lambda: describe(image) if whole else blocks())
    note("Peak kB on 4000x3000", "dense_sift" if whole else "dense_sift_blocks", "grey", used / 1000)
    assert used < 0.1 * (512 * image.size / 2**2)
