"""The features of `surface`: shape, direction and colour texture in each view of a picture."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms import rungs
from texcore._algorithms.blur import blur, symmetric_filter
from texcore._algorithms.ladder_network import CODE_LENGTH, MOST_DEVIATIONS, NETWORK_FILE, encode
from texcore._algorithms.views import Pyramid, Region, View
from texcore._core import options
from texcore._core.arrays import Array, Doubles, Floats
from texcore._core.blas import one_blas_thread
from texcore._core.gate import admit
from texcore._core.kernels import ladder
from texcore._core.kernels import views as kernel

N_VIEWS = 13
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)

_PLANES = ("luma", "red", "blue")
_SIZES = ("fine", "coarse", "slope", "level")
_CHANNELS = [f"{plane}_{name}" for plane in _PLANES for name in ("fine", "coarse", "slope", "agreement")]
_PAIRS = np.triu_indices(len(_CHANNELS), 1)
_RADII, _FOLDS = (1, 2, 3, 5, 7), (2, 4, 6)
_LEAST_CONTRAST, _LEAST_SIZE = 1e-3, 4e-4  # the second is a tenth of an 8-bit step, in octaves of light
_LEAST_VARIANCE = 1e-4
_FILL_BLUR = 3
_FIRST_SHARPENED, _FEWEST_SHARPENED = 3, 400_000  # a view; a picture's pixels

#: The names of one view's features, block by block.
BLOCKS = {
    "pixels": ["pixels"],
    "code": [f"code{index}" for index in range(CODE_LENGTH)],
    "shape": [f"shape{index}" for index in range(128)],
    "direction": [
        f"{part}{fold}_radius{radius}" for radius in _RADII for fold in _FOLDS for part in ("cos", "sin")
    ],
    "contrast": [f"{plane}_{size}_size" for plane in _PLANES for size in _SIZES],
    "colour": [
        *(f"{channel}_{moment}" for moment in ("mean", "deviation") for channel in _CHANNELS),
        *(f"{_CHANNELS[i]}_with_{_CHANNELS[j]}" for i, j in zip(*_PAIRS, strict=True)),
    ],
}
VIEW_NAMES = [name for names in BLOCKS.values() for name in names]
_ENDS = np.cumsum([len(names) for names in BLOCKS.values()]).tolist()
COLUMNS = {name: slice(end - len(BLOCKS[name]), end) for name, end in zip(BLOCKS, _ENDS, strict=True)}
#: The columns that are 0 for a grey picture.
CHROMA = np.array([any(word in name for word in ("red", "blue", "agreement")) for name in VIEW_NAMES])
LENGTH = N_VIEWS * len(VIEW_NAMES)


def pyramid_of(image: ArrayLike, mask: ArrayLike | None, grey: bool) -> Pyramid:
    picture = admit(image, mask, grey=options.flag("grey", grey))
    picture.require_side(24, "surface")
    return Pyramid(picture)


def describe_whole(pyramid: Pyramid) -> Doubles:
    if (row := describe(pyramid, pyramid.whole)) is None:
        raise ValueError(
            f"the region that mask= selects is too small for surface, which needs {rungs.FEWEST_PIXELS} "
            "pixels with all their neighbours inside it; use a larger or less ragged one"
        )
    return row


@one_blas_thread()
def describe(pyramid: Pyramid, region: Region) -> Doubles | None:
    """The features of a region, view by view, or None if it is too small."""
    sums = np.empty((N_VIEWS, ladder.N_SUMS))
    sizes = np.ones((N_VIEWS, len(_PLANES), len(_SIZES)), np.float32)
    products = np.zeros((N_VIEWS, 1 + len(_CHANNELS), 1 + len(_CHANNELS)), np.int64)
    count = 0
    for view in pyramid.views(region, N_VIEWS):
        if view.mask is not None and np.count_nonzero(view.mask) < rungs.FEWEST_PIXELS:
            break
        planes = _filled(view)
        if count >= _FIRST_SHARPENED and (amount := _sharpening(pyramid, sizes[0])):
            taps = np.array([1 + 2 * amount, -amount], np.float32)
            planes = np.stack([symmetric_filter(plane, taps) for plane in planes])
        if not ladder.rung_sums(
            *rungs.kernel_inputs(_log_luma(planes, pyramid.blacks), view.mask, 1), sums[count : count + 1]
        ):
            break
        keep = np.ones(planes.shape[1:], np.uint8) if view.mask is None else view.mask
        if pyramid.whites is not None:  # a clipped plane gives false colours, which change with the lamp
            unclipped = keep & (planes < pyramid.whites[:, None, None]).all(axis=0)
            keep = unclipped if np.count_nonzero(unclipped) > np.count_nonzero(keep) / 4 else keep
        work = np.empty((kernel.N_LAYERS * len(planes) + 2, keep.size), np.float32)
        line = np.empty(keep.shape[1] + 2 * kernel.LINE_PAD, np.float32)
        kernel.colour_sums(
            planes,
            keep,
            pyramid.blacks,
            _LEAST_CONTRAST,
            _LEAST_SIZE,
            work,
            line,
            sizes[count],
            products[count],
        )
        count += 1
    if not count:
        return None
    statistics, n_pixels = rungs.statistics(sums[:count])
    mean, gain, summary = _summary_layer()
    table = np.zeros((N_VIEWS, len(VIEW_NAMES)))
    table[:count] = np.column_stack([
        n_pixels,
        encode(statistics, n_pixels)[:, 1:],
        ((statistics - mean) * gain).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS) @ summary,
        _direction(sums[:count]),
        np.log(sizes[:count]).reshape(count, -1),
        _moments(products[:count]),
    ]).astype(np.float32)  # fmt: skip
    if len(pyramid.blacks) == 1:
        table[:, CHROMA] = 0
    return table.ravel()


def luma(planes: Array) -> Array:
    return np.asarray(planes[0] if len(planes) == 1 else np.einsum("c,c...->...", _LUMA, planes))


def _log_luma(planes: Floats, blacks: Doubles) -> Floats:
    """Luma on a mildly logarithmic scale, which tames glints, and about as large as the planes."""
    grey, black = luma(planes), luma(blacks)
    mean = float(grey.mean())
    knee = np.float32(2 * np.clip(mean - black, 1e-3, 1 / _LEAST_CONTRAST))
    curved: Floats = grey * (1 / knee)
    curved += np.float32(1 - mean / knee)
    np.log(np.maximum(curved, np.float32(0.1), out=curved), out=curved)
    curved *= knee
    return curved


def _sharpening(pyramid: Pyramid, first_sizes: Floats) -> float:
    """A large picture with no detail at the pixel was enlarged, or has its lens's blur already.

    Shrinking would blur it twice over, so that it could not match a smaller picture of the same detail.
    """
    if pyramid.shape[0] * pyramid.shape[1] < _FEWEST_SHARPENED:
        return 0.0
    fine, coarse = first_sizes[0, :2]
    return float(np.interp(fine / coarse, [0.33, 0.5], [0.13, 0]))


def _filled(view: View) -> Floats:
    """Past the mask, each plane goes on as the mean of the nearest selected pixels."""
    if view.mask is None:
        return view.planes
    inside = view.mask != 0
    weight = blur(inside.astype(np.float32), _FILL_BLUR) + np.float32(1e-3)
    for plane in view.planes:
        mean = plane[inside].mean()
        np.copyto(plane, mean + blur((plane - mean) * inside, _FILL_BLUR) / weight, where=~inside)
    return view.planes


def _direction(sums: Doubles) -> Doubles:
    """The angular harmonics of the autocorrelation on rings, each shrunk to the root of its size."""
    harmonics = _harmonics()
    products, pairs = sums[:, -2 * len(harmonics) : -len(harmonics)], sums[:, -len(harmonics) :]
    lags = products / np.maximum(pairs, 1)
    found = (lags / np.maximum(lags[:, :1], 1e-12)) @ harmonics
    shrunk: Array = found / np.sqrt(abs(found) + 0.01)
    return shrunk.view(np.float64)


def _moments(products: Array) -> Doubles:
    """The channels' means, log standard deviations and correlations."""
    raw = products / products[:, :1, :1]
    means = raw[:, 0, 1:]
    covariances = raw[:, 1:, 1:] - means[:, :, None] * means[:, None, :]
    deviations = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2) + _LEAST_VARIANCE)
    first, second = _PAIRS
    correlations = covariances[:, first, second] / (deviations[:, first] * deviations[:, second])
    return np.hstack([means, np.log(deviations), correlations])


@cache
def _harmonics() -> Array:
    """`(n_lags, rings * folds)`: the weights of each lag. The first rung is stored transposed."""
    across, down = np.array(ladder.lags()).T
    once = (across > 0) | (down > 0)  # the kernel's first row holds each lag and its opposite
    rings = (np.rint(np.hypot(down, across))[:, None] == _RADII) & once[:, None]
    waves = np.exp(1j * np.arctan2(down, across)[:, None] * _FOLDS)
    weights: Array = (rings / rings.sum(axis=0))[:, :, None] * waves[:, None, :]
    return weights.reshape(len(down), -1)


@cache
def _summary_layer() -> tuple[Doubles, Doubles, Doubles]:
    """The first layer of the ladder's network, which keeps much that its code discards."""
    with np.load(NETWORK_FILE) as network:
        mean, deviation, summary = (
            network[name].astype(np.float64) for name in ("mean", "deviation", "summary")
        )
    return mean, 1 / deviation, summary
