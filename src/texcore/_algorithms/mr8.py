"""The MR8 filter bank."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from texcore._core.arrays import Array, Doubles, Floats, ValueRange
from texcore._core.gate import admit
from texcore._core.kernels import mr8 as kernel
from texcore._core.threads import threads_for

REACH = 24
N_CHANNELS = 8

_TILE_SIDES = (128, 256)
_TILES_PER_CALL = 64


def mr8(image: ArrayLike, *, value_range: ValueRange | None = None, mask: ArrayLike | None = None) -> Floats:
    """The `(8, H, W)` float32 maximum responses of the luma to `mr8_filters` (Varma and Zisserman, 2005).

    Channels 0 to 2 are the largest absolute edge response over the six orientations, from fine to coarse,
    and 3 to 5 the same for bars. Channel 6 is the Gaussian and 7 the Laplacian of Gaussian, with their
    signs. The image is standardised first, or mapped to 0..1 by `value_range`. Borders are mirrored, and
    pixels outside a mask are replaced by the mean inside it.

    >>> responses = mr8(np.arange(64) >= np.full((64, 1), 32))  # a step from −1 to 1 once standardised
    >>> responses.shape, responses[0, 0].argmax() in (31, 32), round(float(responses[0].max()), 3)
    ((8, 64, 64), True, 1.0)
    """
    picture = admit(image, mask, grey=True, crop=False)
    plane = picture.standardised(0, value_range)
    if picture.mask is not None and value_range is not None:
        inside = picture.mask.view(bool)
        plane[~inside] = plane.mean(where=inside, dtype=np.float64)
    return mr8_responses(plane)


def mr8_filters() -> Doubles:
    """The `(38, 49, 49)` filters: 18 edges, 18 bars, a Gaussian and a Laplacian of Gaussian.

    Edges and bars are the first and second derivatives, across the short axis, of Gaussians with deviations
    (1, 3), (2, 6) and (4, 12), each at six orientations; at the first the long axis is horizontal, and the
    rest turn clockwise. The last two have deviation 10. All have unit L1 norm, and all but the Gaussian
    have zero mean.

    >>> mr8_filters().shape
    (38, 49, 49)
    """
    y, x = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1]
    sigmas = np.repeat([1, 2, 4], 6)[:, None, None]
    angles = np.tile(np.arange(6) * np.pi / 6, 3)[:, None, None]
    along = (x * np.cos(angles) + y * np.sin(angles)) / (3 * sigmas)
    across = (y * np.cos(angles) - x * np.sin(angles)) / sigmas
    elongated = np.exp(-(along**2 + across**2) / 2)
    squares = (x**2 + y**2)[None] / 100
    gaussian = np.exp(-squares / 2)
    filters = np.concatenate(
        [-across * elongated, (across**2 - 1) * elongated, gaussian, (squares - 2) * gaussian]
    )
    filters -= filters.mean(axis=(1, 2), keepdims=True)
    filters[36] = gaussian
    return np.asarray(filters / np.abs(filters).sum(axis=(1, 2), keepdims=True))


def mr8_responses(plane: Floats) -> Floats:
    """`mr8` for a plane that has passed the gate."""
    sides = [min(_TILE_SIDES, key=lambda side: side * len(_starts(size, side))) for size in plane.shape]
    corners = np.array(list(product(*map(_starts, plane.shape, sides))), np.intp)
    n_threads = min(len(corners), threads_for(50 * plane.size))
    scratch = np.empty((n_threads, kernel.scratch_length(*sides)), np.float32)
    out = np.empty((N_CHANNELS, *plane.shape), np.float32)
    down, across = map(_transform_tables, sides)
    for first in range(0, len(corners), n_threads * _TILES_PER_CALL):
        some = corners[first : first + n_threads * _TILES_PER_CALL]
        kernel.respond(plane, some, _gains(*sides), *down, *across, scratch, out)
    return out


def _starts(size: int, side: int) -> range:
    return range(0, size, side - 2 * REACH)


@cache
def _transform_tables(size: int) -> tuple[Array, Floats]:
    """The bit-reversed indices and the roots of unity of one transform length."""
    reversed_indices = np.arange(size, dtype=np.int32).reshape((2,) * (size.bit_length() - 1)).T.ravel()
    return reversed_indices, np.exp(2j * np.pi * np.arange(size) / size).astype(np.complex64).view(np.float32)


@cache
def _gains(height: int, width: int) -> Floats:
    """The real spectra of bar + i·edge for 18 pairs, then of the two isotropic filters, in strips."""
    filters = mr8_filters()
    gains = np.empty((20, height // 8, width, 8), np.float32)
    offsets = np.arange(-REACH, REACH + 1)
    for index, taps in enumerate([*(filters[18:36] + 1j * filters[:18]), *filters[36:]]):
        tile = np.zeros((height, width), complex)
        tile[np.ix_(offsets, offsets)] = taps
        spectrum = np.fft.fft2(tile, norm="forward").real
        spectrum[np.abs(spectrum) < 1e-16] = 0  # rounding noise, whose products would be slow subnormals
        gains[index] = spectrum.reshape(-1, 8, width).transpose(0, 2, 1)
    return gains
