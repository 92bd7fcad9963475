"""The tables of docs/migrating.md, against the libraries that they describe."""

import re
from pathlib import Path

import mahotas
import numpy as np
import pytest
import skimage.filters
from mahotas.features.lbp import lbp_transform
from numpy.testing import assert_allclose, assert_array_equal
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

from tests.images import texture
from texcore import features, maps, transforms

PAGE = (Path(__file__).parents[1] / "docs/migrating.md").read_text(encoding="utf-8")
IMAGE = texture((60, 70))
# Without ties, which each library settles in its own way.
UNTIED = np.random.default_rng(0).permutation(30 * 40).reshape(30, 40) ** 2


def table(pattern, length):
    rows = re.findall(pattern, PAGE, re.MULTILINE)
    assert len(rows) == length
    return rows


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (16, 2)])
def test_lbp_methods(points, radius):
    inner = np.s_[radius:-radius, radius:-radius]
    for method, mapping, bins in table(r'P, R, "(\w+)"\)` \| `"(\w+)"`.*\| (\d+) \|', 4):
        ours = maps.lbp_codes(UNTIED, points, radius, mapping=mapping)
        assert_array_equal(ours[inner], local_binary_pattern(UNTIED, points, radius, method)[inner])
        assert len(features.lbp(IMAGE, mapping=mapping)) == int(bins)
    assert len(mahotas.features.lbp(IMAGE, radius, points)) == len(features.lbp(IMAGE, points, mapping="ri"))


def test_lbp_ties():
    flat = np.zeros((9, 9), np.uint8)
    assert maps.lbp_codes(flat, mapping="none")[4, 4] == local_binary_pattern(flat, 8, 1)[4, 4] == 255
    assert lbp_transform(flat, 1, 8)[4, 4] == 0


@pytest.mark.parametrize("levels", [32, 256])
def test_glcm_features_and_directions(levels):
    grey = IMAGE // (256 // levels)
    by_mahotas = mahotas.features.haralick(grey, use_x_minus_y_variance=True)
    for row, column, angle, index in table(r"^\| `\((-?\d), (-?\d)\)` \| .+ \| (\S+) \| (\d) \|", 4):
        ours = features.glcm(IMAGE, levels=levels, offsets=[(int(row), int(column))], value_range=(0, 256))
        assert_allclose(ours, by_mahotas[int(index)])
        turn = ["0", "π/4", "π/2", "3π/4"].index(angle) * np.pi / 4
        counts = graycomatrix(grey, [1], [turn], levels, symmetric=True)
        names = "ASM energy contrast correlation variance std homogeneity mean entropy dissimilarity"
        theirs = {name: graycoprops(counts, name).item() for name in names.split()}
        same = [theirs[name] for name in ("ASM", "contrast", "correlation", "variance", "homogeneity")]
        assert_allclose(ours[:5], same)
        assert_allclose(np.sqrt(ours[[0, 3]]), [theirs["energy"], theirs["std"]])
        spread = theirs["contrast"] - theirs["dissimilarity"] ** 2
        assert_allclose(ours[[5, 8, 9]], [2 * theirs["mean"], theirs["entropy"] / np.log(2), spread])


def test_scikit_image_rounds_two_diagonal_distances_to_one_offset():
    counts = graycomatrix(IMAGE, [1, 2], [np.pi / 4])
    assert_array_equal(counts[:, :, 0], counts[:, :, 1])


def test_gabor_filters():
    bank = transforms.gabor_bank()
    for row in table(r"^\| (\d) \| ([\d.]+) \| ([\d.]+) \| ([\d.]+) \| (\d) \|", 4):
        scale, frequency, sigma_x, sigma_y, gain = map(float, row)
        for turn, ours in enumerate(bank[int(scale)]):
            theirs = skimage.filters.gabor_kernel(
                frequency, turn * np.pi / 6, sigma_x=sigma_x, sigma_y=sigma_y
            )
            top, left = (np.array(ours.shape) - theirs.shape) // 2
            middle = ours[top : len(ours) - top, left : len(ours) - left]
            assert_allclose(middle, gain * theirs, atol=2e-3 * abs(ours).max())


def test_scikit_images_gabor_lets_brightness_through_and_wraps():
    assert skimage.filters.gabor(np.full((20, 20), 200.0), 0.2)[0].min() > 0.1
    exact, wrapped = (skimage.filters.gabor(image, 0.2)[0] for image in (IMAGE.astype(float), IMAGE))
    assert wrapped.dtype == np.uint8
    assert not np.allclose(wrapped, exact, atol=1)
