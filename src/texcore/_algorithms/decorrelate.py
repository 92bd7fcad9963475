"""The Karhunen-Loève transform of an image's planes."""

import numpy as np

from texcore._core.arrays import Doubles
from texcore._core.kernels import decorrelate as kernel
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

# An axis with less than this share of the first one's variance holds only rounding error.
_LEAST_SHARE = 1e-12


def principal_planes(picture: Picture) -> Doubles:
    """The centred colours along their principal axes inside the mask, strongest first and not whitened."""
    planes = picture.planes
    n_planes, height, width = planes.shape
    means = np.array([picture.moments(index)[0] for index in range(n_planes)])
    scratch = np.empty((min(threads_for(0.3 * n_planes * planes.size), height), n_planes, width))
    rows = np.zeros((height, n_planes, n_planes))
    kernel.products(planes.view(np.uint8), planes.itemsize, picture.mask, means, scratch, rows)
    variances, vectors = np.linalg.eigh(rows.sum(axis=0))
    axes = np.ascontiguousarray((vectors * (variances > _LEAST_SHARE * variances[-1])).T[::-1])
    out = np.empty(planes.shape)
    kernel.project(planes.view(np.uint8), planes.itemsize, means, axes, scratch, out)
    return out
