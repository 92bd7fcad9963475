"""Harris-affine regions and their SIFT descriptors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.affine_regions import THRESHOLD, described_regions, upright_regions
from texcore._core.arrays import Doubles, Floats
from texcore._core.gate import admit


class AffineRegions(NamedTuple):
    """`centres` is `(n, 2)`, `frames` is `(n, 2, 2)` and `descriptors` is `(n, 128)` float32.

    Region i is the ellipse `centres[i] + frames[i] @ v` for |v| ≤ 1, all as (row, column). The frame's second
    column is the descriptor's rightward axis, and its first the downward one.
    """

    centres: Doubles
    frames: Doubles
    descriptors: Floats


class Ellipses(NamedTuple):
    """`AffineRegions` without descriptors. Each frame is symmetric: it stretches, and does not turn."""

    centres: Doubles
    frames: Doubles


def affine_regions(
    image: ArrayLike, *, threshold: float = THRESHOLD, upright: bool = False, mask: ArrayLike | None = None
) -> AffineRegions:
    """Harris-affine regions of the luma (Mikolajczyk and Schmid, 2004), each with its SIFT descriptor.

    Harris corners are found at integration scales from 1.5 pixels to an eighth of the shorter side, √2
    apart. `threshold` is the least scale-normalised cornerness, on the standardised image. Each corner's
    scale and shape are then adapted until the normalised Laplacian peaks there and the second-moment matrix
    is isotropic. A corner is dropped if that takes over 11 rounds, changes its scale by a factor of 2, or
    reaches an axis ratio of 6. The region's radius is three scales; those that repeat another, or whose
    bounding box leaves the image or the mask, are dropped too. The smallest side is 16.

    A region appears once for each dominant gradient direction, up to four times. With `upright=True` it
    appears once, with a symmetric frame that stretches but does not turn. Descriptors are laid out as in
    `dense_sift`, with cells three scales wide.

    >>> rows, columns = np.ogrid[-40:41, -40:41]
    >>> regions = affine_regions(np.exp(-(rows**2 + columns**2) / 32), upright=True)  # a blob of deviation 4
    >>> middle = np.abs(regions.centres - 40).sum(axis=1).argmin()
    >>> regions.centres[middle].round(), np.linalg.norm(regions.frames[middle], axis=0).round()
    (array([40., 40.]), array([12., 12.]))
    """
    picture = admit(image, mask, grey=True, crop=False)
    parts = zip(*described_regions(picture, threshold, upright), strict=True)
    return AffineRegions(*map(np.concatenate, parts))


def harris_affine(
    image: ArrayLike, *, threshold: float = THRESHOLD, mask: ArrayLike | None = None
) -> Ellipses:
    """The regions of `affine_regions`, once each and without their descriptors.

    >>> harris_affine(np.zeros((32, 32))).frames.shape
    (0, 2, 2)
    """
    return Ellipses(*upright_regions(admit(image, mask, grey=True, crop=False), threshold))
