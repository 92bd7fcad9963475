"""The rungs of `scale_ladder`, and the statistics of each, which rotation and contrast leave unchanged."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from texcore._algorithms.blur import blur
from texcore._core.arrays import Array, Bytes, Doubles, Floats
from texcore._core.kernels import ladder, ladder_code
from texcore._core.threads import threads_for

RUNGS_PER_OCTAVE = 4
FEWEST_PIXELS = 20 * 20
SHORTEST_SIDE = 12
N_STATISTICS = 641

_RUNG_BLUR, _CAMERA_BLUR = 0.75, 0.5  # Gaussian sigmas, in the rung's and the image's own pixels
_MARGIN = 2  # mirrored pixels round a rung
_BORDER = 4  # pixels, margin included, that only serve as neighbours
_LAG_REACH = 8
_LEAST_COVERAGE = 0.97
_NO_ENERGY = 1e-8  # of the image's variance: below this, rounding would pass for texture
_NO_SPREAD = 1e-4


class _Plan(NamedTuple):
    """Each rung's shape, its resampling, its runs of lags, and each lag's pairs of pixels without a mask."""

    shapes: Array
    rows: Array
    taps: Floats
    offsets: Array
    pairs: Doubles


def rung_statistics(plane: Floats, mask: Bytes | None, n_rungs: int) -> tuple[Doubles, Doubles]:
    """A row of statistics and a pixel count for each of the first `n_rungs` rungs that are large enough."""
    # Past the mask, the plane goes on as the mean of the nearest selected pixels.
    image = plane[None] if mask is None else np.stack([np.where(mask, plane, blur(plane, 4, mask)), mask])
    sums, pairs = _sums(image, _plan(*plane.shape, n_rungs))
    order, ends, harmonics = _rings()
    statistics, n_pixels = np.empty((len(sums), N_STATISTICS)), np.empty(len(sums))
    scratch = np.empty(len(order))
    ladder_code.statistics(sums, pairs, order, ends, harmonics, _NO_SPREAD, scratch, statistics, n_pixels)
    return statistics, n_pixels


def _sums(image: Floats, plan: _Plan) -> tuple[Doubles, Doubles]:
    shapes = plan.shapes.tolist()
    sizes = [height * width for height, width in shapes]
    # Threads meet some 15 times a rung, which is slow on a busy machine: judge by one such step.
    threads = [threads_for(3 * size) for size in sizes]
    longest = max(shapes[0])
    pairs = plan.pairs if len(image) == 1 else np.empty_like(plan.pairs)
    sums = np.empty((len(shapes), ladder.SUMS_BEFORE_LAGS + pairs.shape[1]))
    count = ladder.ladder_sums(
        image, plan.shapes, plan.rows, plan.taps, plan.offsets, np.array(threads, np.intc),
        _LEAST_COVERAGE, FEWEST_PIXELS, _NO_ENERGY,
        octave=np.empty((len(image), sum(sizes[:RUNGS_PER_OCTAVE])), np.float32),
        keep=np.empty(sizes[0], np.float32),
        work=np.empty(ladder.work_floats(*shapes[0]), np.float32),
        ripple=np.empty(max((height + _LAG_REACH) * width for height, width in shapes), np.int16),
        lines=np.empty((threads[0], 8 * longest), np.float32),
        bands=np.empty((sizes[0] // ladder.BAND_PIXELS + 1, sums.shape[1])),
        pairs=pairs,
        out=sums,
    )  # fmt: skip
    return sums[:count], pairs


@lru_cache(maxsize=32)
def _plan(height: int, width: int, n_rungs: int) -> _Plan:
    """The first octave comes from the image itself, and each later rung from the one an octave finer."""
    shapes: list[list[int]] = []
    resampling = []
    for index in range(n_rungs):
        step = 2 ** (index / RUNGS_PER_OCTAVE)
        shape = [round(side / step) + 2 * _MARGIN for side in (height, width)]
        if min(shape) - 2 * _BORDER < SHORTEST_SIDE:
            break
        if index < RUNGS_PER_OCTAVE:
            source, source_blur = [height, width], _CAMERA_BLUR
        else:
            source, source_blur, step = shapes[index - RUNGS_PER_OCTAVE], _RUNG_BLUR, 2
        if index // RUNGS_PER_OCTAVE % 2 == 0:
            shape.reverse()
        shapes.append(shape)
        resampling += [_row_taps(source[axis], shape[1 - axis], step, source_blur) for axis in (0, 1)]
    rows, taps = map(np.concatenate, zip(*resampling, strict=True))
    (heights, widths), (down, across) = np.array(shapes, np.intp).T[..., None], _lags()
    pairs = (heights - 2.0 * _BORDER - down) * (widths - 2 * _BORDER - abs(across))
    return _Plan(np.array(shapes, np.intp), rows, taps, down[::4] * widths + across[::4], pairs)


@lru_cache(maxsize=256)
def _row_taps(n_source: int, n_rows: int, step: float, source_blur: float) -> tuple[Array, Floats]:
    """The source rows and Gaussian weights for rows `step` apart, about the same centre."""
    sigma = np.sqrt((_RUNG_BLUR * step) ** 2 - source_blur**2)
    centres = (np.arange(n_rows) - (n_rows - 1) / 2) * step + (n_source - 1) / 2
    rows = np.floor(centres).astype(np.intc)[:, None] + np.arange(-3, 5, dtype=np.intc)
    taps = np.exp(-0.5 * ((rows - centres[:, None]) / sigma) ** 2)
    rows %= 2 * n_source
    return np.minimum(rows, 2 * n_source - 1 - rows), (taps / taps.sum(axis=1)[:, None]).astype(np.float32)


@cache
def _lags() -> tuple[Array, Array]:
    """Rows and columns of a half disc of lags, from (0, 0), in runs of four along a row."""
    lags = []
    for down in range(_LAG_REACH + 1):
        reach = int(np.sqrt((_LAG_REACH + 0.5) ** 2 - down**2))
        first = -reach if down else 0
        lags += [(down, first + k) for k in range(-(-(reach + 1 - first) // 4) * 4)]
    down_lags, across_lags = np.array(lags, np.intp).T
    return down_lags, across_lags


@cache
def _rings() -> tuple[Array, Array, Doubles]:
    """The lags in order of radius, the bounds of the rings, and each lag's angular harmonics."""
    down, across = _lags()
    radius = np.rint(np.hypot(down, across)).astype(int)
    order = np.argsort(radius, kind="stable")[1 : np.count_nonzero(radius <= _LAG_REACH)]
    harmonics = np.exp(1j * np.arctan2(down, across)[order, None] * np.array([2, 4, 6]))
    return order, np.searchsorted(radius[order], np.arange(1, _LAG_REACH + 2)), harmonics.view(np.float64)
