import numpy as np
import pytest

from texcore.inspector._threshold import enough, estimate


@pytest.mark.parametrize("count", [2, 4, 16, 60, 200])
@pytest.mark.parametrize("rate", [0.01, 0.05, 0.2])
def test_new_peaks_pass_the_threshold_at_about_the_rate(count, rate):
    peaks = np.random.default_rng(count).gumbel(0, 1, (300, count))
    thresholds = np.array([estimate(row, rate) for row in peaks])
    assert 0.5 * rate < np.mean(1 - np.exp(-np.exp(-thresholds))) < 1.6 * rate


@pytest.mark.parametrize("count", [0, 2, 7, 50])
def test_a_lower_rate_never_lowers_the_threshold(count):
    peaks = np.random.default_rng(count).standard_t(2, count)
    assert np.diff([estimate(peaks, rate) for rate in np.geomspace(0.5, 1e-4, 40)]).min() >= 0


def test_one_defect_among_the_good_images_moves_the_threshold_little():
    peaks = [-1, -0.5, 0, 0.2, 0.6]
    assert estimate(np.array([*peaks, 20]), 0.05) < estimate(np.array(peaks), 0.05) + 1


def test_how_many_images_measure_a_rate():
    assert [enough(rate) for rate in (0.5, 0.1, 0.05, 0.03, 0.01)] == [1, 9, 19, 33, 99]
