import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import fft

from texcore._algorithms.cosines import cosine_transform, padded_planes


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 3), (5, 4), (16, 32), (45, 50), (120, 75), (7, 200), (360, 41), (97, 14)], ids=str
)
def test_agrees_with_scipy(shape, inverse):
    values = np.random.default_rng(0).normal(size=(3, *shape))
    planes = padded_planes(*values.shape)
    planes[:] = np.nan
    planes[:, :, : shape[1]] = values
    cosine_transform(planes, shape[1], inverse=inverse)
    expected = (fft.idctn if inverse else fft.dctn)(values, axes=(1, 2), norm="forward")
    assert_allclose(planes[:, :, : shape[1]], expected, atol=1e-6 * np.abs(expected).max())
