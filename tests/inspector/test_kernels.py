"""Each kernel against its NumPy definition, on shapes that leave every kind of remainder."""

from importlib.resources import files

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter

from tests.inspector.flaws import cloth
from tests.reference import inspection as reference
from texcore._core.kernels import inspection as kernel
from texcore.inspector import _cells, _grid, _network, _normal

SHAPES = [(1, 1), (1, 9), (2, 3), (7, 1), (5, 33), (18, 29), (13, 64)]


def noise(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


@pytest.mark.parametrize("shape", SHAPES)
def test_halving_and_enlarging_on_odd_input(shape):
    planes = noise(2, *shape)
    assert_allclose(_grid.halve(planes), [reference.halve(plane) for plane in planes], atol=1e-5)
    for factor, short in ((2, 0), (2, 1), (4, 0), (4, 3)):
        size = tuple(factor * side - short for side in shape)
        expected = [reference.enlarge(plane, factor, size) for plane in planes]
        assert_allclose(_grid.enlarge(planes, factor, size), expected, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_energies_on_odd_input(shape):
    image = noise(*shape)
    found = np.empty((_cells.ENERGIES.stop, -(-shape[0] // 4), -(-shape[1] // 4)), np.float32)
    _cells._energies(image, 0.002, found)
    planes = np.stack([image, image - gaussian_filter(image, 2)])
    before, after = _cells._fixed_filters()
    expected = [
        reference.energies(planes, taps, 1 if index < 8 else 2) for index, taps in enumerate(before + after)
    ]
    assert_allclose(np.delete(found, _cells.RESIDUALS, 0), np.concatenate(expected), rtol=1e-3, atol=1e-5)


def test_the_predictor_removes_a_weave_and_keeps_noise():
    rows, columns = np.indices((96, 96))
    weave = np.float32(np.sin(rows * 0.9) * np.sin(columns * 1.1))
    for image, low, high in ((weave + 0.02 * noise(96, 96), 0, 0.02), (noise(96, 96), 0.8, 1.2)):
        found = np.empty((_cells.ENERGIES.stop, 24, 24), np.float32)
        _cells._energies(image, 0.002, found)
        inner = found[:, 3:-3, 3:-3]
        assert low < inner[_cells.RESIDUALS].sum() / inner[_cells.SPOTS].sum() < high


@pytest.mark.parametrize("shape", SHAPES)
def test_comparison_on_odd_input(shape):
    count = _cells.n_features(3)
    rules, averaged = _normal._rules(count)
    labels = np.arange(shape[0] * shape[1], dtype=np.int32) % 7
    bounds = np.abs(noise(count, kernel.N_VIEWS, 3))
    given = noise(count, *shape), bounds, labels, noise(2, count, 7), noise(count, count), rules, averaged
    found = np.empty((kernel.N_VIEWS * len(averaged) + 3, *shape), np.float32)
    scratch = np.empty((min(2, shape[0]), (count + 5) * shape[1] + 26), np.float32)
    kernel.compare(*given, np.full(13, 1 / 25, np.float32), scratch, found)
    assert_allclose(found, reference.compare(*given, 25), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_network_on_odd_input(shape):
    evidence = [noise(_normal.N_EVIDENCE, *(-(-side // 2**level) for side in shape)) for level in range(4)]
    with np.load(files("texcore.inspector") / "network_v1.npz") as weights:
        assert_allclose(
            _network.log_odds(evidence), reference.network(weights, evidence), rtol=1e-3, atol=1e-3
        )


def test_a_line_raises_the_energy_of_its_own_sign_and_direction():
    image = cloth(0, (64, 64)).astype(np.float32)
    image[:, 33] = 10
    before, after = (
        _cells.describe(planes[None], None, 1)[0].values for planes in (np.float32(cloth(0, (64, 64))), image)
    )
    rise = (after - before)[_cells.LINES, 4:12, 8].mean(axis=1)
    assert divmod(rise.argmax(), 2) == (4, 1)  # upright, dark
