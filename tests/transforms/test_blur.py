import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter

from tests.images import disc, noise
from texcore.transforms import gaussian_blur


@pytest.mark.parametrize("shape", [(1, 1), (3, 50), (61, 47), (20, 30, 3)])
@pytest.mark.parametrize("sigma", [0, 0.4, 1, 2.7, 32])
def test_agrees_with_scipy(shape, sigma):
    image = noise(shape).astype(np.int16) - 100
    assert_allclose(gaussian_blur(image, sigma), gaussian_filter(image * 1.0, sigma, axes=(0, 1)), atol=2e-4)


def test_a_mask_keeps_the_outside_out():
    mask = disc((40, 50))
    assert_allclose(gaussian_blur(np.where(mask, 7, np.nan), 3, mask=mask)[mask], 7, rtol=1e-6)


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_keeps_the_images_units(size):
    assert_allclose(gaussian_blur(np.full((5, 5), size), 1), size, rtol=1e-6)
