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

    Each band of `transforms.steerable_pyramid`, with mirrored borders, gives the mean and the deviation of
    its magnitude. The scale whose magnitudes have the largest sum moves to the front, and the others follow
    cyclically. In photographs that is nearly always the finest, so expect little scale invariance.

    The grey image is standardised, unless `value_range` is given. Length 2·scales·orientations, ordered by
    scale, orientation and (mean, deviation); distance `l1_std`. The shorter side must be at least 2^(scales
    + 1), and masks are refused. A reconstruction of Montoya-Zegarra, Leite and Torres (2007) from Uhl and
    Wimmer's account: the numbers of scales and orientations, the bands' gains and the distance are
    texcore's.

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
    """The mean and deviation of the magnitude in each band of the dual-tree complex wavelet transform.

    The bands are those of `transforms.dtcwt`. The grey image is standardised, unless `value_range` is given.
    Length 12·levels, ordered by level (finest first), orientation and (mean, deviation); distance `l1_std`.
    The shorter side must be at least 2^levels, and masks are refused. Six levels are Uhl and Wimmer's; they
    name neither the filters nor the distance.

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
