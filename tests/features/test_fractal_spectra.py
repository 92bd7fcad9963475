"""The two descriptors that sort pixels into classes and take each class's box dimension."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.images import disc, noise, texture
from tests.reference import fractal as reference
from texcore._algorithms.density import density_slopes
from texcore._core.gate import admit
from texcore.features import _orientation_fractal, multifractal, orientation_fractal

# The share of pixels that rounding may move to another level or template.
MISMATCH = 1e-4
CASES = [
    ((26, 26), "gravel", False),
    ((45, 500), "grass", False),
    ((131, 117), "brick", False),
    ((90, 300), "gravel", True),
]


def case(shape, name, masked):
    mask = None
    if masked:
        mask = disc(shape) & (np.arange(shape[1]) != 100)
        mask[[0, -1], [0, -1]] = True  # so that the grid is centred on the whole image
    return texture(shape, name), mask


@pytest.mark.parametrize(("shape", "name", "masked"), CASES)
def test_multifractal_matches_the_definition(shape, name, masked):
    image, mask = case(shape, name, masked)
    found, expected = multifractal(image, mask=mask), reference.multifractal(image, mask)
    assert found.shape == (78,)
    assert np.abs(found - expected).sum() <= 1e-4 * expected.sum()


def test_few_pixels_change_level():
    for measure in reference.measures(texture((150, 150))):
        found = density_slopes((measure + 1e-3).astype(np.float32), by_area=True)
        expected = reference.density(measure + 1e-3, by_area=True)
        assert (reference.density_levels(found) != reference.density_levels(expected)).mean() <= MISMATCH


def test_a_thin_line_is_a_level_of_dimension_one():
    # Row 12 has density near 1, and is alone in that: every other row is even or in the line's shadow.
    image = np.zeros((42, 42))
    image[12] = 1
    assert multifractal(image, sigma=0, value_range=(0, 1))[0] == pytest.approx(1)


@pytest.mark.parametrize(("shape", "name", "masked"), CASES)
def test_templates_match_the_definition(shape, name, masked):
    image, mask = case(shape, name, masked)
    found = _orientation_fractal._count_templates(admit(image, mask))
    expected = reference.template_counts(image, mask)
    assert_array_equal(found[:, 0].sum(axis=1), expected[:, 0].sum(axis=1))
    assert np.abs(found - expected).sum() <= 2 * MISMATCH * expected.sum()


def test_orientation_fractal_matches_the_definition():
    image = texture((120, 120))
    found, expected = orientation_fractal(image), reference.orientation_fractal(image)
    assert found.shape == (696,)
    assert np.abs(found - expected).sum() <= 1e-4 * np.abs(expected).sum()


def test_the_steepest_gradients_do_not_overflow():
    image = np.kron(np.indices((30, 30)).sum(axis=0) % 2, np.ones((2, 2)))
    assert_allclose(orientation_fractal(image), reference.orientation_fractal(image), atol=1e-12)


@pytest.mark.parametrize(
    ("image", "template"),
    [
        (np.zeros((42, 42)), 255),
        (np.indices((42, 42)).sum(axis=0), 1),
        (np.tile([0, 0, 1, 1], (42, 11)), 17),  # stripes: two opposite directions
    ],
    ids=["flat", "ramp", "stripes"],
)
def test_simple_pictures_fill_the_plane_with_one_template(image, template):
    expected = np.tile(2.0 * np.equal(reference.TEMPLATES, template), 8)
    assert_allclose(orientation_fractal(image, frame=False), expected, atol=1e-12)


def test_the_frame_keeps_distances():
    first, second = texture((90, 90)), texture((90, 90), "brick")
    framed, plain = (
        np.linalg.norm(orientation_fractal(first, frame=frame) - orientation_fractal(second, frame=frame))
        for frame in (True, False)
    )
    assert framed == pytest.approx(plain)


def test_splitting_the_work_changes_nothing(monkeypatch):
    image, mask = case((200, 300), "grass", masked=True)
    expected = orientation_fractal(image, mask=mask)
    monkeypatch.setattr(_orientation_fractal, "_BLOCKS_PER_CALL", 100)
    assert_array_equal(orientation_fractal(image, mask=mask), expected)


@pytest.mark.parametrize("describe", [multifractal, orientation_fractal])
class TestBoth:
    def test_quarter_turns_and_flips(self, describe):
        image = texture((106, 140))
        for moved in (np.rot90(image), image[::-1]):
            assert_allclose(describe(moved), describe(image), atol=2e-3)

    def test_size_and_memory(self, describe):
        large = noise((1200, 1200))
        tracemalloc.start()
        found = describe(large)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 64 * large.size
        assert np.abs(describe(noise((400, 400), seed=1)) - found).mean() < 0.02

    def test_too_small(self, describe):
        with pytest.raises(ValueError, match="at least 26x26"):
            describe(noise((25, 100)))
        with pytest.raises(ValueError, match="mask= is too small"):
            describe(noise((100, 100)), mask=noise((100, 100)) > 20)
