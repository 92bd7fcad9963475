"""Moving planes between grids whose cells share their corners."""

import numpy as np

from texcore._core.arrays import Array, Floats
from texcore._core.kernels import inspection as kernel

CELL = 4


def halve(planes: Floats, times: int = 1) -> Floats:
    """Smooth `(C, H, W)` planes and keep one value for each 2x2 block."""
    for _ in range(times):
        count, height, width = planes.shape
        out = np.empty((count, (height + 1) // 2, (width + 1) // 2), np.float32)
        kernel.halve(np.ascontiguousarray(planes), np.empty(width + 5, np.float32), out)
        planes = out
    return planes


def enlarge(planes: Floats, factor: int, shape: tuple[int, ...]) -> Floats:
    """Interpolate `(C, h, w)` planes by an even factor, and cut them to `shape`."""
    out = np.empty((len(planes), *shape), np.float32)
    kernel.enlarge(np.ascontiguousarray(planes), factor, np.empty(planes.shape[2] + 2, np.float32), out)
    return out


def touched(inside: Array, factor: int) -> Array:
    """Which blocks of `factor` pixels hold a selected one."""
    for axis in (0, 1):
        inside = np.logical_or.reduceat(inside, np.arange(0, inside.shape[axis], factor), axis)
    return inside
