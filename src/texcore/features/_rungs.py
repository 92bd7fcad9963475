"""The rungs of `scale_ladder`, and the statistics of each, which rotation and contrast leave unchanged."""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from texcore._core.arrays import Array, Bytes, Doubles, Floats
from texcore._core.kernels import ladder as kernel
from texcore._core.kernels import row_mixing
from texcore._core.threads import threads_for
from texcore.transforms._blur import blur

RUNGS_PER_OCTAVE = 4
FEWEST_PIXELS = 20 * 20
SHORTEST_SIDE = 12

_RUNG_BLUR, _CAMERA_BLUR = 0.75, 0.5  # Gaussian sigmas, in the rung's and the image's own pixels
_MARGIN = 2  # mirrored pixels round a rung
_BORDER = 4  # pixels, margin included, that only serve as neighbours
_SHAPES, _ENVELOPES, _POOLINGS, _LAG_REACH = 26, 12, 3, 8
# In a row of the kernel's sums: where the shape products, the envelope products and the lags begin.
_SECTIONS = np.cumsum(
    [5, _SHAPES * (_SHAPES + 1) // 2, _POOLINGS * _ENVELOPES * (_ENVELOPES + 1) // 2]
).tolist()
_NO_ENERGY = 1e-8  # of the image's variance: below this, rounding would pass for texture
_NO_SPREAD = 1e-4


def rung_statistics(plane: Floats, mask: Bytes | None, n_rungs: int) -> tuple[Doubles, Doubles]:
    """A row of statistics and a pixel count for each of the first `n_rungs` rungs that are large enough."""
    sums = [_rung_sums(rung, keep, mask is not None) for rung, keep in _rungs(plane, mask, n_rungs)]
    if not sums:
        return np.empty((0, 0)), np.empty(0)
    energy, shapes, envelopes, lags = np.split(np.array(sums), _SECTIONS, axis=1)
    parts = (
        np.log(energy[:, 1:] / energy[:, :1]),
        _moments(shapes, _SHAPES),
        _moments(envelopes.reshape(len(sums), _POOLINGS, -1), _ENVELOPES).reshape(len(sums), -1),
        _ring_summary(lags / kernel.FIXED_POINT_UNIT**2),
    )
    return np.concatenate(parts, axis=1), shapes[:, 0] / kernel.FIXED_POINT_UNIT**2


def _rungs(plane: Floats, mask: Bytes | None, n_rungs: int) -> Iterator[tuple[Floats, Floats]]:
    """Each rung with its plane of 1 where pixels count. The first octave comes from the image itself."""
    image = [plane] if mask is None else [_filled(plane, mask), mask.astype(np.float32)]
    octave_below: list[list[Floats]] = []
    for index in range(n_rungs):
        step = 2 ** (index / RUNGS_PER_OCTAVE)
        shape = [round(side / step) + 2 * _MARGIN for side in plane.shape]
        if min(shape) - 2 * _BORDER < SHORTEST_SIDE:
            return
        if index < RUNGS_PER_OCTAVE:
            source, source_blur = image, _CAMERA_BLUR
        else:
            source, source_blur, step = octave_below.pop(0), _RUNG_BLUR, 2
        if index // RUNGS_PER_OCTAVE % 2 == 0:
            shape.reverse()
        planes = [_shrunk_and_transposed(each, shape, step, source_blur) for each in source]
        octave_below.append(planes)
        keep = np.zeros(shape, np.float32)
        inner = np.s_[_BORDER:-_BORDER, _BORDER:-_BORDER]
        keep[inner] = 1 if mask is None else planes[1][inner] > 0.97
        if (keep[inner].size if mask is None else np.count_nonzero(keep)) < FEWEST_PIXELS:
            return
        yield planes[0], keep


def _filled(plane: Floats, mask: Bytes) -> Floats:
    """The plane, continued past the mask by the mean of the nearest selected pixels."""
    return np.where(mask, plane, blur(plane, 4, mask))


def _shrunk_and_transposed(plane: Floats, shape: list[int], step: float, source_blur: float) -> Floats:
    # Mixing whole rows vectorises. No statistic sees a transposition, so the second one is saved.
    rows_done = _mixed_rows(plane, shape[1], step, source_blur)
    turned = np.empty(rows_done.shape[::-1], np.float32)
    row_mixing.transpose(rows_done, turned, threads_for(turned.size))
    return _mixed_rows(turned, shape[0], step, source_blur)


def _mixed_rows(plane: Floats, n_rows: int, step: float, source_blur: float) -> Floats:
    out = np.empty((n_rows, plane.shape[1]), np.float32)
    row_mixing.resample_rows(
        plane, *_row_taps(len(plane), n_rows, step, source_blur), out, threads_for(out.size)
    )
    return out


@lru_cache(maxsize=256)
def _row_taps(n_source: int, n_rows: int, step: float, source_blur: float) -> tuple[Array, Floats]:
    """The source rows and Gaussian weights for rows `step` apart, about the same centre."""
    sigma = np.sqrt((_RUNG_BLUR * step) ** 2 - source_blur**2)
    centres = (np.arange(n_rows) - (n_rows - 1) / 2) * step + (n_source - 1) / 2
    rows = np.floor(centres).astype(np.intc)[:, None] + np.arange(-3, 5, dtype=np.intc)
    taps = np.exp(-0.5 * ((rows - centres[:, None]) / sigma) ** 2)
    rows %= 2 * n_source
    return np.minimum(rows, 2 * n_source - 1 - rows), (taps / taps.sum(axis=1)[:, None]).astype(np.float32)


def _rung_sums(rung: Floats, keep: Floats, masked: bool) -> Doubles:
    """The kernel's sums, with the lag products turned into means."""
    height, width = rung.shape
    offsets, pairs = _lag_layout(height, width)
    n_threads = threads_for(30 * rung.size)
    sums = np.empty(_SECTIONS[-1] + len(pairs))
    levels, lines = np.empty((3, height, width), np.float32), np.empty((n_threads, width + 24), np.float32)
    ripple = np.zeros((height + _LAG_REACH, width), np.int16)
    fields = np.zeros(kernel.field_floats(height, width), np.float32)
    bands = np.empty((rung.size // kernel.BAND_PIXELS + 1, len(sums)))
    kernel.rung_sums(rung, keep, offsets, _NO_ENERGY, levels, lines, ripple, fields, bands, sums)
    if masked:
        ripple[:height], pairs = keep, np.empty(len(pairs))
        kernel.lag_sums(ripple, offsets, bands, pairs, n_threads)
    sums[_SECTIONS[-1] :] /= np.maximum(pairs, 1)
    return sums


@lru_cache(maxsize=256)
def _lag_layout(height: int, width: int) -> tuple[Array, Doubles]:
    """The flat offset of each run of lags, and how many pairs of pixels each lag has without a mask."""
    down, across = _lags()
    pairs = (height - 2.0 * _BORDER - down) * (width - 2 * _BORDER - abs(across))
    return down[::4] * width + across[::4], pairs


@cache
def _pairs(n_channels: int) -> tuple[Array, Array, Array, Array]:
    first, second = np.triu_indices(n_channels - 1)
    return first, second, np.flatnonzero(first == second), np.flatnonzero(first != second)


def _moments(products: Doubles, n_channels: int) -> Doubles:
    """Means, log deviations and correlations, from the products of channels whose first is the weight."""
    first, second, same, different = _pairs(n_channels)
    products = products[..., 1:] / products[..., :1]
    means = products[..., : n_channels - 1]
    covariances = products[..., n_channels - 1 :] - means[..., first] * means[..., second]
    deviations = np.sqrt(covariances[..., same] + _NO_SPREAD)
    correlations = covariances / (deviations[..., first] * deviations[..., second])
    return np.concatenate([means, np.log(deviations), correlations[..., different]], axis=-1)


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
def _rings() -> tuple[Array, Array, Doubles, Array]:
    """The lags in order of radius, where each ring starts, its size, and each lag's angular harmonics."""
    down, across = _lags()
    radius = np.rint(np.hypot(down, across)).astype(int)
    order = np.argsort(radius, kind="stable")[1 : np.count_nonzero(radius <= _LAG_REACH)]
    _, starts, sizes = np.unique(radius[order], return_index=True, return_counts=True)
    harmonics = np.exp(1j * np.arctan2(down, across)[order] * np.array([2, 4, 6])[:, None])
    return order, starts, sizes.astype(float), harmonics


def _ring_summary(lags: Doubles) -> Doubles:
    """Each ring of the autocorrelation: its mean, extremes, spread, and two-, four- and sixfold parts."""
    order, starts, sizes, harmonics = _rings()
    values = lags[:, order] / (lags[:, :1] + _NO_SPREAD)
    mean = np.add.reduceat(values, starts, axis=1) / sizes
    swing = values - np.repeat(mean, sizes.astype(int), axis=1)
    spread = np.add.reduceat(swing**2, starts, axis=1) / sizes
    folds = np.abs(np.add.reduceat(swing[:, None] * harmonics, starts, axis=2) / sizes) ** 2
    roots = np.concatenate([spread, folds.reshape(len(lags), -1)], axis=1)
    extremes = np.maximum.reduceat(values, starts, axis=1), np.minimum.reduceat(values, starts, axis=1)
    return np.concatenate([mean, *extremes, (roots + 1e-6) ** 0.25], axis=1)
