"""A few wild values neither set an image's scale nor reach its filters; real structure stays as it is."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from tests.images import disc, noise, texture
from texcore import Descriptor, maps
from texcore._core.gate import admit, without_outliers
from texcore._core.kernels import survey
from texcore.descriptor import CATALOGUE
from texcore.io import read_image

SHAPE = (160, 150)
GRASS = texture(SHAPE, "grass")
TEN_BITS = GRASS.astype(np.uint16) * 4


def put(image, *changes):
    image = image.copy()
    for where, value in changes:
        image[where] = value
    return image


def scattered(count, seed=0):
    return np.unravel_index(np.random.default_rng(seed).choice(GRASS.size, count, replace=False), SHAPE)


COLUMN, ROW, SPOT = np.s_[:, 60], np.s_[30], np.s_[50, 70]
COLOUR = np.dstack([TEN_BITS, texture(SHAPE, "gravel"), TEN_BITS[::-1]])
FAULTS = {
    "hot": (TEN_BITS, (SPOT, 65535)),
    "hot corner": (TEN_BITS, ((0, 0), 65535)),
    "many hot": (TEN_BITS, (scattered(120), 4095)),
    "unequal hot": (TEN_BITS, (scattered(30), np.linspace(4000, 65535, 30))),
    "some only mildly hot": (GRASS // 4 + np.uint16(0), (scattered(60), np.geomspace(170, 65535, 60))),
    "cluster": (TEN_BITS, (np.s_[20:23, 20:23], 65535)),
    "patch": (TEN_BITS, (np.s_[20:32, 20:35], 65535)),
    "hot and dead": (TEN_BITS + 9000, (scattered(5), 65535), (scattered(5, seed=1), 0)),
    "column": (TEN_BITS, (COLUMN, 65535)),
    "edge column": (TEN_BITS, (np.s_[:, 0], 65535)),
    "half a column": (TEN_BITS, (np.s_[80:, 60], 65535)),
    "lifted column": (TEN_BITS, (COLUMN, TEN_BITS[COLUMN] + 9000)),
    "two columns and a dead row": (TEN_BITS + 9000, (np.s_[:, 60:62], 65535), (ROW, 0)),
    "8-bit column": (GRASS, (COLUMN, 255)),
    "8-bit dead row": (GRASS, (ROW, 0)),
    "dim 8-bit": (GRASS // 6, (scattered(5), 255)),
    "signed": (TEN_BITS.astype(">i2") - 500, (scattered(300), -9999)),
    "wide integers": (GRASS.astype(np.int64), (SPOT, -(2**63)), (ROW, 2**62)),
    "float32": (np.float32(GRASS / 255), (SPOT, -3.4e38), (ROW, -9999), ((9, 9), 50)),
    "float64": (GRASS / 255, (SPOT, np.finfo(float).min), ((9, 9), np.finfo(float).max)),
    "noise": (noise(SHAPE).astype(np.uint16), (scattered(6), 65535), (COLUMN, 4095)),
    "one channel": (COLOUR, ((50, 70, 1), 4095), (np.s_[:, 60, 2], 65535)),
    "all channels": (COLOUR, (SPOT, 65535)),
}


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("fault", FAULTS)
def test_only_the_faulty_pixels_are_replaced(fault, masked):
    clean, *changes = FAULTS[fault]
    image, mask = put(clean, *changes), disc(SHAPE) if masked else np.ones(SHAPE, bool)
    before = image.copy()
    found = without_outliers(image, mask)
    assert_array_equal(image, before)
    assert found.dtype == image.dtype
    assert_array_equal(found[image == clean], clean[image == clean])
    assert_array_equal(found[~mask], image[~mask])
    assert clean.min() <= found[mask].min() <= found[mask].max() <= clean.max()
    error = admit(image, mask, grey=True).standardised() - admit(clean, mask, grey=True).standardised()
    assert np.mean(error**2) < 0.02


def stars(count, sigma):
    light = put(np.zeros(SHAPE), (scattered(count), np.geomspace(500, 60000, count)))
    return ndimage.gaussian_filter(light, sigma) + GROUND


GROUND = np.random.default_rng(0).normal(100, 2, SHAPE)
REAL = {
    "stars": stars(12, 1.5),
    "sharp stars": stars(5, 0.6),
    "dots": put(GROUND, (scattered(60), 5000)),
    "discs": np.where(
        ndimage.binary_dilation(put(GROUND < 0, (scattered(4), True)), iterations=3), 65535, GROUND
    ),
    "crack": put(TEN_BITS, ((np.arange(150), np.arange(150)), 65535)),
    "scratch on noise": put(GROUND, (np.s_[80, 20:120], 255)),
    "grid": put(TEN_BITS, (np.s_[:, 5::10], 65535)),
    "frame": np.pad(GRASS, 2),
    "impulse": put(np.zeros(SHAPE), (SPOT, 1e30)),
    "binary": put(np.zeros(SHAPE, np.uint16), (COLUMN, 65535), (scattered(3), 65535)),
    "dots of any height": put(np.zeros(SHAPE), (scattered(9), 3.0 ** np.arange(9))),
    "photon counts": np.random.default_rng(0).poisson(0.02, SHAPE),
    "speckle": np.random.default_rng(0).lognormal(size=SHAPE),
    "huge units": GRASS * 1e30,
    "through a no-data value": GRASS.astype(int) * 9 - 9 * int(GRASS.min()) - 999,
}


@pytest.mark.parametrize("name", REAL)
def test_real_structure_is_left_alone(name):
    assert without_outliers(REAL[name]) is REAL[name]


def test_a_hot_pixel_among_stars_is_told_from_them():
    image = put(stars(12, 1.5), (SPOT, 65535))
    assert np.argwhere(without_outliers(image) != image).tolist() == [list(SPOT)]


def test_no_photograph_is_changed(real_data):
    paths = sorted(real_data.glob("kth-tips-*/**/*.png"))
    assert any("aluminium_foil" in str(path) for path in paths)
    for path in paths[::3]:
        image = read_image(path)
        assert without_outliers(image) is image, path


@pytest.mark.parametrize("value", [-9999, -9999.9, -3.4e38])
@pytest.mark.parametrize("area", [np.s_[:20, :30], np.s_[:, :110]])
def test_an_area_of_no_data_is_masked(area, value):
    image = put(np.float32(GRASS / 255), (area, value))
    found, expected = admit(image), admit(image, image >= 0)
    assert_array_equal(found.standardised(), expected.standardised())
    assert_array_equal(found.mask, expected.mask)
    assert_array_equal(without_outliers(image).mask, image < 0)
    assert_array_equal(maps.car_surprise(image).mask, maps.car_surprise(image, mask=image >= 0).mask)


@pytest.mark.parametrize("fault", ["hot", "float32", "float64", "signed", "all channels"])
def test_kept_outliers_stand_out_on_the_robust_scale(fault):
    clean, *changes = FAULTS[fault]
    image = put(clean, *changes)
    found, expected = (admit(each, grey=True, outliers="keep").standardised() for each in (image, clean))
    faulty = (image != clean).reshape(*SHAPE, -1).any(axis=2)
    assert_allclose(found[~faulty], expected[~faulty], atol=0.02)
    assert 20 < abs(found[faulty]).min() <= abs(found).max() < 1001


def test_value_range_takes_every_pixel_as_it_is():
    image = put(TEN_BITS, (SPOT, 65535))
    assert_array_equal(admit(image, value_range=(0, 1024)).planes[0], image)


@pytest.mark.parametrize("name", sorted(set(CATALOGUE) - {"color_histogram"}))
def test_every_descriptor_sees_past_outliers(name):
    clean, other = (texture(SHAPE, each).astype(np.float32) for each in ("grass", "gravel"))
    faulty = [put(clean, (SPOT, 65535)), put(clean, (SPOT, -3.4e38), (COLUMN, -9999))]
    descriptor = Descriptor(name).fit([clean, other], ["grass", "gravel"])
    rows = descriptor.extract([clean, other, *faulty])
    gaps = abs(rows - rows[0]).sum(axis=1)
    assert gaps[2:].max() < 0.5 * gaps[1]


@pytest.mark.parametrize("function", [maps.glcm, maps.gabor_energy, maps.local_density, maps.car_surprise])
def test_maps_change_only_near_the_spot(function):
    clean, found = function(TEN_BITS), function(put(TEN_BITS, (SPOT, 65535)))
    assert abs(found - clean)[100:].mean() < 0.01 * clean.std()


@pytest.mark.parametrize("fault", ["hot", "hot corner", "column", "float32", "one channel"])
def test_car_surprise_still_shows_them(fault):
    clean, *changes = FAULTS[fault]
    image = put(clean, *changes)
    faulty, surprise = (image != clean).reshape(*SHAPE, -1).any(axis=2), maps.car_surprise(image)
    assert surprise[faulty].min() > 3 * surprise[~faulty].max()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
def test_the_survey_agrees_with_numpy(dtype):
    plane = (noise((37, 53)) // 2 + 9).astype(dtype)
    plane[5], plane[:, [0, 7, 8]], plane[-1, -1] = 200, 200, 1
    low, high, *bulk, n_stuck = survey.survey(plane, None, 99)
    assert (low, high, n_stuck) == (1, 200, 3)
    assert_allclose(bulk, np.quantile(plane, [1 / 8, 7 / 8]), atol=15)
