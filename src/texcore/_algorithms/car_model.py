"""Causal autoregressive models of one pyramid level: statistics, fit, residuals and recursion.

Everything here is in the units of the standardised planes, and indexed (plane, direction, ...).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from texcore._algorithms.car_plan import DIRECTIONS, NEIGHBOURS, OFFSETS, REACH, lag_plan
from texcore._core.arrays import Array, Bytes, Doubles, ValueRange
from texcore._core.kernels import car_fit, car_lags, car_recursion
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

SMALLEST_SIDE = 12
FEWEST_PIXELS = (SMALLEST_SIDE - 2 * REACH) ** 2
# The relative prior: this share of a plane's variance for each pixel. It matters only without noise.
RELATIVE_PRIOR = 1e-8

_TERMS = NEIGHBOURS + 1
_MARGIN = 8  # as in car_bands.pxd
_LANES = 4  # as in car_recursion.pyx
_BAND_PIXELS = 40 * 2**10
_MOST_CACHED_PIXELS = 2**17
# Long work is split at these sizes, so that Ctrl-C is heard.
_PIXELS_PER_CALL, _UPDATES_PER_CALL = 2**27, 2**22
# Contrast in grey levels beyond which the fixed prior's ratios would overflow.
_MOST_CONTRAST = 1e12


def _support(shape: tuple[int, int], mask: Bytes | None) -> tuple[Bytes, int]:
    """1 where the disc of radius 3 around a pixel lies inside the image and the mask, and how many do."""
    height, width = shape
    support = np.zeros(shape, np.uint8)
    core = support[REACH:-REACH, REACH:-REACH]
    core[...] = 1
    if mask is not None:
        for dy, dx in np.ndindex(2 * REACH + 1, 2 * REACH + 1):
            if math.hypot(dy - REACH, dx - REACH) <= REACH:
                core &= mask[dy : height - 2 * REACH + dy, dx : width - 2 * REACH + dx]
    return support, int(np.count_nonzero(support))


_small_support = lru_cache(maxsize=32)(_support)


@lru_cache(maxsize=256)
def _bands(height: int, width: int) -> tuple[int, int, int]:
    """The number of bands, the rows in each, and the stride of a band's copy."""
    n_bands = math.ceil((height - 2 * REACH) / max(32, _BAND_PIXELS // width))
    # An odd number of 16-cell blocks keeps a neighbourhood's rows in different cache sets.
    stride = 16 * (math.ceil((width + 2 * _MARGIN) / 16) | 1)
    return n_bands, math.ceil((height - 2 * REACH) / n_bands), stride


def in_grey_levels(picture: Picture, deviations: Doubles, value_range: ValueRange | None) -> Doubles:
    """Stored deviations on the scale where `value_range` is 0..255; without one, in the caller's units.

    A constant plane counts as one grey level.
    """
    low, high = picture.stored_range((0, 255) if value_range is None else value_range)
    with np.errstate(over="ignore"):
        contrast = np.where(deviations > 0, deviations / (high - low) * 255, 1.0)
    if contrast.max() > _MOST_CONTRAST or contrast.min() < 1 / _MOST_CONTRAST**2:
        raise ValueError(f"value_range={value_range} is far from the image's values; give their range")
    return contrast


@dataclass
class Level:
    """Planes that have passed the gate, their mask, and the mean and deviation that standardise each."""

    planes: Array
    mask: Bytes | None
    means: Doubles
    deviations: Doubles

    def __post_init__(self) -> None:
        _, height, width = self.planes.shape
        if self.mask is None and height * width <= _MOST_CACHED_PIXELS:
            self.support, self.count = _small_support((height, width), None)
        else:
            self.support, self.count = _support((height, width), self.mask)
        self.gains = np.array([1 / deviation if deviation else 0.0 for deviation in self.deviations.tolist()])
        self._source = self.planes.view(np.uint8), self.planes.itemsize, self.support, self.means, self.gains

    def statistics(self) -> tuple[Doubles, Doubles]:
        """The (C, 3, 15, 15) sums of products, with the pixel after its neighbours, and the pixel's sum."""
        plan = lag_plan()
        slots = self._over_bands(car_lags.band_sums, (plan.route,), np.float64, plan.n_slots)
        return slots.take(plan.entries, axis=1), slots[:, plan.sum_slot]

    def residual_sums(self, models: Doubles) -> Doubles:
        """The (C, 3, 2) sums of |z| and exp(-z² / 2), for the standardised residuals of `solve`'s models."""
        arguments = (OFFSETS, models, self.count)
        sums = self._over_bands(car_fit.residual_sums, arguments, np.float32, 2 * len(DIRECTIONS))
        return sums.reshape(-1, len(DIRECTIONS), 2)

    def last_neighbours(self) -> Doubles:
        """The (C, 3, 14) neighbours of the pixel at which each direction's scan ends."""
        y = np.flatnonzero(self.support.any(axis=1))[-1]
        x = np.flatnonzero(self.support.any(axis=0))[-1]
        row, column = np.flatnonzero(self.support[y]), np.flatnonzero(self.support[:, x])
        places = np.array([(y, row[-1]), (column[-1], x), (column[0], x)])[:, None] + OFFSETS[:, :NEIGHBOURS]
        values = self.planes[:, places[..., 0], places[..., 1]]
        return self._standardise(values, np.empty(values.shape))

    def blank_planes(self) -> Doubles:
        """Zeros for each pixel, in rows of an odd number of cache lines, so that a column stays in cache."""
        n_planes, height, width = self.planes.shape
        return np.zeros((n_planes, height, 8 * (math.ceil(width / 8) | 1)))

    def recurse(self, priors: Doubles, freedom: float, surprise: Doubles | None = None) -> Doubles:
        """The (C, 3) mean density of a pixel given those before it, from V0 = `priors` and ν0 = `freedom`.

        Given `blank_planes` as `surprise`, each direction's -ln p is added to it instead.
        """
        n_planes = len(self.planes)
        lower = np.linalg.cholesky(priors)
        roots = lower.diagonal(axis1=2, axis2=3)
        factors = np.ones((n_planes, _TERMS, _TERMS, _LANES))
        factors[..., : len(DIRECTIONS)] = (lower / roots[:, :, None]).transpose(0, 3, 2, 1)
        factors[:, range(_TERMS), range(_TERMS), : len(DIRECTIONS)] = roots.swapaxes(1, 2) ** 2
        cursors = np.zeros((n_planes, len(DIRECTIONS), 2), np.int64)
        densities = np.zeros((n_planes, len(DIRECTIONS)))
        planes, width, step = self.blank_planes(), self.planes.shape[2], _UPDATES_PER_CALL // n_planes
        self._standardise(self.planes, planes[..., :width])
        support = np.zeros(planes.shape[1:], np.uint8)
        support[:, :width] = self.support
        n_threads = min(threads_for(100 * n_planes * self.count), n_planes)
        for done in range(0, self.count, step):
            count, nu = min(step, self.count - done), freedom + done
            ratio = math.exp(math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2))
            car_recursion.advance(
                planes,
                support,
                OFFSETS,
                factors,
                cursors,
                count,
                nu,
                ratio,
                densities,
                surprise,
                n_threads,
            )
        return densities / self.count

    def _standardise(self, values: Array, out: Doubles) -> Doubles:
        np.subtract(values, self.means[:, None, None], out=out)
        out *= self.gains[:, None, None]
        return out

    def _over_bands(
        self, kernel: Callable[..., None], arguments: tuple[object, ...], dtype: type, n_sums: int
    ) -> Doubles:
        """Run a kernel on each band of each plane and add the bands up. Bands depend on the shape alone."""
        n_planes, height, width = self.planes.shape
        n_bands, n_rows, stride = _bands(height, width)
        n_tasks = n_bands * n_planes
        n_threads = min(threads_for(2 * self.planes.size), n_tasks)
        scratch: Array = np.empty((n_threads, n_rows + 2 * REACH, stride), dtype)
        out = np.empty((n_bands, n_planes, n_sums))
        step = max(n_threads, _PIXELS_PER_CALL // (n_rows * width))
        for first in range(0, n_tasks, step):
            kernel(*self._source, *arguments, scratch, out, first, min(first + step, n_tasks))
        total: Doubles = out[0] if n_bands == 1 else out.sum(axis=0)
        return total


def solve(sums: Doubles, priors: Doubles, probes: Doubles) -> Doubles:
    """(C, 3, 17) for V = sums + prior I: the 14 coefficients, λ, ln det Vz, and the probe's Z' Vz⁻¹ Z."""
    models = np.empty((*sums.shape[:2], NEIGHBOURS + 3))
    car_fit.solve(sums, priors, probes, models)
    return models


def first_level(planes: Array, mask: Bytes | None) -> Level:
    picture = Picture(planes, mask, False, 0, 0)
    means, deviations = zip(*map(picture.moments, range(len(planes))), strict=True)
    return Level(planes, mask, np.array(means), np.array(deviations))
