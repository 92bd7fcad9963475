"""Harris-affine regions and their SIFT descriptors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.affine_regions import THRESHOLD, described_regions, upright_regions
from texcore._core.arrays import Doubles, Floats
from texcore._core.gate import admit


class AffineRegions(NamedTuple):
    """Elliptical regions with their SIFT descriptors.

    Attributes
    ----------
    centres : (n, 2) ndarray of float64
        Each region's (row, column).
    frames : (n, 2, 2) ndarray of float64
        Region i is ``centres[i] + frames[i] @ v`` for v in the unit disc. The frame's second column is the
        descriptor's rightward axis, and its first the downward one.
    descriptors : (n, 128) ndarray of float32
        Laid out as in `dense_sift`, with cells three scales wide.
    """

    centres: Doubles
    frames: Doubles
    descriptors: Floats


class Ellipses(NamedTuple):
    """Elliptical regions.

    Attributes
    ----------
    centres : (n, 2) ndarray of float64
        Each region's (row, column).
    frames : (n, 2, 2) ndarray of float64
        As in `AffineRegions`, but symmetric: a frame stretches, and does not turn.
    """

    centres: Doubles
    frames: Doubles


def affine_regions(
    image: ArrayLike, *, threshold: float = THRESHOLD, upright: bool = False, mask: ArrayLike | None = None
) -> AffineRegions:
    """Harris-affine regions, each with its SIFT descriptor.

    The regions are those of `harris_affine` [1]_. Each appears once for each dominant gradient direction, up
    to four times [2]_.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 16.
    threshold : float, optional
        The least scale-normalised cornerness, on the standardised image.
    upright : bool, optional
        Describe each region once, with a frame that stretches but does not turn, in place of once for each
        dominant gradient direction.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. A region's bounding box must lie inside.

    Returns
    -------
    AffineRegions
        The centres, frames and descriptors.

    References
    ----------
    .. [1] K. Mikolajczyk and C. Schmid, "Scale & affine invariant interest point detectors", IJCV 60(1),
       2004.
    .. [2] D. G. Lowe, "Distinctive image features from scale-invariant keypoints", IJCV 60, 2004.

    Examples
    --------
    >>> rows, columns = np.ogrid[-40:41, -40:41]
    >>> regions = affine_regions(np.exp(-(rows**2 + columns**2) / 32), upright=True)  # a blob of sigma 4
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
    """Find Harris-affine regions.

    Harris corners are found at integration scales from 1.5 pixels to an eighth of the shorter side, √2 apart;
    the derivative scale is 0.71 of that. Each corner's scale and shape are then adapted together, about its
    fixed centre, until the normalised Laplacian peaks there and the second-moment matrix is isotropic [1]_. A
    corner is dropped if that takes over 11 rounds, changes its scale by a factor of 2, or reaches an axis
    ratio of 6. A region's radius is three scales; those that repeat another, or whose bounding box leaves the
    image, are dropped too.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 16.
    threshold : float, optional
        The least scale-normalised cornerness, on the standardised image.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. A region's bounding box must lie inside.

    Returns
    -------
    Ellipses
        The centres and frames.

    References
    ----------
    .. [1] K. Mikolajczyk and C. Schmid, "Scale & affine invariant interest point detectors", IJCV 60(1),
       2004.

    Examples
    --------
    >>> harris_affine(np.zeros((32, 32))).frames.shape
    (0, 2, 2)
    """
    return Ellipses(*upright_regions(admit(image, mask, grey=True, crop=False), threshold))
