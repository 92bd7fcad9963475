"""Gabor statistics: of each plane, and between planes."""

from functools import lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.entry import Entry, Options, declare
from texcore._algorithms.gabor import prepared
from texcore._algorithms.gabor_bank import FREQUENCIES, Scale, checked_bank
from texcore._algorithms.gabor_means import PRODUCTS, grids_for, magnitude_statistics, product_means
from texcore._algorithms.subbands import contrast
from texcore._core import options
from texcore._core.arrays import Array, Doubles, ValueRange
from texcore._core.gate import admit
from texcore._core.picture import Picture
from texcore.features._wavelets import band_names

SMALLEST_SIDE = 16


def gabor(
    image: ArrayLike,
    *,
    scales: int = 4,
    orientations: int = 6,
    frequencies: tuple[float, float] = FREQUENCIES,
    grey: bool = False,
    value_range: ValueRange | None = None,
    subsample: bool = True,
    mask: ArrayLike | None = None,
) -> Doubles:
    """The mean and standard deviation of the magnitude of each Gabor response.

    The filters are those of `texcore.transforms.gabor_bank`, after [1]_. Borders are mirrored.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        The pixels; each channel is taken on its own. The smallest side is 16.
    scales : int, optional
        The number of centre frequencies, 1 to 8.
    orientations : int, optional
        The number of orientations, 2 to 16.
    frequencies : (float, float), optional
        The lowest and the highest centre frequency, in cycles a pixel, up to 0.5.
    grey : bool, optional
        Use the luma of an RGB image in place of its channels.
    value_range : (float, float), optional
        The values that count as 0 and 1, so that features keep the contrast. By default the image is
        standardised.
    subsample : bool, optional
        Sum coarse responses, which vary slowly, on a coarser grid. This moves a photograph's features by
        about 1% at most.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. The region is mirrored in its own outline, and needs 256 pixels.

    Returns
    -------
    (n_features,) ndarray of float64
        Ordered by channel, scale (finest first), orientation and (mean, standard deviation): 48 values for
        grey and 144 for RGB by default. Compared by ``"l1_std"``.

    See Also
    --------
    texcore.maps.gabor_energy : The means around each pixel.

    References
    ----------
    .. [1] B. S. Manjunath and W. Y. Ma, "Texture features for browsing and retrieval of image data", IEEE
       TPAMI 18(8), 1996.

    Examples
    --------
    >>> gabor(np.random.default_rng(0).random((64, 64, 3))).shape
    (144,)
    """
    bank = checked_bank(scales, orientations, frequencies)
    picture = admit_region(image, mask, options.flag("grey", grey), value_range, "gabor")
    return band_statistics(picture, bank, value_range, subsample, summed=False).ravel()


def _gabor_names(settings: Options, channels: int) -> list[str]:
    planes = _plane_prefixes(1 if settings["grey"] else channels)
    shape = settings["scales"], settings["orientations"]
    return [name for plane in planes for name in band_names(f"gabor_{plane}", *shape)]


def admit_region(
    image: ArrayLike, mask: ArrayLike | None, grey: bool, value_range: ValueRange | None, what: str
) -> Picture:
    picture = admit(image, mask, grey=grey, value_range=value_range)
    picture.require_side(SMALLEST_SIDE, what)
    if picture.mask is not None and (count := np.count_nonzero(picture.mask)) < SMALLEST_SIDE**2:
        raise ValueError(
            f"mask selects {count} pixels, too small for {what}; select at least {SMALLEST_SIDE**2}"
        )
    return picture


def band_statistics(
    picture: Picture,
    bank: tuple[Scale, ...],
    value_range: ValueRange | None,
    subsample: bool,
    *,
    summed: bool,
) -> Doubles:
    """The `(C, scales, orientations, 2)` means and deviations of the magnitudes.

    `summed` says that they will be added over orientation, which steadies them.
    """
    contrasts = _contrasts(picture, value_range)
    statistics = magnitude_statistics(picture, bank, options.flag("subsample", subsample), summed)
    return statistics * contrasts[:, None, None, None]


def _contrasts(picture: Picture, value_range: ValueRange | None) -> Doubles:
    return np.array([contrast(picture, index, value_range) for index in range(len(picture.planes))])


def opponent_gabor(
    image: ArrayLike,
    *,
    scales: int = 4,
    orientations: int = 6,
    frequencies: tuple[float, float] = FREQUENCIES,
    value_range: ValueRange | None = None,
    variant: str = "mean",
    subsample: bool = True,
    mask: ArrayLike | None = None,
) -> Doubles:
    """The energy of each channel's Gabor responses, and how far apart those of different channels are.

    A unichrome feature u is the root mean square of a complex response W. An opponent feature is the root
    mean square of W/u − W'/u', from 0 to 2, for two channels at one orientation and at equal or neighbouring
    scales; it is 0 where either u is. A single channel is compared with itself at neighbouring scales.

    This is [1]_ as [2]_ uses it. That their bank and its complex responses are `gabor`'s is inferred.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array_like
        The pixels. The smallest side is 16.
    scales : int, optional
        The number of centre frequencies, 1 to 8.
    orientations : int, optional
        The number of orientations, 2 to 16.
    frequencies : (float, float), optional
        The lowest and the highest centre frequency, in cycles a pixel, up to 0.5.
    value_range : (float, float), optional
        The values that count as 0 and 1, so that u keeps the contrast. By default each channel is
        standardised.
    variant : {"mean", "paper"}, optional
        ``"paper"`` takes u as the root of the sum, which grows with the image.
    subsample : bool, optional
        Sum coarse responses, which vary slowly, on a coarser grid. This moves a photograph's features by
        about 1% at most.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. The region is mirrored in its own outline, and needs 256 pixels.

    Returns
    -------
    (n_features,) ndarray of float64
        The unichrome features, and then the opponent ones: by default 72 + 180 for RGB, and 24 + 18 for grey.
        Compared by ``"l2_std"``.

    References
    ----------
    .. [1] A. Jain and G. Healey, "A multiscale representation including opponent color features for texture
       recognition", IEEE Transactions on Image Processing 7(1), 1998.
    .. [2] P. Vácha and M. Haindl, "Texture recognition under scale and illumination variations", Journal of
       Information and Telecommunication 8(1), 2024.

    Examples
    --------
    >>> opponent_gabor(np.random.default_rng(0).random((64, 64, 3))).shape
    (252,)
    """
    bank = checked_bank(scales, orientations, frequencies)
    _checked_variant(variant)
    subsample = options.flag("subsample", subsample)
    picture = admit_region(image, mask, False, value_range, "opponent_gabor")
    contrasts, planes = _contrasts(picture, value_range), prepared(picture, None)
    n_planes, count = len(planes), bank[0].orientations

    # Neighbouring scales are compared on the coarser one's grid, where both norms are taken too.
    grids = grids_for(bank, picture, subsample, PRODUCTS)
    products = np.zeros((len(bank), 2 * n_planes, 2 * n_planes, count))
    for index in range(1, len(bank)):
        products[index] = product_means(planes, (bank[index], bank[index - 1]), grids[index])
    if len(bank) > 1 and grids[1].stride <= 2 * grids[0].stride:
        products[0, :n_planes, :n_planes] = products[1, n_planes:, n_planes:]
    else:
        products[0, :n_planes, :n_planes] = product_means(planes, bank[:1], grids[0])

    own = np.arange(n_planes)
    unichrome = np.sqrt(products[:, own, own]).swapaxes(0, 1) * contrasts[:, None, None]
    if variant == "paper":
        unichrome *= np.sqrt(planes[0].size if picture.mask is None else np.count_nonzero(picture.mask))
    level, first, second = _opponent_places(n_planes, len(bank))
    norms = np.sqrt(products[level, first, first] * products[level, second, second])
    cosines = np.divide(products[level, first, second], norms, out=np.ones_like(norms), where=norms > 0)
    return np.concatenate([unichrome.ravel(), np.sqrt(np.maximum(2 - 2 * cosines, 0)).ravel()])


def _checked_variant(variant: str) -> str:
    return options.choice("variant", variant, ("mean", "paper"))


def _opponents(n_planes: int, scales: int) -> list[tuple[int, int, int, int]]:
    """The (plane, scale, other plane, other scale) of each opponent feature."""
    if n_planes == 1:
        return [(0, scale, 0, scale + 1) for scale in range(scales - 1)]
    return [
        (plane, scale, other, near)
        for plane, other in combinations(range(n_planes), 2)
        for scale in range(scales)
        for near in range(max(scale - 1, 0), min(scale + 2, scales))
    ]


@lru_cache(maxsize=64)
def _opponent_places(n_planes: int, scales: int) -> Array:
    """Each opponent feature's coarser scale, and its two bands among that scale's and the finer one's."""
    places = []
    for plane, scale, other, near in _opponents(n_planes, scales):
        level = max(scale, near)
        places.append(
            (level, *sorted([plane + n_planes * (level - scale), other + n_planes * (level - near)]))
        )
    return np.array(places, np.intp).reshape(-1, 3).T


def _opponent_names(settings: Options, channels: int) -> list[str]:
    scales, orientations, planes = settings["scales"], settings["orientations"], _plane_prefixes(channels)
    unichrome = [name for plane in planes for name in band_names(plane, scales, orientations, ("rms",))]
    opponent = [
        f"{planes[plane]}s{scale}_vs_{planes[other]}s{near}_o{k}"
        for plane, scale, other, near in _opponents(channels, scales)
        for k in range(orientations)
    ]
    return [f"opponent_gabor_{name}" for name in unichrome + opponent]


def _plane_prefixes(channels: int) -> list[str]:
    return [""] if channels == 1 else [f"c{channel}_" for channel in range(channels)]


declare(
    Entry(
        gabor,
        "Mean and standard deviation of Gabor magnitudes",
        _gabor_names,
        "l1_std",
        checks=[checked_bank],
    )
)
declare(
    Entry(
        opponent_gabor,
        "Gabor energies within and between colour planes",
        _opponent_names,
        "l2_std",
        checks=[checked_bank, _checked_variant],
    )
)
