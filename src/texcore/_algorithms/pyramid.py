"""One step of the Gaussian pyramid."""

import numpy as np

from texcore._core.arrays import Array, Bytes, Doubles
from texcore._core.kernels import pyramid as kernel
from texcore._core.threads import threads_for


def halve(planes: Array, mask: Bytes | None, origins: Doubles) -> tuple[Doubles, Bytes | None, Doubles]:
    """The next level of planes that have passed the gate, each less its origin.

    Also gives that level's mask, and its means and deviations inside it as (2, C).
    """
    n_planes, height, width = planes.shape
    shape = (height + 1) // 2, (width + 1) // 2
    inside, gains, count = None, None, shape[0] * shape[1]
    if mask is not None:
        weight = halve(mask[None], None, np.zeros(1))[0][0]
        selected = weight > 0.5
        inside, gains = selected.view(np.uint8), 1 / np.where(selected, weight, np.inf)
        count = max(int(np.count_nonzero(selected)), 1)
    out, moments = np.empty((n_planes, *shape)), np.empty((2, n_planes))
    scratch = np.empty((min(threads_for(0.6 * planes.size), shape[0]), 3 * (width + 2)))
    rows = np.empty((n_planes, shape[0], 2))
    kernel.halve(planes.view(np.uint8), planes.itemsize, mask, origins, gains, scratch, out, rows)
    kernel.moments(rows, count, moments)
    return out, inside, moments
