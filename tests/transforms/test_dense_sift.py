import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

from tests.images import disc, noise, texture
from tests.reference import textons as reference
from tests.reference import vlfeat
from texcore.transforms import dense_sift, dense_sift_blocks


@pytest.mark.parametrize(
    ("shape", "step", "cell"),
    [
        ((16, 16), 1, 3),
        ((19, 230), 1, 3),
        ((50, 421), 4, 3),
        ((45, 60), 3, 4),
        ((30, 30), 7, 1),
        ((300, 460), 200, 8),
    ],
)
def test_matches_the_definition(shape, step, cell):
    image, side = texture(shape), 5 * cell + 1
    windows = sliding_window_view(image.astype(float), (side, side))[::step, ::step]
    centres, descriptors = dense_sift(image, step=step, cell=cell)
    assert_allclose(descriptors, [reference.sift(window) for row in windows for window in row], atol=2e-5)
    assert_array_equal(centres, np.indices(windows.shape[:2]).reshape(2, -1).T * step + (side - 1) / 2)


@pytest.mark.parametrize("cell", [3, 4])
def test_agrees_with_vlfeat_as_far_as_its_approximate_arctangent_allows(cell):
    image = texture((60, 70))
    theirs = vlfeat.dense_sift(image, 1, cell)[cell:-cell, cell:-cell].reshape(-1, 128)
    errors = np.abs(dense_sift(image, step=1, cell=cell).descriptors - theirs)
    assert errors.max() < 0.01
    assert errors.mean() < 0.001


@pytest.mark.parametrize(
    ("degrees", "bins"), [(0, [0]), (90, [2]), (225, [5]), (22.5, [0, 1]), (337.5, [0, 7])]
)
def test_a_ramp_fills_the_bins_of_its_direction(degrees, bins):
    rows, columns = np.indices((16, 16))
    ramp = rows * np.sin(np.radians(degrees)) + columns * np.cos(np.radians(degrees))
    cells = dense_sift(ramp).descriptors.reshape(16, 8)
    assert np.flatnonzero(cells.max(axis=0) > 1e-4).tolist() == bins
    assert_allclose(cells[:, bins[0]], cells[:, bins[-1]], atol=1e-4)


def test_one_step_edge_by_hand():
    # With one-pixel cells, the two middle columns hold the gradient: eight cells, all capped, so equal.
    descriptor = dense_sift(np.tile([0, 0, 0, 1, 1, 1], (6, 1)), cell=1).descriptors.reshape(4, 4, 8)
    expected = np.zeros((4, 4, 8))
    expected[:, 1:3, 0] = 8**-0.5
    assert_allclose(descriptor, expected, atol=1e-6)


def test_flat_windows_give_zeros():
    image = texture((16, 64))
    image[:, 32:] = 9
    assert_allclose(np.linalg.norm(dense_sift(image, step=16).descriptors, axis=1), [1, 1, 0, 0], atol=1e-6)


def test_a_mask_keeps_the_whole_windows():
    image, mask = texture((70, 90)), disc((70, 90))
    whole = sliding_window_view(mask, (16, 16))[::3, ::3].all(axis=(2, 3)).ravel()
    everything, inside = dense_sift(image, step=3), dense_sift(image, step=3, mask=mask)
    assert_array_equal(inside.centres, everything.centres[whole])
    assert_allclose(inside.descriptors, everything.descriptors[whole], atol=1e-5)


@pytest.mark.parametrize("shape", [(200, 170), (17, 17_000)])
def test_blocks_join_into_the_whole(shape):
    image = noise(shape)
    blocks = list(dense_sift_blocks(image, step=1))
    assert len(blocks) > 1
    assert max(block.descriptors.nbytes for block in blocks) <= 2**23
    for whole, parts in zip(dense_sift(image, step=1), zip(*blocks, strict=True), strict=True):
        assert np.array_equal(np.concatenate(parts), whole)


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [
        ((15, 40), {}, "cell=2 or less"),
        ((40, 40), {"step": 0}, "step=0"),
        ((40, 40), {"mask": np.eye(40)}, "mask= is too small"),
        ((2100, 2100), {"step": 1}, "dense_sift_blocks"),
    ],
)
def test_refusals(shape, settings, message):
    with pytest.raises(ValueError, match=message):
        dense_sift(np.zeros(shape, np.uint8), **settings)
