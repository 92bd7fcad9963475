"""What a second thread gains, in wall time."""

import time

import pytest

import texcore
from tests.fitted import fitted
from texcore.catalogue import CATALOGUE


@pytest.mark.parametrize("name", CATALOGUE)
def test_second_thread(race, picture, name):
    describe, image = fitted(name), picture((2048, 2048))

    def on(threads):
        texcore.set_num_threads(threads)
        describe(image)

    race(f"{name}, 2 threads", image.shape, lambda: on(2), "1 thread", lambda: on(1), 1.7, time.perf_counter)
