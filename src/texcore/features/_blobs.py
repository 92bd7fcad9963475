"""Multiscale blob features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.blur import MAX_SIGMA
from texcore._algorithms.entry import Entry, Options, declare
from texcore._algorithms.threshold_planes import MAX_BIAS, planes_exceeded
from texcore._core import options
from texcore._core.arrays import Doubles
from texcore._core.gate import admit
from texcore._core.kernels import blobs as kernel
from texcore._core.threads import threads_for

_SMALLEST_SIDE = 8
_OUTSIDE = 255
_COUNTED_AREA = 200 * 200
_COUNT_WEIGHT = 0.1


def blobs(
    image: ArrayLike,
    *,
    counts: bool = True,
    sigmas: float | Sequence[float] = (1, 2, 4, 8, 16, 32),
    biases: float | Sequence[float] = (-1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1),
    mask: ArrayLike | None = None,
) -> Doubles:
    """The shape and number of the blobs that flexible threshold planes cut.

    The standardised grey image is split where it exceeds its blur at each of `sigmas` by each of `biases`.
    The 4-connected regions on both sides are blobs, with single pixels and those at the border. One of area
    A, whose farthest pixel lies ρ from its centroid, has irregularity (1 + ρ sqrt(π)) / sqrt(A) − 1. Q is its
    mean, weighted by area, and N the number of blobs in 200x200 pixels.

    This is a reconstruction of [1]_, whose sigmas, biases, shape formula and distance could not be had.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 8.
    counts : bool, optional
        False gives Q alone, in half the length.
    sigmas : float or sequence of float, optional
        The blurs, in pixels, from 0.25.
    biases : float or sequence of float, optional
        The planes' heights above the blur, in standard deviations of the image.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. It must select 64. The blur averages selected pixels only, and blobs end
        at the edge.

    Returns
    -------
    (n_features,) ndarray of float64
        ln(1 + Q) for each sigma, bias and side, and then 0.1 ln(1 + N) for each: 216 values by default. A
        constant image gives zeros. Compared by ``"l1"``.

    See Also
    --------
    texcore.maps.label_blobs : The blobs of one cut.

    References
    ----------
    .. [1] Q. Xu and Y. Chen, "Multiscale blob features for gray scale, rotation and spatial scale invariant
       texture classification", ICPR, 2006.

    Examples
    --------
    >>> blobs(np.eye(32)).shape, blobs(np.eye(32), counts=False).shape
    ((216,), (108,))
    """
    counts = options.flag("counts", counts)
    sigmas, biases = _checked(sigmas, biases)
    picture = admit(image, mask, grey=True)
    picture.require_side(_SMALLEST_SIDE, "blobs")
    plane, inside = picture.standardised(), picture.mask
    area = plane.size if inside is None else np.count_nonzero(inside)
    if area < _SMALLEST_SIDE**2:
        raise ValueError(
            f"mask= selects {area} pixels, too small for blobs; select {_SMALLEST_SIDE**2} or more"
        )
    measures = np.zeros((len(sigmas), len(biases), 2, 2))
    if plane.any():
        n_threads = min(threads_for(2 * plane.size * len(biases)), len(biases))
        for sigma, out in zip(sigmas, measures, strict=True):
            levels = planes_exceeded(plane, inside, sigma, biases)
            if inside is not None:
                levels[inside == 0] = _OUTSIDE
            kernel.measure(levels, inside is not None, out, n_threads)
    shape, number = measures.reshape(-1, 2).T
    if not counts:
        return np.array(shape)
    return np.concatenate([np.log1p(shape), _COUNT_WEIGHT * np.log1p(number * _COUNTED_AREA / area)])


def _names(settings: Options, channels: int) -> list[str]:
    sigmas, biases = _checked(settings["sigmas"], settings["biases"])
    return [
        f"blobs_{measure}_sigma{sigma:g}_bias{bias:g}_{side}"
        for measure in (("shape", "count") if settings["counts"] else ("shape",))
        for sigma in sigmas
        for bias in biases
        for side in ("bright", "dark")
    ]


def _checked(sigmas: Any, biases: Any) -> tuple[list[float], list[float]]:
    """Both as ascending lists without repeats."""
    return (
        sorted(
            {options.number("sigmas", one, 0.25, MAX_SIGMA) for one in options.several("sigmas", sigmas, 64)}
        ),
        sorted(
            {
                options.number("biases", one, -MAX_BIAS, MAX_BIAS)
                for one in options.several("biases", biases, 64)
            }
        ),
    )


declare(Entry(blobs, "Shape and number of blobs under flexible thresholds", _names, "l1", checks=[_checked]))
