"""Flexible threshold planes: the blurred image plus a bias."""

from collections.abc import Sequence

import numpy as np

from texcore._algorithms.blur import blur
from texcore._core.arrays import Bytes, Floats
from texcore._core.kernels import blobs as kernel
from texcore._core.threads import threads_for

MAX_BIAS = 100
# A flat area equals its blur up to rounding, which must not decide its side.
_TIE = 1e-5


def planes_exceeded(standardised: Floats, mask: Bytes | None, sigma: float, biases: Sequence[float]) -> Bytes:
    """How many of the planes `blur + bias` each pixel lies above."""
    levels = np.empty(standardised.shape, np.uint8)
    raised = (np.array(biases) + _TIE).astype(np.float32)
    kernel.levels(standardised, blur(standardised, sigma, mask), raised, levels, threads_for(2 * levels.size))
    return levels
