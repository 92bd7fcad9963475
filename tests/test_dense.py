import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import texcore
from tests.images import disc, texture
from tests.reference import ladder as reference
from texcore._algorithms.dense import Grid, ladder_cells, plane_sums, region_sums
from texcore._algorithms.ladder_network import encode
from texcore._algorithms.rungs import rung_statistics, statistics


def standardised(image):
    return np.ascontiguousarray((image - image.mean()) / image.std(), np.float32)


def rounded_mask(shape):
    return np.ascontiguousarray(disc((shape[0] + 2, shape[1] + 2))[1:-1, 1:-1], np.uint8)


def region_statistics(cells, rows=np.s_[:], columns=np.s_[:]):
    weights = np.zeros((1, *cells.sums.shape[1:3]), bool)
    weights[0, rows, columns] = True
    return statistics(region_sums(cells.sums, weights)[0])


@pytest.mark.parametrize("masked", [False, True])
def test_a_window_matches_the_definition(masked):
    plane = standardised(texture((131, 150)))
    mask = rounded_mask(plane.shape) if masked else None
    cells = ladder_cells(plane, mask, Grid.of_side(plane.shape, 16), [0, 3, 5])
    for sums, index in zip(cells.sums, cells.rungs, strict=True):
        found, n_pixels = statistics(sums[1:5, 6:].sum(axis=(0, 1)))
        groups, count = reference.statistics(plane.astype(float), index, mask, ((16, 80), (96, 150)))
        assert n_pixels == count
        parts = np.split(found, np.cumsum([len(group) for group in groups])[:-1])
        for part, group in zip(parts, groups, strict=True):
            assert np.linalg.norm(part - group) <= 3e-4 * np.linalg.norm(group), (index, len(group))


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(("shape", "side"), [((131, 150), 5), ((25, 701), 32), ((500, 97), 300)])
def test_all_cells_together_are_the_whole_image(shape, side, masked):
    plane = standardised(texture(shape))
    mask = rounded_mask(shape) if masked else None
    found, n_pixels = region_statistics(ladder_cells(plane, mask, Grid.of_side(shape, side), range(16)))
    expected, counts = rung_statistics(plane, mask, 16)
    assert_array_equal(n_pixels, counts)
    assert_allclose(found, expected, atol=1e-3)


def test_a_rung_is_the_same_whichever_others_are_chosen():
    plane, grid = standardised(texture((120, 90))), Grid.split((120, 90), (4, 3))
    some = ladder_cells(plane, None, grid, [6, 5, 40])
    assert some.rungs == (5, 6)
    assert_array_equal(some.sums, ladder_cells(plane, None, grid, range(7)).sums[5:])
    assert ladder_cells(plane, None, grid, [40]).rungs == ()


def test_context_shields_a_region_from_a_loud_neighbour():
    quiet, loud = (standardised(texture((192, 96), name)) for name in ("gravel", "brick"))
    plane, grid = standardised(np.hstack([quiet, 4 * loud])), Grid.of_side((192, 192), 32)
    alone = encode(*rung_statistics(quiet, None, 6))[:, 1:]

    def likeness(context):
        cells = ladder_cells(plane, None, grid, range(6), context=context)
        return (encode(*region_statistics(cells, columns=np.s_[:2]))[:, 1:] * alone).sum(axis=1).mean()

    assert likeness(3) > 0.9
    assert likeness(None) < 0.7


def test_a_wide_context_changes_little_in_one_texture():
    plane = standardised(texture((160, 192)))
    cells = ladder_cells(plane, None, Grid.of_side(plane.shape, 32), range(8), context=6)
    codes, whole = encode(*region_statistics(cells)), encode(*rung_statistics(plane, None, 8))
    assert (codes * whole)[:, 1:].sum(axis=1).min() > 0.995


@pytest.mark.parametrize("context", [None, 1])
def test_cells_outside_the_mask_have_no_weight_and_threads_change_nothing(context):
    plane, mask = standardised(texture((400, 330))), np.ones((400, 330), np.uint8)
    mask[:100], plane[300:] = 0, 0
    found = []
    for n_threads in (1, 3):
        texcore.set_num_threads(n_threads)
        cells = ladder_cells(plane, mask, Grid.of_side(plane.shape, 16), [0, 5], context=context)
        found.append(cells.sums)
    assert_array_equal(*found)
    assert np.isfinite(found[0]).all()
    n_pixels = statistics(found[0])[1]
    assert not n_pixels[:, :6].any()
    assert n_pixels[:, 7:-1, 1:-1].all()


def test_plane_sums():
    planes, mask = np.random.default_rng(0).random((2, 21, 40), np.float32), rounded_mask((21, 40))
    grid = Grid.of_side((21, 40), 8)
    for selected, counted in [(None, planes), (mask, planes * mask)]:
        expected = np.pad(counted, [(0, 0), (0, 3), (0, 0)]).reshape(2, 3, 8, 5, 8).sum(axis=(2, 4))
        assert_allclose(plane_sums(planes, grid, selected), np.moveaxis(expected, 0, 2), rtol=1e-5)


def test_region_sums():
    sums = np.random.default_rng(0).integers(9, size=(7, 6, 3)).astype(np.float32)
    weights = np.random.default_rng(1).integers(3, size=(2, 7, 6)) / 2
    assert_array_equal(region_sums(sums, weights), np.einsum("ryx,yxn->rn", weights, sums))


def test_cells_must_tile_the_image():
    plane = standardised(texture((64, 64)))
    for grid in (Grid.of_side((64, 65), 16), Grid.split((64, 64), (2, 100))):
        with pytest.raises(ValueError, match="do not tile"):
            ladder_cells(plane, None, grid, [0])
        with pytest.raises(ValueError, match="do not tile"):
            plane_sums(plane[None], grid)


def test_memory_is_bounded():
    plane = standardised(texture((768, 768)))
    tracemalloc.start()
    ladder_cells(plane, None, Grid.of_side(plane.shape, 16), [0, 4], context=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 72 * plane.size
