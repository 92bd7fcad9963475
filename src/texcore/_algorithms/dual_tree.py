"""The forward dual-tree complex wavelet transform."""

import numpy as np
from numpy.typing import NDArray

from texcore._core import options
from texcore._core.arrays import Doubles, Floats
from texcore._core.kernels import dual_tree as kernel
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

MAX_LEVELS = 15
ORIENTATIONS = 6
_PIXELS_AT_ONCE = 2**26

# Kingsbury's near-symmetric filters of 13 and 19 taps, from the centre outwards, as rows 0 and 2.
_FIRST_TAPS = np.zeros((4, 14), np.float32)
_FIRST_TAPS[0, :7] = np.divide([2844, 1520, -247, -240, 114, 0, -9], 5120)
_FIRST_TAPS[2, :10] = np.divide(
    [320800, -171893, -29640, 31908, 13680, -4104, -1080, 769.5, 0, -40.5], 573440
)
# His quarter-shift low-pass filter of 14 taps. The other three are its reversals and modulations.
_SHIFT = np.ravel(
    [
        [0.0032531428, -0.0038832120, 0.0346603468, -0.0388728013, -0.1172038877, 0.2752953847, 0.7561456439],
        [0.5688104207, 0.0118660920, -0.1067118047, 0.0238253848, 0.0170252239, -0.0054394759, -0.0045568956],
    ]
)
_SHIFT_HIGH = _SHIFT[::-1] * np.resize([1, -1], 14)
_LATER_TAPS = np.array([_SHIFT[::-1], _SHIFT, _SHIFT_HIGH, _SHIFT_HIGH[::-1]], np.float32)


def checked_levels(levels: object) -> int:
    return options.integer("levels", levels, 1, MAX_LEVELS)


def require_size(picture: Picture, levels: int) -> None:
    fitting = min(picture.shape).bit_length() - 1
    picture.require_side(2**levels, f"dtcwt with levels={levels}", f"use levels={fitting}" if fitting else "")


def decompose(plane: Floats, levels: int) -> tuple[list[NDArray[np.complex64]], Floats]:
    """Each level's bands, and the low-pass that remains."""
    bands = []
    for level in range(levels):
        bands.append(np.empty((ORIENTATIONS, *_band_shape(plane, level)), np.complex64))
        plane = _analyse(plane, level, bands[-1].view(np.float32), None)
    return bands, plane


def magnitude_means(plane: Floats, levels: int) -> Doubles:
    """The `(levels, 6, 2)` means of each band's magnitude and of its square. No band is stored."""
    means = np.empty((levels, ORIENTATIONS, 2))
    for level in range(levels):
        height, width = _band_shape(plane, level)
        sums = np.zeros((height, ORIENTATIONS, 2))
        plane = _analyse(plane, level, None, sums)
        means[level] = sums.sum(axis=0) / (height * width)
    return means


def _band_shape(plane: Floats, level: int) -> tuple[int, int]:
    step = 4 if level else 2
    return -(-plane.shape[0] // step), -(-plane.shape[1] // step)


def _analyse(plane: Floats, level: int, bands: Floats | None, sums: Doubles | None) -> Floats:
    height, width = _band_shape(plane, level)
    lowpass = np.empty((2 * height, 2 * width), np.float32)
    pitch = 4 * width + kernel.SCRATCH_MARGIN
    scratch = np.empty((threads_for(2 * plane.size), kernel.SCRATCH_ROWS, pitch), np.float32)
    taps, step = _LATER_TAPS if level else _FIRST_TAPS, max(1, _PIXELS_AT_ONCE // (4 * width))
    for start in range(0, height, step):
        kernel.analyse(
            plane, level == 0, taps, lowpass, bands, sums, scratch, start, min(start + step, height)
        )
    return lowpass
