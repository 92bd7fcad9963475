"""What a second thread gains, in wall time."""

import pytest

from bench.calls import MAPS, NAMES, call

# Its 128x128 samples take a third of a millisecond, whatever the image's size.
CONSTANT_WORK = {"log_polar"}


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
