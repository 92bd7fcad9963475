"""Gaussian blur."""

from functools import lru_cache

import numpy as np

from texcore._core.arrays import Bytes, Floats
from texcore._core.kernels import blur as kernel
from texcore._core.threads import threads_for

MAX_SIGMA = 1000


@lru_cache(maxsize=256)
def gaussian_taps(sigma: float) -> Floats:
    """A unit-sum Gaussian cut at 4 sigma, from its centre outwards."""
    taps = np.exp(-0.5 * (np.arange(int(4 * sigma + 0.5) + 1) / max(sigma, 1e-9)) ** 2)
    return np.asarray(taps / (2 * taps.sum() - 1), np.float32)


def symmetric_filter(plane: Floats, taps: Floats) -> Floats:
    """Filter a contiguous plane along both axes with taps that run from the centre outwards."""
    out = np.empty_like(plane)
    n_threads = threads_for(0.15 * plane.size * len(taps))
    kernel.separable(plane, taps, np.empty((n_threads, plane.shape[1] + 2 * len(taps)), np.float32), out)
    return out


def blur(plane: Floats, sigma: float, mask: Bytes | None = None) -> Floats:
    """`transforms.gaussian_blur` for a plane that has passed the gate, and is 0 outside the mask."""
    taps = gaussian_taps(sigma)
    blurred = symmetric_filter(plane, taps)
    if mask is not None:
        weight = symmetric_filter(mask.astype(np.float32), taps)
        np.divide(blurred, weight, out=blurred, where=weight > 0)
    return blurred
