import numpy as np
import pytest
from numpy.testing import assert_allclose

from bench.peers import wavelets as peers
from tests import dtcwt_oracle
from texcore import features

OCTAVES, HALF_OCTAVES = 2.0 ** np.arange(4), 2 ** (np.arange(9) / 2)
both_borders = pytest.mark.parametrize("borders", ["wrapped", "mirrored"])


@both_borders
def test_gabor(race, picture, shape, borders):
    image, bank = picture(shape), peers.FourierBank(shape, OCTAVES, borders == "mirrored")
    if borders == "mirrored":
        assert_allclose(features.gabor(image), bank.statistics(image).ravel(), rtol=0.01, atol=1e-6)
    race(
        "gabor",
        shape,
        lambda: features.gabor(image),
        f"FFT bank, {borders}",
        lambda: bank.statistics(image),
        2,
    )


@both_borders
def test_opponent_gabor(race, picture, shape, borders):
    image, bank = picture((*shape, 3)), peers.FourierBank(shape, OCTAVES, borders == "mirrored")
    ours, peer = lambda: features.opponent_gabor(image), lambda: bank.opponents(image)
    race("opponent_gabor", shape, ours, f"FFT bank, {borders}", peer, 2)


@both_borders
def test_slide_gabor(race, picture, shape, borders):
    image, bank = picture(shape), peers.FourierBank(shape, HALF_OCTAVES, borders == "mirrored")
    ours, peer = lambda: features.slide_gabor(image), lambda: bank.statistics(image)
    race("slide_gabor", shape, ours, f"FFT bank, {borders}", peer, 2)


@pytest.mark.filterwarnings("ignore:Reconstruction will not be perfect")
def test_dominant_scale(race, picture, shape):
    pytest.importorskip("pyrtools")
    image = picture(shape)
    ours, peer = lambda: features.dominant_scale(image), lambda: peers.dominant_scale(image)
    race("dominant_scale", shape, ours, "pyrtools", peer, 5)


def test_log_polar(race, picture, shape):
    image = picture(shape)
    if np.ptp(image):
        assert_allclose(features.log_polar(image), peers.log_polar(image), atol=0.01)
    ours, peer = lambda: features.log_polar(image), lambda: peers.log_polar(image)
    race("log_polar", shape, ours, "warp_polar and PyWavelets", peer, 3)


def test_dtcwt(race, picture, shape):
    image = picture(shape)
    *_, seconds = dtcwt_oracle.forward(image.astype(np.float32), 6, seconds=0.2)
    race("dtcwt", shape, lambda: features.dtcwt(image), "dtcwt, float32, transform only", seconds, 15)
