import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.images import disc, noise
from tests.reference.car import halve
from texcore.transforms import gaussian_pyramid


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2), (7, 2), (33, 40), (901, 800)])
def test_matches_scipy(shape):
    expected = noise(shape)
    for level in gaussian_pyramid(expected, 5):
        assert_array_equal(level, expected)
        expected = halve(expected, np.ones(expected.shape, bool))[0]


@pytest.mark.parametrize(("dtype", "gain"), [(np.int16, -100), (np.float32, 0.5), (np.float64, 7e305)])
def test_keeps_units_and_channels(dtype, gain):
    image = noise((20, 31, 3))
    top = gaussian_pyramid(image.astype(dtype) * dtype(gain), 3)[-1]
    assert top.shape == (5, 8, 3)
    assert_allclose(top[..., 1], gain * gaussian_pyramid(image[..., 1], 3)[-1], rtol=1e-14)


def test_a_mask_keeps_the_outside_out():
    plane, mask = noise((40, 51)), disc((40, 51))
    image = np.where(mask[..., None], np.dstack([plane, plane]), np.nan)
    for level in gaussian_pyramid(image, 3, mask=mask):
        assert_array_equal(level.mask[..., 1], ~mask)
        assert_allclose(level.data[mask, 1], plane[mask])
        plane, mask = halve(plane, mask)


def test_the_first_level_is_a_copy():
    image = np.zeros((4, 4))
    assert not np.shares_memory(gaussian_pyramid(image)[0], image)


def test_wrong_levels_are_named():
    with pytest.raises(ValueError, match="levels=0"):
        gaussian_pyramid(noise(), 0)
