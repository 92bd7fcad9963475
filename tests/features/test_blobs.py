import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from tests.images import disc, noise, texture
from tests.reference import blobs as reference
from texcore.features import blobs
from texcore.maps import label_blobs


@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 70), (70, 1), (9, 63), (9, 64), (9, 65), (40, 128), (50, 1100)]
)
@pytest.mark.parametrize("density", [0, 0.1, 0.5, 0.6, 0.9, 1])
def test_labels_equal_scipy(shape, density):
    binary = np.random.default_rng(1).random(shape) < density
    for stored in (binary, binary * 255, binary * -1.0):
        assert_array_equal(label_blobs(stored), ndimage.label(binary)[0])


def test_checkerboard_is_all_single_pixels():
    board = np.indices((33, 67)).sum(axis=0) % 2 == 0
    assert label_blobs(board).max() == board.sum()


@pytest.mark.parametrize("sigma", [1, 8, 32])
def test_fewer_than_one_pixel_in_10000_changes_side(sigma):
    image = texture((300, 300), "grass")
    expected = reference.residual(image, sigma) > 0.25
    assert ((label_blobs(image, sigma, 0.25) > 0) != expected).mean() < 1e-4


@pytest.mark.parametrize("image", [texture((70, 131)), texture((64, 64), "brick"), noise((30, 40))])
def test_features_follow_the_definition(image):
    assert_allclose(blobs(image), reference.blobs(image), atol=1e-9)


def test_masked_features_follow_the_definition():
    image, mask = texture((71, 131)), disc((71, 131))
    mask[20:30, 60:70] = False
    assert_allclose(blobs(image, mask=mask), reference.blobs(image, mask), atol=1e-9)


@pytest.mark.parametrize(("height", "width", "irregularity"), [(1, 1, 0), (3, 3, 0.16888), (1, 9, 1.69661)])
def test_irregularity_by_hand(height, width, irregularity):
    image = np.zeros((40, 50))
    image[10 : 10 + height, 10 : 10 + width] = 1
    assert blobs(image, counts=False, sigmas=8, biases=1)[0] == pytest.approx(irregularity, abs=1e-5)
    assert blobs(image, sigmas=8, biases=1)[2] == pytest.approx(0.1 * np.log(1 + 40_000 / 2000))


def test_flat_areas_make_no_blobs_of_rounding_noise():
    image = np.full((60, 60), 0.3)
    image[:, 30:] = 0.7
    assert label_blobs(image, 2).max() == 1
    assert not blobs(np.full((20, 20), 0.1)).any()


def test_quarter_turn_and_inversion():
    image = texture((90, 110))
    assert_allclose(blobs(np.rot90(image)), blobs(image), atol=2e-3)
    mirrored = blobs(255 - image).reshape(2, 6, 9, 2)[:, :, ::-1, ::-1]
    assert_allclose(mirrored.ravel(), blobs(image), atol=5e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sigmas": 0}, "sigmas=0"),
        ({"biases": ()}, "0 values"),
        ({"counts": "no"}, "True or False"),
        ({"mask": np.eye(20, dtype=bool)}, "too small"),
    ],
)
def test_wrong_options(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        blobs(noise((20, 20)), **settings)
