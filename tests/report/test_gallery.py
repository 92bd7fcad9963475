import base64
import io

import numpy as np
import pytest
from PIL import Image

from tests.images import texture
from texcore.report.gallery import Card, Figure, Section, is_gallery, thumbnail, write_gallery


def shown(picture):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(picture.address.partition(",")[2]))), float)


def test_text_stays_text_and_a_box_is_placed_by_the_images_own_size(tmp_path):
    small, odd = thumbnail(texture((400, 500))), "<script>\udcff"
    figures = [Figure(small, odd, odd, (100, 0, 400, 250)), Figure(None, odd)]
    write_gallery(
        tmp_path / "a.html", "predict", odd, odd, [Section(odd, [Card(odd, figures, odd)], odd, 1200)]
    )
    page = (tmp_path / "a.html").read_text()
    assert "<script" not in page
    assert "inset: 25.0% 50.0% 0.0% 0.0%" in page
    assert "first 1 of 1,200" in page
    assert (is_gallery(tmp_path / "a.html", "predict"), is_gallery(tmp_path / "a.html", "similar")) == (
        True,
        False,
    )


@pytest.mark.parametrize("wild", [np.nan, 1e9])
def test_a_wild_pixel_does_not_hide_the_picture(wild):
    image = texture((100, 100)).astype(np.float32)
    spoiled = image.copy()
    spoiled[5, 5] = wild
    assert np.corrcoef(shown(thumbnail(spoiled)).ravel(), image.ravel())[0, 1] > 0.95


def test_the_outline_of_one_pixel_survives_shrinking():
    mask = np.zeros((1000, 2000), bool)
    mask[500, 1500] = True
    picture = shown(thumbnail(np.zeros(mask.shape, np.uint8), mask, side=200))
    rows, columns = np.nonzero(picture[..., 0] > 100)
    assert picture.shape == (100, 200, 3)
    assert (rows.mean(), columns.mean()) == pytest.approx((50, 150), abs=1)
