import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import texcore
from tests.images import disc, noise, texture
from texcore.features import lbp
from texcore.maps import _windows, lbp_histograms


@pytest.mark.parametrize(
    ("shape", "window", "settings", "masked"),
    [
        ((17, 23), 5, {}, False),
        ((17, 23), 7, {"points": 12, "radius": 2, "mapping": "riu2"}, True),
        ((12, 15, 3), 3, {"mapping": "ri"}, True),
        ((12, 15, 3), 31, {"mapping": "none", "sampling": "square", "grey": True}, False),
    ],
)
def test_every_window_is_the_lbp_of_its_block(shape, window, settings, masked):
    image, mask = texture(shape), disc(shape[:2]) | (not masked)
    found = lbp_histograms(image, window=window, mask=mask, **settings)
    assert (found.shape[:2], found.dtype, np.ma.isMaskedArray(found)) == (shape[:2], np.float32, masked)
    hidden = np.ma.getmaskarray(found).any(axis=2)
    assert hidden[~mask].all()
    assert hidden.mean() < 0.6
    reach = window // 2 + settings.get("radius", 1)
    for y, x in np.argwhere(~hidden):
        block = np.s_[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
        assert_allclose(found[y, x], lbp(image[block], mask=mask[block], **settings), rtol=1e-6)


def test_the_largest_window_counts_a_flat_image():
    assert_allclose(lbp_histograms(np.zeros((300, 270)), window=255, mapping="riu2")[..., 8], 1, rtol=1e-6)


def test_threads_and_strips_change_no_bit(monkeypatch):
    image = texture((190, 171))
    texcore.set_num_threads(1)
    expected = lbp_histograms(image)
    texcore.set_num_threads(3)
    monkeypatch.setattr(_windows, "_NANOSECONDS_PER_STRIP", 1)
    assert_array_equal(lbp_histograms(image), expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 5, "radius": 3}, "window=7 or more"),
        ({"mask": np.eye(20)}, "mask= is too small"),
        ({"image": np.broadcast_to(0, (9000, 9000))}, "limit.*riu2"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        lbp_histograms(**{"image": noise((20, 20))} | settings)
