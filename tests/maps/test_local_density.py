import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.images import disc, noise, texture
from tests.reference import fractal as reference
from texcore._algorithms.density import density_slopes
from texcore.maps import local_density


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (20, 256), (9, 257), (30, 600)])
def test_slopes_match_the_definition_over_a_wide_range(shape):
    measure = np.random.default_rng(0).normal(size=shape).astype(np.float32) ** 9
    assert_allclose(density_slopes(measure), reference.density(measure), atol=2e-5)


@pytest.mark.parametrize("radius", [2, 5, 8])
def test_map_matches_the_definition(radius):
    image = texture((40, 70))
    expected = reference.density(reference.unit(image) + 1e-3, radius=radius, by_area=True)
    found = local_density(image, radius)
    assert found.dtype == np.float32
    assert_allclose(found, expected, atol=5e-5)


def test_masked_map_averages_the_selected_pixels():
    image, mask = texture((50, 60)), disc((50, 60)) & (noise((50, 60)) > 50)
    expected = reference.density(reference.unit(image, mask) + 1e-3, mask, by_area=True)
    found = local_density(np.where(mask, image, np.nan), mask=mask)
    assert_array_equal(found.mask, ~mask)
    assert_allclose(found.data, np.where(mask, expected, 0), atol=5e-5)


def test_plane_line_and_point():
    image = np.zeros((41, 41))
    assert_allclose(local_density(image), 2, atol=1e-5)
    image[20, 20] = 1
    assert local_density(image, value_range=(0, 1))[20, 20] == pytest.approx(0, abs=0.1)
    image[20] = 1
    assert_allclose(local_density(image, value_range=(0, 1))[20], 1, atol=0.1)


def test_two_discs_by_hand():
    # The disc of 5 pixels holds the centre's mass; that of 13 also holds the one two pixels away.
    image = np.zeros((9, 9))
    image[4, 4] = image[4, 6] = 1
    expected = np.log(2.013 / 1.005) / np.log(np.sqrt(13 / 5))
    assert local_density(image, 2, value_range=(0, 1))[4, 4] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("radius", [1, 9])
def test_radius_is_checked(radius):
    with pytest.raises(ValueError, match=f"radius={radius}"):
        local_density(noise((20, 20)), radius)
