import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.draw import line

import texcore
from tests.images import disc, noise, texture
from tests.reference import fractal as reference
from texcore.features import fractal_dimension

SIDES = [2, 4, 8, 16, 32]
SIZES = [16, 64, 77, 100, 129, 243, 300, 512, 1001]


def sierpinski(size):
    rows, columns = np.ogrid[:size, :size]
    return rows & columns == 0


def placements(shape):
    """A shape alone and off-centre on a larger ground, in every quarter turn."""
    padded = np.pad(shape, ((3, 20), (70, 5)))
    return [np.rot90(image, turns) for image in (shape, padded) for turns in range(4)]


@pytest.mark.parametrize("size", SIZES)
def test_line_square_and_triangle_at_any_size(size):
    cut = 0.07 if size < 256 else 0.04  # at other sizes than powers of two, the triangle loses its tips
    for shape, expected, tolerance in [
        (np.ones((1, size), bool), 1, 1e-12),
        (np.eye(size, dtype=bool), 1, 0.025),
        (np.ones((size, size), bool), 2, 1e-12),
        (sierpinski(size), np.log2(3), cut if size & (size - 1) else 1e-12),
    ]:
        assert_allclose(
            [fractal_dimension(image)[0] for image in placements(shape)], expected, atol=tolerance
        )


@pytest.mark.parametrize("rise", range(0, 300, 23))
def test_a_line_at_any_angle_is_near_one(rise):
    image = np.zeros((300, 300), bool)
    image[line(0, 0, rise, 299)] = True
    assert fractal_dimension(image)[0] == pytest.approx(1, abs=0.1)


def test_hand_worked_sets():
    point = np.zeros((16, 16), bool)
    assert_array_equal(fractal_dimension(point), [0, 1])
    assert_array_equal(fractal_dimension(~point), [2, 1])
    point[3, 4] = True
    assert_array_equal(fractal_dimension(point), [0, 4])  # one box of four holds all the mass
    point[:8] = True
    assert_array_equal(fractal_dimension(point), [2, 2])
    assert_array_equal(fractal_dimension([[1]]), [0, 1])


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("shape", [(320, 320), (263, 321), (5, 4500), (4500, 5), (300, 63), (257, 2049)])
def test_binary_matches_the_definition(shape, masked):
    mask = disc(shape) & (noise(shape, seed=1) > 2) if masked else None
    for members, sides, box in [
        (texture(shape) > 170, SIDES, 8),
        (noise(shape) < 1, [1, 2, 4, 8, 16, 32, 64], 64),
        (texture(shape, "brick") < 100, [4, 8], 2),
    ]:
        found = fractal_dimension(
            members, smallest_box=sides[0], largest_box=sides[-1], lacunarity_box=box, mask=mask
        )
        assert_allclose(found, reference.binary_dimension(members, sides, box, mask), rtol=1e-5)


@pytest.mark.parametrize("step", [2, 4, 8, 16, 32])
def test_grids_from_other_corners_that_differ_only_in_large_boxes(step):
    shape, sides = (256 + step, 1024 + 3 * step), [2, 4, 8, 16, 32, 64]
    for seed in range(4):
        members = np.random.default_rng(seed).random(shape) < 0.2 / step**2
        members[0, 0] = members[-1, -1] = True
        expected = reference.binary_dimension(members, sides)
        assert_allclose(fractal_dimension(members, largest_box=64), expected, rtol=1e-5)


def test_small_sets_anywhere_use_the_boxes_that_fit():
    random = np.random.default_rng(0)
    for _ in range(100):
        shape, before, after = random.integers(1, 140, (3, 2))
        patch = random.random(shape) < random.random() ** 3
        patch[0, 0] = patch[-1, -1] = True
        members = np.pad(patch, np.transpose([before, after]))
        sides = [side for side in SIDES if 4 * side <= shape.max()]
        expected = reference.binary_dimension(members, sides if len(sides) > 1 else [1, 2])
        assert_allclose(fractal_dimension(members), expected, rtol=1e-5, atol=1e-12)


def test_a_two_valued_image_is_binary_however_it_is_stored():
    for members in (sierpinski(100), ~sierpinski(100), np.ones((20, 20), bool), np.zeros((20, 20), bool)):
        grey = members.astype(np.uint8) * 255
        for stored in (grey, grey.astype(np.uint16) * 257, 1 * members, 0.5 * members, np.dstack([grey] * 3)):
            assert_array_equal(fractal_dimension(stored), fractal_dimension(members))
    assert_array_equal(fractal_dimension(np.where(sierpinski(64), 9, -4)), fractal_dimension(sierpinski(64)))


def test_a_boolean_image_of_two_colours_is_binary():
    members = sierpinski(64)
    green_on_red = np.dstack([~members, members, np.zeros_like(members)])
    assert_array_equal(fractal_dimension(green_on_red), fractal_dimension(members))


def test_threads_change_no_bit_and_miss_no_third_value():
    image = (texture((2200, 2100)) > 150).astype(np.uint8)
    halves = image.copy()
    halves[1100:] *= 3
    texcore.set_num_threads(1)
    expected = fractal_dimension(image)
    for count in (2, 3):
        texcore.set_num_threads(count)
        assert_array_equal(fractal_dimension(image), expected)
        with pytest.raises(ValueError, match="threshold it"):
            fractal_dimension(halves, "binary")


def test_the_outline_of_a_mask_has_no_dimension_of_its_own():
    assert_allclose(fractal_dimension(np.ones((150, 170), bool), mask=disc((150, 170))), [2, 1])


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("shape", [(129, 129), (150, 1100), (203, 182)])
def test_differential_matches_the_definition(shape, masked):
    image, mask = texture(shape), disc(shape) if masked else np.ones(shape, bool)
    mask[0, :] = mask[:, 0] = True  # so that the grid starts at the image's corner
    expected = reference.differential_dimension(image, SIDES, 8, mask)
    for stored in (image, image.astype(np.uint16) * 257, np.float32(image / 255), image - 0.5):
        assert_allclose(fractal_dimension(stored, mask=mask), expected, rtol=1e-5)


@pytest.mark.parametrize("size", [9, 20, 100, 257])
def test_a_plane_has_dimension_two(size):
    rows, columns = np.ogrid[:size, :size]
    assert_allclose(fractal_dimension(rows + 3 * columns), [2, 1], atol=1e-5)
    assert_array_equal(fractal_dimension(0 * rows * columns, "differential"), [2, 1])


def test_a_checkerboard_surface_fills_space():
    assert_allclose(fractal_dimension(np.indices((65, 65)).sum(axis=0) % 2, "differential"), [3, 1])


def test_rougher_brownian_surfaces_have_higher_dimensions():
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(512), np.fft.fftfreq(512)))
    frequency[0, 0] = np.inf
    spectrum = np.fft.fft2(noise((512, 512)))
    hursts = np.array([0.8, 0.5, 0.2])
    found = [fractal_dimension(np.fft.ifft2(spectrum / frequency ** (h + 1)).real)[0] for h in hursts]
    assert (np.diff(found) > 0.1).all()
    assert_allclose(found, 3 - hursts, atol=0.3)


def test_a_texture_keeps_its_values_at_any_size():
    small, large = noise((200, 200)), noise((1500, 1500), seed=1)
    assert_allclose(fractal_dimension(small), fractal_dimension(large), atol=0.01)
    assert_allclose(fractal_dimension(small < 20), fractal_dimension(large < 20), atol=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "grey"}, "method='grey'"),
        ({"method": "binary"}, "threshold it"),
        ({"largest_box": 24}, "power of two"),
        ({"largest_box": 128}, "largest_box=128"),
        ({"smallest_box": 32}, "less than largest_box"),
        ({"smallest_box": 1}, "grey image"),
        ({"lacunarity_box": 1}, "lacunarity_box=1"),
        ({"lacunarity_box": 64}, "too small"),
        ({"mask": np.eye(40, dtype=bool)}, "mask= is too small"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fractal_dimension(noise((40, 40)), **options)
