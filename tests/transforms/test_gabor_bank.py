import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.filters import gabor_kernel

from tests.images import disc, noise, texture
from tests.reference import gabor as reference
from texcore._algorithms.fill import mirror_outside
from texcore.transforms import gabor_bank, gabor_responses


@pytest.mark.parametrize("scale", range(4))
def test_filters_are_scikit_images_with_a_gain_and_without_their_mean(scale):
    zoom = 2**scale
    for k, ours in enumerate(gabor_bank()[scale]):
        theirs = gabor_kernel(
            0.4 / zoom, k * np.pi / 6, sigma_x=1.40543 * zoom, sigma_y=1.85444 * zoom, n_stds=6
        )
        theirs = zoom * theirs[tuple(slice((n - len(ours)) // 2, (n + len(ours)) // 2) for n in theirs.shape)]
        assert_allclose(ours, theirs - theirs.real.mean(), atol=1e-6)


def test_neighbouring_scales_meet_at_half_their_peaks():
    _, finer, coarser, _ = (filters[0].sum(axis=0) for filters in gabor_bank())
    crossing = 0.2 * 2 / 3
    gains = [abs(taps @ np.exp(-2j * np.pi * crossing * np.arange(len(taps)))) for taps in (finer, coarser)]
    assert_allclose(gains, [2 / 2, 4 / 2], rtol=0.01)


@pytest.mark.parametrize(
    ("shape", "bank"),
    [
        ((70, 300), {}),
        ((1, 9), {}),
        ((23, 5), {"scales": 3, "orientations": 5}),
        ((40, 41), {"scales": 2, "orientations": 2}),
        ((40, 41), {"scales": 1, "orientations": 12, "frequencies": (0.1, 0.25)}),
    ],
)
def test_responses_are_convolutions(shape, bank):
    image = noise(shape)
    expected = reference.responses(image, **bank)
    assert_allclose(gabor_responses(image, **bank), expected, atol=5e-4 * np.abs(expected).max())


def test_a_constant_image_gives_no_response_and_uint8_does_not_wrap():
    assert not gabor_responses(np.full((30, 30), 255, np.uint8)).any()
    image = texture((30, 40))
    assert_allclose(gabor_responses(255 - image), -gabor_responses(image.astype(float)), atol=1e-3)


def test_masked_responses_ignore_and_blank_the_outside():
    image, mask = texture((60, 70)), disc((60, 70))
    responses = gabor_responses(image, mask=mask)
    assert_array_equal(gabor_responses(np.where(mask, image, np.nan), mask=mask) != 0, responses != 0)
    assert_array_equal(responses.all(axis=(0, 1)), mask)
    assert not responses[..., ~mask].any()


def test_a_region_is_mirrored_in_its_outline():
    planes = np.array([[[0, 0, 0, 1, 2, 3, 0, 0, 0, 0]]], np.float32)
    mirror_outside(planes, (planes[0] > 0).astype(np.uint8))
    assert planes.ravel().tolist() == [3, 2, 1, 1, 2, 3, 3, 2, 1, 3]


@pytest.mark.parametrize(
    ("bank", "message"),
    [
        ({"scales": 0}, "scales=0"),
        ({"orientations": 1}, "orientations=1"),
        ({"frequencies": (0.4, 0.05)}, "lowest, highest"),
        ({"frequencies": 0.2}, "lowest, highest"),
        ({"frequencies": (0.1, 0.7)}, "frequencies=0.7"),
        ({"frequencies": (0.001, 0.4), "scales": 8}, "limit of 400"),
    ],
)
def test_bad_banks_are_refused(bank, message):
    with pytest.raises(ValueError, match=message):
        gabor_bank(**bank)
