"""SIFT descriptors on a regular grid."""

from collections.abc import Iterator
from typing import NamedTuple

from numpy.typing import ArrayLike

from texcore._algorithms.dense_sift import SiftGrid
from texcore._core.arrays import Doubles, Floats
from texcore._core.gate import admit

MAX_DESCRIPTORS = 2**22  # 2 GiB


class DenseSift(NamedTuple):
    """`centres` is `(n, 2)`, as row and column; `descriptors` is `(n, 128)` float32."""

    centres: Doubles
    descriptors: Floats


def dense_sift(image: ArrayLike, *, step: int = 4, cell: int = 3, mask: ArrayLike | None = None) -> DenseSift:
    """Upright SIFT descriptors (Lowe, 2004) of the luma, every `step` pixels, in row-major order.

    A descriptor has 4x4 cells of `cell` pixels and 8 gradient directions, in the order (cell row, cell
    column, direction). Direction 0 points right and 2 down. Central differences are split linearly between
    directions and between cells, under a Gaussian of two cells' deviation. The result has unit length, is
    capped at 0.2 and has unit length again; a flat window gives zeros. Only windows of 5 `cell` + 1 pixels
    that lie wholly inside the image and the mask are described.

    Each descriptor takes 512 bytes, and over 2²² of them are refused: `dense_sift_blocks` has no such limit.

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
    """`dense_sift` in consecutive blocks of at most 8 MiB, each computed when it is asked for.

    >>> sum(len(block.descriptors) for block in dense_sift_blocks(np.eye(215), step=1))
    40000
    """
    grid = SiftGrid(admit(image, mask, grey=True, crop=False), step, cell)
    return (DenseSift(*grid.located(rows, columns)) for rows, columns in grid.blocks())
