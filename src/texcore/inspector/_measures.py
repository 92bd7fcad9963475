"""How well scores and maps agree with known defects."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._core.arrays import Array, Doubles, Floats

N_BINS = 1024
_LOWEST, _HIGHEST = -12.0, 5.0  # logarithms of the map
_ROWS_AT_ONCE = 256


def auroc(good: ArrayLike, defective: ArrayLike) -> float:
    """The chance that a defective image scores above a good one, with ties counting half."""
    ordered = np.sort(good)
    below = np.searchsorted(ordered, defective, "left") + np.searchsorted(ordered, defective, "right")
    return float(np.mean(below) / (2 * len(ordered)))


def pixel_counts(values: Floats, truth: Array) -> Doubles:
    """Histograms of a map over the sound pixels and then the defective ones. Those of many images add."""
    counts = np.zeros(2 * N_BINS)
    for top in range(0, len(values), _ROWS_AT_ONCE):
        logs = np.log(values[top : top + _ROWS_AT_ONCE] + np.float32(1e-30))
        bins = np.clip((logs - _LOWEST) * (N_BINS / (_HIGHEST - _LOWEST)), 0, N_BINS - 1).astype(np.intp)
        counts += np.bincount(
            (bins + N_BINS * truth[top : top + _ROWS_AT_ONCE]).ravel(), minlength=2 * N_BINS
        )
    return counts


def average_precision(counts: Doubles) -> float:
    """The mean precision at which the defective pixels of `pixel_counts` are found."""
    sound, defective = counts.reshape(2, N_BINS)[:, ::-1]
    precisions = defective.cumsum() / np.maximum((sound + defective).cumsum(), 1)
    return float(precisions @ defective / defective.sum())
