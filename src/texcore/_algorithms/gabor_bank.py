"""The design of the Gabor bank, and its filters as sums of separable terms."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texcore._core import options
from texcore._core.arrays import Doubles
from texcore._core.kernels import gabor as kernel

FREQUENCIES = (0.05, 0.4)
MAX_SCALES = 8
MAX_ORIENTATIONS = 16
MAX_RADIUS = 400

_HALF_PEAK = 2 * math.log(2)


class Scale(NamedTuple):
    """The filters that share a frequency. `sigma_x` lies along the wave and `sigma_y` along its crests."""

    frequency: float
    sigma_x: float
    sigma_y: float
    gain: float
    orientations: int

    @property
    def radius(self) -> int:
        return math.ceil(3 * max(self.sigma_x, self.sigma_y))


def checked_bank(scales: object, orientations: object, frequencies: Any) -> tuple[Scale, ...]:
    """The scales that a caller's options describe."""
    scales = options.integer("scales", scales, 1, MAX_SCALES)
    ends = options.several("frequencies", frequencies, 2)
    low, high = (options.number("frequencies", end, 0.001, 0.5) for end in (ends[0], ends[-1]))
    ratio = (high / low) ** (1 / (scales - 1)) if scales > 1 else 2.0
    if low > high or not 1.1 <= ratio <= 10:
        raise ValueError(
            f"frequencies={frequencies} with scales={scales} puts scales a factor {ratio:.3g} apart; "
            "give (lowest, highest) in cycles a pixel, for a factor from 1.1 to 10"
        )
    return design(high, ratio, ratio, scales, checked_orientations(orientations), True)


def checked_orientations(orientations: object) -> int:
    return options.integer("orientations", orientations, 2, MAX_ORIENTATIONS)


@lru_cache(maxsize=64)
def design(
    highest: float, ratio: float, step: float, count: int, orientations: int, equal_energy: bool
) -> tuple[Scale, ...]:
    """`count` scales, each `step` times coarser, whose bandwidth suits scales that are `ratio` apart."""
    width = (ratio - 1) / (ratio + 1)
    sigma_u = width * highest / math.sqrt(_HALF_PEAK)
    sigma_v = math.tan(math.pi / (2 * orientations)) * highest * math.sqrt((1 - width**2) / _HALF_PEAK)
    sigma_x, sigma_y = 1 / (2 * math.pi * sigma_u), 1 / (2 * math.pi * sigma_v)
    bank = tuple(
        Scale(highest / zoom, sigma_x * zoom, sigma_y * zoom, zoom if equal_energy else 1.0, orientations)
        for zoom in (step**index for index in range(count))
    )
    if bank[-1].radius > MAX_RADIUS:
        raise ValueError(
            f"the coarsest Gabor filter would reach {bank[-1].radius} pixels, over the limit of "
            f"{MAX_RADIUS}; use fewer scales or orientations or higher frequencies, and shrink the image"
        )
    return bank


def sampled(scale: Scale) -> NDArray[np.complex128]:
    y, x = np.ogrid[-scale.radius : scale.radius + 1, -scale.radius : scale.radius + 1]
    angles = np.pi / scale.orientations * np.arange(scale.orientations)[:, None, None]
    along, across = x * np.cos(angles) + y * np.sin(angles), y * np.cos(angles) - x * np.sin(angles)
    envelope = -0.5 * ((along / scale.sigma_x) ** 2 + (across / scale.sigma_y) ** 2)
    filters: NDArray[np.complex128] = np.exp(envelope + 2j * np.pi * scale.frequency * along)
    filters *= scale.gain / (2 * np.pi * scale.sigma_x * scale.sigma_y)
    filters -= filters.real.mean(axis=(1, 2), keepdims=True)
    return filters


@lru_cache(maxsize=256)
def separated(scale: Scale, tolerance: float) -> kernel.Filters:
    """A scale's filters as separable terms, without those under `tolerance` times a filter's norm."""
    radius = scale.radius
    # Orientation K - k mirrors orientation k, and the kernel gets both from the same terms.
    filters = sampled(scale)[: scale.orientations // 2 + 1].swapaxes(1, 2)  # the first pass is along x
    along: list[Doubles] = []
    down: list[Doubles] = []
    ends = np.zeros((2, len(filters) + 1), np.intc)
    for parity, sign in enumerate((1, -1)):
        ends[parity, 0] = len(along)
        for index, whole in enumerate(filters):
            part = (whole + sign * whole[::-1]) / 2
            # Of the real and imaginary parts, one is even in y and the other odd, so their sum loses nothing.
            in_x, sizes, in_y = np.linalg.svd(part.real + part.imag)
            rank = np.count_nonzero(sizes > tolerance * np.linalg.norm(whole))
            in_x, sizes, in_y = in_x.T[:rank], sizes[:rank, None], in_y[:rank]
            if sign == 1:
                _block_brightness(in_x, sizes, in_y)
            in_y *= sizes
            along += list(in_x[:, radius:])
            below, above = in_y[:, radius:], in_y[:, radius::-1]
            down += list(np.stack([below + above, below - above], axis=2) / 2)
            ends[parity, index + 1] = len(along)
    return kernel.Filters(np.array(along, np.float32), np.array(down, np.float32), ends, scale.orientations)


def _block_brightness(in_x: Doubles, sizes: Doubles, in_y: Doubles) -> None:
    """Make the terms sum to 0, as they did before some were dropped, by the least offset of one factor."""
    shifted, kept = sorted((in_x, in_y), key=lambda factor: np.square(factor.sum(axis=1)).sum())
    totals = kept.sum(axis=1, keepdims=True)
    shifted -= (
        totals / sizes * (totals * sizes * shifted).sum() / (np.square(totals).sum() * shifted.shape[1])
    )
