"""The features of cells of 8x8 pixels: local spectra at three scales, and the mean of each plane."""

from functools import cache

import numpy as np

from texcore._core.arrays import Array, Floats
from texcore._core.kernels import segments
from texcore._core.threads import threads_for
from texcore.segmenter._maps import halved, smoothed

CELL = 8
WINDOW = 16
Rings = tuple[tuple[float, int], ...]  # each ring's cycles a window, and its number of directions

# For the first plane at full, half and quarter size; and for each further plane, at full size.
RINGS: tuple[Rings, ...] = (
    ((1.2, 4), (2.3, 6), (3.5, 8), (5, 10), (6.5, 10), (8, 8), (10, 2)),
    ((1.2, 4), (2.3, 8), (3.5, 8), (5, 8), (7, 0)),
    ((1.2, 4), (2.3, 8), (3.5, 8), (5, 0)),
)
COLOUR_RINGS: Rings = ((1.2, 1), (3, 4), (6, 1))
DIRECTIONS = np.array([count for rings in RINGS for _, count in rings if count])
N_BANDS = int(DIRECTIONS.sum())
N_COLOUR = 1 + sum(count for _, count in COLOUR_RINGS)
_FLOOR, _COLOUR_FLOOR = 1e-4, 1e-3  # of the image's variance: fainter detail is rounding, or a JPEG's chroma
MOST_PLANES = 6
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [0.5, -0.5, 0], [0.25, 0.25, -0.5]], np.float32)


def n_features(n_planes: int) -> int:
    """The log powers of the first plane and its mean; then each further plane's log powers and mean."""
    return N_BANDS + 1 + (n_planes - 1) * N_COLOUR


def cell_features(planes: Floats) -> Floats:
    """`(n_features, rows, columns)` for planes whose sides are multiples of `CELL`."""
    means = halved(planes, 3)
    parts, level = [], planes[:1]
    for index, rings in enumerate(RINGS):
        level = halved(smoothed(level, 0.7)) if index else level
        parts.append(spectra(level[0], CELL >> index, rings, _FLOOR))
    parts.append(means[:1])
    for plane, mean in zip(planes[1:], means[1:], strict=True):
        parts += [spectra(plane, CELL, COLOUR_RINGS, _COLOUR_FLOOR), mean[None]]
    return np.concatenate(parts)


def spectra(plane: Floats, step: int, rings: Rings, floor: float) -> Floats:
    """The log power in each band, for a tapered window about each cell of `step` pixels."""
    bands = _bands(rings)
    out = np.empty((len(bands[0]) - 1, len(plane) // step, plane.shape[1] // step), np.float32)
    padded = np.pad(plane, (WINDOW - step) // 2, "reflect")
    segments.spectra(padded, step, *_waves(), *bands, floor, out, threads_for(300 * out[0].size))
    return out


@cache
def _waves() -> tuple[Floats, Floats]:
    places = np.arange(WINDOW // 2) + 0.5
    taper = np.cos(np.pi * places / WINDOW) ** 1.5
    angles = 2 * np.pi / WINDOW * np.outer(np.arange(WINDOW // 2 + 1), places)
    waves = np.array([np.cos(angles), np.sin(angles)]) * taper / np.sqrt(2 * taper @ taper)
    return waves.astype(np.float32), (waves[0].sum(axis=1) / waves[0, 0].sum()).astype(np.float32)


@cache
def _bands(rings: Rings) -> tuple[Array, Array, Floats]:
    """Overlapping triangles in radius and direction, as the rows of a sparse matrix."""
    across, down, sign = np.indices((WINDOW // 2 + 1, WINDOW // 2 + 1, 2)).reshape(3, -1)
    radius, angle = np.hypot(across, down), np.arctan2(down * (1 - 2 * sign), across)
    # Frequencies of 0 and a half are listed twice.
    once = (radius > 0) / (1 + (across % (WINDOW // 2) == 0)) / (1 + (down % (WINDOW // 2) == 0))
    rows = []
    for peak, (_, count) in zip(np.eye(len(rings)), rings, strict=True):
        ring = once * np.interp(radius, [cycles for cycles, _ in rings], peak)
        for direction in range(count):
            turn = abs((angle * count / np.pi - direction + count / 2) % count - count / 2)
            rows.append(ring * np.maximum(1 - turn, 0) if count > 1 else ring)
    matrix = np.array(rows) / np.sum(rows, axis=1, keepdims=True)
    band, places = np.nonzero(matrix > 1e-9)
    ends = np.searchsorted(band, np.arange(len(rows) + 1))
    return ends.astype(np.int32), places.astype(np.int32), matrix[band, places].astype(np.float32)


def mixing(channels: Floats, inside: Array) -> Floats:
    """The `(planes, channels)` matrix that gives the plane with most texture, and then those of colour."""
    if len(channels) in (1, 3):
        return _OPPONENTS if len(channels) == 3 else np.ones((1, 1), np.float32)
    small, counted = halved(channels), inside[::2, ::2]  # noise loses more by this than texture does
    steps = np.hstack([np.diff(small, axis=1)[:, counted[1:]], np.diff(small, axis=2)[:, counted[:, 1:]]])
    first = np.linalg.eigh(steps.astype(np.float64) @ steps.T)[1][:, -1]
    values = halved(small)[:, counted[::2, ::2]].astype(np.float64)
    values -= np.outer(first, first @ values)
    others = np.linalg.eigh(values @ values.T)[1].T[:0:-1]
    matrix = np.vstack([first * np.copysign(1, first.sum()), others])[:MOST_PLANES]
    return np.asarray(matrix / abs(first).sum(), np.float32)
