"""SIFT descriptors on a regular grid."""

from collections.abc import Iterator
from typing import NamedTuple

from numpy.typing import ArrayLike

from texcore._algorithms.dense_sift import SiftGrid
from texcore._core.arrays import Doubles, Floats
from texcore._core.gate import admit

MAX_DESCRIPTORS = 2**22  # 2 GiB


class DenseSift(NamedTuple):
    """SIFT descriptors on a grid, in row-major order.

    Attributes
    ----------
    centres : (n, 2) ndarray of float64
        Each window's (row, column).
    descriptors : (n, 128) ndarray of float32
        In the order (cell row, cell column, direction). Direction 0 points right, and 2 down.
    """

    centres: Doubles
    descriptors: Floats


def dense_sift(image: ArrayLike, *, step: int = 4, cell: int = 3, mask: ArrayLike | None = None) -> DenseSift:
    """Upright SIFT descriptors on a regular grid.

    A descriptor has 4x4 cells and 8 gradient directions [1]_. Central differences are split linearly between
    directions and between cells, under a Gaussian whose sigma is two cells. The result has unit length, is
    capped at 0.2 and has unit length again; a flat window gives zeros.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 5 `cell` + 1, that of a window.
    step : int, optional
        The grid's spacing in pixels, 1 to 1024.
    cell : int, optional
        The side of a SIFT cell in pixels, 1 to 64.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. Only whole windows are described.

    Returns
    -------
    DenseSift
        The centres and descriptors. Each takes 512 bytes, and over 2²² of them are refused.

    See Also
    --------
    dense_sift_blocks : The same in blocks, without that limit.

    References
    ----------
    .. [1] D. G. Lowe, "Distinctive image features from scale-invariant keypoints", IJCV 60, 2004.

    Examples
    --------
    >>> centres, descriptors = dense_sift(np.tile(np.arange(20), (16, 1)))
    >>> centres.tolist(), descriptors.shape, np.flatnonzero(descriptors[0, :16]).tolist()
    ([[7.5, 7.5], [7.5, 11.5]], (2, 128), [0, 8])
    """
    grid = SiftGrid(admit(image, mask, grey=True, crop=False), step, cell)
    if grid.n_rows * grid.n_columns > MAX_DESCRIPTORS:
        raise ValueError(
            f"step={step} gives {grid.n_rows * grid.n_columns:,} descriptors, over the limit of "
            f"{MAX_DESCRIPTORS:,}; use a larger step, or dense_sift_blocks"
        )
    return DenseSift(*grid.located(range(grid.n_rows), range(grid.n_columns)))


def dense_sift_blocks(
    image: ArrayLike, *, step: int = 4, cell: int = 3, mask: ArrayLike | None = None
) -> Iterator[DenseSift]:
    """Give the result of `dense_sift` in blocks, each computed when it is asked for.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma. The smallest side is 5 `cell` + 1, that of a window.
    step : int, optional
        The grid's spacing in pixels, 1 to 1024.
    cell : int, optional
        The side of a SIFT cell in pixels, 1 to 64.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. Only whole windows are described.

    Returns
    -------
    iterator of DenseSift
        Consecutive blocks of at most 8 MiB.

    Examples
    --------
    >>> sum(len(block.descriptors) for block in dense_sift_blocks(np.eye(215), step=1))
    40000
    """
    grid = SiftGrid(admit(image, mask, grey=True, crop=False), step, cell)
    return (DenseSift(*grid.located(rows, columns)) for rows, columns in grid.blocks())
