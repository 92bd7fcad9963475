"""Box dimensions of the classes that a descriptor sorts pixels into."""

import numpy as np

from texcore._core.arrays import Array, Bytes, Doubles
from texcore._core.picture import Picture

BLOCK = 8
# The kernels count boxes of 1, 2, 4 and 8 pixels, for 32 classes.
COUNTS_SHAPE = (4, 32)


def whole_blocks(picture: Picture, margin: int, what: str) -> tuple[int, int, Bytes]:
    """A centred grid of 8x8 blocks: its top, its left, and which blocks have `margin` pixels all round.

    Counting whole blocks gives every box size the same pixels, so a class that fills them has dimension 2.
    """
    side = BLOCK + 2 * margin
    picture.require_side(side, what)
    (rows, spare_rows), (columns, spare_columns) = (
        divmod(size - 2 * margin, BLOCK) for size in picture.shape
    )
    top, left = spare_rows // 2, spare_columns // 2
    if picture.mask is None:
        return top + margin, left + margin, np.ones((rows, columns), np.uint8)
    down = np.lib.stride_tricks.sliding_window_view(picture.mask[top:], side, axis=0)[::BLOCK].min(axis=2)
    blocks = np.lib.stride_tricks.sliding_window_view(down[:, left:], side, axis=1)[:, ::BLOCK].min(axis=2)
    if not blocks.any():
        raise ValueError(
            f"mask= is too small for {what}: it holds no {side}x{side} square on the grid of boxes; widen it"
        )
    return top + margin, left + margin, np.ascontiguousarray(blocks)


def box_dimensions(counts: Array) -> Doubles:
    """The least-squares slope of log max(N, 1) on −log side, from counts of shape (..., 4, classes)."""
    logs = np.log2(np.maximum(counts, 1))
    dimensions: Doubles = (3 * (logs[..., 0, :] - logs[..., 3, :]) + (logs[..., 1, :] - logs[..., 2, :])) / 10
    return dimensions
