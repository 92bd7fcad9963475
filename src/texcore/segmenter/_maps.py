"""Small operations on stacks of planes, `(n, height, width)` float32."""

from functools import lru_cache

import numpy as np

from texcore._algorithms.blur import gaussian_taps, symmetric_filter
from texcore._core.arrays import Array, Bytes, Floats
from texcore._core.kernels import segments

_SMALL_SIDE = 100


def smoothed(planes: Floats, sigma: float) -> Floats:
    """Each plane under a Gaussian, with mirrored borders."""
    n, height, width = planes.shape
    if max(height, width) <= _SMALL_SIDE:  # two products beat a call for each of many small planes
        across = planes.reshape(-1, width) @ _smoother(width, sigma).T
        return _smoother(height, sigma) @ across.reshape(n, height, width)
    taps = gaussian_taps(sigma)
    return np.stack([symmetric_filter(plane, taps) for plane in np.ascontiguousarray(planes)])


@lru_cache(maxsize=64)
def _smoother(length: int, sigma: float) -> Floats:
    taps = gaussian_taps(sigma)
    matrix, sources = (
        np.zeros((length, length), np.float32),
        np.pad(np.arange(length), len(taps) - 1, "symmetric"),
    )
    for shift, tap in enumerate([*taps[:0:-1], *taps]):
        matrix[np.arange(length), sources[shift : shift + length]] += tap
    return matrix


def halved(planes: Floats, times: int = 1) -> Floats:
    """The means of 2x2 pixels, so many times over."""
    for _ in range(times):
        rows = planes[:, ::2] + planes[:, 1::2]
        planes = (rows[..., ::2] + rows[..., 1::2]) * np.float32(0.25)
    return planes


def doubled(planes: Floats, times: int = 1) -> Floats:
    """Planes of twice the size, by linear interpolation, so many times over."""
    for _ in range(times):
        out = np.empty((len(planes), 2 * planes.shape[1], 2 * planes.shape[2]), np.float32)
        segments.double_size(np.ascontiguousarray(planes), out)
        planes = out
    return planes


def softmax(scores: Floats) -> Floats:
    """Probabilities along the first axis."""
    out = np.empty(scores.shape, np.float32)
    segments.softmax(np.ascontiguousarray(scores).reshape(len(out), -1), out.reshape(len(out), -1))
    return out


def best(scores: Floats) -> Bytes:
    """`argmax` along the first axis, which is at most 256 long."""
    out = np.empty(scores.shape[1:], np.uint8)
    segments.best(np.ascontiguousarray(scores).reshape(len(scores), -1), out.reshape(-1))
    return out


def one_hot(labels: Array, count: int) -> Floats:
    """A plane for each label from 0 that is 1 where it is. Other values are in no plane."""
    return np.equal.outer(np.arange(count), labels).astype(np.float32)


def class_counts(labels: Bytes, n_classes: int) -> Array:
    """The pixels of each label from 1."""
    return np.bincount(labels.ravel(), minlength=n_classes + 1)[1:]


def interiors(shares: Floats, sigma: float = 1.2) -> Floats:
    """Weights for the cells of each region that fall off towards its edge, where windows mix textures."""
    return np.asarray(shares * np.square(np.square(smoothed(shares, sigma))))


def settled(scores: Floats, start: float, pull: float, sigma: float, rounds: int) -> Floats:
    """Mean-field scores of a Potts model, in which the classes within `sigma` of a pixel `pull` at it."""
    total = smoothed(scores, start)
    for _ in range(rounds):
        total = smoothed(softmax(total), sigma)
        total *= np.float32(pull)
        total += scores
    return total
