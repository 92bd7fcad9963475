"""Local density: how fast a measure's mass grows with the radius of a disc."""

from functools import cache

import numpy as np

from texcore._core.arrays import Bytes, Doubles, Floats
from texcore._core.kernels import density as kernel
from texcore._core.threads import threads_for

RADIUS = 8
# Added to a measure of 0..1, so that an empty area counts as even, and its rounding errors as nothing.
FLOOR = 1e-3
# The pixels with dx² + dy² ≤ r², for r = 1..8.
_DISC_AREAS = np.array([5, 13, 29, 49, 81, 113, 149, 197])
# Python sees Ctrl-C only between kernel calls.
_PIXELS_PER_CALL = 2**26


def slope_weights(abscissae: Doubles) -> Doubles:
    """The weights whose dot product with any ordinates is their least-squares slope."""
    centred = abscissae - abscissae.mean()
    weights: Doubles = centred / (centred * centred).sum()
    return weights


def density_slopes(
    measure: Floats,
    mask: Bytes | None = None,
    *,
    radius: int = RADIUS,
    by_area: bool = False,
    out: Floats | None = None,
) -> Floats:
    """Each pixel's least-squares slope of log μ(r) on log r, for r = 1..radius.

    μ(r) is 1e-12 plus the sum of |measure| over the disc dx² + dy² ≤ r², with mirrored borders. Small discs
    of pixels are larger than πr², so a constant gives 1.81; `by_area` regresses on the radius that the pixel
    count implies, and a constant gives 2.

    `measure` is contiguous, and `out` must be another array. With a mask, `measure` is 0 outside it, and a
    disc's mass is its area times the mean of its selected pixels. Values outside the mask mean nothing.
    """
    weights, flat_slope = _regression(radius, by_area)
    slopes = _weighted_logs(measure, weights, np.empty_like(measure) if out is None else out)
    if mask is not None:
        # The slope is linear in the logarithms, so dividing each mass by its coverage is one subtraction.
        slopes -= _weighted_logs(mask.astype(np.float32), weights, np.empty_like(measure))
        slopes += flat_slope
    return slopes


@cache
def _regression(radius: int, by_area: bool) -> tuple[Floats, float]:
    log_areas = np.log2(_DISC_AREAS)
    log_radii = log_areas / 2 if by_area else np.log2(np.arange(1, RADIUS + 1))
    weights = np.pad(slope_weights(log_radii[:radius]), (0, RADIUS - radius))
    return weights.astype(np.float32), float((weights * log_areas).sum())


def write_slopes(measure: Floats, corner: tuple[int, int], floor: float, out: Floats) -> None:
    """The `density_slopes` of |measure| + `floor`, for the part from `corner` that has the shape of `out`."""
    _weighted_logs(measure, _regression(RADIUS, False)[0], out, corner, floor)


def _weighted_logs(
    measure: Floats, weights: Floats, out: Floats, corner: tuple[int, int] = (0, 0), floor: float = 0.0
) -> Floats:
    step = max(_PIXELS_PER_CALL // out.shape[1], 1)
    for start in range(0, len(out), step):
        part = out[start : start + step]
        kernel.slopes(
            measure, corner[0] + start, corner[1], _floors(floor), weights, part, threads_for(5 * part.size)
        )
    return out


@cache
def _floors(floor: float) -> Floats:
    return np.asarray(floor * _DISC_AREAS + 1e-12, np.float32)
