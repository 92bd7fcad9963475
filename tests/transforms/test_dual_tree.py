import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import dtcwt_oracle
from tests.images import noise
from tests.reference import wavelets as reference
from texcore.transforms import dtcwt

CASES = [((64, 64), 6), ((37, 150), 4), ((50, 33), 5), ((2, 3), 1), ((4, 7), 2)]


def assert_same(found, bands, lowpass):
    for ours, theirs in zip([*found.bands, found.lowpass], [*bands, lowpass], strict=True):
        assert_allclose(ours, theirs, atol=1e-5 * np.abs(lowpass).max(), strict=False)


@pytest.mark.parametrize(("shape", "levels"), CASES)
def test_agrees_with_the_definition(shape, levels):
    assert_same(dtcwt(noise(shape), levels=levels), *reference.dual_tree(noise(shape), levels))


@pytest.mark.parametrize(("shape", "levels"), CASES)
def test_agrees_with_the_dtcwt_package(shape, levels):
    bands, lowpass, _ = dtcwt_oracle.forward(noise(shape).astype(float), levels)
    assert_same(dtcwt(noise(shape), levels=levels), bands, lowpass)


def test_a_constant_passes_to_the_lowpass_and_doubles_at_each_later_level():
    bands, lowpass = dtcwt(np.full((32, 32), 5), levels=3)
    assert_allclose(lowpass, 20, rtol=1e-6)
    assert max(np.abs(band).max() for band in bands) < 1e-4


@pytest.mark.parametrize("band", range(6))
def test_stripes_excite_the_band_of_their_angle(band):
    rows, columns = np.mgrid[:96, :96]
    angle = np.radians(15 + 30 * band)
    stripes = np.cos(1.2 * (columns * np.sin(angle) + rows * np.cos(angle)))
    assert np.abs(dtcwt(stripes, levels=2).bands[1]).mean(axis=(1, 2)).argmax() == band


def test_a_shift_hardly_moves_energy_between_levels():
    energies = []
    for shift in range(8):
        step = np.tile(np.arange(128) > 60 + shift, (64, 1))
        energies.append([np.square(np.abs(band)).sum() for band in dtcwt(step).bands])
    assert (np.ptp(energies, axis=0) < 0.1 * np.mean(energies, axis=0)).all()


def test_too_many_levels_name_those_that_fit():
    with pytest.raises(ValueError, match="use levels=5"):
        dtcwt(noise((63, 200)), levels=6)
