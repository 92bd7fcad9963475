"""The steerable pyramid."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from texcore._algorithms.steerable import checked_options, mirrored, periodic, require_size
from texcore._algorithms.subbands import admit_whole
from texcore._core import options
from texcore._core.arrays import Floats


class SteerablePyramid(NamedTuple):
    """The parts of a steerable pyramid.

    Attributes
    ----------
    highpass : (H, W) ndarray of float32
        The residual above the finest scale.
    bands : list of (orientations, h, w) ndarray of float32
        Each scale's bands, finest first.
    lowpass : ndarray of float32
        The residual below the coarsest scale.
    """

    highpass: Floats
    bands: list[Floats]
    lowpass: Floats


def steerable_pyramid(
    image: ArrayLike, *, scales: int = 4, orientations: int = 4, borders: str = "mirror"
) -> SteerablePyramid:
    """The steerable pyramid, built in the frequency domain.

    With r the frequency's radius (1 at Nyquist), θ its angle from the column axis towards the row axis and K
    the orientations, band (s, k) has the response c·cos(π/2·log2(2^(s+1) r))·(−i cos(θ − πk/K))^(K−1) over
    two octaves [1]_. Scale s has its sides divided by 2^s, rounding up, and a gain of 2^s, so that where the
    sides divide evenly the parts together hold the image's sum of squares.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 2^(scales + 1). Masks are refused.
    scales : int, optional
        The number of scales, 1 to 12.
    orientations : int, optional
        The number of orientations, 1 to 10.
    borders : {"mirror", "periodic"}, optional
        ``"mirror"`` works on the image's cosine series, and coarse samples lie at the centres of their cells.
        ``"periodic"`` wraps the image round as pyrtools does, whose scale s is 2^s times this one.

    Returns
    -------
    SteerablePyramid
        The bands between their two residuals, in the image's units.

    References
    ----------
    .. [1] E. P. Simoncelli and W. T. Freeman, "The steerable pyramid: A flexible architecture for multi-scale
       derivative computation", ICIP, 1995.

    Examples
    --------
    >>> pyramid = steerable_pyramid(np.zeros((64, 50)), scales=3)
    >>> [bands.shape for bands in pyramid.bands], pyramid.lowpass.shape
    ([(4, 64, 50), (4, 32, 25), (4, 16, 13)], (8, 7))
    """
    scales, orientations = checked_options(scales, orientations)
    picture = admit_whole(image, "steerable_pyramid", outliers="ignore")
    require_size(picture, scales, "steerable_pyramid")
    build = mirrored if options.choice("borders", borders, ("mirror", "periodic")) == "mirror" else periodic
    return SteerablePyramid(*build(picture.standardised(0, (0, 1)), scales, orientations))
