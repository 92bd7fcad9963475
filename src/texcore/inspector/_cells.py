"""Features of 4x4 cells, on four levels of a pyramid of the log image."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from texcore._algorithms.blur import blur
from texcore._core.arrays import Array, Floats
from texcore._core.kernels import inspection as kernel
from texcore._core.threads import threads_for
from texcore.inspector._grid import CELL, halve, touched

N_LEVELS = 4

# The features, in order. Bright and dark alternate in SPOTS, RESIDUALS and LINES.
SLOPES, CURVATURES, SPOTS, RESIDUALS, LINES = np.s_[0:4, 4:8, 8:10, 10:12, 12:28]
ENERGIES, SURROUND, BORDER, TONES = np.s_[0:28, 28:30, 30, 31:]
# TONES holds a contrast and a level for the brightness, and then for each ratio of two channels.
CONTRAST, BRIGHTNESS, COLOURS = np.s_[31, 32, 33:]

_MARGIN = 8
_DARK = 0.15  # of the mean: added before the logarithm, so that noise in shadows stays small
_QUIET = 0.004  # a log contrast near the rounding of 8 bits: weaker responses count as none
_STEPS = ((0, 1), (1, 1), (1, 0), (1, -1))
_NEIGHBOURS = np.array([(y, x) for y in range(4) for x in range(-3, 4) if (y, x) > (0, 0)])
_PREDICTOR_SAMPLES = 1000

Tap = tuple[int, int, int, float]  # plane, row, column, weight


@dataclass(frozen=True)
class Cells:
    """One level of one image."""

    values: Floats  # (features, rows, columns)
    inside: Array | None
    textured: Array  # flat indices of the cells that are neither masked nor blank, if there are enough

    @cached_property
    def quantiles(self) -> Floats:
        """`(3, features)`: the median, and the values that 2% of the textured cells pass above and below."""
        chosen = self.textured[evenly(len(self.textured), 1001)]
        values = np.sort(self.values.reshape(len(self.values), -1).take(chosen, axis=1))
        count = len(chosen)
        centre = values[:, count // 2]
        # A bar or an edge can fill the tail. The upper decile then says where that of the material lies.
        tails, deciles = (values[:, [-1 - count // share, count // share]].T - centre for share in (50, 8))
        return np.vstack([centre, centre + np.sign(tails) * np.minimum(np.abs(tails), 2.2 * np.abs(deciles))])


def n_features(n_channels: int) -> int:
    return CONTRAST + 2 * n_channels


@lru_cache(maxsize=64)
def evenly(count: int, most: int) -> Array:
    """At most `most` indices below `count`, by the golden ratio, which keeps step with no pattern."""
    if count <= most:
        return np.arange(count)
    return np.sort((np.arange(most) * 0.6180339887498949 % 1 * count).astype(np.intp))


def describe(planes: Floats, inside: Array | None, gain: float) -> list[Cells]:
    """The levels of `(C, H, W)` planes that are not negative. `gain` multiplies every log contrast."""
    grey = planes if len(planes) == 1 else planes.mean(axis=0, keepdims=True)
    mean = float(grey.mean()) or 1.0
    image = _logarithm(grey, mean, gain)
    tones = halve(image, 2)
    if len(planes) > 1:
        tones = np.concatenate([tones, np.diff(_logarithm(halve(planes, 2), mean, gain), axis=0)])
    levels = []
    for level in range(N_LEVELS):
        if level:
            image, tones = halve(image), halve(tones)
        if inside is not None:
            inside = touched(inside, 2 if level else CELL)
        levels.append(_level(image[0], tones, inside, _QUIET / 2**level))
    return levels


def _logarithm(planes: Floats, mean: float, gain: float) -> Floats:
    out = planes * np.float32(1 / mean / (1 + _DARK))
    out += np.float32(_DARK / (1 + _DARK))
    np.log(out, out=out)
    out *= np.float32(gain)
    return out


def _level(image: Floats, tones: Floats, inside: Array | None, quiet: float) -> Cells:
    values = np.empty((n_features(len(tones)), *tones.shape[1:]), np.float32)
    energies = values[ENERGIES]
    _energies(image, quiet, energies)
    textured = energies[0] + energies[2] > 0.01 * quiet**2
    energies += np.float32(quiet**2)
    np.log(energies, out=energies)
    values[SURROUND] = blur(energies[0], 3), blur(energies[2], 3)
    present = np.ones(tones.shape[1:], bool) if inside is None else inside
    framed = np.ones(np.add(present.shape, 6), np.float32)
    framed[3:-3, 3:-3] = ~present
    values[BORDER] = blur(framed, 1.5)[3:-3, 3:-3]
    for index, tone in enumerate(tones):
        values[CONTRAST + 2 * index] = tone - blur(tone, 3)
        values[BRIGHTNESS + 2 * index] = tone
    textured &= present
    enough = np.count_nonzero(textured) > 0.1 * np.count_nonzero(present)
    return Cells(values, inside, np.flatnonzero(textured if enough else present))


@cache
def _fixed_filters() -> tuple[list[list[Tap]], list[list[Tap]]]:
    """The filters before and after the predictor's. Plane 0 is the image and plane 1 its fine detail."""
    slopes = [[(0, y, x, 0.7), (0, -y, -x, -0.7)] for y, x in _STEPS]
    curvatures = [[(0, y, x, 0.4), (0, -y, -x, 0.4), (0, 0, 0, -0.8)] for y, x in _STEPS]
    lines = []
    for angle in np.arange(8) * np.pi / 8:
        step = np.array([np.sin(angle), np.cos(angle)])
        points = np.rint(np.outer(np.arange(-5, 6), step / np.abs(step).max())).astype(int).tolist()
        lines.append([(1, y, x, 0.2) for y, x in points])
    return [*slopes, *curvatures, [(1, 0, 0, 1.0)]], lines


@cache
def _bank() -> tuple[Array, Floats, Array, slice]:
    """Every tap's place and weight, where each filter's taps and planes start, and the predictor's taps."""
    before, after = _fixed_filters()
    around = [(1, y, x, 0.0) for y, x in np.concatenate([_NEIGHBOURS, -_NEIGHBOURS]).tolist()]
    filters = [
        [*taps, (0, 0, kernel.FILTER_END, 0.0)] for taps in (*before, [(1, 0, 0, 1.0), *around], *after)
    ]
    sizes = [(len(taps), 1 if index < CURVATURES.stop else 2) for index, taps in enumerate(filters)]
    starts = np.cumsum([(0, 0), *sizes], axis=0, dtype=np.int64)
    taps = np.concatenate(filters)
    learned = slice(starts[len(before), 0] + 1, starts[len(before) + 1, 0] - 1)
    return taps[:, :3].astype(np.int64), taps[:, 3].astype(np.float32), starts, learned


def _energies(image: Floats, quiet: float, out: Floats) -> None:
    (height, width), (_, n_rows, n_columns) = image.shape, out.shape
    run = -(-CELL * (n_columns + 1) // kernel.FILTER_RUN) * kernel.FILTER_RUN
    padded = np.zeros((2, CELL * n_rows + 2 * _MARGIN, run + 2 * _MARGIN), np.float32)
    inner = padded[:, _MARGIN : _MARGIN + height, _MARGIN : _MARGIN + width]
    inner[0] = image
    np.subtract(image, blur(image, 2), out=inner[1])
    for lines, size in ((padded, height), (padded.swapaxes(1, 2), width)):
        outside, sources = _mirrored(size)
        lines[:, outside] = lines[:, sources]
    places, weights, starts, learned = _bank()
    weights = weights.copy()
    weights[learned] = -np.tile(_predictor(padded[1], height, width, quiet), 2)
    offsets = places @ np.array([padded[0].size, padded.shape[2], 1])
    scratch = np.empty((threads_for(8 * image.size), 5 * run), np.float32)
    kernel.energies(padded, _MARGIN, height, width, offsets, weights, starts, scratch, out)


@lru_cache(maxsize=64)
def _mirrored(size: int) -> tuple[Array, Array]:
    """The padded lines that lie outside an image of this size, and the lines that they mirror."""
    sources = np.pad(np.arange(size), (_MARGIN, _MARGIN + -size % CELL), "symmetric") + _MARGIN
    outside = np.flatnonzero(sources != np.arange(len(sources)))
    return outside, sources[outside]


def _predictor(padded: Floats, height: int, width: int, quiet: float) -> Array:
    """Least-squares weights that predict a pixel from opposite pairs of its 7x7 neighbours.

    The residual is free of whatever repeats, such as a weave, so a fault in the weave stands out in it.
    """
    rows, columns = np.divmod(evenly(height * width, _PREDICTOR_SAMPLES), width)
    at = (rows + _MARGIN) * padded.shape[1] + columns + _MARGIN
    steps = (_NEIGHBOURS @ np.array([padded.shape[1], 1]))[:, None]
    pairs = padded.take(at + steps) + padded.take(at - steps)
    # Equal weight for each sample keeps a strong edge from taking the fit over.
    weighted = pairs / (np.square(pairs).mean(axis=0) + quiet**2)
    gram = (weighted @ pairs.T).astype(np.float64)
    gram.flat[:: len(gram) + 1] += 0.05 * len(at)
    return np.linalg.solve(gram, weighted @ padded.take(at))
