"""What a second thread gains on an idle machine, and what threads cost on a busy one, in wall time."""

import subprocess
import sys
import time

import pytest

import texcore
from bench.calls import MAPS, NAMES, call
from bench.timing import least_seconds

# Its 128x128 samples take a third of a millisecond, whatever the image's size.
CONSTANT_WORK = {"log_polar"}
DEFAULT_THREADS = texcore.get_num_threads()


@pytest.mark.parametrize("name", NAMES)
def test_large_image(second_thread, picture, name):
    describe, image = call(name), picture((1024, 1024) if name in MAPS else (2048, 2048))
    target = None if name in MAPS or name in CONSTANT_WORK else 1.7
    second_thread(name, image.shape, lambda: describe(image), target)


@pytest.mark.parametrize("size", [(96, 96), (200, 200)], ids=["96x96", "200x200"])
@pytest.mark.parametrize("name", NAMES)
def test_small_image_is_not_slowed(second_thread, picture, name, size):
    describe, image = call(name), picture(size)
    second_thread(name, size, lambda: describe(image), 0.9)  # 1, less the noise of a wall clock


@pytest.fixture
def busy(race):
    """`busy(work, size, function)` races the default threads against one, while every core has other work."""

    def run(work, size, function):
        # A race keeps the best time, so each turn must be long enough to meet its share of stalls.
        repeats = max(1, round(0.1 / least_seconds(function, 0.02)))

        def on(threads):
            texcore.set_num_threads(threads)
            for _ in range(repeats):
                function()

        work = f"{work} x{repeats}, busy machine"
        race(work, size, lambda: on(DEFAULT_THREADS), "1 thread", lambda: on(1), 0.8, time.perf_counter)

    others = [
        subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) for _ in range(DEFAULT_THREADS)
    ]
    yield run
    for other in others:
        other.kill()
        other.wait()


@pytest.mark.parametrize("size", [(200, 200), (1024, 1024)], ids=["200x200", "1024x1024"])
@pytest.mark.parametrize("name", ["surface", "scale_ladder", "lbp", "glcm", "gabor", "car", "scm", "blobs"])
def test_busy_machine(busy, picture, name, size):
    describe, image = call(name), picture(size)
    busy(name, size, lambda: describe(image))


@pytest.mark.parametrize("name", ["surface", "lbp"])
def test_batch_on_a_busy_machine(busy, picture, name):
    descriptor, images = texcore.Descriptor(name), [picture((200, 200))] * 50
    busy(f"{name}, 50 images", (200, 200), lambda: descriptor.extract(images))
