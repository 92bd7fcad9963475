"""The maps that have no target, each beside the usual way to get it."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.feature import local_binary_pattern
from skimage.filters.rank import windowed_histogram

from bench.peers.wavelets import FourierBank
from tests.reference.pulse import peer_pulses
from texcore import features, maps

WINDOW = 15


def test_lbp_codes(race, agree, picture, shape):
    image = picture(shape)
    ours, peer = lambda: maps.lbp_codes(image), lambda: local_binary_pattern(image, 8, 1, "nri_uniform")
    agree(ours()[1:-1, 1:-1], peer()[1:-1, 1:-1], 0.01)  # rounding breaks a few of its ties
    race("maps.lbp_codes", shape, ours, "scikit-image", peer, None)


def test_lbp_histograms(race, agree, picture, shape):
    image = picture(shape)

    def peer():
        codes = local_binary_pattern(image, 8, 1, "uniform").astype(np.uint8)
        return windowed_histogram(codes, np.ones((WINDOW, WINDOW), bool), n_bins=10)

    def ours():
        return maps.lbp_histograms(image, window=WINDOW, mapping="riu2")

    agree(ours()[8:-8, 8:-8], peer()[8:-8, 8:-8], 0.01)
    race("maps.lbp_histograms, riu2", shape, ours, "scikit-image", peer, None)


def test_label_blobs(race, picture, shape):
    members = picture(shape) > 140

    def peer():
        return cv2.connectedComponents(members.view(np.uint8), connectivity=4)[1]

    assert_array_equal(maps.label_blobs(members), peer())
    race("maps.label_blobs, binary", shape, lambda: maps.label_blobs(members), "OpenCV", peer, None)


def test_gabor_energy(race, picture, shape):
    image, bank = picture(shape), FourierBank(shape, 2.0 ** np.arange(4), mirrored=True)

    def peer():
        return [cv2.blur(np.abs(band), (WINDOW, WINDOW)) for band in bank.responses(image)]

    assert_allclose(maps.gabor_energy(image)[7:-7, 7:-7], np.dstack(peer())[7:-7, 7:-7], atol=1e-3)
    race("maps.gabor_energy", shape, lambda: maps.gabor_energy(image), "FFT bank, mirrored", peer, None)


def test_pulses(race, agree, picture, shape):
    pytest.importorskip("pulse_coupled_nn")
    image = picture(shape)

    def peer():
        return [fired.astype(bool) for fired in peer_pulses(image / 255, "scm")]

    corner = image[:200, :200]
    agree(maps.pulses(corner, value_range=(0, 255)), np.dstack([*peer_pulses(corner / 255, "scm")]), 1e-3)
    race("maps.pulses", shape, lambda: maps.pulses(image), "pulse-coupled-nn", peer, None)


def test_tiled(race, picture, shape):
    image = picture(shape)
    tops, lefts = (range(0, side - 31, 32) for side in shape)

    def peer():
        return np.array([[features.lbp(image[y : y + 32, x : x + 32]) for x in lefts] for y in tops])

    def ours():
        return maps.tiled(image, features.lbp, 32)

    assert_array_equal(ours(), peer())
    race("maps.tiled, lbp of 32x32", shape, ours, "a bare loop", peer, None)
