import tracemalloc

import mahotas
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.feature import graycomatrix, graycoprops

import texcore
from tests.images import disc, noise, texture
from tests.reference import glcm as reference
from texcore.features import glcm

IMAGE = texture((67, 93))
OFFSETS = [(0, 3), (2, -1), (-5, -5), (1, 0), (-1, 7), (0, -1)]


def test_haralicks_own_example():
    image = [[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]]
    horizontal = np.array([[4, 2, 1, 0], [2, 4, 0, 0], [1, 0, 6, 1], [0, 0, 1, 2]])
    rising = np.array([[4, 1, 0, 0], [1, 2, 2, 0], [0, 2, 4, 1], [0, 0, 1, 0]])
    found = glcm(image, levels=4, value_range=(0, 4), average=False).reshape(4, 13)
    assert_allclose(found[0, :2], [84 / 24**2, 14 / 24])
    assert_allclose(found[:2], [reference.haralick(horizontal), reference.haralick(rising)])


@pytest.mark.parametrize("levels", [2, 7, 32, 256])
@pytest.mark.parametrize(
    "mask", [None, disc(IMAGE.shape), noise(IMAGE.shape) > 90], ids=["all", "disc", "holes"]
)
@pytest.mark.parametrize("value_range", [None, (50, 180)])
def test_matches_the_definition(levels, mask, value_range):
    expected = reference.glcm(reference.quantised(IMAGE, levels, value_range, mask), levels, OFFSETS)
    settings = {"levels": levels, "offsets": OFFSETS, "value_range": value_range, "mask": mask}
    assert_allclose(glcm(IMAGE, average=False, **settings), expected.ravel(), rtol=1e-8, atol=1e-12)
    assert_allclose(glcm(IMAGE, **settings), expected.mean(axis=0), rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("value_range", [(0, 256), (0, 255)])
def test_matches_mahotas(value_range):
    expected = mahotas.features.haralick(IMAGE // 8, use_x_minus_y_variance=True, return_mean=True)
    assert_allclose(glcm(IMAGE, value_range=value_range), expected, rtol=1e-10)


def test_matches_scikit_image():
    counts = graycomatrix(IMAGE // 8, [1], -np.pi / 4 * np.arange(4), 32, symmetric=True)
    found = glcm(IMAGE, value_range=(0, 256), average=False).reshape(4, 13)
    for column, name in enumerate(["ASM", "contrast", "correlation", "variance", "homogeneity"]):
        assert_allclose(found[:, column], graycoprops(counts, name)[0], rtol=1e-10)


def test_quarter_turns_and_mirrors_leave_the_average():
    for turned in (np.rot90(IMAGE), IMAGE[::-1], IMAGE.T):
        assert_allclose(glcm(turned), glcm(IMAGE), rtol=1e-12)


@pytest.mark.parametrize("value", [0, 3, -0.7, 1e9])
def test_a_constant_image_sits_in_the_middle_level(value):
    assert_array_equal(glcm(np.full((5, 6), value)), [1, 0, 1, 0, 1, 32, 0, 0, 0, 0, 0, 0, 0])


def test_bands_of_threads_meet_without_a_gap():
    image = texture((40, 30_000))
    offsets = [(25, 3), (0, 1), (-39, 0)]
    texcore.set_num_threads(1)
    expected = glcm(image, offsets=offsets)
    texcore.set_num_threads(7)
    assert_array_equal(glcm(image, offsets=offsets), expected)


def test_memory_is_a_few_rows():
    image = texture((1500, 1500)).astype(np.uint16) * 257
    texcore.set_num_threads(1)
    tracemalloc.start()
    glcm(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * image[0].nbytes


def test_a_spec_takes_offsets_as_a_flat_run():
    describe = texcore.Descriptor("glcm:offsets=0,1,-2,2,average=false")
    assert_array_equal(describe(IMAGE), glcm(IMAGE, offsets=np.array([[0, 1], [-2, 2]]), average=False))
    assert describe.feature_names[14] == "glcm_y-2_x2_contrast"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"levels": 257}, "levels=257"),
        ({"offsets": [(0, 0)]}, "itself"),
        ({"offsets": [(0, 1), (0, -1)]}, "opposite"),
        ({"offsets": [1, 2, 3]}, "pairs"),
        ({"offsets": 1}, "pairs"),
        ({"offsets": [(0, 1), 2]}, "pairs"),
        ({"offsets": [(0.7, 0.7)]}, "whole number"),
        ({"offsets": [(67, 0)]}, "too small"),
        ({"mask": np.eye(*IMAGE.shape, dtype=bool)}, r"no pair at the offset \(0, 1\)"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        glcm(IMAGE, **settings)
