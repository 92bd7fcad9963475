"""Fractal dimensions of orientation templates."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.class_boxes import BLOCK, COUNTS_SHAPE, box_dimensions, whole_blocks
from texcore._algorithms.entry import Entry, Options, declare
from texcore._core import options
from texcore._core.arrays import Array, Doubles, Floats
from texcore._core.gate import admit
from texcore._core.kernels import intensity, templates
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

_WINDOWS = range(3, 18, 2)
_MARGIN = 9
_BANDS = ("smooth", "slope", "curve")
# The kernel rounds gradients to whole numbers; at this span the largest window's sum still fits 31 bits.
_SPAN = 2**22
# Python sees Ctrl-C only between kernel calls.
_BLOCKS_PER_CALL = 2**18


def orientation_fractal(image: ArrayLike, *, frame: bool = True, mask: ArrayLike | None = None) -> Doubles:
    """Box dimensions of orientation templates.

    Each pixel's gradient, from central differences, votes with its length for the nearest of eight
    directions. In a square window about a pixel, a direction is present if it has at least an eighth of the
    votes; in a flat window all are. Up to rotation and reflection, the present directions form one of 29
    templates. For each window side 3, 5, ..., 17, each template's pixels have a box dimension: the slope of
    log N on −log s, for boxes of side 1, 2, 4 and 8, or 0 if there are none.

    The presence rule, the windows, the box sizes and the frame's filters are a reconstruction of [1]_.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. Only 8x8 blocks that lie 9 pixels inside the image and the
        mask count, so the smallest side is 26.
    frame : bool, optional
        Convolve the linear B-spline tight frame, [1, 2, 1]/4, √2 [1, 0, −1]/4 and [−1, 2, −1]/4, along the
        window sides, with mirrored ends. False gives the dimensions themselves, which lie at the same L2
        distances.
    mask : (H, W) array_like, optional
        Non-zero where pixels count.

    Returns
    -------
    (n_features,) ndarray of float64
        By band, window and template: 3 x 8 x 29 = 696 values, or 8 x 29 without the frame. Compared by
        ``"l2"``.

    References
    ----------
    .. [1] Y. Xu, S. Huang, H. Ji and C. Fermüller, "Combining powerful local and global statistics for
       texture description", CVPR, 2009.

    Examples
    --------
    >>> ramp = np.tile(np.arange(32), (32, 1))  # one direction everywhere: the first template
    >>> orientation_fractal(ramp, frame=False).reshape(8, 29)[0, :3]
    array([2., 0., 0.])
    """
    frame = options.flag("frame", frame)
    picture = admit(image, mask, grey=True)
    dimensions = box_dimensions(_count_templates(picture))
    if not frame:
        return dimensions.ravel()
    padded = np.concatenate([dimensions[:1], dimensions, dimensions[-1:]])
    smaller, larger = padded[:-2], padded[2:]
    bands = (
        2 * dimensions + smaller + larger,
        math.sqrt(2) * (larger - smaller),
        2 * dimensions - smaller - larger,
    )
    return np.concatenate(bands, axis=None) / 4


def _names(settings: Options, channels: int) -> list[str]:
    bands = [f"{band}_" for band in _BANDS] if settings["frame"] else [""]
    return [
        f"orientation_fractal_{band}w{side}_t{code}"
        for band in bands
        for side in _WINDOWS
        for code in _templates()[0]
    ]


def _count_templates(picture: Picture) -> Array:
    """The occupied boxes, by window, box size and template."""
    top, left, blocks = whole_blocks(picture, _MARGIN, "orientation_fractal")
    plane = _spanned(picture)
    codes, classes = _templates()
    n_threads = min(threads_for(15 * plane.size), len(blocks))
    scratch = np.empty((n_threads, templates.SCRATCH_WORDS), np.uint32)
    counts = np.zeros((n_threads, len(_WINDOWS), *COUNTS_SHAPE), np.int64)
    step = n_threads * max(_BLOCKS_PER_CALL // blocks.shape[1], 1)
    for row in range(0, len(blocks), step):
        band = blocks[row : row + step]
        templates.count_templates(plane, top + BLOCK * row, left, band, classes, scratch, counts)
    total: Array = counts.sum(axis=0)[..., : len(codes)]
    return total


def _spanned(picture: Picture) -> Floats:
    stored = picture.planes[0]
    low, high = float(stored.min()), float(stored.max())
    plane = np.empty(stored.shape, np.float32)
    gain = _SPAN / (high - low) if high > low else 0.0
    intensity.rescale(stored, None, low, gain, 0, _SPAN, plane, threads_for(0.4 * plane.size))
    return plane


@cache
def _templates() -> tuple[Array, Array]:
    """Each template's smallest 8-bit code, and the template's bit for every set of directions."""
    rings = (f"{code:08b}" for code in range(256))
    smallest = [
        min(int(way[turn:] + way[:turn], 2) for way in (ring, ring[::-1]) for turn in range(8))
        for ring in rings
    ]
    codes = np.unique(smallest[1:])  # some direction always has an eighth
    return codes, (1 << np.searchsorted(codes, smallest)).astype(np.uint32)


declare(Entry(orientation_fractal, "Box dimensions of orientation templates", _names, "l2"))
