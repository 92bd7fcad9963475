"""The dense pass: sums on a grid of cells, from which come the features of any window or region.

One pass over an image gives the sums of each cell. Sums add, so a window or a region costs only as much as
its cells, not its pixels. A grid of sums is a float32 array `(rows, columns, n)`.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from texcore._algorithms.rungs import inner_length, kernel_inputs, rung_step
from texcore._core.arrays import Array, Bytes, Doubles, Floats
from texcore._core.kernels import cells as kernel
from texcore._core.kernels import ladder
from texcore._core.threads import threads_for


class Grid(NamedTuple):
    """The edges of the cells in image pixels, strictly ascending from 0 to the height and to the width."""

    row_edges: Array
    column_edges: Array

    @classmethod
    def of_side(cls, shape: tuple[int, ...], side: int) -> "Grid":
        """Square cells from the top left corner; the last row and column may be smaller."""
        return cls(*(np.append(np.arange(0, length, side), length) for length in shape[:2]))

    @classmethod
    def split(cls, shape: tuple[int, ...], counts: tuple[int, int]) -> "Grid":
        """So many rows and columns of nearly equal cells."""
        return cls(*(np.arange(n + 1) * length // n for length, n in zip(shape[:2], counts, strict=True)))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns of cells."""
        return len(self.row_edges) - 1, len(self.column_edges) - 1

    def check(self, shape: tuple[int, ...]) -> None:
        """Refuse an image that the cells do not tile, since the kernels trust them."""
        for edges, length in zip(self, shape, strict=True):
            if edges[0] != 0 or edges[-1] != length or (edges[1:] <= edges[:-1]).any():
                raise ValueError(f"the cells do not tile an image of {shape[0]}x{shape[1]} pixels")


class LadderCells(NamedTuple):
    """The ladder's sums on cells. `rungs.statistics` turns any sum of them into statistics."""

    rungs: tuple[int, ...]
    sums: Floats  # (len(rungs), rows, columns, n): 3.4 kB for each cell of each rung


def ladder_cells(
    plane: Floats, mask: Bytes | None, grid: Grid, rungs: Iterable[int], context: int | None = None
) -> LadderCells:
    """The sums of a standardised plane on each cell, for those of `rungs` that are large enough.

    A rung's pixel belongs to the cell that holds its centre. By default contrast is measured against the
    whole rung's mean energies, so that all cells together give `rung_statistics`.

    With `context`, each cell is measured against the cells within that many of it whose energies are like its
    own. A region then has nearly the statistics that it would have alone, however loud its neighbours are.
    """
    grid.check(plane.shape)
    chosen = sorted(set(rungs))
    image, plan, threads = kernel_inputs(plane, mask, chosen[-1] + 1)
    chosen = [index for index in chosen if 0 <= index < len(plan.shapes)]
    sums = np.empty((len(chosen), *grid.shape, ladder.N_SUMS), np.float32)
    count = 0
    if chosen:
        rows, columns = (_rung_edges(edges, chosen) for edges in grid)
        reach = -1 if context is None else context
        indices = np.array(chosen, np.intp)
        count = ladder.grid_sums(image, plan, threads, indices, rows, columns, reach, sums)
    return LadderCells(tuple(chosen[:count]), sums[:count])


def plane_sums(planes: Floats, grid: Grid, mask: Bytes | None = None) -> Floats:
    """The grid of sums of `(n, height, width)` planes over each cell's pixels inside the mask."""
    grid.check(planes.shape[1:])
    if mask is not None:
        grid.check(mask.shape)
    out = np.empty((*grid.shape, len(planes)), np.float32)
    lines = np.empty((threads_for(planes.size / 4), planes.shape[2]), np.float32)
    kernel.plane_sums(np.ascontiguousarray(planes, np.float32), mask, *grid, lines, out)
    return out


def region_sums(sums: Floats, weights: Array) -> Doubles:
    """The sums of `(..., rows, columns, n)` grids over regions, as `(n_regions, ..., n)`.

    `weights` is `(n_regions, rows, columns)`: booleans, or the share of each cell that counts.
    """
    *leading, rows, columns, n = sums.shape
    if weights.shape[1:] != (rows, columns):
        raise ValueError(f"weights of shape {weights.shape} do not fit {rows}x{columns} cells")
    grids = np.ascontiguousarray(sums, np.float32).reshape(-1, rows * columns, n)
    shares = np.ascontiguousarray(weights, np.float64).reshape(-1, rows * columns)
    out = np.zeros((len(shares), len(grids), n))
    kernel.add_regions(grids, shares, out, threads_for(grids.size * len(shares) / 8))
    return out.reshape(len(shares), *leading, n)


def _rung_edges(edges: Array, rungs: list[int]) -> Array:
    """For each rung and edge, the first pixel inside the border whose centre lies past the edge."""
    length = int(edges[-1])
    inner, steps = np.array([(inner_length(length, index), rung_step(index)) for index in rungs]).T[..., None]
    found: Array = np.clip(np.ceil((edges - length / 2) / steps + (inner - 1) / 2), 0, inner).astype(np.intp)
    return found
