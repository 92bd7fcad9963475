import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import texcore
from tests.images import disc, noise, texture
from texcore.features import lbp
from texcore.maps import tiled


def test_each_entry_describes_its_tile():
    image, done = texture((70, 101, 3)), []
    found = tiled(image, texcore.Descriptor("lbp"), (32, 20), (16, 25), progress=done.append)
    assert found.shape == (3, 4, 177)
    assert sum(done) == 12
    for row, column in np.ndindex(3, 4):
        assert_array_equal(found[row, column], lbp(image[16 * row :, 25 * column :][:32, :20]))


def test_threads_keep_the_order():
    def slow_corner(tile):
        began = time.thread_time()
        while time.thread_time() - began < 2e-3:
            pass
        return tile[0, 0]

    texcore.set_num_threads(3)
    assert_array_equal(tiled(noise((40, 40)), slow_corner, 8), noise((40, 40))[::8, ::8])


def test_tiles_that_leave_the_mask_are_hidden():
    image, mask = texture((96, 96)), disc((96, 96))
    found = tiled(np.where(mask, image, np.nan), lbp, 16, mask=mask)
    whole = mask.reshape(6, 16, 6, 16).all(axis=(1, 3))
    assert_array_equal(found.mask.any(axis=2), ~whole)
    assert_array_equal(found[whole], tiled(image, lbp, 16)[whole])
    assert_array_equal(tiled(np.ma.array(image, mask=~mask), lbp, 16).mask, found.mask)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"tile": 65}, ValueError, "tile=64 or less"),
        ({"tile": 0}, ValueError, "tile=0"),
        ({"step": 1.5}, TypeError, "step=1.5"),
        ({"tile": 2}, ValueError, "tile=2 at row 0, column 0: .*too small"),
        ({"function": "lbp"}, TypeError, "Descriptor"),
        ({"function": np.unique, "tile": 8}, ValueError, "one length"),
        ({"function": np.ndarray.sort}, ValueError, "read-only"),
        ({"mask": disc((64, 64))}, ValueError, "mask= is too small"),
        ({"image": np.broadcast_to(0, (9000, 9000)), "step": 1}, ValueError, "limit"),
    ],
)
def test_mistakes_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        tiled(**{"image": noise((64, 64)), "function": lbp} | arguments)


def test_stuck_columns_are_replaced_for_built_in_descriptors_only():
    image = texture((128, 256)).astype(np.uint16)
    stuck = image.copy()
    stuck[:, [3, 9, 15]] = 65535
    for function in (texcore.features.glcm, texcore.Descriptor("glcm")):
        contrasts = [tiled(pixels, function, 32)[..., 1] for pixels in (stuck, image)]
        np.testing.assert_allclose(*contrasts, rtol=0.3)
    assert tiled(stuck, np.max, 32).max() == 65535
