import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.draw import circle_perimeter, line

import texcore
from tests.images import disc, noise, texture
from tests.reference import fractal as reference
from texcore.features import _fractal_dimension, fractal_dimension

SIDES = [2, 4, 8, 16, 32]
SIZES = [16, 64, 77, 100, 129, 243, 257, 300, 512, 1001]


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


def curves(size):
    """Sets of dimension 1 that fill a bounding box of about this side."""
    blank, end = np.zeros((size, size), bool), size - 1
    outline = ~np.pad(~blank[2:, 2:], 1)
    strokes = [
        [line(0, 0, end, 0), line(end, 0, end, end)],
        [line(0, 0, end, 0), line(end, 0, end, end), line(0, end, end, end)],
        [line(9, 0, 9, end), line(0, 20, end, 20)],
        [line(0, 0, 0, end), line(end, 0, end, end)],
        [line(0, 0, end, 9), line(end, 9, size // 2, end), line(size // 2, end, 0, 0)],
        [circle_perimeter(end // 2, end // 2, end // 2)],
        *([line(0, 0, 0, end), (row, 30)] for row in (2, 5, 16, 33, end)),
        *([line(0, 0, rise, end)] for rise in range(5, size, size // 6)),
    ]
    for parts in strokes:
        image = blank.copy()
        for part in parts:
            image[part] = True
        yield image
    yield outline
    yield np.vstack([outline[: size // 2], outline[:1]])


@pytest.mark.parametrize("size", [50, 64, 65, 97, 129, 200, 257, 258, 411])
def test_curves_have_dimension_one_wherever_they_lie(size):
    for index, curve in enumerate(curves(size)):
        found = [fractal_dimension(image)[0] for image in placements(curve)]
        assert_allclose(found, 1, atol=0.05, err_msg=f"curve {index}")


def test_a_curve_along_the_edge_of_a_mask_has_dimension_one():
    mask, image = np.ones((2, 200, 200), bool)
    mask[:128, 65:] = False
    image[:] = False
    image[:129, 64] = image[128, 64:] = True
    assert fractal_dimension(image, mask=mask)[0] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("shape", [(257, 257), (33, 300), (129, 70)])
def test_a_filled_rectangle_has_dimension_two(shape):
    assert_allclose([fractal_dimension(image)[0] for image in placements(np.ones(shape, bool))], 2)


def test_hand_worked_sets():
    point = np.zeros((16, 16), bool)
    assert_array_equal(fractal_dimension(point), [0, 1])
    assert_array_equal(fractal_dimension(~point), [2, 1])
    point[3, 4] = True
    assert_array_equal(fractal_dimension(point), [0, 4])  # one box of four holds all the mass
    point[:8] = True
    assert_array_equal(fractal_dimension(point), [2, 2])
    assert_array_equal(fractal_dimension([[1]]), [0, 1])


@pytest.fixture
def plain_slope(monkeypatch):
    """Fit even a set of curves as any other, as the reference does."""
    monkeypatch.setattr(_fractal_dimension, "_curve_dimension", lambda counts: None)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("shape", [(320, 320), (263, 321), (5, 4500), (4500, 5), (300, 63), (257, 2049)])
def test_binary_matches_the_definition(shape, masked, plain_slope):
    mask = disc(shape) & (noise(shape, seed=1) > 2) if masked else None
    for members, sides, box in [
        (texture(shape) > 170, SIDES, 8),
        (noise(shape) < 1, [1, 2, 4, 8, 16, 32, 64], 64),
        (texture(shape, "brick") < 100, [4, 8], 2),
    ]:
        found = fractal_dimension(
            members, smallest_box=sides[0], largest_box=sides[-1], lacunarity_box=box, mask=mask
        )
        dimension, lacunarity = reference.binary_dimension(members, sides, box, mask)
        assert found[0] == pytest.approx(dimension, abs=0.01 if masked else 1e-9)
        assert found[1] == pytest.approx(lacunarity, rel=1e-5)


@pytest.mark.parametrize("step", [2, 4, 8, 16, 32])
def test_grids_from_other_corners_that_differ_only_in_large_boxes(step):
    shape, sides = (256 + step, 1024 + 3 * step), [2, 4, 8, 16, 32, 64]
    for seed in range(4):
        members = np.random.default_rng(seed).random(shape) < 0.2 / step**2
        members[0, 0] = members[-1, -1] = True
        expected = reference.binary_dimension(members, sides)
        assert_allclose(fractal_dimension(members, largest_box=64), expected, rtol=1e-5)


def test_small_sets_anywhere_use_the_boxes_that_fit(plain_slope):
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
def test_surfaces_match_the_definitions(shape, masked):
    image, mask = texture(shape), disc(shape) if masked else np.ones(shape, bool)
    mask[0, :] = mask[:, 0] = True  # so that the grid starts at the image's corner
    expected = reference.differential_dimension(image, SIDES, 8, mask)
    by_variogram = reference.variogram_dimension(image, SIDES, mask)
    for stored in (image, image.astype(np.uint16) * 257, np.float32(image / 255), image - 0.5):
        for method in ("differential", "boxes"):
            assert_allclose(fractal_dimension(stored, method, mask=mask), expected, rtol=1e-5)
        assert_allclose(fractal_dimension(stored, mask=mask), [by_variogram, expected[1]], rtol=1e-5)


@pytest.mark.parametrize("size", [9, 20, 100, 257])
def test_a_plane_has_dimension_two(size):
    rows, columns = np.ogrid[:size, :size]
    assert_allclose(fractal_dimension(rows + 3 * columns), [2, 1], atol=1e-5)
    for method in ("variogram", "differential"):
        assert_array_equal(fractal_dimension(0 * rows * columns, method), [2, 1])


def test_a_checkerboard_surface_fills_space():
    assert_allclose(fractal_dimension(np.indices((65, 65)).sum(axis=0) % 2, "differential"), [3, 1])


@pytest.mark.parametrize("dimension", [2.3, 2.5, 2.7, 2.9])
def test_fractional_brownian_surfaces_give_their_dimension(dimension):
    found = []
    for seed in range(6):
        surface = reference.brownian_surface(256, 3 - dimension, seed)
        in_bytes = np.uint8(np.rint(255 * (surface - surface.min()) / np.ptp(surface)))
        found.append([fractal_dimension(each)[0] for each in (surface, in_bytes)])
    assert_allclose(found, dimension, atol=0.05)
    assert_allclose(np.mean(found, axis=0), dimension, atol=0.02)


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
