"""Log-polar wavelet energy signatures."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.entry import Entry, Options, declare
from texcore._algorithms.subbands import admit_whole
from texcore._core import options
from texcore._core.arrays import Doubles, Floats
from texcore._core.kernels import log_polar as kernel

MAX_LEVELS = 5
SMALLEST_SIDE = 16

_SAMPLES = 128
_ANGLES = np.linspace(0, 2 * np.pi, _SAMPLES, endpoint=False)
_SINES, _COSINES, _EXPONENTS = np.sin(_ANGLES), np.cos(_ANGLES), np.linspace(0, 1, _SAMPLES)


def log_polar(image: ArrayLike, *, levels: int = 3) -> Doubles:
    """The band energies of the log-polar image, in its best row-shift-invariant wavelet packet basis.

    The image is sampled bilinearly at 128 angles (rows) and 128 radii, which grow geometrically from 1 to
    half the shorter side less 1, and the samples are standardised. Each node is split by a periodised ``db4``
    step both as it is and shifted by one row, and the basis with the least −Σ c² ln c² is kept.

    A turn about the centre is a row shift, which changes nothing. A zoom is a column shift that also changes
    what is in view, so invariance to scale is rough, and values depend on the image's size. This is a
    reconstruction of [1]_: the grid, wavelet, depth and distance are texcore's.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 16. Masks are refused.
    levels : int, optional
        The packet tree's depth, 1 to 5.

    Returns
    -------
    (4**levels,) ndarray of float64
        The bands' mean magnitudes, largest first, padded with zeros. Compared by ``"l2"``.

    References
    ----------
    .. [1] C. M. Pun and M. C. Lee, "Log-polar wavelet energy signatures for rotation and scale invariant
       texture classification", IEEE TPAMI 25(5), 2003.

    Examples
    --------
    >>> log_polar(np.random.default_rng(0).random((64, 64))).shape
    (64,)
    """
    levels = _checked(levels)
    picture = admit_whole(image, "log_polar")
    picture.require_side(SMALLEST_SIDE, "log_polar")
    samples = np.empty((_SAMPLES, _SAMPLES))
    kernel.sample(picture.planes[0], _SINES, _COSINES, (min(picture.shape) / 2 - 1) ** _EXPONENTS, samples)
    samples -= samples[0, 0]  # so that a constant image gives exact zeros
    samples -= samples.mean()
    deviation = np.sqrt(np.square(samples).mean())
    return basis_energies((samples / (deviation or 1)).astype(np.float32), levels)


def basis_energies(samples: Floats, levels: int) -> Doubles:
    """The mean magnitudes in the best basis of 128x128 samples, largest first."""
    energies = np.empty(3 * 4**levels)
    kernel.best_basis(samples, levels, _daubechies_taps(), np.empty(2 * samples.size, np.float32), energies)
    return np.sort(energies[: 4**levels])[::-1].copy()


@cache
def _daubechies_taps() -> Floats:
    import pywt

    return np.array(pywt.Wavelet("db4").filter_bank[:2], np.float32)


def _checked(levels: int) -> int:
    return options.integer("levels", levels, 1, MAX_LEVELS)


def _names(settings: Options, channels: int) -> list[str]:
    return [f"log_polar_{rank}" for rank in range(4 ** settings["levels"])]


declare(Entry(log_polar, "Wavelet packet energies of the log-polar image", _names, "l2", checks=[_checked]))
