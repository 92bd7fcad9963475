"""The MR8 filter bank."""

from functools import cache
from itertools import product

import numpy as np

from texcore._core.arrays import Array, Doubles, Floats
from texcore._core.kernels import mr8 as kernel
from texcore._core.threads import threads_for

REACH = 24
N_CHANNELS = 8

_TILE_SIDES = (128, 256)
_TILES_PER_CALL = 64


def filter_bank() -> Doubles:
    """The 38 filters that `transforms.mr8_filters` defines."""
    y, x = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1]
    sigmas = np.repeat([1, 2, 4], 6)[:, None, None]
    angles = np.tile(np.arange(6) * np.pi / 6, 3)[:, None, None]
    along = (x * np.cos(angles) + y * np.sin(angles)) / (3 * sigmas)
    across = (y * np.cos(angles) - x * np.sin(angles)) / sigmas
    elongated = np.exp(-(along**2 + across**2) / 2)
    squares = (x**2 + y**2)[None] / 100
    gaussian = np.exp(-squares / 2)
    filters = np.concatenate(
        [-across * elongated, (across**2 - 1) * elongated, gaussian, (squares - 2) * gaussian]
    )
    filters -= filters.mean(axis=(1, 2), keepdims=True)
    filters[36] = gaussian
    return np.asarray(filters / np.abs(filters).sum(axis=(1, 2), keepdims=True))


def mr8_responses(plane: Floats) -> Floats:
    """`transforms.mr8` for a plane that has passed the gate."""
    sides = [min(_TILE_SIDES, key=lambda side: side * len(_starts(size, side))) for size in plane.shape]
    corners = np.array(list(product(*map(_starts, plane.shape, sides))), np.intp)
    n_threads = min(len(corners), threads_for(50 * plane.size))
    scratch = np.empty((n_threads, kernel.scratch_length(*sides)), np.float32)
    out = np.empty((N_CHANNELS, *plane.shape), np.float32)
    down, across = map(_transform_tables, sides)
    for first in range(0, len(corners), n_threads * _TILES_PER_CALL):
        some = corners[first : first + n_threads * _TILES_PER_CALL]
        kernel.respond(plane, some, _gains(*sides), *down, *across, scratch, out)
    return out


def _starts(size: int, side: int) -> range:
    return range(0, size, side - 2 * REACH)


@cache
def _transform_tables(size: int) -> tuple[Array, Floats]:
    """The bit-reversed indices and the roots of unity of one transform length."""
    reversed_indices = np.arange(size, dtype=np.int32).reshape((2,) * (size.bit_length() - 1)).T.ravel()
    return reversed_indices, np.exp(2j * np.pi * np.arange(size) / size).astype(np.complex64).view(np.float32)


@cache
def _gains(height: int, width: int) -> Floats:
    """The real spectra of bar + i·edge for 18 pairs, then of the two isotropic filters, in strips."""
    filters = filter_bank()
    gains = np.empty((20, height // 8, width, 8), np.float32)
    offsets = np.arange(-REACH, REACH + 1)
    for index, taps in enumerate([*(filters[18:36] + 1j * filters[:18]), *filters[36:]]):
        tile = np.zeros((height, width), complex)
        tile[np.ix_(offsets, offsets)] = taps
        spectrum = np.fft.fft2(tile, norm="forward").real
        spectrum[np.abs(spectrum) < 1e-16] = 0  # rounding noise, whose products would be slow subnormals
        gains[index] = spectrum.reshape(-1, 8, width).transpose(0, 2, 1)
    return gains
