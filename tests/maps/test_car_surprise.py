import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import texcore
from tests.images import disc, noise, texture
from tests.reference import car as reference
from texcore.maps import car_surprise


def weave(shape=(160, 180)):
    y, x = np.indices(shape)
    return np.sin(0.9 * x) * np.sin(0.7 * y) + np.random.default_rng(0).normal(0, 0.03, shape)


@pytest.mark.parametrize("masked", [False, True])
def test_matches_a_model_refitted_at_every_pixel(masked):
    image = texture((31, 36, 2))
    mask = disc((31, 36)) if masked else np.ones((31, 36), bool)
    support, expected = ndimage.binary_erosion(mask, reference.DISC), np.zeros(mask.shape)
    for plane in np.moveaxis(image, 2, 0):
        for turn in reference.TURNS:
            rows = reference.scan((plane - plane[mask].mean()) / plane[mask].std(), mask, turn)
            prior = 256 * (rows.T @ rows / len(rows) + 1e-8 * np.eye(15))
            turn(expected)[turn(support)] -= reference.log_predictions(rows, prior, 256) / 3
    found = car_surprise(image, mask=mask if masked else None)
    assert_allclose(np.asarray(found)[support], expected[support], atol=1e-9)


@pytest.mark.parametrize("corner", [(4, 4), (70, 100), (140, 160)])
def test_reveals_a_defect_that_brightness_hides(corner):
    image, defect = weave(), np.zeros((160, 180), bool)
    patch = np.s_[corner[0] : corner[0] + 10, corner[1] : corner[1] + 10]
    defect[patch] = True
    image[patch] = image[patch].T.copy()  # the same grey values, woven the other way
    surprise, sound = car_surprise(image), ~ndimage.binary_dilation(defect, np.ones((11, 11)))
    assert surprise[~sound].max() > 2 * surprise[sound].max()
    smooth = ndimage.uniform_filter(surprise, 5)
    assert np.median(smooth[defect]) > smooth[sound].max()


def test_a_sound_surface_is_even_from_the_first_pixel():
    smooth = ndimage.uniform_filter(car_surprise(weave()), 7)
    assert np.ptp(smooth) < 2


def test_white_noise_costs_its_entropy():
    image = np.random.default_rng(0).normal(0, 5, (200, 200))
    entropy = np.log(2 * np.pi * np.e) / 2
    assert car_surprise(image).mean() == pytest.approx(entropy, abs=0.01)
    assert car_surprise(image, value_range=(0, 255)).mean() == pytest.approx(entropy + np.log(5), abs=0.02)


def test_gain_offset_and_threads_change_nothing():
    image = texture((100, 110, 3))
    texcore.set_num_threads(1)
    expected = car_surprise(image)
    texcore.set_num_threads(3)
    assert_array_equal(car_surprise(image), expected)
    assert_allclose(car_surprise(image * [2, -1, 1e-3] + 5), expected, atol=1e-8)


def test_nothing_outside_the_mask_matters():
    image, mask = weave(), disc((160, 180))
    found = car_surprise(np.where(mask, image, np.nan), mask=mask)
    assert_array_equal(found.data, car_surprise(image, mask=mask).data)
    assert_array_equal(~found.mask[3:-3, 3:-3], ndimage.binary_erosion(mask, reference.DISC)[3:-3, 3:-3])
    assert found.mask[~mask].all()
    whole = car_surprise(image, mask=np.ones_like(mask))
    assert_array_equal(whole.filled(np.nan), car_surprise(image))


def test_flat_and_exactly_regular_images_are_finite():
    for image in (np.zeros((12, 12)), np.indices((40, 50)).sum(axis=0) % 2, np.eye(30)):
        assert np.isfinite(car_surprise(image)).all()


def test_memory_stays_under_64_bytes_a_pixel():
    image = noise((500, 500))
    tracemalloc.start()
    car_surprise(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * image.size


def test_too_little_is_refused():
    with pytest.raises(ValueError, match="12x12"):
        car_surprise(noise((11, 50)))
    with pytest.raises(ValueError, match="mask= selects is too small"):
        car_surprise(noise((50, 50)), mask=np.eye(50, dtype=bool))
