"""The steerable pyramid."""

import math
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array, Doubles, Floats
from texcore._core.kernels import steerable as kernel
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

Pyramid: TypeAlias = tuple[Floats, list[Floats], Floats]  # the high-pass, the bands and the low-pass

MAX_SCALES = 12
MAX_ORIENTATIONS = 10
# With this many samples, a band's statistics hardly change on a slightly finer grid that suits the FFT.
_MANY_SAMPLES = 10_000
# Python sees Ctrl-C only between kernel calls.
_VALUES_PER_CALL = 2**25
_CACHE_LINE = 16  # floats


def checked_options(scales: object, orientations: object) -> tuple[int, int]:
    count = options.integer("scales", scales, 1, MAX_SCALES)
    return count, options.integer("orientations", orientations, 1, MAX_ORIENTATIONS)


def require_size(picture: Picture, scales: int, what: str) -> None:
    fitting = min(picture.shape).bit_length() - 2
    fix = f"use scales={fitting}" if fitting > 0 else ""
    picture.require_side(2 ** (scales + 1), f"{what} with scales={scales}", fix)


def magnitude_means(plane: Floats, scales: int, orientations: int) -> Doubles:
    """`(scales, orientations, 2)` means of mirrored bands' magnitudes and squares."""
    from scipy.fft import next_fast_len

    spectrum = _cosine_series(plane)
    means = np.empty((scales, orientations, 2))
    for scale in range(scales):
        height, width = _shrunk(spectrum, scale)
        if height * width >= _MANY_SAMPLES:
            height, width = next_fast_len(height, real=True), next_fast_len(width, real=True)
        sums = np.zeros((height, orientations, 2))
        _mirrored_scale(spectrum, scale, (orientations, height, width), None, sums)
        means[scale] = sums.sum(axis=0) / (height * width)
    return means


def mirrored(plane: Floats, scales: int, orientations: int) -> Pyramid:
    from scipy.fft import idctn

    spectrum = _cosine_series(plane)
    bands = [np.empty((orientations, *_shrunk(plane, scale)), np.float32) for scale in range(scales)]
    for scale, out in enumerate(bands):
        _mirrored_scale(spectrum, scale, out.shape, out, None)
    highpass = spectrum * _residual(np.sin, *_cosine_frequencies(plane, 0))
    v, u = _cosine_frequencies(plane, scales)
    lowpass = spectrum[: len(v), : len(u)] * _residual(np.cos, v, u) * 2**scales
    return idctn(highpass, norm="forward"), bands, idctn(lowpass, norm="forward")


def _padded_planes(count: int, height: int, width: int) -> Floats:
    """Rows of an odd number of cache lines; otherwise a column's rows evict each other from the cache."""
    return np.empty((count, height, _CACHE_LINE * (-(-width // _CACHE_LINE) | 1)), np.float32)


def _cosine_transform(planes: Floats, *, inverse: bool) -> None:
    from scipy.fft import dctn, idctn

    transform, step = idctn if inverse else dctn, max(1, _VALUES_PER_CALL // planes[0].size)
    for start in range(0, len(planes), step):
        some = planes[start : start + step]
        found = transform(some, axes=(1, 2), norm="forward", overwrite_x=True, workers=threads_for(some.size))
        if not np.may_share_memory(found, some):  # another scipy.fft backend need not work in place
            some[:] = found


def _cosine_series(plane: Floats) -> Floats:
    height, width = plane.shape
    spectrum = _padded_planes(1, height, width)
    spectrum[0, :, :width] = plane
    _cosine_transform(spectrum[:, :, :width], inverse=False)
    return spectrum[0, :, :width]


def _mirrored_scale(
    spectrum: Floats, scale: int, shape: tuple[int, ...], bands: Floats | None, sums: Doubles | None
) -> None:
    orientations, height, width = shape
    v, u = _cosine_frequencies(spectrum, scale)
    planes = _padded_planes(orientations, height, width)
    scratch = np.empty((threads_for(planes.size), 4 * width + 16), np.float32)
    step = max(1, _VALUES_PER_CALL // (orientations * width))
    for start in range(0, height, step):
        kernel.basis(spectrum, v, u, 2**scale, True, scratch, planes, width, start, min(start + step, height))
    _cosine_transform(planes[:, :, :width], inverse=True)
    kernel.steer(planes, width, _cosine_steering(orientations), scratch, bands, sums)


def periodic(plane: Floats, scales: int, orientations: int) -> Pyramid:
    from scipy.fft import irfft2, rfft2

    spectrum = rfft2(plane, norm="forward")
    steering = (_steering(orientations) * (-1j) ** (orientations - 1)).astype(np.complex64)
    bands = []
    for scale in range(scales + 1):
        height, width = shape = _shrunk(plane, scale)
        rows = np.fft.ifftshift(np.arange(height) - height // 2)
        v, u = _frequencies(plane, 2 * rows, 2 * np.arange(width // 2 + 1), scale)
        kept = spectrum[rows, : len(u)] * 2**scale
        if scale == 0:
            highpass = irfft2(kept * _residual(np.sin, v, u), shape, norm="forward")
        if scale == scales:
            break
        basis = np.empty((orientations, *kept.shape), np.float32)
        kernel.basis(
            np.ones_like(basis[0]),
            v,
            u,
            1,
            False,
            np.empty((1, 4 * len(u)), np.float32),
            basis,
            len(u),
            0,
            len(v),
        )
        bands.append(irfft2(kept * np.tensordot(steering, basis, 1), shape, norm="forward"))
    return highpass, bands, irfft2(kept * _residual(np.cos, v, u), shape, norm="forward")


def _shrunk(plane: Floats, scale: int) -> tuple[int, int]:
    return -(-plane.shape[0] >> scale), -(-plane.shape[1] >> scale)


def _frequencies(plane: Floats, down: Array, along: Array, scale: int) -> tuple[Floats, Floats]:
    """Counts of half waves over the plane's sides, as shares of a scale's Nyquist frequency."""
    height, width = plane.shape
    return (down * (2**scale / height)).astype(np.float32), (along * (2**scale / width)).astype(np.float32)


def _cosine_frequencies(plane: Floats, scale: int) -> tuple[Floats, Floats]:
    height, width = _shrunk(plane, scale)
    return _frequencies(plane, np.arange(height), np.arange(width), scale)


def _residual(wave: np.ufunc, v: Floats, u: Floats) -> Floats:
    """The filter that rises (`np.sin`) or falls (`np.cos`) over the octave below Nyquist."""
    response: Floats = wave(np.pi / 2 * np.log2(np.clip(2 * np.hypot(v[:, None], u), 1, 2)))
    return response


def _steering(count: int) -> Doubles:
    """The weight of the basis filter u^(K−1−j)·v^j in orientation k, as `[k, j]`: the binomial expansion."""
    order, powers = count - 1, np.arange(count)
    norm = 2**order / math.sqrt(count * math.comb(2 * order, order))
    angles = np.pi / count * powers[:, None]
    weights = np.cos(angles).round(15) ** (order - powers) * np.sin(angles) ** powers
    return np.asarray(norm * np.multiply(weights, [math.comb(order, power) for power in range(count)]), float)


@lru_cache(maxsize=MAX_ORIENTATIONS)
def _cosine_steering(count: int) -> Floats:
    """`_steering` with the filter's phase: along each axis where it is odd, it turns a cosine into i·sine."""
    powers = np.arange(count)
    phases = (-1j) ** (count - 1) * 1j ** (powers % 2 + powers[::-1] % 2)
    return np.multiply(_steering(count), phases.real.round(), dtype=np.float32)
