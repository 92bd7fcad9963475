import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.images import disc, noise, texture
from tests.reference import textons as reference
from texcore.transforms import mr8, mr8_filters


def test_filters_match_their_definition():
    assert_allclose(mr8_filters(), reference.mr8_bank(), atol=1e-15)


@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (80, 81), (200, 43), (209, 208), (230, 421)])
def test_responses_match_the_reference_across_tiles_and_tile_sizes(shape):
    image = texture(shape)
    assert_allclose(mr8(image, value_range=(0, 255)), reference.mr8(image / 255), atol=2e-6)


def test_an_impulse_gives_the_filters():
    image = np.zeros((97, 97))
    image[48, 48] = 1
    filters, responses = mr8_filters(), mr8(image, value_range=(0, 1))[:, 24:73, 24:73]
    assert_allclose(responses[:6], np.abs(filters[:36]).reshape(6, 6, 49, 49).max(axis=1), atol=1e-7)
    assert_allclose(responses[6:], filters[36:], atol=1e-7)


def test_a_unit_step_gives_half_of_each_edge_filter():
    step = np.tile(np.arange(100) >= 50, (60, 1))
    assert_allclose(mr8(step, value_range=(0, 1))[:3, :, 49:51], 0.5, atol=1e-6)


def test_only_the_gaussian_sees_brightness():
    assert not mr8(np.full((40, 40), 77)).any()
    assert_allclose(mr8(np.full((40, 40), 51), value_range=(0, 255))[:, 7, 9], np.eye(8)[6] / 5, atol=1e-6)


def test_responses_turn_with_the_image():
    image = texture((90, 120))
    assert_allclose(mr8(np.rot90(image)), np.rot90(mr8(image), axes=(1, 2)), atol=1e-5)


def test_outside_a_mask_is_the_mean_inside_it():
    image, mask = texture((70, 90)), disc((70, 90))
    filled = np.where(mask, image, image[mask].mean())
    assert_allclose(mr8(image, value_range=(0, 255), mask=mask), reference.mr8(filled / 255), atol=2e-6)
    assert_array_equal(mr8(np.where(mask, image, noise(mask.shape)), mask=mask), mr8(image, mask=mask))
