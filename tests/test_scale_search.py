import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.transform import rescale

from tests.images import PHOTOGRAPHS, disc, noise, texture
from texcore import Descriptor, Recognizer, distances
from texcore.descriptor import _scale_search as scale_search


def rungs_of(image, mask=None, zoom=2):
    seen = []

    def keep(image, mask=None):
        seen.append(image)
        return [0]

    Descriptor(keep, scale_search=zoom)(image, mask)
    return seen


def test_rungs_follow_their_definition():
    image = texture((61, 80)).astype(float)
    rungs = rungs_of(image)
    assert len(rungs) == 12
    for index, rung in enumerate(rungs):
        step = 2 ** (index / 4)
        blurred = ndimage.gaussian_filter(image, np.sqrt((1.1 * step) ** 2 - 0.25))
        centred = [
            (np.arange(n) - (n - 1) / 2) * step + (side - 1) / 2
            for n, side in zip(rung.shape, image.shape, strict=True)
        ]
        assert rung.shape == (int(60 / step) + 1, int(79 / step) + 1)
        assert_allclose(
            rung, ndimage.map_coordinates(blurred, np.meshgrid(*centred, indexing="ij"), order=1), atol=1e-3
        )


def test_a_function_gets_rungs_of_the_image_s_kind():
    assert {(rung.dtype.name, rung.shape[2]) for rung in rungs_of(texture((40, 40, 3)))} == {("uint8", 3)}


@pytest.mark.parametrize("base", ["l1", "fc3"])
def test_distance_is_the_best_shift(base, monkeypatch):
    monkeypatch.setattr(scale_search, "_PAIRS_PER_BLOCK", 300)
    ladders = np.random.default_rng(0).random((10, 12, 4))
    lengths = [12, 12, 1, 3, 9] * 2
    for ladder, length in zip(ladders, lengths, strict=True):
        ladder[length:] = ladder[length - 1]
    queries, references = ladders[:5], ladders[5:]
    between = distances.pairwise(queries.reshape(60, 4), references.reshape(60, 4), base)
    expected = np.empty((5, 5))
    for i, j in np.ndindex(5, 5):
        real = between[12 * i :, 12 * j :][: lengths[i], : lengths[j]]
        windows = [np.diagonal(real, shift)[:8] for shift in range(-4, 5)]
        expected[i, j] = min(window.mean() for window in windows if len(window))
    search = Descriptor(np.mean, distance=base, scale_search=True)
    assert_allclose(search.distances(queries.reshape(5, -1), references.reshape(5, -1)), expected)


def test_finds_the_zoom_in_both_directions():
    near = [texture((400, 400), name) for name in PHOTOGRAPHS]
    far = [rescale(image, 0.5, anti_aliasing=True) for image in near]
    for references, queries, zoom in ((far, near, 2), (near, far, 0.5), (near, near, 1)):
        matches = Recognizer("lbp:radius=2,scale_search=3").fit(references, PHOTOGRAPHS).match(queries)
        assert tuple(matches.label) == PHOTOGRAPHS
        assert_allclose(np.log2(matches.zoom), np.log2(zoom), atol=0.26)


def test_small_rungs_repeat_the_last_that_fits():
    search = Descriptor("lbp", radius=10, scale_search=True)
    rungs = search.extract([texture((30, 30))]).reshape(12, 59)
    assert_array_equal(rungs[3:], rungs[[2] * 9])
    assert not np.array_equal(rungs[1], rungs[2])
    assert len(set(search.feature_names)) == 12 * 59
    with pytest.raises(ValueError, match="too small"):
        search(texture((20, 20)))


def test_mask_and_storage_rules_hold():
    search, image, mask = Descriptor("lbp", scale_search=True), texture((90, 90)), disc((90, 90))
    assert_array_equal(search(np.where(mask, image, noise((90, 90))), mask), search(image, mask))
    for stored in (image * 1e-300, image + 1e9, image.astype(np.int16) * 8 - 1024):
        assert_allclose(search(stored), search(image), atol=2e-3)
    assert np.isfinite(search(np.full((40, 40), 9, np.uint8))).all()
