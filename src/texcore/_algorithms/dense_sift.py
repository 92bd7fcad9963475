"""SIFT descriptors on a regular grid."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array, Bytes, Doubles, Floats
from texcore._core.kernels import dense_sift as kernel
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

SIFT_LENGTH = 128

_BLOCK = 2**14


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

    def located(self, rows: range, columns: range) -> tuple[Doubles, Floats]:
        """The windows' centres and descriptors."""
        centres = np.empty((len(rows), len(columns), 2))
        centres[..., 0] = np.arange(rows.start, rows.stop)[:, None] * self.step + 2.5 * self.cell
        centres[..., 1] = np.arange(columns.start, columns.stop) * self.step + 2.5 * self.cell
        return self._inside(centres, rows, columns), self.descriptors(rows, columns)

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
