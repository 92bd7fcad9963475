import numpy as np
import pytest
from numpy.testing import assert_allclose

from bench.peers import wavelets as peers
from tests import dtcwt_oracle
from texcore import features

OCTAVES, HALF_OCTAVES = 2.0 ** np.arange(4), 2 ** (np.arange(9) / 2)
GAPS = {"mirrored": 0.005, "wrapped": 0.1}  # wrapping puts false edges on the borders
both_borders = pytest.mark.parametrize("borders", ["wrapped", "mirrored"])


@both_borders
def test_gabor(race, agree, picture, shape, borders):
    image, bank = picture(shape), peers.FourierBank(shape, OCTAVES, borders == "mirrored")
    agree(features.gabor(image), bank.statistics(image).ravel(), GAPS[borders])
    race(
        "gabor",
        shape,
        lambda: features.gabor(image),
        f"FFT bank, {borders}",
        lambda: bank.statistics(image),
        2,
    )


@both_borders
def test_opponent_gabor(race, agree, picture, shape, borders):
    image, bank = picture((*shape, 3)), peers.FourierBank(shape, OCTAVES, borders == "mirrored")
    ours, peer = lambda: features.opponent_gabor(image), lambda: bank.opponents(image)
    # The peer has the opponent features in another order.
    found, theirs = ours(), peer()
    agree(
        found[:72],
        theirs[:72].reshape(4, 3, 6).swapaxes(0, 1).ravel() / np.sqrt(image.size / 3),
        GAPS[borders],
    )
    agree(np.sort(found[72:]), np.sort(theirs[72:]), GAPS[borders])
    race("opponent_gabor", shape, ours, f"FFT bank, {borders}", peer, 2)


@both_borders
def test_slide_gabor(race, agree, picture, shape, borders):
    image, bank = picture(shape), peers.FourierBank(shape, HALF_OCTAVES, borders == "mirrored")
    ours, peer = lambda: features.slide_gabor(image), lambda: bank.statistics(image)
    agree(
        features.slide_gabor(image, gain="energy"), peer().reshape(9, 6, 2).sum(axis=1).ravel(), GAPS[borders]
    )
    race("slide_gabor", shape, ours, f"FFT bank, {borders}", peer, 2)


@pytest.mark.filterwarnings("ignore:Reconstruction will not be perfect")
def test_dominant_scale(race, agree, picture, shape):
    pytest.importorskip("pyrtools")
    image = picture(shape)
    ours, peer = lambda: features.dominant_scale(image), lambda: peers.dominant_scale(image)
    theirs = peer().reshape(4, 8) / (
        OCTAVES[:, None] * (image.std() or 1)
    )  # its gains, and the image's units
    strongest = np.argmax(theirs[:, ::2].sum(axis=1) / OCTAVES**2)
    agree(ours(), np.roll(theirs, -strongest, axis=0).ravel(), GAPS["wrapped"])
    race("dominant_scale", shape, ours, "pyrtools", peer, 5)


def test_log_polar(race, picture, shape):
    image = picture(shape)
    if np.ptp(image):
        assert_allclose(features.log_polar(image), peers.log_polar(image), atol=0.01)
    ours, peer = lambda: features.log_polar(image), lambda: peers.log_polar(image)
    race("log_polar", shape, ours, "warp_polar and PyWavelets", peer, 3)


def test_dtcwt(race, agree, picture, shape):
    image = picture(shape)
    bands, _, seconds = dtcwt_oracle.forward(image.astype(np.float32), 6, seconds=0.2)
    agree(
        features.dtcwt(image)[::2] * image.std(),
        np.ravel([np.abs(band).mean(axis=(1, 2)) for band in bands]),
        1e-4,
    )
    race("dtcwt", shape, lambda: features.dtcwt(image), "dtcwt, float32, transform only", seconds, 15)
