"""Telling a copy of a picture, re-saved, resized or slightly cropped, from another view of its material.

Texture features are made not to see that difference, so pixels decide: two grey versions are aligned by zoom
and shift, and their detail is compared. A second photograph in the same light can correlate at 0.99, and a
compressed copy of a faint texture at 0.8. So a copy either agrees almost perfectly, or has the same
brightness and differs by no more grey levels than compression explains. bench/similar.py chose the limits.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from texcore._core.arrays import Array

_SIDE, _CLOSE_SIDE = 64, 192
# Correlations: after the coarse search, of the aligned sketches, and close up.
_WORTH_REFINING, _WORTH_A_CLOSE_LOOK, _ALMOST_PERFECT = 0.45, 0.9, 0.993
# In 8-bit grey levels: what re-saving does to the mean, and mild and harsh compression to the detail.
_SAME_BRIGHTNESS, _MILD_LOSS, _HARSH_LOSS = 0.6, 0.8, 2.0
# The share of each picture that the other shows.
_NEARLY_ALL, _LEAST_SHARED = 0.79, 0.45
_ZOOMS = 1.04 ** np.arange(-7, 8)
_FAINT = 0.02  # below this share of the mean energy, a part is mostly noise


class Sketch(NamedTuple):
    """A picture as a square of grey bytes, and its own height and width."""

    pixels: Array
    shape: tuple[int, int]


class _Alignment(NamedTuple):
    """Along each axis, `second = scale * first + shift`, from the centres and in units of the sides."""

    correlation: float
    scales: Array
    shifts: Array
    brightness_gap: float = np.inf
    detail_gap: float = np.inf


def sketch(image: Array) -> Sketch:
    """The small version of any image."""
    small = _grey(image, _SIDE)
    small -= small.min()
    return Sketch(np.rint(small * (255 / (small.max() or 1))).astype(np.uint8), image.shape[:2])


def layouts(sketches: Sequence[Sketch]) -> Array:
    """A short unit vector for each. Its dot product with a copy's is large, unless much was cropped."""
    shrink = _blur(2.0, _SIDE)[2::4]
    blurred = (shrink @ _detail(each.pixels, 3.0) @ shrink.T for each in sketches)
    return np.array([_unit(pixels).ravel() for pixels in blurred], np.float32)


def is_copy(first: Sketch, second: Sketch, images: Callable[[], tuple[Array, Array]]) -> bool:
    """Whether two pictures are copies of one. `images()` reads both again, if the sketches leave doubt."""
    if np.array_equal(first.pixels, second.pixels):
        return bool(first.pixels.any()) or np.array_equal(*images())
    found = _coarse_alignment(first, second)
    if found.correlation < _WORTH_REFINING:
        return False
    found = _refined(first.pixels, second.pixels, found, blurs=(1.6, 1.6, 1, 1, 1))
    if found.correlation < _WORTH_A_CLOSE_LOOK:
        return False
    scales, shifts = found.scales, found.shifts
    shared = (np.minimum(shifts + scales / 2, 0.5) - np.maximum(shifts - scales / 2, -0.5)).prod()
    less, more = sorted([shared, shared / scales.prod()])
    if less < _NEARLY_ALL and more < 0.97:  # a crop lies within its original
        return False
    side = max(min(_CLOSE_SIDE, *first.shape, *second.shape), _SIDE)
    one, other = images()
    found = _refined(_grey(one, side), _grey(other, side), found, blurs=(1.5, 1, 1))
    if found.correlation >= _ALMOST_PERFECT:
        return True
    # A photograph from a little nearer looks like a crop that was enlarged again, so that needs more proof.
    not_resized = np.allclose(found.scales * second.shape / first.shape, 1, atol=0.005)
    loss = _HARSH_LOSS if less >= _NEARLY_ALL or not_resized else _MILD_LOSS
    is_close = found.brightness_gap < _SAME_BRIGHTNESS and found.detail_gap < loss
    return bool(is_close and one.dtype == other.dtype == np.uint8)


def _grey(image: Array, side: int) -> Array:
    planes = np.atleast_3d(np.ma.filled(image, image.mean()) if np.ma.is_masked(image) else np.asarray(image))
    if planes.dtype == np.uint8 and planes.shape[2] == 3:
        grey = Image.fromarray(planes).convert("L").convert("F")
    else:
        weights = [0.299, 0.587, 0.114] if planes.shape[2] == 3 else np.ones(planes.shape[2])
        values = planes.astype(np.float32) @ np.asarray(weights, np.float32)
        grey = Image.fromarray(np.nan_to_num(values, copy=False, posinf=0, neginf=0))
    return np.nan_to_num(np.asarray(grey.resize((side, side), Image.Resampling.LANCZOS), np.float64))


def _coarse_alignment(first: Sketch, second: Sketch) -> _Alignment:
    """The best of some zooms and all shifts, at half size."""
    from scipy import fft

    side = _SIDE // 2
    stretch = np.sqrt(np.divide(*first.shape) / np.divide(*second.shape))
    # The first candidate is the whole picture, for a copy that was squeezed to another shape.
    scales = np.vstack([[1, 1], np.outer(_ZOOMS, [stretch, 1 / stretch])])
    centres = 2 * np.arange(side) - (side - 1)
    taper = np.sqrt(np.hanning(side + 2)[1:-1, None], dtype=np.float32)
    plain, rows, columns = (taper * _sampler(np.outer(scale, centres), _SIDE) for scale in (1, *scales.T))
    fixed = plain @ _detail(first.pixels, 1.3) @ plain.mT
    moved = rows @ _detail(second.pixels, 1.3) @ columns.mT
    energy = np.sqrt(np.square(fixed).sum() * np.square(moved).sum(axis=(1, 2), keepdims=True))
    scores = fft.irfft2(fft.rfft2(moved) * fft.rfft2(fixed).conj()) / np.maximum(energy, 1e-9)
    best, *peak = np.unravel_index(scores.argmax(), scores.shape)
    return _Alignment(scores.max(), scales[best], scales[best] * ((np.array(peak) / side + 0.5) % 1 - 0.5))


def _refined(first: Array, second: Array, start: _Alignment, blurs: Sequence[float]) -> _Alignment:
    """The alignment after a Gauss-Newton step at each blur. More blur reaches further."""
    side = len(first)
    centres = np.arange(side) - (side - 1) / 2
    scales, shifts = start.scales, start.shifts * side
    for blur in blurs:
        places = scales[:, None] * centres + shifts[:, None]
        inside = np.maximum(abs(places), abs(centres)) < 0.47 * side  # the blur is lopsided at the border
        if (scales < _LEAST_SHARED).any() or inside.mean(axis=1).prod() < _LEAST_SHARED:
            return start._replace(correlation=0.0)
        root = float(scales.prod() ** 0.25)  # both get the same blur in the scene's units
        rows, columns = (_sampler(along[kept], side) for along, kept in zip(places, inside, strict=True))
        mine = _detail(first, blur / root)[np.ix_(*inside)]
        theirs = rows @ _detail(second, blur * root) @ columns.T
        fixed, moved = _unit(mine), _unit(theirs)
        down, across = np.gradient(moved)
        slopes = np.stack([down * centres[inside[0], None], across * centres[inside[1]], down, across])
        slopes = slopes.reshape(4, -1)
        change = np.linalg.lstsq(slopes @ slopes.T, slopes @ (fixed - (fixed * moved).sum() * moved).ravel())[
            0
        ]
        scales, shifts = scales * (1 + change[:2]), shifts + scales * change[2:]
    gap = abs(first[np.ix_(*inside)].mean() - (rows @ second @ columns.T).mean())
    return _Alignment(_even_correlation(fixed, moved), scales, shifts / side, gap, (mine - theirs).std())


def _even_correlation(first: Array, second: Array) -> float:
    """Every part counts about alike, or a frame or a ruler that two pictures share would outvote the rest."""
    down, across = (_blur(4.0, side) for side in first.shape)
    energy = down @ (first**2 + second**2) @ across.T
    weights = (energy + _FAINT * energy.mean() + 1e-20) ** -0.5
    return float((_unit(first * weights) * _unit(second * weights)).sum())


def _detail(pixels: Array, sigma: float) -> Array:
    """A difference of Gaussians, which drops shading and what resampling and compression spoil."""
    sharp, smooth = (_blur(round(width, 2), len(pixels)) for width in (sigma, 2 * sigma))
    detail: Array = sharp @ pixels @ sharp.T - smooth @ pixels @ smooth.T
    return detail


@lru_cache(128)
def _blur(sigma: float, side: int) -> Array:
    """The matrix of a Gaussian blur along one axis."""
    weights = np.exp(-0.5 * ((np.arange(side) - np.arange(side)[:, None]) / sigma) ** 2)
    weights[weights < 1e-6] = 0  # subnormal numbers are slow
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _sampler(places: Array, side: int) -> Array:
    """The matrix of linear interpolation at centred coordinates; zero outside the picture."""
    gaps = (places + (side - 1) / 2).astype(np.float32)[..., None] - np.arange(side, dtype=np.float32)
    weights: Array = np.maximum(1 - abs(gaps), 0)
    return weights


def _unit(values: Array) -> Array:
    centred: Array = values - values.mean()
    return centred / max(float(np.linalg.norm(centred)), 1e-9)
