import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.images import noise, texture
from tests.reference import wavelets as reference
from texcore.transforms import steerable_pyramid

both_borders = pytest.mark.parametrize("borders", ["mirror", "periodic"])


@both_borders
@pytest.mark.parametrize(
    ("shape", "orientations"), [((64, 64), 4), ((37, 50), 4), ((17, 16), 1), ((30, 43), 3), ((33, 31), 10)]
)
def test_agrees_with_the_definition(shape, orientations, borders):
    image = noise(shape)
    found = steerable_pyramid(image, scales=3, orientations=orientations, borders=borders).bands
    for ours, theirs in zip(found, reference.steerable_bands(image, 3, orientations, borders), strict=True):
        assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max())


@pytest.mark.parametrize("orientations", [2, 3, 4])
def test_agrees_with_pyrtools(orientations):
    pyramids = pytest.importorskip("pyrtools.pyramids")
    image = texture((64, 80))
    theirs = pyramids.SteerablePyramidFreq(image, height=3, order=orientations - 1).pyr_coeffs
    ours = steerable_pyramid(image, scales=3, orientations=orientations, borders="periodic")
    assert_allclose(ours.highpass, theirs["residual_highpass"], atol=0.01)
    assert_allclose(8 * ours.lowpass, theirs["residual_lowpass"], rtol=1e-4)
    for scale, bands in enumerate(ours.bands):
        expected = np.array([theirs[scale, k] for k in range(orientations)])
        assert_allclose(2**scale * bands, expected, atol=1e-4 * np.abs(expected).max())


def test_mirrored_borders_are_periodic_ones_on_the_mirrored_image():
    image = texture((32, 40))
    ours = steerable_pyramid(image, scales=1)
    whole = steerable_pyramid(np.pad(image, [(0, 32), (0, 40)], "symmetric"), scales=1, borders="periodic")
    assert_allclose(ours.highpass, whole.highpass[:32, :40], atol=1e-3)
    assert_allclose(ours.bands[0], whole.bands[0][:, :32, :40], atol=1e-3)


@both_borders
def test_the_parts_hold_the_images_energy(borders):
    image = noise((64, 96)) - 120.0
    highpass, bands, lowpass = steerable_pyramid(image, borders=borders)
    assert_allclose(
        sum(np.square(part).sum() for part in (highpass, *bands, lowpass)), np.square(image).sum(), 1e-5
    )


def test_a_wave_at_a_scales_peak_is_shared_by_the_cubed_cosine():
    # Period 4 is the peak of scale 0, and c is sqrt(4 / 5) for four orientations.
    wave = np.tile(np.cos(np.pi / 2 * (np.arange(32) + 0.5)), (32, 1))
    finest, *others = steerable_pyramid(wave).bands
    assert_allclose(
        finest.std(axis=(1, 2)), np.sqrt(0.8 / 2) * np.array([1, 0.5**1.5, 0, 0.5**1.5]), atol=1e-5
    )
    assert max(np.abs(bands).max() for bands in others) < 1e-4


def test_bad_options_name_the_fix():
    with pytest.raises(ValueError, match="use scales=3"):
        steerable_pyramid(noise((31, 200)))
    with pytest.raises(ValueError, match="'periodic'"):
        steerable_pyramid(noise((64, 64)), borders="wrap")
