import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import texcore
from tests.images import disc, noise, texture
from tests.reference import glcm as reference
from texcore import features, maps
from texcore._algorithms.cooccurrence import HARALICK
from texcore.maps import _windows

IMAGE = texture((13, 19))


@pytest.mark.parametrize(
    ("window", "levels", "offsets", "mask"),
    [
        (7, 32, reference.FOUR_DIRECTIONS, None),
        (3, 2, [(1, -1)], None),
        (9, 5, [(0, -4), (-3, 2), (4, 4)], disc(IMAGE.shape)),
        (3, 8, [(0, 1), (1, 1)], noise(IMAGE.shape) > 110),
        (41, 64, [(2, 0)], None),
    ],
)
def test_every_window_matches_the_definition(window, levels, offsets, mask):
    found = maps.glcm(IMAGE, window, levels=levels, offsets=offsets, mask=mask)
    assert (found.shape, found.dtype) == ((*IMAGE.shape, 13), np.float32)
    assert np.ma.isMaskedArray(found) == (mask is not None)
    grey = np.pad(reference.quantised(IMAGE, levels, None, mask), window // 2, constant_values=-1)
    for y, x in np.ndindex(IMAGE.shape):
        expected = reference.glcm(grey[y : y + window, x : x + window], levels, offsets)
        assert np.ma.is_masked(found[y, x]) == (expected is None or (mask is not None and not mask[y, x]))
        if not np.ma.is_masked(found[y, x]):
            assert_allclose(found[y, x], expected.mean(axis=0), rtol=1e-5, atol=2e-6)


@pytest.mark.parametrize("kind", ["noise", "flat", "extremes"])
def test_the_largest_sums_do_not_overflow(kind):
    image = noise((255, 255))
    image = {"noise": image, "flat": image | 255, "extremes": image // 128 * 255}[kind]
    settings = {"levels": 256, "offsets": [(0, 1)], "value_range": (0, 256)}
    expected = features.glcm(image, **settings)
    assert_allclose(maps.glcm(image, 255, **settings)[127, 127], expected, rtol=1e-5, atol=1e-7)


def test_a_feature_does_not_depend_on_the_others_asked_for():
    every = maps.glcm(IMAGE, 5)
    for index, name in enumerate(HARALICK):
        assert_array_equal(maps.glcm(IMAGE, 5, features=name), every[..., index])
    assert_array_equal(maps.glcm(IMAGE, 5, features=["imc2", "asm"]), every[..., [12, 0]])


def test_threads_and_strips_change_no_bit(monkeypatch):
    image = texture((150, 131))
    texcore.set_num_threads(1)
    expected = maps.glcm(image)
    texcore.set_num_threads(20)
    monkeypatch.setattr(_windows, "_NANOSECONDS_PER_STRIP", 1)
    assert_array_equal(maps.glcm(image), expected)


def test_nothing_outside_the_mask_matters():
    mask = disc(IMAGE.shape)
    assert_array_equal(
        maps.glcm(np.where(mask, IMAGE, np.nan), mask=mask).data, maps.glcm(IMAGE, mask=mask).data
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 8}, "use 7 or 9"),
        ({"window": 257}, "window=257"),
        ({"window": 5, "offsets": [(0, 3)]}, "window=7 or more"),
        ({"features": "energy"}, "'asm'"),
        ({"mask": np.eye(*IMAGE.shape)}, "mask= is too small"),
        ({"image": IMAGE[:1]}, "too small"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        maps.glcm(**{"image": IMAGE} | settings)
