"""The multifractal spectrum."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.blur import blur
from texcore._algorithms.class_boxes import COUNTS_SHAPE, box_dimensions, whole_blocks
from texcore._algorithms.density import FLOOR, RADIUS, density_slopes
from texcore._algorithms.entry import Entry, Options, declare
from texcore._core import options
from texcore._core.arrays import Doubles, ValueRange
from texcore._core.gate import admit
from texcore._core.kernels import multifractal as kernel
from texcore._core.threads import threads_for

_MEASURES = ("intensity", "gradient", "laplacian")
_LEVELS = 26
# An even area, of density 2, falls in the middle of a level.
_LOWEST_DENSITY, _LEVEL_WIDTH = 1.0, 2 / 17


def multifractal(
    image: ArrayLike,
    *,
    sigma: float = 1.0,
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
) -> Doubles:
    """The multifractal spectra of intensity, gradient and Laplacian.

    The image is mapped to 0..1 and blurred. Three measures come from it: the intensity, the length of its
    gradient over four directions, and its absolute Laplacian. Each measure's local density sorts the pixels
    into 26 levels, 2/17 wide from density 1; the first and last are open-ended. A level's box dimension is
    the slope of log N on −log s, for boxes of side 1, 2, 4 and 8, or 0 if it is empty.

    The blur, the radii, the box sizes and the regression are a reconstruction of [1]_.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. Only 8x8 blocks that lie 9 pixels inside the image and the
        mask count, so the smallest side is 26.
    sigma : float, optional
        The Gaussian blur, 0 to 16 pixels.
    value_range : (float, float), optional
        The values that map to 0 and 1. By default the mean ± 3 standard deviations.
    mask : (H, W) array_like, optional
        Non-zero where pixels count.

    Returns
    -------
    (78,) ndarray of float64
        The box dimensions, by measure and level. Compared by ``"l1"``.

    See Also
    --------
    texcore.maps.local_density : Each pixel's local density.

    References
    ----------
    .. [1] Y. Xu, H. Ji and C. Fermüller, "Viewpoint invariant texture description using fractal analysis",
       IJCV 83(1), 2009.

    Examples
    --------
    >>> spectrum = multifractal(np.ones((32, 32))).reshape(3, 26)
    >>> spectrum[:, 7:10]  # every pixel has density 2, and that level fills the plane
    array([[0., 2., 0.],
           [0., 2., 0.],
           [0., 2., 0.]])
    """
    sigma = _checked(sigma)
    picture = admit(image, mask, grey=True, value_range=value_range)
    top, left, blocks = whole_blocks(picture, RADIUS + 1, "multifractal")
    blurred = blur(picture.unit(0, value_range), sigma, picture.mask)
    height, width = blurred.shape
    measure, density = np.empty((2, height - 2, width - 2), np.float32)
    n_threads = threads_for(blurred.size)
    counts = np.zeros((len(_MEASURES), n_threads, *COUNTS_SHAPE), np.int64)
    for kind, own_counts in enumerate(counts):
        kernel.measure(blurred, kind, FLOOR, measure, n_threads)
        density_slopes(measure, by_area=True, out=density)
        kernel.count_level_sets(
            density, top - 1, left - 1, blocks, _LOWEST_DENSITY, _LEVEL_WIDTH, _LEVELS, own_counts
        )
    return box_dimensions(counts.sum(axis=1)[..., :_LEVELS]).ravel()


def _checked(sigma: float) -> float:
    return options.number("sigma", sigma, 0, 16)


def _names(settings: Options, channels: int) -> list[str]:
    return [f"multifractal_{measure}_level{level}" for measure in _MEASURES for level in range(_LEVELS)]


declare(
    Entry(
        multifractal,
        "Multifractal spectra of intensity, gradient and Laplacian",
        _names,
        "l1",
        checks=[_checked],
    )
)
