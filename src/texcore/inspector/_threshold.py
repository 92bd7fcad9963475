"""The threshold, from the peak log odds of good images that were held out."""

import math

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array, Floats

# The peaks of good images where nothing else is known. The standard deviation counts as four images.
_USUAL_MEAN, _USUAL_DEVIATION, _PRIOR_WEIGHT = 1.7, 1.2, 4
_EVEN_PEAK = -3.5


def checked_rate(rate: object) -> float:
    return options.number("false_alarm_rate", rate, 1e-4, 0.5)


def enough(rate: float) -> int:
    """The fewest good images among which a new one is the highest no more often than `rate`."""
    return math.ceil(round(1 / rate - 1, 6))


def guess_note(n_images: int, rate: float) -> str:
    return (
        f"the threshold is a guess: a false-alarm rate of {100 * rate:g}% takes {enough(rate)} good images "
        f"to measure, and there {'is' if n_images == 1 else 'are'} {n_images}"
    )


def margin(n_images: int) -> float:
    """Log odds to add for the differences between specimens that one or two images cannot show."""
    return 4.5 / n_images**2 if n_images else 0.0


def roughness(odds: Floats, inside: Array | None) -> float:
    """How far the usual peak of an image's 16 blocks is above that of an even surface.

    With no good images, this is all that says how much the surface varies of itself.
    """
    peaks = odds if inside is None else np.where(inside, odds, -np.inf)
    for axis, size in enumerate(odds.shape):
        peaks = np.maximum.reduceat(peaks, np.unique(np.arange(4) * size // 4), axis)
    return max(float(np.quantile(peaks[np.isfinite(peaks)], 0.4)) - _EVEN_PEAK, 0)


def estimate(peaks: Array, rate: float) -> float:
    """The log odds that a share `rate` of new good images will exceed.

    It is their own quantile if two of the peaks lie above that. Further out, the highest of a few peaks is
    too low, so a Gumbel distribution, which is that of a maximum, is fitted to them.
    """
    count = len(peaks)
    gumbel = (-math.log(-math.log1p(-rate)) - np.euler_gamma) * math.sqrt(6) / math.pi
    if not count:
        return _USUAL_MEAN + gumbel * _USUAL_DEVIATION
    measured = 2 / (count + 1)
    quantile = float(np.quantile(peaks, max(1 - max(rate, measured), 0), method="weibull"))
    if rate >= measured:
        return quantile
    # A defect among the good images should not blind the inspector: a far outlier counts as a near one.
    median = np.median(peaks)
    deviation = max(1.48 * np.median(np.abs(peaks - median)), _USUAL_DEVIATION)
    peaks = np.where(
        peaks > median + 6 * deviation, median + deviation, np.minimum(peaks, median + 3 * deviation)
    )
    variance = (count * peaks.var() + _PRIOR_WEIGHT * _USUAL_DEVIATION**2) / (count - 1 + _PRIOR_WEIGHT)
    return max(quantile, float(peaks.mean() + gumbel * np.sqrt(variance * (1 + 2 / count))))
