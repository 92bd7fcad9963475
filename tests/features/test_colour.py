import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import wasserstein_distance

import texcore
from tests.images import disc, noise, texture
from texcore.features import color_histogram


def test_bytes_fall_in_bins_of_two():
    image = noise((37, 53, 3))
    counts = np.array([np.bincount(image[..., plane].ravel() // 2, minlength=128) for plane in range(3)])
    assert_array_equal(color_histogram(image), counts.cumsum(axis=1).ravel() / (37 * 53))
    assert_array_equal(color_histogram(image, cumulative=False), counts.ravel() / (37 * 53))


@pytest.mark.parametrize("bins", [15, 128, 255, 256])
@pytest.mark.parametrize(
    ("store", "value_range"),
    [
        (lambda image: image, (0, 255)),
        (lambda image: image.astype(">u2") * 257, (0, 65535)),
        (lambda image: image.astype(np.int16) - 100, (-100, 155)),
        (lambda image: (image / 255).astype(np.float32), (0, 1)),
        (lambda image: image / 255, (0, 1)),
        (lambda image: image * 1e300, (0, 255e300)),
    ],
)
def test_storage_does_not_matter_given_its_range(store, value_range, bins):
    image = noise((60, 70, 3))
    expected = np.minimum(image.astype(int) * bins // 255, bins - 1).reshape(-1, 3).T
    expected = np.concatenate([np.bincount(plane, minlength=bins) for plane in expected]) / (60 * 70)
    found = color_histogram(store(image), bins=bins, cumulative=False, value_range=value_range)
    assert_array_equal(found, expected)


def test_values_beyond_the_range_count_in_the_end_bins():
    image = np.array([[-1e30, 0.3, 0.6, 1, 7]])
    assert_array_equal(color_histogram(image, bins=4, value_range=(0, 1)), [0.2, 0.4, 0.6, 1])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_mask_selects_pixels(dtype):
    image, mask = texture((45, 51, 3)).astype(dtype), disc((45, 51))
    expected = color_histogram(image[mask][None], value_range=(0, 255))
    assert_array_equal(color_histogram(image, mask=mask, value_range=(0, 255)), expected)


def test_grey_takes_the_luma():
    red = np.full((2, 2, 3), (255, 0, 0), np.uint8)
    assert color_histogram(red, grey=True, cumulative=False).argmax() == 76 // 2


def test_l1_is_the_earth_movers_distance():
    images, describe = (
        [texture(name=name) for name in ("brick", "grass")],
        texcore.Descriptor("color_histogram"),
    )
    rows = describe.extract(images)
    expected = wasserstein_distance(*(image.ravel() // 2 for image in images))
    assert_allclose(describe.distances(rows, rows)[0, 1], expected)


def test_threads_change_nothing():
    image = noise((1000, 1001, 3))
    texcore.set_num_threads(1)
    expected = color_histogram(image)
    texcore.set_num_threads(3)
    assert_array_equal(color_histogram(image), expected)


@pytest.mark.parametrize("dtype", [np.uint16, np.int8, np.int64, np.float32, bool])
def test_other_dtypes_need_a_range(dtype):
    with pytest.raises(ValueError, match="needs value_range"):
        color_histogram(noise((8, 8)).astype(dtype))


@pytest.mark.parametrize(
    "options", [{"bins": 1}, {"bins": 10**9}, {"cumulative": 1}, {"value_range": (9, 0)}]
)
def test_wrong_options_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        color_histogram(noise(), **options)
