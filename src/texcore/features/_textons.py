"""Histograms of textons: MR8 local densities, dense SIFT and Harris-affine SIFT."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.affine_regions import THRESHOLD, checked_threshold, described_regions
from texcore._algorithms.dense_sift import SIFT_LENGTH, SiftGrid, checked_grid, whole_windows
from texcore._algorithms.density import write_slopes
from texcore._algorithms.dictionary import (
    Seeds,
    check_options,
    checked_dictionaries,
    learn_dictionary,
    texton_histograms,
    texton_names,
)
from texcore._algorithms.entry import Entry, declare
from texcore._algorithms.mr8 import N_CHANNELS, mr8_responses
from texcore._core.arrays import Doubles, Floats
from texcore._core.gate import admit

_MARGIN = 25
_BAND_ROWS = 160
# Far above the filters' rounding noise, which would otherwise give flat areas random densities.
_FLOOR = 1e-5


def mr8_fractal(
    image: ArrayLike,
    *,
    dictionary: ArrayLike | None = None,
    textons: int | None = None,
    seed: Seeds = 0,
    mask: ArrayLike | None = None,
) -> Doubles:
    """A histogram of local fractal textons.

    Each pixel is described by the local densities of the eight `texcore.transforms.mr8` responses: the slope
    of log Σ(abs(response) + 1e-5) over a disc, against the log of its radius, from 1 to 8. That step is a
    reconstruction of [1]_.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. Pixels within 25 of the border do not count, so the smallest
        side is 51.
    dictionary : (n_textons, 8) array_like, optional
        The textons. `Descriptor.fit` learns them, unless they are given.
    textons : int, optional
        For `Descriptor.fit`: the k-means centres for each class, 1 to 1000. By default 10, or enough for 100
        in all; past 250 classes, they share 2500.
    seed : int or sequence of int, optional
        For `Descriptor.fit`: starts k-means++. Several seeds give a stack of dictionaries, and a histogram
        for each.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. Those within 25 of its edge do not.

    Returns
    -------
    (n_textons,) ndarray of float64
        The share that is nearest to each texton. Compared by ``"chi2"``.

    References
    ----------
    .. [1] M. Varma and R. Garg, "Locally invariant fractal features for statistical texture classification",
       ICCV, 2007.

    Examples
    --------
    >>> mr8_fractal(np.zeros((64, 64)), dictionary=[[2] * 8, [1] * 8])  # a flat image has 1.81
    array([1., 0.])
    """
    dictionaries = checked_dictionaries("mr8_fractal", dictionary, N_CHANNELS, textons, seed)
    return texton_histograms(mr8_densities(image, mask), dictionaries)


def dense_sift(
    image: ArrayLike,
    *,
    dictionary: ArrayLike | None = None,
    step: int = 2,
    cell: int = 3,
    textons: int | None = None,
    seed: Seeds = 0,
    mask: ArrayLike | None = None,
) -> Doubles:
    """A histogram of dense SIFT textons.

    The descriptors are those of `texcore.transforms.dense_sift`, as compared in [1]_. They are computed a
    block at a time, and never all held.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 5 `cell` + 1.
    dictionary : (n_textons, 128) array_like, optional
        The textons. `Descriptor.fit` learns them, unless they are given.
    step : int, optional
        The grid's spacing in pixels, 1 to 1024.
    cell : int, optional
        The side of a SIFT cell in pixels, 1 to 64.
    textons : int, optional
        For `Descriptor.fit`: the k-means centres for each class, 1 to 1000. By default 10, or enough for 100
        in all; past 250 classes, they share 2500.
    seed : int or sequence of int, optional
        For `Descriptor.fit`: starts k-means++. Several seeds give a stack of dictionaries, and a histogram
        for each.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. Only whole windows are described.

    Returns
    -------
    (n_textons,) ndarray of float64
        The share that is nearest to each texton. Compared by ``"chi2"``.

    References
    ----------
    .. [1] A. Uhl and G. Wimmer, "A systematic evaluation of the scale invariance of texture recognition
       methods".

    Examples
    --------
    >>> rightwards, downwards = np.tile(np.eye(8)[[0, 2]], 16) / 4
    >>> dense_sift(np.tile(np.arange(32), (32, 1)), dictionary=[rightwards, downwards])
    array([1., 0.])
    """
    dictionaries = checked_dictionaries("dense_sift", dictionary, SIFT_LENGTH, textons, seed)
    return texton_histograms(grid_descriptors(image, mask, step=step, cell=cell), dictionaries)


def affine_regions(
    image: ArrayLike,
    *,
    dictionary: ArrayLike | None = None,
    threshold: float = THRESHOLD,
    upright: bool = False,
    textons: int | None = None,
    seed: Seeds = 0,
    mask: ArrayLike | None = None,
) -> Doubles:
    """A histogram of Harris-affine SIFT textons.

    The descriptors are those of `texcore.transforms.affine_regions`, used as in [1]_. An image without
    regions, such as a flat or purely striped one, gives zeros and a warning.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 16.
    dictionary : (n_textons, 128) array_like, optional
        The textons. `Descriptor.fit` learns them, unless they are given.
    threshold : float, optional
        The least scale-normalised cornerness, on the standardised image.
    upright : bool, optional
        Describe each region once, with a frame that stretches but does not turn, in place of once for each
        dominant gradient direction.
    textons : int, optional
        For `Descriptor.fit`: the k-means centres for each class, 1 to 1000. By default 10, or enough for 100
        in all; past 250 classes, they share 2500.
    seed : int or sequence of int, optional
        For `Descriptor.fit`: starts k-means++. Several seeds give a stack of dictionaries, and a histogram
        for each.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. A region's bounding box must lie inside.

    Returns
    -------
    (n_textons,) ndarray of float64
        The share that is nearest to each texton. Compared by ``"chi2"``.

    References
    ----------
    .. [1] J. Zhang, M. Marszałek, S. Lazebnik and C. Schmid, "Local features and kernels for classification
       of texture and object categories: A comprehensive study", CVPR Workshops, 2006.

    Examples
    --------
    >>> rows, columns = np.ogrid[-32:33, -32:33]
    >>> affine_regions(np.exp(-(rows**2 + columns**2) / 32), dictionary=[np.zeros(128), np.ones(128)])
    array([1., 0.])
    """
    dictionaries = checked_dictionaries("affine_regions", dictionary, SIFT_LENGTH, textons, seed)
    blocks = region_descriptors(image, mask, threshold=threshold, upright=upright)
    histograms = texton_histograms(blocks, dictionaries)
    if not histograms.any():
        warnings.warn(
            "affine_regions found no region, so its histogram is all zeros; lower threshold=, or use a "
            "larger image or mask",
            stacklevel=2,
        )
    return histograms


def mr8_densities(image: ArrayLike, mask: ArrayLike | None = None) -> Iterator[Floats]:
    """The `(n, 8)` local densities of the pixels that count, a band of rows at a time."""
    picture = admit(image, mask, grey=True)
    side = 2 * _MARGIN + 1
    picture.require_side(side, "mr8_fractal")
    whole = None if picture.mask is None else whole_windows(picture.mask, side)
    if whole is not None and not whole.any():
        raise ValueError(
            f"mask= is too small for mr8_fractal: it holds no whole {side}x{side} square; widen it"
        )
    responses = mr8_responses(picture.standardised())
    height, width = (size - 2 * _MARGIN for size in picture.shape)
    for top in range(0, height, _BAND_ROWS):
        densities = np.empty((N_CHANNELS, min(_BAND_ROWS, height - top), width), np.float32)
        for response, out in zip(responses, densities, strict=True):
            write_slopes(response, (_MARGIN + top, _MARGIN), _FLOOR, out)
        columns = densities.reshape(N_CHANNELS, -1)
        yield (columns if whole is None else columns[:, whole[top : top + _BAND_ROWS].ravel()]).T


def grid_descriptors(
    image: ArrayLike, mask: ArrayLike | None = None, *, step: int, cell: int
) -> Iterator[Floats]:
    grid = SiftGrid(admit(image, mask, grey=True), step, cell)
    # At 512 bytes a descriptor, two blocks together take about 32 bytes a pixel.
    return (grid.descriptors(*block) for block in grid.blocks(grid.plane.size // 32 + 1))


def region_descriptors(
    image: ArrayLike, mask: ArrayLike | None = None, *, threshold: float, upright: bool
) -> Iterator[Floats]:
    return (
        descriptors
        for _, _, descriptors in described_regions(admit(image, mask, grey=True), threshold, upright)
    )


def _entry(
    function: Callable[..., Doubles],
    of: str,
    describe: Callable[..., Iterator[Floats]],
    length: int,
    *checks: Callable[..., object],
) -> Entry:
    name = function.__name__
    checks += (partial(check_options, name, length),)
    learn = partial(learn_dictionary, describe)
    return Entry(function, f"Textons of {of}", partial(texton_names, name), "chi2", learn, checks)


declare(_entry(mr8_fractal, "the local densities of MR8 responses", mr8_densities, N_CHANNELS))
declare(_entry(dense_sift, "SIFT descriptors on a grid", grid_descriptors, SIFT_LENGTH, checked_grid))
declare(
    _entry(
        affine_regions,
        "SIFT descriptors on Harris-affine regions",
        region_descriptors,
        SIFT_LENGTH,
        checked_threshold,
    )
)
