"""Time a pixel must not grow with the image."""

import pytest

from bench.calls import NAMES, call
from bench.timing import least_seconds

USUAL, TENFOLD = (600, 500), (2000, 1500)
# Leaving the cache and the logarithm of an FFT cost something; n^1.5 would give 3.2.
MOST_GROWTH = 2


@pytest.mark.parametrize("name", NAMES)
def test_ten_times_the_pixels(note, picture, name):
    describe, usual, tenfold = call(name), picture(USUAL), picture(TENFOLD)
    describe(usual)
    growth = least_seconds(lambda: describe(tenfold), 0.2) / least_seconds(lambda: describe(usual), 0.1) / 10
    note("Time a pixel, 2000x1500 over 600x500", name, "growth", growth)
    assert growth < MOST_GROWTH
