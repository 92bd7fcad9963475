import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.feature import local_binary_pattern

from tests.images import disc, noise, texture
from tests.reference import lbp as reference
from texcore import Descriptor
from texcore.features import lbp
from texcore.maps import lbp_codes

RINGS = [(1, 1), (4, 1), (5, 1.5), (8, 1), (8, 3), (12, 2.5), (16, 2), (24, 3), (32, 4), (8, 0.5)]
MAPPINGS = ["none", "u2", "ri", "riu2"]


def interior(codes, radius):
    margin = math.ceil(radius)
    return codes[margin:-margin, margin:-margin]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
@pytest.mark.parametrize(("points", "radius"), RINGS)
def test_codes_follow_the_definition_ties_included(points, radius, dtype):
    image = texture((40, 1100), "brick")
    expected, closest = reference.codes(image, points, radius)
    found = interior(lbp_codes(image.astype(dtype), points, radius, mapping="none"), radius)
    decided = closest > 1e-4
    assert decided.mean() > 0.999
    assert_array_equal(found[decided], expected[decided])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
@pytest.mark.parametrize("radius", [1, 3])
def test_square_codes_follow_the_definition(radius, dtype):
    image = texture((9, 2200), "brick")
    found = lbp_codes(image.astype(dtype), radius=radius, sampling="square", mapping="none")
    assert_array_equal(interior(found, radius), reference.codes(image, 8, radius, "square")[0])


def test_square_code_by_hand():
    assert lbp([[9, 0, 5], [0, 5, 0], [0, 0, 6]], sampling="square", mapping="none")[0b00010101] == 1


@pytest.mark.parametrize("mapping", MAPPINGS[1:])
@pytest.mark.parametrize(("points", "radius"), RINGS)
def test_mappings(points, radius, mapping):
    image = texture((20, 24))
    raw = lbp_codes(image, points, radius, mapping="none")
    expected = [reference.mapped(code, points, mapping) for code in raw.ravel().tolist()]
    assert_array_equal(lbp_codes(image, points, radius, mapping=mapping).ravel(), expected)


@pytest.mark.parametrize("mapping", MAPPINGS)
@pytest.mark.parametrize(("points", "radius"), [(1, 1), (2, 1), (5, 1.5), (8, 1), (12, 2), (16, 2)])
def test_histogram_counts_the_interior_codes(points, radius, mapping):
    image = texture((30, 600))
    describe = Descriptor("lbp", points=points, radius=radius, mapping=mapping)
    bins = [int(name.rpartition("_")[2]) for name in describe.feature_names]
    codes = interior(lbp_codes(image, points, radius, mapping=mapping), radius)
    assert_array_equal(describe(image), np.bincount(codes.ravel(), minlength=bins[-1] + 1)[bins] / codes.size)
    assert describe(image).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("mapping", "method"), [("none", "default"), ("u2", "nri_uniform"), ("ri", "ror"), ("riu2", "uniform")]
)
def test_codes_are_numbered_as_in_scikit_image(mapping, method):
    image = texture((90, 90))
    clear = reference.codes(image + np.random.default_rng(0).random(image.shape) / 1e3, 16, 2)[1] > 1e-2
    ours, theirs = lbp_codes(image, 16, 2, mapping=mapping), local_binary_pattern(image, 16, 2, method)
    assert clear.mean() > 0.7
    assert_array_equal(interior(ours, 2)[clear], interior(theirs, 2)[clear])


def test_lengths():
    rgb = texture((20, 20, 3))
    assert lbp(rgb, 16, 2, grey=True).shape == (243,)
    assert lbp(rgb, 16, 2).shape == (729,)
    assert lbp(rgb, radius=(1, 3), mapping="none", grey=True).shape == (512,)
    assert lbp(rgb, radius=[1, 3], mapping="none").shape == (1536,)
    assert [len(lbp(rgb[..., 0], points, mapping="ri")) for points in (8, 16, 24)] == [36, 4116, 699_252]


def test_planes_then_radii():
    rgb = texture((20, 20, 3))
    parts = [
        lbp(rgb[..., plane], points, radius) for plane in range(3) for points, radius in ((8, 1), (16, 2))
    ]
    assert_array_equal(lbp(rgb, (8, 16), (1, 2)), np.concatenate(parts))


@pytest.mark.parametrize("value", [0, 0.1, 1 / 3, -7.7, 1e9])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_flat_areas_tie(value, dtype):
    assert (lbp_codes(np.full((12, 12), value, dtype), 24, 3, mapping="none") == 2**24 - 1).all()


@pytest.mark.parametrize(
    "store", [np.asarray, lambda image: image / 255, lambda image: image / np.float32(7)]
)
@pytest.mark.parametrize("mapping", ["ri", "riu2"])
@pytest.mark.parametrize(("points", "radius"), [(8, 1), (12, 2.5), (16, 2), (24, 3)])
def test_quarter_turns_change_no_count(points, radius, mapping, store):
    image = store(texture((150, 170), "brick"))
    expected = lbp(image, points, radius, mapping=mapping)
    for turns in (1, 2, 3):
        assert_array_equal(lbp(np.rot90(image, turns), points, radius, mapping=mapping), expected)


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (16, 2), (24, 3)])
def test_crops_offsets_and_gains_change_no_code(points, radius):
    image = texture((150, 170), "brick")
    expected = lbp_codes(image, points, radius, mapping="none")
    for stored in (
        image - image.min(),
        image.astype(np.uint16) * 257,
        image.astype(int) * 9 - 10**12,
        image / 255,
    ):
        assert_array_equal(lbp_codes(stored, points, radius, mapping="none"), expected)
    cropped = lbp_codes(image[13:, 29:], points, radius, mapping="none")
    assert_array_equal(interior(cropped, radius), interior(expected[13:, 29:], radius))


@pytest.mark.parametrize("settings", [{"sampling": "square"}, {"points": 16, "radius": 2}])
def test_mask_counts_whole_neighbourhoods(settings):
    image, mask = texture((60, 70)), np.pad(disc((50, 60)), 5)
    codes = lbp_codes(image, mask=mask, **settings)
    assert_array_equal(
        codes.data, lbp_codes(np.where(mask, image, noise(mask.shape)), mask=mask, **settings).data
    )
    assert 0 < codes.count() < mask.sum()
    found = lbp(image, mask=mask, **settings)
    assert_allclose(found, np.bincount(codes.compressed(), minlength=len(found)) / codes.count())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"radius": 0}, "radius=0"),
        ({"radius": np.nan}, "radius=nan"),
        ({"radius": 30}, "radius=9 or less"),
        ({"radius": (1, 1)}, "twice"),
        ({"points": 33}, "points=33"),
        ({"points": 8.5}, "whole number"),
        ({"points": (8, 16)}, "one for each"),
        ({"points": 32, "mapping": "none"}, "million bins"),
        ({"mapping": "uniform"}, "'riu2'"),
        ({"sampling": "square", "points": 16}, "points=8"),
        ({"grey": "yes"}, "True or False"),
        ({"mask": np.eye(20, dtype=bool)}, "no whole neighbourhood"),
    ],
)
def test_wrong_options(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lbp(noise((20, 20)), **settings)
