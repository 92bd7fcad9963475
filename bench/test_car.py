import cv2
import numpy as np
import pytest

import texcore
from bench.peers import car as peer
from bench.timing import least_seconds

# The NumPy recursion takes about 15 µs a pixel whatever the size, so it is timed on a corner and scaled.
CORNER = 64


@pytest.mark.parametrize("channels", [1, 3])
def test_car(race, agree, picture, shape, channels):
    image = picture((*shape, channels))
    levels = min(4, ((min(shape) - 1) // 11).bit_length())
    ours, theirs = (
        (lambda: texcore.features.car(image, pyramid_levels=levels)),
        lambda: peer.car(image, levels),
    )
    corner = image[:200, :200]
    agree(texcore.features.car(corner, pyramid_levels=levels), peer.car(corner, levels), 1e-5)
    race("car, RGB" if channels == 3 else "car, grey", shape, ours, "NumPy and BLAS", theirs, 15)


def test_car_surprise(race, agree, picture, shape):
    image = picture(shape)
    corner = image[:CORNER, :CORNER]
    seconds = (
        least_seconds(lambda: peer.car_surprise(corner), 0.5)
        * image[3:-3, 3:-3].size
        / corner[3:-3, 3:-3].size
    )
    agree(texcore.maps.car_surprise(corner)[3:-3, 3:-3], peer.car_surprise(corner), 1e-6)
    race("car_surprise", shape, lambda: texcore.maps.car_surprise(image), "NumPy updates", seconds, 100)


def test_color_histogram(race, agree, picture, shape):
    image = picture((*shape, 3))

    def opencv():
        counts = [cv2.calcHist([image], [plane], None, [128], [0, 256]).ravel() for plane in range(3)]
        return np.cumsum(counts, axis=1, dtype=float).ravel() / (shape[0] * shape[1])

    agree(texcore.features.color_histogram(image), opencv(), 1e-9)
    race("color_histogram", shape, lambda: texcore.features.color_histogram(image), "OpenCV", opencv, None)
