"""Statistics of the steerable pyramid and of the dual-tree complex wavelet transform."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms import dual_tree, steerable
from texcore._algorithms.entry import Entry, Options, declare
from texcore._algorithms.subbands import admit_whole, centred, mean_and_deviation
from texcore._core.arrays import Doubles, ValueRange


def dominant_scale(
    image: ArrayLike, *, scales: int = 4, orientations: int = 4, value_range: ValueRange | None = None
) -> Doubles:
    """Steerable pyramid statistics, turned round so that the strongest scale comes first.

    The bands are those of `texcore.transforms.steerable_pyramid`, with mirrored borders. The scale whose
    magnitudes have the largest sum moves to the front, and the others follow cyclically. In photographs that
    is nearly always the finest, so expect little scale invariance.

    This is a reconstruction of [1]_ from the account in [2]_: the numbers of scales and orientations, the
    bands' gains and the distance are texcore's.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 2^(scales + 1). Masks are refused.
    scales : int, optional
        The number of scales, 1 to 12.
    orientations : int, optional
        The number of orientations, 1 to 10.
    value_range : (float, float), optional
        The values that count as 0 and 1, so that features keep the contrast. By default the image is
        standardised.

    Returns
    -------
    (2 * scales * orientations,) ndarray of float64
        Each band's (mean, standard deviation) of magnitude, by scale and orientation. Compared by
        ``"l1_std"``.

    References
    ----------
    .. [1] J. A. Montoya-Zegarra, N. J. Leite and R. Torres, "Rotation-invariant and scale-invariant steerable
       pyramid decomposition for texture image retrieval", Brazilian Symposium on Computer Graphics and Image
       Processing, 2007.
    .. [2] A. Uhl and G. Wimmer, "A systematic evaluation of the scale invariance of texture recognition
       methods".

    Examples
    --------
    >>> dominant_scale(np.random.default_rng(0).random((64, 64))).shape
    (32,)
    """
    scales, orientations = steerable.checked_options(scales, orientations)
    picture = admit_whole(image, "dominant_scale", value_range=value_range)
    steerable.require_size(picture, scales, "dominant_scale")
    means = steerable.magnitude_means(centred(picture, 0, value_range), scales, orientations)
    # Each scale has a quarter as many coefficients as the one before.
    strongest = np.argmax(means[..., 0].sum(axis=1) * 0.25 ** np.arange(scales))
    return mean_and_deviation(np.concatenate([means[strongest:], means[:strongest]])).ravel()


def _dominant_scale_names(settings: Options, channels: int) -> list[str]:
    return band_names("dominant_scale_", settings["scales"], settings["orientations"])


def dtcwt(image: ArrayLike, *, levels: int = 6, value_range: ValueRange | None = None) -> Doubles:
    """Statistics of the dual-tree complex wavelet transform.

    The bands are those of `texcore.transforms.dtcwt` [1]_. Six levels are the choice of [2]_, which names
    neither the filters nor the distance.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 2^levels. Masks are refused.
    levels : int, optional
        The number of levels, 1 to 15.
    value_range : (float, float), optional
        The values that count as 0 and 1, so that features keep the contrast. By default the image is
        standardised.

    Returns
    -------
    (12 * levels,) ndarray of float64
        Each band's (mean, standard deviation) of magnitude, by level (finest first) and orientation. Compared
        by ``"l1_std"``.

    References
    ----------
    .. [1] I. Selesnick, R. Baraniuk and N. Kingsbury, "The dual-tree complex wavelet transform", IEEE Signal
       Processing Magazine 22(6), 2005.
    .. [2] A. Uhl and G. Wimmer, "A systematic evaluation of the scale invariance of texture recognition
       methods".

    Examples
    --------
    >>> dtcwt(np.random.default_rng(0).random((64, 64))).shape
    (72,)
    """
    levels = dual_tree.checked_levels(levels)
    picture = admit_whole(image, "dtcwt", value_range=value_range)
    dual_tree.require_size(picture, levels)
    return mean_and_deviation(dual_tree.magnitude_means(centred(picture, 0, value_range), levels)).ravel()


def _dtcwt_names(settings: Options, channels: int) -> list[str]:
    return band_names("dtcwt_", settings["levels"], dual_tree.ORIENTATIONS)


def band_names(
    prefix: str, scales: int, orientations: int, kinds: tuple[str, ...] = ("mean", "std")
) -> list[str]:
    return [f"{prefix}s{s}_o{k}_{kind}" for s in range(scales) for k in range(orientations) for kind in kinds]


declare(
    Entry(
        dominant_scale,
        "Steerable pyramid statistics, strongest scale first",
        _dominant_scale_names,
        "l1_std",
        checks=[steerable.checked_options],
    )
)
declare(
    Entry(
        dtcwt,
        "Dual-tree complex wavelet statistics",
        _dtcwt_names,
        "l1_std",
        checks=[dual_tree.checked_levels],
    )
)
