import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

import texcore
from bench.peers import car as peer
from bench.timing import least_seconds

# The NumPy recursion takes about 15 µs a pixel whatever the size, so it is timed on a corner and scaled.
CORNER = 64


@pytest.mark.parametrize("channels", [1, 3])
def test_car(race, picture, shape, channels):
    image = picture((*shape, channels))
    levels = min(4, ((min(shape) - 1) // 11).bit_length())
    ours, theirs = (
        (lambda: texcore.features.car(image, pyramid_levels=levels)),
        lambda: peer.car(image, levels),
    )
    race("car, RGB" if channels == 3 else "car, grey", shape, ours, "NumPy and BLAS", theirs, 15)


def test_car_surprise(race, picture, shape):
    image = picture(shape)
    corner = image[:CORNER, :CORNER]
    seconds = (
        least_seconds(lambda: peer.car_surprise(corner), 0.5)
        * image[3:-3, 3:-3].size
        / corner[3:-3, 3:-3].size
    )
    race("car_surprise", shape, lambda: texcore.maps.car_surprise(image), "NumPy updates", seconds, 100)


def test_peers_compute_the_same(picture):
    image = picture((100, 90, 3))
    if image.std() == 0:
        pytest.skip("the peers do not treat a flat image")
    assert_allclose(peer.car(image), texcore.features.car(image), rtol=1e-4, atol=1e-4)
    corner = image[:30, :40, 0]
    assert_allclose(peer.car_surprise(corner), texcore.maps.car_surprise(corner)[3:-3, 3:-3], atol=1e-6)


def test_color_histogram(race, picture, shape):
    image = picture((*shape, 3))

    def opencv():
        counts = [cv2.calcHist([image], [plane], None, [128], [0, 256]).ravel() for plane in range(3)]
        return np.cumsum(counts, axis=1, dtype=float).ravel() / (shape[0] * shape[1])

    race("color_histogram", shape, lambda: texcore.features.color_histogram(image), "OpenCV", opencv, None)
