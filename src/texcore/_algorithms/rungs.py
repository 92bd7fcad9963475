"""The rungs of `scale_ladder`, and the statistics of each, which rotation and contrast leave unchanged."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from texcore._algorithms.blur import blur
from texcore._core.arrays import Array, Bytes, Doubles, Floats
from texcore._core.kernels import ladder, ladder_code
from texcore._core.threads import threads_for

RUNGS_PER_OCTAVE = ladder.RUNGS_PER_OCTAVE
FEWEST_PIXELS = ladder.FEWEST_PIXELS
N_STATISTICS = ladder_code.N_STATISTICS

_SHORTEST_SIDE = 12  # inside the border
_RUNG_BLUR, _CAMERA_BLUR = 0.75, 0.5  # Gaussian sigmas, in the rung's and the image's own pixels
_FILL_BLUR = 4  # past a mask, the plane goes on as this Gaussian mean of the selected pixels
_MARGIN = 2  # mirrored pixels round a rung, which are part of its border
_TAP_OFFSETS = np.arange(ladder.N_TAPS, dtype=np.intc) - (ladder.N_TAPS // 2 - 1)


class Plan(NamedTuple):
    """Each rung's shape as the kernel stores it, and the source rows and weights that resample it."""

    shapes: Array
    rows: Array
    taps: Floats


def rung_statistics(plane: Floats, mask: Bytes | None, n_rungs: int) -> tuple[Doubles, Doubles]:
    """A row of statistics and a pixel count for each of the first `n_rungs` rungs that are large enough."""
    image, plan, threads = kernel_inputs(plane, mask, n_rungs)
    sums = np.empty((len(plan.shapes), ladder.N_SUMS))
    return statistics(sums[: ladder.rung_sums(image, plan, threads, sums)])


def statistics(sums: Array) -> tuple[Array, Array]:
    """The statistics `(..., N_STATISTICS)` and pixel counts of rows of sums, in their float32 or float64.

    A row with no pixels gives finite statistics that mean nothing.
    """
    rows = np.ascontiguousarray(sums).reshape(-1, ladder.N_SUMS)
    found, n_pixels = np.empty((len(rows), N_STATISTICS), rows.dtype), np.empty(len(rows), rows.dtype)
    ladder_code.statistics(rows, *_rings(), found, n_pixels, threads_for(1000 * len(rows)))
    return found.reshape(*sums.shape[:-1], N_STATISTICS), n_pixels.reshape(sums.shape[:-1])


def kernel_inputs(plane: Floats, mask: Bytes | None, n_rungs: int) -> tuple[Floats, Plan, Array]:
    """The image, plan and thread counts with which the kernel climbs up to `n_rungs` rungs."""
    if min(plane.shape) < _SHORTEST_SIDE + 2 * (ladder.BORDER_PIXELS - _MARGIN):
        raise ValueError(f"an image of {plane.shape[0]}x{plane.shape[1]} pixels is too small for a ladder")
    image = plane[None]
    if mask is not None:
        image = np.stack([np.where(mask, plane, blur(plane * mask, _FILL_BLUR, mask)), mask])
    plan = _plan(*plane.shape, n_rungs)
    # Threads meet some 15 times a rung, which is slow on a busy machine: judge by one such step.
    threads = [threads_for(3 * height * width) for height, width in plan.shapes.tolist()]
    return image, plan, np.array(threads, np.intc)


def inner_length(side: int, index: int) -> int:
    """How many of a rung's pixels lie inside its border, along a side of the image, on which they centre."""
    return round(side / rung_step(index)) + 2 * (_MARGIN - ladder.BORDER_PIXELS)


def rung_step(index: int) -> float:
    """The width of a rung's pixel, in those of the image."""
    return float(2 ** (index / RUNGS_PER_OCTAVE))


@lru_cache(maxsize=32)
def _plan(height: int, width: int, n_rungs: int) -> Plan:
    """The first octave comes from the image itself, and each later rung from the one an octave finer."""
    shapes: list[list[int]] = []
    resampling = []
    for index in range(n_rungs):
        inner = [inner_length(side, index) for side in (height, width)]
        if min(inner) < _SHORTEST_SIDE:
            break
        shape = [side + 2 * ladder.BORDER_PIXELS for side in inner]
        if index < RUNGS_PER_OCTAVE:
            source, source_blur, step = [height, width], _CAMERA_BLUR, rung_step(index)
        else:
            source, source_blur, step = shapes[index - RUNGS_PER_OCTAVE], _RUNG_BLUR, 2
        if index // RUNGS_PER_OCTAVE % 2 == 0:  # each resampling transposes
            shape.reverse()
        shapes.append(shape)
        resampling += [_row_taps(source[axis], shape[1 - axis], step, source_blur) for axis in (0, 1)]
    rows, taps = map(np.concatenate, zip(*resampling, strict=True))
    return Plan(np.array(shapes, np.intp), rows, taps)


@lru_cache(maxsize=256)
def _row_taps(n_source: int, n_rows: int, step: float, source_blur: float) -> tuple[Array, Floats]:
    """The source rows and Gaussian weights for rows `step` apart, about the same centre."""
    sigma = np.sqrt((_RUNG_BLUR * step) ** 2 - source_blur**2)
    centres = (np.arange(n_rows) - (n_rows - 1) / 2) * step + (n_source - 1) / 2
    rows = np.floor(centres).astype(np.intc)[:, None] + _TAP_OFFSETS
    taps = np.exp(-0.5 * ((rows - centres[:, None]) / sigma) ** 2)
    rows %= 2 * n_source
    return np.minimum(rows, 2 * n_source - 1 - rows), (taps / taps.sum(axis=1)[:, None]).astype(np.float32)


@cache
def _rings() -> tuple[Array, Array, Doubles]:
    """The lags in order of radius, the bounds of the rings, and each lag's angular harmonics."""
    down, across = np.array(ladder.lags()).T
    radius = np.rint(np.hypot(down, across)).astype(int)
    order = np.lexsort((across, down, radius))
    order = order[((radius <= ladder_code.N_RINGS) & ((down > 0) | (across > 0)))[order]]
    harmonics = np.exp(1j * np.arctan2(down, across)[order, None] * np.array([2, 4, 6]))
    ends = np.searchsorted(radius[order], np.arange(1, ladder_code.N_RINGS + 2))
    return order, ends, harmonics.view(np.float64)
