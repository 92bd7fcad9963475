import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.images import PHOTOGRAPHS, noise, texture
from tests.reference import wavelets as reference
from tests.reference.gabor import standardised_planes, statistics
from texcore import features
from texcore.features import dominant_scale, dtcwt, log_polar
from texcore.features._log_polar import basis_energies


@pytest.mark.parametrize("shape", [(64, 64), (113, 200)])
def test_dtcwt_agrees_with_the_definition(shape):
    bands, _ = reference.dual_tree(*standardised_planes(texture(shape)), 6)
    assert_allclose(
        dtcwt(texture(shape)), np.ravel([statistics(level) for level in bands]), 1e-4, 1e-3 * (64 in shape)
    )


@pytest.mark.parametrize("shape", [(64, 64), (45, 83)])
def test_dominant_scale_agrees_with_the_definition(shape):
    bands = reference.steerable_bands(*standardised_planes(noise(shape)))
    assert_allclose(dominant_scale(noise(shape)), np.ravel([statistics(scale) for scale in bands]), rtol=1e-4)


def test_the_strongest_scale_comes_first():
    # Periods of 16 and 4 pixels are the peaks of scales 2 and 0, whose gains are 4 and 1.
    phase = np.pi * (np.arange(64) + 0.5)
    waves = np.tile(np.cos(phase / 8) + 0.1 * np.cos(phase / 2), (64, 1))
    means = dominant_scale(waves, value_range=(0, 1)).reshape(4, 4, 2)[:, 0, 0]
    assert_allclose(means, np.sqrt(0.8 / 2) * np.array([4, 0, 0.1, 0]), atol=1e-4)


def test_a_ramp_puts_no_edge_on_the_border():
    ramp = np.tile(np.linspace(0, 1, 128), (128, 1))
    assert dtcwt(ramp, levels=2).max() < 0.01
    assert dominant_scale(ramp, scales=2).max() < 0.01


@pytest.mark.parametrize(
    ("name", "shape", "levels"),
    [("gravel", (200, 200), 3), ("grass", (113, 200), 3), ("brick", (16, 17), 1), ("brick", (301, 90), 4)],
)
def test_log_polar_agrees_with_scikit_image_and_pywavelets(name, shape, levels):
    image = texture(shape, name)
    assert_allclose(log_polar(image, levels=levels), reference.log_polar(image, levels), atol=1e-5)


@pytest.mark.parametrize("levels", [3, 5])
def test_the_best_basis_ignores_every_row_shift(levels):
    samples = reference.log_polar_samples(texture()).astype(np.float32)
    for shift in (1, 2, 3, 13):
        assert_allclose(
            basis_energies(np.roll(samples, shift, 0), levels), basis_energies(samples, levels), 0, 1e-5
        )


def test_the_best_basis_of_a_spike_and_of_a_constant():
    spike = np.zeros((128, 128), np.float32)
    spike[5, 9] = 128
    assert basis_energies(spike, 3).tolist() == [1 / 128] + [0] * 63
    assert_allclose(basis_energies(np.ones_like(spike), 3), [8] + [0] * 63, atol=1e-5)


@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_log_polar_ignores_a_quarter_turn(name):
    image = texture((150, 170), name)
    assert_allclose(log_polar(np.rot90(image)), log_polar(image), atol=1e-5)


@pytest.mark.parametrize("describe", [dominant_scale, dtcwt, log_polar])
def test_a_constant_image_gives_zeros(describe):
    assert not describe(np.full((64, 64), 0.1)).any()


@pytest.mark.parametrize(
    "name", ["gabor", "opponent_gabor", "slide_gabor", "dominant_scale", "dtcwt", "log_polar"]
)
def test_memory_stays_within_64_bytes_a_pixel(name):
    describe, image = getattr(features, name), texture((601, 499))
    describe(image)
    tracemalloc.start()
    describe(image)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 64 * image.size
