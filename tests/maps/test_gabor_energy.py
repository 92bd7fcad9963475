import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import texcore
from tests.images import disc, noise, texture
from tests.reference import gabor as reference
from texcore.features import gabor
from texcore.maps import gabor_energy
from texcore.transforms import gabor_responses


def window_means(magnitudes, inside, reach):
    out = np.zeros((*inside.shape, len(magnitudes)))
    for y, x in np.argwhere(inside):
        window = np.s_[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
        out[y, x] = magnitudes[:, *window][:, inside[window]].mean(axis=1)
    return out


@pytest.mark.parametrize("window", [3, 15])
def test_agrees_with_the_definition(window):
    image = texture((75, 31, 2))
    bands = np.array([reference.responses(plane) for plane in reference.standardised_planes(image)])
    expected = window_means(np.abs(bands).reshape(48, 75, 31), np.ones((75, 31), bool), window // 2)
    assert_allclose(gabor_energy(image, window=window), expected, atol=2e-4)


def test_a_window_over_the_whole_image_gives_the_descriptors_means():
    image = texture((30, 40, 3))
    assert_allclose(gabor_energy(image, window=81, grey=True)[7, 3], gabor(image, grey=True)[::2], rtol=0.01)


def test_only_pixels_inside_the_mask_count():
    image, mask = texture((40, 50)), disc((40, 50))
    found = gabor_energy(image, mask=mask, value_range=(0, 1))
    assert_array_equal(found.mask.any(axis=2), ~mask)
    assert_array_equal(
        gabor_energy(np.where(mask, image, noise((40, 50))), mask=mask, value_range=(0, 1)), found
    )
    magnitudes = np.abs(gabor_responses(image, mask=mask)).reshape(24, 40, 50)
    assert_allclose(found.filled(0), window_means(magnitudes, mask, 7), rtol=1e-4)


def test_overlapping_blocks_have_no_seam():
    image, overlap = texture((60, 240)), 45 + 7
    whole, block = (gabor_energy(view, value_range=(0, 255)) for view in (image, image[:, 120 - overlap :]))
    assert_allclose(block[:, overlap:], whole[:, 120:], atol=1e-6)


def test_it_tells_stripes_apart_and_is_never_negative():
    stripes = np.tile(np.cos(2 * np.pi * 0.2 * np.arange(60)), (60, 1))
    energy = gabor_energy(np.hstack([stripes, stripes.T, np.zeros((60, 200))]))
    assert (energy[30, 30].argmax(), energy[30, 90].argmax()) == (6, 9)
    assert energy.min() >= 0


def test_threads_and_strips_change_no_bit(monkeypatch):
    image = texture((300, 210))
    texcore.set_num_threads(1)
    expected = gabor_energy(image, scales=2)
    texcore.set_num_threads(3)
    monkeypatch.setattr("texcore.maps._gabor_energy._PIXELS_PER_CALL", 1)
    assert_array_equal(gabor_energy(image, scales=2), expected)


def test_an_even_window_is_refused():
    with pytest.raises(ValueError, match="use 7 or 9"):
        gabor_energy(noise((20, 20)), window=8)
