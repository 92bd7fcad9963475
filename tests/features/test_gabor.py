import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.transform import rescale

import texcore
from tests.images import PHOTOGRAPHS, disc, noise, texture
from tests.reference import gabor as reference
from texcore.features import gabor, opponent_gabor, slide_gabor

family = pytest.mark.parametrize("describe", [gabor, opponent_gabor, slide_gabor])


@pytest.mark.parametrize(
    ("describe", "shape", "settings", "length"),
    [
        (gabor, (70, 290), {}, 48),
        (gabor, (40, 33, 3), {}, 144),
        (gabor, (80, 75), {"scales": 3, "orientations": 5}, 30),
        (opponent_gabor, (70, 67, 3), {}, 252),
        (opponent_gabor, (70, 67), {}, 42),
        (opponent_gabor, (40, 45, 2), {"scales": 1, "orientations": 4}, 12),
        (slide_gabor, (70, 81), {}, 18),
    ],
)
def test_agrees_with_the_definition(describe, shape, settings, length):
    image = texture(shape)
    expected = getattr(reference, describe.__name__)(image, **settings)
    assert len(expected) == length
    assert_allclose(describe(image, subsample=False, **settings), expected, rtol=1e-4)
    assert_allclose(describe(image, **settings), expected, rtol=0.01)


@family
@pytest.mark.parametrize("name", PHOTOGRAPHS)
@pytest.mark.parametrize("shape", [(16, 19), (64, 64), (200, 200), (331, 275), (33, 700)])
def test_coarse_grids_move_no_feature_by_one_percent(describe, name, shape):
    image = texture(shape, name)
    assert_allclose(describe(image), describe(image, subsample=False), rtol=0.01)


@family
@pytest.mark.parametrize("sigma", [1, 3, 8])
def test_shortened_filters_hold_on_a_blurred_picture(describe, sigma):
    image = texcore.transforms.gaussian_blur(texture((140, 130), "brick"), sigma)
    assert_allclose(describe(image), describe(image, subsample=False), rtol=0.01)


def test_coarse_grids_hold_on_real_textures(real_data):
    for path in sorted((real_data / "kth-tips-grey").rglob("*.png"))[::41]:
        image = texcore.io.read_image(path)
        assert_allclose(gabor(image), gabor(image, subsample=False), rtol=0.01)


@pytest.mark.parametrize(("scale", "k"), [(0, 0), (1, 3), (2, 0), (3, 3)])
def test_a_grating_gives_half_its_amplitude_times_the_gain(scale, k):
    # This phase makes the mirrored image one endless grating, whose response has a constant magnitude.
    wave = np.tile(100 + 50 * np.cos(2 * np.pi * 0.4 / 2**scale * (np.arange(80) + 0.5)), (80, 1))
    mean, deviation = gabor(wave.T if k else wave, value_range=(0, 200)).reshape(4, 6, 2)[scale, k]
    if scale:
        assert mean == pytest.approx(50 / 200 / 2 * 2**scale, rel=0.01)
        assert deviation < 0.005 * mean
    else:  # the wave's twin at -0.4 aliases to 0.6, where the filter has 0.21 of its peak
        assert np.hypot(mean, deviation) == pytest.approx(50 / 200 / 2 * np.hypot(1, 0.21), rel=0.01)


def test_a_quarter_turn_moves_the_orientations_on():
    image = texture((90, 70), "brick")
    upright, turned = (gabor(view, subsample=False).reshape(4, 6, 2) for view in (image, np.rot90(image)))
    assert_allclose(turned, np.roll(upright, 3, axis=1), rtol=1e-4)


def test_value_range_keeps_contrast_and_grey_takes_the_luma():
    image = texture((50, 60, 3))
    assert_allclose(
        gabor(image / 2 + 9, value_range=(0, 255)), gabor(image, value_range=(0, 255)) / 2, rtol=1e-4
    )
    assert_allclose(gabor(image, grey=True), gabor(image @ [0.299, 0.587, 0.114]), rtol=1e-4)
    with pytest.raises(ValueError, match="value_range"):
        gabor(image * 1e30, value_range=(0, 1))


@family
def test_a_constant_image_gives_zeros(describe):
    assert not describe(np.full((40, 40, 3), 200, np.uint8), value_range=(0, 255)).any()


def test_opponents_of_equal_opposite_and_flat_planes():
    plane = texture((60, 60)).astype(float)
    image = np.dstack([plane, 3 * plane, -plane, 0 * plane])
    names = texcore.Descriptor("opponent_gabor").names_for(4 * 24 + 6 * 60)
    found = dict(zip(names, opponent_gabor(image), strict=True))
    assert found["opponent_gabor_c0_s2_vs_c1_s2_o1"] == pytest.approx(0, abs=1e-3)
    assert found["opponent_gabor_c0_s2_vs_c2_s2_o1"] == pytest.approx(2)
    assert found["opponent_gabor_c0_s2_vs_c3_s1_o1"] == found["opponent_gabor_c3_s1_o1_rms"] == 0


def test_the_papers_unichrome_features_are_sums():
    image = texture((40, 90, 3))
    assert_allclose(
        opponent_gabor(image, variant="paper"), opponent_gabor(image) * np.repeat([60, 1], [72, 180])
    )


@family
def test_a_rectangular_mask_is_a_crop(describe):
    image, mask = texture((90, 90, 3)), np.zeros((90, 90), bool)
    mask[10:70, 25:80] = True
    assert_array_equal(describe(image, mask=mask), describe(image[10:70, 25:80]))


@family
def test_a_region_of_one_texture_looks_like_the_whole(describe):
    # Under this ramp a flat fill would put a strong edge around the region.
    image, mask = noise((300, 300)) + np.arange(300.0) * 3, disc((300, 300))
    mask[100:140] = False
    region, whole = describe(image, mask=mask, value_range=(0, 255)), describe(image, value_range=(0, 255))
    assert np.abs(region - whole).sum() < 0.03 * whole.sum()
    assert_allclose(region, describe(image, mask=mask, value_range=(0, 255), subsample=False), rtol=0.01)


@family
def test_a_sparse_mask_is_refused(describe):
    with pytest.raises(ValueError, match="mask selects 99 pixels"):
        describe(noise((99, 99)), mask=np.eye(99, dtype=bool))


def test_the_sliding_distance_is_the_least_over_five_slides():
    queries, references = np.random.default_rng(0).random((2, 7, 18))
    expected = [[reference.sliding_distance(query, other) for other in references] for query in queries]
    assert_allclose(texcore.Descriptor("slide_gabor").distances(queries, references), expected)
    with pytest.raises(ValueError, match="slide_gabor"):
        texcore.Descriptor("slide_gabor").distances(queries[:, :17], references[:, :17])


@pytest.mark.parametrize("zoom", [0.5, 2**-0.5, 1, 2**0.5, 2])
def test_the_best_slide_gives_the_zoom(zoom):
    image = texture((256, 256))
    distance = texcore.Descriptor("slide_gabor").distance
    query, original = (
        distance.prepare(slide_gabor(view)[None], {}) for view in (rescale(image, zoom, order=3), image)
    )
    assert distance.zoom(query, original) == pytest.approx([zoom])


def test_the_energy_gain_is_that_of_gabor():
    image = texture((80, 80))
    octaves = slide_gabor(image, gain="energy", subsample=False).reshape(9, 2)[:8:2]
    assert_allclose(octaves, gabor(image, subsample=False).reshape(4, 6, 2).sum(axis=1), rtol=1e-5)
