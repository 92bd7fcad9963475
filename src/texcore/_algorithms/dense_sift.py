"""SIFT descriptors on a regular grid."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texcore._core import options
from texcore._core.arrays import Array, Bytes, Doubles, Floats
from texcore._core.gate import admit
from texcore._core.kernels import dense_sift as kernel
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

SIFT_LENGTH = 128
MAX_DESCRIPTORS = 2**22  # 2 GiB

_BLOCK = 2**14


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
    return grid.located(range(grid.n_rows), range(grid.n_columns))


def dense_sift_blocks(
    image: ArrayLike, *, step: int = 4, cell: int = 3, mask: ArrayLike | None = None
) -> Iterator[DenseSift]:
    """`dense_sift` in consecutive blocks of at most 8 MiB, each computed when it is asked for.

    >>> sum(len(block.descriptors) for block in dense_sift_blocks(np.eye(215), step=1))
    40000
    """
    grid = SiftGrid(admit(image, mask, grey=True, crop=False), step, cell)
    return (grid.located(rows, columns) for rows, columns in grid.blocks())


def checked_grid(step: int, cell: int) -> tuple[int, int]:
    return options.integer("step", step, 1, 1024), options.integer("cell", cell, 1, 64)


class SiftGrid:
    """The windows of one picture, any rectangle of which can be described."""

    def __init__(self, picture: Picture, step: int, cell: int) -> None:
        self.step, self.cell = checked_grid(step, cell)
        side = 5 * self.cell + 1
        fits = (min(picture.shape) - 1) // 5
        picture.require_side(side, f"dense SIFT at cell={cell}", f"use cell={fits} or less" if fits else "")
        self.n_rows, self.n_columns = ((length - side) // self.step + 1 for length in picture.shape)
        self.whole = None
        if picture.mask is not None:
            self.whole = whole_windows(picture.mask, side)[:: self.step, :: self.step]
            if not self.whole.any():
                raise ValueError(
                    f"mask= is too small for dense SIFT: it holds no whole {side}x{side} window of the grid; "
                    "widen the mask, or lower cell or step"
                )
        self.plane = picture.standardised()

    def blocks(self, most: int = _BLOCK) -> Iterator[tuple[range, range]]:
        """The grid's rows and columns in consecutive pieces of at most `most` windows, and 8 MiB."""
        size = min(most, _BLOCK)
        height = max(1, size // self.n_columns)
        for top in range(0, self.n_rows, height):
            for left in range(0, self.n_columns, size):
                yield range(self.n_rows)[top : top + height], range(self.n_columns)[left : left + size]

    def descriptors(self, rows: range, columns: range) -> Floats:
        out = np.empty((len(rows), len(columns), SIFT_LENGTH), np.float32)
        reach = min(self.step, 5 * self.cell)
        n_threads = threads_for(len(rows) * len(columns) * (20 * self.cell + 4 * self.step * reach))
        scratch = np.empty((n_threads, kernel.scratch_length(self.cell, self.step)), np.float32)
        top, left = rows.start * self.step, columns.start * self.step
        kernel.describe(self.plane, top, left, self.step, cell_weights(self.cell), scratch, out)
        return self._inside(out, rows, columns)

    def located(self, rows: range, columns: range) -> DenseSift:
        centres = np.empty((len(rows), len(columns), 2))
        centres[..., 0] = np.arange(rows.start, rows.stop)[:, None] * self.step + 2.5 * self.cell
        centres[..., 1] = np.arange(columns.start, columns.stop) * self.step + 2.5 * self.cell
        return DenseSift(self._inside(centres, rows, columns), self.descriptors(rows, columns))

    def _inside(self, values: Array, rows: range, columns: range) -> Array:
        if self.whole is None:
            return values.reshape(-1, values.shape[2])
        return np.asarray(values[self.whole[rows.start : rows.stop, columns.start : columns.stop]])


@lru_cache(maxsize=16)
def cell_weights(cell: int) -> Floats:
    """For each of the four cells along an axis, the weights of the 2 `cell` − 1 pixels about its centre."""
    offsets = np.arange(1 - cell, cell) / cell
    from_middle = offsets + np.arange(-1.5, 2)[:, None]
    return np.asarray((1 - np.abs(offsets)) * np.exp(-(from_middle**2) / 8), np.float32)


def whole_windows(mask: Bytes, side: int) -> Array:
    """For each top-left corner of a square window inside the image, whether the mask holds all of it."""
    whole = mask.view(bool)
    covered = 1
    while covered < side:
        shift = min(covered, side - covered)
        whole = whole[shift:] & whole[:-shift]
        whole = whole[:, shift:] & whole[:, :-shift]
        covered += shift
    return whole
